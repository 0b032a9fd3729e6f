"""120 points whose labels depend on a plane, rotated into d = 12 with ten noise features: 20 seconds, one thread."""

from functools import partial

import numpy as np

from benchmarks.harness import outcome, timed
from benchmarks.problems import noisy_teacher, warm_up
from relulab.convex.api import solve_problem
from relulab.problem import Problem


def run(options):
    planar = noisy_teacher(120, 2, 5)
    rng = np.random.default_rng(1)
    rotation = np.linalg.qr(rng.standard_normal((12, 12)))[0]
    hidden = Problem(np.hstack([planar.X, rng.standard_normal((120, 10))]) @ rotation, planar.Y, planar.lam)
    warm_up(2)
    optimum = solve_problem(planar, progress=False).certificate.objective
    for name, problem in (("the plane alone", planar), ("hidden in d = 12", hidden)):
        solution, timing = timed(partial(solve_problem, problem, time_limit=20, progress=False))
        objective = solution.certificate.objective
        values = {"objective": f"{objective:.5g}", "over the planar optimum": f"{objective / optimum:.3f}"}
        yield {"problem": name} | timing.cells() | values | outcome(solution)
