"""A file or a folder as sheets. A file's first bytes say which format it has, whatever its name."""

import gzip
import traceback
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from relulab.data import limits
from relulab.data.numpy_file import read_npy, read_npz
from relulab.data.options import ReadOptions
from relulab.data.sheet import Column, Sheet
from relulab.data.source import files_in
from relulab.data.text_file import read_text
from relulab.data.workbook import read_workbook

_SUFFIXES = (".csv", ".tsv", ".parquet", ".xlsx", ".npz")
_SAVE_AGAIN = "save it as CSV, xlsx, parquet or npz"


def read_sheets(path: Path, options: ReadOptions, names: Sequence[str]) -> list[Sheet]:
    """Read a file, or the files of a folder that have the first of the known suffixes found there."""
    with _explained(path):
        files = found = [file for file in files_in(path, _SUFFIXES) if file == path or not file.name.startswith("~$")]
        if path.is_dir():
            suffix = min((file.suffix.lower() for file in found), key=_SUFFIXES.index)
            files = [file for file in found if file.suffix.lower() == suffix]
        limits.check_size(path, sum(file.stat().st_size for file in files))
    sheets, rows = [], 0
    for file in files:
        sheets.append(_read_guarded(file, options, names))
        limits.check_shape(path, rows := rows + len(sheets[-1].rows), len(sheets[-1].header))
    if len(found) > len(files):
        sheets[0].notes.append(f"Only the folder's {files[0].suffix} files were read.")
    return sheets


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Turn a library's error about a file into one message. zipfile, zlib, XML, Arrow and NumPy each have their own."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:
        frame = list(traceback.walk_tb(error.__traceback__))[-1][0]
        if type(error) is ValueError and frame.f_globals["__name__"].startswith("relulab.data."):
            raise
        if isinstance(error, OSError) and error.filename:
            raise ValueError(f"cannot read {error.filename}: {error.strerror}; check the path") from None
        raise ValueError(f"{path} is damaged or is not a table; restore it, or {_SAVE_AGAIN}") from error


def _read_guarded(path: Path, options: ReadOptions, names: Sequence[str]) -> Sheet:
    with _explained(path):
        sheet = _read(path, options, names)

    def column(position: int) -> Column:
        with _explained(path):
            return sheet.column(position)

    return replace(sheet, column=column)


def _read(path: Path, options: ReadOptions, names: Sequence[str]) -> Sheet:
    with path.open("rb") as file:
        start = file.read(8)
        if not start.startswith((b"PK\3\4", b"PK\5\6", b"PAR1\x15", b"\x93NUMPY", b"\x1f\x8b", b"\xd0\xcf\x11\xe0")):
            content = start + file.read(limits.MAX_BYTES)  # a pipe has no size to check beforehand
            limits.check_size(path, len(content))
            return read_text(str(path), content, options, names)
    if start.startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed:
            content = packed.read(limits.MAX_BYTES + 1)
        limits.check_size(f"{path}, unpacked as far as the limit,", len(content))
        return read_text(str(path), content, options, names)
    if start.startswith(b"PAR1"):
        from relulab.data.parquet_file import read_parquet

        return without_rows(read_parquet(path), options.skip_rows)
    if start.startswith(b"\x93NUMPY"):
        return without_rows(read_npy(path), options.skip_rows)
    if not start.startswith(b"PK"):
        raise ValueError(f"{path} is an old or password-protected Excel file; {_SAVE_AGAIN}, without a password")
    with zipfile.ZipFile(path) as archive:
        # zipfile never gives more than a member's declared size.
        limits.check_unpacked(path, sum(member.file_size for member in archive.infolist()))
        if all(name.endswith(".npy") for name in archive.namelist()):
            return without_rows(read_npz(path, archive, options), options.skip_rows)
        if "xl/workbook.xml" not in archive.namelist():
            raise ValueError(f"{path} is an archive, but not xlsx or npz; unpack it, or {_SAVE_AGAIN}")
    return read_workbook(path, options, names)


def without_rows(sheet: Sheet, rows: Sequence[int]) -> Sheet:
    keep = ~np.isin(sheet.rows, rows)
    if keep.all():
        return sheet

    def column(position: int) -> Column:
        whole = sheet.column(position)
        return Column(whole.text.filter(keep), whole.numbers[keep])

    note = f"Rows left out as listed in skip_rows: {', '.join(map(str, sheet.rows[~keep]))}."
    return replace(sheet, rows=sheet.rows[keep], column=column, notes=[*sheet.notes, note])
