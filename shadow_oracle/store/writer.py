"""Writes a recording into a staging folder. `meta.json` comes last, and the folder takes its name only when whole."""

import os
from collections.abc import Iterable, Mapping
from typing import TextIO

from shadow_oracle.model import exactjson, tsv
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.store import cellfile
from shadow_oracle.store.atomic import Staging, write_new
from shadow_oracle.store.recording import FORMAT, Recording, checksum
from shadow_oracle.store.tables import CORPUS_COLUMNS, corpus_fields

_OWN_NAMES = frozenset({"meta.json", "ledger.tsv", "corpus.tsv", "cells", "raw", "signature.json", ".DS_Store"})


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
        counts, remarks = (
            tuple(sorted(capture.counts.items())),
            row.remarks + capture.remarks("status" in (expect or {})),
        )
        return Row(*row[:5], checksum(data), capture.applied, counts, tuple(dict.fromkeys(remarks)))

    def read_cell(self, cell_id: str, folder: str = "cells") -> Capture:
        with open(f"{self.path}/{folder}/{cellfile.file_name(cell_id)}", "rb") as file:
            return cellfile.from_bytes(file.read())[1]

    def read_raw(self, cell_id: str) -> Capture:
        return self.read_cell(cell_id, "raw")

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

    def finish(self, meta: Mapping[str, Json], corpus: Iterable[CellInfo], rows: Mapping[str, Row]) -> None:
        listed = 0
        with self._text("ledger.tsv") as ledger, self._text("corpus.tsv") as table:
            table.write(tsv.row(CORPUS_COLUMNS))
            for cell in corpus:
                row = rows.get(cell.id)
                if row is not None:
                    ledger.write(tsv.row(row[:4]))
                table.write(tsv.row(corpus_fields(cell, row)))
                listed += 1
        with os.scandir(f"{self.path}/raw") as entries:
            if next(entries, None) is None:
                os.rmdir(f"{self.path}/raw")
        for name in self._users_own:
            _copy(os.path.join(self.target, name), os.path.join(self.path, name))
        whole = {"format": FORMAT, **meta, "corpus": listed, "recorded": len(rows)}
        whole["format"] = FORMAT  # `meta` may have come from a recording in an older one
        write_new(f"{self.path}/meta.json", exactjson.to_bytes(exactjson.pretty(whole) + "\n"))
        self.commit()

    def _text(self, name: str) -> TextIO:
        return open(f"{self.path}/{name}", "w", encoding="utf-8", newline="\n")


def _copy(source: str, target: str) -> None:
    """A note or a .gitattributes that someone keeps in a recording survives its replacement."""
    import shutil

    if os.path.isdir(source) and not os.path.islink(source):
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target, follow_symlinks=False)
