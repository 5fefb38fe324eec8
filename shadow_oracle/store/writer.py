"""Writes a recording into a staging folder. `meta.json` comes last, and the folder takes its name only when whole."""

import os
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import TextIO

from shadow_oracle.model import exactjson, tsv
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.store import cellfile, updates
from shadow_oracle.store.atomic import Staging, write_new
from shadow_oracle.store.recording import FORMAT, PRIVATE, Recording, checksum, private_name
from shadow_oracle.store.tables import CORPUS_COLUMNS, corpus_fields

_OWN_NAMES = frozenset(
    {"meta.json", "ledger.tsv", "corpus.tsv", "cells", "raw", updates.FOLDER, "signature.json", ".DS_Store"}
)
_OF_THE_RUN = b'\n  "draws": '  # from here on, a raw file holds generated paths and measurements
_ATTRIBUTES = b"""\
# Git must not touch line endings here, and a merge must keep the rows of both branches.
* -text
*.tsv merge=union
raw/** linguist-generated
"""


class RecordingWriter(Staging):
    def __init__(self, target: str, *, replace: bool) -> None:
        super().__init__(target)
        self.replace = replace
        self._shown = target

    def __enter__(self) -> "RecordingWriter":
        super().__enter__()
        try:
            self._check_target()
        except BaseException:
            self.__exit__()
            raise
        for folder in ("cells", "raw"):
            os.mkdir(f"{self.path}/{folder}")
        return self

    def _check_target(self) -> None:
        if os.path.lexists(self.target) and not os.path.isdir(self.target):
            raise ShadowError(f"{self._shown} is a file; --out names a directory")
        names = set(os.listdir(self.target)) if os.path.isdir(self.target) else set()
        self._users_own = names - _OWN_NAMES
        names -= {".gitattributes"} if "corpus.tsv" in names else set()
        if names and not ({"meta.json", "ledger.tsv"} <= names or (names <= _OWN_NAMES and "corpus.tsv" in names)):
            raise ShadowError(f"{self._shown} holds files that are not a recording; choose a new or empty directory")
        if names and not self.replace:
            raise ShadowError(
                f"{self._shown} already holds a recording; --force replaces it, and `record --update` adds to it"
            )

    def write_cell(self, row: Row, raw: Capture | None, capture: Capture, expect: Mapping[str, Json] | None) -> Row:
        """Safe to call from workers. Gives the row with what the files add to it."""
        name = cellfile.file_name(row.id)
        data = cellfile.to_bytes(row.id, capture, expect)
        write_new(f"{self.path}/cells/{name}", data)
        if raw is not None:
            write_new(f"{self.path}/raw/{name}", cellfile.to_bytes(row.id, raw, raw=True))
        counts = tuple(sorted(capture.counts.items()))
        remarks = row.remarks + capture.remarks("status" in (expect or {}))
        return Row(*row[:5], checksum(data), capture.applied, counts, tuple(dict.fromkeys(remarks)))

    def read_cell(self, cell_id: str, folder: str = "cells") -> Capture:
        with open(f"{self.path}/{folder}/{cellfile.file_name(cell_id)}", "rb") as file:
            return cellfile.from_bytes(file.read())[1]

    def read_raw(self, cell_id: str) -> Capture:
        return self.read_cell(cell_id, "raw")

    def has_raw(self, cell_id: str) -> bool:
        return os.path.exists(f"{self.path}/raw/{cellfile.file_name(cell_id)}")

    def keep_private(self, cell_id: str, shared: Capture) -> None:
        """Moves the cell's raw capture out of git's sight, and puts `shared` in its place. Workers may call it."""
        path, data = f"{self.path}/raw/{cellfile.file_name(cell_id)}", cellfile.to_bytes(cell_id, shared, raw=True)
        os.rename(path, f"{self._private_folder()}/{private_name(data)}")
        write_new(path, data)

    def _private_folder(self) -> str:
        os.makedirs(folder := f"{self.path}/raw/{PRIVATE}", exist_ok=True)
        write_new(f"{folder}/.gitignore", b"# Captures with live tokens.\n*\n")
        return folder

    def keep_unchanged_raw(self, rows: Mapping[str, Row]) -> None:
        """Where a cell did just what it did before, the clock and the paths of its run make no change for git."""
        for cell_id, row in rows.items() if os.path.isdir(f"{self.target}/raw") else ():
            name = cellfile.file_name(cell_id)
            with suppress(FileNotFoundError):
                if not row.applied and checksum(_read(f"{self.target}/cells/{name}")) == row.checksum:
                    old, new = _read(f"{self.target}/raw/{name}"), _read(f"{self.path}/raw/{name}")
                    if old != new and old.partition(_OF_THE_RUN)[0] == new.partition(_OF_THE_RUN)[0]:
                        write_new(f"{self.path}/raw/{name}", old)

    def discard_cell(self, cell_id: str) -> None:
        for folder in ("cells", "raw"):
            os.unlink(f"{self.path}/{folder}/{cellfile.file_name(cell_id)}")

    def carry_over(self, source: Recording, cell_id: str, folders: Iterable[str] = ("cells", "raw")) -> None:
        for folder in folders:
            data = source.read(cell_id, folder)
            if data is not None:
                write_new(f"{self.path}/{folder}/{cellfile.file_name(cell_id)}", data)
            elif folder == "cells" and source.rows[cell_id].has_capture:
                raise ShadowError(f'{source.file(cell_id)} is gone; restore it, or record "{cell_id}" again')
        if os.path.isdir(f"{source.path}/raw/{PRIVATE}") and os.path.exists(private := source.private_file(cell_id)):
            write_new(f"{self._private_folder()}/{os.path.basename(private)}", _read(private))

    def finish(
        self,
        meta: Mapping[str, Json],
        corpus: Iterable[CellInfo],
        rows: Mapping[str, Row],
        earlier: Recording | None = None,
        recorded: Collection[str] = (),
    ) -> None:
        """For an update, `earlier` is the recording that it adds to, and `recorded` the cells that it ran."""
        listed: dict[str, None] = {}
        with self._text("ledger.tsv") as ledger, self._text("corpus.tsv") as table:
            table.write(tsv.row(CORPUS_COLUMNS))
            for cell in corpus:
                row = rows.get(cell.id)
                if row is not None:
                    ledger.write(tsv.row(row[:4]))
                table.write(tsv.row(corpus_fields(cell, row)))
                listed[cell.id] = None
        with os.scandir(f"{self.path}/raw") as entries:
            if next(entries, None) is None:
                os.rmdir(f"{self.path}/raw")
        for name in self._users_own:
            _copy(os.path.join(self.target, name), os.path.join(self.path, name))
        if ".gitattributes" not in self._users_own and not self.is_disposable:
            write_new(f"{self.path}/.gitattributes", _ATTRIBUTES)
        whole = {"format": FORMAT, **meta, "corpus": len(listed), "recorded": len(rows)}
        whole["format"] = FORMAT  # `meta` may have come from a recording in an older one
        if earlier is None or not self._add_update(earlier, whole, listed, recorded):
            write_new(f"{self.path}/meta.json", exactjson.to_bytes(exactjson.pretty(whole) + "\n"))
        self.commit()

    def _add_update(
        self, earlier: Recording, meta: Mapping[str, Json], listed: Collection[str], recorded: Collection[str]
    ) -> bool:
        """Leaves `meta.json` as it was, if a file in `updates/` can say all that is new."""
        added = [cell_id for cell_id in listed if cell_id not in earlier.corpus]
        if earlier.needs_mending or len(listed) != len(earlier.corpus) + len(added):
            return False
        if (update := updates.between(len(earlier.updates) + 1, earlier.meta, meta, added, recorded)) is None:
            return False
        os.mkdir(f"{self.path}/{updates.FOLDER}")
        for each in (*earlier.updates, update):
            write_new(f"{self.path}/{updates.FOLDER}/{each.file_name}", each.to_bytes())
        write_new(f"{self.path}/meta.json", _read(f"{earlier.path}/meta.json"))
        return True

    def _text(self, name: str) -> TextIO:
        return open(f"{self.path}/{name}", "w", encoding="utf-8", newline="\n")


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _copy(source: str, target: str) -> None:
    """A note or a .gitattributes that someone keeps in a recording survives its replacement."""
    import shutil

    if os.path.isdir(source) and not os.path.islink(source):
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)
