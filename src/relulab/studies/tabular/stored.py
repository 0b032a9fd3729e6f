"""The tables with their splits, as the data step stores them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.storage import read_json, read_npz, write_json, write_npz

SCORES_FILE = "scores.csv"


@dataclass(frozen=True, eq=False)
class Dataset:
    """Unscaled features (n, d) and class numbers (n,), with each split's test rows (splits, n) and seed (splits,)."""

    name: str
    notes: list[str]
    X: Array
    classes: NDArray[np.intp]
    held_out: NDArray[np.bool_]
    seeds: NDArray[np.uint32 | np.uint64]


def save_datasets(folder: Path, datasets: list[Dataset]) -> None:
    for number, each in enumerate(datasets):
        arrays = {name: getattr(each, name) for name in ("X", "classes", "held_out", "seeds")}
        write_npz(folder / f"table_{number}.npz", arrays)
    write_json(folder / "tables.json", [{"name": each.name, "notes": each.notes} for each in datasets])


def load_datasets(folder: Path) -> list[Dataset]:
    entries = enumerate(read_json(folder / "tables.json"))
    return [
        Dataset(entry["name"], entry["notes"], **read_npz(folder / f"table_{number}.npz")) for number, entry in entries
    ]
