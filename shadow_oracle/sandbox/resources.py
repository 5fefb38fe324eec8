"""The machine's own failures. Two binaries would fail alike for want of space, so these end the run unjudged."""

import errno
import os

from shadow_oracle.model.errors import ShadowError

_EXHAUSTED = (
    errno.ENOSPC,
    errno.EDQUOT,
    errno.ENOMEM,
    errno.EMFILE,
    errno.ENFILE,
    errno.EAGAIN,
    errno.EROFS,
    errno.EIO,
)
_LEAST_BYTES, _LEAST_FILES = 1 << 20, 16
_ADVICE = "Nothing was stored or judged"


def refuse_exhaustion(problem: BaseException) -> None:
    if isinstance(problem, OSError) and problem.errno in _EXHAUSTED:
        cause = f"{problem.filename}: {problem.strerror}" if problem.filename else problem.strerror
        raise ShadowError(f"this machine cannot run the cells ({cause}). {_ADVICE}; check TMPDIR, or lower --jobs")


def require_space(folder: str) -> None:
    room = os.statvfs(folder)
    is_full = room.f_blocks and room.f_bavail * room.f_frsize < _LEAST_BYTES
    if is_full or (room.f_files and room.f_favail < _LEAST_FILES):
        raise ShadowError(f"{os.path.dirname(folder)} is full. {_ADVICE}; make space there, or set TMPDIR")
