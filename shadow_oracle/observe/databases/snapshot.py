"""A database at one moment. Rows stay as their driver gave them, and only those that change are turned into JSON."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json


class Table(NamedTuple):
    key: tuple[str, ...]  # the columns of its primary key
    rows: Mapping[Hashable, Hashable]  # by what identifies each
    columns_of: Callable[[Any], dict[str, Json]]
    last_rowid: int = 0  # in SQLite, where that is no declared column


class Snapshot(NamedTuple):
    schema: Mapping[str, Json]
    tables: Mapping[str, Table]
    grants: frozenset[tuple[str, str]] = frozenset()  # in PostgreSQL; they are not compared


EMPTY = Snapshot({}, {})
NO_TABLE = Table((), {}, dict)


class RowCount:
    """Holds one snapshot to the limit on rows."""

    def __init__(self) -> None:
        self._left = limits.PROBED_ROWS

    def identified(self, rows: Iterable[tuple[Hashable, Hashable]]) -> dict[Hashable, Hashable]:
        """From pairs of a key and a row. Where there is no primary key, the row is its own, and repeats are counted."""
        found: dict[Hashable, Hashable] = {}
        repeats: Counter[Hashable] = Counter()
        for key, row in rows:
            if key in found:
                repeats[key] += 1
                key = ("repeat", repeats[key], key)
            found[key] = row
            if len(found) > self._left:
                raise ValueError(f"it has more than {limits.PROBED_ROWS} rows; choose tables with `only` or `except`")
        self._left -= len(found)
        return found
