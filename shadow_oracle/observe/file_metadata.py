"""`files.metadata`: the times that a program set or kept, the owners that it gave, and the hard links that it made.

Every staged file has one fixed time, our own owner and no second name, so whatever else is found is the program's
doing. A time that is merely now is recorded only for a staged file that was touched and not changed.
"""

import os
import stat
import time
from collections.abc import Callable

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.sandbox import filetree
from shadow_oracle.sandbox.context import Context

_SECOND = 10**9
_CLOCK_LAG = _SECOND // 10  # a file system stamps files by a coarser clock than ours
_ROUNDING = 3 * _SECOND  # archives round a time to one or two seconds
_STAGED = filetree.STAGED_AT[1] * _SECOND


class _Now:
    """The times that a file can have been given by the clock while the cell ran."""

    def __init__(self, began: int, ended: int) -> None:
        self.began, self.ended = began, ended

    def __contains__(self, nanoseconds: int) -> bool:
        slack = _CLOCK_LAG if nanoseconds % _SECOND else _ROUNDING
        return self.began - slack <= nanoseconds <= self.ended + slack


def watch(context: Context) -> Callable[[], Json]:
    # The cell began before its service booted, however long that took.
    began = time.time_ns() - int((time.monotonic() - context.started) * _SECOND)
    return lambda: _metadata(context, began) if context.cell.files or context.changed_files else None


def _metadata(context: Context, began: int) -> dict[str, Json]:
    cell, site, changed = context.cell, context.site, context.changed_files
    if cell.shares_boot:
        return {}  # what is there may be an earlier cell's doing, and which that is depends on --jobs
    ignore = [*context.settings.ignore_files, *cell.options.ignore_files]
    ignore += context.service.settings.ignore_files if cell.service else ()
    now, ours = _Now(began, time.time_ns()), os.stat(site.path)
    given = {file.mtime for file in cell.files}  # one of these may be only a moment ago
    found: dict[str, Json] = {}
    names_by_inode: dict[int, list[str]] = {}
    for name, _, status in filetree.walk(site.work, site.home, ignore):
        facts, is_file = {}, stat.S_ISREG(status.st_mode)
        if status.st_mtime_ns not in now or status.st_mtime_ns in given:
            if name in changed or status.st_mtime_ns != _STAGED:
                facts["modified"] = _shown(status.st_mtime_ns, context)
        elif name not in changed and is_file and not cell.service:
            facts["modified"] = "now"
        if status.st_atime_ns not in now and status.st_atime_ns not in (_STAGED, status.st_mtime_ns):
            facts["accessed"] = _shown(status.st_atime_ns, context)
        # A server that root starts hands files to another user, and one that anybody else starts cannot.
        if not cell.service and (status.st_uid != ours.st_uid or status.st_gid != ours.st_gid):
            owner = "ours" if status.st_uid == ours.st_uid else status.st_uid
            facts["owner"] = f"{owner}:{'ours' if status.st_gid == ours.st_gid else status.st_gid}"
        if status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode):
            names_by_inode.setdefault(status.st_ino, []).append(name)
        if facts:
            found[name] = facts
    for first, *others in map(sorted, names_by_inode.values()):
        for name in others or [first]:
            found.setdefault(name, {})["hard link of"] = first if others else "a file elsewhere"
    return found


def _shown(nanoseconds: int, context: Context) -> str:
    """A time with the clock's full precision was read from it, as a checked-out file's was, unless the cell gave it."""
    seconds, fraction = divmod(nanoseconds, _SECOND)
    digits = f".{fraction:09d}".rstrip("0").rstrip(".")
    if len(digits) > 4 and digits not in dumps(dict(context.cell.definition)):
        return "in the past" if nanoseconds < time.time_ns() else "in the future"
    try:
        return time.strftime(f"%Y-%m-%dT%H:%M:%S{digits}Z", time.gmtime(seconds))
    except (OverflowError, OSError):
        return f"{seconds}{digits} s after 1970"
