"""Where the header and the data are among the rows of a text file or a worksheet."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relulab.data import limits
from relulab.data.csv_writer import unguarded
from relulab.data.numbers import is_number
from relulab.data.options import ReadOptions, option
from relulab.data.sheet import Cell, Column, Row, Sheet, listing, name_key, numbered, tidy

_BATCH_CELLS = 100_000
_SUMMARY = re.compile(r"((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average)\s*:?", re.IGNORECASE)


def lay_out(
    source: str,
    rows: Iterable[Row],
    options: ReadOptions,
    names: Sequence[str],
    *,
    delimiter: str | None = None,
    length: int = 0,
) -> Sheet:
    """Find the header and gather the cells below it.

    ``names`` are the columns asked for. A worksheet has no ``delimiter``. ``length`` is the least number of rows.
    """
    empty, skipped, comments = array("q"), array("q"), array("q")
    filled = _filled(source, rows, set(options.skip_rows), empty, skipped)
    above = 0
    if options.header_row:
        for row in filled:
            if row[0] >= options.header_row:
                filled = chain([row], filled)
                break
            above += 1
    head = list(islice(filled, limits.HEAD_ROWS))
    if not head or (options.header_row and head[0][0] != options.header_row):
        if options.header_row:
            raise ValueError(f"{source}, row {options.header_row} is empty; give header_row the row of the names")
        raise ValueError(f"{source} is empty; it needs a row of column names and then the data")

    data = [cells for _, cells in head if not _is_comment(cells)] or [head[0][1]]
    width = Counter(_width(cells) for cells in reversed(data) if _width(cells) > 1).most_common(1) or [(1, 0)]
    start, header = _find_header(source, head, width[0][0], options, names, delimiter)
    if header == []:
        raise ValueError(f"{source}, row {head[start - 1][0]} holds no names; set header_row to the row that does")
    if header is None:
        # A first row with few cells filled is data all the same.
        start = next((index for index, (_, cells) in enumerate(head[:start]) if _starts_with_number(cells)), start)
    titles = above + start - (header is not None)
    notes = [f"Left out {_count(titles, 'row')} above the table as a title."] if titles else []
    body = [cells for _, cells in head[start:] if not _is_comment(cells)]
    if header is None:
        header = numbered(max(map(_width, body), default=0) if delimiter is None else width[0][0])
        notes.append("The table has no header, so its columns are named column1, column2 and so on.")
    elif not _is_comment(head[start - 1][1]):
        header += [""] * (min(len(head[start - 1][1]), max(map(_width, body), default=0)) - len(header))
    short = delimiter is not None and bool(body) and all(len(cells) > len(header) for cells in body)
    short = short and width[0][0] == len(header) + 1 and all(header)
    if short:
        header = ["", *header]
    elif delimiter is None:
        header += [""] * (max(map(_width, body), default=0) - len(header))
    limits.check_shape(source, length, len(header))

    lines, text, numbers = _gather(source, chain(head[start:], filled), header, delimiter, comments)

    _check_no_summary(source, lines, text, header)

    def column(position: int) -> Column:
        cells = text.take(np.arange(position, len(text), len(header)))
        return Column(cells, numbers[position :: len(header)]) if len(numbers) else Column.of_text(cells)

    inner = [line for line in empty if len(lines) and lines[0] < line < lines[-1]]
    for kind, left_out in (("empty", inner), ("comments", comments), ("listed in skip_rows", skipped)):
        if left_out:
            notes.append(f"Rows left out as {kind}: {listing(left_out, 10)}.")
    return Sheet(source, header, np.array(lines, np.int64), column, notes, delimiter, short)


def _check_no_summary(source: str, lines: array, text: pa.Array, header: list[str]) -> None:
    """Refuse a last row labelled as a total or a mean, which would pass for a sample if its label is not read."""
    last = text[max(0, len(text) - len(header)) :].to_pylist()
    position, label = next(((index, cell) for index, cell in enumerate(last) if cell != ""), (0, None))
    if label and _SUMMARY.fullmatch(label.strip()):
        column = text.take(np.arange(position, len(text), len(header)))
        if pc.sum(pc.equal(column, label)).as_py() == 1:
            raise ValueError(
                f"{source}, row {lines[-1]}, column {header[position] or position + 1!r}: {label!r} looks like a "
                f"summary of the other rows; use {option('skip_rows', lines[-1])}, or give the row another label"
            )


def _starts_with_number(cells: list[Cell]) -> bool:
    return is_number(next(cell for cell in cells if not _is_empty(cell)))


def _count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _is_empty(cell: Cell) -> bool:
    return isinstance(cell, str) and not cell.strip()


def _width(cells: list[Cell]) -> int:
    return next((position for position in range(len(cells), 0, -1) if not _is_empty(cells[position - 1])), 0)


def _is_comment(cells: list[Cell]) -> bool:
    """Tell "# text" and a lone "#text" from a row that starts with a value such as #N/A or #12."""
    first = cells[0]
    if not isinstance(first, str) or not first.startswith("#"):
        return False
    return first[1:2] in ("", " ", "#") or (len(cells) == 1 and not first[1:].isupper())


def _filled(source: str, rows: Iterable[Row], skip: set[int], empty: array, skipped: array) -> Iterator[Row]:
    for line, cells in rows:
        if line > limits.MAX_ROWS + limits.HEAD_ROWS:
            limits.check_shape(source, line, 1)
        width = _width(cells)
        if width > limits.MAX_COLUMNS:
            limits.check_shape(source, 0, width)
        if line in skip:
            skipped.append(line)
        elif width:
            yield line, cells[: limits.MAX_COLUMNS] if len(cells) > limits.MAX_COLUMNS else cells
        else:
            empty.append(line)


def _names(cells: list[Cell], width: int, wanted: set[str], delimiter: str | None) -> list[str]:
    """Return a row as column names, without the "#" that NumPy puts before them."""
    names = [cell if isinstance(cell, str) else repr(cell).removesuffix(".0") for cell in cells[: _width(cells)]]
    is_name = name_key(names[0]) in wanted or (names[0] == "#" and delimiter != " " and len(names) == width)
    if delimiter is not None and names[0].startswith("#") and not is_name:
        first = names[0].lstrip("# ")
        names = [first] * bool(first) + names[1:]
        # savetxt writes the header as given, whatever separates the numbers.
        for marks in (r"\s*[,;\t]\s*", r"\s+") if len(names) != width or delimiter == " " else ():
            if len(parts := re.split(marks, " ".join(names))) == width:
                names = parts
                break
    return [tidy(unguarded(name.strip(), is_name=True)) for name in names]


def _find_header(
    source: str, head: list[Row], width: int, options: ReadOptions, names: Sequence[str], delimiter: str | None
) -> tuple[int, list[str] | None]:
    """Return the position in ``head`` at which the data start, and the names if there are any."""
    wanted = set(map(name_key, names))
    first = next((index for index, (_, cells) in enumerate(head) if not _is_comment(cells)), len(head))
    if options.header_row is not None:
        return (1, _names(head[0][1], width, wanted, delimiter)) if options.header_row else (first, None)

    # No title is a row of numbers, so the header is at or above the first such row.
    numeric = (index for index, (_, cells) in enumerate(head) if index >= first and _is_numeric_row(cells, width))
    end = next(numeric, len(head))
    rows = [_names(cells, width, wanted, delimiter) for _, cells in head[: end + 1]]
    sizes = [sum(map(bool, row)) for row in rows]
    asks_by_position = bool(wanted) and all(re.fullmatch(r"column\d+", name) for name in wanted)
    named = [index for index, row in enumerate(rows) if wanted and wanted <= set(map(name_key, row))]
    wide = [index for index, row in enumerate(rows) if len(row) >= width - 1 and sizes[index] >= min(2, width)]
    if named:
        index = max(named, key=lambda index: (index in wide, len(rows[index]) <= width, -index))
    else:
        textual = [index for index in wide if len(rows[index]) <= width and not any(map(is_number, rows[index]))]
        if asks_by_position:
            wide = [index for index in wide if index not in textual or len(rows[index]) == width]
            textual = [index for index in textual if index in wide]
        index = next(iter(textual + wide), 0)
        if textual and index < first:  # of several comments, the names are the last
            index = max(position for position in textual if position <= first)
        if (asks_by_position and index < first) or (not textual and index < first < len(head)):
            return first, None
        if asks_by_position and not textual and index != end:
            return index, None
    if index != end or (head[index][1][0] == "" and not asks_by_position):
        return index + 1, rows[index]

    line, is_range = head[index][0], rows[index] == [str(position) for position in range(width)]
    if is_range and named:  # pandas numbers the columns of a frame that has no names
        return index + 1, rows[index]
    if is_range or named:
        raise ValueError(
            f"{source}, row {line} holds only numbers, so it may be names or data; "
            f"use {option('header_row', line)} for names, or {option('header_row', 0)} for data"
        )
    return index, None


def _is_numeric_row(cells: list[Cell], width: int) -> bool:
    filled = [cell for cell in cells if not _is_empty(cell)]
    return 2 * len(filled) > width and all(map(is_number, filled))


def _gather(
    source: str, rows: Iterable[Row], header: list[str], delimiter: str | None, comments: array
) -> tuple[array, pa.Array, np.ndarray]:
    """Return the row numbers, and all cells row by row as text and, for a worksheet, as stored numbers."""
    lines, numbers, chunks, width = array("q"), array("d"), [], len(header)
    batch: list[Cell] = []

    def pack() -> None:
        # Packed, a cell takes its own bytes and four more; as a Python string it takes sixty.
        limits.check_shape(source, len(lines), width)
        if delimiter is None:
            numbers.extend(np.nan if isinstance(cell, str) else cell for cell in batch)
        strings = batch if delimiter else [cell if isinstance(cell, str) else None for cell in batch]
        chunks.append(pa.array(strings, pa.string()))
        batch.clear()

    for line, cells in rows:
        # A line that has one cell for each column may be data, unless any gap between words makes a cell.
        if delimiter is not None and (len(cells) != width or delimiter == " " or width == 1) and _is_comment(cells):
            comments.append(line)
            continue
        if len(cells) != width:
            if _width(cells) > width or (delimiter is not None and len(cells) < width):
                raise _wrong_length(source, line, cells, header, delimiter)
            cells = cells[:width] + [""] * (width - len(cells))
        lines.append(line)
        batch += cells
        if len(batch) >= _BATCH_CELLS:
            pack()
    pack()
    return lines, pa.concat_arrays(chunks), np.asarray(numbers)


def _wrong_length(source: str, line: int, cells: list[Cell], header: list[str], delimiter: str | None) -> ValueError:
    count = len(cells) if len(cells) < len(header) else _width(cells)
    fault = f"ends before column {header[count]!r}" if count < len(header) else f"runs past column {header[-1]!r}"
    return ValueError(
        f"{source}, row {line} has {_count(count, 'cell')} but the header has {len(header)}, so it {fault}; "
        f"mend the row or use {option('skip_rows', line)}. If all rows are so, set header_row"
        + (f", or delimiter (taken as {delimiter!r})" if delimiter else "")
    )
