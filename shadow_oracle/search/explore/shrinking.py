"""From an input that differs to a finding: the smallest input with the same sign, confirmed against noise.

One hit is shrunk in one worker, a step at a time, since that takes the fewest runs. A step is kept only if the sign is
still there and no known finding explains it, so a hit cannot slide into another cause. An edit that failed is not tried
again on what is left.
"""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shadow_oracle.search.explore import texts
from shadow_oracle.search.explore.cases import BUNDLED, DATA, Case, Part, Role
from shadow_oracle.search.explore.findings import Finding, Findings
from shadow_oracle.search.explore.noise import Noise
from shadow_oracle.search.explore.pairs import Pair, Pairs, Trial
from shadow_oracle.search.explore.safety import is_safe
from shadow_oracle.search.explore.signs import Rank, Sign
from shadow_oracle.search.explore.traits import Traits, asked, traits

_MOST_RUNS, _MOST_RUNS_FOR_WORDING, _MOST_HANGS = 80, 12, 6
# Noise with two values gets through n more runs once in 4 ** n. Few programs have any, and those soon show it.
_RERUNS, _RERUNS_OF_THE_NOISY = 3, 12
_RERUNS_OF_THE_WAVERING = 28  # two equally noisy sides pass this less than once in 500,000 times
PATIENCE = 3  # times the usual timeout, before a hang is believed
_HASTE = 0.25  # of the usual timeout, for the steps of shrinking a hang against the clock

Steps = Iterator[tuple[str, Case]]


class Hit(NamedTuple):
    trial: Trial
    sign: Sign


class Shrunk(NamedTuple):
    finding: Finding | None  # None if it was noise
    runs: int
    noise: Noise | None


def shrink(hit: Hit, pairs: Pairs, known: Findings, is_noisy: Callable[[Case], bool], deadline: float | None) -> Shrunk:
    if hit.sign.wavers:
        return _shrink_wavering(hit, pairs)
    noise = pairs.noise.joined(hit.trial.noise or Noise())
    smallest, sign, runs = hit.trial, hit.sign, 0
    pair: Pair | None = None
    origin = pairs.origins[smallest.case.origin].case
    is_hang = sign.is_hang
    patience = _HASTE if is_hang and deadline is not None else 1
    most = _MOST_RUNS_FOR_WORDING if sign.rank is Rank.WORDING else _MOST_RUNS
    failed: set[str] = set()
    beneath: set[Traits] = set()
    tried = {smallest.case}
    steps, kept = simpler(smallest.case), 0
    while runs < most and (not is_hang or kept < _MOST_HANGS) and (step := next(steps, None)):
        name, case = step
        if deadline is not None and time.monotonic() > deadline:
            break
        if name in failed or case in tried or not is_safe(case, origin):
            continue
        tried.add(case)
        trial, ran = pairs.trial(case, noise, patience)
        runs += trial.runs
        if same := _same_sign(sign, trial, known):
            smallest, pair, sign, steps, kept = trial, ran, same, simpler(case), kept + 1
        else:
            failed.add(name)
            in_class = (each for each in trial.signs if each.shape[0] == sign.shape[0] and not sign.names_itself)
            explaining = (known.explaining(each, traits(case)) for each in in_class)
            beneath.update(each.trigger for each in explaining if each)
    if pair is None or is_hang:
        smallest, pair = pairs.trial(smallest.case, noise, PATIENCE)
        runs += 1
    if patience < 1 and kept and not any(each.is_hang for each in smallest.signs):  # in haste, slow passed for hung
        smallest, pair = pairs.trial(hit.trial.case, noise, PATIENCE)
        runs += 1
    if is_hang and pair is not None:  # it has had its time once, and need only show that it does so again
        pair = pair._replace(cell=pairs.cell(smallest.case))
    if pair is None:
        return Shrunk(None, runs, None)
    reruns = 1 if is_hang else _RERUNS_OF_THE_NOISY if is_noisy(smallest.case) else _RERUNS
    steady = pairs.steady(smallest._replace(runs=0), pair, reruns, noise)
    if steady.noise is not None and steady.signs and reruns == _RERUNS:
        steady = pairs.steady(steady, pair, _RERUNS_OF_THE_NOISY, noise.joined(steady.noise))._replace(
            noise=steady.noise
        )
    runs += steady.runs
    if (confirmed := next((each for each in steady.signs if sign.is_like(each)), None)) is None:
        return Shrunk(None, runs, steady.noise or Noise())
    # A trait that shrinking brought in, such as having no input, is not what set it off.
    trigger = traits(steady.case) & traits(hit.trial.case)
    noise = noise.joined(steady.noise or Noise())
    finding = Finding(steady, confirmed._replace(is_forgiven=hit.sign.is_forgiven), trigger, noise, beneath=beneath)
    finding.learn([hit.sign, confirmed], trigger)
    # What else is new in so small an input comes with it, as an error's second line does.
    others = known.unexplained(steady.signs, traits(steady.case)) if not hit.sign.is_forgiven else ()
    finding.learn((each for each in others if each.shape[0] == sign.shape[0] and each.rank == sign.rank), trigger)
    return Shrunk(finding, runs, steady.noise)


def _shrink_wavering(hit: Hit, pairs: Pairs) -> Shrunk:
    """Only options are cut. With less data the candidate would agree by chance too often to be caught again."""
    smallest, runs = hit.trial, 0

    def tested(case: Case, times: int) -> Trial:
        trial, pair = pairs.trial(case, pairs.noise)
        return pairs.wavering(trial, pair, times) if pair and trial.signs else trial

    for at in reversed(smallest.case.places(Role.OPTION)):
        runs += (trial := tested(_without(smallest.case, at), _RERUNS)).runs
        smallest = trial if trial.signs else smallest
    pair = pairs.run(pairs.cell(smallest.case))
    confirmed = pairs.wavering(smallest._replace(runs=1), pair, _RERUNS_OF_THE_WAVERING)
    if not confirmed.signs:
        return Shrunk(None, runs + confirmed.runs, Noise())
    trigger = asked(traits(confirmed.case))
    finding = Finding(confirmed, confirmed.signs[0], trigger, Noise())
    finding.learn([hit.sign, *confirmed.signs], trigger)
    return Shrunk(finding, runs + confirmed.runs, None)


def _same_sign(sign: Sign, trial: Trial, known: Findings) -> Sign | None:
    held = traits(trial.case)
    alike = (each for each in trial.signs if sign.is_like(each) and (not sign.is_forgiven or each.key == sign.key))
    found = next((each for each in alike if not known.explaining(each, held)), None)
    return found and found._replace(is_forgiven=sign.is_forgiven)


def simpler(case: Case) -> Steps:
    """Each with a name for its edit. The edits that take away most come first."""
    yield from _without_parts(case)
    yield from _with_values(case, texts.with_less)
    yield from _with_values(case, texts.plainer)


def _without_parts(case: Case) -> Steps:
    steps = case.steps()
    if len(steps) > 1:
        yield from ((f"only {case.parts[a:b]}", Case(case.origin, case.parts[a:b])) for a, b in reversed(steps[-3:]))
        for start, end in reversed(steps):
            yield f"without {case.parts[start:end]} of {len(steps)}", case.spliced(start, end)
    options = case.places(Role.OPTION)
    if len(options) > 2:
        yield "without options", Case(case.origin, tuple(part for part in case.parts if part.role is not Role.OPTION))
    files = {part.name: part for part in case.parts if part.role is Role.FILE}
    for at, part in enumerate(case.parts):
        if part.role is Role.STEP:
            if part.name not in ("GET", ""):
                yield f"{part} as GET", case.spliced(at, at + 1, part._replace(name="GET"))
            continue
        is_named = part.role is Role.FILE and any(part.name in other.values for other in case.parts)
        yield f"without {part[:2] if part.role in DATA else part} {is_named}", _without(case, at)
        if part.role is Role.WORD and (file := files.get(part.values[0])):
            rest = (each for each in case.parts if each not in (part, file) and each.role is not Role.STDIN)
            yield f"{file.name} as stdin", Case(case.origin, (*rest, Part(Role.STDIN, values=file.values)))


def _without(case: Case, at: int) -> Case:
    following = case.parts[at + 1 : at + 2]
    if following and following[0].glue == BUNDLED and case.parts[at].glue != BUNDLED:
        return case.spliced(at, at + 2, following[0]._replace(glue=" "))
    return case.spliced(at, at + 1)


def _with_values(case: Case, simplify: Callable[[str, bool], texts.Simpler]) -> Steps:
    files = {part.name for part in case.parts if part.role is Role.FILE}
    for at, part in sorted(enumerate(case.parts), key=lambda pair: pair[1].role in DATA):
        for which, value in enumerate(part.values):
            if value in files and part.role not in DATA:
                continue
            if simplify is texts.with_less and value and part.role in (Role.FILE, Role.BODY):
                yield f"{part[:2]} empty", case.with_value(at, which, "")
            for name, less in simplify(value, part.role in DATA):
                yield f"{part[:2]} {name}", case.with_value(at, which, less)
