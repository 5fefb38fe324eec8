"""A .wast script as modules, each with the calls that the script makes on it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from shadow_drivers.wasm.values import BITS, BadModule, Mistake, Vector, canonical_nan, parse, sign_bit

TRAP = ("trap",)

_TOKEN = re.compile(r'\(;|;;[^\n]*|[()]|"(?:[^"\\]|\\.)*+"|[^\s()";]+|\S', re.DOTALL)
_COMMENT_EDGE = re.compile(r"\(;|;\)")
_ESCAPE = re.compile(rb"\\(?:([0-9a-fA-F]{2})|u\{([0-9a-fA-F_]+)\}|(.))", re.DOTALL)
_CONTROLS = {b"n": b"\n", b"t": b"\t", b"r": b"\r"}
_FIELDS = ("func", "type", "memory", "global", "table", "import", "export", "data", "elem", "start")


class Invocation(NamedTuple):
    export: str
    kinds: tuple[str, ...]
    args: Vector
    asserted: tuple[str, ...] | None  # each result as written, or TRAP
    line: int


class ScriptModule(NamedTuple):
    source: str | bytes  # text, or a binary
    line: int
    invocations: list[Invocation]


def read_script(text: str) -> tuple[list[ScriptModule], Counter[str]]:
    """The modules, and how many commands of each kind say nothing that compiled code could be held to."""
    modules: list[ScriptModule] = []
    named: dict[str, ScriptModule] = {}
    skipped: Counter[str] = Counter()
    for form, source, line in _forms(text):
        try:
            head = form[0]
            if head in _FIELDS and not modules:
                return [ScriptModule(text, 1, [])], skipped
            if head == "module":
                name = form.pop(1) if form[1:] and form[1][:1] == "$" else ""
                modules.append(ScriptModule(_module_source(form, source), line, []))
                named[name] = named[""] = modules[-1]
            elif head != "invoke" and not head.startswith("assert_") and head not in ("register", "get"):
                raise BadModule(f'"{head}" is not a command of a .wast file')
            elif not _add_invocation(form, named, line):
                skipped[head] += 1
        except Mistake as problem:
            raise BadModule(f"line {line}: {problem}") from None
        except (IndexError, TypeError, AttributeError, ValueError, OverflowError):
            raise BadModule(f"line {line}: this command is malformed") from None
    return modules, skipped


def _module_source(form: list[Any], source: str) -> str | bytes:
    if form[1:2] not in (["binary"], ["quote"]):
        return source
    content = b"".join(map(_string, form[2:]))
    return content if form[1] == "binary" else content.decode()


def _add_invocation(form: list[Any], named: dict[str, ScriptModule], line: int) -> bool:
    head = form[0]
    action = form if head == "invoke" else form[1]
    if head not in ("invoke", "assert_return", "assert_trap") or action[0] != "invoke":
        return False
    name = action.pop(1) if action[1].startswith("$") else ""
    if name not in named:
        raise BadModule(f"there is no module {name or 'yet'} to call")
    results = form[2:] if head == "assert_return" else []
    if not all(value[0].endswith(".const") and value[0][:-6] in BITS for value in (*action[2:], *results)):
        return False
    kinds = tuple(value[0][:3] for value in action[2:])
    args = tuple(parse(value[1], value[0][:3], hex_is_bits=False) for value in action[2:])
    asserted = None if head == "invoke" else TRAP if head == "assert_trap" else tuple(map(_result, results))
    named[name].invocations.append(Invocation(_string(action[1]).decode(), kinds, args, asserted, line))
    return True


def _result(value: list[Any]) -> str:
    written: str = value[1]
    if written not in ("nan:canonical", "nan:arithmetic"):
        parse(written, value[0][:3], hex_is_bits=False)
    return written


def holds(asserted: tuple[str, ...], outcome: Vector | str, kinds: tuple[str, ...]) -> bool:
    """Whether the reference did what the script asserts."""
    if isinstance(outcome, str) or asserted == TRAP:
        return isinstance(outcome, str) and asserted == TRAP
    return len(asserted) == len(outcome) and all(map(_matches, asserted, outcome, kinds))


def _matches(written: str, bits: int, kind: str) -> bool:
    if written == "nan:canonical":
        return kind[0] == "f" and bits & ~sign_bit(kind) == canonical_nan(kind)
    if written == "nan:arithmetic":
        return kind[0] == "f" and bits & canonical_nan(kind) == canonical_nan(kind)
    return bits == parse(written, kind, hex_is_bits=False)


def _string(token: str) -> bytes:
    def unescaped(found: re.Match[bytes]) -> bytes:
        if found[1]:
            return bytes([int(found[1], 16)])
        return chr(int(found[2], 16)).encode() if found[2] else _CONTROLS.get(found[3], found[3])

    if token[0] != '"':
        raise ValueError
    return _ESCAPE.sub(unescaped, token[1:-1].encode())


def _forms(text: str) -> Iterator[tuple[list[Any], str, int]]:
    """Each outermost form: as nested lists, as text, and its line."""
    stack: list[list[Any]] = []
    at = start = 0
    line = 1
    while found := _TOKEN.search(text, at):
        token, at = found[0], found.end()
        if not stack:
            line += text.count("\n", start, found.start())
            start = found.start()
        if token == "(;":
            at = _past_comment(text, at, line)
        elif token == "(":
            stack.append([])
        elif token.startswith(";;"):
            continue
        elif token == '"':
            raise BadModule(f"line {line}: a string in this command is never closed")
        elif not stack:
            raise BadModule(f'line {line}: "{token[:40]}" stands outside any command')
        elif token != ")":
            stack[-1].append(token)
        elif len(stack) > 1:
            closed = stack.pop()
            stack[-1].append(closed)
        else:
            yield stack.pop(), text[start:at], line
    if stack:
        raise BadModule(f'line {line}: this "(" is never closed')


def _past_comment(text: str, at: int, line: int) -> int:
    depth = 1
    for found in _COMMENT_EDGE.finditer(text, at):
        depth += 1 if found[0] == "(;" else -1
        if not depth:
            return found.end()
    raise BadModule(f'line {line}: a "(;" comment is never closed')
