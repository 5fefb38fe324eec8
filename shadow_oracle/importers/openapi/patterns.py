"""A text that a JSON Schema `pattern` matches."""

import re
import string
from collections.abc import Iterable
from importlib import import_module
from random import Random
from typing import Any

_ALPHABET = string.ascii_lowercase + string.digits + string.ascii_uppercase + "-_.@/:+ " + string.punctuation
_CATEGORIES = {"DIGIT": r"\d", "NOT_DIGIT": r"\D", "WORD": r"\w", "NOT_WORD": r"\W", "SPACE": r"\s", "NOT_SPACE": r"\S"}
_TRIES = 40
_MOST_REPEATS = 1000


def matching(pattern: str, least: int, most: int, random: Random) -> str | None:
    """None if none of that length was found."""
    try:
        tree = import_module("re._parser").parse(pattern)
    except (re.error, OverflowError, RecursionError):
        return None
    for attempt in range(_TRIES):
        text = _text(tree, random, max(least, 3) + attempt // 4)
        if least <= len(text) <= most and re.search(pattern, text):
            return text
    return None


def _text(tree: Iterable[tuple[Any, Any]], random: Random, spread: int) -> str:
    """Anchors and lookarounds add nothing; the whole text is checked afterwards."""
    text = ""
    for code, value in tree:
        if code.name == "LITERAL":
            text += chr(value)
        elif code.name in ("ANY", "NOT_LITERAL"):
            text += random.choice([letter for letter in string.ascii_lowercase if ord(letter) != value])
        elif code.name == "IN":
            text += random.choice([one for one in _ALPHABET if _is_in(one, value)][:62] or ["a"])
        elif code.name == "BRANCH":
            text += _text(random.choice(value[1]), random, spread)
        elif code.name == "SUBPATTERN":
            text += _text(value[3], random, spread)
        elif code.name.endswith("REPEAT"):
            count = min(random.randint(value[0], min(value[1], value[0] + spread)), _MOST_REPEATS)
            text += "".join(_text(value[2], random, 2) for _ in range(count))
    return text


def _is_in(character: str, items: list[tuple[Any, Any]]) -> bool:
    is_member = any(
        (code.name == "LITERAL" and value == ord(character))
        or (code.name == "RANGE" and value[0] <= ord(character) <= value[1])
        or (code.name == "CATEGORY" and re.match(_CATEGORIES[value.name.removeprefix("CATEGORY_")], character))
        for code, value in items
    )
    return is_member != bool(items[0][0].name == "NEGATE")
