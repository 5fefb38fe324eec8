"""A service as a driver sees it: `context.service`.

A boot starts the service's command, waits until it is ready (see `readiness`), and on the first boot runs its `setup`.
Its processes are followed as a tree (see `process_tree`), since a server may fork workers or become a daemon. A service
at a `url` is already running, so it is only ever asked, and never started or stopped.
"""

import os
import signal
import time
from _thread import allocate_lock
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.text import fingerprint
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.process import Child, Finished
from shadow_oracle.sandbox.services import readiness, steps
from shadow_oracle.sandbox.services.output import Output
from shadow_oracle.sandbox.services.process_tree import ProcessTree
from shadow_oracle.sandbox.witness import NEVER_STARTED
from shadow_oracle.wire import client, exchange
from shadow_oracle.wire.client import Connection, Tls
from shadow_oracle.wire.http import BODY_BYTES, TooLarge

READY = "ready"
PATIENCE_SECONDS = 0.025  # without `settle_ms`: how long what has shown nothing yet is given
_PARTING_SECONDS = 0.5  # for a stop that nothing looks at, as after a broken cell
_UNBUFFERED = {"PYTHONUNBUFFERED": "1"}  # its output is a file, where `print` would show nothing until it exits


class Service:
    """A shared one serves several cells, each through its own `context`. `RunningService` is its public part."""

    def __init__(self, context: Context, args: Sequence[str] = (), env: Mapping[str, str | None] | None = None) -> None:
        """`args` and `env` are a mutation's."""
        self.context = context
        self.name = context.cell.service or ""
        self.title = f'the service "{self.name}"'
        self.settings = context.settings.services[self.name]
        self.spec = self.settings.definition
        self.host, self.prefix = "127.0.0.1", ""
        self.processes: ProcessTree | None = None
        self.output = Output(context.site.private(f"output{_suffix(context)}"), apart=context.cell.driver.boots_service)
        self.is_up = False
        self.asked = False  # the harness has sent it requests of its own, which may have left traces
        self.boots = 0
        self._is_golden = context.cell.upgrades
        self.boot_remark = None if self.settings.url else Remark(Kind.BYPASS, NEVER_STARTED)
        self.after_boot: Callable[[], None] = lambda: None
        self._args, self._env = args, env or {}
        self._remote_port: int | None = None
        self._usual_port = 0
        self._checking = allocate_lock()  # a driver may send requests from several threads
        self._connections: list[Connection] = []
        is_secure = self.settings.url is not None and self._locate(self.settings.url)
        self._tls = self._tls_settings()
        # A url's scheme decides, so that `tls` can give a CA for the one side that is at https.
        if not self._usual_port or (isinstance(self.settings.tls, bool) and context.binary.url is None):
            is_secure = self.settings.tls not in (None, False)
        self.tls = self._tls if is_secure else None

    def _locate(self, url: str) -> bool:
        from urllib.parse import urlsplit

        context = self.context
        own = {f"env.{name}": context.fill(value) for name, value in context.binary.env.items()}
        url = placeholders.fill_text(url, lambda name: own.get(name) or context.variable(name))
        try:
            parts = urlsplit(url)
            self._usual_port = {"http": 80, "ws": 80, "https": 443, "wss": 443, "tcp": 0}[parts.scheme]
            self.host, self._remote_port = parts.hostname or "", parts.port or self._usual_port
        except (ValueError, KeyError):
            self.host = ""
        if not self.host or not self._remote_port:
            raise Broken(f'the url of {self.title} is "{url}"; write it as http://HOST:PORT')
        self.prefix = parts.path.rstrip("/")
        context.site.variables["port"] = str(self._remote_port)
        if parts.port:
            context.site.generated_values[str(parts.port)] = "port"
        if context.binary.url is not None:
            from shadow_oracle.model.addresses import spellings

            is_started_with_tls = self.settings.tls not in (None, False) and "url" not in self.spec
            context.site.generated_values.update(spellings(url, is_started_with_tls))
        return self._usual_port == 443

    def _tls_settings(self) -> Tls:
        given = self.context.fill(self.settings.tls) if isinstance(self.settings.tls, dict) else {}
        data = self.context.settings.data
        files = {key: os.path.join(data, given[key]) for key in ("ca", "cert", "key") if key in given}
        verify = given.get("verify", "ca" in given or self.settings.url is not None)
        return Tls(verify, server_name=given.get("server_name"), **files)

    @property
    def port(self) -> int:
        return self.port_named(None)

    @property
    def has_port(self) -> bool:
        """Whether `{{port}}` was given to anything, or a port is in its url."""
        return self._remote_port is not None or self.context.site.has_port(self.context.own_port)

    def port_named(self, name: str | None) -> int:
        if name and name.isdecimal():  # `{{port.NAME}}` was written in place of NAME
            if self._remote_port is None and not self.context.site.generated_values.get(name, "").startswith("port"):
                raise Broken(f"{name} is not one of the ports of {self.title}; name one, for {{{{port.NAME}}}}")
            return int(name)
        if name and self._remote_port is not None:
            raise Broken(f'{self.title} is at a url, so it has no port named "{name}"; give the number')
        return self._remote_port or self.context.port(name or "")

    @property
    def authority(self) -> str:
        """The value for a `Host` header."""
        return self.authority_at(self.port)

    def authority_at(self, port: int) -> str:
        host = self._tls.server_name or (f"[{self.host}]" if ":" in self.host else self.host)
        return host if port == self._usual_port else f"{host}:{port}"

    def run(self, command: str | Sequence[str]) -> Finished:
        """A probe's command. It is the harness's work, so it is no evidence for the cell."""
        counts = dict(self.context.counts)
        try:
            return self.context.run(["/bin/sh", "-c", command] if isinstance(command, str) else command)
        finally:
            self.context.counts = counts

    def boot(self, seconds: float | None = None) -> int | str:
        """Start it and wait. Gives "ready", or the exit code or signal with which it refused.

        With `seconds`, that is the deadline from here on, in place of the cell's own.
        """
        if seconds is not None:
            self.context.deadline = time.monotonic() + seconds
        if self.is_up:
            raise Broken(f"{self.title} is running already")
        if self._remote_port is None:
            self.output.begin_boot()
            self.processes = processes = ProcessTree(self._start)
            self.context.site.defer(lambda: processes.end(self._stop_signal, _PARTING_SECONDS))
        try:
            ending = readiness.wait(self, seconds or self.context.cell.timeout)
        except readiness.NotReady as problem:
            if self.processes is None:
                raise Unrunnable("unavailable-endpoint", f"{self.settings.url}: {problem}") from None
            raise
        if self.processes is not None:
            if ending is None:
                self.processes.rest()
                ending = self.processes.ending()  # it may listen first, and refuse afterwards
            self.processes.booting = False
            if ending is not None:
                self.processes.end(signal.SIGKILL, 0)
                return ending
        self.is_up = True
        if self.processes is not None:
            self.boot_remark = self.context.witness.remark(is_only_a_warning=False)
        self.boots += 1
        if self.boots == 1:
            self._set_up()
            self.after_boot()
        return READY

    def _start(self) -> Child:
        context, spec = self.context.as_golden() if self._is_golden else self.context, self.settings
        if spec.run is not None:
            line = context.fill(spec.run).rstrip()
            argv = ["/bin/sh", "-c", " ".join([line, *map(placeholders.shell_word, self._args)])]
        else:
            argv = context.command([*context.fill(list(spec.args)), *self._args])
        is_read = spec.ready.log is not None or any(probe.stream for probe in spec.probes.values())
        is_read |= context.cell.driver.boots_service
        env = {**(_UNBUFFERED if is_read else {}), **context.fill(spec.env), **self._env}
        cwd = context.fill(spec.cwd)
        return context.start(argv, env=env, cwd=cwd, output=self.output.stdout, errors=self.output.stderr)

    def _set_up(self) -> None:
        for step in self.settings.setup:
            self.asked = True
            spec = self.context.fill(step)
            form = self.request(spec)
            if "expect" not in spec and not (isinstance(form["status"], int) and form["status"] < 400):
                raise Broken(f"the set-up of {self.title} failed: {steps.title(spec)} answered {steps.describe(form)}")
            self.context.site.variables.update(steps.saved_values(spec, form))

    def boot_or_break(self, seconds: float | None = None) -> None:
        if (ending := self.boot(seconds)) != READY:
            raise Broken(f"{self.title} {_how(ending)} before it was ready{self.output.last_words()}")

    @property
    def _stop_signal(self) -> int:
        return signal.Signals["SIG" + self.settings.stop_signal]

    def stop(self, kill: bool = False) -> None:
        """With its `stop_signal` and `stop_secs` to act on it, or with `kill` at once."""
        if self.processes is None:
            raise Broken(f"{self.title} was not started by this run, so it cannot be stopped")
        self.rest()
        self.check_alive()
        self.is_up = False
        self.processes.end(signal.SIGKILL if kill else self._stop_signal, self.settings.stop_secs)

    def finish(self) -> str | None:
        """Stop it after its last cell, and say how it ended. None if it is not ours to stop, or is only ever killed."""
        if self.processes is not None and self.is_up:
            self.hang_up()
            self.stop()
        return self.processes.how_it_stopped if self.processes else None

    def restart(self, kill: bool = False, upgrade: bool = False) -> None:
        """Stop it and boot it again, on the same ports and files. With `upgrade`, it is the golden no longer."""
        self.stop(kill)
        if upgrade:
            self._is_golden = False
            self.context.witness.begin()  # the binary under test has yet to start
        self.boot_or_break()

    def forget(self) -> None:
        """Clear away a service that died, so that the next boot is a first one."""
        if self.processes is not None:
            self.processes.end(signal.SIGKILL, 0)
        self.is_up, self.boots = False, 0

    def hang_up(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def streams(self) -> tuple[Json, Json]:
        """Its stdout and stderr once they are still. They are apart only for a driver that boots the service."""
        size = -1
        while self.is_up and size != (size := self.output.size_since_boot()):
            time.sleep(min(self.spec.get("settle_ms", PATIENCE_SECONDS * 1000) / 1000, self.context.remaining()))
            self.rest()
        return self.output.streams()

    def rest(self) -> bool:
        """Wait until none of its threads has anything to do. False if that cannot be told."""
        return self.processes is not None and (not self.is_up or self.processes.rest())

    def check_alive(self) -> None:
        with self._checking:
            ending = self.processes.ending() if self.is_up and self.processes is not None else None
        if ending is not None:
            raise Broken(f"{self.title} {_how(ending)} while it was in use{self.output.last_words()}")

    def _open(self, place: int | str, tls: bool | None) -> Connection:
        settings = self.tls if tls is None else self._tls if tls else None
        try:
            if isinstance(place, str):
                return client.connect_unix(place, self.context.deadline, settings)
            return client.connect(self.host, place, self.context.deadline, settings)
        except OSError as problem:
            self.check_alive()
            reason = problem.strerror or str(problem)
            raise Broken(f"cannot connect to {self.title}: {reason}{self.output.last_words()}") from None

    def connect(self, port: str | None = None, tls: bool | None = None, path: str | None = None) -> Connection:
        """A connection to `{{port}}`, a named port, or the Unix socket at `path`. It is closed with the cell."""
        connection = self._open(path or self.port_named(port), tls)
        self._connections.append(connection)
        self.context.defer(self.hang_up)
        return connection

    def request(self, spec: Mapping[str, Any], among: int = 1) -> dict[str, Json]:
        """Send one HTTP request, given by a cell's keys with placeholders filled, on a connection of its own.

        Gives `status`, `headers` and `body` as a capture holds them, and more keys for what else was on the wire.
        A request that is one `among` several has that share of the limit on a body.
        """
        context, limit = self.context, BODY_BYTES // among
        port = self.port_named(spec.get("port"))
        try:
            request = exchange.build(
                steps.with_bytes(spec, context.settings.data), self.authority_at(port), self.prefix
            )
        except ValueError as problem:
            raise Broken(f"cannot send {steps.title(spec)}: {problem}") from None
        try:
            with self._open(port, spec.get("tls")) as connection:
                answer = exchange.exchange(connection, request, context.deadline, limit)
            form = exchange.answer_form(answer, request.events, limit)
        except TimeoutError:
            self.check_alive()
            said = self.output.last_words()
            raise Broken(f"{context.timed_out()}: the answer to {steps.title(spec)} did not end{said}") from None
        except TooLarge as problem:
            raise Broken(f"{self.title} answered {steps.title(spec)} with {problem}, which is the limit") from None
        if "expect" in spec and str(form["status"]) != spec["expect"]["status"]:
            expected = spec["expect"]["status"]
            raise Broken(f"{steps.title(spec)} was expected to answer {expected}, not {steps.describe(form)}")
        return form


def _suffix(context: Context) -> str:
    """Keeps a helper's output apart. Its name may be any text."""
    return f".{fingerprint(context.own_port)}" if context.own_port else ""


def _how(ending: int | str) -> str:
    return f"exited {ending}" if isinstance(ending, int) else f"died by {ending}"
