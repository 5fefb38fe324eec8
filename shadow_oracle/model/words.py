"""Text and counts as every message shows them."""

import unicodedata

_SIGNS = {"\n": "⏎", "\r": "␍", "\t": "⇥"}


def visible(text: str) -> str:
    """Control characters, bytes that are not UTF-8 and invisible code points, spelled out."""
    if text.isprintable():
        return text
    return text.translate({ord(char): _spelled(char) for char in set(text)})


def _spelled(char: str) -> str:
    code = ord(char)
    if char in _SIGNS or char.isprintable():
        return _SIGNS.get(char, char)
    if code < 0x80 or 0xDC80 <= code <= 0xDCFF:
        return f"\\x{code & 0xFF:02x}"
    return char if unicodedata.category(char) == "Cn" and code < 0xFDD0 else f"\\u{{{code:04x}}}"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' if count != 1 else ''}"
