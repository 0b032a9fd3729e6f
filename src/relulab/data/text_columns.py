"""Columns that do not hold numbers: categories and dates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.data.csv_writer import unguarded
from relulab.data.numbers import MISSING_TEXT, Readings, is_number
from relulab.data.options import option
from relulab.data.sheet import Column, listing, name_key, tidy
from relulab.data.stack import Stack

_MANY_LEVELS = 100
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|\d{{4}}-\d\d$|\d\d?:\d\d|\d\d?[-. ]+{_MONTH}\b|{_MONTH}[-. ]+\d", re.IGNORECASE
)
# Such as 12%, $3.50, 5 kg, <0.1, (7) or EUR 4.
_DECORATED = re.compile(r"(\W{0,4}|[A-Z]{3} |R\$ ?)\d[\d.,\s]*(\W\D{0,12}|[^\W\d]{0,5})$|[+-]?inf(inity)?$|#\w+.*[!?]$")


@dataclass(frozen=True, eq=False)
class Labels:
    """A column's distinct ``levels``, and each row's position among them (n,), or -1 where it is missing."""

    levels: list[str]
    codes: NDArray[np.int64]

    def first_row(self, level: str) -> int:
        return int(np.argmax(self.codes == self.levels.index(level)))

    def among(self, levels: Sequence[str], codes: Sequence[int]) -> "Labels":
        return Labels(list(levels), np.array([*codes, -1])[self.codes])

    def in_rows(self, keep: NDArray[np.bool_]) -> "Labels":
        """Return the levels that occur in the rows to ``keep``, in order. Other rows count as missing."""
        found = [self.levels[code] for code in np.unique(self.codes[keep])]
        is_numeric = all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", level) for level in found)
        levels = sorted(found, key=lambda level: (float(level) if is_numeric else 0, level))
        positions = {level: position for position, level in enumerate(levels)}
        return Labels(self.levels, np.where(keep, self.codes, -1)).among(
            levels, [positions.get(level, -1) for level in self.levels]
        )


def read_labels(column: Column) -> Labels:
    text = column.text
    if text.null_count:
        text = text.fill_null(pa.array(column.numbers).cast(pa.string()))
    encoded = text.dictionary_encode()
    positions: dict[str, int] = {}
    spellings = map(_level, encoded.dictionary.to_pylist())
    codes = [-1 if level in MISSING_TEXT else positions.setdefault(level, len(positions)) for level in spellings]
    return Labels(list(positions), np.array(codes, np.int64)[encoded.indices.to_numpy()])


def _level(text: str) -> str:
    """Give one spelling to 2, 2.0 and 2,0, and to TRUE and True, which differ by the program that saved them."""
    text = tidy(unguarded(text.strip()))
    if re.fullmatch(r"[-−]?[0-9]+([.,][0-9]{1,2})?", text):
        return re.sub(r"\.0+$", "", text.replace(",", ".").replace("−", "-"))
    return text.lower() if text.lower() in ("true", "false") else text


def refuse_text(stack: Stack, name: str, readings: Readings, may_be_category: bool) -> ValueError:
    """Return the error for a column of numbers that has text in it."""
    is_text = ~readings.numeric & ~readings.missing
    remedy = f", or use {option('categorical', name)} if the column holds categories" if may_be_category else ""
    if readings.numeric.any() and is_text.sum() > readings.numeric.sum() and may_be_category:
        return stack.error(int(readings.numeric.argmax()), name, f"is a number in a column of text; correct it{remedy}")
    index = int(is_text.argmax())
    skip = option("skip_rows", int(stack.rows[index]))
    return stack.error(index, name, f"is not a number; correct it, leave the row out with {skip}{remedy}")


def is_dates(labels: Labels) -> bool:
    sample = labels.levels[:100]
    return 2 * sum(bool(_DATE.match(level)) and not is_number(level) for level in sample) > len(sample)


def read_dates(stack: Stack, name: str, labels: Labels, pattern: str | None) -> Array:
    """Return days since 1970 (n,), NaN where missing. A time without a zone counts as UTC."""
    if pattern is None:
        example = "iso" if re.match(r"\d{4}-\d\d-", labels.levels[0]) else "%d/%m/%Y"
        raise stack.error(
            labels.first_row(labels.levels[0]),
            name,
            f"looks like a date or time; read it as days with a format such as {option('date_format', example)}, "
            f"or use {option('ignore', name)} or {option('categorical', name)}",
        )
    days = []
    for level in labels.levels:
        try:
            moment = _parse_date(level, pattern)
        except (ValueError, re.error):
            fault = f"does not fit date_format {pattern!r}; correct the cell or the format (--date-format)"
            raise stack.error(labels.first_row(level), name, fault) from None
        days.append(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400)
    return np.array([*days, np.nan])[labels.codes]


def _parse_date(text: str, pattern: str) -> datetime:
    try:
        return datetime.strptime(text, pattern)
    except ValueError:
        if pattern != "iso" and pattern.startswith("%Y"):
            raise
        return datetime.fromisoformat(text)  # a workbook's own dates arrive in this form


def check_categories(stack: Stack, name: str, labels: Labels) -> None:
    """Refuse text that nobody called a category, if it looks like measurements, identifiers or misspelt levels."""
    count, rows = len(labels.levels), int((labels.codes >= 0).sum())
    accept = f"use {option('categorical', name)} if these are categories"
    first = labels.first_row(labels.levels[0])
    if 2 * sum(bool(_DECORATED.match(level)) for level in labels.levels[:100]) > min(count, 100):
        raise stack.error(first, name, f"is not a plain number; remove units and signs such as % or $, or {accept}")
    if count > _MANY_LEVELS or count == rows > 2 or count > max(10, rows / 2):
        raise stack.error(
            first,
            name,
            f"is one of {count:,} different texts in {rows:,} rows, like an identifier; "
            f"leave the column out with {option('ignore', name)}, or {accept}",
        )
    seen: dict[str, str] = {}
    for level in labels.levels:
        if (other := seen.setdefault(name_key(level).rstrip(".,;:") or level, level)) != level:
            fault = f"differs from {other!r} only in case or punctuation; spell them alike, or {accept}"
            raise stack.error(labels.first_row(level), name, fault)


def with_levels(stack: Stack, name: str, labels: Labels, levels: Sequence[str]) -> Labels:
    """Return ``labels`` coded by stored ``levels``."""
    positions = {_level(level): position for position, level in enumerate(levels)}
    for level in labels.levels:
        if level not in positions:
            index = labels.first_row(level)
            skip = option("skip_rows", int(stack.rows[index]))
            raise stack.error(index, name, f"is none of the known levels {listing(levels)}; correct it, or use {skip}")
    return labels.among(levels, [positions[level] for level in labels.levels])
