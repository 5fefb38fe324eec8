"""Refuses a shell line that does not parse. Both sides would fail on it alike, before either binary had started."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from shadow_oracle.model.errors import Where
from shadow_oracle.model.placeholders import shell_words
from shadow_oracle.sandbox import process

_SECONDS = 60
_lines: ContextVar[dict[str, Where] | None] = ContextVar("shell lines", default=None)


def note(line: str, where: Where) -> None:
    if (lines := _lines.get()) is not None:
        lines.setdefault(line, where)


@contextmanager
def checked() -> Iterator[None]:
    """Checks each line that is read inside it. One start of the shell does for nearly all of them."""
    lines: dict[str, Where] = {}
    token = _lines.set(lines)
    try:
        yield
    finally:
        _lines.reset(token)
    # Among other lines, an open quote or here-document could be closed by one of those.
    alone = {line for line in lines if "<<" in line or line.count("`") % 2 or _has_open_quote(line)}
    together = "".join(f"(:\n{line}\n\n)\n" for line in lines if line not in alone)
    are_sound = not together or syntax_error(together) is None
    for line, where in lines.items():
        if (line in alone or not are_sound) and (complaint := syntax_error(line)) is not None:
            raise where.error(
                f"this shell line does not parse ({complaint}); it is run by /bin/sh, so for the syntax of bash "
                "write bash -c '…'"
            )


def _has_open_quote(line: str) -> bool:
    is_plain = "\\" not in line and "#" not in line and ("'" not in line or '"' not in line)
    return (line.count("'") + line.count('"')) % 2 == 1 if is_plain else shell_words(line) is None


def syntax_error(script: str) -> str | None:
    """The shell only reads the script, and runs none of it."""
    finished = process.run(["/bin/sh", "-n"], {}, os.sep, script.encode(errors="replace"), _SECONDS)
    return finished.stderr.text().strip().partition("\n")[0].split(": ", 2)[-1] if finished.status else None
