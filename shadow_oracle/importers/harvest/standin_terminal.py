"""The part of the stand-in for a call whose three streams are one terminal, as under `script`, `expect` or pexpect.

What passes through a terminal cannot be watched from beside it. So the binary gets a second terminal with the same
modes and size, the suite's own is made to pass every byte through, and the stand-in copies between the two.

Keys that the binary leaves unread belong to whatever reads the suite's terminal next. They are put back where the
system allows that. Since it may not, a call that finds keys already waiting for others is not watched at all.

Like `standin`, it runs outside the package, and imports only modules that are written in C.
"""

import _signal as signal  # type: ignore[import-not-found]
import fcntl
import posix as os
import select
import termios

_INPUT, _OUTPUT, _LOCAL, _CHARACTERS = 0, 1, 3, 6  # the places in what `tcgetattr` gives
_CHUNK = 1 << 16

# What happened, and with what: "line", "unechoed line" or "keys" and their bytes; "resize" and a size; or "close".
# The last item is how many bytes the binary had written by then.
Event = tuple[str, bytes | tuple[int, int], int]


def _has_input(fd: int) -> bool:
    waiter = select.poll()
    waiter.register(fd, select.POLLIN)
    return [events for _, events in waiter.poll(0)] == [select.POLLIN]


def _size_of(fd: int) -> tuple[int, int]:
    rows, columns = termios.tcgetwinsize(fd)
    return columns, rows


def _leads_the_session() -> bool:
    return os.getsid(0) == os.getpid()


def why_not_watched() -> str:
    """Empty if the call can be, and the terminal is then this stand-in's alone until it exits."""
    try:
        if os.tcgetpgrp(0) != os.getpgrp():
            return "a terminal in the background"
        fcntl.flock(os.open(os.ttyname(0), os.O_RDONLY | os.O_NOCTTY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return "a terminal that another call was using"
    except OSError:
        return "a terminal that was not its controlling terminal"
    if any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))) and not _leads_the_session():
        return "a terminal on which keys were already waiting, perhaps for another program"
    return ""


class Relay:
    def __init__(self, most_bytes: int) -> None:
        self.shown = bytearray()
        self.events: list[Event] = []
        self.size = _size_of(0)
        self._most_bytes = most_bytes
        self._ours, self._theirs = os.openpty()
        self._untyped = b""
        modes = termios.tcgetattr(0)
        self._had_echo = bool(modes[_LOCAL] & termios.ECHO)
        os.set_blocking(self._ours, False)
        termios.tcsetattr(self._theirs, termios.TCSANOW, modes)
        termios.tcsetwinsize(self._ours, termios.tcgetwinsize(0))
        while modes[_LOCAL] & termios.ICANON and _has_input(0):
            self._take(os.read(0, _CHUNK) or modes[_CHARACTERS][termios.VEOF])
        modes[_INPUT] = modes[_OUTPUT] = modes[_LOCAL] = 0
        modes[_CHARACTERS][termios.VMIN], modes[_CHARACTERS][termios.VTIME] = 1, 0
        termios.tcsetattr(0, termios.TCSANOW, modes)
        if self._untyped:
            self._type()
            _has_input(self._theirs)  # which waits until the keys have arrived
            while _has_input(self._ours):  # the suite's terminal has echoed them already
                os.read(self._ours, _CHUNK)

    def start(self, program: str, argv: list[str], env: dict[bytes, bytes], fds: dict[int, int], mask: set[int]) -> int:
        if pid := os.fork():
            return pid
        try:
            os.setsid()
            for target, fd in {**fds, **dict.fromkeys(range(3), self._theirs)}.items():
                os.dup2(fd, target)
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.execve(program, argv, env)
        except OSError as problem:
            os.write(2, f"{program}: {problem.strerror}\n".encode(errors="replace"))
        finally:
            os._exit(126)

    def handles(self, number: int) -> bool:
        """Whether a signal only tells of the suite's terminal, so that the binary's own will tell it the same."""
        try:
            size = _size_of(0)
            if number == signal.SIGWINCH and size != _size_of(self._ours):
                self.events.append(("resize", size, len(self.shown)))
                termios.tcsetwinsize(self._ours, size[::-1])
        except termios.error:  # it was closed
            return number in (signal.SIGHUP, signal.SIGCONT)
        return bool(number == signal.SIGWINCH)

    def relay_until(self, ended: int) -> None:
        try:
            while True:
                waiter = select.poll()
                for fd in (0, ended):
                    waiter.register(fd, select.POLLIN)
                waiter.register(self._ours, select.POLLIN | (select.POLLOUT if self._untyped else 0))
                ready = dict(waiter.poll())
                for _ in range(32 if ended in ready else 1):  # more than a terminal holds
                    self._show()
                if ended in ready:
                    self._hand_back()
                    return
                if 0 in ready:
                    if not (keys := os.read(0, _CHUNK)):
                        break
                    self._take(keys)
                self._type()
        except (OSError, termios.error):
            pass
        if not _has_input(ended):
            self.events.append(("close", b"", len(self.shown)))
        os.close(self._ours)

    def _show(self) -> None:
        unsent = os.read(self._ours, _CHUNK) if _has_input(self._ours) else b""
        if len(self.shown) <= self._most_bytes:
            self.shown += unsent
        while unsent:
            select.select([], [1], [])
            try:  # noqa: SIM105
                unsent = unsent[os.write(1, unsent) :]
            except BlockingIOError:
                pass

    def _take(self, keys: bytes) -> None:
        local = termios.tcgetattr(self._ours)[_LOCAL]
        is_unechoed = self._had_echo and not local & termios.ECHO
        kind = "keys" if not local & termios.ICANON else "unechoed line" if is_unechoed else "line"
        self.events.append((kind, keys, len(self.shown)))
        self._untyped += keys

    def _type(self) -> None:
        try:  # noqa: SIM105
            self._untyped = self._untyped[os.write(self._ours, self._untyped) :]
        except BlockingIOError:
            pass

    def _hand_back(self) -> None:
        """Leaves the suite's terminal as the binary would have left it."""
        left, modes = termios.tcgetattr(self._ours), termios.tcgetattr(self._ours)
        modes[_LOCAL] = 0
        modes[_CHARACTERS][termios.VMIN] = modes[_CHARACTERS][termios.VTIME] = 0
        termios.tcsetattr(self._ours, termios.TCSANOW, modes)
        unread = b"".join(iter(lambda: os.read(self._theirs, _CHUNK), b"")) + self._untyped
        self._forget(len(unread))
        # They have been echoed once.
        termios.tcsetattr(0, termios.TCSANOW, [*left[:_LOCAL], left[_LOCAL] & ~termios.ECHO, *left[_LOCAL + 1 :]])
        try:
            # An end of input that was waiting reads as a zero byte.
            for key in b"" if _leads_the_session() else unread.replace(b"\0", left[_CHARACTERS][termios.VEOF]):
                fcntl.ioctl(0, termios.TIOCSTI, bytes([key]))
        except OSError:
            pass
        termios.tcsetattr(0, termios.TCSANOW, left)

    def _forget(self, count: int) -> None:
        """That many of the last bytes typed were no part of this call."""
        for position, (kind, keys, shown) in reversed(list(enumerate(self.events))):
            if count > 0 and isinstance(keys, bytes):
                self.events[position] = kind, keys[:-count], shown
                count -= len(keys)
