"""Networks in reduced coordinates, and their output weights for given neurons and kernel weights."""

from dataclasses import dataclass

import numpy as np

from relulab.arrays import Array
from relulab.convex.reduction import Reduction
from relulab.convex.weights import output_weights

_BLOCK_ENTRIES = 4_000_000


@dataclass(frozen=True)
class Fit:
    """Unit neurons (K, m), output weights (K, T) and the reduced objective, infinite for a failed interpolation."""

    neurons: Array
    outputs: Array
    value: float

    @property
    def weights(self) -> Array:
        return np.linalg.norm(self.outputs, axis=1)


def fit_outputs(reduction: Reduction, neurons: Array, weights: Array) -> Fit:
    """Return the ridge fit with the kernel of these neurons and weights."""
    features = reduction.features(neurons)
    fit = evaluate(reduction, neurons, output_weights(features, reduction.labels, reduction.ridge, weights))
    # Near-copies can fit the last digits of the labels only at a great cost, which a trace of ridge avoids.
    for ridge in (1e-14, 1e-12, 1e-10) if reduction.ridge == 0 else ():
        softer = evaluate(reduction, neurons, output_weights(features, reduction.labels, ridge, weights))
        fit = softer if softer.value < (1 - 1e-8) * fit.value else fit
    return fit


def evaluate(reduction: Reduction, neurons: Array, outputs: Array) -> Fit:
    # A block at a time, since an interpolant can have as many neurons as there are points.
    residual, block = reduction.labels, max(1, _BLOCK_ENTRIES // len(reduction.labels))
    for start in range(0, len(neurons), block):
        residual = residual - reduction.features(neurons[start : start + block]) @ outputs[start : start + block]
    cost = float(np.linalg.norm(outputs, axis=1).sum())
    if reduction.ridge > 0:
        return Fit(neurons, outputs, cost + float(np.vdot(residual, residual)) / (2 * reduction.ridge))
    # Far inside the stated tolerance, so that the cost cannot gain from what is left unfitted.
    exact = np.linalg.norm(residual, axis=1).max() <= 1e-2 * reduction.interpolation_tolerance + 1e-15 * cost
    return Fit(neurons, outputs, cost if exact else np.inf)
