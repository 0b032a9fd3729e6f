"""Growth in n, d and T: warm solves to 1e-6 on one thread, each limited to 10 seconds."""

from functools import partial

from benchmarks.harness import outcome, repeated
from benchmarks.problems import noisy_teacher, warm_up
from relulab.convex.api import solve_problem

SECONDS = 10.0
SIZES = [
    *((n, 2, 5) for n in (25, 50, 100, 200, 400, 800)),
    *((20, d, 5) for d in (1, 2, 3, 4, 5, 6, 8)),
    *((100, 2, tasks) for tasks in (1, 10, 100, 1000, 10_000)),
]


def run(options):
    warm_up(1), warm_up(2), warm_up(3)
    for n, d, tasks in SIZES:
        call = partial(solve_problem, noisy_teacher(n, d, tasks), time_limit=SECONDS, progress=False)
        solution, timing = repeated(call, seconds=0.3)
        size = {"n": n, "d": d, "T": f"{tasks:,}"}
        yield size | timing.cells() | {"neurons": solution.network.width} | outcome(solution)
