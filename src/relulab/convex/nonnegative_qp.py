"""A convex quadratic over the nonnegative orthant, by an active-set method that updates one Cholesky factor."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpotrf

from relulab.arrays import Array
from relulab.convex.compilation import compiled


def newton_step(hessian: Array, descent: Array, start: Array, tolerance: float) -> Array:
    """Return the step (K,) that minimises ½ stepᵀ hessian step − descent·step subject to start + step ≥ 0.

    A variable stays at zero unless its slope exceeds ``tolerance``. The Hessian may be singular: along a flat
    direction the step runs to the boundary, which is what keeps the support small.
    """
    diagonal = hessian.diagonal()
    scale = np.sqrt(np.maximum(diagonal, 1e-30 * diagonal.max() + 1e-200))
    matrix = hessian / scale
    matrix /= scale[:, None]
    # The small ones go last, where they are cheap to delete.
    support = np.argsort(-start * scale, kind="stable")[: np.count_nonzero(start)]
    for damping in (1e-13, 1e-11, 1e-8, 1e-4):
        np.fill_diagonal(matrix, 1 + damping)
        factor, failed = dpotrf(matrix[support][:, support].T, lower=1, overwrite_a=1)
        if not failed:
            break
    upper = np.empty_like(matrix)
    upper[: len(support), : len(support)] = factor.T
    floor = -start * scale
    step = _active_set(matrix, descent / scale, floor, tolerance / scale, upper, support, damping)
    return np.where(step <= floor, -start, step / scale)


@compiled
def _active_set(
    matrix: Array,
    descent: Array,
    floor: Array,
    tolerance: Array,
    upper: Array,
    support: NDArray[np.intp],
    damping: float,
) -> Array:
    """Minimise over step ≥ floor. ``upper`` holds U with UᵀU = matrix on the free variables, first ``support``."""
    size, count = len(descent), len(support)
    free, is_free = np.empty(size, np.intp), np.zeros(size, np.bool_)
    for position in range(count):
        free[position] = support[position]
        is_free[support[position]] = True
    step, slope, move, half = np.zeros(size), descent.copy(), np.empty(size), np.empty(size)
    # half = U⁻ᵀ slope on the free variables, kept up to date so that each move needs one triangular solve.
    for position in range(count):
        half[position] = descent[free[position]]
    _solve_transposed(upper, half, count)
    for _ in range(10 * size + 10):
        for row in range(count - 1, -1, -1):
            known = _dot(upper[row, row + 1 : count], move[row + 1 : count])
            move[row] = (half[row] - known) / upper[row, row]
        length, blocking = 1.0, -1
        for position in range(count):
            room = step[free[position]] - floor[free[position]]
            if move[position] * length < -room:
                length, blocking = max(0.0, -room / move[position]), position
        for position in range(count):
            step[free[position]] += length * move[position]
            half[position] *= 1 - length
        if blocking >= 0:
            leaving = free[blocking]
            step[leaving] = floor[leaving]
            # One that leaves as soon as it came would come back for ever.
            is_free[leaving] = length == 0 and blocking == count - 1
            _delete(upper, half, free, blocking, count)
            count -= 1
            continue
        entering = -1
        for index in range(size):
            if not is_free[index]:
                slope[index] = descent[index] - _dot(matrix[index], step)
                if slope[index] > tolerance[index] and (entering < 0 or slope[index] > slope[entering]):
                    entering = index
        if entering < 0:
            break
        for position in range(count):
            move[position] = matrix[entering, free[position]]
        _solve_transposed(upper, move, count)
        for position in range(count):
            upper[position, count] = move[position]
        upper[count, count] = np.sqrt(max(matrix[entering, entering] - _dot(move[:count], move[:count]), damping))
        half[count] = slope[entering] / upper[count, count]
        free[count], is_free[entering] = entering, True
        count += 1
    return step


@compiled
def _dot(left: Array, right: Array) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@compiled
def _solve_transposed(upper: Array, vector: Array, count: int) -> None:
    for row in range(count):
        value = vector[row] / upper[row, row]
        vector[row] = value
        rest, entries = vector[row + 1 : count], upper[row, row + 1 : count]
        for index in range(len(rest)):
            rest[index] -= value * entries[index]


@compiled
def _delete(upper: Array, half: Array, free: NDArray[np.intp], position: int, count: int) -> None:
    """Remove one column of the factor, and rotate it and ``half`` back to triangular form."""
    for row in range(count):
        entries = upper[row, max(position, row - 1) : count]
        for index in range(len(entries) - 1):
            entries[index] = entries[index + 1]
    for row in range(position, count - 1):
        free[row] = free[row + 1]
        above, below = upper[row, row : count - 1], upper[row + 1, row : count - 1]
        radius = np.sqrt(above[0] ** 2 + below[0] ** 2)
        cos, sin = above[0] / radius, below[0] / radius
        for index in range(len(above)):
            high, low = above[index], below[index]
            above[index], below[index] = cos * high + sin * low, cos * low - sin * high
        half[row], half[row + 1] = cos * half[row] + sin * half[row + 1], cos * half[row + 1] - sin * half[row]
