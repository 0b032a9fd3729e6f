"""The tasks, and what each model leaves of a draw, as files."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from relulab.storage import read_json, read_npz, write_json, write_npz

CHOICES_FILE, ELASTICITY_FILE = "choices.csv", "elasticity.csv"

Indices = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Task:
    """Unscaled images (N, height, width, channels), with their labels (N,) from 0 and their ``rows`` in the source.

    ``training`` and ``validation`` hold a row of places among the images for each draw. All draws share ``test``.
    """

    name: str
    images: NDArray[Any]
    labels: Indices
    rows: Indices
    training: Indices
    validation: Indices
    test: Indices

    def has_images_of(self, other: "Task") -> bool:
        return all(
            np.array_equal(getattr(self, part), getattr(other, part))
            for part in ("rows", "training", "validation", "test")
        )


def save_tasks(folder: Path, tasks: list[Task]) -> None:
    for number, task in enumerate(tasks):
        write_npz(folder / f"task_{number}.npz", {key: value for key, value in vars(task).items() if key != "name"})
    write_json(folder / "tasks.json", [task.name for task in tasks])


def load_tasks(folder: Path) -> list[Task]:
    names = read_json(folder / "tasks.json")
    return [Task(name, **read_npz(folder / f"task_{number}.npz")) for number, name in enumerate(names)]


def predictions_file(task: int, draw: int) -> str:
    return f"predictions/task_{task}_draw_{draw}.npz"
