"""What curl does to a URL before it sends it: ranges and sets become several, and dot segments go."""

import itertools
import math
import re
from collections.abc import Callable

from shadow_oracle.model.errors import ShadowError

MOST_URLS = 1000
_PIECE = re.compile(
    r"\\(?P<escaped>[\[\]{}])|\{(?P<set>(?:[^{}\[\]\\]|\\.)+)\}"
    r"|\[(?:(?P<first>\d{1,9})-(?P<last>\d{1,9})|(?P<from>[A-Za-z])-(?P<to>[A-Za-z]))(?::(?P<step>[1-9]\d{0,8}))?\]"
    r"|\[\]|(?P<stray>[\[\]{}])|[^\[\]{}\\]+|\\",
    re.ASCII,
)


def expanded(path: str, note: Callable[[str], object]) -> list[str]:
    pieces = list(_PIECE.finditer(path))
    if any(piece["stray"] for piece in pieces):
        note("curl refuses the brackets in this URL without --globoff. The cell sends them as they stand.")
        return [path]
    choices = list(map(_choices, pieces))
    if math.prod(map(len, choices)) > MOST_URLS:
        raise ShadowError(f"the ranges in the URL give more than {MOST_URLS} requests; use a cell with a `matrix`")
    return ["".join(chosen) for chosen in itertools.product(*choices)]


def _choices(piece: re.Match[str]) -> list[str]:
    if piece["set"]:
        return [re.sub(r"\\(.)", r"\1", item) for item in re.split(r"(?<!\\),", piece["set"])]
    if not (piece["first"] or piece["from"]):
        return [piece["escaped"] or piece[0]]
    first, last = map(int, piece.group("first", "last")) if piece["first"] else map(ord, piece.group("from", "to"))
    numbers = range(first, last + 1, int(piece["step"] or 1))[: MOST_URLS + 1]
    if not numbers:
        raise ShadowError(f"the range {piece[0]} in the URL is empty; write it from low to high")
    return [str(number).zfill(len(piece["first"])) if piece["first"] else chr(number) for number in numbers]


def without_dot_segments(path: str) -> str:
    """As RFC 3986 has it, in section 5.2.4."""
    segments = path.split("/")[1:]
    kept: list[str] = []
    for segment in segments:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join([*kept, ""] if segments[-1:] in (["."], [".."]) else kept)
