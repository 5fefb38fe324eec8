"""A service's processes: the one that was started, and all that came of it, a daemon included.

Only Linux says who those are and whether they are at work. Elsewhere a process tree is its first process's group.
"""

import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache

from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.process import Child

VISIBLE = sys.platform == "linux" and os.path.exists("/proc/self/stat")
AT_WORK = (b"R", b"D")
_BUSY_SECONDS = 1.0  # a process tree that never rests for this long is taken to spin
_DEATH_SECONDS = 5.0
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGBUS", "SIGFPE", "SIGILL")


def pause(since: float) -> None:
    """One step of a poll that began at `since`: short at first, and never more than a tenth of the time spent."""
    time.sleep(min(max((time.monotonic() - since) / 10, 0.0001), 0.02))


def read_proc(path: str) -> bytes:
    try:
        fd = os.open(path, os.O_RDONLY)
        try:
            return os.read(fd, 1024)
        finally:
            os.close(fd)
    except OSError:
        return b""


@cache
def _load_average_fd() -> int:
    return os.open("/proc/loadavg", os.O_RDONLY)


def _load_average() -> bytes:
    """Read for every cell, so it stays open."""
    try:
        return os.pread(_load_average_fd(), 128, 0)
    except OSError:
        return b""


def stat_of(task: int | str) -> list[bytes]:
    """State, parent, group, session, and at index 17 the number of threads. Empty once it is gone."""
    return _stat_fields(read_proc(f"/proc/{task}/stat"))


def _stat_fields(line: bytes) -> list[bytes]:
    return line.rpartition(b")")[2].split(None, 18)


class ProcessTree:
    def __init__(self, start: Callable[[], Child]) -> None:
        self._strangers = set(os.listdir("/proc")) if VISIBLE else set()
        self._scanned_at = (b"", b"")
        self.first = start()
        self.members = {self.first.pid}
        self._first_stat: int | None = None
        with suppress(OSError):
            self._first_stat = os.open(f"/proc/{self.first.pid}/stat", os.O_RDONLY)
        self.booting = True
        self.how_it_stopped: str | None = None  # once it was given the time to
        self._orphans: set[int] = set()
        self._spins = False
        self._ended = False

    def _find_members(self) -> None:
        # The last field is the newest process id. Sandboxes that do not keep it say 0.
        # An id is given out just before its process is listed, so it takes two scans to be done with one.
        newest = _load_average().rpartition(b" ")[2].strip()
        if self._scanned_at == (newest, newest) and newest not in (b"", b"0"):
            return
        self._scanned_at = (self._scanned_at[1], newest)
        listed = set(os.listdir("/proc"))
        unknown = {int(name): stat_of(name) for name in listed - self._strangers if name.isdigit()}
        self._strangers = listed
        worker, size = os.getpid(), -1
        while size != len(self.members):
            size = len(self.members)
            for pid, stat in unknown.items():
                parent, session = (int(stat[1]), int(stat[3])) if stat else (0, 0)
                if parent in self.members or (parent == worker and session in (self.first.pid, *self.members)):
                    self.members.add(pid)
                elif parent == worker and session not in process.live_groups:
                    # The worker adopts orphans. One may be the service as a daemon, or left by the cell's own command.
                    (self.members if self.booting else self._orphans).add(pid)

    def living(self) -> list[int]:
        if not VISIBLE:
            return [self.first.pid] if self.first.poll() is None else []
        return [pid for pid, stat in self._states().items() if stat[0] != b"Z" or stat[17] != b"1"]

    def _states(self) -> dict[int, list[bytes]]:
        """Those that are gone are forgotten, since their ids may be given to strangers."""
        self._find_members()
        states = {pid: stat for pid in self.members if (stat := self._stat_of(pid))}
        self.members = set(states)
        return states

    def _stat_of(self, pid: int) -> list[bytes]:
        """That of the first process is read for every cell, so it stays open."""
        if pid != self.first.pid or self._first_stat is None:
            return stat_of(pid)
        try:
            return _stat_fields(os.pread(self._first_stat, 1024, 0))
        except OSError:
            return []

    def ending(self) -> int | str | None:
        """How the service ended, or None while it runs. A first process that exits 0 may leave a daemon behind."""
        status = self.first.poll()
        if status != 0 or not VISIBLE or self._ended:
            return status
        for _ in range(3):  # a daemon that forks twice is between two processes for a moment
            if self.living():
                return None
            self.members |= self._orphans
        return status

    def _at_work(self) -> tuple[bool, int]:
        """Whether any thread runs or waits for a core or a disk, and how many were looked at."""
        tasks = 0
        for pid, stat in self._states().items():
            if stat[0] in AT_WORK:
                return True, 0
            tasks += int(stat[17])
            if stat[17] != b"1":
                with suppress(OSError):
                    threads = os.listdir(f"/proc/{pid}/task")
                    if any(stat_of(f"{pid}/task/{thread}")[:1] in ([b"R"], [b"D"]) for thread in threads):
                        return True, 0
        return False, tasks

    def rest(self) -> bool:
        """Wait until every thread sleeps, however busy the machine is. False if that cannot be told."""
        self._spins = self._spins or not self.rests_within(_BUSY_SECONDS)
        return not self._spins

    def rests_within(self, seconds: float) -> bool:
        began = time.monotonic()
        while VISIBLE and time.monotonic() - began < seconds:
            busy, tasks = self._at_work()
            # One thread may wake another that was already looked at, so several must be found asleep twice.
            if not busy and (tasks <= 1 or not self._at_work()[0]):
                return True
            pause(began)
        return False

    def _leaders(self) -> list[int]:
        living = self.living()
        if not VISIBLE:
            return living
        return [pid for pid in living if (stat := stat_of(pid)) and int(stat[1]) not in living]

    def _wait_for_all(self, seconds: float) -> None:
        began = time.monotonic()
        self.first.wait(seconds)
        while self.living() and time.monotonic() - began < seconds:
            pause(began)

    def _how_it_stopped(self) -> str:
        """A daemon, or a server behind a shell that died first, is the worker's child by now, and may have crashed."""
        if (status := self.first.poll()) is None:
            return "it did not stop"
        for pid in self.members - {self.first.pid}:
            with suppress(ChildProcessError):
                if (reaped := os.waitpid(pid, os.WNOHANG))[0] and process.status_of(reaped[1]) in _CRASHES:
                    status = process.status_of(reaped[1])
        return f"exit {status}" if isinstance(status, int) else status

    def end(self, number: int, grace: float) -> None:
        """Signal it, allow it `grace` seconds, and then kill all that is left."""
        if self._ended:
            return
        try:
            if grace and number != signal.SIGKILL and self.ending() is None:
                if self.first.poll() is None:
                    process.signal_group(self.first.pid, number)
                else:
                    _signal_each(self._leaders(), number)
                self._wait_for_all(grace)
                self.how_it_stopped = self._how_it_stopped()
        finally:
            self._ended = True
            if self._first_stat is not None:
                os.close(self._first_stat)
                self._first_stat = None
            self.first.end()
            began = time.monotonic()
            while (left := self.living()) and time.monotonic() - began < _DEATH_SECONDS:
                _signal_each(left, signal.SIGKILL)
                pause(began)


def _signal_each(pids: list[int], number: int) -> None:
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)
