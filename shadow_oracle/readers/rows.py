"""A table's rows as a capture holds them, for databases and Parquet alike.

Each row is an object by column, so that rules and differences can name a column. A table that is too large for that is
cut into runs of rows, each named by its first row, with a digest for each column. Where there is a key, a run ends when
the key's hash says so, and not after a fixed count, so one row more or less changes one run and no other.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from shadow_oracle.model import limits
from shadow_oracle.model.content import DIGEST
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
        size += _text_size(row)
        if len(taken) * len(columns) > unpacking.values_left or size > limits.STORED_BYTES:
            break
    else:
        if unpacking.has_room_for(size):
            unpacking.values_left -= len(taken) * len(columns)
            return [dict(zip(columns, (value_of(value, unpacking) for value in row), strict=True)) for row in taken]
    return dict(_digests(columns, key, chain(taken, remaining), unpacking))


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


def _digests(
    columns: Sequence[str], key: Sequence[str], rows: Iterable[Row], unpacking: Unpacking
) -> Iterator[tuple[str, Json]]:
    positions = [columns.index(column) for column in key]
    names: set[str] = set()
    number = 1
    for run in _runs(rows, positions):
        first = ", ".join(f"{columns[position]}={run[0][position]!r:.60}" for position in positions)
        name = f"rows from {first}" if key and f"rows from {first}" not in names else f"rows from number {number}"
        names.add(name)
        number += len(run)
        spelled = [encode(repr(values)) for values in zip(*run, strict=True)]
        unpacking.spend(sum(map(len, spelled)))
        # No rule acts on a digest itself, so it stands one level below its column, which a rule can then mask.
        digests = ({DIGEST: {**sealed(data), "rows": len(run)}} for data in spelled)
        yield name, dict(zip(columns, digests, strict=True))


def _runs(rows: Iterable[Row], key: Sequence[int]) -> Iterator[list[Row]]:
    run: list[Row] = []
    size = 0
    for row in rows:
        run.append(row)
        size += _text_size(row)
        mark = zlib.crc32(encode(repr([row[position] for position in key]))) if key else len(run)
        if mark % _ROWS_IN_A_RUN == 0 or size > limits.STORED_BYTES or len(run) > _ROWS_IN_A_RUN * 20:
            yield run
            run, size = [], 0
    if run:
        yield run


def _text_size(row: Row) -> int:
    return sum([len(value) for value in row if type(value) is str or type(value) is bytes])
