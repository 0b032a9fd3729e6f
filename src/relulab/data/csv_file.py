"""The rows and numbers of a CSV file.

pandas is not used here: it pads short rows, renames repeated columns and turns an extra cell into an index, all
without a word, and it does not say on which line a bad cell stands.
"""

import csv
import math
import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path

MAX_BYTES = 100_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-", "."}
_OTHER_DELIMITERS = {";": "semicolons", "\t": "tabs", "|": "bars"}
_NOT_TEXT = re.compile("[\x00\udc80-\udcff]")
_SAVE_AGAIN = "save it as CSV in UTF-8, with commas between cells and points as decimal marks"


def read_rows(path: Path) -> Generator[tuple[int, list[str]], None, None]:
    """Yield the header and then each row, with its line number. All have the same length; empty lines hold no row."""
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise ValueError(f"{path} has {size:,} bytes, over the limit of {MAX_BYTES:,}; keep fewer rows or columns")
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
            rows = _split(path, _text_lines(path, file))
            line, header = next(rows, (0, []))
            header = [name.strip() for name in header]
            _check_header(path, line, header)
            yield line, header
            for count, (line, cells) in enumerate(rows, start=1):
                if count > MAX_ROWS:
                    raise ValueError(f"{path} is over the limit of {MAX_ROWS:,} rows; keep fewer")
                if len(cells) != len(header):
                    raise ValueError(
                        f"{path}, row {line} has {len(cells)} cells but the header has {len(header)}; give every row "
                        "one cell per column, write decimals with a point, and remove any title or note"
                    )
                yield line, cells
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}; check the path") from None


def parse_number(cell: str) -> float:
    """Return the value of a plain decimal number. ``float`` alone would also take "nan", "inf" and "1_0"."""
    text = cell.strip()
    if _NUMBER.fullmatch(text):
        if math.isfinite(number := float(text)):
            return number
        raise ValueError(f"{text[:40]} is too large for a float; rescale the column")
    if text.casefold() in _MISSING:
        raise ValueError(f"the value is missing ({text!r}); fill it in, delete the row, or leave the column out")
    raise ValueError(
        f"{text[:40]!r} is not a plain number; write it like -1234.5 or 1.2e-3, "
        "or leave the column out by listing the features to use"
    )


def _text_lines(path: Path, lines: Iterable[str]) -> Iterator[str]:
    for number, line in enumerate(lines, start=1):
        if _NOT_TEXT.search(line):
            raise ValueError(f"{path}, row {number} is not UTF-8 text; {_SAVE_AGAIN}")
        yield line


def _split(path: Path, lines: Iterable[str]) -> Iterator[tuple[int, list[str]]]:
    reader, line = csv.reader(lines, strict=True, skipinitialspace=True), 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"{path}, row {line} is not valid CSV ({error}); check its quotes, or {_SAVE_AGAIN}") from None


def _check_header(path: Path, line: int, header: list[str]) -> None:
    if not header:
        raise ValueError(f"{path} is empty; it needs a row of column names and then the data")
    if len(header) > MAX_COLUMNS:
        raise ValueError(f"{path} has {len(header):,} columns, over the limit of {MAX_COLUMNS:,}; keep fewer")
    if len(header) == 1:
        for delimiter, word in _OTHER_DELIMITERS.items():
            if delimiter in header[0]:
                raise ValueError(f"{path}, row {line} has {word} between its names; {_SAVE_AGAIN}")
        raise ValueError(
            f"{path}, row {line} has one cell, {header[0][:40]!r}, where the column names should be; "
            "remove any title above them, and put commas between cells"
        )
    for name, count in Counter(header).items():
        if name and count > 1:
            places = " and ".join(str(index) for index, other in enumerate(header, start=1) if other == name)
            raise ValueError(f"{path}, row {line}: columns {places} are all named {name!r}; give each its own name")
