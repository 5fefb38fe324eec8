"""Measures one run of a cell: its wall time, and the CPU time and peak memory of its processes. Only Linux tells.

The measured processes are all that the driver starts, with their descendants. In a cell that has a service they are the
service's instead, since a client such as `psql` is the same for both sides and would only water the ratio down.

The kernel keeps the exact peak of each single process. What several held at once has to be sampled, and there the pages
that they share count once.
"""

import marshal
import os
import re
import resource
import socket
import sys
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from shadow_oracle.disk import which
from shadow_oracle.model.cost import CPU, MEMORY, WALL
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.process_tree import read_proc

_STARTER = os.path.join(os.path.dirname(process.__file__), "starter.py")
_SAMPLE_SECONDS = 0.005
_SAMPLING_SHARE = 0.1  # of one core; reading the pages of a large process takes a while


class Meter:
    """One for each worker. From then on it starts all of that worker's processes, and is told when one has ended."""

    def __init__(self) -> None:
        self._starter, theirs = socket.socketpair()
        with theirs:
            argv = [sys.executable, "-I", "-S", _STARTER]
            process.spare(process.spawn(argv, os.environ, "/", (theirs.fileno(), None, 2)))
        self._window: _Window | None = None
        process.meter = self

    def start(
        self,
        program: str,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        fds: Sequence[int | None],
        on_terminal: bool,
    ) -> int:
        asked = time.monotonic_ns()
        path = program if os.sep in program else which(program) or program
        variables = {os.fsencode(name): os.fsencode(value) for name, value in env.items()}
        words = list(map(os.fsencode, argv))
        request = marshal.dumps((os.fsencode(path), words, variables, os.fsencode(cwd), on_terminal))
        with open(os.devnull, "r+b") as nothing:
            streams = [nothing.fileno() if fd is None else fd for fd in fds]
            socket.send_fds(self._starter, [len(request).to_bytes(8)], streams)
        self._starter.sendall(request)
        pid, forked, *errors = map(int, self._starter.recv(100).split())
        if errors:
            os.waitpid(pid, 0)
            raise OSError(errors[0], os.strerror(errors[0]))
        if self._window is not None:
            self._window.note_start(pid, program, (forked - asked) / 1e9)
        return pid

    def ended(self, pid: int, usage: resource.struct_rusage) -> None:
        if self._window is not None:
            self._window.note_end(pid, usage)

    @contextmanager
    def measuring(self, context: Context) -> Iterator[dict[str, int]]:
        """The map is filled in at the end, by the names of `model.cost`."""
        spent: dict[str, int] = {}
        window = self._window = _Window(context)
        try:
            yield spent
            spent.update(window.totals())
        finally:
            self._window = None
            window.stop_sampling()


class _Window:
    """The time for which a driver runs."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._has_service = context.cell.service is not None
        self._earlier = set(process.children(even_spared=True))
        self._own: set[int] = set()  # with a service: its processes, and the binary where the driver starts that
        self._started: set[int] = set()
        self._ended_cpu = self._overhead = 0.0
        self._peak = 0
        if self._has_service:
            context.service.rest()
        for pid in (before := self._processes()):
            with suppress(OSError), open(f"/proc/{pid}/clear_refs", "w") as file:
                file.write("5")  # forgets its peak so far
        self._cpu_before = sum(map(_cpu_seconds, before))
        self._is_over = threading.Event()
        self._sampler = threading.Thread(target=self._keep_sampling, daemon=True)
        self._sampler.start()
        self._idle_before, self._began = context.idle_seconds, time.monotonic()

    def note_start(self, pid: int, program: str, overhead: float) -> None:
        self._overhead += overhead
        self._started.add(pid)
        if program == self._context.site.scratch.program:
            self._own.add(pid)

    def note_end(self, pid: int, usage: resource.struct_rusage) -> None:
        if self._counts(pid):
            self._ended_cpu += usage.ru_utime + usage.ru_stime
            self._peak = max(self._peak, usage.ru_maxrss)

    def _counts(self, child: int) -> bool:
        if not self._has_service:
            return child not in self._earlier
        if (tree := getattr(self._context.service, "processes", None)) is not None:
            self._own |= {tree.first.pid, *tree.members}  # a restart makes a new tree
        return child in self._own

    def _processes(self) -> list[int]:
        found = list(filter(self._counts, process.children()))
        for pid in found:
            found += process.children_of(pid)
        return found

    def _keep_sampling(self) -> None:
        took = 0.0
        while not self._is_over.wait(max(_SAMPLE_SECONDS, took / _SAMPLING_SHARE)):
            began = time.thread_time()
            with suppress(OSError):
                memory = _memory(self._processes())
                self._peak = max(self._peak, memory)
            took = time.thread_time() - began

    def stop_sampling(self) -> None:
        self._is_over.set()
        self._sampler.join()

    def totals(self) -> dict[str, int]:
        wall = time.monotonic() - self._began - self._overhead - (self._context.idle_seconds - self._idle_before)
        if self._has_service:
            self._context.service.rest()  # what it does after it has answered is part of the cost
        self.stop_sampling()
        if not self._has_service:
            for orphan in set(filter(self._counts, process.children())) - self._started:
                process.reap(orphan, os.WNOHANG)  # the peak of one that has ended is told in no other way
        left = self._processes()
        cpu = self._ended_cpu + sum(map(_cpu_seconds, left)) - self._cpu_before
        peak = max(self._peak, _memory(left))
        spent = {WALL: max(round(wall * 1e6), 1)}
        return {**spent, CPU: max(round(cpu * 1e6), 1), MEMORY: peak} if peak else spent  # else it started no process


def _cpu_seconds(pid: int) -> float:
    """Its own, from its CPU clock, and that of the children that it has waited for."""
    try:
        fields = read_proc(f"/proc/{pid}/stat").rpartition(b")")[2].split()
        return time.clock_gettime(~pid << 3 | 2) + (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
    except (OSError, IndexError):
        return 0


def _sizes(pid: int, name: str) -> dict[str, int]:
    try:
        with open(f"/proc/{pid}/{name}", errors="replace") as file:
            return {key: int(size) for key, size in re.findall(r"^(\w+):\s+(\d+) kB", file.read(), re.MULTILINE)}
    except OSError:
        return {}


def _memory(pids: Sequence[int]) -> int:
    """In KiB: the largest peak of any one, or what they all hold now."""
    statuses = {pid: status for pid in pids if (status := _sizes(pid, "status"))}
    largest = max((status.get("VmHWM", 0) for status in statuses.values()), default=0)
    if len(statuses) < 2:
        return largest
    held = max(status.get("RssFile", 0) for status in statuses.values())  # code, which they mostly share
    for pid, status in statuses.items():
        shares = _sizes(pid, "smaps_rollup")
        held += shares["Pss_Anon"] + shares["Pss_Shmem"] if "Pss_Anon" in shares else status.get("RssAnon", 0)
    return max(largest, held)
