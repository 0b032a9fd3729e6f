"""Slow, independent answers that the solver is tested against. Nothing here imports relulab."""

import cvxpy as cp
import numpy as np
from scipy.optimize import linprog


def activation_patterns(X):
    """Every set of points that a hyperplane cuts off, as rows of ±1, by one linear program per candidate."""
    points = np.column_stack([X, np.ones(len(X))])
    cells = [(np.array([1.0]), points[0] / (points[0] @ points[0]))]
    for count in range(2, len(points) + 1):
        grown = []
        for signs, witness in cells:
            for sign in (1.0, -1.0):
                longer = np.append(signs, sign)
                if sign * points[count - 1] @ witness > 1e-6:
                    grown.append((longer, witness))
                    continue
                rows = -longer[:, None] * points[:count]
                program = linprog(np.zeros(points.shape[1]), A_ub=rows, b_ub=-np.ones(count), bounds=(None, None))
                if program.status == 0:
                    grown.append((longer, program.x))
        cells = grown
    half = np.array([signs for signs, _ in cells])
    return np.vstack([half, -half])


def cone_program(X, y, lam, skip, penalize_bias=False, patterns=None, penalize_skip=False, penalize_offset=False):
    """The single-task optimum, by the cone program of Pilanci and Ergen over all activation patterns."""
    signs = (activation_patterns(X) if patterns is None else patterns).T
    signs = signs[:, (signs > 0).any(axis=0)]
    n, d = X.shape
    points = np.column_stack([X, np.ones(n)])
    offset, linear = cp.Variable(), cp.Variable(d)
    fitted = offset + (X @ linear if skip else 0)
    cost = (cp.square(offset) / 2 if penalize_offset else 0) + (cp.sum_squares(linear) / 2 if penalize_skip else 0)
    constraints = []
    for sign in (1, -1):
        neurons = cp.Variable((d + 1, signs.shape[1]))
        constraints.append(cp.multiply(signs, points @ neurons) >= 0)
        fitted = fitted + sign * cp.sum(cp.multiply(signs > 0, points @ neurons), axis=1)
        cost = cost + cp.sum(cp.norm(neurons if penalize_bias else neurons[:d], axis=0))
    if lam == 0:
        return cp.Problem(cp.Minimize(cost), [*constraints, fitted == y]).solve(solver="CLARABEL")
    scaled = cp.sum_squares(fitted - y) / (2 * n * lam) + cost
    return lam * cp.Problem(cp.Minimize(scaled), constraints).solve(solver="CLARABEL")


def grid_features(X, directions, penalize_bias=False):
    """The outputs (n, K) of unit neurons along ``directions`` with a kink at each point, or one beyond them all."""
    heights = X @ directions.T
    biases = -np.vstack([heights, heights.min(axis=0) - 1]).ravel()
    if penalize_bias:
        biases = np.concatenate([biases, np.repeat(np.tan(np.linspace(-1.55, 1.55, 41)), len(directions))])
    weights = np.tile(directions, (len(biases) // len(directions), 1))
    norms = np.hypot(1, biases) if penalize_bias else 1
    return np.maximum(X @ weights.T + biases, 0) / norms


def directions(d, count, seed=0):
    if d == 1:
        return np.array([[1.0], [-1.0]])
    if d == 2:
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    drawn = np.random.default_rng(seed).normal(size=(count, d))
    return drawn / np.linalg.norm(drawn, axis=1, keepdims=True)


def sampled_sigma(X, dual, count=2000, penalize_bias=False):
    """The best value on a dense grid of neurons, which no true bound on σ falls below."""
    X = X if penalize_bias else X - X[0]
    return np.linalg.norm(dual.T @ grid_features(X, directions(X.shape[1], count), penalize_bias), axis=0).max()


def group_lasso(features, Y, lam, free):
    """The multi-task lasso on fixed features, with unpenalised columns ``free``."""
    V, C = cp.Variable((features.shape[1], Y.shape[1])), cp.Variable((free.shape[1], Y.shape[1]))
    scaled = cp.sum_squares(features @ V + free @ C - Y) / (2 * len(Y) * lam) + cp.sum(cp.norm(V, axis=1))
    return lam * cp.Problem(cp.Minimize(scaled)).solve(solver="CLARABEL")
