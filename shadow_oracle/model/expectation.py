"""A cell's `expect`: what a golden must have done for its recording to be worth keeping."""

import re
import signal
from collections.abc import Mapping

from shadow_oracle.model.capture import Capture, body_text, unwrap
from shadow_oracle.model.exactjson import Json, dumps, texts


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"SIG{number}"


def _spellings(status: Json) -> set[str]:
    """A signal may be expected as SIGSEGV, SEGV, `signal 11`, -11, or the 139 that a shell reports."""
    if not isinstance(status, str):
        return {dumps(status)}
    if status not in signal.Signals.__members__:
        return {status.upper()}
    number = signal.Signals[status].value
    return {status, status[3:], f"SIGNAL {status}", f"SIGNAL {number}", f"-{number}", str(128 + number)}


def _has_status(actual: Json, expected: Json) -> bool:
    """Of several outcomes, one expected status must be every one's, and a list names them all in any order."""
    if not isinstance(actual, list):
        return re.sub(r"[:= ]+", " ", str(expected).upper()) in _spellings(actual)
    if isinstance(expected, list):
        return sorted(map(str, expected)) == sorted(map(str, actual))
    return bool(actual) and all(_has_status(each, expected) for each in actual)


def missed(expect: Mapping[str, Json], capture: Capture) -> str | None:
    """In words, how a raw capture falls short of a golden's duties."""
    if capture.shortfall:
        return capture.shortfall
    if "status_not" in expect and any(_has_status(capture.status, status) for status in expect["status_not"]):
        return f"got status {capture.status}, which expect.status_not rules out"
    if "status" in expect:
        if not _has_status(capture.status, expect["status"]):
            return f"expected status {expect['status']}, got {capture.status}" + last_words(capture)
    elif capture.alarm:
        return f"{capture.alarm}; if that is the behaviour to keep, say so in expect.status" + last_words(capture)
    for needle in expect.get("body_contains", ()):
        _, content = unwrap(capture.body)
        if needle not in body_text(capture.body) and not _in_decoded(needle, content):
            return f"expected the body to contain {dumps(needle)}"
    return None


def _in_decoded(needle: str, content: Json) -> bool:
    """A decoded body has lost its spacing, so the needle's own spacing around punctuation cannot count."""
    if isinstance(content, str):
        return False
    return re.sub(r"\s*([:,{}\[\]])\s*", r"\1", needle) in dumps(content) or any(needle in t for t in texts(content))


def last_words(capture: Capture) -> str:
    stderr = capture.effects.get("stderr")
    return f" (stderr: {stderr.strip()[-300:]})" if isinstance(stderr, str) and stderr.strip() else ""
