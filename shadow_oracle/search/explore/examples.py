"""Inputs on which both builds agree, so that the gate which `try` leaves also holds what has not changed."""

from shadow_oracle.search.explore.corpus import Kept
from shadow_oracle.search.explore.drafting import Draft, draft_of
from shadow_oracle.search.explore.noise import Noise
from shadow_oracle.search.explore.pairs import Trial
from shadow_oracle.search.explore.searching import Search
from shadow_oracle.search.explore.traits import asked, traits

_MOST = 40
_RUNS_FOR_ONE = 20  # of the search, where its budget is in runs and the clock must decide nothing
_SHARE = 0.02  # of the seconds, that one run of them all may take; learning and recording repeat it
_RERUNS = 2


def examples(search: Search) -> list[Draft]:
    """Each asks for something else. One that is not steady would be a false alarm, and is left out."""
    pairs = search.pairs

    def is_steady(first: Trial) -> bool:
        reruns = (pairs.trial(first.case, Noise())[0] for _ in range(_RERUNS))
        return all(again.output == first.output and not again.signs for again in reruns)

    return [draft_of(trial, pairs) for trial, is_kept in pairs.each(_chosen(search), is_steady) if is_kept]


def _chosen(search: Search) -> list[Trial]:
    chosen: list[Trial] = []
    seen: set[str] = set()
    noisy, runs = set(search.noisy), search.budget.runs
    most_seconds = _SHARE * (search.budget.seconds or 0)
    kept = (trial for trial, _ in sorted(search.corpus.kept, key=_order))
    agreed = [trial for trial in kept if trial.is_taken and not trial.signs and trial.case not in noisy]
    if not runs:  # one slow input would use up the time of them all
        quickest = sorted(agreed, key=lambda trial: trial.seconds)[:1]
        agreed = [trial for trial in agreed if trial.seconds <= most_seconds] or quickest
    for trial in agreed:
        wanted = asked(traits(trial.case)) or {trial.behaviour}
        if not wanted <= seen:
            seen |= wanted
            chosen.append(trial)
            seconds = sum(each.seconds for each in chosen) / search.pairs.jobs
            if len(chosen) == _MOST or (len(chosen) > runs / _RUNS_FOR_ONE if runs else seconds > most_seconds):
                break
    return chosen


def _order(kept: Kept) -> tuple[bool, float, float]:
    """Those with one option come first, and then those with none."""
    held = traits(kept.trial.case)
    return "~no input" in held, len(asked(held)) or 1.5, -kept.weight
