"""Dates and times: the regex that keeps a format while its fields move, and whether a steady one is the clock."""

import re
import time
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from shadow_oracle.learn.tokens import any_of, literal, part

_FRACTION = "\0"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@cache
def _fields() -> re.Pattern[str]:
    return re.compile(
        r"(?P<iso>\d{4}-\d\d-\d\d)"
        rf"|(?P<fraction>(?:(?<=:\d\d)(?:\.|,)|(?<=:\d\d:\d\d):(?=\d{{3}})|(?<=\d{{6}})\.|(?<=:\d)\.)\d+)"
        r"|(?P<offset>(?<=[\d ])[+-](?!00:?00)\d\d:?\d\d$)"
        r"|(?P<utc>[+-]00:?00)"
        r"|(?P<digits>\d+)|(?P<ordinal>(?<=\d)(?:st|nd|rd|th))"
        rf"|(?P<weekday>{part('weekday')})|(?P<month>{part('month')})|(?P<half>(?i:[AP]M))"
        rf"|(?P<zone>(?!UTC|GMT){part('zone-name')})|(?P<pad>(?<=[A-Za-z,]) +(?=\d)| {{2}}(?=\d))|.",
    )


def _name(word: str, length: str) -> str:
    first, rest = ("[A-Z]" if letter.isupper() else "[a-z]" for letter in word[:2])
    return f"{first}{rest}{{{length}}}"


def _shape(value: str, fractions: list[str]) -> str:
    def field(found: re.Match[str]) -> str:
        text = found[0]
        match found.lastgroup:
            case "iso":
                return r"\d{4}-\d\d-\d\d"
            case "fraction":
                fractions.append(text)
                return _FRACTION
            case "offset" if ":" in value[: found.start()]:
                return r"[+-]\d\d:\d\d" if ":" in text else r"[+-]\d{4}"
            case "offset":
                return literal(text[0]) + r"\d{4}"
            case "digits":
                return r"\d\d?" if len(text) <= 2 else rf"\d{{{len(text)}}}"
            case "ordinal":
                return "(?:st|nd|rd|th)"
            case "weekday" | "month":
                return _name(text, "2" if len(text) == 3 and text.lower() != "may" else "2,8")
            case "half":
                return "[AP]M" if text.isupper() else "[ap]m"
            case "zone":
                return "[A-Z]{3,4}"
            case "pad":
                return " {1,2}"
        return literal(text)

    return _fields().sub(field, value)


def fraction_pattern(fractions: Sequence[str]) -> str:
    """Many formats leave out a fraction of zero, and some trim its trailing zeros, which few runs get to see."""
    widths = {len(fraction) - 1 for fraction in fractions}
    most = next((width for width in (3, 6, 9) if width >= max(widths)), max(widths))
    is_padded = len(widths) == 1 and any(fraction.endswith("0") for fraction in fractions)
    return rf"(?:{literal(fractions[0][0])}\d{{{min(4, *widths) if is_padded and most > 3 else 1},{most}}})?"


def clock_pattern(values: Sequence[str]) -> str:
    fractions: list[str] = []
    shapes = {_shape(value, fractions) for value in values}
    if not fractions:
        return any_of(shapes)
    return any_of(shapes).replace(_FRACTION, fraction_pattern(fractions))


def clock_shape(value: str) -> str:
    return _shape(value, []).replace(_FRACTION, "")


class Window(NamedTuple):
    """When the runs took place, in seconds since the epoch."""

    start: float
    end: float

    def holds(self, value: str) -> bool:
        """Whether a date or a time of day, too coarse to have moved, is what the clock read during the runs."""
        text = value.lower()
        clock = re.search(r"(\d\d?):(\d\d)(:\d\d)?", text)
        if clock and clock[3]:
            return False  # with seconds, the clock would have moved
        date = text[: clock.start()] + " " + re.sub(r"[+-]\d\d:?\d\d", "", text[clock.end() :]) if clock else text
        reading = (int(clock[1]), int(clock[2])) if clock else None
        if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\D?(\d\d)(\d\d))?", text):
            date, reading = " ".join(packed.groups()[:3]), (int(packed[4]), int(packed[5])) if packed[4] else None
        numbers = [int(number) for number in re.findall(r"\d+", date)]
        numbers += [index for index, name in enumerate(_MONTHS, 1) if name in date]
        twelve_hours = re.search("[ap]m", text) is not None
        for now in _minutes(self):
            hour = (now.tm_hour % 12 or 12) if twelve_hours else now.tm_hour
            days = [[now.tm_mon, now.tm_mday, *year] for year in ([], [now.tm_year], [now.tm_year % 100])]
            if reading in (None, (hour, now.tm_min)) and (not numbers or sorted(numbers) in map(sorted, days)):
                return True
        return False

    @property
    def years(self) -> set[str]:
        return {str(time.gmtime(moment).tm_year) for moment in self}

    def sign(self) -> re.Pattern[str]:
        """Finds every text that could hold such a value, and few others."""
        return _sign(self)


@cache
def _minutes(window: Window) -> list[time.struct_time]:
    return [time.gmtime(minute * 60) for minute in range(int(window.start // 60), int(window.end // 60) + 1)]


@cache
def _sign(window: Window) -> re.Pattern[str]:
    layouts = (r"(?<!\d)0?{0.tm_mday}(?!\d)", "{0.tm_year}{0.tm_mon:02}{0.tm_mday:02}", ":{0.tm_min:02}")
    return re.compile(any_of({layout.format(now) for now in _minutes(window) for layout in layouts}))
