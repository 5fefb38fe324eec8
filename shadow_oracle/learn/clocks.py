"""Dates and times: the regex that keeps a format while its fields move, and whether a steady one is the clock."""

import math
import re
import time
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from shadow_oracle.learn.tokens import any_of, literal, part
from shadow_oracle.model.clock import Clock
from shadow_oracle.normalize import times

_FRACTION = "\0"
_TERMS = (1, 2, 3, 5, 7, 10, 14, 15, 21, 28, 30, 45, 60, 90, 180, 365, 730)  # in days
_SHORT_TERMS = (5, 10, 15, 30, 60, 120, 240, 480, 720)  # in minutes


@cache
def _fields() -> re.Pattern[str]:
    return re.compile(
        r"(?P<iso>\d{4}-\d\d-\d\d)|(?P<escape>%(?:3[Aa]|2B))"
        rf"|(?P<fraction>(?:(?<=:\d\d)(?:\.|,)|(?<=%3[Aa]\d\d)\.|(?<=:\d\d:\d\d):(?=\d{{3}})|(?<=\d{{6}})\.|(?<=:\d)\.)\d+)"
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
    utc_offset: int = 0

    def distance(self, value: str) -> float:
        """In seconds, of the nearest instant that a date or a time can mean."""
        return min((abs(each.middle) for each in self._distances(times.instants(value, self.start))), default=math.inf)

    def holds(self, value: str) -> bool:
        """Whether a date or a time of day, too coarse to have moved, is what the clock read during the runs."""
        return any(each.includes(0) for each in self._distances(self._coarse(value)))

    def is_a_term_away(self, value: str) -> bool:
        """Whether such a date lies as far from the runs as programs put a due date or an expiry."""
        dates = [each for each in self._coarse(value) if each.has_date and each.step <= times.DAY]
        months = filter(None, (times.in_whole_months(each, self._clock) for each in dates))
        terms = [sign * days * times.DAY for days in _TERMS for sign in (1, -1)]
        if any(each.step < times.DAY for each in dates):
            terms += [minutes * 60 for minutes in _SHORT_TERMS]
        return any(each.includes(term) for each in (*self._distances(dates), *months) for term in terms)

    @property
    def years(self) -> set[str]:
        return {str(time.gmtime(moment).tm_year) for moment in (self.start, self.end)}

    @property
    def _clock(self) -> Clock:
        return Clock(self.start, self.end, self.start, self.utc_offset)

    def _coarse(self, value: str) -> list[times.Instant]:
        """With seconds, the clock would have moved."""
        return [each for each in times.instants(value, self.start) if each.step > 1]

    def _distances(self, instants: Sequence[times.Instant]) -> list[times.Distance]:
        return [distance for instant in instants for distance in times.distances(instant, self._clock)]
