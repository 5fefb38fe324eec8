"""What counts as a start of the binary under test."""

import os
import re
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import NamedTuple

from shadow_oracle.disk import which
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.settings import Settings
from shadow_oracle.sandbox.interpreters import first_line_command, virtual_environment

# These load a native program that they are given into their own process, with no `execve` of it.
_LOADERS = r"valgrind.*|qemu-.*|ld[-.].*so.*|wine.*"
# After one of these options of an interpreter, a file is only an argument, or is only parsed.
_RUNS_NO_FILE = r"-[a-zA-Z]{0,3}[cn]|--eval|--check"


class Start(NamedTuple):
    """One call of `execve`."""

    path: str
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: str


def telling_variables(settings: Settings, binary: Binary) -> dict[str, list[str]]:
    """For each other binary that has the same command: the variables of `env` that alone tell this one from it."""
    if (own := settings.binaries.get(binary.name)) is None:
        return {}
    return {
        name: sorted(key for key in own.env.keys() | other.env.keys() if own.env.get(key) != other.env.get(key))
        for name, other in settings.binaries.items()
        if (own.command, own.url, own.argv0) == (other.command, other.url, other.argv0) and own.env != other.env
    }


class Target:
    def __init__(self, settings: Settings, binary: Binary, program: str, scratch: str) -> None:
        """`program` is the path by which the tool starts the binary, which `argv0` changes."""
        self.binary, self.program, self.scratch = binary, program, scratch
        self.file, *self._arguments = binary.command
        self._direct = [program, *self._arguments]
        self._telling = telling_variables(settings, binary)
        # `env` with a PATH of its own stands for the programs in that PATH's first folder.
        is_env = os.path.basename(self.file) == "env" and not self._arguments and "PATH" in binary.env
        folders = binary.env["PATH"].split(os.pathsep) if is_env else []
        own = [folder for folder in folders if folder.startswith((settings.root + os.sep, settings.data + os.sep))]
        self._folders = {os.path.realpath(folder) for folder in own or folders}

    def is_direct(self, argv: Sequence[str]) -> bool:
        return not self._folders and list(argv[: len(self._direct)]) == self._direct

    def is_privileged(self) -> bool:
        return os.geteuid() != 0 and bool(os.stat(self.file).st_mode & (stat.S_ISUID | stat.S_ISGID))

    def is_within_reach(self, argv: Sequence[str], env: Mapping[str, str]) -> bool:
        """Where nothing can be observed: whether a command's own words or its PATH could lead to the binary."""
        name, text = os.path.basename(self.file), " ".join(argv)
        found = name in text and which(name, env.get("PATH", ""))
        is_named = self.file in text or bool(found and os.path.samefile(found, self.file))
        return bool(self.binary.env) or (is_named and all(word in text for word in self._arguments))

    def is_started_by(self, start: Start) -> bool:
        if not os.path.isfile(start.path) or not os.access(start.path, os.X_OK):
            return False  # a shell tries each folder of PATH in turn
        if self._folders:
            is_launcher = os.path.samefile(start.path, self.file) or start.argv[:2] == ["/bin/sh", "-c"]
            return not is_launcher and os.path.realpath(os.path.dirname(start.path)) in self._folders
        if interpreter := first_line_command(start.path):  # the kernel starts that with no call of its own
            as_run = Start(interpreter[0], [*interpreter, start.path, *start.argv[1:]], start.env, start.cwd)
            if self._is_command(as_run):
                return True
        return self._is_command(start)

    def _is_command(self, start: Start) -> bool:
        words = start.argv[1:]
        loaded = list(takewhile(lambda word: not re.fullmatch(_RUNS_NO_FILE, word), words))
        return (
            (self._is_program(start.path) or (self._could_load(start.path) and _holds(loaded, self.file, start.cwd)))
            and all(_holds(words, argument, start.cwd) for argument in self._arguments)
            and all(any(self._has_own(name, start.env) for name in names) for names in self._telling.values())
        )

    def _is_program(self, path: str) -> bool:
        if not os.path.exists(path):
            return False
        if os.path.samefile(path, self.file):  # the interpreters of all virtual environments are one file
            return virtual_environment(path) == virtual_environment(self.file) or path == self.program
        # A cell may run a copy that it made. One that is installed elsewhere may have other code beside it.
        if not os.path.realpath(path).startswith(self.scratch + os.sep):
            return False
        import filecmp

        return filecmp.cmp(path, self.file, shallow=False)

    def _could_load(self, path: str) -> bool:
        """As in `sh {{bin}}` or `valgrind {{bin}}`, and not in `cat {{bin}}`."""
        name = os.path.basename(path)
        interpreters = [os.path.basename(word).rstrip("0123456789.") for word in first_line_command(self.file)]
        if any(interpreter.endswith("sh") for interpreter in interpreters) and name.endswith("sh"):
            return True
        return name.rstrip("0123456789.") in set(interpreters) - {"env"} or re.fullmatch(_LOADERS, name) is not None

    def _has_own(self, name: str, env: Mapping[str, str]) -> bool:
        """A script may add to a variable such as PYTHONPATH, as long as the binary's value is still in it."""
        own = self.binary.env.get(name)
        return own is None or "{{" in own or own in env.get(name, "")


def _holds(words: Sequence[str], wanted: str, cwd: str) -> bool:
    """A file may be named by another path."""
    if wanted in words:
        return True
    for word in words if os.path.isabs(wanted) else ():
        with suppress(OSError, ValueError):
            if os.path.samefile(os.path.join(cwd, word), wanted):
                return True
    return False
