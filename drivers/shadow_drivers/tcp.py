"""`tcp`: a scripted conversation with the cell's service, over TCP, TLS or a Unix socket.

`body` is all that the service sent. `status` is `closed` if it ended the connection by itself, and `open` if it waited.
"""

import time
from contextlib import suppress
from typing import Any

from shadow_drivers import conversation
from shadow_drivers.conversation import CLOSE
from shadow_drivers.conversation.stream import Stream
from shadow_oracle.driver import Capture, Choice, Context, Either, Fields, Flag, Json, Loading, Name, Record
from shadow_oracle.driver.http import PORT, Connection
from shadow_oracle.driver.steps import AROUND_FIELDS, prepare_steps, restart, run_post, run_pre

SERVICE = True
FILLS_BLOCK = True
_RESTART = Either(Flag(), Choice(["kill"]), doc="End the connection, restart the service, and connect again.")
SCHEMA = Record(
    {
        **conversation.script_fields({**conversation.STREAM_STEPS, "restart": _RESTART}),
        "port": PORT,
        "socket": Name("The path of a Unix socket, from the work directory."),
        "tls": Flag("Whether to speak TLS. Default: as the service says."),
        **AROUND_FIELDS,
    },
    "A conversation with the service, in any protocol.",
    exclusive=[("port", "socket")],
)

_QUIET_SECONDS = 0.15  # without `settle_ms`: a service that rests for this long has said all that it will
_PARTING_SECONDS = 1.0  # for one that does not end the connection when we end our side


def prepare(block: Fields, loading: Loading) -> dict[str, Any]:
    conversation.allow_time(block, loading)
    for step in block.get("script", ()):
        if step.get("restart") is False:
            raise step.error("restart", "write {restart: true} or {restart: kill}, or leave the step out")
    return prepare_steps(block, loading)


def run(block: dict[str, Any], context: Context) -> Capture:
    effects = run_pre(block, context)
    session = context.fill(block["request"])
    client = _Client(session, context)
    unmet = conversation.play(session.get("script", ()), client)
    context.service.check_alive()
    context.count("bytes", client.stream.received.size)
    status = client.endings[0] if len(client.endings) == 1 else ", then ".join(client.endings)
    capture = Capture(status, body=client.stream.received.value(), effects=effects)
    if unmet is not None:
        ending = "the connection ended first" if unmet.step else "the service kept sending"
        return unmet.shortfall(capture, ending, client.stream.heard())
    if not client.stream.received.size and "status" not in context.cell.options.expect:
        context.caution("the service sent nothing; if that is right, say so with expect.status")
    return capture._replace(effects={**effects, **run_post(block, context)})


class _Client:
    """One connection at a time. A step that sends after a connection was closed opens the next."""

    def __init__(self, session: dict[str, Any], context: Context) -> None:
        self.stream = Stream(lambda text: text.replace("\r\n", "\n"), is_binary=True)
        self.endings: list[str] = []  # of each connection
        self._session, self._context = session, context
        self._deadline = conversation.deadline_of(session, context)
        self._quiet = context.service.spec.get("settle_ms", _QUIET_SECONDS * 1000) / 1000
        self._sent_last = False
        self._connect()

    def _connect(self) -> None:
        session, context = self._session, self._context
        path = context.path_of(session["socket"]) if "socket" in session else None
        self._connection: Connection = context.service.connect(session.get("port"), session.get("tls"), path)
        self._has_ended = False  # the service has no more to send
        self._is_over = False  # a step closed it, or saw it closed
        self.stream.forget_unread()

    def step(self, kind: str, value: Json) -> bool:
        follows_a_send, self._sent_last = self._sent_last, kind.startswith("send")
        if kind == "await" and value != CLOSE:
            return self.stream.read_until(value, self, self._deadline)
        if kind == "await":
            while self.receive(self._deadline):
                pass
            self._close()
        elif kind == CLOSE:
            self._close()
        elif kind == "restart":
            self.finish()
            restart({kind: value}, self._context)
            self._connect()
        else:
            if self._is_over:
                self.finish()
                self._connect()
            elif follows_a_send:  # so that the service does not get the two in one read on some runs only
                self._context.service.rest()
            self._connection.send(conversation.bytes_to_send(kind, value), self._deadline, self._keep)
        return True

    def _keep(self, data: bytes) -> bool:
        """Also called while sending, since a service may stop reading until its own output is taken."""
        self.stream.add(data)
        self._has_ended |= not data
        return False

    def receive(self, until: float) -> bool:
        if not self._has_ended:
            self._keep(self._connection.receive(until))
        return not self._has_ended

    def settle(self) -> None:
        self._receive_until_quiet(self._quiet)

    def _receive_until_quiet(self, seconds: float) -> None:
        """On a busy machine, silence may only mean that the service has had no turn. So it must be at rest as well."""
        size = -1
        while not self._has_ended and size != (size := self.stream.received.size):
            for patience in (seconds, 0.002):
                with suppress(TimeoutError):
                    self.receive(min(time.monotonic() + patience, self._deadline))
                    break
                self._context.idle_seconds += patience
                self._context.service.rest()
            if time.monotonic() > self._deadline:
                raise TimeoutError

    def _close(self) -> None:
        """Many services drop the replies that they still owe when their input ends, so those come first."""
        if not self._is_over:
            self.settle()
            self.endings.append("closed" if self._has_ended else "open")
            self._connection.stop_sending()
            self._is_over = True

    def finish(self) -> None:
        self._close()
        self._receive_until_quiet(max(self._quiet, _PARTING_SECONDS))
        self._connection.close()
