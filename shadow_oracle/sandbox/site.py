"""A site is where a cell runs: new work, home and temporary directories, its ports, and what it keeps running.

A site serves one cell, or all the cells of one boot of a shared service.
"""

import os
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.settings import Settings
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.filetree import STAGED_AT
from shadow_oracle.sandbox.interpreters import first_line_command
from shadow_oracle.sandbox.stamps import Stamp, are_settled, stamp_of
from shadow_oracle.sandbox.witness import Witness

_PARTS = ("work", "home", "tmp")
USUAL_MODES = (stat.S_IFDIR | 0o755, stat.S_IFDIR | stat.S_ISGID | 0o755)
_LONGEST_PATH = 400


def remove_tree(top: str) -> None:
    """Removes what a cell left, however it set the permissions and however deep it went."""
    pending, emptied = [top], []
    while pending:
        folder = pending.pop()
        with suppress(OSError):
            if len(folder) > len(top) + _LONGEST_PATH:  # moved up, since the system refuses a path that is too long
                os.rename(folder, folder := f"{top}/{os.urandom(8).hex()}")
            if not os.access(folder, os.R_OK | os.W_OK | os.X_OK):
                os.chmod(folder, 0o700)
            emptied.append(folder)
            for entry in list(os.scandir(folder)):
                if entry.is_dir(follow_symlinks=False):
                    pending.append(entry.path)
                else:
                    with suppress(OSError):
                        os.unlink(entry.path)
    for folder in reversed(emptied):
        with suppress(OSError):
            os.rmdir(folder)


class Scratch:
    """The temporary directory of one run of one binary. Every site's path is of the same length."""

    def __init__(self, binary: Binary, settings: Settings) -> None:
        try:
            self.path = os.path.realpath(tempfile.mkdtemp(prefix="shadow"))
        except OSError as problem:
            raise ShadowError(f"cannot make the directory {problem.filename}: {problem.strerror}; set TMPDIR") from None
        if os.geteuid() == 0:
            os.chmod(self.path, 0o711)  # a server that root starts may drop to another user
        self.program, self.launcher = self._launchers(binary, self.path)
        self.witness = Witness(settings, binary, self.program, self.path)
        folders = {} if binary.folders is None else {**((binary.golden or binary).folders or {}), **binary.folders}
        self.generated_values = {**folders, self.path: "scratch"}
        paths = [*binary.command, *binary.pinned_paths, self.program, self.launcher]
        self.golden_launchers = self.program, self.launcher
        if binary.golden is not None:
            os.mkdir(f"{self.path}/golden")
            self.golden_launchers = self._launchers(binary.golden, f"{self.path}/golden")
            paths += [*binary.golden.command, *binary.golden.pinned_paths, *self.golden_launchers]
        for path in paths:
            if os.path.isabs(path) and os.path.exists(path):
                self.generated_values[path] = self.generated_values[os.path.realpath(path)] = "bin"
        self._untouched: str | None = None
        self.stamps_when_empty: list[Stamp] = []  # of the folders that were last listed and found empty

    def _launchers(self, binary: Binary, folder: str) -> tuple[str, str]:
        """The file to execute, and one path that stands for the whole command."""
        program = binary.command[0]
        if binary.argv0 is not None:
            # A script is told the path that it was run by, whatever argv[0] says.
            program = _under_name(binary.command[0], os.path.basename(binary.argv0), f"{folder}/named")
        if len(binary.command) == 1:
            return program, program
        os.mkdir(f"{folder}/bin")
        launcher = f"{folder}/bin/{os.path.basename(program)}"
        with open(os.open(launcher, os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
            words = " ".join(map(shell_word, (program, *binary.command[1:])))
            file.write(os.fsencode(f'#!/bin/sh\nexec {words} "$@"\n'))
        return program, launcher

    def new_directory(self) -> str:
        path = f"{self.path}/{os.urandom(5).hex()}"
        if self._untouched is not None:
            os.rename(self._untouched, path)
            self._untouched = None
            return path
        os.mkdir(path)
        for part in _PARTS:
            os.mkdir(f"{path}/{part}")
            os.utime(f"{path}/{part}", STAGED_AT)
        os.utime(path, STAGED_AT)
        return path

    def give_back(self, path: str, is_untouched: bool) -> None:
        """Most cells write nothing. Their directories serve again under a new name, which spares eight slow calls."""
        if is_untouched:
            self._untouched = path
        else:
            remove_tree(path)

    def forget_spare(self) -> None:
        """Before a fork, since only one process can take that directory."""
        self._untouched = None

    def remove(self) -> None:
        remove_tree(self.path)


def _under_name(program: str, name: str, top: str) -> str:
    """A link to the program. A script looks for the rest of its code from there, so its neighbours are linked too."""
    link = f"{top}/prefix/bin/{name}"
    os.makedirs(os.path.dirname(link))
    os.symlink(program, link)
    real, mirror = program, link
    while mirror != top and first_line_command(program):
        real, mirror = os.path.dirname(real), os.path.dirname(mirror)
        for neighbour in set(os.listdir(real) if os.access(real, os.R_OK) else ()) - set(os.listdir(mirror)):
            os.symlink(os.path.join(real, neighbour), os.path.join(mirror, neighbour))
    return link


def _is_as_made(status: os.stat_result) -> bool:
    return status.st_mode in USUAL_MODES and status.st_mtime == STAGED_AT[1]


class Site:
    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self.path = path = scratch.new_directory()
        self.work, self.home, self.tmp = f"{path}/work", f"{path}/home", f"{path}/tmp"
        self.generated_values = {
            **scratch.generated_values,
            path: "scratch",
            self.work: "work",
            self.home: "home",
            self.tmp: "tmp",
        }
        self.variables: dict[str, str] = {}  # placeholders that hold for as long as the site does
        self.kept: dict[str, Any] = {}  # a running service or mock, by a name of its owner's choosing
        self.own_names = set(_PARTS)  # what the tool itself puts in the site's folder
        self.stays_empty = False  # it was seen empty when nothing was left that could write to it
        self._ports: dict[str, int] = {}
        self._cleanups: ExitStack | None = None

    def defer(self, cleanup: Callable[[], object]) -> None:
        self._cleanups = self._cleanups or ExitStack()
        self._cleanups.callback(cleanup)

    @property
    def has_cleanups(self) -> bool:
        return self._cleanups is not None

    def port(self, name: str = "") -> int:
        if name not in self._ports:
            from shadow_oracle.sandbox.ports import Lease

            lease = Lease()
            self.defer(lease.release)
            self._ports[name] = lease.port
            self.generated_values[str(lease.port)] = f"port:{name}" if name else "port"
        return self._ports[name]

    def has_port(self, name: str = "") -> bool:
        return name in self._ports

    def private(self, name: str) -> str:
        """A path for the harness's own files, outside what is recorded."""
        self.own_names.add(f".{name}")
        return f"{self.path}/.{name}"

    def is_empty(self) -> bool:
        """Whether its folders are as they were made.

        An entry that came or went has moved a folder's time. They are listed too, since staging a file or unpacking an
        archive sets that time back.
        """
        parts, now = (self.work, self.home, self.tmp), time.time_ns()
        try:
            statuses = list(map(os.lstat, (self.path, *parts)))
            if not all(map(_is_as_made, statuses)):
                return False
            if (stamps := list(map(stamp_of, statuses[1:]))) == self.scratch.stamps_when_empty:
                return True
            if any(map(os.listdir, parts)):
                return False
        except OSError:
            return False
        self.scratch.stamps_when_empty = stamps if are_settled(stamps, now) else []
        return True

    def close(self) -> None:
        try:
            if self._cleanups is not None:
                self._cleanups.close()
        finally:
            if not self.stays_empty:
                process.end_strays()
            self.scratch.give_back(self.path, self.stays_empty or self.is_empty())
