"""The models that the best network is compared with. To add one, write its ``fit`` and list it in ``MODELS``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from relulab.arrays import Array, as_matrix
from relulab.convex.gated.api import solve_gated
from relulab.convex.gated.gates import sample_gates
from relulab.data.scaling import hold_out
from relulab.kernels.free_columns import Free
from relulab.kernels.neurons import NeuronKernel
from relulab.kernels.protocol import Kernel
from relulab.kernels.ridge import fit_ridge
from relulab.kernels.sobolev import SobolevKernel
from relulab.kernels.tangent import ntk
from relulab.problem import Problem
from relulab.studies.table.adaptive import fit_fourier, fit_label_aware
from relulab.studies.table.settings import ValidationSettings
from relulab.studies.table.sizes import GATES, budget_scale, gated_size
from relulab.studies.table.solving import fit_network
from relulab.studies.table.stored import Fitted, LeftOut
from relulab.studies.table.validation import Mask, choose_gated_lam, choose_network_lam, choose_ridge_lam, folds

_DENSE_ROWS = 2_000
_LANDMARKS, _LANDMARK_ENTRIES = 1_000, 12_000_000
# The work for a model's final networks, shared between its targets.
_FINAL_SECONDS = 6.0
# Up to this many targets, each one's separate path gets as much work as the path of all together.
_FULL_PATHS = 4
_GATED_TOL, _GATED_ROUNDS = 1e-3, 5


@dataclass(frozen=True)
class Training:
    """All that a model may see: the standardised training rows, posed at the best network's λ."""

    problem: Problem
    validation: ValidationSettings
    lam_is_fixed: bool

    @property
    def tasks(self) -> int:
        return self.problem.Y.shape[1]

    @property
    def free(self) -> Free:
        return "affine" if self.problem.skip else "constant"

    @property
    def checks(self) -> list[Mask]:
        return folds(len(self.problem.X), self.validation)

    @property
    def seconds_per_task(self) -> float:
        return _FINAL_SECONDS * self.validation.effort * budget_scale(len(self.problem.X)) / max(2, self.tasks)


@dataclass(frozen=True)
class Model:
    """``fit`` returns None where the model has no meaning, and ``LeftOut`` to have the report explain its absence.

    A kernel is also scored on how it explains the network.
    """

    name: str
    label: str
    fit: Callable[[Training], Fitted | LeftOut | None]
    is_kernel: bool = False


def _separate(training: Training) -> Fitted | None:
    if training.tasks == 1:
        return None
    networks, lams = [], []
    for labels in training.problem.Y.T:
        problem, start = replace(training.problem, Y=labels), None
        if not training.lam_is_fixed:
            choice = choose_network_lam(problem, training.validation, min(1.0, _FULL_PATHS / training.tasks))
            problem, start = replace(problem, lam=choice.lam), choice.start
        networks.append(fit_network(problem, training.seconds_per_task, start))
        lams.append(problem.lam)
    method = f"the solver's network for each target alone, with {sum(each.width for each in networks)} neurons in all"
    return Fitted(lambda X: np.hstack([each.predict(X) for each in networks]), method, lams)


def _learned(training: Training) -> Fitted:
    problem, checks = training.problem, training.checks
    if training.tasks > 1:
        sources = [replace(problem, Y=np.delete(problem.Y, task, axis=1)) for task in range(training.tasks)]
        origin = "the other targets alone"
    else:
        unseen = hold_out(len(problem.X), 0.5, training.validation.seed + 1)
        sources = [replace(problem, X=problem.X[~unseen], Y=problem.Y[~unseen])]
        # Rows that shaped the kernel would flatter a small λ.
        checks, origin = [rows & unseen for rows in checks if (rows & unseen).any()], "half of the training rows"
    fits = []
    for source, labels in zip(sources, problem.Y.T, strict=True):
        kernel = NeuronKernel.from_network(fit_network(source, training.seconds_per_task), problem.penalize_bias)
        fits.append(_ridge(kernel, problem.X, labels[:, None], training.free, checks, ""))
    return Fitted(
        lambda X: np.hstack([fit.predict(X) for fit in fits]),
        f"ridge on neurons learned from {origin}",
        [fit.lams[0] for fit in fits],
    )


def _sobolev(training: Training) -> Fitted | None:
    X = training.problem.X
    return (
        _fixed_kernel(SobolevKernel(X.min()), training, "the first-order Sobolev kernel") if X.shape[1] == 1 else None
    )


def _ntk_with_biases(X: ArrayLike, Z: ArrayLike) -> Array:
    return ntk(np.insert(X, 0, 1.0, axis=1), np.insert(Z, 0, 1.0, axis=1))


def _tangent(training: Training) -> Fitted:
    return _fixed_kernel(_ntk_with_biases, training, "the kernel of an infinitely wide network at its start")


def _label_aware(training: Training) -> Fitted | LeftOut:
    return fit_label_aware(_ntk_with_biases, training.problem.X, training.problem.Y, training.free, training.validation)


def _fourier(training: Training) -> Fitted | LeftOut:
    return fit_fourier(training.problem.X, training.problem.Y, training.free, training.validation)


def _gated(training: Training) -> Fitted:
    (total, features), validation = training.problem.X.shape, training.validation
    rows, count = gated_size(total, features + 1)
    kept = np.random.default_rng(validation.seed + 1).permutation(total) < rows
    X, Y = np.insert(training.problem.X[kept], 0, 1.0, axis=1), training.problem.Y[kept]
    gates = sample_gates(X, count, validation.seed)
    solve = partial(solve_gated, gates=gates, tol=_GATED_TOL, max_iterations=_GATED_ROUNDS)
    lam = choose_gated_lam(solve, X, Y, folds(rows, validation))
    solution = solve(X, Y, lam=lam)
    cuts = {
        f"is fitted on {rows:,} of the {total:,} training rows to limit the work": rows < total,
        f"draws {count} gates in place of {GATES} to limit the work": count < GATES,
        f"stops at a gap of {solution.certificate.gap:.2g}": solution.certificate.gap > _GATED_TOL,
    }
    return Fitted(
        lambda points: solution.network.predict(np.insert(points, 0, 1.0, axis=1)),
        f"the convex fit of linear units behind {len(gates)} fixed random gates, "
        f"{np.count_nonzero(solution.weights)} of them in use",
        [lam],
        " and ".join(cut for cut, applies in cuts.items() if applies),
    )


def _linear(training: Training) -> Fitted:
    kernel, problem = _Features(lambda X: X), training.problem
    return _ridge(kernel, problem.X, problem.Y, "constant", training.checks, "ridge on the standardised features")


MODELS = (
    Model("separate", "separate networks", _separate),
    Model("learned", "learned kernel", _learned, is_kernel=True),
    Model("sobolev", "Sobolev kernel", _sobolev, is_kernel=True),
    Model("tangent", "tangent kernel", _tangent, is_kernel=True),
    Model("label_aware", "label-aware kernel", _label_aware, is_kernel=True),
    Model("fourier", "adaptive Fourier kernel", _fourier, is_kernel=True),
    Model("gated", "gated network", _gated),
    Model("linear", "linear ridge", _linear),
)


@dataclass(frozen=True)
class _Features:
    """The kernel of a map from points (n, d) to features (n, p)."""

    transform: Callable[[Array], Array]

    def features(self, X: ArrayLike) -> Array:
        return self.transform(as_matrix(X, "X"))

    def __call__(self, X: ArrayLike, Z: ArrayLike) -> Array:
        return self.features(X) @ self.features(Z).T


def _ridge(kernel: Kernel, X: Array, Y: Array, free: Free, checks: list[Mask], method: str) -> Fitted:
    lam = choose_ridge_lam(kernel, X, Y, free, checks)
    return Fitted(fit_ridge(kernel, X, Y, lam, free=free).predict, method, [lam])


def _fixed_kernel(kernel: Kernel, training: Training, description: str) -> Fitted:
    """Fit ridge with the kernel or, if its matrix would be too large, with its Nyström approximation."""
    X, caveat = training.problem.X, ""
    if len(X) > _DENSE_ROWS:
        count = min(_LANDMARKS, _LANDMARK_ENTRIES // len(X))
        kernel = _through_landmarks(kernel, np.random.default_rng(training.validation.seed).permutation(X)[:count])
        caveat = f"is approximated through {count:,} landmark rows, as {len(X):,} are too many for a dense kernel"
    fitted = _ridge(kernel, X, training.problem.Y, training.free, training.checks, f"ridge with {description}")
    return replace(fitted, caveat=caveat)


def _through_landmarks(kernel: Kernel, landmarks: Array) -> _Features:
    values, vectors = np.linalg.eigh(kernel(landmarks, landmarks))
    kept = values > 1e-12 * values[-1]
    whitening = vectors[:, kept] / np.sqrt(values[kept])
    return _Features(lambda X: kernel(X, landmarks) @ whitening)
