"""An HTTP request as data: in a cell, in a service's `setup`, or as a probe."""

from collections.abc import Iterable, Mapping
from typing import Any

from shadow_oracle.config.nodes import Node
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
    Record,
    Regex,
    Scope,
    Shape,
    Text,
)
from shadow_oracle.config.staging import decode_base64
from shadow_oracle.model import placeholders
from shadow_oracle.wire.syntax import check_header_value, check_target, check_token, header_pairs


class _Headers(Either):
    """Read as a list of pairs, however they were written."""

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        given = super().convert(node, scope, name)
        if isinstance(given, list) and any(len(pair) != 2 for pair in given):
            raise node.error(f"each item of {name} must be a pair, as in [Accept, text/plain]")
        pairs = header_pairs(given)
        try:
            for key, value in pairs:
                check_token(key)
                check_header_value(value)
        except ValueError as problem:
            raise node.error(f"{name}: {problem}") from None
        return [list(pair) for pair in pairs]


HEADERS = _Headers(
    MapOf(Either(Text(), ListOf(Text())), verbatim=True),
    ListOf(ListOf(Text())),
    doc="A map, or a list of pairs. They are sent in this order.",
)
PORT = Name("Another port of the service: NAME, for {{port.NAME}}.")
PATH = Checked(check_target, "The path, with any query. Default: /")
_BYTES = Record(
    {"from": Name("A file in the data directory."), "base64": Checked(decode_base64, "Bytes that are not text.")},
    one_of=("from", "base64"),
)
_SOURCE = Record(
    {
        "pointer": Pointer("A place in the JSON body."),
        "header": Name("A header's first value."),
        "cookie": Name("The value of a cookie that the response sets."),
        "match": Regex("Searched in that, or in the body. Its first group is the value, else all of it."),
        "default": Text("The value, if the response does not hold one."),
        "decode": Choice(["url", "html"], "The escapes to take out of it."),
        "encode": Choice(["url", "json"], "The escapes to put in, for the place where it will stand."),
    },
    exclusive=[("pointer", "header", "cookie")],
)
REQUEST_FIELDS: dict[str, Shape] = {
    "method": Checked(check_token, "Default: GET."),
    "path": PATH,
    "headers": HEADERS,
    "body": Either(Text(), _BYTES, ListOf(Either(Text(), _BYTES)), doc="The body: text, bytes, or pieces to join."),
    "json": AnyJson("The body, as JSON."),
    "raw": Either(Name(), _BYTES, doc="The whole request, byte for byte."),
    "port": PORT,
    "tls": Flag("Whether to speak TLS. Default: as the service says."),
    "half_close": Flag("Close the sending side once the request is out."),
    "events": Integer("Hang up after this many events of a stream.", least=1, most=10_000),
}
EXCLUSIVE = [("body", "json", "raw"), ("method", "raw"), ("path", "raw"), ("headers", "raw")]
SAVE = MapOf(Either(Pointer(), _SOURCE), "Variable -> where its value is in the response.")
STEP_FIELDS: dict[str, Shape] = {
    **REQUEST_FIELDS,
    "save": SAVE,
    "expect": Record(
        {"status": Name("Any other status breaks the cell.")}, "What the answer must be.", required=("status",)
    ),
}


def saved_names(steps: Iterable[Mapping[str, Any]]) -> list[str]:
    return [name for step in steps for name in step.get("save", ())]


def check_saved_names(step: Fields) -> None:
    for name in step.get("save", ()):
        if placeholders.is_built_in(name) or not placeholders.PLACEHOLDER.fullmatch(f"{{{{{name}}}}}"):
            raise step.error(
                "save", f'"{name}" cannot name a variable; use letters, digits and "_", and no built-in name'
            )


def source_files(step: Mapping[str, Any]) -> list[str]:
    """The files in the data directory that a request sends."""
    content = step.get("body", step.get("raw"))
    pieces = content if isinstance(content, list) else [content]
    return [piece["from"] for piece in pieces if isinstance(piece, dict) and "from" in piece]
