"""Signs that a program never got to its work. Both sides could fail so alike, and pass."""

import errno
import os
import signal
from collections.abc import Sequence

from shadow_oracle.model.cell import Binary
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.placeholders import shell_words

_CRASHES = {
    128 + s: s.name
    for s in (signal.SIGILL, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGKILL, signal.SIGSEGV)
}
_NOT_STARTED = (
    r"error while loading shared libraries|Library not loaded:|^(/usr/bin/)?env: .*: No such file or directory$"
    r"|^/.*: (line )?\d+: .*: ((command )?not found|Exec format error|cannot execute.*)$"
)
# What Python, Node.js, Java, Perl and Ruby say of a missing script or module. None of them exits 127 for it.
_NO_MODULE = (
    r"^(ModuleNotFoundError|.*python[\d.]*): (No module named|can't open file) "
    r"|^Error( \[ERR_MODULE_NOT_FOUND\])?: Cannot find (module|package) "
    r"|^Error: (Unable to access jarfile|Could not find or load main class) "
    r"|^Can't locate .* in @INC|: cannot load such file -- "
)


def exit_alarm(status: int | str, through_shell: bool = False) -> str | None:
    """Why an exit status more likely means that the program never did its work."""
    if isinstance(status, str):
        return f"it died by {status}"
    if status in (126, 127):
        return f"it exited {status}, as when a command or a shared library is missing"
    if through_shell and status in _CRASHES:
        return f"the shell exited {status}, as when a command dies by {_CRASHES[status]}"
    return None


def hides_failed_start(stderr: str) -> bool:
    """A shell line's status is its last command's, which hides an earlier one that never ran."""
    return bool(stderr and compiled(_NOT_STARTED).search(stderr[:4096]))


def start_alarm(stderr: str, binary: Binary, in_shell: bool, failed: bool) -> str | None:
    if in_shell and hides_failed_start(stderr):
        return "a command in its shell line could not start"
    if (failed or in_shell) and compiled(_NO_MODULE).search(stderr[:16384]) and _is_interpreted(binary):
        return "its interpreter could not find a script or a module"
    return None


def space_alarm(stderr: str) -> str | None:
    """A program that ran out of space may have cleared up after itself, so that the disk no longer shows it."""
    ran_out = any(os.strerror(number) in stderr for number in (errno.ENOSPC, errno.EDQUOT))
    return "it ran out of disk space" if ran_out else None


def path_alarm(words: str | Sequence[str], folders: Sequence[str], own: str) -> str | None:
    """For a command that complained: whether it was given a path below one of the folders that is not there.

    The run's `own` directory may lie below them too, and what is missing there is the cell's business.
    """
    if folders and isinstance(words, str):
        words = shell_words(words) or ()
    for folder in folders:
        for word in words:
            before, found, rest = word.partition(folder + "/")
            is_plain = found and before[-1:] in ("", "=", "@") and not compiled(r"[*?\[$:,]").search(rest)
            if is_plain and not rest.startswith(own.removeprefix(found)) and not os.path.lexists(found + rest):
                return f"it was given {found}{rest}, which does not exist"
    return None


def _is_interpreted(binary: Binary) -> bool:
    """Not so when the interpreter itself is under test: then a missing module is one more behaviour."""
    if len(binary.command) > 1 or binary.env:
        return True
    try:
        with open(binary.command[0], "rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False
