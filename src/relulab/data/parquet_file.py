"""The columns of a parquet file, each unpacked only if it is used."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from relulab.data import limits
from relulab.data.options import option
from relulab.data.sheet import Column, Sheet, tidy

_TYPES = pa.types


def read_parquet(path: Path) -> Sheet:
    file = pq.ParquetFile(pa.BufferReader(path.read_bytes()))
    metadata, schema = file.metadata, file.schema_arrow
    limits.check_shape(path, metadata.num_rows, len(schema))
    sizes: dict[str, int] = {}
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for chunk in map(group.column, range(group.num_columns)):
            sizes[chunk.path_in_schema] = sizes.get(chunk.path_in_schema, 0) + chunk.total_uncompressed_size
    limits.check_unpacked(path, sum(sizes.values()))
    # pandas stores its index last, and writes it first in every other format.
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    fields = sorted(schema, key=lambda field: field.name not in index)
    unpacked: dict[int, int] = {}

    def column(position: int) -> Column:
        name, kind = fields[position].name, fields[position].type
        kind = kind.value_type if _TYPES.is_dictionary(kind) else kind
        is_number = _TYPES.is_integer(kind) or _TYPES.is_floating(kind) or _TYPES.is_null(kind)
        is_text = _TYPES.is_string(kind) or _TYPES.is_large_string(kind) or _TYPES.is_string_view(kind)
        is_date = _TYPES.is_timestamp(kind) or _TYPES.is_date(kind)
        if not (is_number or is_text or is_date or _TYPES.is_boolean(kind) or _TYPES.is_decimal(kind)):
            raise ValueError(f"{path}, column {name!r} holds {kind}, not numbers or text; use {option('ignore', name)}")
        # A string is stored once however often it occurs. None is longer than its column, which bounds a batch.
        batch_size = max(4, limits.MAX_UNPACKED_BYTES // 4 // max(1, sizes.get(name, 1))) if is_text else 1 << 16
        target = pa.float64() if is_number else pa.string()
        chunks, unpacked[position] = [pa.array([], target)], 0
        for batch in file.iter_batches(min(batch_size, 1 << 16), columns=[name], use_threads=False):
            chunks.append(batch.column(name).cast(target, safe=False))
            unpacked[position] += chunks[-1].nbytes
            limits.check_unpacked(path, sum(unpacked.values()))
        values = pa.concat_arrays(chunks)
        if is_number or _TYPES.is_decimal(kind):
            return Column.of_numbers(values.cast(pa.float64()).to_numpy(zero_copy_only=False))
        return Column.of_text(values)

    header = ["" if field.name.startswith("__index_level_") else tidy(field.name) for field in fields]
    return Sheet(str(path), header, np.arange(1, metadata.num_rows + 1), column)
