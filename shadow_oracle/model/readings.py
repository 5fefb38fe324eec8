"""What a mask keeps of a value for the judge: a reading.

A rule with `retain` writes its reading into the placeholder, as in `<DURATION:~12ms;within=5;took=0.03>`. Two sides'
readings need not be equal, only near, and that is decided when they are compared (see `compare.readings`). Deciding it
earlier, by putting each value in a bucket, would fail whenever a value lay at a bucket's edge.

Stored recordings hold this text, so its form is part of the recording format.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json

_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]\d+)?"
# Only what `Reading.parse` takes, since a program may print anything.
READING = re.compile(rf"<(?P<label>[\w-]+):~(?P<reading>[^<>;\n]*(?:;[a-z]+={_NUMBER})*(?:;text=[^<>;=\n]*)?)>")
NOW, UNKNOWN, OWN_NAME, OTHER_NAME = "now", "unknown", "own", "other"
SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
BYTES = {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1}
_VALUE = re.compile(rf"({_NUMBER})([A-Za-z]*)")


class Reading(NamedTuple):
    # An amount such as `12ms`; or each distance from the cell's clock that a time can mean, such as `now` or `+1h`.
    values: tuple[str, ...]
    within: float | None = None  # for an amount, a factor; for a time, seconds
    floor: float | None = None  # amounts below it are all alike, whatever their sign
    step: float | None = None  # the least amount that its digits can show
    took: float | None = None  # the cell's own seconds, if the amount is a duration
    pace: float | None = None  # the same, if it is a rate
    text: str | None = None  # a value that may be a constant, and is near the same text whatever it means there

    @property
    def is_amount(self) -> bool:
        return self.step is not None

    def written(self, label: str) -> str:
        from urllib.parse import quote

        numbers = [f"{name}={value:g}" for name, value in self._asdict().items() if isinstance(value, int | float)]
        text = [] if self.text is None else [f"text={quote(self.text, safe='', errors='surrogateescape')}"]
        return f"<{label}:~{';'.join(['|'.join(self.values), *numbers, *text])}>"

    @staticmethod
    def parse(written: str) -> "Reading":
        """From the group `reading` of a match of `READING`."""
        from urllib.parse import unquote

        values, *rest = written.split(";")
        fields = dict(field.split("=") for field in rest)
        within, floor, step, took, pace = (
            float(fields[name]) if name in fields else None for name in Reading._fields[1:-1]
        )
        text = unquote(fields["text"], errors="surrogateescape") if "text" in fields else None
        return Reading(tuple(values.split("|")), within, floor, step, took, pace, text)


def quantity(value: str) -> float | None:
    """One of a reading's values in seconds, bytes or as the plain number that it is. None for a word."""
    if value == NOW:
        return 0.0
    if (found := _VALUE.fullmatch(value)) is None:
        return None
    return float(found[1]) * (SECONDS.get(found[2]) or BYTES.get(found[2]) or 1)


def labels_of(tolerances: Iterable[Json]) -> set[str]:
    """Of the placeholders that hold readings. Any other that looks so is the product's own text."""
    return {str(entry["readings"]) for entry in tolerances if "readings" in entry}


def bare(text: str) -> str:
    """With each placeholder as it would be without its reading."""
    return READING.sub(r"<\g<label>>", text) if ":~" in text else text


def quantities(text: str) -> list[float]:
    """Of the readings in a text. They order lines that are otherwise the same."""
    found = READING.finditer(text) if ":~" in text else ()
    return [quantity(re.split("[|;]", reading["reading"])[0]) or 0.0 for reading in found]


def without_amounts(value: Json) -> Json:
    """For a fingerprint. A difference in magnitude shows its amounts, which are not the same in any two runs."""
    if isinstance(value, str):
        return re.sub(r"(<[\w-]+:~)-?\d[\w.+]*(?=[>,])", r"\1", value) if ":~" in value else value
    if isinstance(value, list):
        return [without_amounts(item) for item in value]
    if isinstance(value, dict):
        return {without_amounts(key): without_amounts(item) for key, item in value.items()}
    return value
