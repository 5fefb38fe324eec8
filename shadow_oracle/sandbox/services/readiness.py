"""Waits for a service to be ready, by its `ready` conditions. All of them must hold."""

import os
import time
from typing import Protocol

from shadow_oracle.model.errors import Broken
from shadow_oracle.model.limits import MIB
from shadow_oracle.model.patterns import search
from shadow_oracle.model.settings import Command, Ready
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.process import Finished
from shadow_oracle.sandbox.services import listeners
from shadow_oracle.sandbox.services.interface import RunningService
from shadow_oracle.sandbox.services.output import Output
from shadow_oracle.sandbox.services.process_tree import ProcessTree, pause
from shadow_oracle.wire import client, exchange
from shadow_oracle.wire.http import TooLarge

BOOT_OUTPUT_BYTES = 64 * MIB
_ATTEMPT_SECONDS = 5.0
_QUICK_BOOT_SECONDS = 0.02  # too short to write that much
_BOOTING_SECONDS = 0.25


class Starting(RunningService, Protocol):
    """What waiting needs of a service, beyond what drivers see."""

    context: Context
    processes: ProcessTree | None
    output: Output
    asked: bool

    @property
    def has_port(self) -> bool: ...
    def run(self, command: Command) -> Finished: ...


class NotReady(Broken):
    pass


def wait(service: Starting, allowed: float) -> int | str | None:
    """None once it is ready, or how it ended before that. Raises `NotReady` at the context's deadline,
    which the user knows as `allowed` seconds."""
    context, processes = service.context, service.processes
    ready = Ready._make(context.fill(list(service.settings.ready)))
    is_untold = not service.has_port and ready.port is None
    began = time.monotonic()
    missing: str | None = "nothing was checked"
    while time.monotonic() < context.deadline:
        if processes is not None and (ending := processes.ending()) is not None:
            return ending
        if (missing := _missing(service, ready)) is None:
            return None
        is_slow = time.monotonic() - began > _QUICK_BOOT_SECONDS
        if processes is not None and is_slow and service.output.size_since_boot() > BOOT_OUTPUT_BYTES:
            raise NotReady(f"{service.title} wrote more than {BOOT_OUTPUT_BYTES // MIB} MiB before it was ready")
        if processes is None and ready == Ready():
            raise NotReady(missing)
        pause(began)
    if is_untold and service.has_port:
        missing = f"{missing} (it was never told one: use {{{{port}}}} in its args or env, or in a template)"
    raise NotReady(f"{service.title} was not ready after {allowed:g} s: {missing}{service.output.last_words()}")


def _missing(service: Starting, ready: Ready) -> str | None:
    """What does not hold yet."""
    context = service.context
    path = os.path.join(context.site.work, ready.file) if ready.file is not None else None
    if path is not None and not os.path.exists(path):
        return f"{ready.file} does not exist"
    if ready.log is not None and not search(ready.log, _text(path) if path else service.output.since_boot()):
        return f"nothing in {ready.file or 'its output'} matches {ready.log}"
    if ready.get or ready.port or (ready.log, ready.file, ready.run) == (None, None, None):
        if missing := _unanswered(service, ready):
            return missing
    elif service.has_port and (missing := _held_by_another(service, ready)):
        return missing
    if ready.run is not None:
        service.asked = True
        try:
            if (status := service.run(ready.run).status) != 0:
                return f"its `ready` command exited {status}"
        except Broken as problem:
            if time.monotonic() < context.deadline:
                raise
            return f"its `ready` command {problem}"
    return None


def _text(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        return decode(file.read(BOOT_OUTPUT_BYTES))


def _held_by_another(service: Starting, ready: Ready) -> str | None:
    processes, port = service.processes, service.port_named(ready.port)
    if processes is None or ready.any_listener:
        return None
    if not listeners.is_foreign(port, processes.members):  # which spares a search for more of them
        return None
    # Twice, since a daemon may hand the socket to a new process while we look.
    if listeners.is_foreign(port, processes.living()) and listeners.is_foreign(port, processes.living()):
        return "another process holds its port (if that is its container's proxy, set `ready.any_listener`)"
    return None


def _unanswered(service: Starting, ready: Ready) -> str | None:
    port = service.port_named(ready.port)
    deadline = min(service.context.deadline, time.monotonic() + _ATTEMPT_SECONDS)
    try:
        with client.connect(service.host, port, deadline, service.tls if ready.get is not None else None) as connection:
            if (missing := _held_by_another(service, ready)) or ready.get is None:
                return missing
            if service.processes is not None:  # each poll may leave a trace, so ask when the first is likely to succeed
                service.processes.rests_within(_BOOTING_SECONDS)
            service.asked = True
            spec = {"path": ready.get, "headers": ready.headers}
            request = exchange.build(spec, service.authority_at(port), service.prefix)
            status = exchange.exchange(connection, request, deadline).responses[0].status
    except ConnectionRefusedError:
        return "nothing listens on its port"
    except (OSError, TooLarge, ValueError) as problem:
        return f"it did not answer ({str(problem) or 'timed out'})"
    is_up = status == ready.status if ready.status is not None else status is not None and status < 400
    return None if is_up else f"GET {ready.get} answered {status or 'nothing in HTTP'}"
