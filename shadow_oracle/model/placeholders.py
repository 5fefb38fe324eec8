"""`{{name}}` in the data. A value stays text wherever it lands: in a shell line it is quoted for its place."""

import re
import shlex
from collections.abc import Callable, Sequence

from shadow_oracle.model.exactjson import Json

PLACEHOLDER = re.compile(r"\{\{([A-Za-z_][A-Za-z0-9_-]*(?:\.[A-Za-z0-9_-]+)*)\}\}")
BUILT_IN = ("bin", "work", "data", "root", "port", "mock", "lbrace")
GOLDEN = "golden"  # the golden's binary. It is not reserved: a variable of that name takes its place.
BUILT_IN_PREFIXES = ("port.", "env.", "mock.")

# A name's value, several words, or None to leave the placeholder for later.
Lookup = Callable[[str], str | Sequence[str] | None]
shell_word = shlex.quote


class ShellLine(str):
    """Text that a shell will read."""

    __slots__ = ()


def is_built_in(name: str) -> bool:
    return name in BUILT_IN or name.startswith(BUILT_IN_PREFIXES)


def escape(text: str) -> str:
    """Text that comes through `fill` as it is."""
    return PLACEHOLDER.sub(lambda found: "{{lbrace}}" + found[0][2:], text)


def fill_text(text: str, lookup: Lookup) -> str:
    if "{{" not in text:
        return text
    for_shell = isinstance(text, ShellLine)

    def replace(found: re.Match[str]) -> str:
        value = lookup(found[1])
        if value is None:
            return found[0]
        words = [value] if isinstance(value, str) else value
        if not for_shell or found[1] == "lbrace":
            return " ".join(words)
        return _quoted(words, _open_quote(text[: found.start()]))

    filled = PLACEHOLDER.sub(replace, text)
    return ShellLine(filled) if for_shell else filled


def fill(value: Json, lookup: Lookup) -> Json:
    """`fill_text` on every string and key of a block."""
    if isinstance(value, str):
        return fill_text(value, lookup)
    if isinstance(value, list):
        return [fill(item, lookup) for item in value]
    if isinstance(value, dict):
        return {fill(key, lookup): fill(item, lookup) for key, item in value.items()}
    return value


def shell_words(line: str) -> list[str] | None:
    """None for a line with a lone quote, as a here-document may hold."""
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return None


def _quoted(words: Sequence[str], context: str) -> str:
    text = " ".join(words)
    if context == "'":
        return text.replace("'", "'\\''")
    if context == '"':
        return re.sub(r'([\\"$`])', r"\\\1", text)
    if context == "<<":
        return re.sub(r"([\\$`])", r"\\\1", text)
    return text if context == "<<'" else " ".join(map(shell_word, words))


_HEREDOC = r"<<-?[ \t]*(['\"\\]?)(\w+)['\"]?[^\n]*\n"


def _open_quote(before: str) -> str:
    """What is open at the end of a shell text: a quote, a here-document ("<<", "<<'" if literal), or nothing."""
    stack = [""]
    at = 0
    while at < len(before):
        char, top = before[at], stack[-1]
        if top == "'":
            if char == "'":
                stack.pop()
        elif char == "\\":
            at += 1
        elif before.startswith("$(", at):
            stack.append("(")
            at += 1
        elif top == '"':
            if char == '"':
                stack.pop()
        elif char in "'\"(":
            stack.append(char)
        elif char == ")" and top == "(":
            stack.pop()
        elif char == "#" and (at == 0 or before[at - 1] in " \t\n;"):
            at = (before + "\n").index("\n", at)
        elif char == "<" and (heredoc := re.compile(_HEREDOC).match(before, at)):
            end = re.compile(rf"^\t*{heredoc[2]}\n", re.MULTILINE).search(before, heredoc.end())
            if end is None:
                return "<<'" if heredoc[1] else "<<"
            at = end.end() - 1
        at += 1
    return stack[-1] if stack[-1] in ("'", '"') else ""
