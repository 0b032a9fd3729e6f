"""What the steps of fourier_regression keep.

data/spectra.json        for each target: its features, shares of energy and largest terms
data/spectrum_<t>.npz    that target's coefficients, in the kernel's order
kernel/errors.csv        method, rule, n, draw, time, error
kernel/example.npz       the first draw's fits at the largest n
"""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from relulab.arrays import Array
from relulab.storage import read_json, read_npz, write_json, write_npz

ERRORS_FILE = "errors.csv"


def load_errors(kernel: Path) -> pd.DataFrame:
    return pd.read_csv(kernel / ERRORS_FILE)


@dataclass(frozen=True)
class TargetSpectrum:
    """``shares`` of the energy lie in the ``k`` largest and the ``k`` first terms; ``shuffled`` has a pair a shuffle.

    ``peaks`` are the largest terms, each as its place in the kernel's order, its frequency and its coefficient.
    """

    target: str
    features: list[str]
    k: int
    shares: tuple[float, float]
    shuffled: list[tuple[float, float]]
    peaks: list[tuple[int, list[int], float]]

    @property
    def misalignment(self) -> float:
        return _ratio(*self.shares)

    @property
    def shuffled_misalignment(self) -> float:
        return float(np.median([_ratio(*shares) for shares in self.shuffled]))

    @property
    def largest_by_chance(self) -> float:
        return max(largest for largest, _ in self.shuffled)


def _ratio(largest: float, first: float) -> float:
    return largest / max(first, np.finfo(float).eps)


@dataclass(frozen=True)
class Spectra:
    source: str
    rows: int
    notes: list[str]
    targets: list[TargetSpectrum]

    def save(self, data: Path) -> None:
        write_json(data / "spectra.json", asdict(self))

    @classmethod
    def load(cls, data: Path) -> "Spectra":
        content = read_json(data / "spectra.json")
        return cls(**content | {"targets": [TargetSpectrum(**target) for target in content["targets"]]})


def save_coefficients(data: Path, target: int, coefficients: Array) -> None:
    write_npz(data / f"spectrum_{target}.npz", {"coefficients": coefficients.astype(np.float32)})


def load_coefficients(data: Path, target: int) -> Array:
    return read_npz(data / f"spectrum_{target}.npz")["coefficients"].astype(np.float64)


@dataclass(frozen=True, eq=False)
class Example:
    """The ``coefficients`` and ``eigenvalues`` (2, M) of the plain flow and of D = 0, each at its best time."""

    frequencies: Array
    coefficients: Array
    eigenvalues: Array

    def save(self, kernel: Path) -> None:
        write_npz(kernel / "example.npz", asdict(self))

    @classmethod
    def load(cls, kernel: Path) -> "Example":
        return cls(**read_npz(kernel / "example.npz"))
