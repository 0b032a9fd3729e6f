"""Column generation: optimise the kernel weights, drop the zeros, add the neurons that violate the dual, repeat."""

from dataclasses import dataclass

import numpy as np

from relulab.arrays import Array
from relulab.convex.budget import Budget
from relulab.convex.pricing import Pricer
from relulab.convex.reduction import Reduction, dual_value
from relulab.convex.weights import optimise_weights

# Rounds without progress on either the value or the gap after which rounding is taken to have won.
_PATIENCE = 8


@dataclass(frozen=True)
class Proof:
    """A dual matrix, a bound on its best neuron's value, and the lower bound that follows, all in reduced units."""

    dual: Array
    sigma: float
    method: str
    bound: float


class Generation:
    """The neurons in use (K, m) with their kernel weights (K,), and the best proof so far."""

    def __init__(self, reduction: Reduction, pricer: Pricer, budget: Budget, neurons: Array) -> None:
        self.reduction, self.budget, self._pricer = reduction, budget, pricer
        self.neurons, self.weights = neurons[:0], np.zeros(0)
        self.proof = Proof(np.zeros_like(reduction.labels), 1.0, "the objective is never negative", 0.0)
        self._waiting = neurons

    def run(self, labels: Array, ridge: float, tol: float) -> Array:
        """Solve the problem with these labels and this ridge to a gap of ``tol``, if it can. Return the last dual."""
        reduction = self.reduction
        accuracy, least_gap, least_value, idle = 1e-2, np.inf, np.inf, 0
        while True:
            neurons = np.vstack([self.neurons, self._waiting])
            start = np.concatenate([self.weights, np.zeros(len(self._waiting))])
            fit = optimise_weights(reduction.features(neurons), labels, ridge, start, accuracy)
            self.budget.spend(fit.work)
            self.neurons, self.weights = neurons[fit.weights > 0], fit.weights[fit.weights > 0]

            dual = reduction.free.remove(reduction.free.remove(fit.dual))
            price = self._pricer.price(dual, self.neurons)
            self._waiting = price.neurons
            self.offer(dual, price.sigma, price.method)

            # This is the gap if no neuron beats the best one seen, which only an exact search can promise.
            gap = 1 - dual_value(np.vdot(dual, labels), ridge * np.vdot(dual, dual), price.best) / fit.value
            progress = gap < 0.9 * least_gap or fit.value < (1 - 1e-12) * least_value
            idle = 0 if progress else idle + 1
            least_gap, least_value = min(gap, least_gap), min(fit.value, least_value)
            if gap <= tol or idle >= _PATIENCE or self.budget.exhausted:
                return dual
            accuracy = max(min(0.1, 0.1 * (price.best - 1), 0.3 * gap), 0.1 * tol)

    def offer(self, dual: Array, sigma: float, method: str) -> None:
        """Keep this proof if it beats the one in hand."""
        sigma = float(sigma + self.reduction.sigma_rounding(dual))
        bound = self.reduction.lower_bound(dual, sigma)
        if bound > self.proof.bound:
            self.proof = Proof(dual, sigma, method, bound)
