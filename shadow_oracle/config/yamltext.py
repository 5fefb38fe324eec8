"""Values as the YAML that a person would write, and that `nodes` takes back exactly."""

import re

from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json

_INLINE_WIDTH = 90
_LONGEST_SIMPLE_KEY = 1000  # YAML needs "? " before a key of more than 1024 characters
# No word that any YAML reader would take for a number, a date, a boolean or null is left unquoted.
_PLAIN = re.compile(r"(?:[^\W\d]|/|--?[^\W\d]|\.\.?/)[\w .,/|+=@%;()'<>~*!$^&-]*(?<! )")
_WORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", '"': r"\"", "\\": r"\\"}


def yaml_text(value: Json) -> str:
    """Block style, ending in a newline. Short lists and maps of scalars below the top stay on one line."""
    lines = _block(value) if value and isinstance(value, dict | list | tuple) else [flow_text(value)]
    return "\n".join(lines) + "\n"


def flow_text(value: Json) -> str:
    """On one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_key(key)}: {flow_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(flow_text, value)) + "]"
    return _scalar(value, in_flow=True)


def _flow_key(key: str) -> str:
    text = _scalar(key, in_flow=True)
    return f"? {text} " if len(text) > _LONGEST_SIMPLE_KEY else text


def _scalar(value: Json, *, in_flow: bool = False) -> str:
    if not isinstance(value, str):
        return exactjson.dumps(value)
    if not value.isprintable():
        return '"' + "".join(map(_escape, value)) + '"'
    if _PLAIN.fullmatch(value) and value.lower() not in _WORDS and not (in_flow and "," in value):
        return value
    return "'" + value.replace("'", "''") + "'"


def _escape(character: str) -> str:
    code = ord(character)
    if 0xD800 <= code <= 0xDFFF:
        raise ShadowError("text that is not valid UTF-8 cannot be written as YAML; keep it in a file, or as base64")
    if character in _ESCAPES or character.isprintable():
        return _ESCAPES.get(character, character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def _block(value: Json) -> list[str]:
    lines: list[str] = []
    if isinstance(value, dict):
        for key, item in value.items():
            name = _scalar(key)
            if len(name) > _LONGEST_SIMPLE_KEY:
                lines.append(f"? {name}")
                name = ""
            head, below = _parts(item)
            lines += [f"{name}: {head}".rstrip(" "), *_indented(below)]
        return lines
    for item in value:
        head, below = ("", _block(item)) if item and isinstance(item, dict) else _parts(item)
        if not head:
            head, *below = below
        lines += [f"- {head}", *_indented(below)]
    return lines


def _indented(lines: list[str]) -> list[str]:
    return [line and f"  {line}" for line in lines]


def _parts(value: Json) -> tuple[str, list[str]]:
    """What stands on the line of the key or dash, and what goes below it."""
    if isinstance(value, str) and _reads_well_as_lines(value):
        return "|" if value.endswith("\n") else "|-", value.removesuffix("\n").split("\n")
    if not isinstance(value, dict | list | tuple):
        return _scalar(value), []
    items = value.values() if isinstance(value, dict) else value
    flat = not any(isinstance(item, dict) or (isinstance(item, str) and _reads_well_as_lines(item)) for item in items)
    if flat and len(text := flow_text(value)) <= _INLINE_WIDTH:
        return text, []
    return "", _block(value)


def _reads_well_as_lines(text: str) -> bool:
    """Spaces at the end of a line stay in quotes, where no editor trims them."""
    body = text.removesuffix("\n")
    tidy = body == body.strip() and " \n" not in body
    return "\n" in body and tidy and body.replace("\n", "").isprintable()
