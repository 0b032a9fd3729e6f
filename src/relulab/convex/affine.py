"""The part of a network that needs no search: its output bias and its linear term."""

import numpy as np

from relulab.arrays import EPS, Array
from relulab.problem import Problem


class FreeColumns:
    """An orthonormal basis (n, p) of the outputs that cost nothing: the constants and, with skip, the linear maps."""

    def __init__(self, X: Array, *, skip: bool) -> None:
        n, d = X.shape
        self._mean = X.astype(np.longdouble).mean(axis=0)
        centred = X - self._mean
        rounded = centred.astype(np.float64)
        self._directions = _resolved_directions(X, rounded) if skip else np.zeros((d, 0))
        # Extended precision keeps the span right along directions far thinner than the data.
        columns = (centred @ self._directions).astype(np.float64)
        # The angle by which even that can tilt the basis; it counts only for nearly dependent columns.
        self.tilt = float(np.finfo(np.longdouble).eps * np.linalg.norm(np.abs(rounded) @ np.abs(self._directions)))
        self.basis, self._triangle = np.linalg.qr(np.column_stack([np.ones(n), columns]))

    def remove(self, values: Array) -> Array:
        return values - self.basis @ (self.basis.T @ values)

    def fit(self, values: Array) -> tuple[Array, Array]:
        """Return A (d, T) and c (T,) of the least-squares fit to ``values`` (n, T)."""
        coefficients = np.linalg.solve(self._triangle, self.basis.T @ (values - values[0]))
        A = self._directions @ coefficients[1:]
        return A, (values[0] + (coefficients[0] - self._mean @ A)).astype(np.float64)


class AffineTerms:
    """The output bias and the linear term of a problem, each free, decayed or absent, solved for in closed form.

    Decayed columns F turn the loss ‖r‖² into rᵀ(I + FFᵀ/nλ)⁻¹r. So once outputs and labels are softened by the
    inverse square root of that matrix, the problem is the one without them.
    """

    def __init__(self, problem: Problem) -> None:
        X, (n, d) = problem.X, problem.X.shape
        self.free = None if problem.penalize_offset else FreeColumns(X, skip=problem.skip and not problem.penalize_skip)
        self._decayed = np.array([problem.penalize_skip] * d + [problem.penalize_offset])
        self._columns, self._ridge = np.column_stack([X, np.ones(n)])[:, self._decayed], n * problem.lam
        self._left, self._singular, self._right = np.linalg.svd(self.remove(self._columns), full_matrices=False)

    @property
    def tilt(self) -> float:
        return 0.0 if self.free is None else self.free.tilt

    def remove(self, values: Array) -> Array:
        """Return ``values`` (n, ·) less what the free columns fit."""
        return values if self.free is None else self.free.remove(values)

    def soften(self, values: Array) -> Array:
        if len(self._singular) == 0:
            return values
        lost = 1 - 1 / np.sqrt(1 + self._singular**2 / self._ridge)
        return values - self._left @ (lost[:, None] * (self._left.T @ values))

    def square(self, dual: Array) -> float:
        """Return ‖Θ‖² + ‖FᵀΘ‖²/nλ."""
        along = self._columns.T @ dual
        return float(np.vdot(dual, dual) + (np.vdot(along, along) / self._ridge if len(along) else 0.0))

    def fit(self, values: Array) -> tuple[Array, Array]:
        """Return the best A (d, T) and c (T,) for the residual ``values`` (n, T)."""
        gains = self._singular / (self._singular**2 + self._ridge)
        terms = np.zeros((len(self._decayed), values.shape[1]))
        terms[self._decayed] = decayed = self._right.T @ (gains[:, None] * (self._left.T @ self.remove(values)))
        A, c = (0.0, 0.0) if self.free is None else self.free.fit(values - self._columns @ decayed)
        return terms[:-1] + A, terms[-1] + c


def _resolved_directions(X: Array, centred: Array) -> Array:
    """Return the directions (d, rank) in which the points differ by more than their own rounding."""
    varies = np.ptp(X, axis=0) > 0
    if not varies.any():
        return np.zeros((X.shape[1], 0))
    spread = np.abs(centred[:, varies]).max(axis=0)
    _, singular, right = np.linalg.svd(centred[:, varies] / spread, full_matrices=False)
    rounding = np.spacing(np.abs(X[:, varies]).max(axis=0)) / spread
    noise = 0.5 * np.sqrt(len(X)) * (np.abs(right) @ rounding) + 4 * EPS * singular[0]
    kept = singular > noise
    kept[len(X) - 1 :] = False
    directions = np.zeros((X.shape[1], kept.sum()))
    directions[varies] = right[kept].T / singular[kept] / spread[:, None]
    return directions
