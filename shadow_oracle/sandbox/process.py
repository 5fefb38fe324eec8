"""Starts processes and ends them, with all that they started. For use in a worker (see `pool`)."""

import os
import select
import signal
import sys
import time
from _thread import allocate_lock
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from shadow_oracle.disk import which
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.expectation import signal_name
from shadow_oracle.model.text import Spool

_CHUNK = 1 << 16
_PIDFD_OPEN = 434
_DEFAULT_SIGNALS = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP)
_spawning = allocate_lock()
_spared: set[int] = set()
# The process groups that are running. The pool shares this with the parent, who ends them if the worker dies.
live_groups = memoryview(bytearray(256)).cast("i")


class Finished(NamedTuple):
    status: int | str  # the exit code, or the name of the signal that ended it
    stdout: Spool
    stderr: Spool


def spawn(
    argv: Sequence[str], env: Mapping[str, str], cwd: str, fds: Sequence[int | None], program: str | None = None
) -> int:
    """Start a process in a session of its own. `fds` are its stdin, stdout and stderr; None is /dev/null."""
    program = program or argv[0]
    try:
        with _spawning:  # posix_spawn, the fastest way to start a process, has no argument for the directory
            os.chdir(cwd)
            try:
                pid = _posix_spawn(program, argv, env, fds)
            except NotImplementedError:
                pid = _popen(program, argv, env, fds)
            _swap_live_group(0, pid)
    except OSError as problem:
        hint = "; check its #! line" if os.path.isfile(program) and os.path.isdir(cwd) else ""
        raise Broken(f"cannot start {program} in {cwd}: {problem.strerror}{hint}") from None
    except ValueError as problem:
        raise Broken(f"cannot start {program}: {problem} in an argument or variable") from None
    return pid


def _posix_spawn(program: str, argv: Sequence[str], env: Mapping[str, str], fds: Sequence[int | None]) -> int:
    actions = [
        (os.POSIX_SPAWN_OPEN, target, os.devnull, os.O_RDWR, 0) if fd is None else (os.POSIX_SPAWN_DUP2, fd, target)
        for target, fd in enumerate(fds)
    ]
    return os.posix_spawnp(
        program, list(argv), env, file_actions=actions, setsid=True, setsigdef=_DEFAULT_SIGNALS, setsigmask=()
    )


def _popen(program: str, argv: Sequence[str], env: Mapping[str, str], fds: Sequence[int | None]) -> int:
    """For a Python that was built against an old C library, as conda's is: its posix_spawn cannot start a session."""
    import subprocess

    stdin, stdout, stderr = (subprocess.DEVNULL if fd is None else fd for fd in fds)
    path = program if os.sep in program else which(program) or program
    child = subprocess.Popen(
        argv, executable=path, stdin=stdin, stdout=stdout, stderr=stderr, env=env, start_new_session=True
    )
    child.returncode = 0  # or the object, once dropped, would take the exit status that `Child` waits for
    return child.pid


def _exit_fd(pid: int) -> int | None:
    """Readable once the process has exited, where the system has such a thing."""
    if sys.platform != "linux":
        return None
    try:
        fd = os.pidfd_open(pid) if hasattr(os, "pidfd_open") else _system_call()(_PIDFD_OPEN, pid, 0)
    except (OSError, ImportError, AttributeError):
        return None
    return fd if fd >= 0 else None


@cache
def _system_call() -> Callable[..., int]:
    import ctypes

    return ctypes.CDLL(None).syscall


def _swap_live_group(old: int, new: int) -> None:
    for slot, group in enumerate(live_groups):
        if group == old:
            live_groups[slot] = new
            return


def signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS says EPERM for a group of zombies
        os.killpg(pid, number)


def _status(wait_status: int) -> int | str:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else signal_name(-code)


class Child:
    """A process that `spawn` started."""

    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.status: int | str | None = None
        self._ended = False
        self.exit_fd = _exit_fd(pid)

    def poll(self) -> int | str | None:
        if self.status is None and (reaped := os.waitpid(self.pid, os.WNOHANG))[0]:
            self.status = _status(reaped[1])
        return self.status

    def wait(self, seconds: float) -> int | str | None:
        deadline = time.monotonic() + seconds
        while self.poll() is None and (left := deadline - time.monotonic()) > 0:
            if self.exit_fd is None:
                time.sleep(min(left, 0.001))
            else:
                waiter = select.poll()
                waiter.register(self.exit_fd, select.POLLIN)
                waiter.poll(left * 1000)
        return self.status

    def end(self, grace: float = 0) -> int | str:
        """End its whole group: at once, or with SIGTERM and `grace` seconds to act on it."""
        if not self._ended:
            if grace and self.poll() is None:
                signal_group(self.pid, signal.SIGTERM)
                self.wait(grace)
            signal_group(self.pid, signal.SIGKILL)
            self._ended = True
            _swap_live_group(self.pid, 0)
            if self.exit_fd is not None:
                os.close(self.exit_fd)
                self.exit_fd = None
        if self.status is None:
            self.status = _status(os.waitpid(self.pid, 0)[1])
        return self.status


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    stdin: bytes,
    seconds: float,
    program: str | None = None,
) -> Finished:
    """Run to its exit, not to the end of its output: a child left holding the pipes is ended, not waited for."""
    out_read, out_write = os.pipe()
    err_read, err_write = os.pipe()
    in_read, in_write = os.pipe() if stdin else (None, None)
    spools = {out_read: Spool(), err_read: Spool()}
    mine = [out_read, err_read] if in_write is None else [out_read, err_read, in_write]
    try:
        try:
            child = Child(spawn(argv, env, cwd, (in_read, out_write, err_write), program))
        finally:
            for fd in (in_read, out_write, err_write):
                if fd is not None:
                    os.close(fd)
        try:
            still_open = _pump(child, spools, mine, stdin, time.monotonic() + seconds)
        finally:
            status = child.end()
        if still_open is None:
            raise TimeoutError((spools[err_read].bytes() or spools[out_read].bytes())[-400:].decode(errors="replace"))
        for fd in still_open:
            _drain(fd, spools[fd])
        return Finished(status, spools[out_read], spools[err_read])
    finally:
        for fd in mine:
            os.close(fd)


def _pump(child: Child, spools: dict[int, Spool], mine: list[int], stdin: bytes, deadline: float) -> set[int] | None:
    """Move bytes until the child exits. Gives the pipes that have not ended, or None on a timeout."""
    waiter = select.poll()
    still_open = set(spools)
    for fd in spools:
        waiter.register(fd, select.POLLIN)
    unsent = memoryview(stdin)
    if stdin:
        os.set_blocking(mine[2], False)
        waiter.register(mine[2], select.POLLOUT)
    if child.exit_fd is not None:
        waiter.register(child.exit_fd, select.POLLIN)
    exited = False
    while not exited:
        if (left := deadline - time.monotonic()) <= 0:
            return None
        pause = left * 1000 if child.exit_fd is not None else 20 if still_open else 1
        for fd, event in waiter.poll(pause):
            if fd == child.exit_fd:
                exited = True
            elif fd not in spools:
                try:
                    unsent = unsent[os.write(fd, unsent[:_CHUNK]) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                if not unsent:
                    waiter.unregister(fd)
                    os.close(mine.pop())
            elif event != select.POLLHUP and (chunk := os.read(fd, _CHUNK)):
                spools[fd].write(chunk)
            else:
                waiter.unregister(fd)
                still_open.remove(fd)
        if child.exit_fd is None:
            exited = child.poll() is not None
    return still_open


def _drain(fd: int, spool: Spool) -> None:
    os.set_blocking(fd, False)
    with suppress(BlockingIOError):
        for _ in range(64):  # more than a pipe holds; a process that escaped its group may write for ever
            if not (chunk := os.read(fd, _CHUNK)):
                break
            spool.write(chunk)


def spare(pid: int) -> None:
    """Keep a helper process alive from cell to cell. It still ends with the worker."""
    _spared.add(pid)


def end_strays(everything: bool = False) -> None:
    """End what left its process group. On Linux such orphans become the worker's own children."""
    if sys.platform != "linux":
        return
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return
    while strays := [pid for pid in _children() if everything or pid not in _spared]:
        for pid in strays:
            with suppress(OSError):
                if os.getpgid(pid) != os.getpgrp():
                    os.killpg(os.getpgid(pid), signal.SIGKILL)
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except PermissionError:  # it changed user; all that is left is not to wait for it
                _spared.add(pid)
                everything = False
            except (ProcessLookupError, ChildProcessError):
                pass


def _children() -> list[int]:
    own = os.getpid()
    with suppress(FileNotFoundError):
        found: list[int] = []
        for thread in os.listdir("/proc/self/task"):
            with open(f"/proc/self/task/{thread}/children") as file:
                found += map(int, file.read().split())
        return found
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            found += [int(name)] if int(stat.read().rpartition(b")")[2].split()[1]) == own else []
    return found
