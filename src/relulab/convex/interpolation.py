"""The least-cost interpolant: lower the ridge in stages, feed the residual back, and repair the fit exactly."""

import numpy as np

from relulab.convex.fits import Fit, evaluate, fit_outputs
from relulab.convex.generation import Generation, Support
from relulab.convex.reduction import Reduction
from relulab.convex.weights import output_weights

_STAGES = 24
_SMALLEST_RIDGE = 1e-15


def interpolate(generation: Generation, tol: float) -> Fit:
    """Run the method of multipliers, whose subproblem is the ridge problem with labels Y + ridge·Θ."""
    reduction = generation.reduction
    labels = reduction.labels
    dual, ridge, accuracy = np.zeros_like(labels), 1e-2, 1e-2
    best = Fit(generation.support.neurons[:0], labels[:0], np.inf)
    for _ in range(_STAGES):
        previous, dual = dual, generation.run(labels + ridge * dual, ridge, max(accuracy, tol / 4))
        fit = fit_outputs(reduction, generation.support.neurons, generation.support.weights)
        best = min(best, fit, key=lambda candidate: candidate.value)
        closed = generation.proof.bound >= (1 - tol) * best.value
        if closed or generation.budget.exhausted:
            break
        # The share of the cost that the residual ridge·(Θ − Θ_previous) stands for.
        unsettled = ridge * np.linalg.norm(dual - previous) * np.linalg.norm(dual) / np.vdot(dual, labels)
        accuracy = min(accuracy / 3, 0.1 * unsettled)
        if unsettled > 1e-11:
            ridge = max(ridge / (10 if unsettled > 1e-4 else 3), _SMALLEST_RIDGE)
    if not closed:
        best = min(complete(reduction, generation.support, ridge), best, key=lambda candidate: candidate.value)
    return best


def complete(reduction: Reduction, support: Support, ridge: float) -> Fit:
    """Fit what the ridge fit leaves by connecting the dots along one direction, which any distinct points allow."""
    geometry = reduction.geometry
    points = geometry.points
    neurons, features = support.neurons, reduction.features(support.neurons)
    outputs = output_weights(features, reduction.labels, ridge, support.weights)
    residual = reduction.labels - features @ outputs
    # The linear form that is 1 on every point moves a kink along the direction.
    constant = np.linalg.lstsq(points, np.ones(len(points)))[0]
    candidates = []
    for direction in geometry.normalise(np.random.default_rng(0).standard_normal((8, points.shape[1]))):
        heights = points @ direction
        rows = np.argsort(heights)
        rows = rows[np.diff(heights[rows], prepend=-np.inf) > 1e-14]
        slopes = np.diff(residual[rows], axis=0) / np.diff(heights[rows])[:, None]
        kinks = direction - heights[rows[:-1], None] * constant
        norms = np.linalg.norm(kinks[:, : geometry.dimension], axis=1, keepdims=True)
        bends = np.diff(slopes, axis=0, prepend=0.0)
        candidates.append((kinks / norms, bends * norms))
    # Checking a candidate takes n² steps, so the cheapest goes first.
    for kinks, bends in sorted(candidates, key=lambda candidate: np.linalg.norm(candidate[1], axis=1).sum()):
        fit = evaluate(reduction, np.vstack([neurons, kinks]), np.vstack([outputs, bends]))
        if np.isfinite(fit.value):
            break
    return fit
