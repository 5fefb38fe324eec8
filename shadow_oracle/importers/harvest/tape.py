"""Reads the bytes of one connection as requests, their responses, and the messages of a WebSocket session."""

import re
import time
import zlib
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Mapping

from shadow_oracle.importers.flows.streams import MOST_PARTS, Message, as_session, count_events
from shadow_oracle.importers.request import Moment, Request
from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.wire import websocket
from shadow_oracle.wire.content import message_form
from shadow_oracle.wire.http import Parser, TooLarge, size_words
from shadow_oracle.wire.transcript import SESSION_BYTES, SESSION_FRAMES
from shadow_oracle.wire.websocket import CLOSE, PING, FrameParser, Joiner

_CONNECTION_HEADERS = ("connection", "keep-alive", "proxy-connection", "http2-settings", "upgrade")
_EVENT_END = re.compile(rb"(?m)^data\b.*\n(?:[^\r\n].*\n)*+\r?\n")
_COMPRESSED = 4  # the reserved bit of permessage-deflate (RFC 7692)


class Unusable(Exception):
    """No cell can be made of an exchange. The text says why."""


class Exchange:
    def __init__(self) -> None:
        self.asked = Parser(None)
        self.answered: Parser | None = None
        self.began = time.monotonic()
        self.ended = float("inf")  # when its connection did
        self.messages: list[Message] = []
        self.arrivals: list[tuple[int, float]] = []  # how long the answer's body had grown, and when
        self.was_left = False  # the suite hung up on a stream of events
        self.problem: str | None = None

    @property
    def title(self) -> str:
        return f"{self.asked.message.method} {self.asked.message.target.partition('?')[0][:200]}".strip()

    def request(self) -> Request:
        asked = self.asked.message
        if self.problem or asked.fault or not self.asked.done:
            raise Unusable(self.problem or f"the request is {asked.fault or 'unfinished'}; a `raw` cell can send it")
        if asked.body.overflowed:
            raise Unusable(f"its body is larger than {size_words(limits.STORED_BYTES)}, which is the limit")
        if self.answered is None or not self.answered.head_done:
            raise Unusable("it got no answer")
        try:
            response = message_form(self.answered.message)
        except TooLarge as problem:
            raise Unusable(f"it was answered with {problem}") from None
        body = decode(asked.body.bytes()) if asked.body.size else None
        request = Request(asked.method, asked.header("host"), asked.target, asked.headers, body)
        request = request._replace(response=response, at=self.began)
        if response["status"] == 101:
            if "websocket" not in asked.tokens("upgrade"):
                raise Unusable("it switched to a protocol other than WebSocket")
            return as_session(request, self.messages, ended=self.ended)
        request = request.without_headers(*_CONNECTION_HEADERS)._replace(timeline=self._timeline(response))
        if self.answered.done and not self.was_left:
            return request
        if not (events := count_events(response)):
            raise Unusable("the suite hung up before the end of the answer")
        return request._replace(events=events)

    def _timeline(self, response: Mapping[str, Json]) -> list[Moment]:
        """When each server-sent event came. It is empty where that cannot be told, as in a compressed stream."""
        if self.answered is None or not 0 < (count := count_events(response)) <= MOST_PARTS:
            return []
        ends = [found.end() for found in _EVENT_END.finditer(self.answered.message.body.bytes())]
        return [Moment(self.arrivals[bisect_left(self.arrivals, (end,))][1]) for end in ends if len(ends) == count]


class _Messages:
    """One direction of a session."""

    def __init__(self, is_sent: bool) -> None:
        self._is_sent = is_sent
        self._frames, self._joiner = FrameParser(), Joiner()
        self._inflater = zlib.decompressobj(-15)
        self._is_compressed = False
        self._size = 0

    def feed(self, data: bytes, exchange: Exchange) -> None:
        self._frames.feed(data)
        while (frame := self._frames.next()) is not None:
            self._is_compressed |= bool(frame.rsv & _COMPRESSED)
            message = frame if frame.opcode in (CLOSE, PING) else self._joiner.add(frame)
            if message is None:
                continue
            if self._is_compressed and message is not frame:
                payload = self._inflater.decompress(message.payload + b"\0\0\xff\xff", websocket.FRAME_BYTES)
                message, self._is_compressed = message._replace(payload=payload), False
            self._size += len(message.payload)
            if self._size > SESSION_BYTES or len(exchange.messages) >= SESSION_FRAMES:
                raise websocket.TooLarge(f"more than {SESSION_FRAMES:,} messages or {size_words(SESSION_BYTES)}")
            exchange.messages.append((time.monotonic(), self._is_sent, message))


class Tape:
    """It never raises. Where it cannot follow a connection, it marks the open exchanges and reads no further."""

    def __init__(self, began: Callable[[Exchange], object]) -> None:
        self.suite_has_left = False
        self._began = began
        self._asking: Exchange | None = None
        self._open: deque[Exchange] = deque()  # not yet answered in full, oldest first
        self._session: dict[bool, _Messages] = {}
        self._is_lost = False

    def from_suite(self, data: bytes) -> None:
        if not data:
            self.suite_has_left = True
            for exchange in self._open:
                exchange.ended = time.monotonic()
                kind = exchange.answered.message.header("content-type") if exchange.answered else ""
                exchange.was_left = re.search("event-stream|ndjson|json-?l", kind) is not None
        elif not self._is_lost:
            self._read(data, True)

    def from_service(self, data: bytes) -> None:
        # Events that come after the suite has left were never seen by it.
        if self._open and not self._is_lost and not (data and self._open[0].was_left):
            self._read(data, False)

    def _read(self, data: bytes, is_sent: bool) -> None:
        try:
            if self._session:
                self._session[is_sent].feed(data, self._open[0])
            elif is_sent:
                self._read_requests(data)
            else:
                self._read_responses(data)
        except (TooLarge, websocket.TooLarge, zlib.error) as problem:
            self._is_lost = True
            for exchange in self._open:
                exchange.problem = f"it is past what a cell can keep: {problem}"

    def _read_requests(self, data: bytes) -> None:
        while data := data if self._asking else data.lstrip(b"\r\n"):
            if self._asking is None:
                self._asking = Exchange()
                self._open.append(self._asking)
                self._began(self._asking)
            parser = self._asking.asked
            if not parser.feed(data):
                return
            self._asking, data = None, b"" if parser.message.fault else parser.leftover

    def _read_responses(self, data: bytes) -> None:
        while self._open:
            exchange = self._open[0]
            parser = exchange.answered = exchange.answered or Parser(exchange.asked.message.method or "GET")
            is_done = parser.feed(data)
            exchange.arrivals.append((parser.message.body.size, time.monotonic()))
            if not is_done:
                return
            if parser.message.status == 101:
                self._session = {is_sent: _Messages(is_sent) for is_sent in (True, False)}
                self._session[False].feed(parser.leftover, exchange)
                return
            self._open.popleft()
            if not (data := parser.leftover):
                return
