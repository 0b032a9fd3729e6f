"""Where proofs end: the gap after 60 seconds on one thread, with features and targets standardised."""

from functools import partial

from benchmarks.harness import outcome, timed
from benchmarks.problems import LAM, warm_up
from relulab.convex.api import solve_problem
from relulab.convex.reduction import Reduction
from relulab.convex.search.spectral import spectral_bound
from relulab.problem import Problem


def run(options, seconds=60.0):
    warm_up(3)
    for name, table in options.tables:
        problem = Problem(_standardised(table.X), _standardised(table.Y), LAM)
        solution, timing = timed(partial(solve_problem, problem, time_limit=seconds, progress=False))
        certificate = solution.certificate
        size = {"table": name} | {key: problem.summary()[key] for key in ("n", "d", "T")}
        values = {"objective": f"{certificate.objective:.4g}", "lower bound": f"{certificate.lower_bound:.4g}"}
        bounds = {"proved by": certificate.method, "spectral gap": f"{_spectral_gap(solution):.3f}"}
        yield size | timing.cells() | values | outcome(solution) | {"gap": f"{certificate.gap:.3g}"} | bounds


def _standardised(values):
    spread = values.std(axis=0)
    return (values - values.mean(axis=0)) / (spread + (spread == 0))


def _spectral_gap(solution):
    """Return the gap that the spectral bound alone proves, from the network's residual or the certificate's dual."""
    reduction = Reduction(solution.problem)
    duals = map(reduction.reduced_dual, (solution.problem.residual(solution.network), solution.certificate.dual))
    bound = max(reduction.lower_bound(dual, spectral_bound(reduction.geometry, dual)) for dual in duals)
    return 1 - bound * reduction.unit / solution.certificate.objective
