"""Tells whether the processes on a terminal are at work, asleep, or waiting for a key.

A person types when the program is ready. A script that typed as soon as a prompt appeared would race with whatever the
program does next, such as turning the echo off. Linux shows the system call in which each thread sleeps, and from its
arguments we can tell whether that is a wait for the terminal.
"""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from enum import Enum, auto

from shadow_oracle.sandbox.services.process_tree import AT_WORK, VISIBLE, read_proc, stat_of


class Activity(Enum):
    WORKING = auto()
    RESTING = auto()  # every thread sleeps, and none waits for the terminal
    LISTENING = auto()  # one waits for the terminal, but a timer or another file may also wake the program
    BLOCKED = auto()  # nothing but a key will wake it
    UNKNOWN = auto()  # the system does not say what it waits for


# The calls by what they do. `poll` and `epoll` take a timeout in milliseconds, and the others the address of one.
_CALLS = {
    "x86_64": {
        0: "read",
        19: "read",
        7: "poll",
        271: "ppoll",
        23: "select",
        270: "select",
        232: "epoll",
        281: "epoll",
        441: "epoll2",
        61: "wait",
        247: "wait",
        130: "wait",
        59: "start",
        322: "start",
    },
    "aarch64": {
        63: "read",
        65: "read",
        73: "ppoll",
        72: "select",
        22: "epoll",
        441: "epoll2",
        260: "wait",
        95: "wait",
        133: "wait",
        221: "start",
        281: "start",
    },
}.get(os.uname().machine, {})
_TIMEOUTS = {"poll": (2, 0xFFFFFFFF), "epoll": (3, 0xFFFFFFFF), "ppoll": (2, 0), "select": (4, 0), "epoll2": (3, 0)}
_MOST_FILES = 1024
_POLLIN = 1


def activity(pids: Iterable[int], terminal: str) -> Activity:
    """`terminal` is the path of the device."""
    if not VISIBLE:
        return Activity.UNKNOWN
    try:
        threads = [_of_thread(pid, int(name), terminal) for pid in pids for name in os.listdir(f"/proc/{pid}/task")]
    except (FileNotFoundError, ProcessLookupError):  # one ended meanwhile
        return Activity.WORKING
    found = set(filter(None, threads))
    if Activity.WORKING in found:
        return Activity.WORKING
    if found == {Activity.BLOCKED}:
        return Activity.BLOCKED
    if found & {Activity.BLOCKED, Activity.LISTENING}:
        return Activity.LISTENING
    return Activity.UNKNOWN if Activity.UNKNOWN in found else Activity.RESTING


def _of_thread(pid: int, thread: int, terminal: str) -> Activity | None:
    """None for one that waits only for another of the processes."""
    task = f"{pid}/task/{thread}"
    call = read_proc(f"/proc/{task}/syscall").split()
    if call == [b"running"] or (state := stat_of(task)[:1]) == [] or state[0] in AT_WORK:
        return Activity.WORKING
    if state[0] in (b"Z", b"T"):
        return None
    if not call or not _CALLS:
        return Activity.UNKNOWN
    kind, arguments = _CALLS.get(int(call[0]), ""), [int(word, 16) for word in call[1:]]
    if kind in ("wait", "start"):
        return None if kind == "wait" else Activity.WORKING
    try:
        files = {os.readlink(f"/proc/{pid}/fd/{fd}") for fd in _awaited_files(pid, kind, arguments)}
    except (OSError, struct.error):
        return Activity.UNKNOWN
    if not files & {terminal, "/dev/tty"}:
        return None if kind == "read" and files.pop().startswith("pipe:") else Activity.RESTING
    if kind == "read":
        return Activity.BLOCKED
    index, for_ever = _TIMEOUTS[kind]
    has_timeout = arguments[index] & (for_ever or -1) != for_ever
    return Activity.LISTENING if has_timeout or len(files) > 1 else Activity.BLOCKED


def _awaited_files(pid: int, kind: str, arguments: list[int]) -> Iterator[int]:
    if kind == "read":
        yield arguments[0]
    elif kind in ("poll", "ppoll"):
        table = _memory(pid, arguments[0], 8 * min(arguments[1], _MOST_FILES))
        yield from (fd for fd, events, _ in struct.iter_unpack("ihh", table) if fd >= 0 and events & _POLLIN)
    elif kind == "select":
        count = min(arguments[0], _MOST_FILES)
        bits = int.from_bytes(_memory(pid, arguments[1], (count + 7) // 8), "little")
        yield from (fd for fd in range(count) if bits >> fd & 1)
    elif kind in ("epoll", "epoll2"):
        with open(f"/proc/{pid}/fdinfo/{arguments[0]}") as file:
            watched = re.findall(r"^tfd:\s*(\d+) events:\s*(\w+)", file.read(), re.MULTILINE)
        yield from (int(fd) for fd, events in watched if int(events, 16) & _POLLIN)


def _memory(pid: int, address: int, size: int) -> bytes:
    if not address or not size:
        return b""
    fd = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        return os.pread(fd, size, address)
    finally:
        os.close(fd)
