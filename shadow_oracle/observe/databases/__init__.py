"""The `database` probe: the rows that a cell added, changed and deleted, and the schema that it left.

The whole database is read before the cell and after it, and the two are compared by primary key. A changed row is given
whole, as it was and as it is, since which of its columns changed may itself be noise: a time in seconds moves only in
some runs. The schema is given whole too, so that what a release does to it while booting is compared.
"""

from collections.abc import Iterator

from shadow_oracle.model import limits
from shadow_oracle.model.content import marked
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.settings import ProbeSpec
from shadow_oracle.model.text import encode, sealed
from shadow_oracle.observe.databases.snapshot import EMPTY, NO_TABLE, Snapshot, Table
from shadow_oracle.observe.probes import Probe
from shadow_oracle.sandbox.services.service import Service

_SQLITE = "sqlite:///"


class Rows(Probe):
    has_baseline = True

    def __init__(self, name: str, spec: ProbeSpec, service: Service) -> None:
        super().__init__(name, spec, service)
        self._before = self._now = EMPTY
        self._change: Json = {}
        self._left_out: list[str] = []  # what else moved between the two, in words
        self._began_with_rows: bool | None = None  # not known until the first baseline
        self._url: str = service.context.fill(spec.database)
        self._is_sqlite = self._url.startswith(_SQLITE)
        if self._is_sqlite:
            from shadow_oracle.observe.databases.sqlite import SqliteFile

            self._file = SqliteFile(service.context.path_of(self._url.removeprefix(_SQLITE)))
            self.files = self._file.paths

    def _refresh(self) -> None:
        if self._is_sqlite:
            snapshot = self._file.snapshot(self._wants)
        else:
            from shadow_oracle.observe.databases import postgresql

            snapshot = postgresql.snapshot(self._url, self._wants, self.service.context.remaining())
        if snapshot is None:
            self._note_lack()
        self._now = snapshot or EMPTY
        self.is_unmatched = bool(self._now.schema and self.spec.only and not self._now.tables)
        self._change = _change(self._before, self._now)
        self._left_out = list(_left_out(self._before, self._now))

    def _wants(self, table: str) -> bool:
        return self._keeps([table])

    def change(self) -> Json:
        return self._change

    def has_seen_something(self) -> bool:
        return any(content["json"] for content in self._change.values())

    def has_moved(self) -> bool:
        before = self._now
        self.read()
        return self._now is not before and (self.has_seen_something() or self._now.schema != before.schema)

    def advance(self) -> None:
        if self._began_with_rows is None:
            self._began_with_rows = any(table.rows for table in self._now.tables.values())
        self._before = self._now

    def remarks(self) -> list[Remark]:
        found = super().remarks()
        found += [
            Remark(Kind.CAUTION, f'{what}, which the probe "{self.name}" does not compare') for what in self._left_out
        ]
        if self.service.context.cell.driver.boots_service:  # then it took no baseline, and every row counts as added
            return [*found, Remark(Kind.BOOTED, self.name)]
        return [*found, *([Remark(Kind.SEEDED, self.name)] if self._began_with_rows else [])]


def _change(before: Snapshot, after: Snapshot) -> Json:
    if not before.schema and not after.schema:
        return {}
    changes, keys = {}, {}
    for name in sorted(before.tables.keys() | after.tables.keys()):
        old, new = before.tables.get(name, NO_TABLE), after.tables.get(name, NO_TABLE)
        if old.rows != new.rows and (found := _changed_rows(old, new)):
            changes[name] = found
        if key := new.key or old.key:
            keys[name] = list(key)
    return marked("database", {"schema": after.schema, "keys": keys, "json": changes})


def _left_out(before: Snapshot, after: Snapshot) -> Iterator[str]:
    """SQLite gives each new row the next rowid. Any other says something that the rows do not."""
    for name, new in after.tables.items():
        old = before.tables.get(name, NO_TABLE)
        rise = new.last_rowid - old.last_rowid
        if rise > 0 and rise > sum(old.rows.get(identity) != row for identity, row in new.rows.items()):
            yield f'the table "{name}" got rowids that do not follow from its rows'
    if before.grants != after.grants:
        yield "grants changed"


def _changed_rows(old: Table, new: Table) -> Json:
    added = [row for identity, row in new.rows.items() if identity not in old.rows]
    deleted = [row for identity, row in old.rows.items() if identity not in new.rows]
    changed = [(old.rows[identity], row) for identity, row in new.rows.items() if old.rows.get(identity, row) != row]
    found = {
        "added": [new.columns_of(row) for row in added],
        "changed": [{"from": old.columns_of(was), "to": new.columns_of(now)} for was, now in changed],
        "deleted": [old.columns_of(row) for row in deleted],
    }
    return {kind: _within_limit(rows) for kind, rows in found.items() if rows}


def _within_limit(rows: list[Json]) -> Json:
    return rows if sum(map(len, rows)) <= limits.READ_VALUES else sealed(encode(dumps(rows, sort=True)))
