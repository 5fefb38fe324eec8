"""What any stage may ask of the disk: replace a file whole, hold a folder, find a command."""

import fcntl
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from shadow_oracle.model.errors import ShadowError

stored: list[str] = []  # what this run has put in place, for the message after an interruption


@contextmanager
def storing(path: str) -> Iterator[None]:
    """Around the step that puts a file or folder in place. An interruption waits until that is done and noted."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        yield
        stored.append(path)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


def replace_file(path: str, data: bytes) -> None:
    """Through a link, and keeping the file's mode."""
    path = os.path.realpath(path)
    folder, name = os.path.split(path)
    os.makedirs(folder, exist_ok=True)
    partial = os.path.join(folder, f".{name}.{os.getpid()}.partial")
    try:
        with open(partial, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        with suppress(FileNotFoundError):
            os.chmod(partial, os.stat(path).st_mode)
        with storing(path):
            os.replace(partial, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(partial)


@contextmanager
def locked(folder: str, *, wait: bool = True) -> Iterator[None]:
    """Holds an existing folder against other runs of the tool, for a read that is followed by a write."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            raise ShadowError(f"another run is writing {folder}; wait for it, or choose another --out") from None
        yield
    finally:
        os.close(fd)


def which(command: str, path: str | None = None) -> str | None:
    import shutil

    found = shutil.which(command, path=path)
    return found and os.path.abspath(found)


def is_below(path: str, folder: str) -> bool:
    """Or is that folder. Only the two texts are looked at."""
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)
