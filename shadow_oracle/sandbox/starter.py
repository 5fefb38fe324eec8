"""A tiny process that starts the programs whose cost is measured. It runs as a script, and imports next to nothing.

Linux counts the memory of the process that a program was forked from towards the program's own peak. Started by a
worker, `/bin/true` would seem as large as the worker. Started from here, nothing seems larger than about 5 MiB.

Its stdin is a socket. Each request is a length that carries three file descriptors, and then the rest of the request.
It forks twice, so that the program becomes the child of the worker, which adopts orphans and can then wait for it.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import fcntl
import marshal
import posix
import termios
import time

_NUMBER_BYTES = 8


def _become(request: bytes, fds: list[int], report: int) -> None:
    """Reports its id and the time, and then an error number if the program cannot be started."""
    program, argv, env, cwd, on_terminal = marshal.loads(request)
    posix.write(report, b"%d %d" % (posix.getpid(), time.monotonic_ns()))
    try:
        posix.setsid()
        for target, fd in enumerate(fds):
            posix.dup2(fd, target)
        if on_terminal:
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        posix.chdir(cwd)
        posix.execve(program, argv, env)
    except OSError as problem:
        posix.write(report, b" %d" % (problem.errno or 0))


def _start(request: bytes, fds: list[int]) -> bytes:
    reading, writing = posix.pipe()
    if (between := posix.fork()) == 0:
        try:
            if posix.fork() == 0:
                _become(request, fds, writing)
        finally:
            posix._exit(0)
    for fd in (writing, *fds):
        posix.close(fd)
    posix.waitpid(between, 0)
    answer = b"".join(iter(lambda: posix.read(reading, 100), b""))
    posix.close(reading)
    return answer


def _serve() -> None:
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the programs would inherit that
        _signal.signal(number, _signal.SIG_DFL)
    worker = _socket.socket(fileno=0)
    while True:
        length, attached, _, _ = worker.recvmsg(_NUMBER_BYTES, 100, _socket.MSG_CMSG_CLOEXEC)
        if not length:
            return
        request = worker.recv(int.from_bytes(length), _socket.MSG_WAITALL)
        worker.sendall(_start(request, list(memoryview(attached[0][2]).cast("i"))) + b"\n")


if __name__ == "__main__":
    _serve()
