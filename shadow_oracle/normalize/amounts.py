"""Reads numbers, durations and sizes, in whatever unit they are printed."""

import math
import re
from typing import Literal, NamedTuple

from shadow_oracle.model.readings import BYTES, SECONDS

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:[eE][-+]?\d{1,3})?"
_PART = re.compile(rf"({_NUMBER}) ?([^\W\d_]*),? ?")
_CLOCK_FACE = re.compile(r"(?:(\d{1,9}):)?(\d{1,9}):(\d\d(?:[.,]\d+)?)( min| h)?")
_SIZE = re.compile(r"(?:(?P<prefix>[kKMGT])i?)?(?:[Bb]|bytes?)?")
_TIME_UNITS = {
    "ns": "ns nsec nano nanosecond",
    "us": "us µs μs usec micro microsecond",
    "ms": "ms msec milli millisecond",
    "s": "s sec second",
    "m": "m min minute",
    "h": "h hr hour",
    "d": "d day",
}
_SECONDS_IN = {word: SECONDS[unit] for unit, words in _TIME_UNITS.items() for word in words.split()}


class Amount(NamedTuple):
    value: float  # in seconds or bytes, if it has a unit
    step: float  # what its last digit counts
    kind: Literal["number", "duration", "size"] = "number"

    def rounded(self) -> str:
        """To two digits, in the largest unit that it fills."""
        units = {"number": {"": 1.0}, "duration": SECONDS, "size": BYTES}[self.kind]
        unit = next((unit for unit, size in units.items() if abs(self.value) >= size), "")
        unit = unit or {"number": "", "duration": "ns" if self.value else "s", "size": "B"}[self.kind]
        return f"{float(f'{self.value / units[unit]:.2g}'):.12g}{unit}"


def amount_of(text: str, unit: str | None = None) -> Amount | None:
    """None if the text is not one amount. `unit` is the unit of time that a bare number counts."""
    sign, text = -1 if text.startswith("-") else 1, text.strip().lstrip("+-")
    text = re.sub(r" \([\d:]+\)$", "", text)  # the same again, as in 75.00s (0:01:15)
    if face := _CLOCK_FACE.fullmatch(text):
        last, scale = _plain(face[3].replace(",", ".")), 60 if face[4] == " h" else 1
        seconds = int(face[1] or 0) * 3600 + int(face[2]) * 60 + last.value
        return Amount(sign * seconds * scale, last.step * scale, "duration")
    if text.startswith("PT"):
        text = text[2:].lower()
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text):
        return None
    amounts = [_with_unit(_plain(number), word or (unit if unit in SECONDS else "") or "") for number, word in parts]
    total = sign * sum(amount.value for amount in amounts)
    if not math.isfinite(total) or (len(amounts) > 1 and any(amount.kind != "duration" for amount in amounts)):
        return None
    return amounts[-1]._replace(value=total)


def _plain(number: str) -> Amount:
    digits, _, exponent = number.replace(",", "").lower().partition("e")
    places = len(digits.partition(".")[2]) - int(exponent or 0)
    return Amount(float(number.replace(",", "")), 10.0 ** -max(-100, min(100, places)))


def _with_unit(number: Amount, word: str) -> Amount:
    if word and (size := _SIZE.fullmatch(word)):
        scale = 1000.0 ** " KMGT".index((size["prefix"] or " ").upper())
        return Amount(number.value * scale, number.step * scale, "size")
    if seconds := _SECONDS_IN.get(word.lower()) or _SECONDS_IN.get(word.lower().removesuffix("s")):
        return Amount(number.value * seconds, number.step * seconds, "duration")
    return number
