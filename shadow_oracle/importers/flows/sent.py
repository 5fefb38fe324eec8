"""The values that a request holds, each with its place, so that a variable can be put there."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote, unquote_plus

from shadow_oracle.importers.flows import names
from shadow_oracle.importers.request import Request

MOST_SEARCHED = 1 << 20  # characters of one text
WORDS = (re.compile(r"[\w-]{8,}", re.ASCII), re.compile(r"[\w-]+(?:[.:][\w-]+)+", re.ASCII))
# Their values describe the message, and never come from another one.
PLAIN_HEADERS = re.compile(
    r"(?i)accept.*|content-(?:type|length|encoding|language|security.*)|user-agent|host|connection|origin|date|server"
    r"|sec-(?!websocket-protocol).*|cache-control|pragma|vary|expires|allow|transfer-encoding|keep-alive"
    r"|access-control-.*|strict-transport-security|x-(?:powered-by|frame-options|content-type-options|requested-with)"
)
_JSON_TOKEN = re.compile(r'"((?:[^"\\]|\\.)*+)"(\s*:)?|(-?\d[\d.eE+-]*)')
# An id among the arguments in a GraphQL query, whose quotes are escaped since it stands in a JSON string.
_ARGUMENT = re.compile(r'(?:\b(\w{1,80}) ?\( ?)?\b(\w{1,80}) ?: ?(?:\\")?([\w-]+)')
_PAIR = re.compile(r"(?<![^?&])([^=&?]+)=([^&#]+)")
_MULTIPART_FIELD = re.compile(r'; name="([^"]+)"\r\n(?:[\w-]+:[^\r\n]*\r\n)*\r\n([^\r\n]+)(?=\r\n--)')


class Sent(NamedTuple):
    part: int  # which of the request's `texts`
    start: int
    end: int
    value: str  # without the escapes of its place
    name: str = ""  # of its field; in a path, the segment before it
    kind: str = "field"  # or "segment", "cookie", "header", or "word" for a piece of a longer text
    encoding: str | None = None  # what another value would need in order to stand there


def sent_values(request: Request) -> list[Sent]:
    """Whole values come before the words inside them."""
    texts = [text[:MOST_SEARCHED] for text in request.texts()]
    found, searched = ([], []) if request.continues else (list(_in_url(0, texts[0])), [0])
    for part, (name, value) in enumerate(request.headers, 1):
        if not PLAIN_HEADERS.fullmatch(name):
            found += _in_header(part, name, value)
            searched.append(part)
    for part in range(len(request.headers) + 1, len(texts)):
        found += _in_body(part, texts[part], request.header("content-type").lower())
        searched.append(part)
    words = [
        Sent(part, *word.span(), word[0], kind="word")
        for pattern in reversed(WORDS)
        for part in searched
        for word in pattern.finditer(texts[part])
    ]
    return found + words


def _url_encoding(written: str, value: str, in_query: bool) -> str | None:
    """A token that needed no escape this time may need one the next."""
    may_need_it = in_query and quote(value, safe="", errors="replace") == value and not is_plain(value)
    return "url" if written != value or may_need_it else None


def is_plain(value: str) -> bool:
    return re.fullmatch("[0-9a-f-]+", value) is not None


def _in_url(part: int, url: str, offset: int = 0) -> Iterator[Sent]:
    path = url.partition("?")[0]
    before = ""
    for segment in re.finditer(r"(?<![/:]/)(?<=/)[^/]+?(?=(?:\.(?:json|html?|xml|csv))?(?:/|$))", path):
        value = unquote(segment[0])
        encoding = _url_encoding(segment[0], value, False)
        yield Sent(part, offset + segment.start(), offset + segment.end(), value, before, "segment", encoding)
        before = value
    yield from _in_pairs(part, url, len(path), offset)


def _in_pairs(part: int, text: str, start: int = 0, offset: int = 0) -> Iterator[Sent]:
    for pair in _PAIR.finditer(text, start):
        value = unquote_plus(pair[2])
        encoding = _url_encoding(pair[2], value, True)
        yield Sent(part, offset + pair.start(2), offset + pair.end(2), value, unquote_plus(pair[1]), "field", encoding)


def _in_header(part: int, name: str, value: str) -> Iterator[Sent]:
    if name.lower() == "cookie":
        for cookie in re.finditer(r"([^=;\s]+)=([^;]+)", value):
            yield Sent(part, *cookie.span(2), cookie[2], cookie[1], "cookie")
    elif re.match("https?://|/", value):
        yield from _in_url(part, value)
    else:
        yield Sent(part, 0, len(value), value, name, "header")
        if credentials := re.fullmatch(r"[\w-]+ +(\S+)", value):
            yield Sent(part, *credentials.span(1), credentials[1], "token", "header")


def _in_body(part: int, text: str, content_type: str) -> Iterator[Sent]:
    if content_type.startswith("multipart/"):
        yield from (Sent(part, *field.span(2), field[2], field[1]) for field in _MULTIPART_FIELD.finditer(text))
    elif text.lstrip().startswith(("{", "[")):
        yield from _in_json(part, text)
    elif "urlencoded" in content_type:
        yield from _in_pairs(part, text)
    elif text.strip():
        yield Sent(part, 0, len(text), text)


def _in_json(part: int, text: str) -> Iterator[Sent]:
    name = ""
    for token in _JSON_TOKEN.finditer(text):
        if token[2]:
            name = token[1]
        elif token[3]:
            yield Sent(part, *token.span(), token[3], name)
        elif token[1]:
            try:
                value = json.loads(token[0])
            except ValueError:
                continue
            yield Sent(part, *token.span(1), value, name, encoding="json" if value != token[1] else None)
            if value == token[1] and re.match("https?://|/", value):
                yield from _in_url(part, value, token.start(1))
            for argument in _ARGUMENT.finditer(text, *token.span(1)) if name == "query" else ():
                if names.is_id(argument[2]):
                    field = argument[2] if names.noun(argument[2]) else f"{argument[1] or ''}_{argument[2]}"
                    yield Sent(part, *argument.span(3), argument[3], field)


def nouns_of(sent: Sent, request: Request) -> list[str]:
    """What the value would be an id of, to judge by its place."""
    if sent.kind == "word":
        return []
    if sent.kind != "segment" and (names.is_cursor(sent.name) or sent.name.lower().endswith("-match")):
        return [names.CURSOR]
    return [names.noun(sent.name) or names.subject(request.path)]
