"""Point sets with the ties and scales that break geometric code."""

import numpy as np

KINDS = ("generic", "repeated", "collinear", "lattice", "far", "constant", "thin")


def awkward_points(kind, n, d, random):
    X = random.normal(size=(n, d))
    if kind == "repeated":
        return X[random.integers(max(1, n // 2), size=n)]
    if kind == "collinear":
        return np.outer(X[:, 0], random.normal(size=d)) + random.normal(size=d)
    if kind == "lattice":
        return random.integers(-1, 2, size=(n, d)) * random.choice([1.0, 0.1])
    if kind == "far":
        return X + 1e6
    if kind == "constant":
        X[:, 0] = 3.3
    if kind == "thin":
        X[:, 0] *= 1e-9
    return X


def labels_of_points(X, tasks, random):
    """Random labels that agree on repeated points."""
    _, group = np.unique(X, axis=0, return_inverse=True)
    return random.normal(size=(len(X), tasks))[group.ravel()]
