"""Solves within a stated amount of counted work, given in the seconds that it takes on a typical core."""

import math

from relulab.convex.api import solve_problem
from relulab.convex.budget import WORK_PER_SECOND
from relulab.convex.reduction import Reduction
from relulab.convex.search.choice import exact_search
from relulab.convex.search.workers import Workers
from relulab.convex.solution import Solution
from relulab.convex.solver import _EXACT_CALLS, _FACE_WORK, _INEXACT_WORK, _PLANE_WORK
from relulab.network import Network
from relulab.problem import Problem

# Predictions barely change within this gap.
_FITTING_TOL = 1e-3


def fit_network(problem: Problem, seconds: float, start: Network | None = None) -> Network:
    """Return the best network that this much work finds, none of it spent on a proof."""
    search_work, exact_unit = _exact_search(problem, 0.0)
    effort = seconds * WORK_PER_SECOND / (_INEXACT_WORK if search_work is None else exact_unit)
    return solve_problem(problem, tol=_FITTING_TOL, start=start, effort=effort, prove=False, progress=False).network


def prove_network(problem: Problem, seconds: float, start: Network, *, tol: float, threads: int) -> Solution:
    """Solve with a proof: an exact one if it fits into twice this much work, else the best bound that does."""
    work = seconds * WORK_PER_SECOND
    search_work, exact_unit = _exact_search(problem, math.inf)
    if search_work is not None and _EXACT_CALLS * search_work <= 2 * work:
        effort = 2 * work / exact_unit
    else:
        effort = work / _INEXACT_WORK
        # At a higher effort the solver would take up the exact search, and with it a far larger budget.
        if search_work is not None and (most := 0.99 * _EXACT_CALLS * search_work / exact_unit) < effort:
            start, effort = fit_network(problem, seconds * (1 - most / effort), start), most
    return solve_problem(problem, tol=tol, start=start, effort=effort, threads=threads)


def _exact_search(problem: Problem, max_work: float) -> tuple[float | None, float]:
    """Return the work of one exact search, if the solver would have one, and its budget at an effort of 1."""
    reduction = Reduction(problem)
    geometry, tasks = reduction.geometry, reduction.labels.shape[1]
    search = exact_search(geometry, tasks, max_work, Workers(1, lambda: None))
    return None if search is None else search.work(tasks), _PLANE_WORK if geometry.dimension <= 2 else _FACE_WORK
