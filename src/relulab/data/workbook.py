"""One sheet of an Excel workbook."""

import datetime
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from relulab.data import limits
from relulab.data.layout import lay_out
from relulab.data.options import ReadOptions, option
from relulab.data.sheet import Cell, Row, Sheet, listing, name_key


def read_workbook(path: Path, options: ReadOptions, names: Sequence[str]) -> Sheet:
    """Read stored values, not what a cell's format shows. A formula gives its last saved result."""
    from openpyxl import load_workbook

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no values
        with closing(load_workbook(file, read_only=True, data_only=True, keep_links=False)) as book:
            sheet = _choose(path, book.worksheets, options.sheet)
            source = f"{path}, sheet {sheet.title!r}" if len(book.worksheets) > 1 else str(path)
            return lay_out(source, _rows(source, sheet), options, names)


def _choose(path: Path, sheets: list[Any], wanted: str | None) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        for sheet in sheets:
            if name_key(sheet.title) == name_key(wanted):
                return sheet
        raise ValueError(f"{path} has no sheet {wanted!r}; set sheet to one of {listing(titles)}")
    visible = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    used = [sheet for sheet in visible if any(cells for _, cells in _rows(str(path), sheet))]
    if len(used) > 1:
        raise ValueError(
            f"{path} has the sheets {listing([sheet.title for sheet in used])}; "
            f"choose one, as in {option('sheet', used[0].title)}"
        )
    return (used or sheets)[0]


def _rows(source: str, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # many programs store a wrong size, at which openpyxl would stop
    cells_seen = characters = 0
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        # A small file can place a cell far away, or repeat one long string in every row.
        cells_seen += len(values)
        limits.check_cells(source, cells_seen)
        limits.check_shape(source, line // 2, 1)
        if values.count(None) == len(values):
            yield line, []
            continue
        cells = [_cell(value) for value in values]
        characters += sum(len(cell) for cell in cells if isinstance(cell, str))
        limits.check_unpacked(source, characters)
        yield line, cells


def _cell(value: object) -> Cell:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
