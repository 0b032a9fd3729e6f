"""When DVC's first stage must run every time: whenever its fixed dependencies cannot show every change."""

import re
from collections.abc import Iterable
from pathlib import Path

from relulab.storage import write_text
from relulab.workflow.yaml_file import read_yaml

PIPELINE = Path("dvc.yaml")
_ONLY_ON_CHANGE, _EVERY_TIME = "always_changed: false", "always_changed: true"


def for_installed_package(pipeline: str) -> str:
    """Return the checkout's dvc.yaml for a folder that holds no library for DVC to watch."""
    return re.sub(rf"{_ONLY_ON_CHANGE}\n +deps:\n( +- .*\n)+", f"{_EVERY_TIME}\n", pipeline, count=1)


def watch(input_files: Iterable[Path]) -> None:
    """Make the stage run every time from now on if one of these files is not among its dependencies."""
    stage = read_yaml(PIPELINE)["stages"]["keys"]
    watched = [Path(dependency).resolve() for dependency in stage.get("deps", [])]
    unseen = [path for path in input_files if not any(path.resolve().is_relative_to(folder) for folder in watched)]
    if not unseen or stage.get("always_changed"):
        return
    text = PIPELINE.read_text(encoding="utf-8")
    if _ONLY_ON_CHANGE not in text:
        raise ValueError(f"DVC would miss a change to {unseen[0]}; add it to the deps of the stage keys in {PIPELINE}")
    write_text(PIPELINE, text.replace(_ONLY_ON_CHANGE, _EVERY_TIME, 1))
    print(f"{unseen[0]} is outside data/, so {PIPELINE} now runs the stage keys every time to notice a change to it.")
