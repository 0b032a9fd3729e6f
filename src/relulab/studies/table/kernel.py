"""Fit the kernels, and store every model's predictions in the table's units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from relulab.arrays import Array
from relulab.kernels.free_columns import Free, FreeColumns
from relulab.kernels.neurons import NeuronKernel
from relulab.kernels.protocol import Kernel
from relulab.kernels.ridge import fit_ridge
from relulab.kernels.sobolev import SobolevKernel
from relulab.kernels.tangent import ntk
from relulab.problem import Problem
from relulab.studies.common.cases import load_cases
from relulab.studies.common.stored import load_optimum, load_trained
from relulab.studies.contract import Job
from relulab.studies.table.stored import ALL_TARGETS, HALF_ROWS, Fits, SplitTable, without_target

_GRID_POINTS = {1: 400, 2: 80}
_RIDGE_LAMS = (10.0, 1.0, 1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
_FOLDS = 4
# Choosing a fixed kernel's λ takes many dense fits.
_ALL_FOLDS_ROWS = 500
_FIXED_KERNEL_ROWS = 2_000
# A kernel learned from other labels may be unable to interpolate, so lam = 0 becomes its limit, least squares.
_SMALLEST_LAM = 1e-14


@dataclass(frozen=True)
class _Model:
    predict: Callable[[Array], Array]
    method: str


def run(job: Job) -> None:
    table = SplitTable.load(job.inputs["data"])
    problem = load_cases(job.inputs["data"])[ALL_TARGETS].problem
    n, d = problem.X.shape
    best = load_optimum(job.inputs["verify"], ALL_TARGETS)
    models = {
        "best": _Model(best.predict, f"the convex solver's network, with {best.width} neurons"),
        "trained": _trained(job, problem),
        "learned": _learned(job, problem),
    }
    if n <= _FIXED_KERNEL_ROWS:
        if d == 1:
            models["sobolev"] = _tuned(SobolevKernel(problem.X.min()), problem)
        models["tangent"] = _tuned(_tangent_with_biases, problem)
    columns = FreeColumns.on(problem.X, "affine")
    coefficients = np.linalg.lstsq(columns(problem.X), problem.Y)[0]
    models["linear"] = _Model(lambda X: columns(X) @ coefficients, "least squares")

    def predict(model: _Model, X: Array) -> Array:
        return table.y_scaling.undo(model.predict(table.x_scaling.apply(X)))

    axes, on_grid = np.zeros((d, 0)), {}
    if d in _GRID_POINTS:
        margin = 0.04 * np.where(np.ptp(table.X, axis=0) > 0, np.ptp(table.X, axis=0), 1 + np.abs(table.X[0]))
        axes = np.linspace(table.X.min(axis=0) - margin, table.X.max(axis=0) + margin, _GRID_POINTS[d]).T
        grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        for name, model in models.items():
            on_grid[name] = predict(model, grid.reshape(-1, d)).reshape(*grid.shape[:-1], -1)
    at_rows = {name: predict(model, table.X) for name, model in models.items()}
    Fits(at_rows, on_grid, axes, {name: model.method for name, model in models.items()}).save(job.out)


def _trained(job: Job, problem: Problem) -> _Model:
    networks = load_trained(job.inputs["train"], ALL_TARGETS)
    seed = min(networks, key=lambda seed: problem.objective(networks[seed]))
    return _Model(networks[seed].predict, f"seed {seed}, the lowest objective of {len(networks)} trained")


def _learned(job: Job, problem: Problem) -> _Model:
    tasks, lam = problem.Y.shape[1], max(problem.lam, _SMALLEST_LAM)
    fits = []
    for task in range(tasks):
        network = load_optimum(job.inputs["verify"], without_target(task) if tasks > 1 else HALF_ROWS)
        kernel = NeuronKernel.from_network(network, problem.penalize_bias)
        fits.append(fit_ridge(kernel, problem.X, problem.Y[:, task], lam, free=_free(problem)))
    origin = "the other targets alone" if tasks > 1 else "half of the training rows"
    return _Model(lambda X: np.hstack([fit.predict(X) for fit in fits]), f"ridge on neurons learned from {origin}")


def _tuned(kernel: Kernel, problem: Problem) -> _Model:
    """Fit ridge at the λ that predicts best within the training rows."""
    X, Y, free = problem.X, problem.Y, _free(problem)
    folds = np.random.default_rng(0).permutation(len(X)) % _FOLDS
    checks = [folds == fold for fold in range(_FOLDS if len(X) <= _ALL_FOLDS_ROWS else 1)]
    checks = [rows for rows in checks if rows.any() and not rows.all()]

    def error(lam: float) -> float:
        misses = (fit_ridge(kernel, X[~rows], Y[~rows], lam, free=free).predict(X[rows]) - Y[rows] for rows in checks)
        return sum(np.sum(miss**2) for miss in misses)

    lam = min(_RIDGE_LAMS, key=error)
    return _Model(fit_ridge(kernel, X, Y, lam, free=free).predict, f"ridge at λ = {lam:g}, validated on training rows")


def _free(problem: Problem) -> Free:
    return "affine" if problem.skip else "constant"


def _tangent_with_biases(X: ArrayLike, Z: ArrayLike) -> Array:
    return ntk(np.insert(X, 0, 1.0, axis=1), np.insert(Z, 0, 1.0, axis=1))
