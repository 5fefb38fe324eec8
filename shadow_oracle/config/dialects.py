"""Dialect files: the product's own under `<data>/dialects/`, and those that ship with the tool."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.nodes import Node, shown_path
from shadow_oracle.config.schema import (
    AnyJson,
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Pointer,
    Prose,
    Record,
    Scope,
    Shape,
    Text,
)
from shadow_oracle.config.staging import decode_base64
from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.dialect import BY_MEMBER, REFUSALS, STREAMS, path_pattern
from shadow_oracle.model.errors import ShadowError, Where, suggest
from shadow_oracle.model.placeholders import PLACEHOLDER

SHIPPED = os.path.join(os.path.dirname(os.path.dirname(__file__)), "dialects")
# Among the inputs of each cell that uses the mock. Raise it when a shipped dialect changes what is recorded.
SHIPPED_REVISION = 1


class PointerMap(MapOf):
    def __init__(self, doc: str = "") -> None:
        super().__init__(AnyJson(), doc)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        members = super().convert(node, scope, name)
        for place in members:
            try:
                pointer.split(place)
            except ValueError as problem:
                raise members.error(place, f"{name}: {problem}") from None
        return members


class Headers(MapOf):
    def __init__(self) -> None:
        super().__init__(Checked(_check_header_value), "Header -> value.")

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        members = super().convert(node, scope, name)
        for header in members:
            if not re.fullmatch(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+", header):
                raise members.error(header, f'"{header}" cannot name a header; use letters, digits and "-"')
            if header.lower() in ("content-length", "transfer-encoding"):
                raise members.error(header, f"{header} follows from the body; remove it")
        return members


def _check_header_value(text: str) -> None:
    if re.search("[\r\n\0]", text):
        raise ValueError("a header's value is one line")


def _check_path(text: str) -> None:
    if not text.startswith(("/", "*")):
        raise ValueError(f'a path starts with "/", as in "/{text}"')
    if "?" in text:
        raise ValueError("a route's path holds no query; match parameters with `query`")
    try:
        path_pattern(text)
    except re.error:
        raise ValueError("each {{name}} in a path is a different word of letters, digits and _") from None


def _check_member(text: str) -> None:
    if not text:
        raise ValueError("it is empty; name a member, or give a pointer")
    if text.startswith("/"):
        pointer.split(text)


def _check_event(text: str) -> None:
    if text != BY_MEMBER:
        pointer.split(text)


WANTED = Either(Name(), PointerMap(), doc="An event's name, or a map from pointer to value.")
_MEMBER = Checked(_check_member, "A member's name, at any depth, or a pointer in which `*` is any key or index.")
_AUDIO = Record(
    {"at": _MEMBER, "when": ListOf(WANTED, "Only in these messages.", single=True, least=1)}, required=("at",)
)
_FRAMES = Record(
    {
        "event": Checked(_check_event, f"The pointer to a message's name, or `{BY_MEMBER}` if its members name it."),
        "ids": ListOf(_MEMBER, "Interned in wire order.", single=True),
        "times": ListOf(_MEMBER, "Masked.", single=True),
        "audio": ListOf(Either(_MEMBER, _AUDIO), "Base64, kept as its length and digest.", single=True),
    },
    "How to read a session's JSON messages.",
)

_REQUEST: dict[str, Shape] = {
    "method": Name("The request's method."),
    "path": Name("Its path and query."),
    "headers": Headers(),
    "json": AnyJson("Its body."),
}
_ITEM = Record(
    {"event": Name("The event's type."), "json": AnyJson("Its data, as JSON."), "data": Text("Its data, as text.")},
    one_of=("json", "data"),
)
_MESSAGES = ListOf(AnyJson(), "Messages: text as it is, and anything else as JSON.", single=True)
_REPLY = Record(
    {
        "when": WANTED,
        "send": _MESSAGES,
        "setup": Flag("It is no turn of the conversation, so no fault strikes in it."),
    },
    required=("send",),
)
_SESSION = Record(
    {
        "open": _MESSAGES,
        "replies": ListOf(_REPLY, "The first that fits answers a message."),
        "echo": Flag("Send back each message that no reply fits."),
        "binary": Flag("Send messages in binary frames."),
        "error": _MESSAGES,
    },
    "A WebSocket session.",
)
_ANSWER: dict[str, Shape] = {
    "status": Integer("The answer's status.", least=200, most=599),
    "headers": Headers(),
    "json": AnyJson("The body, as JSON."),
    "body": Text("The body, as text."),
    "base64": Checked(decode_base64, "The body, for bytes that are not text."),
}
_BODIES = ("json", "body", "base64")
_ROUTE = Record(
    {
        "name": Name("A name for `mock_control`."),
        "why": Prose("What the route is for."),
        "method": Name("Default: any."),
        "path": Checked(_check_path, "The path, in which `{{name}}` takes a segment and `*` anything."),
        "query": MapOf(Text(), "Parameters that the request must have.", verbatim=True),
        "when": PointerMap("What the request's JSON must hold."),
        **_ANSWER,
        "events": ListOf(_ITEM, "Server-sent events.", least=1),
        "eventstream": ListOf(_ITEM, "An AWS event stream.", least=1),
        "lines": ListOf(_ITEM, "JSON Lines.", least=1),
        "array": ListOf(_ITEM, "A JSON array, sent an item at a time.", least=1),
        "error": ListOf(_ITEM, "What ends the stream under `stream-error`.", single=True, least=1),
        "session": _SESSION,
    },
    required=("path",),
    exclusive=[(*_BODIES, *STREAMS, "session"), ("session", "status"), ("session", "when")],
)
UPSTREAM_FIELDS: dict[str, Shape] = {
    "routes": ListOf(_ROUTE, "What the mock answers. The first that fits is played."),
    "errors": Record(
        dict.fromkeys(REFUSALS, Record(_ANSWER, "The answer under this `mock_control`.", exclusive=[_BODIES])),
        "The answer under each verb.",
    ),
    "model": Pointer("Where a request's JSON names its model. Default: /model."),
    "credentials": Record(
        {
            "headers": ListOf(Name(), "The headers.", single=True),
            "query": ListOf(Name(), "The parameters.", single=True),
        },
        "Headers and query parameters that are masked in effects.egress.",
    ),
}
DIALECT = Record(
    {
        "format": Choice(["1"], "The version of this file format."),
        "why": Prose("What the dialect is."),
        "frames": _FRAMES,
        "request": Record(
            {**_REQUEST, "stream": Record(_REQUEST, "What changes when a stream is asked for.")},
            "The request that a cell's `dialect` builds.",
            required=("path",),
        ),
        **UPSTREAM_FIELDS,
    },
    "A wire protocol: its frames' noise, its request, and the mock upstream's answers.",
)


class Dialect(NamedTuple):
    name: str
    path: str
    shipped: bool
    spec: Fields


def _own_files(data: str | None) -> dict[str, str]:
    if data is None:
        return {}
    found: dict[str, str] = {}
    for path in locate.find_all(data, "dialects"):
        if os.path.dirname(path) == data:
            raise ShadowError(f"{shown_path(path)}: each dialect is a file of its own; move it to dialects/NAME.yaml")
        name = os.path.splitext(os.path.basename(path))[0]
        if found.setdefault(name, path) != path:
            raise ShadowError(f'{shown_path(found[name])} and {shown_path(path)} are both "{name}"; rename one')
    return found


@lru_cache(maxsize=1)
def _shipped_files() -> dict[str, str]:
    return {name[:-5]: os.path.join(SHIPPED, name) for name in sorted(os.listdir(SHIPPED)) if name.endswith(".yaml")}


def dialect_files(data: str | None) -> dict[str, str]:
    """By name. The product's own come first, and replace shipped ones of the same name."""
    own = _own_files(data)
    return {**own, **{name: path for name, path in _shipped_files().items() if name not in own}}


def load_dialect(data: str | None, name: str, where: Where) -> Dialect:
    files = dialect_files(data)
    if name not in files:
        raise where.error(f'unknown dialect "{name}"{suggest(name, files)} (your own goes in dialects/{name}.yaml)')
    return read_dialect(name, files[name])


def read_dialect(name: str, path: str) -> Dialect:
    shipped = os.path.dirname(path) == SHIPPED
    return Dialect(name, path, shipped, _read(path, "" if shipped else nodes.read_text(path)))


@lru_cache(maxsize=256)
def _read(path: str, _text: str) -> Fields:
    """The text is part of the key because one process, such as a test run, may see a file change."""
    spec: Fields = DIALECT.read(nodes.read_file(path), None, "a dialect")
    if not spec.keys() & {"frames", "request", "routes"}:
        raise spec.error(None, "a dialect needs frames, request or routes")
    if "request" in spec:
        _check_placeholders(spec["request"], ("model", "prompt"))
    frames = spec.get("frames", {})
    for audio in frames.get("audio", ()):
        if isinstance(audio, Fields):
            _check_event_names(audio, audio.get("when", ()), frames)
    check_upstream(spec)
    return spec


def check_upstream(spec: Mapping[str, Any]) -> None:
    """What a shape cannot say about `UPSTREAM_FIELDS`."""
    for answer in spec.get("errors", {}).values():
        _check_placeholders(answer, ("model", "request"))
    for route in spec.get("routes", ()):
        counters = ("n", "turn") if "session" in route else ()
        _check_placeholders(route, ("model", "request", *counters, *path_pattern(route["path"]).groupindex))
        stream = next((kind for kind in STREAMS if kind in route), None)
        if "error" in route and stream is None:
            raise route.error("error", f"error ends a stream, and this route has none of {', '.join(STREAMS)}")
        for item in (*route[stream], *route.get("error", ())) if stream else ():
            if stream == "eventstream" and "event" not in item:
                raise item.error(None, 'each message of an eventstream needs "event", its type')
            if stream in ("lines", "array") and "event" in item:
                raise item.error("event", f"an item of {stream} has no event type; remove it")
        for reply in route.get("session", {}).get("replies", ()):
            _check_event_names(reply, [reply.get("when")], spec.get("frames", {}))


def _check_event_names(fields: Fields, wanted: Iterable[object], frames: Mapping[str, Any]) -> None:
    if "event" not in frames and any(isinstance(item, str) for item in wanted):
        raise fields.error("when", "no `frames.event` names events here; use a map, as in {/type: NAME}")


def _check_placeholders(fields: Fields, known: Iterable[str]) -> None:
    names = {*known, "lbrace"}
    for key, value in fields.items():
        for text in exactjson.texts(value) if key != "why" else ():
            for found in PLACEHOLDER.finditer(text):
                if (name := found[1].partition(".")[0]) not in names:
                    raise fields.error(key, f"unknown placeholder {found[0]}{suggest(name, names)}")
