"""Puts the stand-in on PATH, and takes down each call that it reports."""

import marshal
import math
import os
import re
import shlex
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from shadow_oracle.importers.harvest import standin, standin_terminal
from shadow_oracle.importers.harvest.source import Job
from shadow_oracle.importers.harvest.surroundings import Entry, Mention, Surroundings, View, harness_signs, parents
from shadow_oracle.importers.harvest.typed import Typed
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.expectation import signal_name
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox import alarms, process
from shadow_oracle.sandbox.filetree import STAGED_AT

_SYSTEM_PYTHON = "/usr/bin/python3"
_LONGEST_SHEBANG = 120
_LAST_WORDS_SECONDS = 2.0
_TELLING_BYTES = 16384
_USUAL_UMASK = 0o022  # that of every cell


class Call(NamedTuple):
    args: Sequence[str]
    cwd: str
    env: Mapping[str, str]  # what the suite set, other than for its own harness; of PATH only what it put first
    background: Mapping[str, str]  # the harness's variables, and the locale and time zone
    mentions: Sequence[Mention]
    before: View
    flaw: str | None = "it had not ended when the suite did, or it was killed"  # why it cannot be a cell
    status: int | str = 0
    seconds: float = 0
    stdin: str = ""  # these three are digests of blobs
    stdout: str = ""
    stderr: str | None = None  # None if it went where stdout did
    changes: Mapping[str, Entry | None] = {}  # None for what is gone
    overlapped: bool = False  # another call ran at the same time
    called_as: str = ""  # what the binary was told that its name is
    withheld: Sequence[str] = ()  # code that the call had and a cell does not get, in words
    umask: int | None = None  # if the suite set one
    typed: Typed | None = None  # if it had a terminal; `stdout` is then what that was given to show
    stdin_is_file: bool = False  # as with `tool <file`


class Listener:
    def __init__(self, job: Job, name: str, surroundings: Surroundings, command: Sequence[str]) -> None:
        """`command` runs the binary while the suite does."""
        self._job, self._name, self._around = job, name, surroundings
        self.stand_in = surroundings.stand_in
        self.env = {"PATH": f"{job.scratch}/path:{os.environ.get('PATH', os.defpath)}", "SHADOW_BIN": self.stand_in}
        self.calls: list[Call] = []
        self._inherited = dict(os.environ)
        os.umask(inherited_umask := os.umask(0o077))
        self._umask = inherited_umask
        self._lock = threading.Lock()
        self._running: dict[int, bool] = {}  # by a call's number: whether another has run beside it
        self._threads: list[threading.Thread] = []
        self._crash: Exception | None = None
        self._install(list(command))
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.bind(f"{job.scratch}/socket")
        self._socket.listen(socket.SOMAXCONN)
        self._closing = False
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def _install(self, command: list[str]) -> None:
        folder, binary, settings = self._job.scratch, self._job.binary, self._job.product.settings
        env = {name: settings.placed(value) for name, value in binary.env.items()}
        # An interpreter finds its own files by the name that it is run under.
        argv0 = binary.argv0 or (None if len(command) == 1 else command[0])
        given_by_path = self.stand_in if re.search(r"\{\{bin}}|SHADOW_BIN", " ".join(self._job.command)) else ""
        suites_stdin = (os.fstat(0).st_dev, os.fstat(0).st_ino)
        shutil.copyfile(standin.__file__, f"{folder}/standin.py")
        shutil.copyfile(standin_terminal.__file__, f"{folder}/standin_terminal.py")
        loading = f"import sys; sys.path.insert(0, {folder!a}); import standin"
        program = f"{loading}\nstandin.main(*{(folder, command, argv0, given_by_path, env, suites_stdin)!a})\n"
        python = _quickest_python(loading, folder)
        if len(python) > _LONGEST_SHEBANG or " " in python:
            os.symlink(python, python := f"{folder}/python")
        _write_program(self.stand_in, f"#!{python} -IS\n{program}")
        _write_program(f"{folder}/real/{self._name}", f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        if len(command) == 1:
            os.unlink(f"{folder}/real/{self._name}")
            os.symlink(command[0], f"{folder}/real/{self._name}")
        if not os.access(self.stand_in, os.X_OK):
            raise ShadowError(f"programs cannot be run from {os.path.dirname(folder)}; set TMPDIR to another folder")

    def close(self) -> None:
        self._closing = True
        with socket.socket(socket.AF_UNIX) as waker:
            waker.connect(f"{self._job.scratch}/socket")
        self._accepting.join()
        self._socket.close()
        for thread in self._threads:
            thread.join(_LAST_WORDS_SECONDS)
        if self._crash:
            raise self._crash

    def _accept(self) -> None:
        while True:
            connection, _ = self._socket.accept()
            if self._closing:
                return connection.close()
            thread = threading.Thread(target=self._serve, args=(connection,), daemon=True)
            thread.start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, connection.makefile("rb") as messages, suppress(EOFError, ConnectionError):
                self._take_down(messages, connection)
        except Exception as problem:  # the suite goes on, and the harvest then fails
            self._crash = problem

    def _take_down(self, messages: BinaryIO, connection: socket.socket) -> None:
        raw_args, raw_env, raw_cwd, umask, output_inodes = _receive(messages)
        (called_as, *args), cwd = map(os.fsdecode, raw_args), os.fsdecode(raw_cwd)
        env, background = self._variables({os.fsdecode(name): os.fsdecode(value) for name, value in raw_env.items()})
        in_args = self._around.mentions(args, cwd)
        in_env = self._around.mentions([value for value in env.values() if "/" in value or "." in value], cwd)
        paths = [each.path for each in in_args], [each.path for each in in_env]
        call = Call(args, cwd, env, background, [*in_args, *in_env], self._around.look(cwd, *paths))
        with self._lock:
            number = len(self.calls)
            self.calls.append(call)
            self._running = dict.fromkeys([*self._running, number], bool(self._running))
        try:
            connection.sendall(b".")
            pid, namespace = _receive(messages)
            try:
                code, signalled, seconds, hidden, typed, pipes, is_file, stdin, stdout, stderr = _receive(messages)
            except (EOFError, ConnectionError):
                if namespace == standin.process_namespace():  # or its pid means another process here
                    _end_orphan(pid)
                raise
            changes = _changes(call, self._around.look(cwd, *paths, call.before.regions), output_inodes)
        finally:
            with self._lock:
                overlapped = self._running.pop(number)
        put = self._around.blobs.put
        status = code if code >= 0 else signal_name(-code)
        flaw = _flaw(status, signalled, hidden, (max([stdin, *pipes.values()], key=len), stdout, stderr or b""))
        flaw = flaw or self._failed_start(status, stdout, stderr)
        if flaw is None:
            for spelled, content in pipes.items():
                name = "fd" + os.path.basename(spelled)
                call = _with_file_for(call, spelled, name, put(content))
                stdout, stderr = (each and each.replace(spelled.encode(), name.encode()) for each in (stdout, stderr))
            streams = put(stdin), put(stdout), None if stderr is None else put(stderr)
            call = self._with_paths_of_stdin(Call(*call[:6], None, status, seconds, *streams, changes, overlapped))
        if typed:
            call = call._replace(typed=Typed(os.fsdecode(raw_env[b"TERM"]) if b"TERM" in raw_env else None, *typed))
        set_umask = None if umask in (self._umask, _USUAL_UMASK) else umask
        self.calls[number] = call._replace(flaw=flaw, called_as=called_as, umask=set_umask, stdin_is_file=is_file)
        connection.sendall(b".")

    def _failed_start(self, status: int | str, stdout: bytes, stderr: bytes | None) -> str | None:
        """A cell that expected such an ending would pass with any two builds that cannot start."""
        said = decode((stdout if stderr is None else stderr)[:_TELLING_BYTES]).strip()
        failed = status != 0 and (stderr is None or not stdout)
        lacks_a_program = status in (126, 127) and alarms.hides_failed_start(said)
        if lacks_a_program or alarms.start_alarm(said, self._job.binary, False, failed):
            return f"the golden did not get to its work: {said.splitlines()[-1][:300]}"
        return None

    def _with_paths_of_stdin(self, call: Call) -> Call:
        """They are known only afterwards, so we have to take the files as they are by then."""
        held = [path for path in self._around.blobs.paths_in[call.stdin] if path.startswith(self._around.own)]
        if not (mentions := self._around.mentions(held, call.cwd)):
            return call
        before, now = call.before, self._around.look(call.cwd, [each.path for each in mentions], ())
        known = before.entries()
        named = {path: entry for path, entry in now.named.items() if path not in known and path not in call.changes}
        listings = {folder: each for folder, each in now.listings.items() if folder not in call.changes}
        view = View({**named, **before.named}, {**listings, **before.listings}, [*before.regions, *now.regions])
        return call._replace(mentions=[*call.mentions, *mentions], before=view)

    def _variables(self, given: Mapping[str, str]) -> tuple[dict[str, str], dict[str, str]]:
        of_harness = harness_signs().variables
        prefix = self._name.upper().replace("-", "_") + "_"
        env: dict[str, str] = {}
        background = {name: given.get(name, "") for name in ("LANG", "LC_ALL")}
        for name, value in sorted(given.items()):
            if name in ("PATH", "PWD", "_", "SHADOW_BIN") or name in self._job.binary.env:
                continue
            if self._inherited.get(name) != value or name.startswith(prefix):
                (background if of_harness.fullmatch(name) else env)[name] = value
            elif name == "TZ" or name.startswith("LC_"):
                background[name] = value
        if any(name == "LANG" or name.startswith("LC_") for name in env):
            env["LC_ALL"] = given.get("LC_ALL", "")  # or the one that every cell has would overrule them
        known = self.env["PATH"].split(":")
        if added := [folder for folder in given.get("PATH", "").split(":") if "/" in folder and folder not in known]:
            env["PATH"] = ":".join(added)
        return env, background


def _with_file_for(call: Call, spelled: str, name: str, digest: str) -> Call:
    """A cell has a file where the call had a pipe, as from `<(command)`."""
    path = os.path.join(call.cwd, name)
    entry = Entry("file", 0o644, digest, STAGED_AT[1] * 10**9, is_fresh=True)
    return call._replace(
        args=[word.removesuffix(spelled) + name if word.endswith(spelled) else word for word in call.args],
        mentions=[*call.mentions, Mention(name, path)],
        before=call.before._replace(named={**call.before.named, path: entry}),
    )


def _quickest_python(loading: str, folder: str) -> str:
    """Starting Python is most of what a call costs, and the system's may start twice as fast as a self-built one."""

    def seconds(python: str) -> float:
        started = time.monotonic()
        trial = f"{loading}; import _ctypes; assert sys.version_info >= (3, 11)"
        has_run = process.run_command([python, "-ISc", trial], folder, limits.CELL_SECONDS).status == 0
        return time.monotonic() - started if has_run else math.inf

    ours = os.path.realpath(sys.executable)
    if sys.platform != "linux" or not os.access(_SYSTEM_PYTHON, os.X_OK):
        return ours
    return min((ours, _SYSTEM_PYTHON), key=lambda python: min(seconds(python) for _ in range(3)))


def _write_program(path: str, text: str) -> None:
    os.makedirs(os.path.dirname(path))
    with open(os.open(path, os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
        file.write(os.fsencode(text))


def _receive(messages: BinaryIO) -> tuple:  # type: ignore[type-arg]
    return tuple(marshal.loads(messages.read(int.from_bytes(messages.read(8)))))


def _end_orphan(pid: int) -> None:
    """The stand-in was killed outright, and that was meant for the binary."""
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)


def _flaw(status: int | str, signalled: int, hidden: str, streams: Sequence[bytes]) -> str | None:
    if signalled:
        return f"it was sent {signal_name(signalled)}, which a cell would not be"
    if hidden.startswith("a terminal"):
        return f"it had {hidden}, so no tty cell can be made of it"
    if hidden:
        return f"its output went to {hidden}, and a cell's does not"
    if status == "SIGPIPE":
        return "its output went to a reader that stopped early, and a cell's does not"
    for name, content in zip(("input", "output", "error output"), streams, strict=True):
        if len(content) > standin.MOST_BYTES:
            return f"its {name} is too large to keep (the limit is {standin.MOST_BYTES // limits.MIB} MiB)"
    return None


def _changes(call: Call, after: View, output_inodes: Sequence[tuple[int, int] | None]) -> dict[str, Entry | None]:
    before, mentioned = call.before, {each.path for each in call.mentions}

    def was_absent(path: str) -> bool:
        """Not so if it only lies in a folder that the earlier look did not reach."""
        for each in (path, *parents(path)):
            if each in before.named:
                return False
            if (listing := before.listings.get(os.path.dirname(each))) is not None:
                return each not in listing
            if each in mentioned:
                return True
        return False

    def differing(view: View, other: View) -> dict[str, Entry]:
        listings = {folder: each for folder, each in view.listings.items() if other.listings.get(folder) is not each}
        return view._replace(listings=listings).entries()

    old, new = differing(before, after), differing(after, before)
    changes: dict[str, Entry | None] = {path: None for path in old.keys() - new.keys() if not os.path.lexists(path)}
    for path, entry in new.items():
        was = old.get(path) or before.listings.get(os.path.dirname(path), {}).get(path)
        if was_absent(path) if was is None else was[:3] != entry[:3]:
            with suppress(OSError):
                status = os.lstat(path)
                if (status.st_dev, status.st_ino) not in output_inodes:
                    changes[path] = entry
    return changes
