"""The program that a suite calls in place of the binary. It runs the binary, and reports the call to `harvest`.

The suite must not notice it. So the binary gets the same arguments, environment, signals and other open files, and the
stand-in ends as the binary did. Output passes through a pipe, to be copied, unless it goes to a device, which is
handed over unseen, or to an empty file, which is handed over and read afterwards. For a terminal, see
`standin_terminal`.

Input is the hard part, since a caller such as `while read line; do tool; done` relies on what the binary does not read
being still there. So the stand-in only peeks at a pipe, offers the binary a copy, and then takes from the real pipe as
many bytes as the binary took from the copy.

It starts once for each call, so it imports only modules that are written in C, and leaves all the looking at files to
`listener`. It reports once before the binary runs and once after, and each time waits for an answer, so that the files
hold still meanwhile.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket
import _stat as stat
import _thread
import fcntl
import marshal
import posix as os
import select
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from shadow_oracle.importers.harvest.standin_terminal import Relay

MOST_BYTES = 16 << 20  # of one stream
_CHUNK = 1 << 16
_LAST_OUTPUT_MILLISECONDS = 100
_FIRST_OWN_FD = 100  # clear of those that a suite hands to the binary
_PART_OF_A_TERMINAL = "a terminal that was not all three of its streams"
_SI_KERNEL = 0x80
_IS_LINUX = sys.platform == "linux"
_FIONREAD = 0x541B if _IS_LINUX else 0x4004667F
_SEEK_CUR = 1
_WRITING = os.O_WRONLY | os.O_RDWR
_IGNORED_BY_PYTHON = (signal.SIGPIPE, signal.SIGXFSZ)


def _c_call(name: str, *args: int) -> None:
    """Without `ctypes` itself, which takes as long to import as all the rest."""
    import _ctypes

    _ctypes.call_function(_ctypes.dlsym(_ctypes.dlopen(None), name), args)  # type: ignore[arg-type]


def _bytes(text: str) -> bytes:
    return text.encode(sys.getfilesystemencoding(), "surrogateescape")


def _own(fd: int) -> int:
    moved = fcntl.fcntl(fd, fcntl.F_DUPFD_CLOEXEC, min(_FIRST_OWN_FD, os.sysconf("SC_OPEN_MAX") // 2))
    os.close(fd)
    return moved


def _pipe() -> tuple[int, int]:
    reading, writing = os.pipe()
    return _own(reading), _own(writing)


def _status_of(fd: int) -> os.stat_result | None:
    try:
        return os.fstat(fd)
    except OSError:
        return None


def _is_ready(fd: int, event: int, milliseconds: int | None) -> int:
    waiter = select.poll()
    waiter.register(fd, event)
    return sum(events for _, events in waiter.poll(milliseconds))


def _file_content(fd: int, start: int) -> bytes:
    """By its name under /dev/fd, since it may be open for writing only."""
    size = max(0, min(os.fstat(fd).st_size - start, MOST_BYTES + 1))
    return os.pread(os.open(f"/dev/fd/{fd}", os.O_RDONLY), size, start)


class _Output:
    """The binary's stdout or stderr."""

    def __init__(self, fd: int, status: os.stat_result | None) -> None:
        self.fd = self.for_binary = fd
        self.source: int | None = None
        self.seen = bytearray()
        self.hidden = ""  # where it went, if that cannot be seen
        if status is None:
            self.hidden = "a closed file"
        elif stat.S_ISCHR(status.st_mode) and status.st_rdev != os.stat("/dev/null").st_rdev:
            self.hidden = _PART_OF_A_TERMINAL if os.isatty(fd) else "a device"
        elif _is_ready(fd, select.POLLOUT, 0) & select.POLLERR:
            self.hidden = "a closed pipe"
        elif not stat.S_ISREG(status.st_mode) or status.st_size or fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_APPEND:
            self.source, self.for_binary = _pipe()

    def relay(self) -> None:
        """Passes on one chunk."""
        assert self.source is not None
        chunk = os.read(self.source, _CHUNK)
        if len(self.seen) <= MOST_BYTES:
            self.seen += chunk
        unsent = memoryview(chunk)
        try:
            while unsent:
                _is_ready(self.fd, select.POLLOUT, None)
                unsent = unsent[_write(self.fd, unsent) :]
        except OSError:
            self.hidden = "" if self._is_about_to_end() else "a reader that stopped early"
            chunk = b""
        if not chunk:  # once our reader has gone, the binary finds that its own has too
            os.close(self.source)
            self.source = None

    def _is_about_to_end(self) -> bool:
        """Takes the last of an output that a slightly slower reader would have got whole, as in `tool | head -1`."""
        assert self.source is not None
        most, deadline = len(self.seen) + _CHUNK, time.monotonic() + _LAST_OUTPUT_MILLISECONDS / 1000
        while len(self.seen) < most and time.monotonic() < deadline:
            if _is_ready(self.source, select.POLLIN, _LAST_OUTPUT_MILLISECONDS):
                if not (chunk := os.read(self.source, _CHUNK)):
                    return True
                self.seen += chunk
        return False

    def relay_until(self, ended: int | None) -> None:
        """To the end of the stream, or of what was written by the time that `ended` is readable."""
        waiter = select.poll()
        for fd in (self.source, ended):
            if fd is not None:
                waiter.register(fd, select.POLLIN)
        while self.source is not None:
            has_ended = any(fd == ended for fd, _ in waiter.poll())
            for _ in range(32 if has_ended else 1):  # more than a pipe holds
                if self.source is not None and _is_ready(self.source, select.POLLIN, 0):
                    self.relay()
            if has_ended:
                return

    def content(self) -> bytes:
        return _file_content(self.fd, 0) if self.for_binary == self.fd and not self.hidden else bytes(self.seen)


def _write(fd: int, data: memoryview) -> int:
    try:
        return os.write(fd, data)
    except BlockingIOError:
        return 0


class _Input:
    """The binary's stdin, or a pipe that an argument names."""

    def __init__(self, fd: int, status: os.stat_result | None, is_the_suites: bool) -> None:
        self.fd = self.for_binary = fd
        self.feed: int | None = None
        self._seen = bytearray()
        self._was_read = False
        mode = status.st_mode if status else 0
        self._is_socket, self._is_file = stat.S_ISSOCK(mode), stat.S_ISREG(mode)
        self._start = os.lseek(fd, 0, _SEEK_CUR) if self._is_file else 0
        # A file that was opened for this one call is its input even if it is mapped, and so never seen to be read.
        self.is_own_file = self._is_file and self._start == 0 and not is_the_suites
        self._can_peek = self._is_socket or _IS_LINUX
        if self._is_socket or (stat.S_ISFIFO(mode) and (self._can_peek or not is_the_suites)):
            self.for_binary, self.feed = _pipe()

    def _peek(self) -> bytes:
        if self._is_socket:
            peer = _socket.socket(fileno=os.dup(self.fd))
            try:
                return peer.recv(_CHUNK, _socket.MSG_PEEK)
            finally:
                peer.close()
        if not self._can_peek:
            return os.read(self.fd, _CHUNK)
        reading, writing = _pipe()
        _c_call("tee", self.fd, writing, _CHUNK, 0)
        os.close(writing)
        chunk = os.read(reading, _CHUNK)
        os.close(reading)
        return chunk

    def _unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self.for_binary, _FIONREAD, bytes(4)), sys.byteorder)

    def relay_until(self, ended: int) -> None:
        if self.feed is None:
            return
        waiter = select.poll()
        for fd in (self.fd, ended):
            waiter.register(fd, select.POLLIN)
        os.set_blocking(self.feed, False)
        try:
            while all(fd != ended for fd, _ in waiter.poll()) and (chunk := self._peek()):
                offered = os.write(self.feed, chunk)
                if len(self._seen) <= MOST_BYTES:
                    self._seen += chunk[:offered]
                # Nothing tells us when a pipe has been emptied, so we ask, and ever less often.
                pause = 0
                while self._unread() and not _is_ready(ended, select.POLLIN, min(pause // 8, 10)):
                    pause += 1
                    time.sleep(0.00005)
                if taken := offered - self._unread():
                    self._was_read = True
                    if self._can_peek and _is_ready(self.fd, select.POLLIN, 0):
                        os.read(self.fd, taken)
        except OSError:  # the writer has reset a socket, which ends the input
            pass
        finally:
            os.close(self.feed)

    def content(self) -> bytes:
        if self._is_file and (self.is_own_file or os.lseek(self.fd, 0, _SEEK_CUR) != self._start):
            return _file_content(self.fd, self._start)
        return bytes(self._seen) if self._was_read else b""


def _named_pipes() -> dict[str, _Input]:
    """Those that the shell made for `<(command)`, by their spelling."""
    pipes = {}
    for word in sys.argv[1:]:
        for folder in ("/dev/fd/", "/proc/self/fd/"):
            _, found, number = word.rpartition(folder)
            is_inherited = found and number.isdecimal() and 2 < int(number) < _FIRST_OWN_FD
            status = _status_of(int(number)) if is_inherited and folder + number not in pipes else None
            if status and stat.S_ISFIFO(status.st_mode) and not fcntl.fcntl(int(number), fcntl.F_GETFL) & _WRITING:
                pipes[folder + number] = _Input(int(number), status, False)
    return pipes


def _environment() -> dict[bytes, bytes]:
    """As it was given: Python adds to it in the C locale."""
    try:
        with open("/proc/self/environ", "rb", buffering=0) as file:
            pairs = (item.partition(b"=") for item in file.read().split(b"\0"))
            return {name: value for name, _, value in pairs if name}
    except OSError:
        return dict(os.environ)


def process_namespace() -> str:
    return os.readlink(path) if os.access(path := "/proc/self/ns/pid", os.F_OK) else ""


def _tell(listener: _socket.socket, message: tuple[object, ...]) -> None:
    data = marshal.dumps(message, 4)  # type: ignore[arg-type]
    listener.sendall(len(data).to_bytes(8) + data)


def _watch_terminal(inodes: list[tuple[int, int] | None], stdout: _Output) -> "Relay | None":
    if not os.isatty(0) or len(set(inodes)) > 1:
        return None
    module = __import__("standin_terminal")
    stdout.hidden = module.why_not_watched()
    relay: Relay | None = None if stdout.hidden else module.Relay(MOST_BYTES)
    return relay


def _wait(pid: int, signals: set[int], terminal: "Relay | None") -> tuple[int, int]:
    """Passes signals on until the binary ends. Gives its wait status, and the last signal that it was sent."""
    sent = 0
    while True:
        if hasattr(signal, "sigwaitinfo"):
            info = signal.sigwaitinfo(signals)
            number, reached_it_too = info.si_signo, info.si_code == _SI_KERNEL and info.si_signo != signal.SIGALRM
        else:
            number, reached_it_too = signal.sigwait(signals), False
        if terminal and terminal.handles(number):
            continue
        if number != signal.SIGCHLD:
            sent = number
            if terminal or not reached_it_too:  # a terminal signals the whole group
                os.kill(pid, number)
            continue
        changed, status = os.waitpid(pid, os.WNOHANG | os.WUNTRACED)
        if changed and os.WIFSTOPPED(status):
            os.kill(os.getpid(), signal.SIGSTOP)
        elif changed:
            return status, sent


def _run_threads(streams: "list[_Input | _Output | Relay]", ended: int) -> list[_thread.LockType]:
    def relay(stream: "_Input | _Output | Relay", running: _thread.LockType) -> None:
        try:
            stream.relay_until(ended)
        finally:
            running.release()

    locks = [_thread.allocate_lock() for _ in streams]
    for stream, lock in zip(streams, locks, strict=True):
        lock.acquire()
        _thread.start_new_thread(relay, (stream, lock))
    return locks


def _end_as(status: int) -> None:
    if os.WIFSIGNALED(status):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        number = os.WTERMSIG(status)
        if number != signal.SIGKILL:
            signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
    os._exit(os.WEXITSTATUS(status))


def _spawn(argv: list[str], program: str, env: dict[bytes, bytes], fds: dict[int, int], mask: set[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, fd, target) for target, fd in fds.items() if fd > 2 and fd != target]
    try:
        return os.posix_spawn(program, argv, env, file_actions=actions, setsigmask=mask, setsigdef=_IGNORED_BY_PYTHON)
    except OSError as problem:
        os.write(2, _bytes(f"{program}: {problem.strerror}\n"))
        os._exit(126)


def _leave_relays(outputs: list[_Output], mask: set[int]) -> None:
    """Something that the binary left running may write on, and must find its reader still there."""
    for output in outputs:
        if output.source is not None and os.fork() == 0:
            for fd in {0, 1, 2} - {output.fd}:
                os.closerange(fd, fd + 1)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            output.relay_until(None)
            os._exit(0)


def _called_as(env: dict[bytes, bytes], given_by_path: str) -> str:
    """A script is told its path even if it was found on PATH, where the binary would have been told its name alone."""
    folder, _, name = sys.argv[0].rpartition("/")
    is_on_path = _bytes(folder) in [each.rstrip(b"/") for each in env.get(b"PATH", b"").split(b":")]
    return name if is_on_path and sys.argv[0] != given_by_path else sys.argv[0]


def main(
    folder: str,
    command: list[str],
    argv0: str | None,
    given_by_path: str,
    own_env: dict[str, str],
    suites_stdin: tuple[int, int],
) -> None:
    """`folder` holds the listener's socket, this stand-in in `path`, and the binary by the same name in `real`."""
    signals = set(signal.valid_signals()) - {signal.SIGPIPE, signal.SIGKILL, signal.SIGSTOP}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    statuses = [_status_of(fd) for fd in range(3)]
    inodes = [(status.st_dev, status.st_ino) if status else None for status in statuses]
    given = _environment()
    os.umask(umask := os.umask(0o077))
    argv = [argv0 or _called_as(given, given_by_path), *command[1:], *sys.argv[1:]]
    env = {**given, **{_bytes(name): _bytes(value) for name, value in own_env.items()}}
    if b"PATH" in env:  # what the binary asks of itself is part of this call, and no call of the suite's
        env[b"PATH"] = env[b"PATH"].replace(_bytes(f"{folder}/path"), _bytes(f"{folder}/real"))
    try:
        listener = _socket.socket(fileno=_own(_socket.socket(_socket.AF_UNIX).detach()))
        listener.connect(f"{folder}/socket")
        _tell(listener, (list(map(_bytes, [argv[0], *sys.argv[1:]])), given, os.getcwdb(), umask, inodes[1:]))
    except OSError:  # the harvest is over, or this call cannot reach it
        for number in _IGNORED_BY_PYTHON:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.execve(command[0], argv, env)

    stdin, stdout = _Input(0, statuses[0], inodes[0] == suites_stdin), _Output(1, statuses[1])
    pipes = _named_pipes()
    # Two streams with one destination share one pipe, which keeps their order.
    is_merged = inodes[1] == inodes[2] and statuses[1] is not None and not stat.S_ISCHR(statuses[1].st_mode)
    is_merged |= (terminal := _watch_terminal(inodes, stdout)) is not None
    outputs = [stdout] if is_merged else [stdout, _Output(2, statuses[2])]
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    listener.recv(1)
    started = time.monotonic()
    fds = {each.fd: each.for_binary for each in (stdin, *pipes.values())}
    fds |= {1: stdout.for_binary, 2: outputs[-1].for_binary}
    pid = terminal.start(command[0], argv, env, fds, mask) if terminal else _spawn(argv, command[0], env, fds, mask)
    for output in outputs:
        if output.source is not None:
            os.close(output.for_binary)
    # SIGKILL cannot be passed on, so the listener ends the binary if it finds us gone. It must know the pid before
    # any output is relayed, since a caller may kill us as soon as it has read a line.
    try:  # noqa: SIM105
        _tell(listener, (pid, process_namespace()))
    except OSError:
        pass
    ended, say_ended = _pipe()
    relays = _run_threads([stdin, *pipes.values(), *outputs, *filter(None, [terminal])], ended)
    status, sent = _wait(pid, signals, terminal)
    seconds = time.monotonic() - started
    os.close(say_ended)
    for running in relays:
        running.acquire()
    try:
        shown = bytes(terminal.shown) if terminal else stdout.content()
        typed = terminal and (terminal.size, terminal.events)
        streams = (stdin.content(), shown, None if is_merged else outputs[1].content())
        hidden = stdout.hidden or outputs[-1].hidden
        piped = {spelled: pipe.content() for spelled, pipe in pipes.items()}
        ending = os.waitstatus_to_exitcode(status), sent, seconds
        _tell(listener, (*ending, hidden, typed, piped, stdin.is_own_file, *streams))
        listener.recv(1)
    except OSError:
        pass
    _leave_relays(outputs, mask)
    _end_as(status)
