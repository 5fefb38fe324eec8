"""What a cell costs on each side, and what can be concluded from a few noisy runs.

The ratio is the median over every pairing of a candidate's run with a golden's (the Hodges-Lehmann estimate), and its
interval is that of the Mann-Whitney test. Both go by rank, so they assume nothing about the shape of the noise, and one
run that the machine held up moves neither.

A result is within its limit when the 99% interval lies below it. A false alarm costs more trust than another few runs
cost time, and the test is repeated after every round, so it is over its limit only when the 99.9% interval lies above.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Literal, NamedTuple

CLASS = "cost"
USUAL_LIMIT = 1.5
LEAST_ROUNDS_TO_FAIL = 7  # with fewer, no order of the runs is unlikely enough
_WITHIN, _OVER = 0.005, 0.0005  # the chance that is left beyond one end of each interval
_EXACT_ROUNDS = 20  # past this, the normal approximation is as good

Result = Literal["within", "over", "unclear"]


class Measure(NamedTuple):
    name: str
    key: str  # in `cost:`
    unit: str  # of its samples
    floor: int  # a difference below this is within any limit, since starting a process varies by as much


WALL, CPU, MEMORY = "wall time", "CPU time", "peak memory"
_TABLE = (Measure(WALL, "time", "us", 2000), Measure(CPU, "time", "us", 2000), Measure(MEMORY, "memory", "KiB", 2048))
MEASURES = {measure.name: measure for measure in _TABLE}


class Measurement(NamedTuple):
    """One measure of one cell. Both sides have the same number of runs, and at least one."""

    name: str
    golden: tuple[int, ...]
    candidate: tuple[int, ...]
    limit: float = USUAL_LIMIT

    @property
    def key(self) -> str:
        return MEASURES[self.name].key

    def _ratios(self) -> list[float]:
        return sorted(max(new, 1) / max(old, 1) for old in self.golden for new in self.candidate)

    @property
    def ratio(self) -> float:
        return _median(self._ratios())

    @property
    def interval(self) -> tuple[float, float] | None:
        """At 99%. None with too few runs."""
        ratios, beyond = self._ratios(), _pairings_beyond(len(self.golden), _WITHIN)
        return None if beyond < 0 else (ratios[beyond], ratios[-1 - beyond])

    def _pairings_over(self, limit: float) -> int:
        floor = MEASURES[self.name].floor
        return sum(new > max(old * limit, old + floor) for old in self.golden for new in self.candidate)

    def against(self, limit: float) -> Result:
        over, rounds = self._pairings_over(limit), len(self.golden)
        if over <= _pairings_beyond(rounds, _WITHIN):
            return "within"
        return "over" if rounds**2 - over <= _pairings_beyond(rounds, _OVER) else "unclear"

    def seems_within(self, limit: float) -> bool:
        """Whether that is the better guess. A few runs allow no guess."""
        return self.interval is not None and self._pairings_over(limit) < len(self.golden) ** 2 / 2

    def amounts(self) -> tuple[str, str]:
        """Each side's median, in words."""
        unit = MEASURES[self.name].unit
        return amount(_median(sorted(self.golden)), unit), amount(_median(sorted(self.candidate)), unit)

    def in_words(self) -> str:
        interval = "{} to {}".format(*map(times, self.interval)) if self.interval else "too few runs for an interval"
        return "{} -> {}, {} times ({})".format(*self.amounts(), times(self.ratio), interval)


class Cost(NamedTuple):
    measurements: tuple[Measurement, ...]
    problem: str = ""  # why the measuring stopped short


def times(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 10 else f"{ratio:.0f}"


def amount(value: float, unit: str) -> str:
    if unit == "KiB":
        return f"{value / 1024:.1f} MiB"
    return f"{value / 1e6:.2f} s" if value >= 1e6 else f"{value / 1000:.{1 if value < 1e5 else 0}f} ms"


def _median(ordered: Sequence[float]) -> float:
    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2


@cache
def _pairings_beyond(rounds: int, chance: float) -> int:
    """The critical value of Mann and Whitney's U for two samples of this size, or -1 if there is none."""
    if rounds > _EXACT_ROUNDS:
        from statistics import NormalDist

        spread = rounds * math.sqrt((2 * rounds + 1) / 12)
        return math.floor(rounds**2 / 2 - 0.5 + NormalDist().inv_cdf(chance) * spread)
    # The orders that give each U are counted by the coefficients of a Gaussian binomial.
    orders = [1] + [0] * rounds**2
    for factor in range(1, rounds + 1):
        for u in range(len(orders) - 1, rounds + factor - 1, -1):
            orders[u] -= orders[u - rounds - factor]
        for u in range(factor, len(orders)):
            orders[u] += orders[u - factor]
    left = chance * math.comb(2 * rounds, rounds)
    return next(u for u, count in enumerate(orders) if (left := left - count) < 0) - 1
