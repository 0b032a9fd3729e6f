"""Cells as numbers, with a point and with a comma as the decimal mark."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from relulab.arrays import Array
from relulab.data.sheet import Cell, Column

Mask = NDArray[np.bool_]

MISSING_TEXT = ["", "NA", "N/A", "n/a", "NaN", "nan", "NaT", "NULL", "null", "#N/A", "<NA>", "?"]
# "None", "Na" and "-" can be levels of a category, but not numbers.
_MISSING_NUMBER = sorted({*map(str.lower, MISSING_TEXT), "none", "-", "--", ".", "-nan", "n.a.", "missing"})
_MINUS = "[−–—‐‑‒﹣－]"
_SPACERS = " \u00a0\u2009\u202f'’"
_PLAIN = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"


def _pattern(decimal: str, group: str) -> str:
    grouped = "|".join(f"[1-9][0-9]{{0,2}}([{marks}][0-9]{{3}})+" for marks in (group, _SPACERS))
    if decimal == ".":
        grouped += "|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3}"  # lakhs and crores
    fraction = f"[{decimal}][0-9]{'*' if decimal == '.' else '+'}"
    return f"^[+-]?(([0-9]+|{grouped})({fraction})?|[{decimal}][0-9]+)([eE][+-]?[0-9]+)?$"


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = re.compile("|".join(_PATTERNS.values()))


def is_number(cell: Cell) -> bool:
    return not isinstance(cell, str) or _EITHER.match(re.sub(_MINUS, "-", cell.strip())) is not None


@dataclass(frozen=True, eq=False)
class Readings:
    """A column's values (n,) under each decimal mark, NaN where a cell is no number, and its missing cells."""

    point: Array
    comma: Array
    missing: Mask

    @property
    def numeric(self) -> Mask:
        return ~(np.isnan(self.point) & np.isnan(self.comma))

    def under(self, decimal: str) -> Array:
        return self.point if decimal == "." else self.comma

    def only_under(self, decimal: str) -> Mask:
        return self.numeric & np.isnan(self.comma if decimal == "." else self.point)

    def ambiguous(self) -> Mask:
        """Mark cells such as 1.234 and 1,234."""
        return ~np.isnan(self.point) & ~np.isnan(self.comma) & (self.point != self.comma)


def read_numbers(column: Column) -> Readings:
    """Read every cell both ways. A column of only true and false counts as 1 and 0."""
    stored = column.numbers
    if column.text.null_count == len(stored):
        return Readings(stored, stored, np.isnan(stored))
    text = pc.utf8_trim(column.text, " \t\r\n\u00a0\u2009\u202f\u200b\ufeff")
    missing = np.zeros(len(stored), bool)
    if text.null_count or not matches(text, _PLAIN).all():
        text = pc.utf8_lower(pc.replace_substring_regex(_narrow(text), _MINUS, "-"))
        missing = np.isnan(stored) & is_among(text.fill_null(""), _MISSING_NUMBER)
        if (missing | is_among(text, ["true", "false"])).all():
            truth = np.where(missing, np.nan, is_among(text, ["true"]))
            return Readings(truth, truth, missing)
    return Readings(_values(text, stored, "."), _values(text, stored, ","), missing)


def matches(text: pa.Array, pattern: str) -> Mask:
    return pc.match_substring_regex(text, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def is_among(text: pa.Array, words: list[str]) -> Mask:
    return pc.is_in(text, pa.array(words)).to_numpy(zero_copy_only=False)


def _narrow(text: pa.Array) -> pa.Array:
    """Turn the full-width digits of East Asian keyboards into ASCII. Doing so to all text would read 10² as 102."""
    is_wide = matches(text, "^[０-９．，＋－]+$")
    return pc.if_else(is_wide, pc.utf8_normalize(text, "NFKC"), text) if is_wide.any() else text


def _values(text: pa.Array, stored: Array, decimal: str) -> Array:
    valid = matches(text, _PATTERNS[decimal])
    digits = pc.replace_substring(text.filter(valid), "," if decimal == "." else ".", "")
    if matches(digits, f"[{_SPACERS}]").any():
        digits = pc.replace_substring_regex(digits, f"[{_SPACERS}]", "")
    values = stored.copy()
    values[valid] = pc.replace_substring(digits, ",", ".").cast(pa.float64()).to_numpy()
    return values
