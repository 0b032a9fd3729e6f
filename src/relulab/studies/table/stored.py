"""What the data and kernel steps of a table study keep, all in the table's own units."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.data.scaling import Scaling
from relulab.storage import read_json, read_npz, write_json, write_npz

ALL_TARGETS = "all_targets"
HALF_ROWS = "half_rows"
MODEL_LABELS = {
    "best": "best network",
    "trained": "trained network",
    "learned": "learned kernel",
    "sobolev": "Sobolev kernel",
    "tangent": "tangent kernel",
    "linear": "linear fit",
}


def without_target(task: int) -> str:
    return f"without_target_{task}"


@dataclass(frozen=True, eq=False)
class SplitTable:
    """Every row of X (n, d) and Y (n, T), the mask (n,) of held-out rows, and the scalings set by the other rows."""

    source: str
    features: list[str]
    targets: list[str]
    X: Array
    Y: Array
    held_out: NDArray[np.bool_]
    x_scaling: Scaling
    y_scaling: Scaling

    def save(self, folder: Path) -> None:
        write_json(folder / "table.json", {"source": self.source, "features": self.features, "targets": self.targets})
        arrays = {"X": self.X, "Y": self.Y, "held_out": self.held_out}
        for axis, scaling in (("x", self.x_scaling), ("y", self.y_scaling)):
            arrays |= {f"{axis}_mean": scaling.mean, f"{axis}_scale": scaling.scale}
        write_npz(folder / "table.npz", arrays)

    @classmethod
    def load(cls, folder: Path) -> "SplitTable":
        names, arrays = read_json(folder / "table.json"), read_npz(folder / "table.npz")
        scalings = (Scaling(arrays[f"{axis}_mean"], arrays[f"{axis}_scale"]) for axis in "xy")
        return cls(
            names["source"],
            names["features"],
            names["targets"],
            arrays["X"],
            arrays["Y"],
            arrays["held_out"],
            *scalings,
        )


@dataclass(frozen=True, eq=False)
class Fits:
    """Each model's predictions at the table's rows (n, T) and on a grid, with a sentence on how it was fitted.

    ``axes`` (d, m) spans the grid, so ``on_grid`` is (m, T) or (m, m, T). Both are empty beyond two features.
    """

    at_rows: dict[str, Array]
    on_grid: dict[str, Array]
    axes: Array
    methods: dict[str, str]

    def save(self, folder: Path) -> None:
        write_json(folder / "fits.json", self.methods)
        arrays = {f"{model}_at_rows": values for model, values in self.at_rows.items()}
        arrays |= {f"{model}_on_grid": values for model, values in self.on_grid.items()}
        write_npz(folder / "fits.npz", {"axes": self.axes, **arrays})

    @classmethod
    def load(cls, folder: Path) -> "Fits":
        methods, arrays = read_json(folder / "fits.json"), read_npz(folder / "fits.npz")
        at_rows = {model: arrays[f"{model}_at_rows"] for model in methods}
        on_grid = {model: arrays[f"{model}_on_grid"] for model in methods if arrays["axes"].size}
        return cls(at_rows, on_grid, arrays["axes"], methods)
