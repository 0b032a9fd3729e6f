"""What is kept of a step until it is done: its jobs' checkpoints, and the parts that have finished."""

import shutil
from pathlib import Path
from typing import Any

from relulab.storage import write_text
from relulab.workflow.config import ConfiguredStudy, settings_within
from relulab.workflow.digests import digest_folder, digest_value
from relulab.workflow.layout import UNFINISHED


def part_count(study: ConfiguredStudy, step: str) -> int:
    blocks = settings_within(study.blocks(step)) if step == "train" else []
    return max((block.job_count() for block in blocks), default=1)


def part_names(study: ConfiguredStudy, step: str) -> list[str]:
    """Name the jobs that a step is spread over, as train.1, train.2 and so on. A step of one job has none."""
    count = part_count(study, step)
    return [f"{step}.{part}" for part in range(1, count + 1)] if count > 1 else []


class Unfinished:
    """The folder is named after the step's recipe and inputs, so work for any others is never found."""

    def __init__(self, study: ConfiguredStudy, step: str, recipe: dict[str, Any], inputs: dict[str, str]) -> None:
        self.parts = part_count(study, step)
        self._folder = UNFINISHED / study.name / step / digest_value([recipe, inputs, self.parts])[:16]

    def checkpoints(self, part: int) -> Path:
        return self._folder / f"checkpoints.{part}"

    def files(self, part: int) -> Path:
        return self._folder / f"files.{part}"

    def record(self, part: int) -> Path:
        return self._folder / f"finished.{part}"

    def begin(self, part: int) -> None:
        """Give the part an empty folder for its files."""
        self.record(part).unlink(missing_ok=True)
        shutil.rmtree(self.files(part), ignore_errors=True)
        self.files(part).mkdir(parents=True)

    def finish(self, part: int) -> None:
        write_text(self.record(part), self._digest(part))
        shutil.rmtree(self.checkpoints(part), ignore_errors=True)

    def is_finished(self, part: int) -> bool:
        return self.record(part).is_file() and self.record(part).read_bytes() == self._digest(part).encode()

    def discard(self) -> None:
        """Remove all that was kept of the step, under whatever recipe."""
        shutil.rmtree(self._folder.parent, ignore_errors=True)

    def _digest(self, part: int) -> str:
        return digest_value(digest_folder(self.files(part)))
