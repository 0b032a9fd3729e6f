"""The unpenalised part of a ridge fit: nothing, a constant, or an affine function."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from relulab.arrays import Array

Free = Literal["none", "constant", "affine"]
ROUNDING = 8 * float(np.finfo(np.float64).eps)


@dataclass(frozen=True, eq=False)
class FreeColumns:
    """A basis of the free functions that is orthonormal on the training points.

    Its r functions are (x − origin) @ slopes + levels, with origin (d,), slopes (d, r) and levels (r,).
    """

    origin: Array
    slopes: Array
    levels: Array

    @classmethod
    def on(cls, X: Array, free: Free) -> "FreeColumns":
        if free not in get_args(Free):
            raise ValueError(f"free must be 'none', 'constant' or 'affine', not {free!r}")
        n, d = X.shape
        if free == "none":
            return cls(X[0], np.zeros((d, 0)), np.zeros(0))
        # The origin is a data point, so that subtracting it is exact for data far from zero.
        mean = (X - X[0]).mean(axis=0)
        slopes = _whitening(X - X[0] - mean, np.abs(X).max(axis=0)) if free == "affine" else np.zeros((d, 0))
        return cls(X[0], np.column_stack([np.zeros(d), slopes]), np.append(n**-0.5, -mean @ slopes))

    def __call__(self, X: Array) -> Array:
        """Return the basis (n, r) at the points ``X`` (n, d)."""
        return (X - self.origin) @ self.slopes + self.levels


def _whitening(centred: Array, magnitudes: Array) -> Array:
    """Return M (d, r) with ``centred @ M`` orthonormal, leaving out only directions as thin as the data's rounding."""
    spreads = np.abs(centred).max(axis=0)
    scales = np.divide(1.0, spreads, out=np.zeros_like(spreads), where=spreads > ROUNDING * magnitudes)
    _, sizes, directions = np.linalg.svd(centred * scales, full_matrices=False)
    noise = ROUNDING * (np.sqrt(len(centred)) * np.abs(directions) @ (magnitudes * scales) + sizes[0])
    kept = sizes > noise
    return scales[:, None] * directions[kept].T / sizes[kept]
