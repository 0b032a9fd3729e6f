"""Column generation: optimise the kernel weights, drop the zeros, add the neurons that violate the dual, repeat."""

from dataclasses import dataclass

import numpy as np

from relulab.arrays import Array
from relulab.convex.budget import Budget
from relulab.convex.families import Features
from relulab.convex.pricing import Pricer
from relulab.convex.reduction import Reduction, dual_value
from relulab.convex.search import graph
from relulab.convex.weights import optimise_weights
from relulab.progress import StatusLine

# Rounds without progress on either the value or the gap after which rounding is taken to have won.
_PATIENCE = 8
# Without an exact search, the graph bound gets at most this share of the budget, once this share is gone.
_GRAPH_SHARE = 0.3


@dataclass(frozen=True)
class Proof:
    """A dual matrix, a bound on its best neuron's value, and the lower bound that follows, all in reduced units."""

    dual: Array
    sigma: float
    method: str
    bound: float
    graph: Array | None = None


@dataclass(frozen=True)
class Support:
    """The unit neurons in use (K, m) and their kernel weights (K,)."""

    neurons: Array
    weights: Array


class Generation:
    """A solve in progress. ``support`` and ``proof`` are valid at every moment, so it can be interrupted."""

    def __init__(
        self, reduction: Reduction, pricer: Pricer, budget: Budget, status: StatusLine, start: Support
    ) -> None:
        self.reduction, self.budget, self._pricer, self._status = reduction, budget, pricer, status
        self.support = start
        self.proof = Proof(np.zeros_like(reduction.labels), 1.0, "the objective is never negative", 0.0)
        self._waiting, self.wants_graph_bound = start.neurons[:0], True

    def run(self, labels: Array, ridge: float, tol: float) -> Array:
        """Solve the problem with these labels and this ridge to a gap of ``tol``, if it can. Return the last dual."""
        reduction, budget = self.reduction, self.budget
        accuracy, least_gap, least_value, idle = 1e-2, np.inf, np.inf, 0
        while True:
            neurons = np.concatenate([self.support.neurons, self._waiting])
            start = np.concatenate([self.support.weights, np.zeros(len(self._waiting))])
            fit = optimise_weights(
                Features(reduction.features(neurons), labels), ridge, start, accuracy, self._out_of_time
            )
            budget.spend(fit.work + 100.0 * len(labels) * len(neurons))
            self.support = Support(neurons[fit.weights > 0], fit.weights[fit.weights > 0])

            dual = reduction.feasible(reduction.affine.soften(fit.dual))
            gap_if = _Gap(float(np.vdot(fit.dual, labels)), ridge * float(np.vdot(fit.dual, fit.dual)), fit.value, tol)
            price = self._pricer.price(dual, self.support.neurons, gap_if.closes, stuck=idle >= _PATIENCE // 2)
            self._waiting = price.neurons
            self._offer(dual, price.sigma, price.method)
            self._report(fit.value)

            # This is the gap if no neuron beats the best one seen, which only an exact search can promise.
            gap = gap_if(price.best)
            progress = gap < 0.9 * least_gap or fit.value < (1 - 1e-12) * least_value
            idle = 0 if progress else idle + 1
            least_gap, least_value = min(gap, least_gap), min(fit.value, least_value)
            if self._pricer.exact is None and budget.used > _GRAPH_SHARE:
                self.try_graph_bound()
            proved = reduction.ridge > 0 and self.proof.bound >= (1 - tol) * fit.value
            if proved or gap <= tol or idle >= _PATIENCE or budget.exhausted:
                return dual
            accuracy = max(min(0.5, 0.2 * (price.best - 1), 0.5 * gap), 0.1 * tol)

    def try_graph_bound(self) -> None:
        """Tune the graph bound, once, on its share of the budget."""
        budget = self.budget
        if not self.wants_graph_bound or self.reduction.geometry.dimension == 0 or self._out_of_time():
            return
        self.wants_graph_bound, before = False, budget.used
        share = min(_GRAPH_SHARE, 1 - before) if budget.timed else _GRAPH_SHARE

        def share_spent(work: float) -> float:
            budget.spend(work)
            return (budget.used - before) / max(share, 1e-9)

        if tuned := graph.graph_proof(self.reduction, share_spent):
            self._offer(tuned.dual, tuned.sigma, graph.NAME, tuned.graph)

    def _offer(self, dual: Array, sigma: float, method: str, edges: Array | None = None) -> None:
        """Keep this proof if it beats the one in hand."""
        sigma = float(sigma + self.reduction.sigma_rounding(dual))
        bound = self.reduction.lower_bound(dual, sigma)
        if bound > self.proof.bound:
            self.proof = Proof(dual, sigma, method, bound, edges)

    def _out_of_time(self) -> bool:
        return self.budget.timed and self.budget.exhausted

    def _report(self, value: float) -> None:
        if self._status.due:
            unit, bound = self.reduction.unit, self.proof.bound
            self._status.show(
                f"{self._status.elapsed:.0f} s: {len(self.support.neurons)} neurons, objective {unit * value:.7g}, "
                f"lower bound {unit * bound:.7g}, gap {max(0.0, 1 - bound / value):.2g}"
            )


@dataclass(frozen=True)
class _Gap:
    """The gap of one round as a function of the best neuron's value."""

    correlation: float
    curvature: float
    value: float
    tol: float

    def __call__(self, sigma: float) -> float:
        return 1 - dual_value(self.correlation, self.curvature, sigma) / self.value

    def closes(self, sigma: float) -> bool:
        return self(sigma) <= self.tol
