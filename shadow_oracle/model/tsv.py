"""Tab-separated rows in which any text is one field of one line."""

import re
from collections.abc import Iterable

_NEEDS_ESCAPE = r"[\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]"
_NAMED = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"}
_UNNAMED = {"\\": "\\", "t": "\t", "n": "\n", "r": "\r"}


def escape(field: str) -> str:
    if field.isprintable() and "\\" not in field:
        return field
    if (short := field.replace("\\", "\\\\").replace("\n", "\\n")).isprintable():
        return short
    return re.sub(_NEEDS_ESCAPE, lambda found: _NAMED.get(found[0]) or f"\\u{ord(found[0]):04x}", field)


def unescape(field: str) -> str:
    if "\\" not in field:
        return field
    if field.count("\\") == field.count("\\n"):  # the usual case, in a field that lists several values
        return field.replace("\\n", "\n")
    return re.sub(
        r"\\([\\tnr]|u[0-9a-f]{4})", lambda found: _UNNAMED.get(found[1]) or chr(int(found[1][1:], 16)), field
    )


def row(fields: Iterable[str]) -> str:
    fields = list(fields)
    whole = "".join(fields)
    return "\t".join(fields if whole.isprintable() and "\\" not in whole else map(escape, fields)) + "\n"


def fields(line: str) -> list[str]:
    """A line may end in CRLF: git's autocrlf does that to a golden."""
    parts = line.rstrip("\r\n").split("\t")
    return [unescape(part) for part in parts] if "\\" in line else parts
