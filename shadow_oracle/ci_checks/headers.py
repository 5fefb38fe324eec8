"""The two lines by which a script declares itself. Each may be on any line, unindented, and is never repeated.

# ci-status: wired | manual (CATEGORY) — reason | unwired — reason
# ci-checks: emulations >= N | wasmtime >= N | compiles >= N | stdout /REGEX/ >= N | none — reason
"""

import re
from typing import NamedTuple

from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.text import decode_file

__all__ = ["Floor", "HeaderError", "Status", "parse_floor", "parse_status", "script_text"]

STATUSES = ("wired", "manual", "unwired")
CATEGORIES = (
    "hardware", "toolchain", "external-input", "network", "measurement", "superseded", "red-first", "scratch", "slow",
)  # fmt: skip
MODES = ("emulations", "wasmtime", "compiles", "stdout", "none")
_REASON_CHARACTERS = 20
_SCRIPT_BYTES = 64 * limits.MIB
_DASHES = "-–—\ufffd: \t"  # a dash that was not saved as UTF-8 is read as U+FFFD
_PLACEHOLDER = r"(?i)\W*(?:(?:todo|tbd|t\.b\.d|n/a|xxx+|fixme)\b|$)"
# Text may follow the number, but "1.5" or "1,5" must not be read as 1.
_AT_LEAST = r"\s*>=\s*([0-9]{1,3}(?:[,_][0-9]{3}){1,5}|[0-9]{1,18})(?!\w|[,. ][0-9])"


class HeaderError(ValueError):
    """`line` is None when the header is not there at all."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line

    def at(self, path: str) -> str:
        return f"{path}: {self}" if self.line is None else f"{path}:{self.line}: {self}"


class Status(NamedTuple):
    kind: str
    category: str | None = None
    reason: str = ""


class Floor(NamedTuple):
    mode: str
    least: int = 0
    pattern: str | None = None  # of `stdout`
    reason: str = ""  # of `none`


def script_text(path: str) -> str:
    """Headers are ASCII but for a dash, so a script in any other 8-bit encoding is read as Windows would."""
    with open(path, "rb") as file:
        data = file.read(_SCRIPT_BYTES + 1)
    if len(data) > _SCRIPT_BYTES:
        raise ShadowError(f"{path}: larger than {_SCRIPT_BYTES >> 20} MiB; move its data into a file of its own")
    return re.sub(r"\r\n?", "\n", decode_file(data, "replace"))


def _only_header(text: str, name: str, forms: str) -> tuple[str, str, int]:
    """Its first word, the rest, and its line."""
    found = list(re.finditer(rf"(?m)^#[ \t]*{name}:[ \t]*([A-Za-z]*)(.*)", text))
    if not found:
        near = re.search(rf"(?mi)^[ \t]*#+[ \t]*{name.replace('-', '.?')}\b", text)
        hint = f"; the one on line {_line_of(near)} must be spelled so, from column 0" if near else ""
        raise HeaderError(f"UNDECLARED: no `# {name}:` header; add one of {forms}{hint}")
    if len(found) > 1:
        raise HeaderError(
            f"a second `# {name}:` header (first on line {_line_of(found[0])}); keep one", _line_of(found[1])
        )
    return found[0][1].lower(), found[0][2].strip(), _line_of(found[0])


def _line_of(found: re.Match[str]) -> int:
    return found.string.count("\n", 0, found.start()) + 1


def _reason(text: str, of: str, line: int) -> str:
    reason = text.lstrip(_DASHES)
    if len(reason) < _REASON_CHARACTERS or re.match(_PLACEHOLDER, reason):
        wanted = f"{_REASON_CHARACTERS} characters or more on this line, and no placeholder"
        raise HeaderError(f'`{of}` needs a real reason ({wanted}); it has "{reason}"', line)
    return reason


def parse_status(text: str) -> Status:
    kind, rest, line = _only_header(text, "ci-status", "`wired`, `manual (CATEGORY) — reason`, `unwired — reason`")
    if kind not in STATUSES:
        raise HeaderError(f'unknown ci-status "{kind or rest}"{suggest(kind, STATUSES)}', line)
    bracket = re.match(r"\(([^)]*)\)", rest)
    if kind != "manual":
        if bracket:
            raise HeaderError(f"`{kind}` takes no category; remove {bracket[0]}", line)
        return Status(kind, None, rest.lstrip(_DASHES) if kind == "wired" else _reason(rest, kind, line))
    if not bracket:
        raise HeaderError(f"`manual` needs a category in brackets: one of {', '.join(CATEGORIES)}", line)
    category = bracket[1].strip().lower()
    if category not in CATEGORIES:
        raise HeaderError(f'unknown manual category "{category}"{suggest(category, CATEGORIES)}', line)
    return Status(kind, category, _reason(rest[bracket.end() :], kind, line))


def parse_floor(text: str) -> Floor:
    forms = "`emulations >= N`, `wasmtime >= N`, `compiles >= N`, `stdout /REGEX/ >= N`, `none — reason`"
    mode, rest, line = _only_header(text, "ci-checks", forms)
    if mode not in MODES:
        raise HeaderError(f'unknown ci-checks mode "{mode or rest}"{suggest(mode, MODES)}', line)
    if mode == "none":
        return Floor(mode, reason=_reason(rest, "ci-checks: none", line))
    found = re.match(f"/(.+)/{_AT_LEAST}" if mode == "stdout" else f"(){_AT_LEAST}", rest)
    if not found:
        form = "/REGEX/ >= N" if mode == "stdout" else ">= N"
        raise HeaderError(f'`ci-checks: {mode}` must go on with `{form}`, N a whole number; it has "{rest}"', line)
    if mode == "stdout":
        _check_count_pattern(found[1], line)
    return Floor(mode, int(re.sub("[,_]", "", found[2])), found[1] or None)


def _check_count_pattern(pattern: str, line: int) -> None:
    try:
        groups = compiled(pattern).groups
    except re.error as problem:
        raise HeaderError(f"the `ci-checks: stdout` pattern is not a valid regex: {problem}", line) from None
    if groups != 1:
        raise HeaderError(
            f"the `ci-checks: stdout` regex needs exactly one capture group, around the count, and it has {groups}; "
            "a fixed text would be printed by a script that checked nothing, too",
            line,
        )
