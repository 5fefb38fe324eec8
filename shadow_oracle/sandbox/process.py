"""The one process runner: it starts a process, moves its input and output, and ends it with all that it started.

Each process gets a session of its own, so that one signal reaches whatever it forks. A run lasts until the process
exits, and not until its pipes close, since something that it left in the background may hold them for ever.

A worker (see `pool`) starts processes with `posix_spawn`, which is the fastest way, and has to change its own directory
to do so. Anywhere else `subprocess` does it, and the caller's directory is left alone.
"""

import os
import select
import signal
import sys
import time
from _thread import allocate_lock
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Protocol

from shadow_oracle.disk import which
from shadow_oracle.model.errors import Broken
from shadow_oracle.model.expectation import signal_name
from shadow_oracle.model.text import Spool
from shadow_oracle.sandbox.resources import refuse_exhaustion

if TYPE_CHECKING:
    from concurrent.futures import Executor
    from resource import struct_rusage

_CHUNK = 1 << 16
_PIDFD_OPEN = 434
_FOREGROUND_GRACE_SECONDS = 2.0
# A program inherits no ignored signal. Naming them all also spares the C library asking about each one.
_DEFAULT_SIGNALS = tuple(map(int, signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}))
spawning = allocate_lock()
_spared: set[int] = set()
# The process groups that are running. The pool shares this with the parent, who ends them if the worker dies.
live_groups = memoryview(bytearray(256)).cast("i")
in_worker = False
meter: "Meter | None" = None  # in a worker that measures cost

Sink = Callable[[bytes], object]
guard_output: Callable[[Sink], Sink] | None = None  # wraps each stream's sink, and may end the run by raising `Broken`


class Meter(Protocol):
    """Starts each process in our place, and is told what it had used when it ended."""

    def start(
        self,
        program: str,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        fds: Sequence[int | None],
        on_terminal: bool,
    ) -> int: ...

    def ended(self, pid: int, usage: "struct_rusage") -> None: ...


class Finished(NamedTuple):
    status: int | str  # the exit code, or the name of the signal that ended it
    stdout: Spool
    stderr: Spool

    @property
    def exit_code(self) -> int:
        """Negative for a signal, as `subprocess` gives it."""
        if isinstance(self.status, int):
            return self.status
        return -int(signal.Signals.__members__.get(self.status) or self.status.removeprefix("SIG"))


def spawn(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    fds: Sequence[int | None],
    program: str | None = None,
    in_foreground: bool = False,
    thread: "Executor | None" = None,
    on_terminal: bool = False,
) -> int:
    """`fds` are its stdin, stdout and stderr; None is /dev/null. In the foreground it shares our terminal and files.

    With `thread`, it is started from there, in a way that lets other threads run meanwhile (see `witness`).
    With `on_terminal`, its stdin becomes its controlling terminal.
    """
    program = program or argv[0]
    try:
        with spawning:
            pid = 0
            if meter is not None:
                pid = meter.start(program, argv, env, cwd, fds, on_terminal)
            elif thread is not None:
                pid = thread.submit(_popen, program, argv, env, cwd, fds, False, on_terminal).result()
            elif in_worker and not in_foreground and not on_terminal:
                with suppress(NotImplementedError):  # a Python that was built against an old C library, as conda's is
                    pid = _posix_spawn(program, argv, env, cwd, fds)
            pid = pid or _popen(program, argv, env, cwd, fds, in_foreground, on_terminal)
            _swap_live_group(0, pid)
    except OSError as problem:
        refuse_exhaustion(problem)
        hint = "; check its #! line" if os.path.isfile(program) and os.path.isdir(cwd) else ""
        raise Broken(f"cannot start {program} in {cwd}: {problem.strerror}{hint}") from None
    except ValueError as problem:
        raise Broken(f"cannot start {program}: {problem} in an argument or variable") from None
    return pid


def _posix_spawn(program: str, argv: Sequence[str], env: Mapping[str, str], cwd: str, fds: Sequence[int | None]) -> int:
    os.chdir(cwd)
    actions = [
        (os.POSIX_SPAWN_OPEN, target, os.devnull, os.O_RDWR, 0) if fd is None else (os.POSIX_SPAWN_DUP2, fd, target)
        for target, fd in enumerate(fds)
    ]
    return os.posix_spawnp(
        program, list(argv), env, file_actions=actions, setsid=True, setsigdef=_DEFAULT_SIGNALS, setsigmask=()
    )


def _popen(
    program: str,
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    fds: Sequence[int | None],
    in_foreground: bool,
    on_terminal: bool,
) -> int:
    import subprocess

    stdin, stdout, stderr = (subprocess.DEVNULL if fd is None else fd for fd in fds)
    path = program if os.sep in program else which(program) or program
    child = subprocess.Popen(
        argv,
        executable=path,
        stdin=stdin,
        stdout=stdout,
        stderr=stderr,
        env=env,
        cwd=cwd,
        start_new_session=not in_foreground,
        close_fds=not in_foreground,
        preexec_fn=_taking_terminal() if on_terminal else None,
        # Older versions hold the interpreter's lock while they wait for the start, unless a group is named.
        group=os.getgid() if sys.version_info < (3, 11, 6) else None,
    )
    child.returncode = 0  # or the object, once dropped, would take the exit status that `Child` waits for
    return child.pid


def _taking_terminal() -> Callable[[], object]:
    """What the new process calls, prepared here because it may import nothing after the fork."""
    import fcntl
    import termios

    return lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)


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


def _has_members(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError:
        return False
    return True


def status_of(wait_status: int) -> int | str:
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else signal_name(-code)


def reap(pid: int, options: int = 0) -> int | str | None:
    """The status of a child of ours, or None if it still runs."""
    ended, wait_status, usage = os.wait4(pid, options)
    if ended and meter is not None:
        meter.ended(pid, usage)
    return status_of(wait_status) if ended else None


class Child:
    """A process that `spawn` started."""

    def __init__(self, pid: int, leads_group: bool = True) -> None:
        self.pid, self._leads_group = pid, leads_group
        self.status: int | str | None = None
        self._ended = False
        self.exit_fd = _exit_fd(pid)

    def poll(self) -> int | str | None:
        if self.status is None:
            self.status = reap(self.pid, os.WNOHANG)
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

    def _signal(self, number: int) -> None:
        if self._leads_group:
            signal_group(self.pid, number)
        elif self.poll() is None:
            os.kill(self.pid, number)

    def end(self, grace: float = 0) -> int | str:
        """End its whole group: at once, or with SIGTERM and `grace` seconds to act on it."""
        if not self._ended:
            if grace and self.poll() is None:
                self._signal(signal.SIGTERM)
                self.wait(grace)
            self._signal(signal.SIGKILL)
            self._ended = True
            _swap_live_group(self.pid, 0)
            if self.exit_fd is not None:
                os.close(self.exit_fd)
                self.exit_fd = None
        while self.status is None:
            self.status = reap(self.pid)
        return self.status


def run(
    argv: Sequence[str],
    env: Mapping[str, str],
    cwd: str,
    stdin: bytes,
    seconds: float,
    program: str | None = None,
    *,
    on_stdout: Sink | None = None,
    on_stderr: Sink | None = None,
    in_foreground: bool = False,
    thread: "Executor | None" = None,
    left_running: list[Child] | None = None,
) -> Finished:
    """Run to its exit. Raises `TimeoutError` with its last output, and `Broken` if it cannot be started.

    A stream that is given a function goes to that, and is not kept. In the foreground, stdin and stderr are our own.
    What it leaves running is ended, unless there is a list `left_running` to hand that to.
    """
    out_read, out_write = os.pipe()
    err_read, err_write = os.pipe()
    in_read, in_write = os.pipe() if stdin else (None, None)
    stdout, stderr = Spool(), Spool()
    sinks = {out_read: on_stdout or stdout.write, err_read: on_stderr or stderr.write}
    if guard_output is not None:
        sinks = {fd: guard_output(sink) for fd, sink in sinks.items()}
    mine = [out_read, err_read] if in_write is None else [out_read, err_read, in_write]
    try:
        try:
            fds = (0, out_write, 2) if in_foreground else (in_read, out_write, err_write)
            child = Child(spawn(argv, env, cwd, fds, program, in_foreground, thread), not in_foreground)
        finally:
            for fd in (in_read, out_write, err_write):
                if fd is not None:
                    os.close(fd)
        still_open = None
        try:
            still_open = _pump(child, sinks, mine, stdin, time.monotonic() + seconds)
        finally:
            status = None if still_open is None or left_running is None else child.poll()
            if left_running is not None and status is not None and _has_members(child.pid):
                left_running.append(child)
            else:
                status = child.end(_FOREGROUND_GRACE_SECONDS if in_foreground else 0)
        if still_open is None:
            raise TimeoutError((stderr.bytes() or stdout.bytes())[-400:].decode(errors="replace"))
        for fd in still_open:
            _drain(fd, sinks[fd])
        return Finished(status, stdout, stderr)
    finally:
        for fd in mine:
            os.close(fd)


def run_command(
    command: str | Sequence[str],
    cwd: str,
    seconds: float,
    env: Mapping[str, str] | None = None,
    *,
    on_stdout: Sink | None = None,
    on_stderr: Sink | None = None,
) -> Finished:
    """`run` for a shell line or a tool that is no part of a cell, such as a build. By default in our environment."""
    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    return run(argv, os.environ if env is None else env, cwd, b"", seconds, on_stdout=on_stdout, on_stderr=on_stderr)


def _pump(child: Child, sinks: dict[int, Sink], mine: list[int], stdin: bytes, deadline: float) -> set[int] | None:
    """Move bytes until the child exits. Gives the pipes that have not ended, or None on a timeout."""
    waiter = select.poll()
    still_open = set(sinks)
    for fd in sinks:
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
        pause = min(left, 3600) * 1000 if child.exit_fd is not None else 20 if still_open else 1
        for fd, event in waiter.poll(pause):
            if fd == child.exit_fd:
                exited = True
            elif fd not in sinks:
                try:
                    unsent = unsent[os.write(fd, unsent[:_CHUNK]) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
                if not unsent:
                    waiter.unregister(fd)
                    os.close(mine.pop())
            elif event != select.POLLHUP and (chunk := os.read(fd, _CHUNK)):
                sinks[fd](chunk)
            else:
                waiter.unregister(fd)
                still_open.remove(fd)
        if child.exit_fd is None:
            exited = child.poll() is not None
    return still_open


def _drain(fd: int, sink: Sink) -> None:
    os.set_blocking(fd, False)
    with suppress(BlockingIOError):
        for _ in range(64):  # more than a pipe holds; a process that escaped its group may write for ever
            if not (chunk := os.read(fd, _CHUNK)):
                break
            sink(chunk)


def spare(pid: int) -> None:
    """Keep a helper process alive from cell to cell. It still ends with the worker."""
    _spared.add(pid)


def end_strays(everything: bool = False) -> None:
    """End what left its process group. On Linux such orphans become the worker's own children."""
    while strays := children(everything):
        for pid in strays:
            with suppress(OSError):
                if os.getpgid(pid) != os.getpgrp():
                    os.killpg(os.getpgid(pid), signal.SIGKILL)
            try:
                os.kill(pid, signal.SIGKILL)
                reap(pid)
            except PermissionError:  # it changed user; all that is left is not to wait for it
                _spared.add(pid)
                everything = False
            except (ProcessLookupError, ChildProcessError):
                pass


def children(even_spared: bool = False) -> list[int]:
    """The worker's own, with the orphans that it has adopted. Only Linux tells.

    Outside a worker there are none, since the children of a program that calls us are not ours to end.
    """
    if sys.platform != "linux" or not in_worker or is_childless():
        return []
    return [pid for pid in children_of(os.getpid()) if even_spared or pid not in _spared]


def is_childless() -> bool:
    """Whether it is sure that nothing which this worker started still runs."""
    if sys.platform != "linux" or not in_worker:
        return False
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return True
    return False


def children_of(parent: int) -> list[int]:
    with suppress(FileNotFoundError):
        found: list[int] = []
        for thread in os.listdir(f"/proc/{parent}/task"):
            with open(f"/proc/{parent}/task/{thread}/children") as file:
                found += map(int, file.read().split())
        return found
    found = []
    for name in filter(str.isdigit, os.listdir("/proc") if os.path.isdir("/proc") else ()):
        with suppress(OSError), open(f"/proc/{name}/stat", "rb") as stat:
            found += [int(name)] if int(stat.read().rpartition(b")")[2].split()[1]) == parent else []
    return found
