"""The words of one shell command, as browsers' "Copy as cURL" and people write it. Nothing is run or looked up."""

import re

from shadow_oracle.importers.redact import variable
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode, encode

_PART = re.compile(
    r"""(?P<gap>(?:\s|\\\r?\n)+)|'(?P<single>[^']*)'|\$'(?P<ansi>(?:[^'\\]|\\.)*)'|"(?P<double>(?:[^"\\]|\\.)*)\""""
    r"""|\\(?P<escaped>.)|(?P<end>[|;<>]|&(?=[&\s]|$)|(?<!\S)\#|(?<!\S)2>)|(?P<bare>(?:[^\s'"\\|;<>&$]|\$(?!')|&(?![&\s]|$))+)""",
    re.DOTALL,
)
_ANSI = {"n": b"\n", "r": b"\r", "t": b"\t", "a": b"\a", "b": b"\b", "f": b"\f", "v": b"\v", "e": b"\x1b"}


def words(command: str) -> list[str]:
    """`$NAME` stays a variable. What follows a pipe or a redirection is not part of the command."""
    command = command.strip().removeprefix("$ ")
    found: list[str] = []
    at, in_word = 0, False
    while at < len(command):
        part = _PART.match(command, at)
        if part is None:
            raise ShadowError("the curl command has a quote that is not closed; check how the shell passed it")
        kind, at = part.lastgroup or "", part.end()
        if kind == "end":
            if re.search(r"\bcurl\b", command[at:]):
                raise ShadowError("give one curl command, with nothing before it; --curl may be repeated")
            break
        if kind != "gap":
            text = part[kind]
            text = _ansi(text) if kind == "ansi" else _expanded(text) if kind in ("double", "bare") else text
            found[len(found) - in_word :] = [(found[-1] if in_word else "") + text]
        in_word = kind != "gap"
    return found


def _expanded(text: str) -> str:
    def replace(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].strip("\n")
        if name := found[2] or found[3]:
            return variable(name)
        raise ShadowError(f'the curl command holds "{found[0]}", which only a shell can work out; put its value there')

    return re.sub(r"""\\([\\"$`\n])|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)\}|\$[({]|`""", replace, text, flags=re.ASCII)


def _ansi(text: str) -> str:
    def replace(found: re.Match[bytes]) -> bytes:
        code = found[1].decode("latin-1")
        if len(code) > 1 and code[0] in "uU":
            return encode(chr(min(int(code[1:], 16), 0x10FFFF)))
        if len(code) > 1 and code[0] == "x":
            return bytes([int(code[1:], 16)])
        if code[0] in "01234567":
            return bytes([int(code, 8) & 0xFF])
        return _ANSI.get(code, found[1] if code in "\\'\"?" else found[0])

    escapes = rb"(?s)\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{1,4}|U[0-9a-fA-F]{1,8}|[0-7]{1,3}|.)"
    return decode(re.sub(escapes, replace, encode(text)))
