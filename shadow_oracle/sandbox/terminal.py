"""A command on a pseudo-terminal, which is its controlling terminal and all three of its streams.

We keep the program's end open too. That lets us read the terminal's modes, and makes the command's exit, rather than
the closing of the device, the end of the output.
"""

import fcntl
import os
import select
import signal
import struct
import sys
import termios
import time
from collections.abc import Sequence
from contextlib import suppress

from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.activity import Activity, activity
from shadow_oracle.sandbox.context import Context, Environment
from shadow_oracle.sandbox.services.process_tree import ProcessTree

_INPUT, _OUTPUT, _LOCAL, _CHARACTERS = 0, 1, 3, 6  # the places in what `tcgetattr` gives
_MODES = {_LOCAL: ("ECHO", "ICANON", "ISIG", "IEXTEN"), _INPUT: ("ICRNL", "IXON"), _OUTPUT: ("OPOST", "ONLCR")}
_SIGNALS = {termios.VINTR: signal.SIGINT, termios.VQUIT: signal.SIGQUIT, termios.VSUSP: signal.SIGTSTP}
_IUTF8, _TIOCSIG = 0x4000, 0x40045436


class Terminal:
    def __init__(
        self, context: Context, argv: Sequence[str], size: Sequence[int], env: Environment, cwd: str | None
    ) -> None:
        """Starts the command. It is ended with the cell."""
        self._ours, self._theirs = os.openpty()
        self._is_open = True
        context.defer(self._close)
        self._path = os.ttyname(self._theirs)
        os.set_blocking(self._ours, False)
        modes = termios.tcgetattr(self._theirs)
        modes[_INPUT] |= _IUTF8  # so that backspace erases a whole character
        termios.tcsetattr(self._theirs, termios.TCSANOW, modes)
        self.resize(size)
        self._processes = ProcessTree(lambda: context.start(argv, env=env, cwd=cwd, terminal=self._theirs))
        self._child = self._processes.first
        context.defer(self.end)

    @property
    def status(self) -> int | str | None:
        """None while the command runs."""
        return self._child.poll()

    def end(self) -> None:
        self._processes.end(signal.SIGKILL, 0)

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            os.close(self._ours)
            os.close(self._theirs)

    def resize(self, size: Sequence[int]) -> None:
        columns, rows = size
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def modes_turned_off(self) -> list[str]:
        """Of those that a shell's user expects to be on, by the names that `stty` has for them."""
        if not self._is_open:
            return []
        modes = termios.tcgetattr(self._ours)
        return [
            name.lower() for at, names in _MODES.items() for name in names if not modes[at] & getattr(termios, name)
        ]

    def activity(self) -> Activity:
        """A thread may wake one that was already looked at, so they must all be found the same twice."""
        first = activity(self._processes.living(), self._path)
        is_steady = first is not Activity.WORKING and first is activity(self._processes.living(), self._path)
        return first if is_steady else Activity.WORKING

    def read(self, until: float) -> bytes | None:
        """The next output: None if none came in time, and b"" once the command has exited and all of it was read."""
        while True:
            has_exited = self.status is not None
            with suppress(OSError):
                if self._is_open and (data := os.read(self._ours, 1 << 16)):
                    return data
            if has_exited:
                return b""
            if (left := until - time.monotonic()) <= 0:
                return None
            waiter = select.poll()
            for fd in (self._ours if self._is_open else None, self._child.exit_fd):
                if fd is not None:
                    waiter.register(fd, select.POLLIN)
            waiter.poll(min(left, 0.01 if self._child.exit_fd is None else 3600) * 1000)

    def signal_of(self, key: bytes) -> signal.Signals | None:
        """The signal that this key sends in the terminal's present modes."""
        modes = termios.tcgetattr(self._ours)
        if not modes[_LOCAL] & termios.ISIG or key == b"\0":
            return None
        return next((number for at, number in _SIGNALS.items() if modes[_CHARACTERS][at] == key), None)

    def type(self, keys: bytes) -> int:
        """Gives how many of the bytes the terminal took."""
        if sys.platform == "linux" and (number := self.signal_of(keys)):
            self._interrupt(keys, number)
            return len(keys)
        try:
            taken = os.write(self._ours, keys)
        except BlockingIOError:
            return 0
        # Linux passes input on in the background. A poll waits for that, so that the program is awake when we look.
        waiter = select.poll()
        waiter.register(self._theirs, select.POLLIN)
        waiter.poll(0)
        return taken

    def _interrupt(self, key: bytes, number: int) -> None:
        """What the kernel does for Ctrl-C, but with the echo first. Its own echo races with the program's answer."""
        local = termios.tcgetattr(self._ours)[_LOCAL]
        if not local & termios.NOFLSH:
            termios.tcflush(self._theirs, termios.TCIFLUSH)
        if local & termios.ECHO and select.select([], [self._theirs], [], 0)[1]:
            os.write(self._theirs, b"^%c" % (key[0] ^ 0x40) if local & termios.ECHOCTL else key)
        fcntl.ioctl(self._ours, _TIOCSIG, number)

    def signal_hang_up(self) -> signal.Signals:
        """The first half of closing a window. Doing both at once would let the signal race with the end of input."""
        for group in {self._child.pid, os.tcgetpgrp(self._ours)}:
            if group > 0 and self.status is None:
                process.signal_group(group, signal.SIGHUP)
        return signal.SIGHUP

    def hang_up(self) -> None:
        self._close()
