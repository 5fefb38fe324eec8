"""The names of keys, and the bytes that xterm sends for them."""

import re

from shadow_oracle.driver import encode, suggest

ESCAPE = b"\x1b"
_CURSOR_KEYS = {"up": b"A", "down": b"B", "right": b"C", "left": b"D", "home": b"H", "end": b"F"}
_NUMBERED = {"insert": 2, "delete": 3, "page-up": 5, "page-down": 6}
_NUMBERED |= {f"f{number}": code for number, code in enumerate((15, 17, 18, 19, 20, 21, 23, 24), 5)}
_KEYS = {
    "enter": b"\r",
    "tab": b"\t",
    "shift-tab": b"\x1b[Z",
    "space": b" ",
    "ctrl-space": b"\0",
    "backspace": b"\x7f",
    "escape": ESCAPE,
    **{f"f{number}": b"\x1bO%c" % letter for number, letter in enumerate(b"PQRS", 1)},
    **{name: b"\x1b[%d~" % code for name, code in _NUMBERED.items()},
    **{
        f"{modifier}-{name}": b"\x1b[1;%d%b" % (code, letter)
        for modifier, code in (("shift", 2), ("alt", 3), ("ctrl", 5))
        for name, letter in _CURSOR_KEYS.items()
    },
}
_SPELLINGS = {"return": "enter", "esc": "escape", "del": "delete", "pageup": "page-up", "pagedown": "page-down"}


def key_bytes(name: str, in_application_mode: bool = False) -> bytes:
    """A full-screen program asks for application mode, in which the arrows send other bytes. Raises `ValueError`."""
    if len(name) == 1:
        return encode(name)
    if found := re.fullmatch(r"(?i)(?:ctrl[-+]|\^)([a-z@\[\\\]^_])", name):
        return bytes([ord(found[1]) & 0x1F])
    word = re.sub("[+_ ]", "-", name.lower())
    word = _SPELLINGS.get(word, word)
    if word in _CURSOR_KEYS:
        return (b"\x1bO" if in_application_mode else b"\x1b[") + _CURSOR_KEYS[word]
    if word in _KEYS:
        return _KEYS[word]
    if word.startswith("alt-") and word != "alt-" and not word.startswith("alt-alt-"):
        return ESCAPE + key_bytes(name[4:])
    hint = suggest(word, [*_KEYS, *_CURSOR_KEYS, "ctrl-c", "ctrl-d"])
    raise ValueError(f'there is no key "{name}"{hint} (text is typed with `send`)')
