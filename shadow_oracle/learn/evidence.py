"""One cell's runs, what moves in them, and what a rule would cover there."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from shadow_oracle.compare.differ import compare
from shadow_oracle.learn.anchors import Context, covered
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.discretion import withheld
from shadow_oracle.learn.lines import Reader
from shadow_oracle.learn.survey import Slot, Survey
from shadow_oracle.learn.tokens import PADDING, cue
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.clock import clock_of
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.text import fingerprint
from shadow_oracle.report.wording import one_line

PREFIX = "learned/"
# The vaguer a type, the later its rules, so that they never take a piece of another token.
_LAST = ("hex", "random", "number", "year", "host", "user", PADDING.name)


class Learned(NamedTuple):
    rule: Rule  # with no `cells`
    why: str = ""
    samples: tuple[str, ...] = ()


def named(
    name: str, label: str, selector: Selector, action: str, argument: Json = True, optional: bool = False
) -> Rule:
    """The id comes from what the rule does, so the same noise gets the same id whenever it is learned."""
    slug = re.sub(r"[^a-z0-9]+", "-", withheld(label).lower()).strip("-")[:24]
    words = "-".join(filter(None, (name, slug if slug != name else "")))
    return renamed(Rule(f"{PREFIX}{words}-", selector, action, argument, optional=optional))


def renamed(rule: Rule) -> Rule:
    """With the end of its id made anew, after a change to what it does."""
    return rule._replace(id=f"{rule.id.rpartition('-')[0]}-{fingerprint(rule._replace(id='').effect(), 6)}")


def reader_for(captures: Sequence[Capture], window: Window, given: str) -> Reader:
    """One that knows what was measured of these runs."""
    distinct = {id(capture): capture for capture in captures}.values()
    clocks = [clock for capture in distinct if (clock := clock_of(capture.measured))]
    if not clocks:
        return Reader(window, given)
    first, seconds = clocks[0], min(clock.seconds for clock in clocks)
    return Reader(window._replace(utc_offset=first.utc_offset), given, first.host, first.user, seconds)


class Evidence(NamedTuple):
    """One cell's runs."""

    captures: Sequence[Capture]
    # A raw capture under the product's own rules, with these among them where learned rules go.
    normalize: Callable[[Capture, Sequence[Rule]], Capture]
    reader: Reader
    earlier: Sequence[Learned] = ()
    is_live: bool = False  # the cell talks to a server that outlasts its runs
    prepared: Sequence[Learned] = ()  # see `preparing`; these are always applied

    @property
    def is_steady(self) -> bool:
        """Runs that did the same share one capture."""
        return all(capture is self.captures[0] for capture in self.captures)

    def under(self, learned: Iterable[Learned]) -> list[Capture]:
        rules = [one.rule for one in in_order([*self.prepared, *learned])]
        done = {id(capture): capture for capture in self.captures}
        done = {key: self.normalize(capture, rules) for key, capture in done.items()}
        return [done[id(capture)] for capture in self.captures]


def _vagueness(name: str) -> int:
    return _LAST.index(name) if name in _LAST else -1


def type_name(one: Learned) -> str:
    return one.rule.id.removeprefix(PREFIX).partition("-")[0]


def in_order(learned: Iterable[Learned]) -> list[Learned]:
    """The order in the file. A sort needs what is inside its items sorted first, and lines hold everything else."""

    def rank(one: Learned) -> tuple[int, int, str]:
        selector = one.rule.selector
        if one.rule.action in ("read", "decode") or type_name(one) == "redraws" or one.rule.sorts_inline:
            return -1, 0, one.rule.id
        if one.rule.action != "sort":
            return 0, _vagueness(type_name(one)), one.rule.id
        return 1 + (type_name(one) == "lines"), -(selector.pointer or "").count("/"), one.rule.id

    return sorted(learned, key=rank)


def disagreement(captures: Sequence[Capture]) -> str | None:
    for other in captures[1:]:
        if other is not captures[0]:
            for difference in compare(captures[0], other).differences:
                if difference.class_ != "reference":
                    return one_line(difference)
    return None


def by_class(captures: Sequence[Capture]) -> list[dict[str, Json]]:
    """Within a tolerance of the product's own, a number has not moved."""
    first, distinct = captures[0], {id(capture): capture for capture in captures}
    values = {
        key: compare(first, each).candidate if first.tolerances else each.classes() for key, each in distinct.items()
    }
    return [values[id(capture)] for capture in captures]


class Noise:
    """What moves in one cell."""

    def __init__(self, evidence: Evidence, as_text: bool = False) -> None:
        self.evidence, self.as_text = evidence, as_text
        self.runs = by_class(evidence.under(()))
        self.survey = Survey(self.runs, evidence.reader, as_text)
        self.contexts = [Context(slot) for slot in self.survey.slots]
        self._moved: dict[tuple[str, str], list[Counter[str]]] = {}
        for slot in self.survey.slots:
            counts = self._moved.setdefault((slot.line.place.class_, slot.kind.name), [Counter() for _ in self.runs])
            for count, value in zip(counts, slot.values, strict=True):
                count[value] += bool(value)
        self._covered: dict[tuple[Selector, str], list[Counter[str]] | None] = {}

    def narrowly_covered(self, selector: Selector, name: str) -> list[Counter[str]] | None:
        """What it covers in each run, or None if that includes anything but moving tokens of this type.

        Tokens of a type whose rules come first do no harm, since they are masked by then.
        """
        if (selector, name) not in self._covered:
            allowed = [
                moved
                for (class_, other), moved in self._moved.items()
                if class_ == selector.classes[0] and (other == name or _vagueness(other) < _vagueness(name))
            ]
            found = []
            for number, run in enumerate(self.runs):
                values = covered(selector, run)
                if any(sum(moved[number][value] for moved in allowed) < count for value, count in values.items()):
                    break
                found.append(values)
            self._covered[selector, name] = found if len(found) == len(self.runs) else None
        return self._covered[selector, name]

    def reaches(self, selector: Selector, slot: Slot) -> bool:
        found = self.narrowly_covered(selector, slot.kind.name)
        return found is not None and all(
            not value or value in run for value, run in zip(slot.values, found, strict=True)
        )

    def is_identity(self, context: Context) -> bool:
        """Whether a number names something: by its label, or because it comes again in every run."""
        slot = context.slot
        if slot.kind.form != "number" or not all(value.isdigit() and len(value) > 2 for value in slot.values):
            return False
        if cue("measured").search(context.text_before):
            return False
        counts = self._moved[slot.line.place.class_, slot.kind.name]
        others = [moved for (_, name), moved in self._moved.items() if name == slot.kind.name and moved is not counts]
        repeats = all(
            counts[n][value] + sum(other[n][value] for other in others) > 1 for n, value in enumerate(slot.values)
        )
        return repeats or cue("identity").search(context.text_before) is not None
