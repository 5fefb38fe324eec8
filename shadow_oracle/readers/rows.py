"""A table's rows as a capture holds them, for databases and Parquet alike.

Each row is an object by column, so that rules and differences can name a column. A table that is too large for that is
held as digests of runs of rows, each named by its first row. A run ends where the hash of a row's key says so, and not
after a fixed count, so one row more or less changes one run and leaves the others as they were.
"""

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json, exact
from shadow_oracle.model.text import encode, sealed
from shadow_oracle.readers.unpacking import Unpacking

Row = Sequence[object]
_ROWS_IN_A_RUN = 512  # on average
_LONGEST_BLOB_IN_HEX = 4096


def table(columns: Sequence[str], key: Sequence[str], rows: Iterable[Row], unpacking: Unpacking) -> Json:
    remaining = iter(rows)
    taken: list[Row] = []
    size = 0
    for row in remaining:
        taken.append(row)
        size += sum(len(value) for value in row if isinstance(value, str | bytes))
        if len(taken) * len(columns) > unpacking.values_left or size > limits.STORED_BYTES:
            break
    else:
        if unpacking.has_room_for(size):
            unpacking.values_left -= len(taken) * len(columns)
            return [dict(zip(columns, (value_of(value, unpacking) for value in row), strict=True)) for row in taken]
    return dict(_runs(columns, key, chain(taken, remaining), unpacking))


def value_of(value: object, unpacking: Unpacking) -> Json:
    if isinstance(value, bytes):
        content = unpacking.member([value]) if len(value) > 64 and unpacking.recognizes(value) else None
        if isinstance(content, dict):
            return content
        return {"blob": value.hex()} if len(value) <= _LONGEST_BLOB_IN_HEX else sealed(value)
    if isinstance(value, dict):
        return {str(key): value_of(item, unpacking) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [value_of(item, unpacking) for item in value]
    return exact(value) if value is None or isinstance(value, str | int | float) else str(value)


def _runs(
    columns: Sequence[str], key: Sequence[str], rows: Iterable[Row], unpacking: Unpacking
) -> Iterator[tuple[str, Json]]:
    positions = [columns.index(column) for column in key]
    digest, size, name = hashlib.sha256(), 0, ""
    names: set[str] = set()
    for number, row in enumerate(rows, 1):
        data = encode(repr(row))
        identity = [row[position] for position in positions]
        if not size:
            first = ", ".join(f"{column}={value!r:.60}" for column, value in zip(key, identity, strict=True))
            name = f"rows from {first}" if key and f"rows from {first}" not in names else f"rows from number {number}"
            names.add(name)
        digest.update(data)
        size += len(data)
        if zlib.crc32(encode(repr(identity)) if key else data) % _ROWS_IN_A_RUN == 0 or size > limits.STORED_BYTES:
            unpacking.spend(size)
            yield name, {"$sha256": digest.hexdigest(), "bytes": size}
            digest, size = hashlib.sha256(), 0
    if size:
        yield name, {"$sha256": digest.hexdigest(), "bytes": size}
