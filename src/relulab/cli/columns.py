"""The numbers that a verdict is about, and a record from which the same numbers can be read again."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from relulab.arrays import Array, as_matrix
from relulab.data.options import ReadOptions
from relulab.data.scaling import Scaling
from relulab.data.table import read_table
from relulab.storage import read_npz

_NAMES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class Data:
    """``X`` (n, d) and ``Y`` (n, T) from ``source``, after any scaling. ``record`` holds plain values only."""

    source: str
    X: Array
    Y: Array
    description: str
    record: dict[str, Any]
    notes: list[str]


def read_data(
    source: str, targets: list[str] | None, features: list[str] | None, read: ReadOptions, standardize: bool
) -> Data:
    if targets is None and features is None and {"X.npy", "Y.npy"} <= archive_members(Path(source)):
        arrays = read_npz(source)
        X, Y = (as_matrix(arrays[name], f"{source}: {name}") for name in "XY")
        if len(X) != len(Y) or not len(X):
            raise ValueError(f"{source}: X has {len(X)} rows and Y has {len(Y)}; give one row of each per point")
        names, notes = "Y from X", []
    else:
        table = read_table(source, targets, features, **read.keywords())
        X, Y, targets, features, notes = table.X, table.Y, table.target_columns, table.columns, table.notes
        names = f"{_listed(table.targets)} from {_listed(table.features)}"
    record = {"targets": targets, "features": features, "read": read.model_dump(mode="json"), "scaling": None}
    data = Data(source, X, Y, f"{names}; {len(X):,} rows, as they are", record, list(notes))
    if not standardize:
        return data
    scalings = {"X": Scaling.of(X), "Y": Scaling.of(Y)}
    stored = {name: {"mean": part.mean.tolist(), "scale": part.scale.tolist()} for name, part in scalings.items()}
    return replace(_scaled(data, stored), description=f"{names}; {len(X):,} rows, every column standardised")


def read_recorded(source: str, record: Mapping[str, Any]) -> Data:
    """Read as before. The stored scaling is reused, or a table in other units would pass for the same."""
    data = read_data(source, record["targets"], record["features"], ReadOptions.of(**record["read"]), False)
    return data if record["scaling"] is None else _scaled(data, record["scaling"])


def archive_members(path: Path) -> set[str]:
    try:
        with zipfile.ZipFile(path) as archive:
            return set(archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return set()


def _scaled(data: Data, stored: Mapping[str, Any]) -> Data:
    scaled = {}
    for name, values in (("X", data.X), ("Y", data.Y)):
        scaling = Scaling(np.array(stored[name]["mean"], float), np.array(stored[name]["scale"], float))
        if not scaling.mean.shape == scaling.scale.shape == values.shape[1:]:
            raise ValueError(f"{data.source} gives other columns than were standardised; give the same table")
        scaled[name] = scaling.apply(values)
    return replace(data, X=scaled["X"], Y=scaled["Y"], record={**data.record, "scaling": stored})


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
