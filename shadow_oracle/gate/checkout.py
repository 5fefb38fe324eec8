"""What git does to a data directory. Whatever a clone would lack is kept, or else named.

Git drops empty folders, the files that it is told to ignore, and all of a mode but one bit. A cell that ran with one of
those and is replayed without it would show a change that is not the product's.
"""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from shadow_oracle.config.digests import NOT_CONTENT
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.disk import which
from shadow_oracle.model import remarks
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import listing
from shadow_oracle.model.inputs import EMPTY_FOLDER_MARK
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.text import fingerprint
from shadow_oracle.sandbox import process

_GIT_SECONDS = 20
_MOST_NAMED = 3
_MARK = b"Git keeps no empty folder. A cell that stages this one gets it without this file.\n"


class Layouts:
    """What the digests of a cell's files leave out: which of them are executable, and which folders are empty."""

    def __init__(self, product: Product) -> None:
        self._settings = product.settings
        self._facts: dict[str, list[str]] = {}
        self._words: dict[tuple[str, ...], str] = {}

    def noted(self, cells: Iterable[Cell], rows: Mapping[str, Row]) -> dict[str, Row]:
        """The rows, with the layout as a remark on those whose cells use files."""
        noted = dict(rows)
        for cell in cells:
            if (words := self._in_words(cell)) is not None:
                row = rows[cell.id]
                noted[cell.id] = row._replace(remarks=_with_layout(row.remarks, words))
        return noted

    def moved(self, cell: Cell, row: Row | None) -> str | None:
        """In words, if the cell's files were laid out otherwise when the row was recorded."""
        if row is None or not row.remarks or not (recorded := remarks.texts([row], Kind.LAYOUT)):
            return None
        then, now = (words or "nothing executable or empty" for words in (recorded[0], self._in_words(cell)))
        return None if then == now else f"the layout of its files (recorded with {then}; now {now})"

    def _in_words(self, cell: Cell) -> str | None:
        service, data = self._settings.services.get(cell.service or ""), self._settings.data
        if not (paths := cell.uses + (service.uses if service else ())):
            return None
        if paths not in self._words:
            self._words[paths] = self._described(paths, data)
        return self._words[paths]

    def _described(self, paths: tuple[str, ...], data: str) -> str:
        for path in paths:
            if path not in self._facts:
                self._facts[path] = [f"the {kind} {os.path.relpath(at, data)}" for kind, at in _layout(path)]
        facts = sorted({fact for path in paths for fact in self._facts[path]})
        digest = f" ({fingerprint(facts, 6)})" if len(facts) > _MOST_NAMED else ""
        return " ".join(listing(facts, _MOST_NAMED).splitlines()) + digest


@lru_cache(maxsize=256)  # many rows can share one value
def _with_layout(earlier: tuple[Remark, ...], words: str) -> tuple[Remark, ...]:
    return *earlier, Remark(Kind.LAYOUT, words)


def _layout(path: str) -> Iterator[tuple[str, str]]:
    if os.path.isfile(path) and os.stat(path).st_mode & 0o100:
        yield "executable", path
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name not in NOT_CONTENT]
        files = [os.path.join(folder, name) for name in names if name not in NOT_CONTENT]
        if not folders and not files:
            yield "empty folder", folder
        yield from (("executable", file) for file in files if os.lstat(file).st_mode & 0o170100 == 0o100100)


def _keep_empty_folders(paths: Iterable[str], data: str) -> list[str]:
    """Puts a mark in each empty folder at or below `paths`, and gives those folders."""
    marked = []
    for path in paths:
        for folder, folders, names in os.walk(path) if path.startswith(data + os.sep) else ():
            if not folders and not names:
                with suppress(OSError), open(os.path.join(folder, EMPTY_FOLDER_MARK), "xb") as file:
                    file.write(_MARK)
                    marked.append(folder)
            folders[:] = [name for name in folders if name not in NOT_CONTENT]
    return marked


def prepare_for_git(
    data: str, paths: Iterable[str], staged_paths: Iterable[str], recording: str | None = None
) -> Iterator[str]:
    """Keeps what can be kept of the files that cells use, and names the rest. Each item is a sentence for the user."""
    used, staged = set(paths), set(staged_paths)
    # A program that reads a folder where it lies would see the mark.
    if marked := _keep_empty_folders(sorted(staged & used), data):
        yield f"Git keeps no empty folder, so there is now a {EMPTY_FOLDER_MARK} to commit in {_named(marked)}."
    if empty := [at for path in sorted(used - staged) for kind, at in _layout(path) if kind == "empty folder"]:
        yield f"Git keeps no empty folder, so a clone will lack {_named(empty)}. Stage it with `files` instead."
    if used or recording:
        yield from _ignored_by_git(data, used, recording)


def _ignored_by_git(data: str, paths: Collection[str], recording: str | None) -> Iterator[str]:
    """Silent outside a repository, and where the data directory as a whole is ignored."""
    if which("git") is None or _git(data, "check-ignore", "-q", ".")[0] != 1:
        return
    ignored = _untracked(data, "--ignored")
    nested = [path for path in _untracked(data) if path.endswith("/") and _is_among(path, paths)]
    if lost := [path for path in ignored if _is_among(path, paths) and NOT_CONTENT.isdisjoint(path.split("/"))]:
        yield (
            f"Git ignores {_named(lost)}, so the cells cannot be replayed in a clone. "
            "Commit it with `git add --force`, or delete it if no cell needs it."
        )
    if nested:
        yield f"Git takes {_named(nested)} for a repository of its own, and a clone will lack it. Remove its .git."
    top = os.path.abspath(recording) if recording else None
    below = (os.path.relpath(path, top) for path in ignored if top and _is_among(path, [top]))
    parts = {part for part in below if "/." not in f"/{part}"}
    if top and parts and not {"meta.json", "ledger.tsv"} <= parts:  # else it is kept out of git on purpose
        names = sorted({part.partition("/")[0] + "/" * ("/" in part) for part in parts})
        loss = "`mutate` and `renormalize` need" if names == ["raw/"] else "`replay` needs"
        why = _git(data, "check-ignore", "-v", os.path.join(top, min(parts)))[1].partition("\t")[0]
        yield f"Git ignores {listing(names)} in {shown_path(top)}, which {loss} in a clone. Remove the line {why}."


def _untracked(data: str, *options: str) -> list[str]:
    printed = _git(data, "ls-files", "-z", "--others", "--exclude-standard", *options)[1]
    return [os.path.join(data, name) for name in printed.split("\0") if name]


def _is_among(path: str, tops: Collection[str]) -> bool:
    path = path.rstrip("/")
    return bool(path) and (path in tops or _is_among(path.rpartition("/")[0], tops))


def _git(folder: str, *words: str) -> tuple[int, str]:
    printed = bytearray()
    try:
        done = process.run_command(["git", *words], folder, _GIT_SECONDS, on_stdout=printed.extend)
    except TimeoutError:
        return -1, ""
    return (done.status if isinstance(done.status, int) else -1), os.fsdecode(bytes(printed))


def _named(paths: Iterable[str]) -> str:
    return listing(map(shown_path, paths))
