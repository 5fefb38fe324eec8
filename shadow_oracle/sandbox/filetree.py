"""Stages files in a work directory, and says what a cell did to them.

Staged files get one fixed time and mode, so that nothing of the checkout shows in a capture. A snapshot of the work
directory and HOME is taken before the driver runs and another after it, and their difference is `effects.files`. A
snapshot holds large files by digest; only those that changed are read again for their content.
"""

import os
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from shadow_oracle.model import limits
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.inputs import EMPTY_FOLDER_MARK
from shadow_oracle.model.settings import StagedFile
from shadow_oracle.model.text import Spool, encode
from shadow_oracle.sandbox.resources import refuse_exhaustion

STAGED_AT = (1577836800, 1577836800)  # 2020-01-01T00:00:00Z
_PATH_BYTES = os.pathconf(os.sep, "PC_PATH_MAX")
_TYPES = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "dir",
    stat.S_IFLNK: "link",
    stat.S_IFIFO: "fifo",
    stat.S_IFSOCK: "socket",
}

Snapshot = dict[str, dict[str, Json]]
_Opener = Callable[[str, int], int]


def stage(files: Iterable[StagedFile], work: str, home: str, data: str, fill: Callable[[str], str]) -> None:
    folders = set()
    modes, times = [], []
    for file in files:
        name = fill(file.path)
        base, relative = (home, name[2:]) if name.startswith("~/") else (work, name)
        path = os.path.normpath(os.path.join(base, relative))
        parent = os.path.dirname(path)
        if parent != base and not (os.path.realpath(parent) + "/").startswith(base + "/"):
            raise Broken(f'the staged file "{name}" would land outside the work directory')
        try:
            if parent != base:
                os.makedirs(parent, exist_ok=True)
            _place(file, path, name.endswith("/"), data, fill)
        except OSError as problem:
            refuse_exhaustion(problem)
            raise Broken(f'cannot stage "{name}": {problem.strerror}') from None
        if file.mode is not None and file.link is None:
            modes.append((path, file.mode))
        if file.mtime is not None:
            times.append((path, file.mtime))
        while len(parent) >= len(base):
            folders.add(parent)
            parent = os.path.dirname(parent)
    for folder in folders:
        os.utime(folder, STAGED_AT)
    for path, mtime in times:
        os.utime(path, ns=(mtime, mtime), follow_symlinks=False)
    for path, mode in sorted(modes, reverse=True):  # a folder last, since it may shut us out
        os.chmod(path, mode)


def _place(file: StagedFile, path: str, is_folder: bool, data: str, fill: Callable[[str], str]) -> None:
    if os.path.islink(path):
        os.unlink(path)
    if file.link is not None:
        os.symlink(fill(file.link), path)
    elif file.source is not None and not file.template:
        source = os.path.join(data, fill(file.source))
        if not os.path.exists(source):
            raise Unrunnable("absent-fixture", f"{os.path.relpath(source, data)} does not exist")
        _copy(source, path)
    elif is_folder:
        os.makedirs(path, exist_ok=True)
    else:
        with open(path, "wb", buffering=0) as output:
            content = memoryview(encode(fill(file.text or "")) if file.content is None else file.content)
            while content:
                content = content[output.write(content) :]
    os.utime(path, STAGED_AT, follow_symlinks=False)


def _copy(source: str, target: str) -> None:
    """Of a fixture's mode only the executable bit is kept, as in git, so a checkout's umask cannot show."""
    import shutil

    if not os.path.isdir(source):
        shutil.copyfile(source, target)
        os.chmod(target, 0o755 if os.stat(source).st_mode & 0o100 else 0o644)
        return
    os.makedirs(target, exist_ok=True)
    for entry in os.scandir(source):
        if entry.name == EMPTY_FOLDER_MARK:
            continue
        path = os.path.join(target, entry.name)
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        else:
            _copy(entry.path, path)
        os.utime(path, STAGED_AT, follow_symlinks=False)


@lru_cache(maxsize=4096)  # the same files are looked at several times for each cell
def _is_ignored(name: str, patterns: tuple[str, ...]) -> bool:
    """A pattern without a slash names a file or folder at any depth."""
    from fnmatch import fnmatchcase

    last = name.rpartition("/")[2]
    stripped = (pattern.rstrip("/").removeprefix("**/") for pattern in patterns)
    return any(fnmatchcase(name if "/" in glob else last, glob.removeprefix("./").lstrip("/")) for glob in stripped)


def without(changed: dict[str, Json], patterns: Sequence[str]) -> dict[str, Json]:
    def is_below_ignored(name: str) -> bool:
        return name not in ("", "~") and (_is_ignored(name, (*patterns,)) or is_below_ignored(name.rpartition("/")[0]))

    return {name: entry for name, entry in changed.items() if not is_below_ignored(name)}


def walk(work: str, home: str, ignore: Sequence[str]) -> Iterator[tuple[str, str, os.stat_result]]:
    pending = [(home, "~/"), (work, "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            names = _with_access(os.listdir, folder)
        except (FileNotFoundError, NotADirectoryError):
            continue
        for last in sorted(names):
            name = "./~" if last == "~" and not prefix else prefix + last
            if ignore and _is_ignored(name, (*ignore,)):
                continue
            with suppress(FileNotFoundError):
                path = f"{folder}/{last}"
                if len(os.fsencode(path)) >= _PATH_BYTES:
                    raise Broken(f"it made a path of {_PATH_BYTES} bytes or more, which cannot be read: {name[:80]}…")
                status = os.lstat(path)
                yield name, path, status
                if stat.S_ISDIR(status.st_mode):
                    if status.st_mode & 0o500 != 0o500:
                        os.chmod(path, status.st_mode | 0o500)
                    pending.append((path, name + "/"))


def _with_access(read: Callable[[str], Json], path: str) -> Json:
    try:
        return read(path)
    except PermissionError:
        mode = os.stat(path).st_mode
        os.chmod(path, mode | 0o500)
        try:
            return read(path)
        finally:
            if not stat.S_ISDIR(mode):
                os.chmod(path, mode)


def _open_unnoticed(path: str, flags: int) -> int:
    """Leaves the file's access time as the program left it. Only its owner may ask for that."""
    try:
        return os.open(path, flags | getattr(os, "O_NOATIME", 0))
    except PermissionError:
        return os.open(path, flags)


def read_content(path: str, limit: int = limits.STORED_BYTES, opener: _Opener = _open_unnoticed) -> Json:
    """A file's text, or its digest if it is longer than `limit`."""
    spool = Spool(limit)
    with _with_access(lambda name: open(name, "rb", buffering=0, opener=opener), path) as file:
        while chunk := file.read(1 << 16):
            spool.write(chunk)
    return spool.value()


def snapshot(work: str, home: str, ignore: Sequence[str], opener: _Opener = _open_unnoticed) -> Snapshot:
    """Every entry, with files by digest."""
    found: Snapshot = {}
    shut = []
    for name, path, status in walk(work, home, ignore):
        kind = _TYPES.get(stat.S_IFMT(status.st_mode), "device")
        with suppress(FileNotFoundError):
            if kind == "link":
                found[name] = {"type": kind, "target": os.readlink(path)}
                continue
            entry = {"type": kind, "mode": f"{stat.S_IMODE(status.st_mode):04o}"}
            found[name] = {**entry, "content": read_content(path, 4096, opener)} if kind == "file" else entry
            if kind == "dir" and status.st_mode & 0o500 != 0o500:
                shut.append((path, status.st_mode))
    for path, mode in reversed(shut):
        os.chmod(path, mode)
    return found


def changes(before: Snapshot, after: Snapshot, work: str, home: str) -> dict[str, Json]:
    """`effects.files`. Content is kept as text, for the rules to see, until the cell's allowance is spent."""
    changed: dict[str, Json] = {}
    allowance = limits.STORED_FILES_BYTES
    for name in sorted(before.keys() | after.keys()):
        entry = after.get(name)
        if entry is None:
            changed[name] = {"change": "deleted", "type": before[name]["type"]}
        elif entry != before.get(name):
            changed[name] = {"change": "changed" if name in before else "created", **entry}
            content = entry.get("content")
            if isinstance(content, dict) and content["bytes"] <= min(allowance, limits.STORED_BYTES):
                allowance -= content["bytes"]
                with suppress(OSError):
                    path = f"{home}/{name[2:]}" if name.startswith("~/") else f"{work}/{name}"
                    changed[name]["content"] = read_content(path)
    return changed


def watching(work: str, home: str, ignore: Sequence[str], is_empty: bool) -> Callable[[], dict[str, Json]]:
    """Gives a function that says what has changed since now."""
    # Recordings of format 1 were made with staged files that had just been read, and programs can see that.
    before = {} if is_empty else snapshot(work, home, ignore, os.open)
    return lambda: changes(before, snapshot(work, home, ignore), work, home)
