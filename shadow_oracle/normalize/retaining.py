"""The placeholder of a rule with `retain`: the noise goes, and what the value meant stays.

What is plainly so or not, such as being zero, is spelled out in the placeholder and compared like any text. What only
needs to be near the golden's becomes a reading (see `model.readings`).
"""

import math
import re
from collections.abc import Mapping

from shadow_oracle.model.clock import CONSTANT_IDS, Clock, clock_of
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.readings import OTHER_NAME, OWN_NAME, UNKNOWN, Reading
from shadow_oracle.model.rule import RATE, Retention
from shadow_oracle.normalize import times
from shadow_oracle.normalize.amounts import amount_of

DEFAULT_FACTOR = 5.0
_UUID = re.compile(r"(?i)[0-9a-f]{8}-?[0-9a-f]{4}-?([0-9a-f])[0-9a-f]{3}-?[0-9a-f]{4}-?[0-9a-f]{12}")
_BRIEF = 3  # seconds; the slack that every time has covers a cell that takes no longer
_LONGEST = 400  # characters; a longer text is no time or amount
_SOME_DAY = 1.8e9  # stands in for a clock that was not measured, to tell whether a time is valid


class Retainer:
    def __init__(self, retention: Retention, label: str, measured: Mapping[str, Json], random_ids: set[str]) -> None:
        """Each value that should be random is added to `random_ids`."""
        self._random_ids = random_ids
        self._retention, self._aspects, self._label = retention, retention.aspects, label
        self._clock = clock_of(measured)
        self._constant = frozenset(measured.get(CONSTANT_IDS, ()))

    def label(self, text: str) -> str:
        """The rule's label, with the version of a UUID."""
        uuid = _UUID.fullmatch(text) if "version" in self._aspects else None
        return f"{self._label}-V{uuid[1].upper()}" if uuid else self._label

    def placeholder(self, text: str) -> str | None:
        """None if the value is as the rule expects, and there is no more to say of it."""
        said = self._said(text)
        if isinstance(said, Reading):
            return said.written(self._label)
        return said and f"<{self._label}:{said}>"

    def _said(self, text: str) -> Reading | str | None:
        aspects, clock = self._aspects, self._clock
        if "host" in aspects or "user" in aspects:
            own = "" if clock is None else clock.host if "host" in aspects else clock.user
            return Reading((OWN_NAME if text in (own, own.partition(".")[0]) else OTHER_NAME,), text=text)
        if "time" in aspects or "validity" in aspects:
            meanings = times.instants(text, clock.started if clock else _SOME_DAY) if len(text) < _LONGEST else []
            return "invalid" if not meanings else self._time(text, meanings) if "time" in aspects else None
        if "randomness" in aspects:
            if is_nil(text) or text in self._constant:
                return "nil" if is_nil(text) else "constant"
            self._random_ids.add(text)
        return self._amount(text) if {"sign", "zero", "magnitude"}.intersection(aspects) else None

    def _time(self, text: str, meanings: list[times.Instant]) -> Reading:
        # A date or a year was never seen to move, so it may be a constant that only happened to be today's.
        spelling = text if meanings[0].step > 1 else None
        if self._clock is None:
            return Reading((UNKNOWN,))
        found = [times.distances(instant, self._clock) for instant in meanings]
        if spelling:
            found.append([months for each in meanings if (months := times.in_whole_months(each, self._clock))])
        values = tuple(dict.fromkeys(distance.rounded() for each in found for distance in each))
        slack = (self._retention.within or 0) + (math.ceil(self._clock.seconds) if self._clock.seconds > _BRIEF else 0)
        return Reading(values, within=slack or None, text=spelling)

    def _amount(self, text: str) -> Reading | str | None:
        retention = self._retention
        amount = amount_of(text, retention.unit) if len(text) < _LONGEST else None
        if amount is None:
            return "invalid"
        if amount.value == 0 and "zero" in self._aspects:
            return "zero"
        if "magnitude" not in self._aspects:
            return "negative" if amount.value < 0 and "sign" in self._aspects else None
        seconds = _seconds(self._clock)
        return Reading(
            (amount.rounded(),),
            retention.within or DEFAULT_FACTOR,
            retention.floor,
            amount.step,
            took=seconds if amount.kind == "duration" else None,
            pace=seconds if retention.unit == RATE else None,
        )


def _seconds(clock: Clock | None) -> float | None:
    return None if clock is None else float(f"{clock.seconds:.3g}")


def is_nil(text: str) -> bool:
    """One character over and over, apart from a small count at its end. For a UUID, twelve in a row are enough."""
    body = text.removeprefix("0x").replace("-", "").rstrip("=")
    if "-" in text and _UUID.fullmatch(text):
        return re.search(r"(.)\1{11}", body) is not None
    if _UUID.fullmatch(body):
        body = body[:12] + body[13:16] + body[17:]  # without its version and variant
    return len(body) >= 6 and len(set(body if len(body) < 16 else body[:-4])) == 1
