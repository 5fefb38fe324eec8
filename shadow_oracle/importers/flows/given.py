"""The values that a response holds, and the `save` that finds each one again in the response of another run."""

import html
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from shadow_oracle.importers.flows import names
from shadow_oracle.importers.flows.sent import MOST_SEARCHED, PLAIN_HEADERS, WORDS, is_plain
from shadow_oracle.model import pointer
from shadow_oracle.model.capture import unwrap
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.services.steps import document, header_values, saved_value
from shadow_oracle.wire.cookies import read_set_cookie

_MOST_VALUES = 20_000  # of one response
_CONTEXT = 48  # characters before a value in a text, by which it is found again
_SEGMENT = re.compile(r"""(?<![/<])/([\w.-]+)(?=/([^/?#"'\s<>\\;,&]+))""")
_PARAMETER = re.compile(r"""[?&;]([\w.\[\]-]+)=([^&#"'\s<>]+)""")
_QUOTED = re.compile(r"""([\w-]+)["']?\s*[=:]\s*["']([^"'<>\s]+)["']""")
_ELEMENT = re.compile(r"<([\w:-]+)[^<>]*>([^<>\s]+)<")


class Given(NamedTuple):
    value: str  # without the escapes of its place
    name: str  # of its field, header or cookie; in a path, the segment before it
    place: Mapping[str, str]  # as `save` writes it; empty for a body that is text
    owner: str = ""  # the name of the JSON member that holds its field
    within: tuple[str, int, int] | None = None  # the longer text that it is a piece of, and its span there
    decoding: str | None = None
    in_path: bool = False


def given_values(response: Mapping[str, Json]) -> list[Given]:
    """The places that are surest to find again come first."""
    wholes = list(islice(_whole_values(response), _MOST_VALUES))
    texts = [(one.value, one.place) for one in wholes if len(one.value) > 3 and "cookie" not in one.place]
    if isinstance(body := response["body"], str) and not any("pointer" in one.place for one in wholes):
        texts.append((body[:MOST_SEARCHED], {}))
    pieces = (piece for text, place in texts for piece in _pieces(text, place))
    return wholes + list(islice(pieces, _MOST_VALUES))


def _whole_values(response: Mapping[str, Json]) -> Iterator[Given]:
    with suppress(LookupError):
        if unwrap(response["body"])[0] in (None, "json"):
            yield from _leaves(document(response["body"]), "", "", "")
    for name in response["headers"]:
        if name == "set-cookie":
            for cookie in filter(None, map(read_set_cookie, header_values(response, name))):
                yield Given(cookie.value, cookie.name, {"cookie": cookie.name})
                if (decoded := unquote(cookie.value)) != cookie.value:
                    yield Given(decoded, cookie.name, {"cookie": cookie.name}, decoding="url")
        elif not PLAIN_HEADERS.fullmatch(name) and not name.startswith(":"):
            yield Given(header_values(response, name)[0], name, {"header": name})


def _leaves(value: Json, path: str, name: str, owner: str) -> Iterator[Given]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _leaves(member, pointer.child(path, key), key, name)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _leaves(item, pointer.child(path, index), name, owner)
    elif value != "" and type(value) in (str, int):
        yield Given(str(value), name or "id", {"pointer": path}, owner)


def _pieces(text: str, place: Mapping[str, str]) -> Iterator[Given]:
    if not place and (word := re.fullmatch(r"\s*(\S+)\s*", text)):
        yield Given(word[1], "id", place, within=(text, *word.span(1)))
    if "/" in text or "=" in text:
        for pattern in (_SEGMENT, _PARAMETER):
            for found in pattern.finditer(text):
                value = unquote(found[2])
                is_escaped = value != found[2] or (pattern is _PARAMETER and not is_plain(value))
                span = (text, *found.span(2))
                yield Given(value, found[1], place, "", span, "url" if is_escaped else None, pattern is _SEGMENT)
    if "<" in text or not place:
        for pattern in (_QUOTED, _ELEMENT):
            for found in pattern.finditer(text):
                value = html.unescape(found[2])
                name = _field_name(text, found) if found[1] in ("value", "content") else found[1]
                yield Given(value, name, place, "", (text, *found.span(2)), "html" if value != found[2] else None)
    for pattern in WORDS:
        for found in pattern.finditer(text):
            if len(found[0]) < len(text) and names.looks_generated(found[0]):
                yield Given(found[0], "", place, within=(text, *found.span()))


def _field_name(page: str, attribute: re.Match[str]) -> str:
    """The `name` of the HTML element whose value this is."""
    before = page[max(0, attribute.start() - 200) : attribute.start()].rpartition("<")[2]
    after = page[attribute.end() : attribute.end() + 200].partition(">")[0]
    name = re.search(r"""\bname=["']([^"']+)""", f"{before} {after}")
    return name[1] if name else ""


def source_of(given: Given, response: Mapping[str, Json]) -> dict[str, str] | None:
    """Each way is tried on the response itself, so one that would pick another value is never written."""
    decoding = {"decode": given.decoding} if given.decoding else {}
    matches = [{"match": regex} for regex in _regexes(*given.within, given.name)] if given.within else [{}]
    for match in matches:
        source = {**given.place, **match, **decoding}
        with suppress(LookupError):
            if saved_value(source, response) == given.value:
                return source
    return None


def _regexes(text: str, start: int, end: int, name: str) -> Iterator[str]:
    """They rest on as little of the text as will do, since a new release may reword the rest."""
    following = text[end : end + 1]
    if not following or following.isspace():
        value = r"([^\s/]+)" if "/" not in text[start:end] else r"(\S+)"
    else:
        value = rf"([^\s{re.escape(following)}]+)"
    if not text[:start].strip():
        yield rf"^\s*{value}"
        return
    before = text[max(0, start - _CONTEXT) : start].rpartition("\n")[2]
    lead = re.search(r"""(?:[\w-]+=["']|[A-Za-z_]+\W+|\W+|[A-Za-z_]+)$""", before)
    cue = _literal(lead[0] if lead else before)
    if name and name not in cue:
        field = rf"""name=["']{re.escape(name)}["']"""
        yield rf"{field}[^>]*?{cue}{value}"
        yield rf"{cue}{value}[^>]*?{field}"
    yield cue + value
    yield _literal(before) + value
    earlier = len(re.findall(cue, text[:start]))
    yield rf"(?s)\A(?>.*?{cue}){{{earlier}}}{value}"


def _literal(text: str) -> str:
    """A regex for the text, in which anything with a digit may be something else."""
    pieces = re.split(r"[\w-]*\d[\w-]*", text)
    return r"[\w-]+".join(re.sub(r"[.^$*+?{}\[\]\\|()]", r"\\\g<0>", piece) for piece in pieces)
