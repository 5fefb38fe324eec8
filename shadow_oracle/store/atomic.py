"""Folders that appear whole or not at all, and that one run at a time may write."""

import fcntl
import os
import sys
from contextlib import suppress

from shadow_oracle.disk import storing
from shadow_oracle.model.errors import ShadowError


def write_new(path: str, data: bytes) -> None:
    """For a file in a staging folder. Cheaper than `open`, which matters at two files a cell."""
    fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        written = os.write(fd, data)
        while written < len(data):
            written += os.write(fd, memoryview(data)[written:])
    finally:
        os.close(fd)


def remove_tree(path: str) -> None:
    try:
        os.rmdir(path)
    except FileNotFoundError:
        pass
    except OSError:
        import shutil

        shutil.rmtree(path, ignore_errors=True)


class Staging:
    """Builds a folder's next content beside it, in `.NAME.partial`, which is also the lock."""

    is_disposable = False  # what it replaces is made anew by every run, so a power cut may lose both

    def __init__(self, target: str) -> None:
        self.target = os.path.realpath(target)
        parent, name = os.path.split(self.target)
        self._holder = os.path.join(parent, f".{name[:200]}.partial")
        self.path = os.path.join(self._holder, "new")
        self._replaced = os.path.join(self._holder, "old")

    def __enter__(self) -> "Staging":
        while True:
            os.makedirs(self._holder, exist_ok=True)
            with suppress(FileNotFoundError):
                self._lock = os.open(self._holder, os.O_RDONLY)
                try:
                    # A lock of `flock` would live on in workers that outlast a killed parent, but only briefly.
                    fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    if os.path.samestat(os.fstat(self._lock), os.stat(self._holder)):
                        break
                except BlockingIOError:
                    os.close(self._lock)
                    raise ShadowError(f"another run is writing {self.target}; wait for it to finish") from None
                os.close(self._lock)
        if os.path.isdir(self._replaced) and not os.path.exists(self.target):
            os.rename(self._replaced, self.target)  # an earlier run was killed between its two renames
        for leftover in (self.path, self._replaced):
            remove_tree(leftover)
        os.mkdir(self.path)
        return self

    def commit(self) -> None:
        replaces = os.path.isdir(self.target) and bool(os.listdir(self.target))
        if replaces and not self.is_disposable:
            _flush(self._lock)
        with storing(self.target):
            if not replaces:
                os.rename(self.path, self.target)
            elif not _exchange(self.path, self.target):
                os.rename(self.target, self._replaced)
                os.rename(self.path, self.target)

    def __exit__(self, *exception: object) -> None:
        if os.path.isdir(self._replaced) and not os.path.exists(self.target):
            os.rename(self._replaced, self.target)
        remove_tree(self._holder)
        os.close(self._lock)


def _flush(fd: int) -> None:
    """Or a power cut soon after the swap could leave empty files in place of the old ones. One call does for all."""
    import ctypes

    if sys.platform != "linux":
        os.sync()
    elif ctypes.CDLL(None, use_errno=True).syncfs(fd):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _exchange(first: str, second: str) -> bool:
    """Swap two folders in one step, where the system can."""
    at_cwd, swap = -100, 2
    with suppress(ImportError, OSError, AttributeError):
        import ctypes

        libc, one, other = ctypes.CDLL(None), os.fsencode(first), os.fsencode(second)
        if sys.platform == "darwin":
            return bool(libc.renamex_np(one, other, swap) == 0)
        return bool(libc.renameat2(at_cwd, one, at_cwd, other, swap) == 0)
    return False
