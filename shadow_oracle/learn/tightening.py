"""Gives each mask a `retain` for all that the runs showed to be steady in the values that it covers.

A few dozen runs on one machine are a small sample, and a bound that only just holds for them is a false alarm later. So
each aspect is retained only where there is a reason to expect it to hold anywhere:

- A time keeps its distance from the cell's clock, unless it looks like another clock's, set to a fixed date.
- An amount keeps its magnitude, unless it counts something outside the product, as a process id or an uptime does.
  Values that scatter widely may one day be close to nothing, so they get a floor, and only growth is judged.
- An id keeps its randomness if no two runs drew the same.

Where one rule covers several values it retains what holds for them all. The result is then tried on the runs
themselves, and loosened if they do not agree under it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from shadow_oracle.compare.readings import HICCUP
from shadow_oracle.learn.anchors import Context
from shadow_oracle.learn.evidence import Learned, Noise, disagreement, renamed, type_name
from shadow_oracle.learn.survey import Refusal
from shadow_oracle.learn.tokens import cue
from shadow_oracle.model.clock import Clock, clock_of
from shadow_oracle.model.readings import SECONDS
from shadow_oracle.model.rule import ASPECTS, RATE, Retention
from shadow_oracle.normalize import times
from shadow_oracle.normalize.amounts import Amount, amount_of
from shadow_oracle.normalize.retaining import DEFAULT_FACTOR, is_nil

_NOTHING = Retention(())
# These were not seen to move, so without their `retain` they would only hide.
_ONLY_FORESEEN = ("host", "user", "year")
_LIVE_SLACK = 120  # seconds by which the clock of a server elsewhere may be off
_ONE_SECOND = 1.2  # with some room for when in its run a program reads the clock
_WIDE_ID = 1e9  # from here up, an id is drawn or made from the time, and keeps most of its digits
_BOUNDED, _ENOUGH_RUNS = 4, 16  # a spread that is no accident in that many runs
_ANY_RATE = 10_000.0
_UNLIKELY = 0.003  # the chance of a zero that no run showed
_UNIT_WORDS = {"ns": "ns|nanos?", "us": "us|[µμ]s|usecs?|micros?", "ms": "ms|msecs?|millis?", "s": "s|secs?|seconds?"}


def tightened(noise: Noise, learned: Sequence[Learned]) -> list[Learned]:
    """`learned` steady the runs as they are. One that comes with a `retain` keeps it for as long as it holds."""
    clocks = [clock_of(capture.measured) for capture in noise.evidence.captures]
    options = [list(_options(noise, one, clocks)) for one in learned]
    tightest = [each[0] for each in options]
    if all(one is None or one.rule.retention is None for one in tightest) or _holds(noise, tightest):
        return list(filter(None, tightest))
    chosen = [each[-1] for each in options]
    for at, each in enumerate(options):
        chosen[at] = next((one for one in each[:-1] if _holds(noise, [*chosen[:at], one, *chosen[at + 1 :]])), each[-1])
    return list(filter(None, chosen))


def _holds(noise: Noise, learned: Sequence[Learned | None]) -> bool:
    return disagreement(noise.evidence.under(filter(None, learned))) is None


def _options(noise: Noise, one: Learned, clocks: Sequence[Clock | None]) -> Iterator[Learned | None]:
    """From the tightest form of a rule to the loosest. None is to do without it."""
    name = type_name(one)
    if one.rule.action not in ("mask", "intern"):
        yield one
        return
    contexts = [each for each in noise.contexts if each.slot.kind.name == name]
    reached = [each for each in contexts if noise.reaches(one.rule.selector, each.slot)]
    retention = _joined([_retention(noise, context, clocks) for context in reached])
    if one.rule.retention is not None and set(one.rule.retention.aspects) == set(retention.aspects):
        yield one
    plain = tuple(aspect for aspect in retention.aspects if aspect not in ("time", "magnitude"))
    for each in dict.fromkeys([retention] if name in _ONLY_FORESEEN else [retention, Retention(plain), _NOTHING]):
        yield one._replace(rule=renamed(one.rule._replace(retention=each if each.aspects else None)))
    if name in _ONLY_FORESEEN:
        yield None


def _joined(retentions: Sequence[Retention]) -> Retention:
    """What holds for them all."""
    if not retentions:
        return _NOTHING
    aspects = set.intersection(*(set(each.aspects) for each in retentions))
    if "time" in aspects:
        aspects.remove("validity")  # it goes without saying
    ordered = tuple(aspect for aspect in ASPECTS if aspect in aspects)
    if not aspects & {"time", "magnitude"}:
        return Retention(ordered)
    units = {each.unit for each in retentions}
    unit = RATE if RATE in units else max(units, key=lambda unit: SECONDS.get(unit or "", 0))
    # A floor is in seconds once its number has a unit.
    floors = (
        each.floor / SECONDS.get(each.unit or "", 1) * SECONDS.get(unit or "", 1) for each in retentions if each.floor
    )
    within = max((each.within for each in retentions if each.within), default=None)
    floor = max(floors, default=None)
    return Retention(ordered, within, floor and _rounded_up(floor), unit)


def _retention(noise: Noise, context: Context, clocks: Sequence[Clock | None]) -> Retention:
    name, values = context.slot.kind.name, context.slot.values
    if name in ("host", "user"):
        return Retention((name,))
    if name in ("timestamp", "epoch", "year"):
        is_stopwatch = name == "timestamp" and context.slot.presumed in ("face", "timed")
        return (_of_amounts if is_stopwatch else _of_times)(noise, context, clocks)
    if name in ("uuid", "hex", "random"):
        return _of(version=_have_one_version(values), randomness=_are_drawn(values, clocks))
    return _of_amounts(noise, context, clocks) if name in ("number", "duration", "size") else _NOTHING


def _of(**aspects: bool) -> Retention:
    return Retention(tuple(aspect for aspect in ASPECTS if aspects.get(aspect)))


def _have_one_version(values: Sequence[str]) -> bool:
    """Without its dashes, a UUID is known by the digits that stay the same while those beside them do not."""
    digits = [value.replace("-", "") for value in values]
    if any(len(each) != 32 for each in digits) or len({each[12] for each in digits}) > 1:
        return False
    return "-" in values[0] or (len({each[13:16] for each in digits}) >= 5 and all(x[16] in "89abAB" for x in digits))


def _are_drawn(values: Sequence[str], clocks: Sequence[Clock | None]) -> bool:
    """Whether no two runs had the same, but for runs within one second: a hash of the time is no constant either."""
    began: dict[str, list[float]] = {}
    for number, (value, clock) in enumerate(zip(values, clocks, strict=True)):
        began.setdefault(value, []).append(clock.started if clock else number * 2)
    is_fresh = len(began) > 1 and all(max(each) - min(each) < _ONE_SECOND for each in began.values())
    return is_fresh and min(map(len, values)) >= 6 and not any(map(is_nil, values))


def _of_times(noise: Noise, context: Context, clocks: Sequence[Clock | None]) -> Retention:
    values, known = context.slot.values, [clock for clock in clocks if clock]
    now = noise.evidence.reader.window.start
    meanings = [
        times.instants(value, clock.started if clock else now) for value, clock in zip(values, clocks, strict=True)
    ]
    is_stopwatch = all(re.fullmatch(r"0\d?:[\d:.,]+", value) for value in values)
    if not all(meanings) or len(known) < len(clocks):
        return _of(validity=all(meanings))
    found = [
        [distance for instant in instants for distance in times.distances(instant, clock)]
        for instants, clock in zip(meanings, known, strict=True)
    ]
    slack = _LIVE_SLACK if noise.evidence.is_live else None
    nearest = [min(each, key=lambda distance: abs(distance.middle)) for each in found]
    if is_stopwatch and not all(distance.includes(0) for distance in nearest):
        amounts = [amount_of(value) for value in values]
        if all(amount is not None and amount.value < 600 for amount in amounts):
            return _of_amounts(noise, context, clocks)
    has_date = meanings[0][0].has_date
    scatter = max(distance.least for distance in nearest) - min(distance.most for distance in nearest)
    furthest = max(abs(distance.middle) for distance in nearest)
    is_set = all(any(_is_round(distance, has_date) for distance in each) for each in found)
    if is_set or (has_date and (furthest <= times.DAY or scatter > furthest / 50)):
        return Retention(
            ("time", "validity"), _rounded_up(scatter + (slack or 0)) if scatter > 3 and not is_set else slack
        )
    return _of(validity=True)


def _is_round(distance: times.Distance, has_date: bool) -> bool:
    """Whether a program would choose it. Without a date, only another zone explains a distance."""
    step = 3600 if has_date else 900
    return distance.includes(round(distance.middle / step) * step)


def _of_amounts(noise: Noise, context: Context, clocks: Sequence[Clock | None]) -> Retention:
    read = [amount_of(value) for value in context.slot.values]
    if not (amounts := [amount for amount in read if amount is not None]) or len(amounts) < len(read):
        return _NOTHING
    sizes = [abs(amount.value) for amount in amounts]
    step = min(amount.step for amount in amounts)
    before, is_plain = context.text_before, amounts[0].kind == "number"
    seconds = [clock.seconds if clock else 0.0 for clock in clocks]
    is_named = is_plain and cue("identity").search(before) is not None
    unit = _unit(context, amounts, seconds) if not is_named else None
    is_timed = amounts[0].kind == "duration" or unit in SECONDS
    if is_plain and not is_named and unit is None:
        _refuse_own_count(noise, context, sizes)
    never_zero = _is_never_zero(sizes, step) and not (is_timed and _may_take_no_time(sizes, step))
    climbs = _climbs(sizes) and not cue("quantity").search(before)
    if is_named and min(sizes) > _WIDE_ID:
        return _of(zero=True, magnitude=True)._replace(within=1e6)
    if is_named or (climbs and (is_plain or noise.evidence.is_live)) or cue("ambient").search(before):
        return _of(zero=never_zero or (is_named and min(sizes) > 0))
    if is_plain and cue("drawn").search(before) and len(set(sizes)) == len(sizes) and max(sizes) - min(sizes) > 1e4:
        return _of(zero=never_zero, randomness=not any(map(is_nil, context.slot.values)))
    scale = SECONDS.get(unit or "", 1)
    floor = _timed_floor([size * scale for size in sizes], seconds) if is_timed else _floor(context, amounts, step)
    ordered = sorted(sizes)
    spread, tail = ordered[-1] / (ordered[0] or step), ordered[-1] / (ordered[len(ordered) // 2] or step)
    if unit != RATE and floor and spread <= _BOUNDED and len(sizes) >= _ENOUGH_RUNS and min(sizes) > 20 * step:
        # So many runs would have come near zero if the value could, and without a floor a fall shows too.
        is_one_sided = len({amount.value < 0 for amount in amounts}) == 1
        if is_one_sided and not context.text_after.startswith("%"):
            return _of(zero=never_zero, magnitude=True)._replace(within=20.0, unit=unit)
    if unit == RATE:
        within, floor = (_rate_factor(noise, seconds) if spread < 1.5 else _ANY_RATE), None
    elif climbs or (tail > 5 and not is_timed):
        within = 100.0
    else:
        within = 10.0 if floor is None and spread > 1.5 else DEFAULT_FACTOR
    kept = _of(zero=never_zero, magnitude=True)
    return kept._replace(within=within if within != DEFAULT_FACTOR else None, floor=floor, unit=unit)


def _rate_factor(noise: Noise, seconds: Sequence[float]) -> float:
    """A rate may be that of the briefest step that the cell times, which a busy machine can hold up many times over."""
    briefest = math.inf
    for context in noise.contexts:
        amounts = [amount for value in context.slot.values if (amount := amount_of(value))]
        if context.slot.kind.name in ("duration", "number") and len(amounts) == len(seconds):
            scale = 1 if amounts[0].kind == "duration" else SECONDS.get(_unit(context, amounts, seconds) or "")
            if scale:
                briefest = min(briefest, *(max(abs(amount.value), amount.step) * scale for amount in amounts))
    return 30.0 if briefest * 30 > HICCUP else min(_ANY_RATE, _rounded_up(HICCUP / briefest))


def _floor(context: Context, amounts: Sequence[Amount], step: float) -> float | None:
    sizes = [abs(amount.value) for amount in amounts]
    is_busy = cue("busy").search(context.text_before + context.text_after[:12]) is not None
    if context.text_after.startswith("%") and (is_busy or min(sizes) < max(sizes) / 1.25):
        return _rounded_up(max(100, *sizes))
    changes_sign = len({amount.value < 0 for amount in amounts}) > 1
    is_wide = min(sizes) < max(sizes) / 2.5 or min(sizes) <= 5 * step
    return _rounded_up(max(step, *sizes)) if changes_sign or is_wide else None


def _timed_floor(durations: Sequence[float], seconds: Sequence[float]) -> float | None:
    """A run in which the machine was busy says nothing of the usual: the cell's own time allows for that."""
    ordered = sorted(durations)
    usual = ordered[len(ordered) * 3 // 4]
    unexplained = max((each for each, took in zip(durations, seconds, strict=True) if each > took), default=0)
    highest = max(usual, unexplained)
    return _rounded_up(highest) if highest > 2 * ordered[0] else None


def _unit(context: Context, amounts: Sequence[Amount], seconds: Sequence[float]) -> str | None:
    """For a rate, or for a bare number that is the time that something took."""
    before = re.sub(r"([a-z])([A-Z])", r"\1_\2", context.text_before).lower()
    if amounts[0].kind == "duration" or context.text_after.startswith("%"):
        return None
    if cue("per-second").match(context.text_after) or cue("rate").search(before):
        return RATE
    if amounts[0].kind == "size":
        return None
    for unit, words in _UNIT_WORDS.items():
        if re.search(rf"[a-z][\W_](?:{words})(?:_sum|_total)?(?:\{{.*\}})?\W{{0,4}}\Z", before):
            return unit
    fitting = [
        unit
        for unit in ("s", "ms", "us", "ns")
        if all(abs(amount.value) * SECONDS[unit] <= took for amount, took in zip(amounts, seconds, strict=True))
    ]
    if cue("elapsed").search(before):
        # Whole seconds that all fit into a quick cell are zeros, and may as well be milliseconds.
        return next((unit for unit in fitting if unit != "s" or amounts[0].step < 1 or max(seconds) > 1), None)
    return "s" if "s" in fitting and any(amount.step < 1 for amount in amounts) else None


def _is_never_zero(sizes: Sequence[float], step: float) -> bool:
    """If the values were spread evenly from zero up: could these runs have missed that end, and a later one hit it?"""
    if min(sizes) == 0:
        return False
    ticks = max(sizes) / step + 1
    return (1 - min(sizes) / step / ticks) ** len(sizes) / ticks < _UNLIKELY


def _may_take_no_time(sizes: Sequence[float], step: float) -> bool:
    """Work has a least time, and most runs are near it. A wait has none, and only a fine clock never reads zero."""
    is_a_wait = min(sizes) < sorted(sizes)[len(sizes) // 2] / 4
    return min(sizes) < (200 if is_a_wait else 5) * step


def _climbs(sizes: Sequence[float]) -> bool:
    """Whether it only ever grew, but for one fall such as that of a process id that starts again."""
    steps = list(pairwise(sizes))
    falls = [(before, after) for before, after in steps if after < before]
    return len(set(sizes)) >= 5 and (not falls or (len(falls) == 1 and falls[0][1] < falls[0][0] / 2))


def _refuse_own_count(noise: Noise, context: Context, sizes: Sequence[float]) -> None:
    """A number that follows the runs is state that they left behind, and no noise."""
    # It stands still in the runs that leave out the cell which moves it.
    steps = [after - before for before, after in pairwise(sizes) if after != before]
    if len(steps) < 4 or min(steps) * max(steps) < 0 or cue("ambient").search(context.text_before):
        return
    is_count = cue("count").search(context.text_before) is not None and len(set(steps)) == 1
    if is_count or (noise.evidence.is_live and all(size == int(size) for size in sizes)):
        first, second = context.slot.values[:2]
        raise Refusal(
            f"{context.slot.line.place}: a number counts the runs themselves, so each run needs state of its own: "
            f'"{first}", then "{second}"'
        )


def _rounded_up(value: float) -> float:
    """To 1, 2 or 5 times a power of ten, so that cells with like values share a rule."""
    power = 10.0 ** math.floor(math.log10(value))
    return next(float(f"{digit * power:.1g}") for digit in (1, 2, 5, 10) if digit * power >= value * (1 - 1e-9))
