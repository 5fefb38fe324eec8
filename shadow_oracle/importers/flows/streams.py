"""What goes on after a response has begun: a stream of events, or a WebSocket session.

Other requests may be sent meanwhile, and may be what the service then pushes. So each session is cut into parts of one
message, and so is each stream that a write interrupted. The parts take their places among the requests by their times,
and are linked as requests are. When a flow is written, the parts that ended up side by side are joined again.
"""

import base64
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from shadow_oracle.importers.request import Moment, Request, Session, SessionStep
from shadow_oracle.model.capture import json_body
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.wire.transcript import close_fields
from shadow_oracle.wire.websocket import BINARY, CLOSE, PING, TEXT, Frame, is_text

MOST_PARTS = 500  # a longer session or stream stays in one piece
_HANDSHAKE = ("upgrade", "connection", "sec-websocket-key", "sec-websocket-version", "sec-websocket-extensions")

Message = tuple[float, bool, Frame]  # when it passed, whether the client sent it, and the whole message


def _by_event(response: Mapping[str, Json]) -> Iterator[list[Json]]:
    """A block with no data is no event, and goes with the next one."""
    blocks = []
    for block in response["body"].get("events", []) if isinstance(response["body"], dict) else []:
        blocks.append(block)
        if ("data" in block or "json" in block) and "unterminated" not in block:
            yield blocks
            blocks = []


def count_events(response: Mapping[str, Json]) -> int:
    return len(list(_by_event(response)))


def as_session(handshake: Request, messages: Iterable[Message], closes: bool = False, ended: float = 0.0) -> Request:
    """The script waits for each of the server's messages in turn.

    `closes` is whether to end with a close frame where none is among the messages.
    """
    steps: list[tuple[SessionStep, Moment]] = []
    close: Json = closes
    for at, is_sent, frame in messages:
        if frame.opcode == CLOSE:
            fields, ended = close_fields(frame), at
            close = True if not is_sent or fields["code"] is None or fields == {"code": 1000, "reason": ""} else fields
            steps += [] if is_sent else [(SessionStep("await", "close"), Moment(at))]
            break
        if step := _step(is_sent, frame):
            steps.append((step, Moment(at, decode(frame.payload) if step == ("await_opcode", "text") else "")))
    return handshake.without_headers(*_HANDSHAKE)._replace(
        session=Session([step for step, _ in steps], close), timeline=[*(moment for _, moment in steps), Moment(ended)]
    )


def _step(is_sent: bool, frame: Frame) -> SessionStep | None:
    if not is_sent:
        kind = {TEXT: "text", BINARY: "binary"}.get(frame.opcode)
        return SessionStep("await_opcode", kind) if kind else None
    if frame.opcode in (TEXT, PING) and is_text(frame.payload):
        return SessionStep("send_text" if frame.opcode == TEXT else "ping", frame.payload.decode())
    return (
        SessionStep("send_binary_base64", base64.b64encode(frame.payload).decode()) if frame.opcode == BINARY else None
    )


def in_parts(requests: Sequence[Request]) -> list[Request]:
    """The requests must be in order. Where their times are not known, each one's parts stay together."""
    writes = [request.at for request in requests if not request.is_read]
    writes = sorted(writes + [moment.at for request in requests if request.session for moment in request.timeline])
    parts: list[Request] = []
    for number, request in enumerate(requests):
        is_cut = 0 < len(request.timeline) <= MOST_PARTS and (
            request.session or bisect(writes, request.at) < bisect(writes, request.timeline[-1].at)
        )
        parts += _parts(request._replace(connection=number)) if is_cut else [request]
    return sorted(parts, key=lambda part: part.at) if all(request.at for request in requests) else parts


def _parts(whole: Request) -> Iterator[Request]:
    response = whole.response or {}
    later = Request(whole.method, whole.origin, whole.route[1], [], connection=whole.connection, continues=True)
    times = list(accumulate((moment.at for moment in whole.timeline), max, initial=whole.at))[1:]

    def part(at: float, body: Json, session: Session | None = None) -> Request:
        answer = {"status": response["status"], "headers": {}, "body": body}
        return later._replace(at=at, response=answer, session=session, events=None if session else 1)

    if whole.session is None:
        yield whole._replace(events=None, response={**response, "body": {"events": []}})
        yield from (part(at, {"events": blocks}) for at, blocks in zip(times, _by_event(response), strict=False))
        return
    yield whole._replace(session=Session([]))
    for at, step, moment in zip(times, whole.session.script, whole.timeline, strict=False):
        yield part(at, json_body(moment.heard), Session([step]))
    yield part(times[-1], "", Session([], whole.session.close))


def joined(earlier: Request, later: Request) -> Request:
    """Two parts of one connection, with nothing between them."""
    if earlier.session and later.session:
        return earlier._replace(session=Session([*earlier.session.script, *later.session.script], later.session.close))
    return earlier._replace(events=(earlier.events or 0) + (later.events or 0))
