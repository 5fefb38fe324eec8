"""The three ways in which work stops short, told apart by whose fault it is."""

from collections.abc import Iterable
from typing import NamedTuple

EXIT_PASS, EXIT_INCOMPLETE, EXIT_FAIL, EXIT_ERROR = range(4)
REASONS = (
    "missing-dependency",
    "absent-fixture",
    "unsupported-platform",
    "unavailable-endpoint",
    "unmet-precondition",
    "no-rig",
    "no-golden",
    "unstable",
)


class ShadowError(Exception):
    """Nothing can be judged (exit 3). Its message should give the place, the cause and a remedy."""


class Broken(Exception):
    """A cell's check failed to observe anything. It is FAIL, and never stored as behaviour."""


class Unrunnable(Exception):
    """A cell cannot run here, for one of the closed set of `REASONS`."""

    def __init__(self, reason: str, detail: str = "") -> None:
        if reason not in REASONS:
            raise Broken(f'"{reason}" is not a reason for not running; use one of {", ".join(REASONS)}')
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


class Overrun(BaseException):
    """Raised by a timer. Not an `Exception`, so that a driver's own handlers do not swallow it."""


class Where(NamedTuple):
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def error(self, message: str) -> ShadowError:
        return ShadowError(f"{self}: {message}")


def suggest(word: str, known: Iterable[str]) -> str:
    """The tail of a message about an unknown word: the nearest known one, else all of them."""
    from difflib import get_close_matches

    choices = sorted(known)
    nearest = get_close_matches(word, choices, 1) or get_close_matches(word.lower(), choices, 1)
    if nearest:
        return f'; did you mean "{nearest[0]}"?'
    return f"; expected one of {listing(choices, 30)}" if choices else ""


def listing(items: Iterable[str], most: int = 8) -> str:
    names = list(items)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
