"""The optimiser of kernel weights: Newton's method for ½ tr Yᵀ(K(η) + ridge·I)⁻¹Y + ½ Σ η over η ≥ 0.

Here K(η) = Σ η_k φ_k φ_kᵀ. The minimum equals that of ‖Y − ΦV‖² / (2 · ridge) + Σ ‖v_k‖, with η_k = ‖v_k‖.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dsyrk, dtrsm
from scipy.linalg.lapack import dgemqrt, dgeqrt, dpotrf

from relulab.arrays import Array, triangle_of
from relulab.convex.nonnegative_qp import newton_step

# Beyond this condition number the kernel is factored from its features, which loses half as many digits.
_CHOLESKY_CONDITION = 1e11
_MAX_STEPS = 60


@dataclass(frozen=True)
class WeightFit:
    """The weights η (K,), the dual matrix (K(η) + ridge·I)⁻¹Y (n, T), the value reached and the flops spent."""

    weights: Array
    dual: Array
    value: float
    work: float


def optimise_weights(
    features: Array,
    labels: Array,
    ridge: float,
    start: Array,
    tolerance: float,
    should_stop: Callable[[], bool] = lambda: False,
) -> WeightFit:
    """Optimise η from ``start`` until ‖Θᵀφ_k‖ is within ``tolerance`` of 1 where η_k > 0, and not above elsewhere.

    ``features`` is (n, K) and ``labels`` is (n, T). One QR costs O(n(K + T)²); no step after it depends on n.
    """
    if features.shape[1] == 0:
        return WeightFit(start, labels / ridge, float(np.vdot(labels, labels)) / (2 * ridge), 0.0)
    span = _Span(features, labels)
    point = _Point(span, ridge, start)
    steps = 0
    while True:
        steps += 1
        whitened = dtrsm(1.0, point.factor, span.features, lower=1)
        responses = whitened.T @ point.whitened_labels
        norms = np.sqrt(np.einsum("kt,kt->k", responses, responses))
        error = np.where(point.weights > 0, np.abs(norms - 1), norms - 1).max()
        whitened_dual = point.whitened_labels
        if error <= tolerance or steps == _MAX_STEPS or (steps > 2 and should_stop()):
            break
        hessian = whitened.T @ whitened
        hessian *= responses @ responses.T
        descent = (norms**2 - 1) / 2
        # Newton on 1/‖g‖ = 1, which is linear for a lone feature, gets large weights right in one step.
        step = newton_step(hessian, descent * _stretch(norms), point.weights, tolerance / 4)
        better = _line_search(point, step, float(descent @ step), tries=2)
        if better is None:
            step = newton_step(hessian, descent, point.weights, tolerance / 4)
            better = _line_search(point, step, float(descent @ step), tries=30)
        change = whitened @ (step[:, None] * responses)
        drift = np.vdot(change, change)
        settled = drift < 1e-4 * tolerance * point.value and error**2 < tolerance
        if better is None or better.value >= point.value or (settled and better.full_step):
            # The linearised dual meets the constraints more closely than a new factorisation's rounding would.
            if drift < 1e-6 * point.value:
                whitened_dual = whitened_dual - change
            final = better or point
            return WeightFit(final.weights, point.dual(whitened_dual), final.value, span.work(steps))
        point = better
    return WeightFit(point.weights, point.dual(whitened_dual), point.value, span.work(steps))


def output_weights(features: Array, labels: Array, ridge: float, weights: Array) -> Array:
    """Return V (K, T) of the ridge fit with kernel K(η); at ridge = 0, the least-squares fit of least Σ ‖v_k‖²/η_k."""
    root = np.sqrt(weights)
    left, singular, right = np.linalg.svd(features * root, full_matrices=False)
    resolved = singular > 1e-15 * singular.max(initial=0.0)
    gain = np.divide(singular, singular**2 + ridge, out=np.zeros_like(singular), where=resolved)
    return root[:, None] * (right.T @ (gain[:, None] * (left.T @ labels)))


class _Span:
    """Features and labels in an orthonormal basis of their span, when that is much smaller than n."""

    def __init__(self, features: Array, labels: Array) -> None:
        self.n, width = features.shape
        size = width + labels.shape[1]
        self._reflectors = None
        if self.n > 1.3 * size + 20:
            joint = np.empty((self.n, size), order="F")
            joint[:, :width], joint[:, width:] = features, labels
            packed, blocks, _ = dgeqrt(min(size, 32), joint, overwrite_a=1)
            self._reflectors = packed, blocks
            triangle = np.triu(packed[:size])
            features, labels = triangle[:, :width], triangle[:, width:]
        self.features, self.labels = np.asfortranarray(features), np.asfortranarray(labels)

    def expand(self, coordinates: Array) -> Array:
        if self._reflectors is None:
            return np.ascontiguousarray(coordinates)
        padded = np.zeros((self.n, coordinates.shape[1]), order="F")
        padded[: len(coordinates)] = coordinates
        return np.ascontiguousarray(dgemqrt(*self._reflectors, padded, overwrite_c=1)[0])

    def work(self, steps: int) -> float:
        rows, width = self.features.shape
        compression = 0 if self._reflectors is None else 4 * self.n * rows**2
        return float(compression + steps * (3 * rows**2 * width + 4 * width**3 + 2e6))


class _Point:
    """The Cholesky factor of K(η) + ridge·I and the value at one η."""

    def __init__(self, span: _Span, ridge: float, weights: Array, full_step: bool = True) -> None:
        self.span, self.ridge, self.weights, self.full_step = span, ridge, weights, full_step
        used = weights > 0
        self.factor = _factor(span.features[:, used] * np.sqrt(weights[used]), ridge)
        self.whitened_labels = dtrsm(1.0, self.factor, span.labels, lower=1)
        self.value = float(np.vdot(self.whitened_labels.T, self.whitened_labels.T) + weights.sum()) / 2

    def dual(self, whitened: Array) -> Array:
        return self.span.expand(dtrsm(1.0, self.factor, whitened, lower=1, trans_a=1))


def _factor(scaled: Array, ridge: float) -> Array:
    """Return lower-triangular L with LLᵀ = scaled @ scaledᵀ + ridge·I."""
    rows, width = scaled.shape
    if width == 0:
        return np.sqrt(ridge) * np.eye(rows, order="F")
    kernel = dsyrk(1.0, scaled, lower=1)
    if kernel.trace() < _CHOLESKY_CONDITION * ridge:
        kernel.flat[:: rows + 1] += ridge
        return dpotrf(kernel, lower=1, overwrite_a=1, clean=0)[0]
    return triangle_of(np.vstack([scaled.T, np.sqrt(ridge) * np.eye(rows)])).T


def _stretch(norms: Array) -> Array:
    grown = np.maximum(norms, 1.0)
    return 2 * grown**2 / (grown + 1)


def _line_search(point: _Point, step: Array, slope: float, tries: int) -> _Point | None:
    if not slope > 0:
        return None
    length = 1.0
    for _ in range(tries):
        trial = _Point(point.span, point.ridge, np.maximum(point.weights + length * step, 0.0), length == 1)
        # Once the promised gain is below the rounding of the value, the value can no longer referee.
        unmeasurable = slope < 1e-10 * point.value and trial.value < (1 + 1e-10) * point.value
        if unmeasurable or trial.value <= point.value - 1e-6 * min(length * slope, point.value):
            return trial
        length /= 3
    return None
