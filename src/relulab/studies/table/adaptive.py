"""The kernels that adapt to a table's labels: the label-aware kernel, and Fourier features with learned eigenvalues."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from relulab.arrays import Array
from relulab.kernels.fourier import FourierKernel
from relulab.kernels.free_columns import Free, FreeColumns
from relulab.kernels.label_aware import LabelAwareKernel
from relulab.kernels.protocol import Kernel
from relulab.kernels.ridge import fit_ridge
from relulab.spectral.regression import regression_flow
from relulab.studies.table.settings import ValidationSettings
from relulab.studies.table.stored import Fitted, LeftOut
from relulab.studies.table.validation import RIDGE_LAMS, Mask, folds

_RATIOS = (0.0, 0.01, 0.1, 1.0, 10.0)
_LABEL_AWARE_ROWS, _PAIRS = 1_500, 100_000
_MAX_FREQUENCY = {1: 16, 2: 8, 3: 3}
_FOURIER_ROWS, _STOPS = 3_000, 30
# The rows fill this share of the period, which leaves room for the fit to come round.
_FILLED = 0.7
# A flow's steps grow in proportion to its length, so this total length counts the work: about three seconds.
_FLOW_TIME = 5_000.0
_TOO_FEW = LeftOut("there are too few rows to validate it")


def fit_label_aware(base: Kernel, X: Array, Y: Array, free: Free, validation: ValidationSettings) -> Fitted | LeftOut:
    """Fit ridge with K + γZ. Each target (n, T) must have two values; rows that agree in all are one class."""
    if len(np.unique(Y, axis=0)) < 2 or any(len(np.unique(column)) > 2 for column in Y.T):
        return LeftOut("it needs every target to be text or to have two values")
    X, Y, caveat = _at_most(_LABEL_AWARE_ROWS, X, Y, validation.seed)
    classes, checks = np.unique(Y, axis=0, return_inverse=True)[1], folds(len(X), validation)
    if not checks:
        return _TOO_FEW

    def learn(rows: Mask) -> LabelAwareKernel:
        return LabelAwareKernel.fit(base, X[rows], classes[rows], ratio=1.0, max_pairs=_PAIRS, seed=validation.seed)

    # Z is learned again in each fold: one that had seen the fold's labels would flatter a large ratio.
    errors = sum(_ridge_errors(learn(~rows), X, Y, free, rows) for rows in checks)
    row, column = np.unravel_index(np.argmin(errors), (len(_RATIOS), len(RIDGE_LAMS)))
    kernel, lam = replace(learn(np.ones(len(X), bool)), ratio=_RATIOS[row]), RIDGE_LAMS[column]
    method = (
        "ridge with the tangent kernel plus a least-squares estimate of whether two rows share their class, at the "
        f"validated ratio {kernel.ratio:g}{'' if kernel.ratio else ', which leaves the tangent kernel alone'}"
    )
    return Fitted(fit_ridge(kernel if kernel.ratio else base, X, Y, lam, free=free).predict, method, [lam], caveat)


def _ridge_errors(kernel: LabelAwareKernel, X: Array, Y: Array, free: Free, judged: Mask) -> Array:
    """Return the squared errors (ratios, λs) of ridge on the ``judged`` rows, from one decomposition per ratio."""
    fitted = ~judged
    columns = FreeColumns(X[fitted], free).at(X)
    basis = columns[fitted]

    def unexplained(values: Array) -> Array:
        return values - columns @ (basis.T @ values[fitted])

    base, extra = (
        unexplained(part - (part @ basis) @ basis.T)
        for part in (kernel.base(X, X[fitted]), kernel.gamma * kernel.similarity(X, X[fitted]))
    )
    labels, errors = unexplained(Y), np.full((len(_RATIOS), len(RIDGE_LAMS)), np.inf)
    for row, ratio in enumerate(_RATIOS):
        gram = base + ratio * extra
        values, vectors = np.linalg.eigh(gram[fitted])
        across, weights = gram[judged] @ vectors, vectors.T @ labels[fitted]
        for column, shift in enumerate(fitted.sum() * np.array(RIDGE_LAMS)):
            # Near a negative eigenvalue the system is almost singular, and a good score there is luck.
            if shift > -2 * values[0]:
                errors[row, column] = np.sum((across @ (weights / (values + shift)[:, None]) - labels[judged]) ** 2)
    return errors


def fit_fourier(X: Array, Y: Array, free: Free, validation: ValidationSettings) -> Fitted | LeftOut:
    """Fit the ``free`` part of each target (n, T), and the rest by the flow that learns eigenvalues, stopped early."""
    if X.shape[1] not in _MAX_FREQUENCY:
        return LeftOut(f"it takes at most {max(_MAX_FREQUENCY)} features")
    X, Y, caveat = _at_most(_FOURIER_ROWS, X, Y, validation.seed)
    if not (checks := folds(len(X), validation)):
        return _TOO_FEW
    # Theory stops at a time of order √n.
    wanted, per_target = 20 * np.sqrt(len(X)), _FLOW_TIME * validation.effort / Y.shape[1]
    checks = checks[: max(1, int(per_target / wanted) - 1)]
    last = min(wanted, per_target / (len(checks) + 1))
    times = np.append(0.0, np.geomspace(last / 1000, last, _STOPS))
    kernel = FourierKernel.sobolev(X.shape[1], _MAX_FREQUENCY[X.shape[1]])

    fits, stops = [], []
    for y in Y.T:
        misses = [_flow(kernel, X[~rows], y[~rows], free, times)(X[rows]) - y[rows, None] for rows in checks]
        stop = int(np.argmin(np.sum(np.vstack(misses) ** 2, axis=0)))
        fits.append((_flow(kernel, X, y, free, times[: max(stop, 1) + 1]), stop))
        stops.append(times[stop])
    span = " to ".join(dict.fromkeys(f"{time:.3g}" for time in (min(stops), max(stops))))
    cuts = [caveat] if caveat else []
    if max(stops) == times[-1]:
        cuts.append("stops at the last time tried, so a longer flow may do better")
    return Fitted(
        lambda points: np.column_stack([fit(points)[:, stop] for fit, stop in fits]),
        f"gradient flow on {len(kernel.eigenvalues)} Fourier features that learns their eigenvalues for each target, "
        f"stopped by validation at time {span}",
        [],
        " and ".join(cuts),
    )


def _flow(kernel: FourierKernel, X: Array, y: Array, free: Free, times: Array) -> Callable[[Array], Array]:
    """Return the map from points (m, d) to the fits (m, times)."""
    columns, middle = FreeColumns(X, free), (X.min(axis=0) + X.max(axis=0)) / 2
    reach = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0) / 2, np.inf)
    trend = columns.basis.T @ y

    def in_box(points: Array) -> Array:
        # Clipped, so that a far point does not wrap round to the other side.
        return _FILLED * np.clip((points - middle) / reach, -1.1, 1.1)

    path = regression_flow(kernel, in_box(X), columns.remove(y), times)
    return lambda points: path.predict(in_box(points)) + (columns.at(points) @ trend)[:, None]


def _at_most(count: int, X: Array, Y: Array, seed: int) -> tuple[Array, Array, str]:
    kept = np.random.default_rng(seed + 1).permutation(len(X)) < count
    caveat = "" if kept.all() else f"is fitted on {count:,} of the {len(X):,} training rows to limit the work"
    return X[kept], Y[kept], caveat
