"""For each form of token: whether the values that were seen are of it, and the regex that will also hold tomorrow."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from shadow_oracle.learn.clocks import clock_pattern, clock_shape
from shadow_oracle.learn.tokens import TokenType, any_of, cue, literal, part

Values = Sequence[str]
_DECIMAL = r"\d+(?:\.\d+)?"
_UNIT = re.compile(r"( ?)([^\d ]+)$")
_IN_MINUTES = rf"(?:\d+:)?{_DECIMAL} ?m(?:in)?\b"
_AS_CLOCK_TOO = r"(?: \([\d:]+\))?"  # pytest adds this past a minute
_DAY = 86400


def _number(values: Values) -> str:
    places = {len(found[1]) if (found := re.search(r"\.(\d+)", value)) else 0 for value in values}
    exponent = any("e" in value.lower() for value in values)
    if places == {0} and not exponent:
        return r"\d+"
    # A float that drops its trailing zeros will one day drop its point, and a small one may take an exponent.
    whole_too = 0 in places or len(places) > 1 or not any(value.endswith("0") for value in values)
    small = exponent or max(places) > 6 or (len(places) > 1 and any(value.startswith("0.0") for value in values))
    return (_DECIMAL if whole_too else r"\d+\.\d+") + (r"(?:[eE][-+]?\d+)?" if small else "")


def _epoch(values: Values) -> str:
    whole = any_of({rf"\d{{{len(value.partition('.')[0])}}}" for value in values})
    return whole + _number(values).removeprefix(r"\d+").removesuffix(r"(?:[eE][-+]?\d+)?")


def _units(values: Values) -> tuple[str, set[str], list[str]]:
    """The gap before the unit as a regex, the units, and the numbers that they follow."""
    found = [(value, unit) for value in values if (unit := _UNIT.search(value))]
    gaps = {unit[1] for _, unit in found}
    amounts = [re.split("[hm] ?", value[: unit.start()])[-1] for value, unit in found]
    return gaps.pop() if len(gaps) == 1 else " ?", {unit[2] for _, unit in found}, amounts


def _duration(values: Values) -> str:
    """Formats that scale their unit get every unit. The others keep theirs, until a slow run takes minutes."""
    gap, units, amounts = _units(values)
    fractional = any("." in amount for amount in amounts)
    minutes = rf"(?:\d+{gap}(?:h|min|m) ?)*"
    if units == {"s"} and (not fractional or any(amount.startswith("0.") for amount in amounts)):
        return rf"(?:{minutes}{_number(amounts)}{gap}s{_AS_CLOCK_TOO}|{_IN_MINUTES})"
    if len(units) == 1 and not fractional:
        return rf"(?:\d+{gap}{min(units)}|{minutes}{_DECIMAL}{gap}s|{_IN_MINUTES})"
    return f"(?:{minutes}{_DECIMAL}{gap}{part('short-unit')}(?![a-z]){_AS_CLOCK_TOO}|{_IN_MINUTES})"


def _spelled_duration(values: Values) -> str:
    gap, units, amounts = _units(values)
    any_unit = f"(?:{part('long-unit')}|{part('short-unit')})"
    stems = {unit.removesuffix("s") for unit in units}
    longer = rf"(?:\d+{gap}(?:hour|min(?:ute)?)s?,? )*"
    if len(stems) > 1:
        return f"{longer}{_DECIMAL}{gap}{any_unit}"
    return f"{longer}(?:{_number(amounts)}{gap}{min(stems)}|{_DECIMAL}{gap}(?:min(?:ute)?|sec(?:ond)?))s?"


def _size(values: Values) -> str:
    gap, units, amounts = _units(values)
    if len(units) == 1 and not any("." in amount for amount in amounts):
        return rf"\d+{gap}{min(units)}"
    return f"{_DECIMAL}{gap}{part('size-unit')}"


def _hex_digit(values: Values) -> str:
    text = "".join(values)
    if text == text.lower():
        return "[0-9a-f]"
    return "[0-9A-F]" if text == text.upper() else "[0-9a-fA-F]"


def _count(least: int, most: int) -> str:
    return f"{{{most}}}" if least == most else f"{{{max(least, 1)},{most}}}"


def _hex(values: Values) -> str:
    least, most = min(map(len, values)), max(map(len, values))
    # A sign bit that is never set shows a number, such as a certificate's serial, which drops its leading zero bytes.
    firsts = {value[0] for value in values if len(value) == most}
    if len(values) >= 5 and len(firsts) > 1 and max(firsts) < "8" and most > 16:
        return _hex_digit(values) + _count(most - 4, most)
    # Until a leading zero is seen, it may be a number, which is now and then shorter.
    is_number = least < most or (most <= 16 and not any(value.startswith("0") for value in values))
    return _hex_digit(values) + _count(min(least - 2, most - 2) if is_number else most, most)


def _address(values: Values) -> str:
    digits = [value[2:] for value in values]
    return values[0][:2] + _hex_digit(digits) + ("{6,16}" if min(map(len, digits)) >= 8 else "+")


def _uuid(values: Values) -> str:
    digit = _hex_digit(values)
    return f"{digit}{{8}}(?:-{digit}{{4}}){{3}}-{digit}{{12}}"


def _prefix(values: Values) -> str:
    found = cue("prefix").match(values[0])
    return found[0] if found and all(value.startswith(found[0]) for value in values) else ""


def _random(values: Values) -> str:
    """A few samples may not show an alphabet's rarer signs, so each alphabet comes with those that it commonly has."""
    prefix = _prefix(values)
    if any("%" in value for value in values):
        return r"(?:[A-Za-z0-9]|%2[BF]){8,}(?:%3D){0,2}"
    bodies = [value[len(prefix) :].rstrip("=") for value in values]
    text = "".join(bodies)
    signs = "./" if "." in text else "+/" if re.search("[+/]", text) else "_-" if re.search("[_-]", text) else ""
    if text == text.lower() and "/" not in signs:
        alphabet = "a-z0-9_" + ("-" if "-" in text else "")
    elif text == text.upper() and not signs:
        alphabet = "A-Z0-9"
    else:
        alphabet = "A-Za-z0-9" + (signs or "+/_-")
    least, most = min(map(len, bodies)), max(map(len, bodies))
    ends = {value[len(value.rstrip("=")) :] for value in values}
    count = _count(least, most) if least == most else _count(least - 3, most + 2)
    return f"{prefix}[{alphabet}]{count}{ends.pop() if len(ends) == 1 else '={0,2}'}"


def _looks_random(values: Values) -> bool:
    """Tells drawn characters from one of several words, which is behaviour."""
    prefix = _prefix(values)
    bodies = [re.sub("%..", "+", value[len(prefix) :]).rstrip("=") for value in values]
    least, most = min(map(len, bodies)), max(map(len, bodies))
    if least < 4 or (least < most and (least < 8 or most - least > 3)):
        return False
    if len(set(bodies)) < (2 if least >= 16 else max(2, 0.8 * len(bodies))) or _has_steady_word(bodies):
        return False
    jumbled = sum(
        bool(re.search(r"\d[A-Za-z]|[a-z][A-Z]{2}|[a-z][A-Z][a-z]?[A-Z]|[A-Z]{2}[a-z]", body)) for body in bodies
    )
    letters = re.sub("[^a-z]", "", "".join(bodies).lower())
    unspeakable = len(letters) >= 12 and sum(map(letters.count, "aeiouy")) < 0.31 * len(letters)
    drawn_afresh = least == most and len(set(bodies)) == len(bodies)
    return jumbled >= 0.4 * len(bodies) or (
        drawn_afresh and bool(letters) and (bool(prefix) or (least >= 6 and unspeakable))
    )


def _has_steady_word(values: Values) -> bool:
    """A sign that stands at the same place in every value joins two tokens, and is no part of either."""
    return any(len(set(column)) == 1 and column[0] in "-_/+." for column in zip(*values, strict=False))


def _is_hex(values: Values) -> bool:
    text = "".join(values)
    least, most = min(map(len, values)), max(map(len, values))
    return most >= 4 and most - least <= 3 and not text.isdigit() and not text.isalpha()


def _is_epoch(values: Values) -> bool:
    seconds = [int(value[:10]) for value in values]
    return max(seconds) - min(seconds) < _DAY and len({len(value.partition(".")[0]) for value in values}) == 1


def _is_clock(values: Values) -> bool:
    """Two small numbers around a colon are a time only if they all have its two digits."""
    return not any(re.fullmatch(r"\d\d?:\d", value) for value in values)


def _padding(values: Values) -> str:
    return literal("".join(values)[0]) + "+"


class Form(NamedTuple):
    pattern: Callable[[Values], str]
    fits: Callable[[Values], bool] = lambda _: True
    # Values of one variety may share a rule.
    variety: Callable[[Values], object] = lambda _: None
    changes_width: bool = False


def _longest(values: Values) -> int:
    return max(map(len, values))


def _has_point(values: Values) -> bool:
    return any("." in value for value in values)


FORMS = {
    "fixed": Form(lambda _: ""),
    "dotted": Form(lambda _: "", lambda values: len({value.partition(".")[0] for value in values}) > 1),
    "uuid": Form(_uuid),
    "clock": Form(clock_pattern, _is_clock, lambda values: clock_shape(values[0])),
    "epoch": Form(_epoch, _is_epoch, lambda values: (len(values[0].partition(".")[0]), _has_point(values))),
    "float-epoch": Form(lambda _: "", lambda values: max(map(float, values)) - min(map(float, values)) < _DAY),
    "address": Form(_address),
    "duration": Form(_duration, variety=lambda values: (_has_point(values), " " in values[0]), changes_width=True),
    "spelled-duration": Form(_spelled_duration, variety=_has_point, changes_width=True),
    "size": Form(_size, variety=lambda values: " " in values[0], changes_width=True),
    "grouped": Form(
        lambda values: r"\d{1,3}(?:,\d{3})*" + (r"(?:\.\d+)?" if _has_point(values) else ""),
        lambda values: any("," in value for value in values),
        changes_width=True,
    ),
    "number": Form(_number, variety=_has_point, changes_width=True),
    "signed": Form(
        lambda values: "[-+]?" + _number(values),
        lambda values: len({value[0] if value[0] in "+-" else "" for value in values}) > 1,
        _has_point,
        changes_width=True,
    ),
    "hex": Form(_hex, _is_hex, _longest),
    "random": Form(_random, _looks_random, lambda values: (_longest(values), _prefix(values))),
    "padding": Form(_padding, variety=lambda values: "".join(values)[0]),
}


def pattern_of(kind: TokenType, values: Values) -> str:
    return FORMS[kind.form].pattern(values) or kind.find
