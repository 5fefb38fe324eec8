"""A SQLite file, read from a copy, so that the service meets no lock of ours and its log is never checkpointed."""

import os
import sqlite3
import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import ExitStack
from functools import partial

from shadow_oracle.model.exactjson import Json
from shadow_oracle.observe.databases.snapshot import RowCount, Snapshot, Table
from shadow_oracle.readers import rows, sqlite
from shadow_oracle.readers.table import READERS
from shadow_oracle.readers.unpacking import Unpacking
from shadow_oracle.sandbox.stamps import Stamp, settled_stamps


class SqliteFile:
    def __init__(self, path: str) -> None:
        self.paths = [path, *(path + suffix for suffix in READERS["sqlite"].companions)]
        self._last: tuple[list[Stamp], Snapshot] | None = None

    def snapshot(self, wants: Callable[[str], bool]) -> Snapshot | None:
        """None if there is no such file."""
        present = list(filter(os.path.isfile, self.paths))
        if self.paths[0] not in present:
            return None
        stamps = settled_stamps(list(map(os.path.realpath, present)), time.time_ns())
        if self._last is not None and self._last[0] == stamps:
            return self._last[1]
        try:
            with ExitStack() as opened:
                files = {path.removeprefix(present[0]): opened.enter_context(open(path, "rb")) for path in present}
                snapshot = _snapshot(opened.enter_context(sqlite.opened_copy(files.pop(""), files)), wants)
        except sqlite3.Error as problem:
            raise ValueError(str(problem)) from None
        self._last = (stamps, snapshot) if stamps else None
        return snapshot


def _snapshot(database: sqlite3.Connection, wants: Callable[[str], bool]) -> Snapshot:
    count = RowCount()
    tables = {
        table.name: Table(
            table.key,
            count.identified(_keyed(database, table)),
            partial(_columns_of, table),
            sqlite.last_rowid(database, table),
        )
        for table in sqlite.tables(database)
        if wants(table.name) and table.name != "sqlite_sequence"  # it only follows the keys of added rows
    }
    return Snapshot(sqlite.schema(database), tables)


def _keyed(database: sqlite3.Connection, table: sqlite.Table) -> Iterator[tuple[Hashable, Hashable]]:
    """Python holds 1 and 1.0 to be equal, so a row comes with the types of its values."""
    positions = [table.columns.index(column) for column in table.key]
    known_types: dict[tuple[type, ...], tuple[type, ...]] = {}
    for values in sqlite.select(database, table):
        types = tuple(map(type, values))
        row = values, known_types.setdefault(types, types)
        yield tuple(values[position] for position in positions) or row, row


def _columns_of(table: sqlite.Table, row: tuple[rows.Row, object]) -> dict[str, Json]:
    return {column: rows.value_of(value, Unpacking()) for column, value in zip(table.columns, row[0], strict=True)}
