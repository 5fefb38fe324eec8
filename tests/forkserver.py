"""Runs `shadow` in a fork of a process that has already imported it.

Starting Python and importing the tool costs more than most commands do. A server pays that once. For each command it
is sent the arguments, the directory, the environment and three pipes; it forks, and the child takes those on and runs
the tool as `python -m shadow_oracle` would. No command runs in the server itself, so none can affect the next.

A fork cannot redo what the interpreter settles as it starts: its import path, its locale, its hash seed and what is
imported. `can_fork` says which variables need a new interpreter. Servers take turns, so that two commands in a row
have different hash seeds and output that depends on the order of a set still shows.
"""

import atexit
import gc
import json
import os
import runpy
import selectors
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from time import monotonic

READ_AT_START_UP = ("PYTHON", "LC_", "LANG", "TZ", "LD_", "COVERAGE_")
# These bring in large optional libraries, some of which start threads, or are not part of the command.
NOT_PRELOADED = {"__main__", "counting", "pytest_cells", "pytest_plugin", "readers", "wasm"}
IMPORTED_ON_USE = ("yaml", "importlib.metadata", "ctypes", "dataclasses", "difflib", "tempfile", "encodings.utf_8_sig")
SERVERS = 2
_idle = deque()


def can_fork(env):
    return _start_up_variables(env) == _start_up_variables(_INITIAL_ENVIRONMENT)


def _start_up_variables(env):
    names = {name for name in env if name.startswith(READ_AT_START_UP)} - {"PYTHONDONTWRITEBYTECODE"}
    return {name: env[name] for name in names}


_INITIAL_ENVIRONMENT = dict(os.environ)


def run(args, cwd, env, stdin, timeout, prelude=""):
    """Like `subprocess.run` with captured output. The child first runs `prelude`, which is Python source."""
    server = _idle.popleft() if len(_idle) >= SERVERS else Server()
    request = {"args": args, "cwd": str(cwd), "env": env, "umask": _umask(), "prelude": prelude}
    finished = server.run(request, stdin, timeout)
    _idle.append(server)  # one that timed out or was interrupted is not used again
    return finished


class Server:
    def __init__(self):
        self.channel, theirs = socket.socketpair()
        self.replies = self.channel.makefile("rb", buffering=0)
        env = {name: value for name, value in _INITIAL_ENVIRONMENT.items() if name != "PYTHONDONTWRITEBYTECODE"}
        with theirs:
            # Its streams are pipes because Python chooses their buffering at start-up, and the children inherit that.
            pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
            command = [sys.executable, "-P", __file__, str(theirs.fileno())]
            self.process = subprocess.Popen(command, env=env, pass_fds=[theirs.fileno()], **pipes)
        atexit.register(self.close)

    def close(self):
        self.process.kill()
        self.process.communicate()
        self.replies.close()
        self.channel.close()

    def reply(self):
        line = self.replies.readline()
        assert line, f"the fork server ended:\n{self.process.communicate()[1].decode()}"
        return int(line)

    def run(self, request, stdin, timeout):
        args = request["args"]
        (their_in, our_in), (our_out, their_out), (our_err, their_err) = os.pipe(), os.pipe(), os.pipe()
        with ExitStack() as stack:
            feed = stack.enter_context(open(our_in, "wb", buffering=0))
            out, err = (stack.enter_context(open(end, "rb", buffering=0)) for end in (our_out, our_err))
            socket.send_fds(self.channel, [b"!"], [their_in, their_out, their_err])
            for end in (their_in, their_out, their_err):
                os.close(end)
            self.channel.sendall(json.dumps(request).encode() + b"\n")
            pid = self.reply()
            try:
                printed = _communicate(feed, stdin, [out, err, self.replies], args, timeout)
            except BaseException:
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                raise
        return subprocess.CompletedProcess(args, int(printed[self.replies]), printed[out], printed[err])


def _umask():
    mask = os.umask(0o022)
    os.umask(mask)
    return mask


def _communicate(feed, stdin, sources, args, timeout):
    """Feeds the input, and reads each pipe to its end and the last source, the exit status, to the end of its line."""
    deadline, unsent = monotonic() + timeout, memoryview(stdin)
    received = {source: bytearray() for source in sources}
    os.set_blocking(feed.fileno(), False)
    with selectors.DefaultSelector() as waiting:
        waiting.register(feed, selectors.EVENT_WRITE)
        for source in sources:
            waiting.register(source, selectors.EVENT_READ)
        while waiting.get_map():
            if monotonic() > deadline:
                raise subprocess.TimeoutExpired(args, timeout, *(bytes(received[source]) for source in sources[:2]))
            for key, _ in waiting.select(deadline - monotonic()):
                stream = key.fileobj
                if stream is feed:
                    try:
                        unsent = unsent[feed.write(unsent) or 0 :]
                    except BrokenPipeError:
                        unsent = b""
                    if not unsent:
                        waiting.unregister(feed)
                        feed.close()
                    continue
                chunk = stream.read(1 << 16)
                received[stream] += chunk
                if not chunk or (stream is sources[-1] and chunk.endswith(b"\n")):
                    waiting.unregister(stream)
    return {source: bytes(data) for source, data in received.items()}


def _preload():
    for name in IMPORTED_ON_USE:
        import_module(name)
    for package in ("shadow_oracle", "shadow_drivers"):
        top = Path(import_module(package).__path__[0])
        for path in sorted(top.rglob("*.py")):
            parts = path.relative_to(top).with_suffix("").parts
            if NOT_PRELOADED.isdisjoint(parts):
                with suppress(Exception):  # the command that needs this module will meet the error itself
                    import_module(".".join([package, *parts]).removesuffix(".__init__"))


def _fill_caches():
    """Computes what nearly every command needs, and what depends on the tool's own files alone."""
    from shadow_oracle.cli.main import build_parser
    from shadow_oracle.config import revision, rules
    from shadow_oracle.learn import tokens

    revision.installed_digest()
    rules.harness_rules()
    tokens.token_types()
    build_parser("replay")


def _serve(channel):
    """Returns only in a child, with what it is to run."""
    with channel, channel.makefile("rb") as requests:
        while streams := socket.recv_fds(channel, 1, 3)[1]:
            request = json.loads(requests.readline())
            pid = os.fork()
            if pid == 0:
                return request, streams
            for stream in streams:
                os.close(stream)
            channel.sendall(b"%d\n" % pid)
            channel.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
    sys.exit()


def _become_the_command(request, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(request["cwd"])
    os.umask(request["umask"])
    os.environ.clear()
    os.environ.update(request["env"])
    sys.path.insert(0, request["cwd"])
    sys.argv[1:] = request["args"]
    sys.orig_argv[1:] = ["-m", "shadow_oracle", *request["args"]]
    gc.enable()
    exec(request["prelude"], {})
    try:
        runpy.run_module("shadow_oracle", run_name="__main__", alter_sys=True)
        sys.exit(0)
    except SystemExit as stop:
        if not isinstance(stop.code, int) or threading.active_count() > 1:
            raise
        # Taking the preloaded modules apart would cost as much as the command did.
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(stop.code)


if __name__ == "__main__":
    gc.disable()
    _preload()
    with suppress(Exception):
        _fill_caches()
    gc.freeze()  # or a child's collections would copy the pages that it shares with the server
    _become_the_command(*_serve(socket.socket(fileno=int(sys.argv[1]))))
