"""The largest solve in the plane, measured as in the suite `scale`."""

from benchmarks.harness import in_fresh_process
from benchmarks.suites.scale import measure


def run(options):
    yield in_fresh_process(measure, 5000, 2, 5, 1e-4)
