"""From the captures of several runs to the narrowest rules that make them agree. Pure: nothing is run here."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import chain

from shadow_oracle.learn import contents, markup, preparing
from shadow_oracle.learn.anchors import Context, covered
from shadow_oracle.learn.evidence import Evidence, Learned, Noise, by_class, disagreement, in_order, named, type_name
from shadow_oracle.learn.forms import FORMS, pattern_of
from shadow_oracle.learn.sorting import sort_selectors
from shadow_oracle.learn.survey import Refusal, Slot, Survey
from shadow_oracle.learn.tightening import tightened
from shadow_oracle.learn.tokens import PADDING
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule, Selector

MOST_RULES = 200  # for one cell
_FEW_LABELS = 4  # past this, one rule by the signs around a token replaces a rule for each label
_SORT_PASSES = 12
_RETAIN_NOTHING = ("address", "mac", "ip", PADDING.name)
_WHY = {
    "": "It differs between runs of one binary.",
    "clock": "It read the same in every run, but it is the date or the time of those runs.",
    "term": "It read the same in every run, but it lies a round number of days or hours from those runs.",
    "face": "It read the same in every run, but it is a stopwatch at zero, beside a measurement that moved.",
    "name": "It read the same in every run, but it is the name of this host or user.",
    "timed": "It read the same in every run, but it is a timing that is too coarse to have moved.",
    "floor": "It read the same in every run, but it is at the floor of a clock that moved elsewhere in the cell.",
    "room": "It lines up a value whose width changes.",
}


def _kinship(context: Context, left: str) -> Hashable:
    slot = context.slot
    place = slot.line.place
    return place.class_, place.header, place.any_item, slot.kind, FORMS[slot.kind.form].variety(slot.values), left


class _Pool:
    """The values of each kind of noise in all the cells, so that it gets one regex and one rule."""

    def __init__(self, noises: Iterable[Noise]) -> None:
        self._values: dict[Hashable, set[str]] = {}
        self._labels: dict[Hashable, set[str]] = {}
        self._patterns: dict[Hashable, str] = {}
        for context in (context for noise in noises for context in noise.contexts):
            for left in {context.bare, context.labelled}:
                self._values.setdefault(_kinship(context, left), set()).update(context.slot.values)
            self._labels.setdefault(_kinship(context, context.bare), set()).add(context.labelled)

    def _pattern(self, context: Context, left: str) -> str:
        key = _kinship(context, left)
        if key not in self._patterns:
            self._patterns[key] = pattern_of(context.slot.kind, sorted(self._values.get(key, context.slot.values)))
        return self._patterns[key]

    def candidates(self, context: Context) -> Iterable[tuple[Selector, str]]:
        """Each with the label for its rule's name."""
        if len(self._labels.get(_kinship(context, context.bare), ())) > _FEW_LABELS:
            yield context.loose(self._pattern(context, context.bare)), context.slot.line.place.label
        for pattern in (self._pattern(context, context.labelled), pattern_of(context.slot.kind, context.slot.values)):
            yield from ((selector, context.label) for selector in context.candidates(pattern))


def _padding_action(slot: Slot) -> tuple[str, Json]:
    """Between two words one space stays. After a sign, or at a line's edge, the value may fill all the room."""
    pieces, fill = slot.line.pieces, "".join(slot.values)[0]
    if fill != " ":
        return "mask", fill * 3
    at_edge = slot.at in (0, len(pieces) - 1) or pieces[slot.at - 1].text in "[(=" or pieces[slot.at + 1].text in "])"
    return ("drop", True) if at_edge or "" in slot.values else ("mask", " ")


def _token_rules(noise: Noise, pool: _Pool, interning: bool) -> list[Learned]:
    chosen: dict[Selector, Learned] = {}
    for context in noise.contexts:
        slot, kind = context.slot, context.slot.kind
        selector, label = next((pair for pair in pool.candidates(context) if noise.reaches(pair[0], slot)), (None, ""))
        if selector is None and not slot.presumed:
            line = "".join(piece.text for piece in slot.line.pieces[max(0, slot.at - 12) : slot.at + 6])
            raise Refusal(
                f'{slot.line.place}: a rule for the {kind.name} in "{line}" would cover a value that did not move'
            )
        if selector is None or (selector in chosen and (slot.presumed or chosen[selector].why == _WHY[""])):
            continue
        action, argument = ("intern", "ID") if noise.is_identity(context) else (kind.action, kind.argument)
        if kind is PADDING:
            action, argument = _padding_action(slot)
        elif action == "intern" and not interning:
            action, argument = "mask", f"<{argument}>"
        rule = named(kind.name, label, selector, action, argument, optional=kind is PADDING and action == "mask")
        chosen[selector] = Learned(
            rule, _WHY[slot.presumed], tuple(dict.fromkeys(value[:100] for value in slot.values))[:3]
        )
        if len(chosen) > MOST_RULES:
            raise Refusal(f"{slot.line.place}: it would take more than {MOST_RULES} rules")
    return list(chosen.values())


def _earlier_rules(noise: Noise) -> list[Learned]:
    """What was learned before, if it still covers all that moves and nothing else. Then the golden stays as it is."""
    kept = []
    for one in noise.evidence.earlier:
        name, selector = type_name(one), one.rule.selector
        # A mask that retains nothing is made anew, since it may be from before masks could.
        is_current = one.rule.retention is not None or name in _RETAIN_NOTHING
        if is_current and selector.classes and any(noise.narrowly_covered(selector, name) or ()):
            kept.append((one, name))
    for slot in noise.survey.slots:
        if not any(name == slot.kind.name and noise.reaches(one.rule.selector, slot) for one, name in kept):
            return []
    return [one for one, _ in kept]


def _fired(learned: Iterable[Learned], captures: Iterable[Capture]) -> list[Learned]:
    ids = {rule_id for capture in captures for rule_id in capture.applied}
    return [one for one in learned if one.rule.id in ids]


def _with_sorts(noise: Noise, learned: list[Learned]) -> list[Learned]:
    """Adds sorts, the innermost first, until the runs agree."""
    for _ in range(_SORT_PASSES):
        captures = noise.evidence.under(one._replace(rule=one.rule._replace(retention=None)) for one in learned)
        if (difference := disagreement(captures)) is None:
            # One rule may take in all that another was made for. That depends on their ids, which then change.
            masks = tightened(noise, _fired(learned, captures))
            return _fired([*noise.evidence.prepared, *masks], noise.evidence.under(masks))
        runs = by_class(captures)
        shuffles = Survey(runs, noise.evidence.reader, noise.as_text).shuffles
        deepest = max((shuffle.depth for shuffle in shuffles), default=0)
        known = {one.rule.id for one in learned}
        sorts: dict[str, Learned] = {}
        for shuffle in {shuffle.place: shuffle for shuffle in shuffles if shuffle.depth == deepest}.values():
            orders = tuple(dict.fromkeys(", ".join(run)[:100] for run in shuffle.runs))[:2]
            is_alone = sum(other.place == shuffle.place for other in shuffles) == 1
            for selector, grouping in sort_selectors(shuffle, runs, is_alone):
                rule = named(shuffle.what, shuffle.place.label, selector, "sort", grouping)
                sorts.setdefault(rule.id, Learned(rule, "The order differs between runs of one binary.", orders))
        if sorts.keys() <= known or len(learned) + len(sorts) > MOST_RULES:
            break
        learned = learned + [one for one in sorts.values() if one.rule.id not in known]
    raise Refusal(f"the runs still differ under the rules that were tried: {difference}")


def _steadying(noise: Noise, pool: _Pool) -> list[Learned]:
    attempts: list[Callable[[], list[Learned]]] = [
        lambda: _token_rules(noise, pool, interning=True),
        # Where which ids are equal is itself noise, as with reused addresses, they can only be masked.
        lambda: _token_rules(noise, pool, interning=False),
    ]
    if earlier := _earlier_rules(noise):
        attempts.insert(0, lambda: earlier)
    refusal = None
    for attempt in attempts:
        try:
            return _with_sorts(noise, attempt())
        except Refusal as problem:
            refusal = problem
    if noise.survey.has_documents:
        try:
            return _steadying(as_text := Noise(noise.evidence, as_text=True), _Pool([as_text]))
        except Refusal:
            pass
    raise Refusal(str(refusal))


def _share_measurements(noises: Mapping[str, Noise], proposals: dict[str, list[Learned] | str]) -> None:
    """A measurement may sit still in one cell by luck. It is noise if another cell saw that reading move."""
    steadied = {cell_id: rules for cell_id, rules in proposals.items() if not isinstance(rules, str)}
    readings: dict[Rule, tuple[Learned, set[str]]] = {}
    for cell_id, rules in steadied.items():
        for one in (one for one in rules if type_name(one) in ("duration", "number") and one.why == _WHY[""]):
            seen = {value for run in noises[cell_id].runs for value in covered(one.rule.selector, run)}
            # Without a label it could be any value, and a whole number could be a count.
            if one.rule.id.count("-") > 1 and not any(map(str.isdigit, seen)):
                readings.setdefault(one.rule, (one, set()))[1].update(seen)
    for cell_id, rules in steadied.items() if readings else ():
        evidence = noises[cell_id].evidence
        left = evidence._replace(captures=evidence.captures[:1], prepared=()).under(rules)[0].classes()
        earlier = {one.rule for one in evidence.earlier}
        for rule, (one, seen) in readings.items():
            values = covered(rule.selector, left).keys()
            if values and (values <= seen or rule in earlier) and not any(v in evidence.reader.given for v in values):
                rules[:] = in_order([*rules, one])


def _prepared_noises(evidence: Evidence) -> Iterator[Noise | Refusal]:
    """Each way to read the cell's runs, the likeliest first."""
    evidence = evidence._replace(prepared=contents.readers(evidence))
    if evidence.is_steady:
        yield _noise(evidence, [])
        return
    for finder in (preparing.signed_tokens, preparing.redraws):
        found = preparing.preparations(by_class(evidence.under(())), [finder])
        evidence = evidence._replace(prepared=[*evidence.prepared, *found])
    runs = by_class(evidence.under(()))
    sorts = preparing.preparations(runs, [preparing.parameters, markup.sorts])
    yield _noise(evidence, sorts)
    if sorts:
        yield _noise(evidence, [])
    if lists := preparing.preparations(runs, [preparing.listed_words]):
        yield _noise(evidence, [*sorts, *lists])


def _noise(evidence: Evidence, sorts: list[Learned]) -> Noise | Refusal:
    try:
        return Noise(evidence._replace(prepared=[*evidence.prepared, *sorts]))
    except Refusal as refusal:
        return refusal


def propose(cells: Mapping[str, Evidence]) -> dict[str, list[Learned] | str]:
    """For each cell its rules, or the cause for which it has none."""
    proposals: dict[str, list[Learned] | str] = {}
    readings = {cell_id: _prepared_noises(evidence) for cell_id, evidence in cells.items()}
    firsts = {cell_id: next(each) for cell_id, each in readings.items()}
    pool = _Pool(noise for noise in firsts.values() if isinstance(noise, Noise))
    noises: dict[str, Noise] = {}
    for cell_id, first in firsts.items():
        for noise in chain([first], readings[cell_id]):
            try:
                if isinstance(noise, Refusal):
                    raise noise
                proposals[cell_id], noises[cell_id] = in_order(_steadying(noise, pool)), noise
                break
            except Refusal as refusal:
                proposals.setdefault(cell_id, str(refusal))
    _share_measurements(noises, proposals)
    return proposals
