"""Reads a recording.

meta.json    who recorded what, with which harness
ledger.tsv   id, PASS | SKIP | FAIL, reason, detail: one row for each cell that was tried
corpus.tsv   every cell of the corpus, with what judging it needs
cells/       normalized captures          raw/   the same before the rules
"""

import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_args

from shadow_oracle.model import tsv
from shadow_oracle.model.capture import Capture, State
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import REASONS, ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.store import cellfile, tables

FORMAT = 2
RESTORE = "restore it from version control, or record again"


def is_recording(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "meta.json")) and os.path.isfile(os.path.join(path, "ledger.tsv"))


def recordings_in(folder: str) -> list[str]:
    """Damaged ones too: passing over one could silently choose another."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    paths = [os.path.join(folder, name) for name in names if not name.startswith(".")]
    return [folder] if is_recording(folder) else list(filter(os.path.isdir, paths))


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


class Recording:
    skips_are_gaps = False
    # If its rows do not say what each cell's inputs were: in words, why it cannot be held to today's data.
    lacks_inputs: str | None = None

    def __init__(self, path: str, meta: dict[str, Json]) -> None:
        self.path = path
        self.meta = meta
        self.corpus: Mapping[str, CellInfo] = {}
        self.rows: Mapping[str, Row] = {}
        self._read_tables()

    def table(self, name: str, escaped: bool = True) -> Iterator[tuple[int, list[str]]]:
        try:
            with open(os.path.join(self.path, name), encoding="utf-8-sig", newline="\n") as file:
                for number, line in enumerate(file, 1):
                    if not line.isspace():
                        yield number, tsv.fields(line) if escaped else line.rstrip("\r\n").split("\t")
        except (OSError, UnicodeDecodeError) as problem:
            raise ShadowError(f"{self.path}/{name} cannot be read ({problem}); {RESTORE}") from None

    def corrupt(self, name: str, line: int, what: str) -> ShadowError:
        return ShadowError(f"{self.path}/{name}:{line}: {what}, so the recording is corrupt; {RESTORE}")

    def _read_ledger(self) -> dict[str, list[Any]]:
        ledger: dict[str, list[Any]] = {}
        for line, fields in self._rows_of("ledger.tsv", 4):
            if fields[1] not in get_args(State):
                raise self.corrupt("ledger.tsv", line, f'"{fields[1]}" is not PASS, SKIP or FAIL')
            if fields[1] == "SKIP" and fields[2] not in REASONS:
                raise self.corrupt("ledger.tsv", line, f'"{fields[2]}" is not a reason for not running')
            ledger[fields[0]] = fields
        return ledger

    def _rows_of(self, name: str, columns: int) -> Iterator[tuple[int, list[str]]]:
        """Each has all its columns, and begins with the id of a cell that no other row has."""
        lines: dict[str, int] = {}
        for line, fields in self.table(name):
            if len(fields) > columns or not fields[0]:
                raise self.corrupt(name, line, f"a row is a cell's id and at most {columns - 1} more fields")
            if line == 1 and fields[:2] == ["id", "family"]:
                continue
            if lines.setdefault(fields[0], line) != line:
                raise self.corrupt(name, line, f'"{fields[0]}" is already on line {lines[fields[0]]}')
            yield line, fields + [""] * (columns - len(fields))  # an editor may have trimmed the trailing tabs

    def _read_tables(self) -> None:
        ledger = self._read_ledger()
        corpus: dict[str, CellInfo] = {}
        rows: dict[str, Row] = {}
        for line, fields in self._rows_of("corpus.tsv", len(tables.CORPUS_COLUMNS)):
            cell_id = fields[0]
            if fields[3] not in ("3", "10"):
                raise self.corrupt("corpus.tsv", line, f'"{fields[3]}" is not the weight of a body')
            corpus[cell_id] = CellInfo(cell_id, fields[1], fields[2], int(fields[3]), bool(fields[4]), fields[5])
            if cell_id in ledger:
                try:
                    rows[cell_id] = Row._make((*ledger.pop(cell_id), *fields[6:8], *tables.listed_values(*fields[8:])))
                except ValueError:
                    raise self.corrupt("corpus.tsv", line, "its counts or remarks cannot be read") from None
        if ledger or len(corpus) != self.meta.get("corpus", len(corpus)):
            raise self.corrupt("corpus.tsv", len(corpus) + 1, "it has lost or gained cells")
        if self.meta["format"] == 1:
            rows = {cell_id: self._migrated(row) for cell_id, row in rows.items()}
        self.corpus, self.rows = corpus, rows

    def _migrated(self, row: Row) -> Row:
        """With the remarks that format 1 left to be worked out from the cell's file."""
        row = tables.from_format_1(row)
        with suppress(ValueError):  # a corrupt file is reported when its cell is judged
            if row.has_capture and (data := self.read(row.id)) is not None:
                capture = self.parse(row.id, data)
                is_meant = capture.is_refusal and cellfile.expects_status(data)
                return row._replace(remarks=row.remarks + capture.remarks(is_meant))
        return row

    def owes(self, cell_id: str) -> bool:
        return self.rows[cell_id].state == "PASS"

    def corpus_to_judge(self, candidate: Mapping[str, CellInfo]) -> dict[str, CellInfo]:
        """As a golden, with no data directory. The stricter weight holds, so an edit cannot lighten its promise."""
        return {
            cell_id: info._replace(body_weight=old.body_weight)
            if (old := self.corpus.get(cell_id)) and old.body_weight > info.body_weight
            else info
            for cell_id, info in candidate.items()
        }

    def revision_skew(self, other: "Recording") -> str | None:
        """Where one of two recordings `lacks_inputs`: why they are not comparable as wholes, if they are not."""
        return other.revision_skew(self) if other.lacks_inputs else None

    def require_writable(self) -> None:
        """Refuses a recording that this tool can read, but cannot add to or rebuild."""

    @property
    def observations_version(self) -> int:
        """Of its oldest cell; see `model.observations`."""
        return version if type(version := self.meta.get("observations")) is int else 1

    @property
    def has_raw(self) -> bool:
        return os.path.isdir(os.path.join(self.path, "raw"))

    def file(self, cell_id: str, folder: str = "cells") -> str:
        return f"{self.path}/{folder}/{cellfile.file_name(cell_id)}"

    def read(self, cell_id: str, folder: str = "cells") -> bytes | None:
        try:
            fd = os.open(self.file(cell_id, folder), os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            return None
        try:
            data = os.read(fd, 8192)
            if len(data) < 8192:
                return data
            with open(fd, "rb", closefd=False) as file:
                file.seek(0)
                return file.read()
        finally:
            os.close(fd)

    def as_written(self, cell_id: str) -> bytes | None:
        row = self.rows[cell_id]
        data = None if Remark(Kind.MISMATCH) in row.remarks else self.read(cell_id)
        return data if data is not None and checksum(data) == row.checksum else None

    def capture(self, cell_id: str, folder: str = "cells") -> Capture | None:
        data = self.read(cell_id, folder)
        try:
            return None if data is None else self.parse(cell_id, data)
        except ValueError as problem:
            raise ShadowError(f"{self.file(cell_id, folder)} is corrupt ({problem}); {RESTORE}") from None

    def raw(self, cell_id: str) -> Capture | None:
        return self.capture(cell_id, "raw")

    def parse(self, cell_id: str, data: bytes) -> Capture:
        stored_id, capture = cellfile.from_bytes(data)
        if stored_id not in (None, cell_id):
            raise ValueError(f'it holds the cell "{stored_id}"')
        return capture
