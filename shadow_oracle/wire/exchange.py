"""One HTTP request on one connection: its bytes, and all that comes back."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.limits import STORED_BYTES
from shadow_oracle.model.text import Spool, encode
from shadow_oracle.wire.client import Connection
from shadow_oracle.wire.content import body_form, decompressed, header_form, message_form
from shadow_oracle.wire.http import BODY_BYTES, Message, Parser, TooLarge, list_items, size_words
from shadow_oracle.wire.syntax import header_pairs, request_head

CLOSE_SECONDS = 0.25  # for the close that should follow a response, or for bytes that should not
CONTINUE_SECONDS = 1.0  # for a 100, before the body goes anyway
_ABSOLUTE_TARGET = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://(?:[^/?#]*@)?([^/?#]*)")


class Request(NamedTuple):
    data: bytes
    methods: tuple[str, ...] = ("GET",)  # one for each response that is owed
    held_back: bytes = b""  # the body, while `Expect: 100-continue` waits for its answer
    closes: bool = True  # it asks the server to close the connection
    half_close: bool = False
    events: int | None = None  # hang up once the response has this many


class Answer(NamedTuple):
    responses: list[Message]  # several only for a pipelined raw request
    excess: Spool  # what followed the last of them


def build(spec: Mapping[str, Any], authority: str, prefix: str = "") -> Request:
    """From the keys of a cell's request. It adds `Host`, `Connection` and what describes the body, and no more."""
    half_close, events = spec.get("half_close", False), spec.get("events")
    if "raw" in spec:
        return _raw(_bytes(spec["raw"]))._replace(half_close=half_close, events=events)
    method, path = spec.get("method", "GET"), spec.get("path", "/")
    headers = header_pairs(spec["headers"]) if "headers" in spec else []
    given: dict[str, list[str]] = {}
    for name, value in headers:
        given.setdefault(name.lower(), []).extend(list_items(value))
    body = exactjson.to_bytes(exactjson.dumps(spec["json"])) if "json" in spec else _bytes(spec.get("body", b""))
    added = {"Content-Type": "application/json"} if "json" in spec else {}
    if "transfer-encoding" in given:  # no Content-Length may go with it (RFC 9112, section 6.2)
        if given["transfer-encoding"][-1:] == ["chunked"]:
            body = (b"%x\r\n%b\r\n" % (len(body), body) if body else b"") + b"0\r\n\r\n"
    elif body or "body" in spec or method in ("POST", "PUT", "PATCH"):
        added["Content-Length"] = str(len(body))
    added["Connection"] = "close"
    headers = ([("Host", _named_host(method, path) or authority)] if "host" not in given else []) + headers
    headers += [(name, value) for name, value in added.items() if name.lower() not in given]
    head = request_head(method, prefix + path if path.startswith("/") else path, headers)
    data, held_back = (head, body) if "100-continue" in given.get("expect", ()) else (head + body, b"")
    return Request(data, (method,), held_back, "close" in given.get("connection", ["close"]), half_close, events)


def _named_host(method: str, target: str) -> str | None:
    """Where a request to a proxy names a host, `Host` must repeat it (RFC 9112, section 3.2)."""
    if absolute := _ABSOLUTE_TARGET.match(target):
        return absolute[1]
    return target if method == "CONNECT" and not target.startswith("/") else None


def _bytes(value: str | bytes) -> bytes:
    return value if isinstance(value, bytes) else encode(value)


def _raw(data: bytes) -> Request:
    """Each request in it is owed a response, and so is whatever follows the last well-formed one."""
    methods: list[str] = []
    rest, closes = data, False
    while rest.strip() and not closes:
        parser = Parser(None)
        with suppress(TooLarge):
            parser.feed(rest.lstrip(b"\r\n"))
        if parser.head_done or not methods or b"\n" in rest:
            methods.append(parser.message.method or ("HEAD" if rest.startswith(b"HEAD ") else "GET"))
        rest, closes = parser.leftover, parser.message.closes or parser.message.fault is not None
    return Request(data, tuple(methods) or ("GET",), closes=closes)


def exchange(connection: Connection, request: Request, deadline: float, limit: int = BODY_BYTES) -> Answer:
    """Raises `TimeoutError` and `TooLarge`."""
    parser = Parser(request.methods[0], limit)
    _send(connection, request, parser, deadline, limit)
    responses = []
    for method in (*request.methods[1:], None):
        hung_up = _read(connection, parser, deadline, request.events)
        last = parser.message
        responses.append(last)
        limit -= last.body.size
        if hung_up or last.fault or last.status == 101:
            return Answer(responses, Spool())
        if method is None or last.closes:
            break
        if not (following := parser.leftover or connection.receive(deadline)):
            break
        parser = Parser(method, limit)
        parser.feed(following)
    excess = Spool()
    excess.write(parser.leftover)
    if not request.closes and not last.closes:
        connection.stop_sending()  # so that the server ends a connection that it would keep alive
    # Bytes past a Content-Length that is too small are seen only by reading on.
    with suppress(TimeoutError):
        while data := connection.receive(min(deadline, time.monotonic() + CLOSE_SECONDS)):
            excess.write(data)
            if excess.size > limit:
                raise TooLarge(f"more than {size_words(limit)} after the end of its response")
    return Answer(responses, excess)


def answer_form(answer: Answer, events: int | None = None, limit: int = BODY_BYTES) -> dict[str, Json]:
    """The first response's `message_form`, with any `pipelined` responses and `excess` bytes that followed it."""
    form, *further = (message_form(response, limit // len(answer.responses)) for response in answer.responses)
    if events is not None and (first := _first_events(form["body"], events)):
        # How much more had arrived by then is a matter of timing.
        kept = {key: value for key, value in form.items() if key not in ("trailers", "transport")}
        return {**kept, "headers": header_form(answer.responses[0], None), "body": {"events": first}}
    if further:
        form["pipelined"] = further
    if answer.excess.size:
        form["excess"] = answer.excess.value()
    return form


class Stream:
    """A response whose events are read a few at a time, while other requests are sent."""

    def __init__(self, connection: Connection, request: Request, deadline: float) -> None:
        self.connection = connection
        self._parser = Parser(request.methods[0])
        self._events: int | None = None  # given so far; None before the head is
        self._blocks = 0
        _send(connection, request, self._parser, deadline, BODY_BYTES)

    def read(self, events: int, deadline: float) -> dict[str, Json]:
        """The next events, or all that is left if it ends first. Raises `TimeoutError` and `TooLarge`."""
        parser, is_first, wanted = self._parser, self._events is None, (self._events or 0) + events
        while not (parser.head_done or parser.done):
            parser.feed(self.connection.receive(deadline))
        is_refused = (parser.message.status or 0) // 100 != 2
        if events or is_refused:
            _read(self.connection, parser, deadline, None if is_refused else wanted)
        self._events = wanted
        body = _body_so_far(parser.message)
        blocks = _first_events(body, wanted) if events else []
        if blocks is None and isinstance(body, dict):
            blocks = body.get("events")
        if is_refused or blocks is None:
            return message_form(parser.message)
        news, self._blocks = blocks[self._blocks :], len(blocks)
        headers = header_form(parser.message, None) if is_first else {}
        return {"status": parser.message.status, "headers": headers, "body": {"events": news}}


def _send(connection: Connection, request: Request, parser: Parser, deadline: float, limit: int) -> None:
    received = 0

    def heard(data: bytes) -> bool:
        """An early answer ends the sending, unless further requests are to follow on this connection."""
        nonlocal received
        received += len(data)
        if parser.done and received > limit:
            raise TooLarge(f"more than {size_words(limit)} before it took all of the requests")
        return parser.feed(data) and (len(request.methods) == 1 or parser.message.closes)

    connection.send(request.data, deadline, heard)
    if request.held_back:
        patience = min(deadline, time.monotonic() + CONTINUE_SECONDS)
        with suppress(TimeoutError):
            while not (parser.message.interim or parser.head_done or parser.done):
                parser.feed(connection.receive(patience))
        if not parser.done and (parser.message.status or 0) < 300:
            connection.send(request.held_back, deadline, parser.feed)
    if request.half_close:
        connection.stop_sending()


def _read(connection: Connection, parser: Parser, deadline: float, events: int | None) -> bool:
    """Reads one response to its end, or says that it has enough events."""
    while not parser.done:
        if events is not None and parser.head_done and _first_events(_body_so_far(parser.message), events):
            return True
        parser.feed(connection.receive(deadline))
    return False


def _body_so_far(message: Message) -> Json:
    content, _ = decompressed(message)
    if content.overflowed:
        raise TooLarge(f"more than {size_words(STORED_BYTES)} before the events that were asked for")
    return body_form(content, message.header("content-type"))


def _first_events(body: Json, count: int) -> list[Json] | None:
    """The stream up to its `count`th event, if that has come. A block with no data is kept, but is no event."""
    blocks: list[Json] = body.get("events", []) if isinstance(body, dict) else []
    for end, block in enumerate(blocks, 1):
        count -= ("data" in block or "json" in block) and "unterminated" not in block
        if not count:
            return blocks[:end]
    return None
