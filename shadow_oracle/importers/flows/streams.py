"""What goes on after a response has begun: a stream of events, or a WebSocket session."""

import base64
from collections.abc import Iterable, Mapping

from shadow_oracle.importers.request import Request, Session, SessionStep
from shadow_oracle.model.exactjson import Json
from shadow_oracle.wire.transcript import close_fields
from shadow_oracle.wire.websocket import BINARY, CLOSE, PING, TEXT, Frame, is_text

_HANDSHAKE = ("upgrade", "connection", "sec-websocket-key", "sec-websocket-version", "sec-websocket-extensions")


def count_events(response: Mapping[str, Json]) -> int:
    blocks = response["body"].get("events", []) if isinstance(response["body"], dict) else []
    return sum(("data" in block or "json" in block) and "unterminated" not in block for block in blocks)


def as_session(handshake: Request, messages: Iterable[tuple[bool, Frame]], closes: bool = False) -> Request:
    """Each whole message comes with whether the client sent it. The script waits for each of the server's in turn.

    `closes` is whether to end with a close frame where none is among the messages.
    """
    script: list[SessionStep] = []
    close: Json = closes
    for is_sent, frame in messages:
        if frame.opcode == CLOSE:
            fields = close_fields(frame)
            close = True if not is_sent or fields["code"] is None or fields == {"code": 1000, "reason": ""} else fields
            script += [] if is_sent else [SessionStep("await", "close")]
            break
        if not is_sent:
            if frame.opcode in (TEXT, BINARY):
                script.append(SessionStep("await_opcode", "text" if frame.opcode == TEXT else "binary"))
        elif frame.opcode in (TEXT, PING) and is_text(frame.payload):
            script.append(SessionStep("send_text" if frame.opcode == TEXT else "ping", frame.payload.decode()))
        elif frame.opcode == BINARY:
            script.append(SessionStep("send_binary_base64", base64.b64encode(frame.payload).decode()))
    return handshake.without_headers(*_HANDSHAKE)._replace(session=Session(script, close))
