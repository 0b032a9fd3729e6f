"""A study's plain answers, for the terminal."""

from pathlib import Path
from textwrap import fill

from relulab.storage import read_json

_WIDTH = 100


def describe_outcome(folder: Path) -> str:
    lines = [""]
    for entry in read_json(folder / "figures" / "gallery.json")["answers"]:
        lines += [entry["question"], fill(entry["answer"], _WIDTH, initial_indent="  ", subsequent_indent="  ")]
    return "\n".join([*lines, ""])
