"""Shows a supervisor each program that some processes start, with a seccomp filter (seccomp_unotify(2), Linux 5.5).

A filter belongs to the thread that installs it, and to all that this thread starts. So one thread of the worker holds
the filter and starts the commands that are to be watched, and whatever the worker starts directly is not slowed.

The filter pauses each `execve` until the supervisor has read its arguments from the caller's memory. The supervisor is
a second thread of the worker, since many systems let only an ancestor read that. It lets every call go on.

A user other than root may install a filter only after giving up the right to gain privileges. Below a watched command,
`sudo` and other set-user-ID programs then run without theirs; SHADOW_WITNESS=off is for such cells.
"""

import fcntl
import os
import struct
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from itertools import takewhile
from threading import Thread
from typing import NamedTuple

from shadow_oracle.sandbox.witness.target import Start


class _Machine(NamedTuple):
    audit_arch: int
    seccomp: int
    execve: int
    execveat: int


_MACHINES = {"x86_64": _Machine(0xC000003E, 317, 59, 322), "aarch64": _Machine(0xC00000B7, 277, 221, 281)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_SET_MODE_FILTER, _KEEP_SPECULATION, _NEW_LISTENER, _PR_SET_NO_NEW_PRIVS = 1, 4, 8, 38
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_NOTIFICATION, _RESPONSE = struct.Struct("=QIIiIQ6Q"), struct.Struct("=QqiI")
_AT_CWD = -100
_MOST_WORDS = 4096


class Supervisor:
    def __init__(self, thread: Executor, listener: int, machine: _Machine, matches: Callable[[Start], bool]) -> None:
        self.thread = thread  # what this starts is watched
        self.saw_match = self.missed_a_start = False
        self._listener, self._machine, self._matches = listener, machine, matches
        Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        while True:
            notification = bytearray(_NOTIFICATION.size)
            with suppress(FileNotFoundError, InterruptedError):  # the caller was killed meanwhile, or a signal came
                fcntl.ioctl(self._listener, _RECEIVE, notification)
                call_id, pid, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
                if not self.saw_match:
                    self._look(pid, arguments if number == self._machine.execveat else [_AT_CWD, *arguments])
                fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(call_id, 0, 0, _CONTINUE))

    def _look(self, pid: int, arguments: list[int]) -> None:
        try:
            self.saw_match = self._matches(_read_call(pid, arguments))
        except PermissionError:
            self.missed_a_start = True
        except Exception:  # the caller is gone, or passed nonsense; either way its call must get an answer
            pass


def supervise(matches: Callable[[Start], bool]) -> Supervisor | None:
    """For a worker. None where there can be no filter: on another system, in some sandboxes, or below another one."""
    machine = _MACHINES.get(os.uname().machine)
    if sys.platform != "linux" or machine is None or _kernel_version() < (5, 5):
        return None
    thread = ThreadPoolExecutor(1)
    if (listener := thread.submit(_install, machine).result()) < 0:
        thread.shutdown()
        return None
    return Supervisor(thread, listener, machine, matches)


def _kernel_version() -> tuple[int, ...]:
    return tuple(int(part) for part in os.uname().release.replace("-", ".").split(".")[:2] if part.isdigit())


def _install(machine: _Machine) -> int:
    """Gives the file descriptor on which the calls are announced, or -1."""
    import ctypes

    instructions = [
        (_LOAD, 0, 0, 4),  # the architecture
        (_JUMP_IF_EQUAL, 0, 3, machine.audit_arch),
        (_LOAD, 0, 0, 0),  # the call's number
        (_JUMP_IF_EQUAL, 2, 0, machine.execve),
        (_JUMP_IF_EQUAL, 1, 0, machine.execveat),
        (_RETURN, 0, 0, _ALLOW),
        (_RETURN, 0, 0, _NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("=HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    libc = ctypes.CDLL(None)
    arguments = (machine.seccomp, _SET_MODE_FILTER, _KEEP_SPECULATION | _NEW_LISTENER, program)
    if (listener := libc.syscall(*arguments)) < 0:
        libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        listener = libc.syscall(*arguments)
    return int(listener)


def _read_call(pid: int, arguments: list[int]) -> Start:
    """The arguments of `execveat`: a folder's descriptor, and the addresses of a path, the words and the variables."""
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)

    def text(address: int) -> str:
        data = os.pread(memory, 512, address)
        return os.fsdecode((data if b"\0" in data else os.pread(memory, 1 << 17, address)).partition(b"\0")[0])

    def texts(address: int) -> list[str]:
        table = os.pread(memory, 8 * _MOST_WORDS, address) if address else b""
        return list(map(text, takewhile(bool, memoryview(table[: len(table) // 8 * 8]).cast("Q"))))

    try:
        folder = arguments[0] & 0xFFFFFFFF
        cwd = f"/proc/{pid}/cwd"
        path = os.path.join(cwd if folder == _AT_CWD & 0xFFFFFFFF else f"/proc/{pid}/fd/{folder}", text(arguments[1]))
        env = dict(variable.partition("=")[::2] for variable in texts(arguments[3]))
        return Start(path.rstrip("/"), texts(arguments[2]), env, cwd)
    finally:
        os.close(memory)
