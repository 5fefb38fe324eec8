"""The ways of seeing what a probe read: new lines or items, and the change of each number. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from decimal import Context, Decimal

from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json, dumps

Path = tuple[str, ...]
Numbers = dict[Path, Decimal]

EXACT = Context(prec=1000, traps=[])
_PLAIN_DIGITS = 400
_NUMBER_TEXT = re.compile(r"[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d{1,4})?", re.ASCII)
_NUMBER_IN_LINE = re.compile(rf"(?<![\w.+-]){_NUMBER_TEXT.pattern}(?!\d|\.\d)", re.ASCII)


def numbers_in_json(value: Json, path: Path = ()) -> Iterator[tuple[Path, Decimal]]:
    """An amount may be written as a string, as money often is."""
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from numbers_in_json(item, (*path, str(key)))
    elif exactjson.is_number(value) or (isinstance(value, str) and _NUMBER_TEXT.fullmatch(value)):
        yield path or ("value",), EXACT.create_decimal(str(value))


def numbers_in_text(text: str) -> Numbers:
    """Each number is named by the words before it on its line, or else by where it stands."""
    numbers: Numbers = {}
    for row, line in enumerate(text.splitlines(), 1):
        at = 0
        for column, found in enumerate(_NUMBER_IN_LINE.finditer(line), 1):
            name = line[at : found.start()].strip(" \t:=,;|\"'")
            if not name or (name,) in numbers:
                name = f"{name} (line {row}, number {column})".lstrip()
            numbers[name,] = EXACT.create_decimal(found[0])
            at = found.end()
    return numbers


def changes(before: Numbers, after: Numbers) -> dict[Path, Decimal | str]:
    """Zeros are left out, and a number that is absent counts as one. NaN and infinities change in words."""
    found: dict[Path, Decimal | str] = {}
    for path in before.keys() | after.keys():
        old, new = before.get(path, Decimal(0)), after.get(path, Decimal(0))
        if old.is_finite() and new.is_finite():
            if old != new:
                found[path] = EXACT.subtract(new, old)
        elif str(old) != str(new):
            found[path] = f"{spelled(old)} -> {spelled(new)}"
    return found


def spelled(number: Decimal) -> str:
    """One spelling for each amount: 2.0, 2 and 0.2e1 are all 2."""
    if not number.is_finite():
        return "NaN" if number.is_nan() else "+Inf" if number > 0 else "-Inf"
    number = EXACT.normalize(number)
    return f"{number:f}" if abs(number.adjusted()) < _PLAIN_DIGITS else f"{number:e}"


def nested(found: Mapping[Path, Decimal | str]) -> dict[str, Json]:
    """Changes in the shape of the document that they came from."""
    tree: dict[str, Json] = {}
    for path in sorted(found):
        branch = tree
        for key in path[:-1]:
            if not isinstance(branch.setdefault(key, {}), dict):  # a number that turned into an object
                branch[key] = {"": branch[key]}
            branch = branch[key]
        change = found[path]
        finite = isinstance(change, Decimal) and change.is_finite()
        text = spelled(change) if isinstance(change, Decimal) else change
        branch[path[-1]] = exactjson.number(text) if finite else text
    return tree


def appended(before: list[Json], after: list[Json]) -> tuple[list[Json], list[Json]]:
    """What was added, at either end or anywhere, and what was removed."""
    old, new = ([dumps(item, sort=True) for item in items] for items in (before, after))
    if new[: len(old)] == old:
        return after[len(old) :], []
    if new[len(new) - len(old) :] == old:
        return after[: len(new) - len(old)], []
    return _beyond(after, new, Counter(old)), _beyond(before, old, Counter(new))


def _beyond(items: list[Json], keys: list[str], others: Counter[str]) -> list[Json]:
    kept = []
    for item, key in zip(items, keys, strict=True):
        others[key] -= 1
        if others[key] < 0:
            kept.append(item)
    return kept
