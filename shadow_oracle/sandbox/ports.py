"""Free loopback ports that no other job, in this run or another, will be given.

They lie below the range from which systems pick outgoing ports, and all have five digits, so lengths do not vary.
"""

import fcntl
import os
import socket
from functools import cache

from shadow_oracle.model.errors import Broken

_FIRST, _COUNT = 10240, 22000


class Lease:
    """One byte of a shared file, locked for as long as the port is ours. The lock dies with its process."""

    held: set[int] = set()

    def __init__(self) -> None:
        for _ in range(2000):
            self.port = _FIRST + int.from_bytes(os.urandom(4)) % _COUNT
            if self.port not in self.held and self._lock():
                self.held.add(self.port)
                if _is_free(self.port):
                    return
                self.release()
        raise Broken("no free port was found on 127.0.0.1")

    def _lock(self) -> bool:
        try:
            fcntl.lockf(lock_file(), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, self.port)
        except (BlockingIOError, PermissionError):
            return False
        return True

    def release(self) -> None:
        self.held.discard(self.port)
        fcntl.lockf(lock_file(), fcntl.LOCK_UN, 1, self.port)


@cache
def lock_file() -> int:
    # Not under TMPDIR: runs with different TMPDIRs still share the machine's ports.
    folder = "/tmp" if os.access("/tmp", os.W_OK) else os.environ.get("TMPDIR", ".")
    return os.open(f"{folder}/.shadow-oracle-ports-{os.getuid()}", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
