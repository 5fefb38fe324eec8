"""Plays a script on an open connection.

Nothing in the transcript depends on timing:

- A frame that is sent stands at its step, whether or not the peer was still there to take it.
- Frames are read only by a step that waits, one at a time and no further than it must. Whatever else has arrived stays
  unread, for the next such step or for the end, which reads all that is left.
- The client never speaks unprompted. It answers no ping, and its close frame is the cell's own, not an echo.
"""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from shadow_drivers import conversation
from shadow_drivers.ws import steps
from shadow_oracle.driver import Broken, Json, decode
from shadow_oracle.driver.http import Connection
from shadow_oracle.driver.ws import (
    OPCODES,
    SESSION_BYTES,
    Frame,
    FrameParser,
    Joiner,
    TooLarge,
    Transcript,
    close_fields,
    document,
    encode_frame,
    event_names,
    matches,
)

_CLOSE = OPCODES["close"]
ECHO_SECONDS = 2.0  # for the reply to a close frame, before the client also ends its half of the connection
END_SECONDS = 1.0  # for the connection to end once both sides have closed, or for frames that should not follow


class Client:
    def __init__(self, connection: Connection, early: bytes, frames: Mapping[str, Json] | None) -> None:
        self.transcript = Transcript(as_json=frames is not None)
        self.close: dict[str, Json] | None = None
        self.last_message: bytes | None = None  # that a step of the latest script read
        self._message: bytes | None = None
        self._connection, self._deadline = connection, 0.0
        self._last_word: Json = None
        self._event: str | None = (frames or {}).get("event")
        self._parser, self._joiner = FrameParser(), Joiner()
        self._parser.feed(early)
        self._client_closed = self._server_closed = False
        self._drained = False  # the socket has no more
        self._ended = False  # and a step has read that far

    def play(self, script: conversation.Script, deadline: float, close: Json) -> None:
        """With None for `close`, the session stays open for another script."""
        self._deadline, self._last_word, self._message = deadline, close, None
        if (unmet := conversation.play(script, self)) is not None:
            doing = unmet.step or "the server's reply to the close"
            why = "timed out (timeout_secs)" if unmet.timed_out else self._ending()
            raise Broken(f"{doing} was never met: {why}; {self._heard()}")

    def step(self, kind: str, value: Json) -> bool:
        if kind == "close":
            self._begin_closing(value)
        elif kind not in ("await", "await_opcode"):
            self._send(steps.frame_of(kind, value))
        elif kind == "await_opcode":
            return self._read_until(lambda frame, _: frame.opcode == steps.opcode_number(value))
        elif value == "close":
            self._read_to_close()
        else:
            return self._read_until(lambda _, whole: whole is not None and self._is_awaited(whole.payload, value))
        return True

    def _is_awaited(self, message: bytes, awaited: Json) -> bool:
        if isinstance(awaited, str) and self._event is None:
            return re.search(awaited, decode(message), re.MULTILINE) is not None
        return matches(document(message), awaited, self._event)

    def _send(self, frame: Frame) -> None:
        self.transcript.add("out", frame)
        self._connection.send(encode_frame(frame), self._deadline, self._keep)
        if frame.opcode == _CLOSE:
            self._client_closed = True
            self.close = self.close or {"by": "client", **close_fields(frame), "echoed": False}

    def _keep(self, data: bytes) -> bool:
        """A server may stop reading until its own frames are taken."""
        self._parser.feed(data)
        self._drained |= not data
        if self._parser.buffered > SESSION_BYTES:
            raise TooLarge(f"more than a session's limit of {SESSION_BYTES >> 20} MiB")
        return False

    def _read(self, deadline: float) -> tuple[Frame, Frame | None] | None:
        """The next frame and the message that it completes, or None at the end of the stream."""
        while (frame := self._parser.next()) is None:
            if self._drained:
                self._keep_remains()
                self._ended = True
                self.close = self.close or {"by": "eof", "code": None, "reason": ""}
                return None
            self._keep(self._connection.receive(deadline))
        self.transcript.add("in", frame)
        if frame.opcode == _CLOSE:
            self._server_closed = True
            self.close = self.close or {"by": "server", **close_fields(frame)}
            if self.close["by"] == "client":
                self.close["echoed"] = True
        if (message := self._joiner.add(frame)) is not None:
            self._message = message.payload
        return frame, message

    def _keep_remains(self) -> None:
        if remains := self._parser.rest():
            self.transcript.add_remains("in", remains)

    def _read_until(self, met: Callable[[Frame, Frame | None], bool], deadline: float | None = None) -> bool:
        while not self._server_closed and (read := self._read(deadline or self._deadline)) is not None:
            if met(*read):
                return True
        return False

    def _read_to_close(self) -> None:
        if self._client_closed:
            # A server that ignores close frames ends when its input does.
            with suppress(TimeoutError):
                self._read_until(lambda *_: False, min(self._deadline, self._patience(ECHO_SECONDS)))
            self._connection.stop_sending()
        self._read_until(lambda *_: False)

    def _patience(self, seconds: float) -> float:
        now = time.monotonic()
        return now + min(seconds, (self._deadline - now) / 2)

    def _begin_closing(self, close: Json) -> None:
        if (frame := steps.closing_frame(close)) is not None:
            self._send(frame)
            return
        self._client_closed = True
        self.close = self.close or {"by": "client", "code": None, "reason": "", "echoed": False}
        self._connection.stop_sending()

    def finish(self) -> None:
        self.last_message = self._message
        if self._last_word is None:
            return
        if not self._client_closed and not self._ended:
            self._begin_closing(self._last_word)
        self._read_to_close()
        patience = self._patience(END_SECONDS)
        with suppress(TimeoutError):
            while self._read(patience) is not None:
                pass
        self._keep_remains()

    def _ending(self) -> str:
        if not self._server_closed:
            return "the connection ended first"
        last = self.transcript.entries
        code = next(entry["code"] for entry in last if entry["dir"] == "in" and entry.get("opcode") == "close")
        return f"the server closed the session first ({code or 'no code'}); if it should, write `await: close`"

    def _heard(self) -> str:
        received = [entry for entry in self.transcript.entries if entry["dir"] == "in"]
        if not received:
            return "no frame was received"
        return "the last frames received: " + ", ".join(self._named(entry) for entry in received[-5:])

    def _named(self, entry: Mapping[str, Json]) -> str:
        """Never the payload, which may differ from run to run, where this message may not."""
        return "+".join(event_names(entry.get("json"), self._event)) or str(entry.get("opcode", "part of one"))
