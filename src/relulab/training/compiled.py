"""Full-batch Adam for one network, compiled: BLAS does the five matrix products and flat loops do the rest."""

from typing import Any

import numba
import numpy as np
import scipy.linalg.cython_blas  # noqa: F401  (numba calls this BLAS; its threads can be limited only once it is loaded)
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.training.layout import Layout

Floats = NDArray[np.floating[Any]]

# The defaults of torch.optim.Adam.
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8


def blocked(layout: Layout, rows: Array, dtype: np.dtype) -> Floats:
    """Return ``rows`` (n, k) as (blocks, k, block_rows), filled up with zero rows, which add nothing to a gradient."""
    padded = np.zeros((layout.blocks * layout.block_rows, rows.shape[1]), dtype)
    padded[: layout.n] = rows
    return np.ascontiguousarray(padded.reshape(layout.blocks, layout.block_rows, -1).mT)


def adam_coefficients(rates: Array, start: int, dtype: np.dtype) -> Floats:
    """Return a step size and an epsilon (steps, 2) for the steps after ``start``, with the bias corrections in them."""
    counts = np.arange(start + 1, start + 1 + len(rates))
    root = np.sqrt(-np.expm1(counts * np.log(BETA2)))
    return np.column_stack([rates * root / -np.expm1(counts * np.log(BETA1)), EPSILON * root]).astype(dtype)


class CompiledAdam:
    """Updates one network's ``vector`` (size,) and ``moments`` (2, size) in place, without holding the GIL.

    ``inputs`` and ``labels`` come from ``blocked``, and all seeds can share them.
    """

    def __init__(self, layout: Layout, inputs: Floats, labels: Floats, vector: Floats, moments: Floats) -> None:
        dtype, width, rows = vector.dtype, layout.width, layout.block_rows
        gradient, part = np.zeros((2, layout.size), dtype)
        shapes = (width + layout.free, rows), (layout.tasks, rows), (width, rows)
        scratch = [np.zeros(shape, dtype) for shape in shapes]
        constants = np.array([0, 1 / layout.n, 1 - BETA1, 1 - BETA2], dtype)
        self._arguments = (
            *(constants, inputs, labels, layout.decay().astype(dtype)),
            *(vector, *layout.layers(vector), *moments),
            *(gradient, part, *layout.layers(part), *scratch),
        )

    def advance(self, coefficients: Floats) -> None:
        """Take a step for each row of ``adam_coefficients``."""
        _adam_steps(coefficients, *self._arguments)


# No fast-math flag that assumes finite values: a NaN must survive, so that divergence is seen.
@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _adam_steps(
    coefficients: Floats,
    constants: Floats,
    inputs: Floats,
    labels: Floats,
    decay: Floats,
    vector: Floats,
    hidden: Floats,
    output: Floats,
    mean: Floats,
    square: Floats,
    gradient: Floats,
    part: Floats,
    hidden_part: Floats,
    output_part: Floats,
    features: Floats,
    errors: Floats,
    slopes: Floats,
) -> None:
    # Constants arrive in an array because a literal would turn float32 arithmetic into float64.
    zero, per_row, mean_rate, square_rate = constants[0], constants[1], constants[2], constants[3]
    width, rows = slopes.shape
    blocks, free = len(inputs), len(features) - width
    activations, V = features[:width], output[:width]
    flat_activations, flat_slopes, flat_errors = activations.ravel(), slopes.ravel(), errors.ravel()
    free_features = features[width:].ravel()
    for step in range(len(coefficients)):
        for block in range(blocks):
            points, targets = inputs[block], labels[block].ravel()
            free_columns = points[len(points) - free :].ravel()
            np.dot(hidden, points, activations)
            for i in range(width * rows):
                flat_activations[i] = zero if flat_activations[i] < zero else flat_activations[i]
            for i in range(free * rows):
                free_features[i] = free_columns[i]
            np.dot(output.T, features, errors)
            for i in range(len(targets)):
                flat_errors[i] = (flat_errors[i] - targets[i]) * per_row

            np.dot(features, errors.T, output_part)
            np.dot(V, errors, slopes)
            for i in range(width * rows):
                flat_slopes[i] = flat_slopes[i] if flat_activations[i] > zero else zero
            np.dot(slopes, points.T, hidden_part)
            if block < blocks - 1:
                for i in range(len(part)):
                    gradient[i] += part[i]

        if blocks > 1:
            for i in range(len(part)):
                part[i] += gradient[i]
                gradient[i] = zero
        step_size, epsilon = coefficients[step, 0], coefficients[step, 1]
        for i in range(len(part)):
            total = part[i] + decay[i] * vector[i]
            first = mean[i] + mean_rate * (total - mean[i])
            second = square[i] + square_rate * (total * total - square[i])
            mean[i], square[i] = first, second
            vector[i] -= step_size * first / (np.sqrt(second) + epsilon)
