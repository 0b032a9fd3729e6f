"""What every format is read into: named columns whose cells have not been interpreted yet."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from relulab.arrays import Array

Cell = str | float
Row = tuple[int, list[Cell]]


@dataclass(frozen=True, eq=False)
class Column:
    """Each of n cells is a string in ``text``, or null there and a stored number in ``numbers`` (NaN if missing)."""

    text: pa.Array
    numbers: Array

    @classmethod
    def of_numbers(cls, numbers: NDArray[np.generic]) -> "Column":
        return cls(pa.nulls(len(numbers), pa.string()), np.asarray(numbers, np.float64))

    @classmethod
    def of_text(cls, text: pa.Array) -> "Column":
        return cls(text, np.broadcast_to(np.nan, len(text)))

    def cell(self, index: int) -> str:
        text, number = self.text[index].as_py(), float(self.numbers[index])
        return text.strip() if text is not None else "" if np.isnan(number) else repr(number).removesuffix(".0")


@dataclass(eq=False)
class Sheet:
    """One file's table. ``rows`` (n,) are the file's own row numbers, and an unnamed column has the name ""."""

    source: str
    header: list[str]
    rows: NDArray[np.int64]
    column: Callable[[int], Column]
    notes: list[str] = field(default_factory=list)
    delimiter: str | None = None
    # The header was one name short, as R writes it above row names.
    short_header: bool = False
    quoted_labels: bool = False
    # The columns of each two-dimensional array, which its name stands for.
    groups: dict[str, list[str]] = field(default_factory=dict)


def numbered(count: int) -> list[str]:
    """Return the names of columns that have none."""
    return [f"column{position}" for position in range(1, count + 1)]


def tidy(text: str) -> str:
    """Remove the differences between two texts that cannot be seen."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "").split())


def name_key(name: str) -> str:
    """Return what two spellings of one name share."""
    return unicodedata.normalize("NFKC", tidy(name)).casefold()


def listing(items: Sequence[object], most: int = 20) -> str:
    shown = ", ".join(repr(item[:60] if isinstance(item, str) else item) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")
