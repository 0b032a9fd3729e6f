"""What the data and kernel steps of task_limit keep, and the names of its optima."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.problem import Problem
from relulab.storage import read_npz, write_npz

SINGLE_TASK = "single_task"
INFINITE = "infinite"


def case_name(tasks: int) -> str:
    return f"tasks_{tasks}"


def joint_name(draw: int) -> str:
    return f"draw_{draw}"


def held_out_name(draw: int) -> str:
    return f"draw_{draw}_held_out"


@dataclass(frozen=True, eq=False)
class Draws:
    """The points X (n, 2), the first task y (n,), and the other tasks at each count in ``tasks`` (m,).

    ``factors`` (m, draws, n, n) holds an F with FFᵀ = RRᵀ for the coin flips R (n, T − 1), padded with zero columns.
    Rotating tasks changes no objective, so [y F] has the same optimum, first output and kernel as [y R].
    """

    X: Array
    y: Array
    tasks: NDArray[np.int64]
    factors: Array
    lam: float
    skip: bool

    def single_task(self) -> Problem:
        return Problem(self.X, self.y, self.lam, self.skip)

    def joint(self, index: int, draw: int) -> Problem:
        others = self.factors[index, draw, :, : self.tasks[index] - 1]
        return Problem(self.X, np.column_stack([self.y, others]), self.lam, self.skip)

    def save(self, folder: Path) -> None:
        write_npz(folder / "draws.npz", asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Draws":
        saved = read_npz(folder / "draws.npz")
        return cls(saved["X"], saved["y"], saved["tasks"], saved["factors"], float(saved["lam"]), bool(saved["skip"]))


@dataclass(frozen=True, eq=False)
class Distances:
    """Relative L2 distances (draws, m) from the first output to each fit, and to its own mean over the draws."""

    tasks: NDArray[np.int64]
    held_out: Array
    infinite: Array
    l1: Array
    spread: Array

    def save(self, folder: Path) -> None:
        write_npz(folder / "distances.npz", asdict(self))

    @classmethod
    def load(cls, folder: Path) -> "Distances":
        return cls(**read_npz(folder / "distances.npz"))


def save_surfaces(folder: Path, axis: Array, surfaces: dict[str, Array]) -> None:
    """Keep the first draw's functions (m, g, g), indexed by task count, x₁ and x₂, on the grid ``axis`` × ``axis``."""
    write_npz(folder / "surfaces.npz", {"axis": axis, **surfaces})


def load_surfaces(folder: Path) -> tuple[Array, dict[str, Array]]:
    surfaces = read_npz(folder / "surfaces.npz")
    return surfaces.pop("axis"), surfaces
