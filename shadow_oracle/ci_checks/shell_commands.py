"""The simple commands in a piece of shell, as words. Nothing is expanded and nothing is run."""

import re
import shlex
from collections.abc import Iterator

# A line up to its comment: a `#` that begins a word, outside quotes.
_BEFORE_COMMENT = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*+"|(?<=[^\s;&|(])#|[^#])*+""")


def without_comments(text: str) -> str:
    """Quotes are followed within a line only, so a stray one in a here-document cannot hide the next comment."""
    if "#" not in text:
        return text
    return "\n".join(found[0] for line in text.split("\n") if (found := _BEFORE_COMMENT.match(line)))


def simple_commands(text: str) -> Iterator[list[str]]:
    # A workflow's `${{ name }}` and a `$(nproc)` are each kept as one word.
    text = re.sub(r"\$\{\{\s*([\w.]+)\s*\}\}", r"${{\1}}", text.replace("\\\n", " "))
    text = re.sub(r"\$\((\w+)\)", r"${\1}", text)
    for line in text.split("\n"):
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split, lexer.commenters = True, ""
        words: list[str] = []
        try:
            for word in lexer:
                if word and not word.strip(";&|()"):
                    yield words
                    words = []
                else:
                    words.append(word)
        except ValueError:  # a quote that goes on to the next line
            continue
        yield words
