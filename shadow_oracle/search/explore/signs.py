"""What the differences of one input point to: the causes of `compare.causes`, as a search needs to know them.

Some causes name themselves. A new error, a crash at some line or a header that is gone is the same cause whichever
input shows it. A change in the ordinary output does not: `1` -> `2` may come from anywhere, and one cause gives other
output for each input. Such a sign has a `shape`, and `findings` tells its cause by what the input holds.
"""

import re
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from shadow_oracle.compare.causes import causes_of
from shadow_oracle.compare.causes.cause import Cause, Key
from shadow_oracle.compare.edits import Echoes, outline, text_edit
from shadow_oracle.model.capture import Capture, body_text
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.text import fingerprint
from shadow_oracle.model.verdict import Difference

_CRASH = re.compile(r"Traceback \(most|panic(?:ked at|:)|Assertion .* failed|Sanitizer|^\s+at .*:\d+", re.MULTILINE)
_PLACE_IN_CODE = re.compile(r"([\w.-]+\.\w+)(?:\", line |:)(\d+)")
# Where in the input an error arose, or the file that the system refused, which may have any name.
_SUBJECT = re.compile(r"\(at [^)]*\)|[^:]*(?=: (?:No such file|Is a directory|Not a directory|Permission denied))")
_NAMED_OPTIONS = re.compile(r"(?: --?\w[\w-]*)+$")  # that `Echoes.message` appends
_LONG_WORD = re.compile(r"(\w{40})\w{40,}(\w{10})")  # is shortened, or cutting the message would lose its closing quote
_WORD = re.compile(r"--?[A-Za-z][\w-]*|[@$]?[A-Za-z_]\w+")


class Rank(IntEnum):
    """The order of the findings."""

    CRASH = 0  # or a hang
    BEHAVIOUR = 1
    REFUSAL = 2  # both refuse the input, with different statuses
    WORDING = 3


class Sign(NamedTuple):
    rank: Rank
    shape: Key  # starts with the class
    key: Key
    names_itself: bool
    exact: str = ""  # the very values, which must come again in each run
    fingerprints: tuple[str, ...] = ()
    named: frozenset[str] = frozenset()  # the words of its message
    is_forgiven: bool = False
    error: str = ""  # that ends the traceback of a crash
    wavers: bool = False  # the golden is steady, and the candidate is not

    @property
    def is_hang(self) -> bool:
        return self.shape == ("broken", "hang")

    def is_like(self, other: "Sign") -> bool:
        return self.key == other.key if self.names_itself else self.shape == other.shape


def is_refusal(status: Json) -> bool:
    if isinstance(status, list):
        return not status or is_refusal(status[-1])
    return type(status) is not int or (status >= 400 or 0 < status < 100) or status in range(126, 160) or status == 255


def message_of(capture: Capture) -> str:
    """The line that best says why it refused."""
    text = capture.effects.get("stderr") or (body_text(capture.body) if is_refusal(capture.status) else "")
    text = _LONG_WORD.sub(r"\1…\2", text[-100_000:])[-4000:] if isinstance(text, str) else ""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if lines and lines[0].startswith("Traceback"):
        return lines[-1][:300]
    telling = (line for line in lines if re.search(r"(?i)error\b|invalid|unknown|unrecognized|cannot|must", line))
    is_usage_first = bool(lines) and lines[0].lower().startswith("usage")
    return (next(telling, lines[0]) if is_usage_first else "".join(lines[:1]))[:300]


def broken(detail: str) -> Sign:
    """For a candidate that gave no result at all."""
    how = "hang" if "timed out" in detail else outline(re.split(r"[;:(]", detail)[0])
    return Sign(Rank.CRASH, ("broken", how), ("broken", how), False, how)


def signs_of(differences: Sequence[Difference], given: Invocation, golden: Capture, candidate: Capture) -> list[Sign]:
    if not differences:
        return []
    marks = tuple(each.fingerprint for each in differences)
    if crash := _crash(golden, candidate):
        return [crash._replace(fingerprints=marks)]
    if (status := next((each for each in differences if each.class_ == "status"), None)) is not None:
        return [_new_status(status, given, golden, candidate)._replace(fingerprints=marks)]
    both_refuse = is_refusal(golden.status) and is_refusal(candidate.status)
    listed = [each for each in differences if each.kind != "more"] or differences
    signs = [_sign(cause, both_refuse, golden, given) for cause in causes_of(listed, given)]
    worded = [sign for sign in signs if sign.rank is Rank.WORDING]
    if len(worded) > 3:  # such as another help text, of which each line is no cause of its own
        key = (*worded[0].shape[:1], "text", min(sign.key for sign in worded)[-1])
        whole = Sign(Rank.WORDING, key[:2], key, True, fingerprint([sign.exact for sign in worded]))
        all_marks = tuple(mark for sign in worded for mark in sign.fingerprints)
        signs = [*(sign for sign in signs if sign.rank is not Rank.WORDING), whole._replace(fingerprints=all_marks)]
    return signs


def _crash(golden: Capture, candidate: Capture) -> Sign | None:
    def how(capture: Capture) -> Key:
        said = capture.effects.get("stderr")
        trace = said[-8000:] if isinstance(said, str) and capture.status != 0 and _CRASH.search(said[-8000:]) else ""
        places = [":".join(place) for place in _PLACE_IN_CODE.findall(trace)]
        if trace or (isinstance(capture.status, str) and capture.status.startswith("SIG")):
            return (str(capture.status), *(places[-1:] if "Traceback" in trace else places[:1]))
        return ()

    if how(golden) or not (new := how(candidate)):
        return None
    sign = Sign(Rank.CRASH, ("crash", new[0]), ("crash", *new), len(new) > 1, dumps([golden.status, *new]))
    is_traced = str(candidate.effects.get("stderr")).startswith("Traceback")
    return sign._replace(error=message_of(candidate)) if is_traced else sign


def _new_status(status: Difference, given: Invocation, golden: Capture, candidate: Capture) -> Sign:
    """All else that differs is taken to follow from it."""
    old, new = status.golden, status.candidate
    shape = ("status", dumps(old), dumps(new))
    is_fault = type(new) is int and type(old) is int and 500 <= new < 600 and old < 500
    if is_refusal(old) and is_refusal(new) and not is_fault:
        topic = re.findall(r"[^\W\d]{2,}", Echoes(given).message(message_of(golden)).partition(": ")[0])[:2]
        return Sign(Rank.REFUSAL, shape, (*shape, *topic), True, dumps(list(shape)))
    message = message_of(golden if is_refusal(old) and not is_fault else candidate)
    if given.kind != "command" or not re.search(r"[^\W\d]{2}", message):
        # A server's errors are much alike, so what was asked of it says more.
        return Sign(Rank.CRASH if is_fault else Rank.BEHAVIOUR, shape, shape, False, dumps(list(shape)))
    message = _SUBJECT.sub("", message)
    key = (*shape, Echoes(given).message(message))
    return Sign(Rank.BEHAVIOUR, shape, key, True, dumps(list(key)), named=frozenset(_WORD.findall(message)))


def _sign(cause: Cause, both_refuse: bool, golden: Capture, given: Invocation) -> Sign:
    first = cause.differences[0]
    exact = fingerprint([[each.class_, each.path, each.golden, each.candidate] for each in cause.differences])
    marks = tuple(each.fingerprint for each in cause.differences)
    is_error_text = (
        first.class_ == "body" and both_refuse and not golden.effects.get("stderr") and first.kind == "changed"
    )
    is_prose = all(isinstance(side, str) and side.count(" ") > 1 for side in (first.golden, first.candidate))
    if cause.is_wording or (is_error_text and is_prose and re.search(r"(?i)error|usage|invalid|not ", first.golden)):
        key, line = cause.key, first.candidate if first.kind == "added" else first.golden
        if first.kind != "changed" and isinstance(line, str):  # however many more lines come with it
            key = (first.class_, first.kind, Echoes(given).message(line))
        key = tuple(_NAMED_OPTIONS.sub("", part) for part in key)  # one new wording, whichever option it refuses
        return Sign(Rank.WORDING, (first.class_, first.kind), key, True, exact, marks)
    if first.class_ == "service.exit":
        return Sign(Rank.CRASH, (first.class_,), cause.key, False, exact, marks)
    is_member = first.line is None and bool(first.path) and first.kind != "changed"
    if first.class_ == "headers" or (is_member and first.class_ == "body"):
        return Sign(Rank.BEHAVIOUR, (first.class_, first.kind), cause.key, True, exact, marks)
    place = cause.site[1:2] if first.class_ == "body" else ()
    return Sign(Rank.BEHAVIOUR, (first.class_, *place, _manner(cause)), cause.key, False, exact, marks)


def _manner(cause: Cause) -> str:
    first = cause.differences[0]
    old, new = first.golden, first.candidate
    if cause.key[-1] == "order":
        return "order"
    if first.kind != "changed" or not isinstance(old, str) or not isinstance(new, str):
        return first.kind
    if "".join(old.split()) == "".join(new.split()):
        return "spacing"
    edit = text_edit(old, new)
    return "words" if edit.words else "numbers" if edit.values else "spelling"
