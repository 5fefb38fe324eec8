"""Finds out which of the files around a call it reads, by running it once more in a copy of them.

Each copy is given an old access time, which the system moves when the file is read, the folder listed or the link
followed. That needs no tracing and no privileges. It cannot see a call that only asks whether a file exists; the check
against the origin catches that. Most calls of a suite have nearly the same files around them, so each worker keeps its
copy and changes only what differs.
"""

import os
import stat
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.importers.harvest.layout import BIN, WORK, Layout
from shadow_oracle.importers.harvest.listener import Call
from shadow_oracle.importers.harvest.source import Job
from shadow_oracle.importers.harvest.surroundings import Entry, Surroundings
from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.text import decode, encode
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.filetree import STAGED_AT
from shadow_oracle.sandbox.site import remove_tree

_UNREAD = 1  # an access time
_FOLDER = Entry("dir", 0o755, None, STAGED_AT[1] * 10**9)


class Use(NamedTuple):
    """What a call did with the files around it, by their paths in the suite."""

    read: frozenset[str] = frozenset()  # files that it read, folders that it listed and links that it followed
    written: frozenset[str] = frozenset()  # created, changed or deleted


def timeout_of(call: Call) -> float:
    """With room for a slower machine, in whole minutes so that it is the same from one harvest to the next."""
    return limits.CELL_SECONDS if call.seconds < limits.CELL_SECONDS / 5 else 60 * (1 + call.seconds // 12)


def notes_reading(folder: str) -> bool:
    """Not so on a file system that is mounted with `noatime`."""
    with open(path := f"{folder}/canary", "w+b", buffering=0) as file:
        file.write(b"x")
        os.utime(path, (_UNREAD, _UNREAD))
        os.pread(file.fileno(), 1, 0)
    return os.stat(path).st_atime != _UNREAD


class _Copy:
    """A folder that is made to hold the surroundings of one call after another."""

    def __init__(self, top: str) -> None:
        self.top = top
        self._held: dict[str, tuple[Entry, tuple[int, ...]]] = {}  # by name, with the inode as it was staged

    def become(self, wanted: Mapping[str, Entry], content: Callable[[Entry], bytes]) -> None:
        stale = [name for name, (entry, _) in self._held.items() if wanted.get(name) != entry]
        for name in sorted(stale, reverse=True):
            _remove(f"{self.top}/{name}")
            del self._held[name]
        new = sorted(wanted.keys() - self._held.keys())
        for name in new:
            entry, path = wanted[name], f"{self.top}/{name}"
            if entry.kind == "dir":
                os.makedirs(path, exist_ok=True)
            elif entry.kind == "link":
                os.symlink(entry.content or "", path)
            else:
                with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, entry.mode), "wb") as file:
                    file.write(content(entry))
        for name in {*new, *map(os.path.dirname, (*stale, *new))} & wanted.keys():
            self._mark_unread(name, wanted[name])

    def _mark_unread(self, name: str, entry: Entry) -> None:
        os.utime(path := f"{self.top}/{name}", ns=(_UNREAD * 10**9, entry.mtime), follow_symlinks=False)
        self._held[name] = entry, _inode(os.lstat(path))

    def use(self) -> tuple[list[str], list[str]]:
        """The names that were read and those that were written since `become`. What was written is then removed."""
        read, written = [], []
        changed_folders: list[str] = []
        for name, (entry, inode) in self._held.items():
            try:
                status = os.lstat(f"{self.top}/{name}")
            except OSError:
                written.append(name)
                continue
            if status.st_atime != _UNREAD:
                read.append(name)
            if _inode(status) != inode:
                is_same_folder = entry.kind == "dir" and _inode(status)[:2] == inode[:2]
                (changed_folders if is_same_folder else written).append(name)
        for folder in changed_folders:
            names = (os.path.join(folder, last) for last in os.listdir(f"{self.top}/{folder}"))
            written += [name for name in names if name not in self._held]
        if written:
            for name in written:
                _remove(f"{self.top}/{name}")
            self._held = {name: held for name, held in self._held.items() if os.path.lexists(f"{self.top}/{name}")}
        for name in {*read, *changed_folders, *map(os.path.dirname, written)} & self._held.keys():
            self._mark_unread(name, self._held[name][0])
        return read, written


def _inode(status: os.stat_result) -> tuple[int, ...]:
    return status.st_ino, status.st_mode, status.st_mtime_ns


def _remove(path: str) -> None:
    if os.path.lexists(path):
        remove_tree(path) if stat.S_ISDIR(os.lstat(path).st_mode) else os.unlink(path)


class _Prober:
    def __init__(self, job: Job, around: Surroundings, calls: Sequence[Call]) -> None:
        self._job, self._around, self._calls = job, around, calls
        self._copy: _Copy | None = None  # each worker makes its own
        self.use: Use | None = None

    def run(self, number: int, context: Context) -> Capture:
        copy = self._copy or _Copy(f"{self._job.scratch}/probe-{os.urandom(4).hex()}")
        self._copy = self.use = None  # a run that breaks leaves the copy in an unknown state
        call, blobs = self._calls[number], self._around.blobs
        entries = call.before.entries()
        layout = Layout(call, self._around, call.mentions, entries, apart=True, renames=False)

        def placed(text: str) -> str:
            return text.replace(WORK, copy.top).replace(BIN, context.variable("bin"))

        def moved(digest: str) -> bytes:
            content = blobs.get(digest)
            return encode(placed(layout.spelled(decode(content)))) if blobs.paths_in[digest] else content

        paths = {name: path for path in (*entries, call.cwd) if (name := layout.name(path)) is not None}
        wanted = {"": _FOLDER}
        for name, path in paths.items():
            entry = entries.get(path, _FOLDER)
            if entry.kind == "link":
                entry = entry._replace(content=placed(layout.link_target(path, entry.content or "")))
            elif entry.kind == "file" and entry.content and self._around.own_paths_in(entry):
                entry = entry._replace(content=blobs.put(moved(entry.content)))
            wanted[name] = _FOLDER if entry.kind == "dir" else entry
        for name in list(wanted):
            while name and wanted.get(name := os.path.dirname(name)) is None:
                wanted[name] = _FOLDER
        copy.become(wanted, lambda entry: blobs.get(entry.content) if entry.content else b"\n")
        env = {name: placed(layout.spelled(value)) for name, value in call.env.items()}
        if "PATH" in env:
            env["PATH"] += ":" + context.environment()["PATH"]
        command = context.command([placed(layout.spelled(word)) for word in call.args])
        context.run(command, stdin=moved(call.stdin), env=env, cwd=f"{copy.top}/{layout.cwd}")
        read, written = copy.use()

        def in_the_suite(name: str) -> str:
            folder, last = os.path.split(name)
            return paths.get(name) or (os.path.join(paths[folder], last) if folder in paths else "")

        self._copy = copy
        self.use = Use(*(frozenset(filter(None, map(in_the_suite, names))) for names in (read, written)))
        return Capture()


def probe(job: Job, around: Surroundings, calls: Sequence[Call]) -> list[Use | None]:
    """None for a call whose run broke."""
    prober = _Prober(job, around, calls)
    plain = CellReader(job.product.settings).read(nodes.from_value({"id": "probe", "exec": {}}, "a probe"), {})
    driver = plain.driver._replace(run=prober.run)
    cells = [
        plain._replace(info=plain.info._replace(id=str(number)), driver=driver, block=number, timeout=timeout_of(call))
        for number, call in enumerate(calls)
    ]

    def result(cell: Cell, outcome: Outcome) -> tuple[int, Use | None]:
        return cell.block, prober.use if outcome.capture is not None else None

    uses: list[Use | None] = [None] * len(calls)
    product = job.product._replace(cells=tuple(cells))
    with closing(run_cells(product, job.binary, cells, job.options.jobs, result)) as results:
        for done, (number, use) in enumerate(results, 1):
            uses[number] = use
            if job.options.progress:
                job.options.progress("finding the files that each call reads", done, len(calls))
    return uses
