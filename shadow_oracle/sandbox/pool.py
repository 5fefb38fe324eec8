"""Forked workers. Cells never run in the calling process, so its directory, umask and signals stay its own.

Workers inherit the tasks and take their numbers from one pipe. A worker that dies or hangs costs its task alone.
"""

import fcntl
import gc
import mmap
import os
import pickle
import select
import signal
import struct
import sys
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from typing import Any, Generic, NoReturn, TypeVar

from shadow_oracle.model.errors import Overrun, ShadowError
from shadow_oracle.sandbox import process

Result = TypeVar("Result")

_UNRESPONSIVE_SECONDS = 5.0  # past its own timer: it is stuck in native code
_PIPE_BYTES = 1 << 18  # so that a worker need not wait while its earlier results are dealt with
_BOARD = struct.Struct("dq")  # what a worker shows its parent: a deadline, and its task's number plus one
_DEADLINE = struct.Struct("d")
_NUMBER = struct.Struct("I")
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_board: mmap.mmap | None = None
_is_limited = False
prepare_worker: Callable[[], object] | None = None  # runs in each new worker before its first task; see `confinement`


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def limit_time(seconds: float) -> None:
    """In a worker: raise `Overrun` after this long. Zero lifts the limit."""
    global _is_limited
    if _board is not None and (seconds or _is_limited):
        _is_limited = False
        if seconds:  # a timer that is no longer wanted is left to be replaced, and `_overrun` passes over it
            signal.setitimer(signal.ITIMER_REAL, seconds)
            _is_limited = True
        _DEADLINE.pack_into(_board, 0, time.monotonic() + seconds if seconds else 0)


class _Stopped(BaseException):
    pass


class _Worker:
    def __init__(self, pid: int, results: int, board: mmap.mmap) -> None:
        self.pid, self.results, self.board = pid, results, board
        self.unread = bytearray()
        self.cause: str | None = None

    def messages(self) -> Iterator[tuple[int, Any]]:
        at = 0
        while len(self.unread) >= at + 4 and len(self.unread) >= (
            end := at + 4 + _NUMBER.unpack_from(self.unread, at)[0]
        ):
            yield pickle.loads(self.unread[at + 4 : end])
            at = end
        del self.unread[:at]

    def bury(self) -> int:
        """Wait for it, end whatever it left running, and give its exit code."""
        code = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        for group in filter(None, struct.unpack_from("64i", self.board, _BOARD.size)):
            process.signal_group(group, signal.SIGKILL)
        if code:
            process.signal_group(self.pid, signal.SIGKILL)
        os.close(self.results)
        return code


class Pool(Generic[Result]):
    """`work(n)` runs in a worker and yields task n's results. If that worker is lost after yielding `sent` of them,
    `lost(n, sent, why)` runs here and yields the rest. `tidy(orphaned)` runs as each worker ends."""

    def __init__(
        self,
        tasks: int,
        work: Callable[[int], Iterable[Result]],
        lost: Callable[[int, int, str], Iterable[Result]],
        tidy: Callable[[bool], None] = lambda orphaned: None,
    ) -> None:
        self.tasks, self.work, self.lost, self.tidy = tasks, work, lost, tidy
        self.workers: dict[int, _Worker] = {}
        self.sent: dict[int, int] = {}
        self.prctl: Any = None

    def run(self, jobs: int) -> Generator[Result, None, None]:
        if sys.platform == "linux":
            with suppress(ImportError, OSError, AttributeError):
                import ctypes

                self.prctl = ctypes.CDLL(None).prctl
        self.tickets, self.ticket_writer = os.pipe()
        os.set_blocking(self.ticket_writer, False)
        self.issued = 0
        try:
            self._issue()
            for _ in range(min(jobs, self.tasks)):
                self._hire()
            while self.workers:
                yield from self._collect()
                self._issue()
        finally:
            self._dismiss_all()

    def _issue(self) -> None:
        with suppress(BlockingIOError):
            while self.issued < self.tasks:
                batch = range(self.issued, min(self.issued + 128, self.tasks))  # small enough to be written whole
                os.write(self.ticket_writer, struct.pack(f"{len(batch)}I", *batch))
                self.issued = batch.stop
        if self.issued == self.tasks and self.ticket_writer >= 0:
            os.close(self.ticket_writer)
            self.ticket_writer = -1

    def _hire(self) -> None:
        results, result_writer = os.pipe()
        with suppress(AttributeError, OSError):  # only Linux can, and only up to a quota
            fcntl.fcntl(results, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        board = mmap.mmap(-1, _BOARD.size + 256)
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):
                stream.flush()
        parent = os.getpid()
        # Until the worker has handlers of its own, a signal would unwind its copy of our stack.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        try:
            pid = os.fork()
            if pid == 0:
                self._serve(parent, results, result_writer, board)
            os.close(result_writer)
            os.set_blocking(results, False)
            self.workers[results] = _Worker(pid, results, board)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    def _collect(self) -> Iterator[Result]:
        busy = False
        for worker in list(self.workers.values()):
            try:
                data = os.read(worker.results, 1 << 20)
            except BlockingIOError:
                deadline = _BOARD.unpack_from(worker.board)[0]
                if deadline and time.monotonic() > deadline + _UNRESPONSIVE_SECONDS:
                    worker.cause = "timed out, and its driver would not be interrupted"
                    os.kill(worker.pid, signal.SIGKILL)
                continue
            worker.unread += data
            for task, result in worker.messages():
                if isinstance(result, BaseException):
                    raise result
                self.sent[task] = self.sent.get(task, 0) + 1
                yield result
            busy = busy or not data or len(data) > 1 << 14 or bool(worker.unread)
            if not data:
                yield from self._retire(worker)
        if self.workers:
            # Waking for each small result would take a core from the cells, so mostly we wait for a worker's end.
            waiter = select.poll()
            for fd in self.workers:
                waiter.register(fd, select.POLLIN if busy or sys.platform != "linux" else 0)
            waiter.poll(20)

    def _retire(self, worker: _Worker) -> Iterator[Result]:
        del self.workers[worker.results]
        code = worker.bury()
        task = _BOARD.unpack_from(worker.board)[1] - 1
        if task >= 0:
            how = f"signal {-code}" if code < 0 else f"exit {code}"
            yield from self.lost(task, self.sent.get(task, 0), worker.cause or f"the worker running it died ({how})")
            self._hire()
        elif code:
            raise ShadowError(f"a worker ended with status {code} between two cells; is the machine out of memory?")

    def _dismiss_all(self) -> None:
        for worker in self.workers.values():
            os.kill(worker.pid, signal.SIGTERM)
        deadline = time.monotonic() + _UNRESPONSIVE_SECONDS
        for worker in self.workers.values():
            while time.monotonic() < deadline:
                try:
                    if not os.read(worker.results, 1 << 20):
                        break
                except BlockingIOError:
                    time.sleep(0.002)
            os.kill(worker.pid, signal.SIGKILL)
            worker.bury()
        self.workers.clear()
        for fd in (self.tickets, self.ticket_writer):
            if fd >= 0:
                os.close(fd)

    def _serve(self, parent: int, parents_end: int, results: int, board: mmap.mmap) -> NoReturn:
        code = 1
        try:
            try:
                self._become_worker(parents_end, board)
                while os.getppid() == parent and (ticket := os.read(self.tickets, 4)):
                    (task,) = _NUMBER.unpack(ticket)
                    _BOARD.pack_into(board, 0, 0, task + 1)
                    for result in self.work(task):
                        _send(results, task, result)
                    _BOARD.pack_into(board, 0, 0, 0)
                code = 0
            except (ShadowError, OSError) as problem:
                _send(results, 0, problem)
            except Exception:
                import traceback

                _send(results, 0, RuntimeError(traceback.format_exc()))
            finally:
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
                signal.setitimer(signal.ITIMER_REAL, 0)
                limit_time(0)
                for group in filter(None, process.live_groups):
                    process.signal_group(group, signal.SIGKILL)
                process.end_strays(everything=True)
                self.tidy(os.getppid() != parent)
                sys.stdout.flush()
        finally:
            os._exit(code)

    def _become_worker(self, parents_end: int, board: mmap.mmap) -> None:
        global _board, prepare_worker
        _board = board
        process.in_worker = True
        process.live_groups = memoryview(board)[_BOARD.size :].cast("i")
        gc.freeze()  # or each collection would copy the pages shared with the parent
        os.setsid()
        os.umask(0o022)
        for fd in (parents_end, self.ticket_writer, *self.workers):
            if fd >= 0:
                os.close(fd)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        for name in os.listdir("/dev/fd") if os.path.isdir("/dev/fd") else ():
            with suppress(OSError):
                os.set_inheritable(int(name), int(name) <= 2)
        for number in (signal.SIGCHLD, signal.SIGQUIT):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGALRM, _overrun)
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, _stop)
        sys.unraisablehook = _raise_again
        if prepare_worker is not None:
            prepare_worker()
            prepare_worker = None  # a worker's own workers inherit what it did
        if self.prctl is not None:
            self.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            self.prctl(_PR_SET_PDEATHSIG, int(signal.SIGTERM), 0, 0, 0)
        signal.pthread_sigmask(signal.SIG_SETMASK, ())


def _send(fd: int, task: int, result: object) -> None:
    payload = pickle.dumps((task, result), pickle.HIGHEST_PROTOCOL)
    unsent = memoryview(_NUMBER.pack(len(payload)) + payload)
    while unsent:
        unsent = unsent[os.write(fd, unsent) :]


def _overrun(number: int, frame: object) -> None:
    if _is_limited:
        raise Overrun


def _stop(number: int, frame: object) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise _Stopped


def _raise_again(lost: "sys.UnraisableHookArgs") -> None:
    """A signal may land in a `__del__`, where Python prints an exception and carries on."""
    if lost.exc_type is _Stopped:
        signal.signal(signal.SIGALRM, _stop)
    if lost.exc_type in (_Stopped, Overrun):
        signal.setitimer(signal.ITIMER_REAL, 0.01)
    else:
        sys.__unraisablehook__(lost)
