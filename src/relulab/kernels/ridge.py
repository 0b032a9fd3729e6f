"""Kernel ridge regression with unpenalised columns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from relulab.arrays import EPS, Array, as_finite, as_matrix, as_number
from relulab.kernels.free_columns import Free, FreeColumns
from relulab.kernels.protocol import FeatureKernel, Kernel, as_points

# A dense fit holds about five n×n matrices: 4 GB at this size.
MAX_DENSE_ROWS = 10_000
ROUNDING = 8 * EPS
# At lam = 0 no error may exceed this share of a task's range.
_INTERPOLATION_TOLERANCE = 1e-6
_BLOCK_ENTRIES = 4_000_000


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """A fitted function. ``coefficients`` has a row per feature of a ``FeatureKernel``, else per training point."""

    kernel: Kernel
    X: Array = field(repr=False)
    coefficients: Array = field(repr=False)
    _free_columns: FreeColumns = field(repr=False)
    _free_coefficients: Array = field(repr=False)

    def predict(self, X: ArrayLike) -> Array:
        """Return the fitted values (m, T) at the points ``X`` (m, d)."""
        points = as_points(X, "X", self.X.shape[1])
        outputs = self._free_columns.at(points) @ self._free_coefficients
        block = max(1, _BLOCK_ENTRIES // max(1, len(self.coefficients)))
        for start in range(0, len(points), block):
            rows = slice(start, start + block)
            outputs[rows] += _design(self.kernel, points[rows], self.X) @ self.coefficients
        return outputs


def fit_ridge(kernel: Kernel, X: ArrayLike, Y: ArrayLike, lam: float, *, free: Free = "constant") -> RidgeFit:
    """Minimise ‖f(X) + g(X) − Y‖²/2n + (lam/2) ‖f‖² over f in the kernel's space and g in the ``free`` functions.

    X is (n, d) and Y is (n, T); a vector is one column. The system is K + n·lam·I, and at lam = 0 the result is
    the least-norm interpolant. An indefinite kernel gets the solution of the same system. The cost is O(np²) for a
    ``FeatureKernel`` with p ≤ n features, and O(n³) for other kernels.
    """
    X, Y, lam = as_matrix(X, "X"), as_matrix(Y, "Y"), as_number(lam, "lam", allow_zero=True)
    n, explicit = len(X), isinstance(kernel, FeatureKernel)
    if n != len(Y) or n == 0:
        raise ValueError(f"X has {n} rows and Y has {len(Y)}; give one row of each per point, and at least one point")
    if n > MAX_DENSE_ROWS and not explicit:
        raise ValueError(
            f"X has {n:,} rows, but a kernel without features is limited to {MAX_DENSE_ROWS:,}; "
            "fit on fewer rows or use a FeatureKernel"
        )
    free_columns = FreeColumns(X, free)
    columns, design = free_columns.basis, _design(kernel, X, X)
    labels = Y if free == "none" else Y - Y[0]
    coefficients = (_solve_features if explicit else _solve_dense)(design, columns, labels, n * lam)
    remainder = Y - design @ coefficients
    free_coefficients = columns.T @ remainder
    if lam == 0:
        allowed = _INTERPOLATION_TOLERANCE * np.abs(labels).max(axis=0) + n * ROUNDING * np.abs(Y).max(axis=0)
        _check_interpolation(np.abs(remainder - columns @ free_coefficients), allowed)
    return RidgeFit(kernel, X, coefficients, free_columns, free_coefficients)


def _design(kernel: Kernel, points: Array, training_points: Array) -> Array:
    if isinstance(kernel, FeatureKernel):
        return as_finite(kernel.features(points), "kernel.features(X)")
    matrix, needed = as_finite(kernel(points, training_points), "kernel(X, Z)"), (len(points), len(training_points))
    if matrix.shape != needed:
        raise ValueError(f"kernel(X, Z) has shape {matrix.shape}; return one value per pair of rows, {needed}")
    return matrix


def _solve_features(features: Array, basis: Array, labels: Array, shift: float) -> Array:
    left, sizes, right = np.linalg.svd(features - basis @ (basis.T @ features), full_matrices=False)
    kept = sizes > ROUNDING * np.sqrt(len(features)) * np.linalg.norm(features)
    gains = sizes[kept] / (sizes[kept] ** 2 + shift)
    return right[kept].T @ (gains[:, None] * (left[:, kept].T @ (labels - basis @ (basis.T @ labels))))


def _solve_dense(gram: Array, columns: Array, labels: Array, shift: float) -> Array:
    noise = ROUNDING * np.linalg.norm(gram)
    if np.abs(gram - gram.T).max() > 1e-6 * np.abs(gram).max():
        raise ValueError("kernel(X, X) is not symmetric; give a kernel with k(x, z) = k(z, x)")
    complement = np.linalg.qr(columns, mode="complete").Q[:, columns.shape[1] :]
    values, vectors = np.linalg.eigh(complement.T @ gram @ complement)
    # A semidefinite kernel's null vectors are the zero function: keeping them would only amplify rounding.
    indefinite = (values < -noise).any()
    kept = np.abs(values + shift) > noise if indefinite else values > noise
    vectors = vectors[:, kept]
    return complement @ (vectors @ (vectors.T @ (complement.T @ labels) / (values[kept, None] + shift)))


def _check_interpolation(errors: Array, allowed: Array) -> None:
    if (errors > allowed).any():
        row, task = np.unravel_index(np.argmax(errors - allowed), errors.shape)
        raise ValueError(
            f"at lam = 0 the fit must interpolate, but this kernel misses Y[{row}, {task}] by {errors[row, task]:.3g}: "
            "equal points have different labels, or the kernel's rank is too low; use lam > 0"
        )
