"""The tables that the steps of sequence_model keep, and the names in them.

data/risks.csv           p, q, gamma, method, variant, n, risk, at_edge
kernel/stopping.csv      method, rule, draw, n, time, error
kernel/eigenvalues.npz   one draw's learned a bᴰ
"""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.storage import read_npz, write_npz

MODEL = ["p", "q", "gamma"]
SGD, SHARPNESS_AWARE, SOFT_THRESHOLD = "averaged SGD", "sharpness-aware", "soft thresholding"
TRUNCATED = "truncated"
# The variants at the sizes of the published slopes.
FEW, FEW_TRUNCATED = "few samples", "few samples, truncated"
RISKS_FILE, STOPPING_FILE = "risks.csv", "stopping.csv"


def load_risks(data: Path) -> pd.DataFrame:
    return pd.read_csv(data / RISKS_FILE)


def load_stopping(kernel: Path) -> pd.DataFrame:
    return pd.read_csv(kernel / STOPPING_FILE)


@dataclass(frozen=True, eq=False)
class LearnedScales:
    """The ``signal`` (J,), and a bᴰ (depths, 3, J) at the start, at the fixed rule and at this draw's best time."""

    n: Array
    signal: Array
    depths: NDArray[np.int64]
    scales: Array

    def save(self, folder: Path) -> None:
        write_npz(folder / "eigenvalues.npz", asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "LearnedScales":
        return cls(**read_npz(folder / "eigenvalues.npz"))
