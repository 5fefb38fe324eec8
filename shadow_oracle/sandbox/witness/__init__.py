"""Observes whether a cell really started the binary under test.

A cell that never starts it does the same for every binary, and would pass for any. When a driver starts the binary
itself there is nothing to find out. But a shell line, a script or a Makefile may give up before it gets there, or may
find another copy on PATH, and no reading of its text can tell.

So on Linux such a command is started under a seccomp filter, which lets a supervisor see each `execve` below it (see
`seccomp`). Nothing else about the command changes: the binary keeps its path, its arguments and its environment.
`target` decides whether a start is one of the binary.

Where the system offers no such filter, all that is known is whether the cell was given the binary. One that was not
cannot pass, and one that was gets a warning in the report.
"""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from shadow_oracle.model.cell import Binary
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.settings import Settings
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.witness.target import Target

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from shadow_oracle.sandbox.witness.seccomp import Supervisor


NEVER_STARTED = "it never started the binary under test; run that as {{bin}}, or in a script as $SHADOW_BIN"
_UNOBSERVED = "it was given the binary under test, but whether it started it could not be observed"
_STARTS = frozenset({"subprocess.Popen", "os.posix_spawn", "os.system", "os.fork", "os.forkpty", "ctypes.dlopen"})


class Witness:
    """Serves the cells of one run, one at a time in each worker."""

    def __init__(self, settings: Settings, binary: Binary, program: str, scratch: str) -> None:
        self.target = Target(settings, binary, program, scratch)
        self._supervisors: dict[int, Supervisor | None] = {}  # by worker, since a fork copies no thread
        self._watches_python = False
        self.begin()

    def begin(self) -> None:
        self._saw_start = self._was_blind = self.was_handed_out = False
        for supervisor in filter(None, self._supervisors.values()):
            supervisor.saw_match = supervisor.missed_a_start = False

    @property
    def saw_start(self) -> bool:
        """Since `begin`."""
        return self._saw_start or any(each and each.saw_match for each in self._supervisors.values())

    def thread_for(self, argv: Sequence[str], env: Mapping[str, str]) -> "Executor | None":
        """Told of a command that is about to be started. Gives the thread that must do that, if it is to be watched."""
        if self.target.is_direct(argv):
            self._saw_start = True
            return None
        if (worker := os.getpid()) not in self._supervisors:
            from shadow_oracle.sandbox.witness.seccomp import supervise

            is_wanted = os.environ.get("SHADOW_WITNESS") != "off" and not self.target.is_privileged()
            with process.spawning:
                self._supervisors = {worker: supervise(self.target.is_started_by) if is_wanted else None}
        if (supervisor := self._supervisors[worker]) is not None:
            return supervisor.thread
        self._was_blind = True
        self.was_handed_out = self.was_handed_out or self.target.is_within_reach(argv, env)
        return None

    def watch_python(self) -> None:
        """A product's own driver may start processes without asking its context."""
        if self._watches_python:
            return
        self._watches_python = True

        def note(event: str, arguments: tuple[Any, ...]) -> None:
            if event not in _STARTS or process.spawning.locked():
                return
            words = arguments[1] if event in ("subprocess.Popen", "os.posix_spawn") else ()
            if words and self.target.is_direct(list(map(os.fsdecode, words))):
                self._saw_start = True
            else:
                self._was_blind = True

        sys.addaudithook(note)

    def remark(self, is_only_a_warning: bool) -> Remark | None:
        """What must be said of a cell at its end, if the binary was not seen to start."""
        if self.saw_start:
            return None
        was_blind = self._was_blind or any(each and each.missed_a_start for each in self._supervisors.values())
        if was_blind and self.was_handed_out:
            return Remark(Kind.CAUTION, _UNOBSERVED)
        return Remark(Kind.CAUTION if is_only_a_warning else Kind.BYPASS, NEVER_STARTED)
