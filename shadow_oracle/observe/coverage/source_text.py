"""Tells code from comments in C, C++, Go and JavaScript, for tools that give stretches of text or too few lines.

This is no parser. A line that is taken for a comment can never be listed as not run, so what is in doubt is code: a
comment runs on to further lines only if it begins its own, and only if it is closed.
"""

import re
from collections.abc import Iterator

_TOKEN = re.compile(
    r"""^[ \t]*+/\*.*?(?:(?P<block>\*/)|\Z)
    |(?P<comment>//[^\n]*|\A\#![^\n]*|/\*[^\n]*?(?:\*/|$))
    |R"(?P<mark>\w{0,16})\(.*?(?:\)(?P=mark)"|\Z)
    |"(?:[^"\\\n]|\\.)*+"?
    |'(?:[^'\\\n]|\\.)*+'?
    |`(?:[^`\\]|\\.)*+`?
    |\\.""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_ONLY_BRACKETS = re.compile(r"(?:[\s(){}\[\];,]|else\b)*+")


def bare_lines(text: str) -> list[str]:
    """With spaces for comments and underscores for strings, so that everything else keeps its place."""

    def hidden(token: re.Match[str]) -> str:
        return re.sub(r"\S", " " if token["block"] or token["comment"] else "_", token[0])

    return _TOKEN.sub(hidden, re.sub(r"\A\ufeff", " ", text)).split("\n")


def lines_of_code(text: str) -> set[int]:
    """Those that are more than a comment or a bracket."""
    return {number for number, line in enumerate(bare_lines(text), 1) if not _ONLY_BRACKETS.fullmatch(line)}


def c_statements(text: str) -> Iterator[range]:
    """The lines of each statement. A directive of the preprocessor belongs to none."""
    first = 1
    for number, line in enumerate(bare_lines(text), 1):
        is_directive = line.lstrip().startswith("#")
        if is_directive or line.rstrip().endswith((";", "{", "}")):
            yield range(first, number + (not is_directive))
            first = number + 1
