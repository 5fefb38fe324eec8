"""Parquet, by schema and rows. Left out: row groups, encodings, compression, statistics and the writer's name."""

from collections.abc import Iterator

import pyarrow
import pyarrow.parquet

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.readers import rows
from shadow_oracle.readers.unpacking import Source, Unpacking, by_name

_BATCH_ROWS = 4096
_VALUE_BYTES = 16


def read(source: Source, unpacking: Unpacking) -> Json:
    file = pyarrow.parquet.ParquetFile(source.file, page_checksum_verification=True)
    groups = map(file.metadata.row_group, range(file.metadata.num_row_groups))
    # A long run of one value takes no room in the file, so each value has a least size.
    unpacking.expect(
        size=sum(max(group.total_byte_size, group.num_rows * group.num_columns * _VALUE_BYTES) for group in groups)
    )
    schema = file.schema_arrow
    columns = list(by_name((name, None) for name in schema.names))
    return {
        "schema": "".join(map(_column, schema)),
        "metadata": {decode(key): _metadata(key, value) for key, value in (schema.metadata or {}).items()},
        "json": {"rows": rows.table(columns, (), _rows(file), unpacking)},
    }


def _column(field: pyarrow.Field) -> str:
    notes = ["" if field.nullable else " not null", f" {field.metadata}" if field.metadata else ""]
    return f"{field.name}: {field.type}{''.join(notes)}\n"


def _metadata(key: bytes, value: bytes) -> Json:
    if key != b"pandas":
        return decode(value)
    described = exactjson.loads(decode(value))
    return {"json": {name: item for name, item in described.items() if name not in ("creator", "pandas_version")}}


def _rows(file: pyarrow.parquet.ParquetFile) -> Iterator[rows.Row]:
    for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
        yield from zip(*map(_values, batch.columns), strict=True)


def _values(column: pyarrow.Array) -> list[object]:
    """Python's own times stop at microseconds, so Arrow spells them."""
    kind = column.type
    is_time = pyarrow.types.is_timestamp(kind) or pyarrow.types.is_time(kind) or pyarrow.types.is_duration(kind)
    return list((column.cast(pyarrow.string()) if is_time else column).to_pylist())
