"""A script's steps: their shapes, and the frame that each one sends."""

from collections.abc import Mapping
from typing import Any

from shadow_oracle.driver import (
    AnyJson,
    Checked,
    Choice,
    Either,
    Flag,
    Integer,
    Json,
    Name,
    Node,
    Record,
    Text,
    decode_base64,
    encode,
    exactjson,
)
from shadow_oracle.driver.ws import OPCODES, Frame, PointerMap, close_payload

MASK = bytes.fromhex("37fa213d")  # constant, so that the bytes on the wire follow from the cell
NORMAL_CLOSE = 1000


def _check_hex(text: str) -> None:
    try:
        bytes.fromhex(text)
    except ValueError:
        raise ValueError('write two hex digits for each byte, as in "00ff"') from None


class _Close(Either):
    def convert(self, node: Node, scope: Any, name: str) -> Any:
        return {} if node.is_null else super().convert(node, scope, name)


_OPCODE = Either(Integer(least=0, most=15), Choice(list(OPCODES)), doc="A name or a number.")
_FRAME = Record(
    {
        "opcode": _OPCODE,
        "fin": Flag("Default: true."),
        "rsv": Integer("The reserved bits; RSV1 is 4.", least=0, most=7),
        "mask": Flag("Default: true, as a client must."),
        "text": Text("The payload."),
        "hex": Checked(_check_hex, "The payload, for any bytes."),
    },
    "Send one frame, valid or not.",
    required=("opcode",),
    exclusive=[("text", "hex")],
)
_CODE = Integer("Default: 1000.", least=0, most=65535)
_CLOSE = Record({"code": _CODE, "reason": Text("The text that goes with the code.")})
CLOSE = _Close(_CLOSE, _CODE, Flag(), doc="The close frame: a code, a map, or false to hang up without one.")
STEPS = {
    "send": AnyJson("Send this JSON in a text frame."),
    "send_text": Text("Send a text frame."),
    "send_base64": Checked(decode_base64, "Send a binary frame."),
    "send_binary_base64": Checked(decode_base64, "The same as `send_base64`."),
    "send_frame": _FRAME,
    "ping": Text("Send a ping with this payload."),
    "pong": Text("Send a pong with this payload."),
    "await": Either(Name(), PointerMap(), doc="Read up to a message: a regex, a pointer map, an event, or `close`."),
    "await_opcode": _OPCODE,
    "close": CLOSE,
}


def opcode_number(opcode: int | str) -> int:
    return opcode if isinstance(opcode, int) else OPCODES[opcode]


def closing_frame(close: Json) -> Frame | None:
    if close is False:
        return None
    fields = close if isinstance(close, Mapping) else {} if close is True else {"code": close}
    payload = close_payload(fields.get("code", NORMAL_CLOSE), encode(fields.get("reason", "")))
    return Frame(OPCODES["close"], payload, mask=MASK)


def frame_of(kind: str, value: Json) -> Frame:
    """What a sending step sends."""
    if kind == "send_frame":
        payload = bytes.fromhex(value["hex"]) if "hex" in value else encode(value.get("text", ""))
        mask = MASK if value.get("mask", True) else None
        return Frame(opcode_number(value["opcode"]), payload, value.get("fin", True), value.get("rsv", 0), mask)
    if kind == "send":
        return Frame(OPCODES["text"], exactjson.to_bytes(exactjson.dumps(value)), mask=MASK)
    if kind.endswith("base64"):
        return Frame(OPCODES["binary"], decode_base64(value), mask=MASK)
    return Frame(OPCODES[kind.removeprefix("send_")], encode(value), mask=MASK)
