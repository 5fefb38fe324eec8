"""Reads a recording.

meta.json    who recorded what, with which harness
ledger.tsv   id, PASS | SKIP | FAIL, reason, detail: one row for each cell that was tried
corpus.tsv   every cell of the corpus, with what judging it needs
cells/       normalized captures          raw/   the same before the rules
updates/     what each `record --update` since has added to meta.json

A recording is kept in git, where a merge keeps the rows of both branches. That is right when each added cells. When one
recorded a cell again, the cell has two rows, and the one that fits its file holds. What that cannot settle is an
error, which `record --update` mends.
"""

import hashlib
import os
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, get_args
from weakref import WeakValueDictionary

from shadow_oracle.model import tsv
from shadow_oracle.model.capture import STAND_INS, WITHHELD, Capture, State
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import REASONS, ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.store import cellfile, tables, updates

FORMAT = 2
RESTORE = "restore it from version control, or record again"
PRIVATE = ".private"  # in raw/: the true captures behind those that have stand-ins, which git is told to ignore
_MEND = "if two branches were merged here, `shadow record --update` with the golden's binary mends it"
_CONFLICT_MARKS = ("<<<<<<< ", "||||||| ", "=======", ">>>>>>> ")
_CHECKSUM = tables.CORPUS_COLUMNS.index("checksum")
_STATES = {state: state for state in get_args(State)}  # so that all rows share one copy of each
_WEIGHTS = {"3": 3, "10": 10}
_MISMATCH = Remark(Kind.MISMATCH)
_by_tables: "WeakValueDictionary[str, Recording]" = WeakValueDictionary()  # those that are open
_TableRow = tuple[int, list[str], bool]


def is_recording(path: str) -> bool:
    return os.path.isfile(os.path.join(path, "meta.json")) and os.path.isfile(os.path.join(path, "ledger.tsv"))


def recordings_in(folder: str) -> list[str]:
    """Damaged ones too: passing over one could silently choose another."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    paths = [os.path.join(folder, name) for name in names if not name.startswith(".")]
    return [folder] if is_recording(folder) else list(filter(os.path.isdir, paths))


def checksum(data: bytes) -> str:
    return f"{zlib.crc32(data):08x}"


def private_name(shared: bytes) -> str:
    """Made from the file that it stands behind, so one that a pull or a checkout has left behind is never read."""
    return hashlib.sha256(shared.replace(b"\r\n", b"\n")).hexdigest()[:32] + ".json"


def _numbered_rows(text: str, escaped: bool = True) -> Iterator[tuple[int, list[str]]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line and not line.isspace():
            yield number, tsv.fields(line) if escaped and "\\" in line else line.rstrip("\r").split("\t")


class Recording:
    skips_are_gaps = False
    # If its rows do not say what each cell's inputs were: in words, why it cannot be held to today's data.
    lacks_inputs: str | None = None

    def __init__(self, path: str, meta: dict[str, Json], to_mend: bool = False) -> None:
        self.path = path
        try:
            self.updates = updates.read(path)
        except ValueError as problem:
            raise ShadowError(f"{path}/{problem}; {RESTORE}") from None
        self.meta = updates.folded(meta, self.updates)
        self.corpus: Mapping[str, CellInfo] = {}
        self.rows: Mapping[str, Row] = {}
        self._to_mend = to_mend
        self.needs_mending = False
        self._rests_on_tables_alone = not self.updates and not to_mend and meta.get("format") == FORMAT
        self._read_tables()

    def table(self, name: str, escaped: bool = True) -> Iterator[tuple[int, list[str]]]:
        return _numbered_rows(self._text(name), escaped)

    def _text(self, name: str) -> str:
        try:
            with open(os.path.join(self.path, name), encoding="utf-8-sig", newline="\n") as file:
                return file.read()
        except (OSError, UnicodeDecodeError) as problem:
            raise ShadowError(f"{self.path}/{name} cannot be read ({problem}); {RESTORE}") from None

    def corrupt(self, name: str, line: int, what: str) -> ShadowError:
        return ShadowError(f"{self.path}/{name}:{line}: {what}, so the recording is corrupt; {RESTORE}")

    def _doubt(self, place: str, what: str) -> None:
        if not self._to_mend:
            raise ShadowError(f"{self.path}/{place}: {what}, so the recording is corrupt; {_MEND}; otherwise {RESTORE}")
        self.needs_mending = True

    def _read_ledger(self, text: str) -> dict[str, list[Any]]:
        ledger: dict[str, list[Any]] = {}
        for line, fields, is_in_doubt in self._rows_of("ledger.tsv", text, 4):
            if fields[1] not in _STATES:
                raise self.corrupt("ledger.tsv", line, f'"{fields[1]}" is not PASS, SKIP or FAIL')
            if fields[1] == "SKIP" and fields[2] not in REASONS:
                raise self.corrupt("ledger.tsv", line, f'"{fields[2]}" is not a reason for not running')
            if not is_in_doubt:
                ledger[fields[0]] = fields
        return ledger

    def _rows_of(self, name: str, text: str, columns: int) -> Iterator[_TableRow]:
        """One for each cell, with all its columns, and whether another row leaves it in doubt."""
        rows: dict[str, _TableRow] = {}
        for line, fields in _numbered_rows(text):
            if len(fields) == columns and line > 1 and fields[0] and fields[0] not in rows:  # as nearly all are
                rows[fields[0]] = line, fields, False
                continue
            if len(fields) > columns or not fields[0]:
                raise self.corrupt(name, line, f"a row is a cell's id and at most {columns - 1} more fields")
            if len(fields) == 1 and fields[0].startswith(_CONFLICT_MARKS):
                self._doubt(f"{name}:{line}", "git marked a conflict")
            elif line > 1 or fields[:2] != ["id", "family"]:
                row = line, fields + [""] * (columns - len(fields)), False  # an editor may have trimmed the last tabs
                rows[fields[0]] = self._either(name, rows[fields[0]], row) if fields[0] in rows else row
        return iter(rows.values())

    def _either(self, name: str, first: _TableRow, second: _TableRow) -> _TableRow:
        cell_id, self._rests_on_tables_alone = first[1][0], False
        if name == "corpus.tsv" and not first[2] and (data := self.read(cell_id)) is not None:
            fitting = [row for row in (first, second) if row[1][_CHECKSUM] == checksum(data.replace(b"\r\n", b"\n"))]
            if len(fitting) == 1:
                return fitting[0]
        self._doubt(f"{name}:{second[0]}", f'"{cell_id}" is already on line {first[0]}')
        return first[0], first[1], True

    def _read_tables(self) -> None:
        """The two sides of a passing run mostly have the same tables, and then share what was made of them."""
        texts = self._text("ledger.tsv"), self._text("corpus.tsv")
        key = repr([self.meta.get("corpus"), *(hashlib.sha256(text.encode()).digest() for text in texts)])
        if self._rests_on_tables_alone and (twin := _by_tables.get(key)) is not None:
            self.corpus, self.rows = twin.corpus, twin.rows
            return
        self._parse_tables(*texts)
        if self._rests_on_tables_alone:
            _by_tables[key] = self

    def _parse_tables(self, ledger_text: str, corpus_text: str) -> None:
        ledger = self._read_ledger(ledger_text)
        corpus: dict[str, CellInfo] = {}
        rows: dict[str, Row] = {}
        for line, fields, is_in_doubt in self._rows_of("corpus.tsv", corpus_text, len(tables.CORPUS_COLUMNS)):
            cell_id, family, plane, weight, reference, unit, inputs, crc, applied, counts, remarks = fields
            if weight not in _WEIGHTS:
                raise self.corrupt("corpus.tsv", line, f'"{weight}" is not the weight of a body')
            corpus[cell_id] = CellInfo(cell_id, sys.intern(family), plane, _WEIGHTS[weight], bool(reference), unit)
            if (in_ledger := ledger.pop(cell_id, None)) and not is_in_doubt:
                _, state, reason, detail = in_ledger
                try:
                    listed = tables.listed_values(applied, counts, remarks)
                    rows[cell_id] = Row(cell_id, _STATES[state], reason, detail, inputs, crc, *listed)
                except ValueError:
                    raise self.corrupt("corpus.tsv", line, "its counts or remarks cannot be read") from None
        if ledger or len(corpus) != self.meta.get("corpus", len(corpus)):
            self._doubt(f"corpus.tsv:{len(corpus) + 1}", "it has lost or gained cells")
        for update in self.updates:
            if update.step.get("binary_sha256") != self.meta.get("binary_sha256"):
                self._doubt(f"{updates.FOLDER}/{update.file_name}", "it adds cells that another binary recorded")
                rows = {cell_id: row for cell_id, row in rows.items() if cell_id not in update.recorded}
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
        data = None if _MISMATCH in row.remarks else self.read(cell_id)
        return data if data is not None and checksum(data) == row.checksum else None

    def capture(self, cell_id: str, folder: str = "cells") -> Capture | None:
        data = self.read(cell_id, folder)
        try:
            return None if data is None else self.parse(cell_id, data)
        except ValueError as problem:
            raise ShadowError(f"{self.file(cell_id, folder)} is corrupt ({problem}); {RESTORE}") from None

    def raw(self, cell_id: str) -> Capture | None:
        """With its true tokens on the machine that recorded it, and with stand-ins anywhere else."""
        raw = self.capture(cell_id, "raw")
        if raw is not None and raw.measured.keys() & {STAND_INS, WITHHELD}:
            with suppress(OSError, ValueError), open(self.private_file(cell_id), "rb") as file:
                return self.parse(cell_id, file.read())
        return raw

    def private_file(self, cell_id: str) -> str:
        return f"{self.path}/raw/{PRIVATE}/{private_name(self.read(cell_id, 'raw') or b'')}"

    def parse(self, cell_id: str, data: bytes) -> Capture:
        stored_id, capture = cellfile.from_bytes(data)
        if stored_id not in (None, cell_id):
            raise ValueError(f'it holds the cell "{stored_id}"')
        return capture
