"""The tangent kernel of an infinitely wide two-layer ReLU network."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from relulab.arrays import Array, as_matrix
from relulab.kernels.protocol import as_points


def ntk(X: ArrayLike, Z: ArrayLike) -> Array:
    """Return [x·z (π − θ) + ‖x‖‖z‖ (sin θ + (π − θ) cos θ)] / 2π, (n, m), for X (n, d) and Z (m, d) at angles θ.

    Both layers are trained. The points are taken as given: append a column of ones for biases. Costs O(nmd).
    """
    sizes, angles = _sizes_and_angles(X, Z)
    return sizes * (np.sin(angles) + 2 * (np.pi - angles) * np.cos(angles)) / (2 * np.pi)


def hidden_ntk(X: ArrayLike, Z: ArrayLike) -> Array:
    """Return x·z (π − θ) / 2π, (n, m): the tangent kernel when only the hidden layer is trained."""
    sizes, angles = _sizes_and_angles(X, Z)
    return sizes * (np.pi - angles) * np.cos(angles) / (2 * np.pi)


def _sizes_and_angles(X: ArrayLike, Z: ArrayLike) -> tuple[Array, Array]:
    X = as_matrix(X, "X")
    x_norms, x_units = _polar(X)
    z_norms, z_units = _polar(as_points(Z, "Z", X.shape[1]))
    # From the chord: the arccosine of an inner product loses half the digits of a small angle.
    angles = 2 * np.arctan2(cdist(x_units, z_units), cdist(x_units, -z_units))
    return np.outer(x_norms, z_norms), angles


def _polar(points: Array) -> tuple[Array, Array]:
    norms = np.linalg.norm(points, axis=1)
    return norms, points / np.where(norms > 0, norms, 1.0)[:, None]
