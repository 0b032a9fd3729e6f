"""The arrays of an npz or npy file, side by side as columns."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
from numpy.lib import format as npy
from numpy.typing import NDArray

from relulab.data import limits
from relulab.data.options import ReadOptions, option
from relulab.data.sheet import Column, Sheet, listing, name_key, numbered, tidy

_NAME_LISTS = ("columns", "names", "header", "column_names", "feature_names", "features", "target_names", "targets")


def read_npy(path: Path) -> Sheet:
    with path.open("rb") as file:
        return _sheet(path, {"arr_0": _load(path, "arr_0", file)})


def read_npz(path: Path, archive: zipfile.ZipFile, options: ReadOptions) -> Sheet:
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    limits.check_shape(path, 0, len(members))
    chosen = list(members) if options.sheet is None else [name.strip() for name in options.sheet.split(",")]
    arrays = {}
    for name in chosen:
        if name not in members:
            raise ValueError(f"{path} has no array {name!r}; set sheet to some of {listing(list(members))}")
        with archive.open(members[name]) as file:
            arrays[name] = _load(path, name, file)
    return _sheet(path, arrays)


def _load(path: Path, name: str, file: IO[bytes]) -> NDArray[Any]:
    """Check an array's declared size before NumPy sets memory aside for it."""
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if len(shape) > 2 or dtype.hasobject:
        fault = "holds Python objects, whose loading could run code" if dtype.hasobject else f"has shape {shape}"
        raise ValueError(
            f"{path}: array {name!r} {fault}; save numbers or strings in one or two dimensions, "
            "or list the other arrays in sheet (--sheet)"
        )
    limits.check_shape(path, math.prod(shape[:1]), math.prod(shape[1:]) * len(dtype.names or "1"))
    limits.check_unpacked(path, math.prod(shape) * dtype.itemsize)
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _sheet(path: Path, arrays: dict[str, NDArray[Any]]) -> Sheet:
    notes = [f"The single value {name!r} was left out." for name, values in arrays.items() if not values.ndim]
    arrays = {name: values for name, values in arrays.items() if values.ndim}
    labels = _take_labels(arrays)
    lengths = {name: len(values) for name, values in arrays.items()}
    if len(set(lengths.values())) != 1:
        if not lengths:
            raise ValueError(f"{path} is empty; it needs an array with one row for each sample")
        first = next(iter(lengths.values()))
        alike = ",".join(name for name, length in lengths.items() if length == first)
        raise ValueError(
            f"{path} has arrays of different lengths ({listing(list(lengths.items()))}); "
            f"list those of one table, as in {option('sheet', alike)}"
        )
    header: list[str] = []
    columns, groups = [], {}
    for name, values in arrays.items():
        if values.dtype.names:
            names, parts = list(values.dtype.names), [values[field] for field in values.dtype.names]
        else:
            parts = list(values.T) if values.ndim == 2 else [values]
            names = [name] if len(parts) == 1 else [f"{name}{position}" for position in range(1, len(parts) + 1)]
            names = labels.get(name, numbered(len(parts)) if len(arrays) == 1 and values.ndim == 2 else names)
        groups[name_key(name)] = names = list(map(tidy, names))
        header += names
        columns += parts
    limits.check_shape(path, length := len(next(iter(arrays.values()))), len(header))

    def column(position: int) -> Column:
        values, name = columns[position], header[position]
        if values.ndim != 1 or values.dtype.kind not in "iufbUSM":
            raise ValueError(f"{path}, column {name!r} holds no real numbers or text; use {option('ignore', name)}")
        if values.dtype.kind in "iuf":
            return Column.of_numbers(values)
        return Column.of_text(pa.array(_strings(values), pa.string()))

    return Sheet(str(path), header, np.arange(1, length + 1), column, notes, groups=groups)


def _strings(values: NDArray[Any]) -> list[str]:
    return (np.char.decode(values, "utf-8", "replace") if values.dtype.kind == "S" else values.astype(str)).tolist()


def _take_labels(arrays: dict[str, NDArray[Any]]) -> dict[str, list[str]]:
    """Remove each list of column names from ``arrays``, and return it under the name of the matrix that it fits."""
    labels: dict[str, list[str]] = {}
    for key in _NAME_LISTS:
        if key in arrays and arrays[key].dtype.kind in "US" and arrays[key].ndim == 1:
            fits = [name for name, values in arrays.items() if values.shape[1:] == arrays[key].shape]
            if fits := [name for name in fits if name not in labels]:
                is_output = [name.casefold().startswith(("y", "target")) for name in fits]
                name = next((n for n, y in zip(fits, is_output, strict=True) if y == key.startswith("target")), fits[0])
                labels[name] = _strings(arrays.pop(key))
    return labels
