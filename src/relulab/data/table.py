"""A table's chosen columns as arrays."""

import os
from array import array
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from difflib import get_close_matches
from itertools import zip_longest
from pathlib import Path

import numpy as np

from relulab.arrays import Array
from relulab.data.bundled import is_bundled, load_bundled
from relulab.data.csv_file import MAX_ROWS, parse_number, read_rows
from relulab.data.source import files_in
from relulab.storage import PathLike

_NAMES_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Table:
    """Features ``X`` (n, d) and targets ``Y`` (n, T), unscaled and in the source's row order, with their names."""

    X: Array = field(repr=False)
    Y: Array = field(repr=False)
    features: list[str]
    targets: list[str]
    columns: list[str] = field(default_factory=list)
    target_columns: list[str] = field(default_factory=list)
    categories: dict[str, list[str]] = field(default_factory=dict)
    rows: list[int] = field(default_factory=list, repr=False)
    notes: list[str] = field(default_factory=list)


def read_table(
    path: PathLike,
    targets: str | Sequence[str] | None = None,
    features: str | Sequence[str] | None = None,
    *,
    categories: dict[str, list[str]] | None = None,
    **options: object,
) -> Table:
    """Read the named columns of a CSV file, or of a set that ships with scikit-learn, such as "sklearn:linnerud".

    The file is UTF-8, with commas between cells and the names on its first line. A folder stands for its CSV files,
    which must have the same header and are stacked in name order. ``features`` defaults to every column that is not a
    target; only a bundled set has default ``targets``. Whatever cannot be read for certain is a ValueError that names
    the place.
    """
    source = os.fspath(path)
    if is_bundled(source):
        values, header, own_targets = load_bundled(source)
        features, targets = _choose(source, header, features, own_targets if targets is None else targets)
        values = values[:, [header.index(name) for name in features + targets]]
    else:
        files = files_in(Path(source), [".csv"])
        with closing(read_rows(files[0])) as rows:
            _, header = next(rows)
        features, targets = _choose(source, header, features, targets)
        values = _stack(files, header, features + targets)
        if not len(values):
            raise ValueError(f"{source} has a header but no data; add at least one row")
    X, Y = values[:, : len(features)].copy(), values[:, len(features) :].copy()
    return Table(X, Y, features, targets, features, targets, {}, list(range(2, len(X) + 2)))


def _stack(files: list[Path], header: list[str], names: list[str]) -> Array:
    """Return the named columns (rows, len(names)) of files that must all start with ``header``."""
    columns = [(header.index(name), name) for name in names]
    numbers = array("d")
    for file in files:
        with closing(read_rows(file)) as rows:
            if (other := next(rows)[1]) != header:
                position = next(i for i, (a, b) in enumerate(zip_longest(header, other), start=1) if a != b)
                raise ValueError(
                    f"{file}: its header differs from that of {files[0].name} at column {position}; "
                    "give every file the same columns in the same order, or move this one out of the folder"
                )
            for line, cells in rows:
                for index, name in columns:
                    try:
                        numbers.append(parse_number(cells[index]))
                    except ValueError as error:
                        raise ValueError(f"{file}, row {line}, column {name!r}: {error}") from None
        if len(numbers) > MAX_ROWS * len(columns):
            raise ValueError(f"{file.parent} is over the limit of {MAX_ROWS:,} rows; keep fewer")
    return np.frombuffer(numbers).reshape(-1, len(columns))


def _choose(
    source: str, header: list[str], features: str | Sequence[str] | None, targets: str | Sequence[str] | None
) -> tuple[list[str], list[str]]:
    targets = [] if targets in ([], ()) else _find(source, header, [] if targets is None else targets, "targets")
    if features is None:
        for position, name in enumerate(header, start=1):
            # pandas writes its index under an empty name, and reads that back as "Unnamed: 0".
            if not name or (name.startswith("Unnamed: ") and name not in targets):
                raise ValueError(
                    f"{source}: column {position} has no name, so it may be a row index; "
                    "delete it, name it, or list the features to use"
                )
        features = [name for name in header if name not in targets]
        if not features:
            raise ValueError(f"{source}: every column is a target; leave at least one as a feature")
    features = _find(source, header, features, "features")
    if both := [name for name in features if name in targets]:
        raise ValueError(f"{source}: column {both[0]!r} is both a target and a feature; remove it from one list")
    return features, targets


def _find(source: str, header: list[str], wanted: str | Sequence[str], role: str) -> list[str]:
    known = [name for name in header if name]
    shown = ", ".join(map(repr, known[:_NAMES_SHOWN])) + (", …" if len(known) > _NAMES_SHOWN else "")
    names = list(wanted) if np.iterable(wanted) and not isinstance(wanted, str) else [wanted]
    if not names or not all(isinstance(name, str) for name in names):
        raise ValueError(f"{source}: {role} must name at least one column; choose from {shown}")
    stripped = [str(name).strip() for name in names]
    for name, count in Counter(stripped).items():
        if count > 1:
            raise ValueError(f"{source}: {role} lists {name!r} {count} times; list it once")
        if name not in known:
            by_case = {column.casefold(): column for column in known}
            close = get_close_matches(name.casefold(), by_case, n=1)
            remedy = f"did you mean {by_case[close[0]]!r}?" if close else f"correct {role}, or the file's first row."
            raise ValueError(f"{source} has no column {name!r}; {remedy} Its columns are {shown}")
    return stripped
