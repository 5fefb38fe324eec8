"""Finds what readers leave out and a program may still depend on: the order of members, and undeclared rowids.

Either may differ between two good builds, so neither is compared, and a normalized capture holds neither. They are
taken from the raw bytes instead, to warn where the two sides differ.
"""

import io
import tarfile
import zipfile
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import IO, NamedTuple

from shadow_oracle.model.content import OwnReader
from shadow_oracle.model.errors import Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode
from shadow_oracle.readers import sqlite
from shadow_oracle.readers.captures import COMPANION_SUFFIXES
from shadow_oracle.readers.table import HEAD_BYTES, Reader, recognized
from shadow_oracle.readers.unpacking import Source, Unpacking, chunks

_READERS = ("zip", "tar", "sqlite")
_Numbers = Mapping[Hashable, tuple[int, ...]]


class Positions(NamedTuple):
    """Of one archive's members by name, or of one table's rows by key."""

    reader: str
    place: str  # in words
    numbers: _Numbers

    def differs_from(self, other: "Positions") -> bool:
        """Only in what both have, since the rest was compared."""
        common = [key for key in self.numbers if key in other.numbers]
        if self.reader == "sqlite":
            return any(self.numbers[key] != other.numbers[key] for key in common)
        return self._orders(common) != other._orders(common)

    def _orders(self, names: list[Hashable]) -> list[list[Hashable]]:
        """By each of a member's numbers."""
        columns = zip(*(self.numbers[name] for name in names), strict=True)
        return [[names[at] for at in sorted(range(len(names)), key=column.__getitem__)] for column in columns]


def positions_in(value: Json) -> list[Positions]:
    """Of every file and body in the classes of a raw capture, however they nest."""
    found = []
    for source in _sources(value, ""):
        search = _Search()
        with suppress(Unrunnable):  # no reader opened what needs a missing extra
            search.read(source)
        found += search.found
    return found


def _sources(value: Json, name: str, beside: Mapping[str, IO[bytes]] = {}) -> Iterator[Source]:
    if isinstance(value, str):
        if _may_hold_positions(encode(value[:HEAD_BYTES]), name):
            yield Source(io.BytesIO(encode(value)), name, "", beside)
    elif isinstance(value, list):
        for item in value:
            yield from _sources(item, name)
    elif isinstance(value, dict):
        for key, item in sorted(value.items()):
            if isinstance(item, dict) and "content" in item:  # a file
                logs = {suffix: _content(value.get(key + suffix)) for suffix in COMPANION_SUFFIXES}
                yield from _sources(item["content"], key, {suffix: log for suffix, log in logs.items() if log})
            elif key != "json":
                yield from _sources(item, name)


def _content(file: Json) -> IO[bytes] | None:
    is_stored = isinstance(file, dict) and isinstance(file.get("content"), str)
    return io.BytesIO(encode(file["content"])) if is_stored else None


def _may_hold_positions(head: bytes, name: str) -> bool:
    reader = recognized(head, name)
    return reader is not None and (reader.name in _READERS or reader.is_compression)


class _Search(Unpacking):
    """Opens containers under the usual limits, but only the members that are containers too."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[Positions] = []

    def _run(self, reader: Reader | OwnReader, source: Source) -> Json:
        if reader.name == "zip":
            self._zip(source)
        elif reader.name == "tar":
            self._tar(source)
        elif reader.name == "sqlite":
            self._sqlite(source)
        elif isinstance(reader, Reader) and reader.is_compression:
            super()._run(reader, source)

    def _place(self) -> str:
        """A compressed file and what it unpacks to are one place."""
        inner = [name for outer, name in pairwise(self._inside) if name and not outer.startswith(f"{name}.")]
        return " in ".join([*reversed(inner), self._inside[0] or "the body"])

    def _zip(self, source: Source) -> None:
        with zipfile.ZipFile(source.file) as archive:
            listed = archive.infolist()
            # Some programs go by the index, and some by where each member lies.
            numbers: _Numbers = {info.filename: (number, info.header_offset) for number, info in enumerate(listed)}
            self.found.append(Positions("zip", self._place(), numbers))
            for info in sorted(listed, key=lambda info: info.filename):
                with archive.open(info) as data:
                    self._look_into(data, info.filename)

    def _tar(self, source: Source) -> None:
        with tarfile.open(fileobj=source.file, mode="r:", encoding="utf-8") as archive:
            listed = archive.getmembers()
            self.found.append(Positions("tar", self._place(), {info.name: (info.offset,) for info in listed}))
            for info in sorted(listed, key=lambda info: info.name):
                if info.isreg() and (data := archive.extractfile(info)):
                    self._look_into(data, info.name)

    def _look_into(self, data: IO[bytes], name: str) -> None:
        if _may_hold_positions(data.read(HEAD_BYTES), name):
            data.seek(0)
            self.member(chunks(data), name)

    def _sqlite(self, source: Source) -> None:
        with sqlite.opened_copy(source.file, source.companions) as database:
            for table in sqlite.tables(database):
                if rowid := sqlite.undeclared_rowid(database, table):
                    rows = sqlite.select(database, table._replace(columns=(rowid, *table.key)))
                    numbers: _Numbers = {row[1:] or number: row[:1] for number, row in enumerate(rows)}
                    self.found.append(Positions("sqlite", f'the table "{table.name}" in {self._place()}', numbers))
