"""What a study gives the workflow, and what the workflow gives each of its steps.

A study is a package ``relulab.studies.<kind>`` whose ``__init__`` defines ``STUDY``. That file and the settings
import nothing heavier than pydantic, because they are loaded before any job starts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict

STEP_NAMES = ("data", "train", "verify", "kernel", "claims", "figures")

_Unit = TypeVar("_Unit")


class Settings(BaseModel):
    """A block of config.yaml. Unknown keys and non-finite numbers are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def input_files(self) -> list[Path]:
        """Return the user's files or folders that this block names, so that a change to them is noticed."""
        return []

    def job_count(self) -> int:
        """Return the number of jobs that a train step with this block is spread over."""
        return 1

    def uses_gpu(self) -> bool:
        """Say whether each job of a train step with this block needs a GPU."""
        return False


@dataclass(frozen=True)
class Step:
    """One step of a study, with all that it depends on.

    ``module`` defines ``run(job, **blocks)``. It is handed the config blocks named in ``settings`` and the folders of
    the earlier steps named in ``reads``, and nothing else, so a change elsewhere cannot make its results stale.

    A train step that can be spread over several jobs works on ``job.share(...)`` alone. Its module also defines
    ``merge(parts, out)``, which gets the jobs' folders in order and writes what a single job would have written.
    """

    module: str
    settings: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()


@dataclass(frozen=True)
class Study:
    """A kind of study. Every field of ``settings`` is a block; ``steps`` is keyed by names from ``STEP_NAMES``."""

    title: str
    summary: str
    settings: type[Settings]
    steps: Mapping[str, Step]
    paper: str | None = None


@dataclass(frozen=True)
class Job:
    """One run of a step: it reads the folders in ``inputs``, keyed by step, and writes into the empty ``out``.

    It is number ``part`` of ``parts``, counting from 1. Files in the folder ``checkpoints`` outlive a failed or killed
    job, and reach only a later attempt with the same settings, inputs, code and part.
    """

    out: Path
    inputs: Mapping[str, Path] = field(default_factory=dict)
    threads: int = 1
    part: int = 1
    parts: int = 1
    checkpoints: Path | None = None

    def share(self, units: Sequence[_Unit]) -> Sequence[_Unit]:
        """Return this job's stretch of ``units``. The stretches of all parts, in order, make up the whole."""
        return units[len(units) * (self.part - 1) // self.parts : len(units) * self.part // self.parts]
