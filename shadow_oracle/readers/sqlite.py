"""SQLite, by schema and rows. Left out: the layout of pages, the journal mode, and the planner's statistics."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import IO, NamedTuple

from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.readers import rows
from shadow_oracle.readers.unpacking import Source, Unpacking, chunks


class Table(NamedTuple):
    name: str
    columns: tuple[str, ...]
    key: tuple[str, ...]  # the columns of its primary key


def read(source: Source, unpacking: Unpacking) -> Json:
    _check_length(source)
    with opened_copy(source.file, source.companions) as database:
        # Without a collation or function of the product's own, SQLite cannot make the check.
        with suppress(sqlite3.OperationalError):
            if (verdict := database.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise ValueError(" ".join(verdict.split()))
        found = tables(database)
        return {
            "schema": schema(database),
            "keys": {table.name: list(table.key) for table in found if table.key},
            "json": {
                each.name: rows.table(each.columns, each.key, select(database, each), unpacking) for each in found
            },
        }


def _check_length(source: Source) -> None:
    """SQLite fills a page that is cut short with zeros, and passes over what follows the last one."""
    header = source.file.read(100)
    page_size, pages = int.from_bytes(header[16:18]), int.from_bytes(header[28:32])
    page_size = 65536 if page_size == 1 else page_size
    if not page_size or source.file.seek(0, os.SEEK_END) % page_size:
        raise ValueError("it is cut short, or there is more after its end")
    # The header's count is out of date while a log holds pages, or if a very old SQLite was the last to write.
    if header[24:28] == header[92:96] and not any(log.seek(0, os.SEEK_END) for log in source.companions.values()):
        source.file.seek(pages * page_size)
        if any(chunk.strip(b"\0") for chunk in chunks(source.file)):
            raise ValueError("there is more after its end")


@contextmanager
def opened_copy(file: IO[bytes], companions: Mapping[str, IO[bytes]]) -> Iterator[sqlite3.Connection]:
    """Opening a database may write to it and to the files beside it, so SQLite is only ever given a copy."""
    with tempfile.TemporaryDirectory(prefix="shadow-read-") as folder:
        path = os.path.join(folder, "copy")
        for suffix, original in {"": file, **companions}.items():
            if suffix != "-shm":  # an index of the log, which SQLite rebuilds
                with open(path + suffix, "wb") as copy:
                    original.seek(0)
                    shutil.copyfileobj(original, copy)
        with closing(sqlite3.connect(path)) as database:
            database.text_factory = decode
            database.execute("PRAGMA trusted_schema = OFF")
            yield database


def schema(database: sqlite3.Connection) -> dict[str, Json]:
    listed = "SELECT type, name, sql FROM sqlite_master WHERE sql NOT NULL AND name NOT GLOB 'sqlite_stat[1-4]'"
    found: dict[str, Json] = {f"{kind} {name}": sql for kind, name, sql in database.execute(listed)}
    for pragma in ("user_version", "application_id", "encoding"):
        found[f"pragma {pragma}"] = database.execute(f"PRAGMA {pragma}").fetchone()[0]
    return found


def tables(database: sqlite3.Connection) -> list[Table]:
    """Those that store rows. A virtual table keeps its own in ordinary tables, and has no page."""
    listed = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage AND name NOT GLOB 'sqlite_stat[1-4]'"
    found = []
    for (name,) in sorted(database.execute(listed)):
        columns = database.execute("SELECT name, pk FROM pragma_table_info(?)", (name,)).fetchall()
        key = [column for column, position in sorted(columns, key=lambda column: column[1]) if position]
        key = ["name"] if name == "sqlite_sequence" else key
        found.append(Table(name, tuple(column for column, _ in columns), tuple(key)))
    return found


def undeclared_rowid(database: sqlite3.Connection, table: Table) -> str | None:
    """A name that selects its rowid. None if it has none, or if that is its INTEGER PRIMARY KEY."""
    has_own_index = database.execute("SELECT 1 FROM pragma_index_list(?) WHERE origin = 'pk'", (table.name,)).fetchone()
    if table.key and not has_own_index:
        return None
    taken = {column.lower() for column in table.columns}
    if name := next((name for name in ("rowid", "_rowid_", "oid") if name not in taken), None):
        with suppress(sqlite3.OperationalError):  # it is WITHOUT ROWID
            database.execute(f"SELECT {name} FROM {_quoted(table.name)} LIMIT 0")
            return name
    return None


def last_rowid(database: sqlite3.Connection, table: Table) -> int:
    """The greatest of those that are not declared, or 0."""
    rowid = undeclared_rowid(database, table)
    return (rowid and database.execute(f"SELECT max({rowid}) FROM {_quoted(table.name)}").fetchone()[0]) or 0


def select(database: sqlite3.Connection, table: Table) -> sqlite3.Cursor:
    """In the order of the primary key. A table with none keeps the order in which it was filled."""
    columns = ", ".join(map(_quoted, table.columns))
    order = ", ".join(f"{_quoted(column)} COLLATE BINARY" for column in table.key)
    clause = f"ORDER BY {order}" if order else "NOT INDEXED"
    return database.execute(f"SELECT {columns} FROM {_quoted(table.name)} {clause}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
