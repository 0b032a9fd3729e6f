"""Which columns are meant."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
import pyarrow.compute as pc

from relulab.data.numbers import read_numbers
from relulab.data.options import option
from relulab.data.sheet import listing, name_key, tidy
from relulab.data.stack import Stack

_INDEX_NAMES = {"index", "id", "level_0", "row", "rowid", "rownames", "row.names", "#", "no.", "nr", "nr."}


def find_columns(stack: Stack, names: Sequence[str], role: str) -> list[str]:
    """Return the table's spelling of each name. An exact match comes before one in another letter case."""
    by_key: dict[str, list[str]] = {}
    for name in dict.fromkeys(stack.header):
        by_key.setdefault(name_key(name), []).append(name)
    found = []
    for name in map(tidy, names):
        alike = by_key.get(name_key(name), [])
        if name in alike or len(alike) == 1:
            found.append(name if name in alike else alike[0])
        elif alike:
            raise ValueError(
                f"{stack.source}: {name!r} could be any of the columns {listing(alike)}; "
                f"spell it exactly in {role} (--{role})"
            )
        elif name_key(name) in stack.sheets[0].groups:
            found += stack.sheets[0].groups[name_key(name)]
        else:
            close = get_close_matches(name_key(name), by_key, n=1)
            remedy = f"did you mean {by_key[close[0]][0]!r}?" if close else f"correct {role}, or set header_row."
            raise ValueError(f"{stack.source} has no column {name!r}; {remedy} Its columns are {listing(stack.header)}")
    for name, count in Counter(found).items():
        if count > 1:
            raise ValueError(f"{stack.source}: {role} lists {name!r} {count} times; list it once")
    return found


def default_features(stack: Stack, targets: list[str], ignored: list[str], kept: list[str]) -> list[str]:
    """Return the columns that are not targets, ``ignored``, an index or blank. Those in ``kept`` are no index."""
    features: list[str] = []
    taken = {*targets, *ignored}
    target_keys = {name_key(name): name for name in targets}
    for position, name in enumerate(stack.header):
        if name in taken:
            continue
        remedy = f"use {option('ignore', name)}, or list the features to use (--features)"
        if twin := target_keys.get(name_key(name)):
            raise ValueError(f"{stack.source}: column {name!r} differs from the target {twin!r} only in case; {remedy}")
        if name not in kept and (name in stack.unnamed or (not features and name_key(name) in _INDEX_NAMES)):
            if read_numbers(stack.column_at(position)).missing.all():
                continue
            if not features and _is_index(stack, position):
                label = f"Column {position + 1}" if name in stack.unnamed else f"Column {name!r}"
                stack.notes.append(f"{label} was taken for a row index and left out; list it in features to use it.")
                continue
            if name in stack.unnamed:
                raise ValueError(
                    f"{stack.source}: column {position + 1} has no name, and may be data or a row index; "
                    f"name it, or {remedy}"
                )
        features.append(name)
    if not features:
        raise ValueError(f"{stack.source}: every column is a target or left out; keep at least one as a feature")
    return features


def check_row_names(stack: Stack, settled: bool) -> None:
    """Refuse a header that is one name short, unless the first column can only be R's row names."""
    sheet = stack.sheets[0]
    if not sheet.short_header or settled:
        return
    numbers = read_numbers(sheet.column(0)).point
    # A name may also have been forgotten, or a decimal comma taken for a delimiter. R quotes its row names.
    is_count = np.isnan(numbers).all() or (
        (np.diff(numbers) == 1).all() and (numbers[0] == 1 or (numbers[0] == 0 and sheet.delimiter != ","))
    )
    if not _is_index(stack, 0) or not (is_count or sheet.quoted_labels):
        raise ValueError(
            f"{sheet.source}, row {sheet.rows[0]} has {len(stack.header)} cells but the header has "
            f"{len(stack.header) - 1}; name every column and put decimal commas in quotes, "
            f"or use {option('ignore', stack.header[0])} if each row starts with its name"
        )


def _is_index(stack: Stack, position: int) -> bool:
    """Say whether a column holds labels or whole numbers that tell the rows apart."""
    for sheet in stack.sheets:
        column = sheet.column(position)
        readings = read_numbers(column)
        values = readings.point
        if not readings.numeric.all():
            distinct = len(pc.unique(column.text.drop_null())) + len(np.unique(values[~np.isnan(column.numbers)]))
        elif np.array_equal(values, np.round(values)):
            # pandas.concat keeps each part's own count from zero.
            restarts = not sheet.short_header and ((np.diff(values) == 1) | (values[1:] == 0)).all() and values.any()
            distinct = len(values) if restarts and not sheet.header[position] else len(np.unique(values))
        else:
            return False
        if distinct < len(values):
            return False
    return True
