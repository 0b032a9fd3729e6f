"""The largest table that is read."""

MAX_BYTES = 100_000_000
MAX_UNPACKED_BYTES = 200_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 20_000_000
MAX_LINE = 1_000_000
# A header must start within this many non-empty rows, unless header_row says where it is.
HEAD_ROWS = 200


def check_size(source: object, size: int) -> None:
    _check(f"{source} has", size, "bytes", MAX_BYTES)


def check_unpacked(source: object, size: int) -> None:
    _check(f"{source} unpacks to at least", size, "bytes", MAX_UNPACKED_BYTES)


def check_shape(source: object, rows: int, columns: int) -> None:
    _check(f"{source} has", columns, "columns", MAX_COLUMNS)
    _check(f"{source} has at least", rows, "rows", MAX_ROWS)
    check_cells(source, rows * columns)


def check_cells(source: object, cells: int) -> None:
    _check(f"{source} has at least", cells, "cells", MAX_CELLS)


def _check(subject: str, count: int, unit: str, limit: int) -> None:
    if count > limit:
        raise ValueError(f"{subject} {count:,} {unit}, over the limit of {limit:,}; keep fewer rows or columns")
