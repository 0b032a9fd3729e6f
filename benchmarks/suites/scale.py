"""Large solves on two threads, each warm in a process of its own. CPU time is the sum over the threads."""

from benchmarks.harness import in_fresh_process, outcome, peak_megabytes, timed
from benchmarks.problems import noisy_teacher, pure_noise, warm_up
from relulab.convex.api import solve_problem

LABELS = {"teacher": noisy_teacher, "noise": pure_noise}
# n, d, T and the gap to reach.
SIZES = [
    (1000, 2, 5, 1e-6),
    (5000, 2, 5, 1e-4),
    (100, 2, 100, 1e-6),
    (100, 2, 10_000, 1e-6),
    (60, 3, 5, 1e-4),
    (20, 5, 25, 1e-4),
]


def run(options):
    for labels in LABELS:
        for size in SIZES:
            yield in_fresh_process(_measure, labels, *size)


def _measure(labels, n, d, tasks, tol):
    problem = LABELS[labels](n, d, tasks)
    warm_up(d)
    solution, timing = timed(lambda: solve_problem(problem, tol=tol, threads=2, progress=False))
    size = {"labels": labels, "n": f"{n:,}", "d": d, "T": f"{tasks:,}", "tol": f"{tol:.0e}"}
    return size | timing.cells() | {"peak memory": f"{peak_megabytes():,.0f} MB"} | outcome(solution)
