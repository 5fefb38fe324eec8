"""Keeps secrets out of what `learn` writes.

A rule file is committed, and a value that differs between runs is often a token that a running server would still take.
So no sample of an id is stored, and no word that could be one is spelled out in a regex, a name or a cause.
"""

import re

from shadow_oracle.learn.tokens import literal

# A long word, or one of some length that has a digit or mixes cases, or a UUID.
_SECRET = re.compile(
    r"(?a)(?<![^\W_])(?:[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}|[^\W_]{20,}"
    r"|(?=[A-Za-z]*\d|[A-Za-z]*[a-z][A-Z][a-z]?[A-Z])[^\W_]{8,})(?![^\W_])"
)


def could_be_secret(text: str) -> bool:
    return _SECRET.search(text) is not None


def guarded(text: str) -> str:
    """Like `literal`, with only the length of each word that could be a secret."""
    pieces, at = [], 0
    for found in _SECRET.finditer(text):
        pieces += [literal(text[at : found.start()]), rf"[\w-]{{{len(found[0])}}}"]
        at = found.end()
    return "".join(pieces) + literal(text[at:])


def withheld(text: str) -> str:
    return _SECRET.sub("…", text)


def outline(value: str) -> str:
    """Stands for an id among a rule's samples."""
    return value if re.fullmatch(r"\(\d+ characters?\)", value) else f"({len(value)} characters)"
