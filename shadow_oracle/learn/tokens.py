"""The token types of `tokens.yaml`."""

import os
import re
from functools import cache, lru_cache
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.model.exactjson import Json

PLACEHOLDER = r"<[A-Z][A-Z0-9_-]*(?::[^<>\n]*)?>"


class TokenType(NamedTuple):
    name: str
    form: str
    find: str = ""
    action: str = "mask"
    argument: Json = True
    after: str = ""


# Room that a value of changing width takes from its line: spaces, or the dashes of a ruled line.
PADDING = TokenType("padding", "padding")
# These never move between runs on one machine. They are known by being equal to what the machine says.
_NAME = r"[A-Za-z0-9_](?:[\w.-]*\w)?"
HOST = TokenType("host", "fixed", _NAME, argument="<HOST>")
USER = TokenType("user", "fixed", _NAME, argument="<USER>")
YEAR = TokenType("year", "fixed", r"(?:19|2[01])\d\d", argument="<YEAR>")


@cache
def _table() -> Json:
    return AnyJson().read(nodes.read_file(os.path.join(os.path.dirname(__file__), "tokens.yaml")))


def _expanded(regex: str) -> str:
    return re.sub(r"\{([a-z-]+)\}", lambda found: part(found[1]), regex)


@cache
def part(name: str) -> str:
    return _expanded(_table()["parts"][name])


@cache
def cue(name: str) -> re.Pattern[str]:
    return re.compile(_table()["cues"][name])


@cache
def token_types() -> tuple[tuple[TokenType, re.Pattern[str]], ...]:
    found = []
    for entry in _table()["types"]:
        action = "intern" if "intern" in entry else "mask"
        find, after = _expanded(entry["find"]), entry.get("after", "")
        kind = TokenType(entry["name"], entry["form"], find, action, entry[action], after)
        found.append((kind, re.compile(kind.find, re.ASCII)))
    return tuple(found)


@lru_cache(4096)
def literal(text: str) -> str:
    """A regex for the text, escaped only where it must be, so that people can read it."""
    named = {"\n": r"\n", "\r": r"\r", "\t": r"\t"}

    def spelled(char: str) -> str:
        if char in r"\.^$*+?{}[]|()":
            return "\\" + char
        if char.isprintable():
            return char
        code = ord(char)
        return named.get(char) or (
            f"\\x{code:02x}" if code < 256 else f"\\u{code:04x}" if code < 65536 else f"\\U{code:08x}"
        )

    return "".join(map(spelled, text))


def any_of(choices: set[str]) -> str:
    ordered = sorted(set(choices), key=lambda choice: (-len(choice), choice))
    return ordered[0] if len(ordered) == 1 else f"(?:{'|'.join(ordered)})"
