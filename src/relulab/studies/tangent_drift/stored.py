"""What the steps of tangent_drift keep, and the reference values."""

from dataclasses import asdict, dataclass
from pathlib import Path

from relulab.arrays import Array
from relulab.storage import read_npz, write_npz

ACTIVATIONS = {"tanh": "tanh", "relu": "ReLU"}
TANH, RELU = 0, 1
TRAIN, TEST = 0, 1
PAIRS = ("train–train pairs", "test–train pairs")
# The estimators of Z, and the product that they estimate.
SIMILARITIES = {
    "kernel_regression": "kernel regression",
    "kernel_regression_alpha": "kernel regression on α",
    "least_squares": "least squares",
    "least_squares_pca": "least squares with PCA",
    "labels": "true y·y′",
}
_REFERENCE_SHAPE, _REFERENCE_RATIOS = (10, 20), {256: 0.033, 1024: 0.009, 4096: 0.002}


@dataclass(frozen=True, eq=False)
class Drift:
    """Distances from the trained kernel, relative to its norm, each (activations, pairs, draws, widths).

    ``solver_error`` (activations, widths) is the relative change in the first draw's ratio under halved steps.
    ``example`` (activations, 2, pairs of points) has that draw's predicted and true changes at the largest width.
    ``shape`` holds the numbers of points and inputs.
    """

    widths: Array
    shape: Array
    initial: Array
    predicted: Array
    solver_error: Array
    example: Array

    @property
    def ratios(self) -> Array:
        return self.predicted / self.initial

    @property
    def reference(self) -> dict[int, float]:
        """Return the reference ratio for tanh at each width that has one; other sizes of data have none."""
        known = _REFERENCE_RATIOS if tuple(self.shape) == _REFERENCE_SHAPE else {}
        return {width: ratio for width, ratio in known.items() if width in self.widths}

    def save(self, folder: Path) -> None:
        write_npz(folder / "drift.npz", asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Drift":
        return cls(**read_npz(folder / "drift.npz"))


@dataclass(frozen=True, eq=False)
class Agreement:
    """Correlations with the hierarchy's correction, each (similarities, pairs, draws, sizes).

    ``partial`` is taken after the best affine function of the initial kernel is removed from both sides.
    """

    sizes: Array
    plain: Array
    partial: Array

    def save(self, folder: Path) -> None:
        write_npz(folder / "agreement.npz", asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Agreement":
        return cls(**read_npz(folder / "agreement.npz"))
