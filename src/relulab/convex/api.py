"""``solve`` and ``certify``."""

import math

import numpy as np
from numpy.typing import ArrayLike

from relulab.arrays import as_number
from relulab.convex.budget import Budget
from relulab.convex.certificate import Certificate, state_problem
from relulab.convex.fits import evaluate, fit_outputs
from relulab.convex.generation import Generation
from relulab.convex.interpolation import interpolate
from relulab.convex.pricing import Pricer, exact_search
from relulab.convex.reduction import Reduction
from relulab.convex.solution import Solution, judge
from relulab.convex.thinning import thin
from relulab.network import Network
from relulab.problem import Problem

# Counted budgets: about ten minutes where a proof is within reach, and five seconds where it is not.
_EXACT_WORK = 1e13
_INEXACT_WORK = 1e11


def solve(
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 1e-3,
    *,
    skip: bool = True,
    penalize_bias: bool = False,
    tol: float = 1e-6,
    time_limit: float | None = None,
    effort: float = 1.0,
    threads: int = 1,
) -> Solution:
    """Find the best two-layer ReLU network of any width, with a certificate of its gap.

    Args:
        X: Inputs, (n, d) or (n,).
        Y: Labels, (n, T) or (n,).
        lam: The weight decay in ‖f(X) − Y‖²/2n + lam · cost. At 0, the least-cost interpolant.
        skip: Whether the network has a free linear term.
        penalize_bias: Whether the hidden biases are decayed too.
        tol: The relative gap to reach.
        time_limit: Seconds after which to return the best so far. Without it the result repeats exactly.
        effort: A factor on the counted work that applies when there is no ``time_limit``.
        threads: The number of threads for the search.

    Example:
        >>> solution = solve([-1, 0, 1], [1, 0, 1], lam=0)
        >>> solution.certificate.status, round(solution.certificate.objective, 6)
        ('optimal', 2.0)
    """
    problem = Problem(X, Y, lam, skip, penalize_bias)
    return solve_problem(problem, tol=tol, time_limit=time_limit, effort=effort, threads=threads)


def certify(
    network: Network,
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 1e-3,
    *,
    skip: bool | None = None,
    penalize_bias: bool = False,
    tol: float = 1e-3,
    time_limit: float | None = None,
    effort: float = 1.0,
    threads: int = 1,
) -> Certificate:
    """Say how far ``network`` is from the global optimum, by solving the problem from its neurons.

    ``skip`` follows the network unless given; the other arguments are those of ``solve``. To judge many networks on
    one problem, solve it once and call ``Solution.judge``.
    """
    if not isinstance(network, Network):
        raise ValueError(f"network must be one relulab.Network, not {type(network).__name__}")
    problem = Problem(X, Y, lam, network.skip if skip is None else skip, penalize_bias)
    # The bound must be much tighter than tol, or a gap near tol could not be decided.
    bound_tol = min(1e-6, as_number(tol, "tol") / 10)
    solution = solve_problem(
        problem, tol=bound_tol, start=network, time_limit=time_limit, effort=effort, threads=threads
    )
    return solution.judge(network, tol)


def solve_problem(
    problem: Problem,
    *,
    tol: float = 1e-6,
    start: Network | None = None,
    time_limit: float | None = None,
    effort: float = 1.0,
    threads: int = 1,
) -> Solution:
    """``solve`` for a ``Problem``, beginning with the neurons of ``start`` if it is given."""
    tol, effort = as_number(tol, "tol"), as_number(effort, "effort")
    time_limit = None if time_limit is None else as_number(time_limit, "time_limit")
    reduction = Reduction(problem)
    geometry = reduction.geometry
    neurons = np.zeros((0, geometry.points.shape[1]))
    if start is not None:
        problem.check(start)
        neurons = reduction.frame.from_user(start.W, start.b)
    exact = exact_search(geometry)
    budget = Budget(effort * (_INEXACT_WORK if exact is None else _EXACT_WORK), time_limit)
    generation = Generation(reduction, Pricer(geometry, exact, budget), budget, neurons)

    if not reduction.labels.any():
        fit = evaluate(reduction, neurons[:0], reduction.labels[:0])
    elif problem.lam == 0:
        fit = interpolate(generation, 0.8 * tol)
    else:
        generation.run(reduction.labels, reduction.ridge, 0.8 * tol)
        fit = fit_outputs(reduction, generation.neurons, generation.weights)
    proof = generation.proof
    fit = thin(reduction, fit, proof.bound / (1 - min(0.9 * tol, 0.5)))

    network = reduction.network(fit.neurons, fit.outputs)
    if problem.lam == 0 and math.isinf(problem.objective(network)):
        raise ValueError(
            "no network interpolates these labels in float64, because points with different labels are too close "
            "for their distance from the origin; use lam > 0, or centre X and merge those points"
        )
    unjudged = Certificate(
        objective=math.inf,
        lower_bound=proof.bound * reduction.unit,
        best_objective=math.inf,
        gap=math.inf,
        tol=tol,
        dual=reduction.user_dual(proof.dual),
        sigma=proof.sigma,
        method=proof.method,
        problem=state_problem(problem),
    )
    return Solution(network, judge(problem, network, unjudged, tol), problem)
