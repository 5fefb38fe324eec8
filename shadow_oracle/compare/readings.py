"""Judges the readings that masks kept (see `model.readings`).

Each of the golden's readings is paired with the candidate's in the same place. Where two are near, both become the bare
placeholder, so the exact comparison that follows sees nothing. Where they are not, each becomes words for what it was,
and that comparison finds the difference like any other.

A place is a path and the text of a line. Lines that differ anyway have no such partner, and their readings are paired
in order, so that accepting a reworded line does not stop its values from being checked.
"""

import re
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from itertools import count

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.places import keep_all
from shadow_oracle.model.readings import (
    NOW,
    OTHER_NAME,
    OWN_NAME,
    READING,
    UNKNOWN,
    Reading,
    bare,
    quantities,
    quantity,
)

_TIME_SLACK = 10  # seconds
_ABOUT_TODAY = 2 * 86400
_IN_HOURS, _MINUTES = 19 * 3600, 300  # below the first, a distance is known to the minute
_TIME_SHARE = 0.15  # of the distance itself: "in a month" is 28 to 31 days
# A busy machine may hold up one step of a cell for this many seconds, while the cell as a whole takes no longer.
HICCUP = 0.25

Place = tuple[str, str, str]  # a path, the bare line, and the placeholder's label
_parsed = lru_cache(4096)(Reading.parse)


def settled(
    golden: Mapping[str, Json], candidate: Mapping[str, Json], labels: Collection[str]
) -> tuple[dict[str, Json], dict[str, Json]]:
    """Both sides' values by class, with no reading left in them."""
    old, new = dict(golden), dict(candidate)
    for name in old.keys() | new.keys():
        sides = [_readings(side.get(name), labels) for side in (old, new)]
        words: tuple[dict[int, str], dict[int, str]] = {}, {}
        for i, j in _pairs([place for place, _ in sides[0]], [place for place, _ in sides[1]]):
            if not is_near(before := sides[0][i][1], after := sides[1][j][1]):
                words[0][i], words[1][j] = _described(before, after)
        for side, found, said in zip((old, new), sides, words, strict=True):
            if found:
                side[name] = _in_words(side[name], labels, said)
    return old, new


def is_near(golden: Reading, candidate: Reading) -> bool:
    if golden.is_amount and candidate.is_amount:
        return _amounts_are_near(golden, candidate)
    if golden.is_amount or candidate.is_amount:
        return False
    if UNKNOWN in (*golden.values, *candidate.values) or (golden.text is not None and golden.text == candidate.text):
        return True
    slack = _TIME_SLACK + (golden.within or 0) + (candidate.within or 0)
    # 03/04 may be today or a month away. If both sides can mean about today, their other meanings prove nothing.
    sides = golden.values, candidate.values
    today = [[value for value in side if abs(quantity(value) or 0) <= _ABOUT_TODAY] for side in sides]
    olds, news = today if all(today) else sides
    for old in olds:
        for new in news:
            first, second = quantity(old), quantity(new)
            if first is None or second is None:
                return old == new == OWN_NAME
            # A date that never moved may be a constant, so it is allowed only its own distance.
            if abs(first - second) <= slack or (golden.text is None and _are_about_as_far(first, second, slack)):
                return True
    return False


def _are_about_as_far(first: float, second: float, slack: float) -> bool:
    apart, far = abs(first - second), max(abs(first), abs(second))
    if far >= _IN_HOURS:
        return apart <= slack + _TIME_SHARE * far
    # Hours may be the offset of a zone that the time does not name, and which has summer time.
    return apart <= slack + min(_TIME_SHARE * far, _MINUTES) or (far >= 3 * 3600 and abs(apart - 3600) <= slack)


def _amounts_are_near(golden: Reading, candidate: Reading) -> bool:
    old, new = _amount(golden), _amount(candidate)
    if golden.floor is None and old * new < 0:
        return False
    small, large = (golden, candidate) if abs(old) <= abs(new) else (candidate, golden)
    # A printed zero is anything below its last digit.
    least = max(abs(_amount(small)) or small.step or 0, golden.floor or 0)
    allowed = least * (golden.within or 1)
    if large.took is not None:
        allowed += min(large.took, max(0, large.took - (small.took or 0)) + HICCUP) * 1.1
    elif small.took is not None:
        return True  # it comes from a capture with no clock, which may have been as slow as it says
    if small.pace and large.pace:
        allowed *= max(1, small.pace / large.pace)
    return abs(_amount(large)) <= allowed


def _amount(reading: Reading) -> float:
    return quantity(reading.values[0]) or 0.0


def _described(golden: Reading, candidate: Reading) -> tuple[str, str]:
    if golden.is_amount and candidate.is_amount:
        old, new = _amount(golden), _amount(candidate)
        change = "the other sign" if old * new < 0 else "far more" if abs(new) > abs(old) else "far less"
        return f"~{golden.values[0]}", f"~{candidate.values[0]}, {change}"
    return _in_plain_words(golden), _in_plain_words(candidate)


def _in_plain_words(reading: Reading) -> str:
    if reading.is_amount:
        return f"~{reading.values[0]}"
    if reading.values[0] in (OWN_NAME, OTHER_NAME):
        return "its own" if reading.values[0] == OWN_NAME else str(reading.text)
    nearest = min(reading.values, key=lambda value: abs(quantity(value) or 0))
    return NOW if nearest == NOW else f"in {nearest[1:]}" if nearest[:1] == "+" else f"{nearest[1:]} ago"


def _pairs(golden: list[Place], candidate: list[Place]) -> list[tuple[int, int]]:
    """By index. Those left over in one place are tried in ever wider ones, where both sides have equally many."""
    pairs: list[tuple[int, int]] = []
    left = [list(range(len(golden))), list(range(len(candidate)))]
    for kept in ((0, 1, 2), (0, 2), (1, 2), (2,)):
        groups: list[dict[tuple[str, ...], list[int]]] = [{}, {}]
        for places, indexes, group in zip((golden, candidate), left, groups, strict=True):
            for index in indexes:
                group.setdefault(tuple(places[index][part] for part in kept), []).append(index)
        for key in [key for key in groups[0] if len(groups[0][key]) == len(groups[1].get(key, ()))]:
            pairs += zip(groups[0].pop(key), groups[1].pop(key), strict=True)
        left = [sorted(index for indexes in group.values() for index in indexes) for group in groups]
    return pairs


def _readings(value: Json, labels: Collection[str]) -> list[tuple[Place, Reading]]:
    found: list[tuple[Place, Reading]] = []

    def note(path: str, text: str) -> str:
        for line in text.split("\n"):
            matches = [match for match in READING.finditer(line) if match["label"] in labels]
            key = bare(line)
            found.extend(((path, key, match["label"]), _parsed(match["reading"])) for match in matches)
        return text

    _rewritten(value, "", note)
    return found


def _in_words(value: Json, labels: Collection[str], words: Mapping[int, str]) -> Json:
    """`words` are for the readings that are not near, by their index in `_readings`."""
    indexes = count()

    def placeholder(match: re.Match[str]) -> str:
        if match["label"] not in labels:
            return match[0]
        said = words.get(next(indexes))
        if said is not None:
            return f"<{match['label']}:{said}>"
        is_interned = re.search(rf"<{match['label']}:\d+>\Z", match.string[max(0, match.start() - 99) : match.start()])
        return "" if is_interned else f"<{match['label']}>"

    return _rewritten(value, "", lambda _, text: READING.sub(placeholder, text))


def _rewritten(value: Json, path: str, rewrite: Callable[[str, str], str]) -> Json:
    """Visits the texts that may hold a reading, in one order however the product ordered its keys."""
    if isinstance(value, str):
        return rewrite(path, value) if ":~" in value else value
    if isinstance(value, list):
        return [_rewritten(item, f"{path}/{index}", rewrite) for index, item in enumerate(value)]
    if not isinstance(value, dict):
        return value
    # Keys that collided were numbered by their readings, and are numbered again once those are gone.
    members = [(re.sub(r" #\d+$", "", key) if ":~" in key else key, item) for key, item in value.items()]

    def order(member: tuple[str, Json]) -> tuple[str, str, list[float]]:
        key, item = member
        return (bare(key), bare(dumps(item, sort=True)), quantities(key)) if ":~" in key else (key, "", [])

    return keep_all(
        [
            (_rewritten(key, path, rewrite), _rewritten(item, f"{path}/{bare(key)}", rewrite))
            for key, item in sorted(members, key=order)
        ]
    )
