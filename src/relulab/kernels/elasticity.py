"""Local elasticity: how much more a step on one point moves the points of its own class than the others."""

import numpy as np
from numpy.typing import ArrayLike

from relulab.arrays import Array, as_matrix
from relulab.kernels.label_aware import as_classes
from relulab.kernels.protocol import Kernel
from relulab.kernels.tangent import NetworkTangentKernel
from relulab.network import Network

_DIAGONAL_BLOCK = 32


def local_elasticity(
    kernel: Kernel | Network,
    X: ArrayLike,
    labels: ArrayLike,
    *,
    test: tuple[ArrayLike, ArrayLike] | None = None,
) -> float:
    """Return same / (same + different), for the means of the kernel at unit diagonal over pairs of each kind.

    The pairs are distinct training points, or with ``test`` = (points, labels), a test point and a training point.
    A network stands for its own tangent kernel. A kernel that ignores the classes gives 0.5.
    """
    function = NetworkTangentKernel(kernel) if isinstance(kernel, Network) else kernel
    points = as_matrix(X, "X")
    classes = as_classes(labels, len(points), "labels")
    others = points if test is None else as_matrix(test[0], "the test points")
    other_classes = classes if test is None else as_classes(test[1], len(others), "the test labels")
    values = function(others, points) / np.outer(_root_diagonal(function, others), _root_diagonal(function, points))
    same = other_classes[:, None] == classes
    counted = ~np.eye(len(points), dtype=bool) if test is None else np.ones_like(same)
    if not (same & counted).any() or same.all():
        raise ValueError("elasticity needs pairs within a class and pairs across classes; give more points or classes")
    within, across = values[same & counted].mean(), values[~same].mean()
    return float(within / (within + across))


def _root_diagonal(kernel: Kernel, points: Array) -> Array:
    blocks = (points[start : start + _DIAGONAL_BLOCK] for start in range(0, len(points), _DIAGONAL_BLOCK))
    diagonal = np.concatenate([np.diag(kernel(block, block)) for block in blocks])
    if diagonal.min() <= 0:
        raise ValueError(
            f"the kernel of point {diagonal.argmin()} with itself is {diagonal.min():.3g}, so it cannot be made 1; "
            "leave out points at the origin, or lower the weight of an indefinite part"
        )
    return np.sqrt(diagonal)
