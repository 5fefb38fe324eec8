"""When and where one run of a cell took place. It is measured, kept in raw/, and never compared."""

from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json

OBSERVATION = "clock"
# Another measurement: the ids that came again when the cell was run again.
CONSTANT_IDS = "constant_ids"


class Clock(NamedTuple):
    """Times are seconds since the epoch."""

    started: float
    ended: float
    booted: float  # earlier than `started` if the cell shares a service that was already running
    utc_offset: int = 0  # in seconds, of the `TZ` that the cell was given
    host: str = ""
    user: str = ""

    @property
    def seconds(self) -> float:
        return max(0.0, self.ended - self.started)

    def as_json(self) -> dict[str, Json]:
        return {
            "started_us": int(self.started * 1e6),
            "ended_us": int(self.ended * 1e6),
            "booted_us": int(self.booted * 1e6),
            "utc_offset": self.utc_offset,
            "host": self.host,
            "user": self.user,
        }


def clock_of(measured: Mapping[str, Json]) -> Clock | None:
    """None for a capture that was made without one."""
    try:
        stored = measured[OBSERVATION]
        started, ended, booted = (stored[f"{name}_us"] / 1e6 for name in ("started", "ended", "booted"))
        return Clock(started, ended, booted, int(stored["utc_offset"]), str(stored["host"]), str(stored["user"]))
    except (KeyError, TypeError, ValueError):
        return None
