"""Puts a difference between two texts into words, where the eye would miss it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode, is_binary, lines
from shadow_oracle.model.verdict import Difference

_COLOUR = r"\x1b\[[0-9;:]*[mK]"
_STEP = 4096
NORMALIZATION = "the same text in another Unicode normalization"
STRETCH = "stretch"  # the trait of a part that is one of several changed places in a long text


def common_prefix(first: str | bytes, second: str | bytes) -> int:
    at, end = 0, min(len(first), len(second))
    while at + _STEP <= end and first[at : at + _STEP] == second[at : at + _STEP]:
        at += _STEP
    while at < end and first[at] == second[at]:
        at += 1
    return at


def differing_lines(golden: str, candidate: str) -> tuple[int, str, str]:
    """How many whole lines both begin with, and what follows them. Spares splitting a long equal stretch."""
    start = golden.rfind("\n", 0, common_prefix(golden, candidate)) + 1
    return golden.count("\n", 0, start), golden[start:], candidate[start:]


def described(difference: Difference) -> Difference:
    """A difference between two texts, with the part of each side that is worth showing, and a note."""
    golden, candidate = difference.golden, difference.candidate
    if is_binary(golden) or is_binary(candidate):
        old, new = encode(golden), encode(candidate)
        at = common_prefix(old, new)
        note = f"bytes differ from offset {at}; {len(old)} -> {len(new)} bytes"
        golden, candidate = old[at : at + 16].hex(" "), new[at : at + 16].hex(" ")
        return difference._replace(golden=golden, candidate=candidate, note=note, trait="bytes")
    note = difference.note or invisible_change(golden, candidate)
    if max(len(golden), len(candidate)) <= limits.SHOWN_CHARACTERS:
        return difference._replace(note=note)
    if (at := common_prefix(golden, candidate)) > 200:
        difference = difference._replace(golden="…" + golden[at - 100 :], candidate="…" + candidate[at - 100 :])
    if note:
        return difference._replace(note=note)
    end = max(len(golden), len(candidate)) - common_prefix(golden[::-1], candidate[::-1])
    reach = f"from character {at + 1}" + (f" to {end}" if end > at + 1 else "")
    return difference._replace(note=reach, trait="excerpt")


def invisible_change(golden: str, candidate: str) -> str:
    if golden + "\n" == candidate:
        return "a final newline was added"
    if golden == candidate + "\n":
        return "the final newline was removed"
    if golden.replace("\r\n", "\n") == candidate.replace("\r\n", "\n"):
        return "line endings changed from " + ("CRLF to LF" if len(golden) > len(candidate) else "LF to CRLF")
    if max(len(golden), len(candidate)) > 1 << 16:
        return ""
    if re.sub(_COLOUR, "", golden) == re.sub(_COLOUR, "", candidate):
        return "only colour codes changed"
    if golden.split() == candidate.split():
        return "only whitespace changed"
    return "" if golden.isascii() and candidate.isascii() else _lookalikes(golden, candidate)


def _lookalikes(golden: str, candidate: str) -> str:
    """Spells out a change between characters that are drawn alike."""
    if unicodedata.normalize("NFC", golden) == unicodedata.normalize("NFC", candidate):
        what = NORMALIZATION
    elif unicodedata.normalize("NFKC", golden) == unicodedata.normalize("NFKC", candidate) or (
        len(golden) == len(candidate) and all(map(_may_look_alike, golden, candidate))
    ):
        what = "characters that may look alike"
    else:
        return ""
    old, new = Counter(golden), Counter(candidate)
    spelled = (" ".join(f"U+{ord(char):04X}" for char in list(side)[:4]) for side in (old - new, new - old))
    return f"{what}: {' -> '.join(side or 'none' for side in spelled)}"


def _may_look_alike(old: str, new: str) -> bool:
    """Two signs, or two letters of different scripts, such as a Latin and a Cyrillic one."""
    if old == new or (old.isascii() and new.isascii()):
        return old == new
    if not old.isalnum() and not new.isalnum():
        return True
    return unicodedata.name(old, "").partition(" ")[0] != unicodedata.name(new, "").partition(" ")[0]


def with_stream_move(
    differences: list[Difference], golden: Mapping[str, Json], candidate: Mapping[str, Json]
) -> list[Difference]:
    """Notes each line that left one of stdout and stderr for the other."""
    streams = {"body": "stdout", "effects.stderr": "stderr"}
    if not all(isinstance(side.get(name), str) for side in (golden, candidate) for name in streams):
        return differences

    def noted(difference: Difference) -> Difference:
        if difference.class_ not in streams or not isinstance(difference.golden, str):
            return difference
        if not difference.golden.strip():  # a blank line is in many texts, and did not come from this one
            return difference
        (other,) = streams.keys() - {difference.class_}
        if difference.golden in lines(candidate[other][: 1 << 16]) and difference.golden not in golden[other]:
            return difference._replace(note=f"moved from {streams[difference.class_]} to {streams[other]}")
        return difference

    return [noted(difference) for difference in differences]
