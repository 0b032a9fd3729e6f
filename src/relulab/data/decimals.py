"""Which decimal mark a table uses."""

import numpy as np

from relulab.arrays import Array
from relulab.data.numbers import Mask, Readings, matches
from relulab.data.options import option
from relulab.data.stack import Stack

_WORDS = {".": "point", ",": "comma"}
_OTHER = {".": ",", ",": "."}
_CHOICE = f"use {option('decimal', 'point')} or {option('decimal', 'comma')}"


def settle_numbers(stack: Stack, columns: dict[str, Readings], stated: str | None) -> dict[str, Array]:
    """Return each column's values (n,), NaN where missing. One decimal mark holds for the whole table."""
    decimal = stated or _find_mark(stack, columns)
    for name, readings in columns.items():
        if (index := _first(readings.only_under(_OTHER[decimal]))) is not None:
            reason = "decimal is set to" if stated else "other cells have a decimal"
            remedy = f"correct it, or use {option('decimal', _WORDS[_OTHER[decimal]])}"
            raise stack.error(
                index, name, f"has a decimal {_WORDS[_OTHER[decimal]]}, but {reason} {_WORDS[decimal]}; {remedy}"
            )
        if not stated:
            _check_thousands(stack, name, readings, decimal)
        if (index := _first(np.isinf(readings.under(decimal)))) is not None:
            raise stack.error(index, name, "is infinite or too large for a float; correct it, or rescale the column")
    return {name: readings.under(decimal) for name, readings in columns.items()}


def _first(mask: Mask) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def _find_mark(stack: Stack, columns: dict[str, Readings]) -> str:
    votes = {mark: sum(int(readings.only_under(mark).sum()) for readings in columns.values()) for mark in _WORDS}
    if any(votes.values()):
        return max(votes, key=lambda mark: votes[mark])
    # Programs that separate cells by commas or spaces write points. Elsewhere 1.234 can be either.
    if stack.sheets[0].delimiter not in (",", " "):
        for name, readings in columns.items():
            if (index := _first(readings.ambiguous())) is not None:
                raise _ambiguity(stack, index, name, readings)
    return "."


def _check_thousands(stack: Stack, name: str, readings: Readings, decimal: str) -> None:
    """Take 1,234 for thousands only beside a cell such as 1,234.5 or 1,234,567: it may be a slip of the hand."""
    grouped = readings.ambiguous() & (np.abs(readings.under(decimal)) > np.abs(readings.under(_OTHER[decimal])))
    if (index := _first(grouped)) is not None:
        has_separator = matches(stack.column(name).text, f"[{_OTHER[decimal]}]")
        if not (has_separator & readings.only_under(decimal)).any():
            raise _ambiguity(stack, index, name, readings)


def _ambiguity(stack: Stack, index: int, name: str, readings: Readings) -> ValueError:
    point, comma = readings.point[index], readings.comma[index]
    return stack.error(index, name, f"is {point:g} with a decimal point and {comma:g} with a decimal comma; {_CHOICE}")
