"""The cases of gated_kernel, and where its steps keep their results.

data/<case>.npz            the fields of ``GatedCase``
train/<case>/<model>/      seed_<s>.npz, for the models gated and width_<K>
verify/<case>/             networks, certificates, and iterations.npz
verify/                    gaps.csv, models.csv
kernel/                    identities.csv, sampling.csv, bound.csv, gates.csv, <case>_predictions.npz
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from relulab.arrays import Array
from relulab.problem import Problem
from relulab.storage import read_npz, write_npz, write_text

LABELS = {"line": "five points", "teacher": "teacher"}
GATED = "gated"


@dataclass(frozen=True)
class GatedCase:
    """Points ``X`` and ``fresh`` end in a column of ones. ``truth`` holds the noiseless labels of ``fresh``, if any.

    There is a gate for every pattern on ``X``, and ``weights`` are those of the tangent kernel.
    """

    X: Array
    Y: Array
    fresh: Array
    truth: Array
    gates: Array
    weights: Array
    lam: float

    def relu_problem(self) -> Problem:
        """Return the nearest ReLU problem, which differs from the gated one also by its free output bias."""
        return Problem(self.X[:, :-1], self.Y, self.lam, skip=False, penalize_bias=True)

    def save(self, data: Path, name: str) -> None:
        write_npz(data / f"{name}.npz", asdict(self))


def load_cases(data: Path) -> dict[str, GatedCase]:
    cases = {}
    for name in LABELS:
        arrays = read_npz(data / f"{name}.npz")
        lam = float(arrays.pop("lam"))
        cases[name] = GatedCase(**arrays, lam=lam)
    return cases


def trained_paths(train: Path, case: str, model: str) -> list[Path]:
    """Return the files of one model's networks, in order of seed."""
    return sorted((train / case / model).glob("seed_*.npz"), key=_number)


def relu_models(train: Path, case: str) -> list[str]:
    """Return the names width_<K>, narrowest first."""
    return [path.name for path in sorted((train / case).glob("width_*"), key=_number)]


def save_rows(folder: Path, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
    write_text(folder / f"{name}.csv", pd.DataFrame(list(rows)).to_csv(index=False, lineterminator="\n"))


def load_rows(folder: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(folder / f"{name}.csv")


def _number(path: Path) -> int:
    return int(path.stem.partition("_")[2])
