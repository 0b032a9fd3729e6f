"""A solved problem, which can also judge any other network on that problem."""

import math
from dataclasses import dataclass, replace

import numpy as np

from relulab.arrays import EPS, Array, as_number
from relulab.convex.certificate import Certificate
from relulab.network import Network
from relulab.problem import Problem


@dataclass(frozen=True, eq=False)
class Solution:
    """The best network found for ``problem``, and its certificate. Its neurons have unit input weights.

    ``stopped`` says why the solve ended: "closed" (the gap is within tol), "work limit", "time limit", "interrupted",
    or "stalled" (no better neuron was found, or rounding allows no smaller gap).
    """

    network: Network
    certificate: Certificate
    problem: Problem
    stopped: str = "closed"

    def judge(self, network: Network, tol: float = 1e-3) -> Certificate:
        """Certify ``network`` with this solution's bound, without solving again."""
        return judge(self.problem, network, self.certificate, as_number(tol, "tol"))


def judge(problem: Problem, network: Network, proof: Certificate, tol: float) -> Certificate:
    """Return ``proof`` with the objective and the gap of ``network``."""
    objective, bound = problem.objective(network), proof.lower_bound
    if bound > objective and bound - objective > 1e-7 * bound + _objective_error(problem, network, proof):
        raise ArithmeticError(
            f"the lower bound {bound!r} exceeds a network's objective {objective!r} ({problem.describe()}); "
            "this is a bug in relulab, so please report it with the data"
        )
    bound = min(bound, objective)
    gap = relative_gap(problem, network, objective, bound)
    best = min(objective, proof.best_objective)
    return replace(proof, objective=objective, lower_bound=bound, best_objective=best, gap=gap, tol=tol)


def relative_gap(problem: Problem, network: Network, objective: float, bound: float) -> float:
    if math.isinf(objective):
        return math.inf
    return 0.0 if objective == 0 or _is_zero(problem, network) else (objective - bound) / objective


def _is_zero(problem: Problem, network: Network) -> bool:
    """Whether the network costs nothing and misses the labels by rounding alone."""
    if problem.cost(network) > 0:
        return False
    allowed = np.minimum(4 * _rounding(problem, network), 10 * problem.interpolation_tolerance())
    return problem.lam == 0 or bool(np.all(np.abs(problem.residual(network)) <= allowed))


def _objective_error(problem: Problem, network: Network, proof: Certificate) -> float:
    """Return how far below a true bound a computed objective can fall: by rounding, or by inexact interpolation."""
    residual, rounding = np.abs(problem.residual(network)), _rounding(problem, network)
    if problem.lam == 0:
        return float(np.sum(np.abs(proof.dual) * (residual + rounding)) / proof.sigma)
    return float(np.sum((residual + rounding) * rounding) / len(residual))


def _rounding(problem: Problem, network: Network) -> Array:
    """Return the rounding error (T,) to expect in each output."""
    extent = np.abs(problem.X).max(axis=0)
    terms = (np.abs(network.W) @ extent + np.abs(network.b)) @ np.abs(network.V) + extent @ np.abs(network.A)
    return 8 * EPS * (terms + np.abs(problem.Y).max(axis=0))
