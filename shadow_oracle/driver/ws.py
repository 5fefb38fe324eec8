"""WebSocket frames, for drivers: the codec, and the form in which a capture holds a session."""

from shadow_oracle.config.dialects import PointerMap
from shadow_oracle.model.dialect import NOT_JSON, event_names, matches
from shadow_oracle.wire.transcript import SESSION_BYTES, Transcript, close_fields, document
from shadow_oracle.wire.websocket import (
    OPCODES,
    Frame,
    FrameParser,
    Joiner,
    TooLarge,
    accept_key,
    close_payload,
    encode_frame,
)

__all__ = [
    "NOT_JSON", "OPCODES", "SESSION_BYTES", "Frame", "FrameParser", "Joiner", "PointerMap", "TooLarge", "Transcript",
    "accept_key", "close_fields", "close_payload", "document", "encode_frame", "event_names", "matches",
]  # fmt: skip
