"""One finding for each cause. Differences are grouped, not cells, so none can hide behind another.

`causes` gives each difference a key, and those with one key start out as one finding. Five steps then use what can only
be seen across cells:

1. Where many cells each change in a way of their own, in one place, they are gathered into one finding.
2. A finding is split if a few values of one detail account for nearly all of it. So when 59 prices were multiplied by
   100 and one was not, that one is left over as a finding of its own. A vague finding, such as "a number changed", is
   split by what its cells ask for.
3. Where an error comes or goes with the status, the cells that are refused on both sides, and in which that very error
   took the place of another or gave way to one, have the same cause. They join that finding.
4. A small finding at the very site of a large one is marked as an exception to it, and is listed first.
5. Findings that have exactly the same cells become one.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, TypeVar

from shadow_oracle.compare.causes import (
    Cause,
    Detail,
    Key,
    causes,
    causes_of,
    summary_of,
    turning_status,
    with_places_named,
)
from shadow_oracle.compare.edits import Echoes
from shadow_oracle.model.invocation import Invocations, no_invocations
from shadow_oracle.model.observations import listing_order, weight
from shadow_oracle.model.verdict import CellResult, Difference, Example, Group, Verdict

# The differences of one class that a cell's result has no room to list. None if they cannot all be had.
Unlisted = Callable[[str, str], Sequence[Difference] | None]
Item = TypeVar("Item")
Name = TypeVar("Name", bound=Hashable)

_FEW = 5  # cells that each change in a way of their own are still worth a finding each
_MOST_VALUES = 3  # of one detail, for a finding to be split by it
_MOST_MESSAGES = 8  # the same, for the words that an error quotes: each is often a feature of its own
_NEARLY_ALL = 2 / 3
_EXCEPTION = 3  # a finding is an exception to one that is at least this many times as common
_MOST_EXAMPLES = 5
_TOPIC_SAMPLE = 3000  # cells that are read to learn how common a word is


class _Seen(NamedTuple):
    """A cause in one cell."""

    cell: CellResult
    cause: Cause
    stands_for: str = ""  # the fingerprint of the difference "and N more", if the cause is among those

    def detail(self, name: str) -> Detail | None:
        return next((detail for detail in self.cause.details if detail.name == name), None)


class _Finding(NamedTuple):
    seen: list[_Seen]
    summary: str
    is_exception: bool = False

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.cell.id for each in self.seen))


def group(
    results: Iterable[CellResult], inputs: Invocations = no_invocations, unlisted: Unlisted = lambda *_: None
) -> tuple[Group, ...]:
    """Each unforgiven difference of a failing cell is in exactly one finding.

    Exceptions come first, then changes of behaviour, then changes of wording; within each, the heaviest, the
    crashes and the largest.
    Pass the cells that passed too: they show which words of the input are too common to name a cause.
    """
    results = list(results)
    failing = [result for result in results if result.verdict is Verdict.FAIL]
    if not failing:
        return ()
    topics = _Topics(results, inputs)
    seen = _read(failing, inputs, unlisted)
    findings = [part for finding in _gathered(seen) for part in _split(finding, topics)]
    findings = _with_unlisted_settled(_with_exceptions_marked(_with_errors_joined(findings)))
    order = {result.id: position for position, result in enumerate(failing)}
    together = _by(findings, lambda finding: frozenset(finding.cells))
    groups = [_joined(parts, order, inputs) for parts in together.values()]
    repeated = Counter(found.summary for found in groups)
    groups = [_with_input_named(found, inputs) if repeated[found.summary] > 1 else found for found in groups]
    groups.sort(
        key=lambda g: (
            not g.is_exception,
            g.is_wording,
            -g.weight,
            not _is_a_crash(g),
            -len(g.members),
            listing_order(g.class_),
            order[next(iter(g.members))],
        )
    )
    return tuple(groups)


def _is_a_crash(found: Group) -> bool:
    """The candidate ended with a signal or the like, in place of a number."""
    first = found.examples[0].differences[0]
    return first.class_ == "status" and isinstance(first.candidate, str)


def _by(items: Iterable[Item], key: Callable[[Item], Name]) -> dict[Name, list[Item]]:
    sorted_out: dict[Name, list[Item]] = {}
    for item in items:
        sorted_out.setdefault(key(item), []).append(item)
    return sorted_out


def _read(failing: list[CellResult], inputs: Invocations, unlisted: Unlisted) -> list[_Seen]:
    """The cells whose status stayed come first. What changes in them is no mere result of another cell's new status."""
    seen: list[_Seen] = []
    apart: set[Key] = set()
    for result in sorted(failing, key=lambda result: turning_status(result.differences) is not None):
        found = causes(result, inputs(result.id), apart)
        if turning_status(result.differences) is None:
            apart.update(cause.key for cause in found)
        for cause in found:
            first = cause.differences[0]
            if first.kind == "more" and (rest := unlisted(result.id, first.class_)):
                seen += [_Seen(result, each, first.fingerprint) for each in causes_of(rest, inputs(result.id))]
            else:
                seen.append(_Seen(result, cause))
    return seen


def _alike(seen: list[_Seen]) -> list[list[_Seen]]:
    """Those with the same key. Where one literal change has several keys, they all count as its most common one."""
    counts = Counter(each.cause.key for each in seen)
    usual: dict[Key, Key] = {}
    for literal, same in _by(seen, lambda each: each.cause.literal).items():
        if literal:
            usual[literal] = max((each.cause.key for each in same), key=counts.__getitem__)
    return list(_by(seen, lambda each: usual.get(each.cause.literal, each.cause.key)).values())


def _gathered(seen: list[_Seen]) -> Iterator[_Finding]:
    alike = _alike(seen)
    sizes = Counter(key for same in alike for key in {each.cause.family for each in same} if key)
    totals = Counter(each.cause.family for each in seen)
    rare: list[_Seen] = []
    for same in alike:
        family = same[0].cause.family
        if sizes[family] > _FEW and (len(same) <= 2 or len(same) * _FEW < totals[family]):
            rare += same
        else:
            yield _Finding(same, "")
    for same in _by(rare, lambda each: each.cause.family).values():
        kinds = _alike(same)
        if len(kinds) > _FEW:
            yield _Finding(same, same[0].cause.family_summary)
        else:
            yield from (_Finding(part, "") for part in kinds)


class _Topics:
    """Tells cells apart by the rarest word that their inputs share, such as a subcommand."""

    def __init__(self, results: list[CellResult], inputs: Invocations) -> None:
        self._results, self._inputs = results, inputs

    def _of(self, cell_id: str) -> frozenset[str]:
        return Echoes(self._inputs(cell_id)).topics

    @cached_property
    def _cells_with(self) -> Counter[str]:
        step = 1 + len(self._results) // _TOPIC_SAMPLE
        counts = Counter(word for result in self._results[::step] for word in self._of(result.id))
        return Counter({word: count * step for word, count in counts.items()})

    def split(self, seen: list[_Seen]) -> Iterator[tuple[str, list[_Seen]]]:
        """Each word with the causes in its cells. Those that share no word come with an empty one."""
        left = _by(seen, lambda each: each.cell.id)
        words = {cell_id: self._of(cell_id) for cell_id in left}
        for _ in range(_MOST_MESSAGES):
            counts = Counter(word for cell_id in left for word in words[cell_id])
            scores = [(n * n / max(n, self._cells_with[word]), len(word), word) for word, n in counts.items() if n > 1]
            if not scores:
                break
            word = max(scores)[-1]
            yield word, [each for cell_id in list(left) if word in words[cell_id] for each in left.pop(cell_id)]
        if len(left) > _FEW:
            yield "", [each for same in left.values() for each in same]
        else:
            known = _by(left, lambda cell_id: left[cell_id][0].cause.details[0].value)
            yield from (("", [each for cell_id in same for each in left[cell_id]]) for same in known.values())


def _split(finding: _Finding, topics: _Topics) -> Iterator[_Finding]:
    seen = finding.seen
    if finding.summary:
        yield finding
    elif seen[0].cause.is_vague and len(parts := list(topics.split(seen))) > 1:
        for word, part in parts:
            for each in _by_detail(part) if len({each.cell.id for each in part}) > 2 * _FEW else [_Finding(part, "")]:
                yield each._replace(summary=_summary(each.seen) + (f', in cells with "{word}"' if word else ""))
    else:
        yield from (each._replace(summary=_summary(each.seen)) for each in _by_detail(seen))


def _by_detail(seen: list[_Seen]) -> list[_Finding]:
    """Splits by the detail that accounts for the causes in the fewest parts, if any accounts for them."""
    if len(seen) < 3 or (seen[0].cause.differences[0].kind == "removed" and not seen[0].detail("echo")):
        return [_Finding(seen, "")]  # what a removed member held is the golden's, and says nothing of the change
    names = dict.fromkeys(detail.name for each in seen[:50] for detail in each.cause.details)
    splits = {name: parts for name in names if (parts := _parts(seen, name))}
    if "message" in splits and len(splits["message"]) > 1:
        return [part for each in splits["message"] for part in _by_detail(each.seen)]
    splits.pop("message", None)
    # Nearly any values share an outline, so it would hide an exception to a stricter detail.
    strict = [parts for name, parts in splits.items() if name != "outline"] or list(splits.values())
    return min(strict, key=lambda parts: (len(parts), len(parts[-1].seen)), default=[_Finding(seen, "")])


def _parts(seen: list[_Seen], name: str) -> list[_Finding] | None:
    by_value = _by(seen, lambda each: (detail := each.detail(name)) and detail.value)
    common = sorted((same for value, same in by_value.items() if value is not None and len(same) > 1), key=len)[::-1]
    if name == "message":
        common = common if len(common) <= _MOST_MESSAGES else []
    else:
        common = [same for same in common[:_MOST_VALUES] if len(same) * _EXCEPTION > len(common[0])]
    taken = {id(each) for same in common for each in same}
    rest = [each for each in seen if id(each) not in taken]
    if len(taken) < len(seen) * (_NEARLY_ALL if len(common) == 1 or name == "message" else 0.9):
        return None
    is_exception = name != "message" and len(rest) * _EXCEPTION <= len(common[0])
    return [*(_Finding(same, "") for same in common), *([_Finding(rest, "", is_exception)] if rest else [])]


def _summary(seen: list[_Seen]) -> str:
    """The most that can be said of all of them."""
    for detail in seen[0].cause.details:
        is_telling = detail.name == "exact" or len({each.cause.details[0].value for each in seen[:50]}) > 1
        if detail.summary and is_telling and all(_has(each, detail) for each in seen):
            return detail.summary
    return seen[0].cause.summary


def _has(seen: _Seen, detail: Detail) -> bool:
    return (own := seen.detail(detail.name)) is not None and own.value == detail.value


def _with_errors_joined(findings: list[_Finding]) -> list[_Finding]:
    turned = [finding for finding in findings if finding.seen[0].cause.differences[0].class_ == "status"]
    owners = {error: id(finding) for finding in turned for each in finding.seen for error in each.cause.errors}

    everything = [each for finding in findings for each in finding.seen]
    known = [
        (each, error) for each in everything if each.cause.is_wording for error in each.cause.errors if error in owners
    ]
    taken = {id(each): owners[error] for each, error in reversed(known)}
    # The side with that error stopped sooner, and so lacks the lines that the other printed before it failed.
    lacking = {(each.cell.id, "removed" if error[0] == "new" else "added"): taken[id(each)] for each, error in known}

    def owner(seen: _Seen) -> int | None:
        first = seen.cause.differences[0]
        is_output = first.class_ == "body" and first.line is not None
        return lacking.get((seen.cell.id, first.kind)) if is_output else taken.get(id(seen))

    joining = _by(everything, owner)
    joined = []
    for finding in findings:
        if more := joining.get(id(finding)):
            count = len({each.cell.id for each in more})
            summary = f"{finding.summary} (the status stayed in {count} of the cells)"
            joined.append(finding._replace(seen=finding.seen + more, summary=summary))
        elif len(left := [each for each in finding.seen if owner(each) is None]) == len(finding.seen):
            joined.append(finding)
        elif left:
            joined.append(_Finding(left, _summary(left)) if len(_alike(left)) == 1 else finding._replace(seen=left))
    return joined


def _with_input_named(found: Group, inputs: Invocations) -> Group:
    """For findings that would otherwise have one headline."""
    first = next(iter(found.members))
    line = inputs(first).line or first
    return found._replace(summary=f"{found.summary}, as for {line if len(line) <= 60 else line[:59] + '…'}")


def _with_exceptions_marked(findings: list[_Finding]) -> list[_Finding]:
    usual: Counter[Key] = Counter()  # by site: the size of the largest finding there
    for finding in findings:
        for site, count in Counter(each.cause.site for each in finding.seen if not each.cause.is_vague).items():
            usual[site] = max(usual[site], count)

    def is_exception(finding: _Finding) -> bool:
        sites = {each.cause.site for each in finding.seen}
        # Most statuses and errors have many causes, so a rare one is an exception only if the rest agree.
        others = sum(len(other.seen) for other in at_site[next(iter(sites))] if other is not finding)
        return all(site and usual[site] >= max(_EXCEPTION * len(finding.seen), 0.9 * others) for site in sites)

    at_site: dict[Key, list[_Finding]] = {}
    for finding in findings:
        for site in {each.cause.site for each in finding.seen}:
            if len(here := at_site.setdefault(site, [])) < 100:
                here.append(finding)
    return [finding._replace(is_exception=finding.is_exception or is_exception(finding)) for finding in findings]


def _with_unlisted_settled(findings: list[_Finding]) -> list[_Finding]:
    """One fingerprint covers all that a cell does not list, so all of that goes to the rarest finding among it."""
    owners: dict[tuple[str, str], int] = {}
    for number, finding in sorted(enumerate(findings), key=lambda pair: len(pair[1].seen)):
        for each in finding.seen:
            if each.stands_for:
                owners.setdefault((each.cell.id, each.stands_for), number)
    if not owners:
        return findings
    kept = (
        finding._replace(seen=[s for s in finding.seen if owners.get((s.cell.id, s.stands_for), number) == number])
        for number, finding in enumerate(findings)
    )
    return [finding for finding in kept if finding.seen]


def _weight(seen: _Seen) -> int:
    return weight(seen.cause.differences[0].class_, seen.cell.body_weight)


def _prominence(part: _Finding) -> tuple[int, ...]:
    first = part.seen[0]
    return first.cause.differences[0].kind == "more", not part.is_exception, first.cause.is_wording, -_weight(first)


def _headline(part: _Finding, inputs: Invocations) -> str:
    differences = (difference for each in part.seen for difference in each.cause.differences)
    return with_places_named(part.summary, differences, inputs(part.seen[0].cell.id))


def _joined(parts: list[_Finding], order: dict[str, int], inputs: Invocations) -> Group:
    parts = sorted(parts, key=_prominence)
    seen = [each for part in parts for each in part.seen]
    members: dict[str, dict[str, None]] = {cell_id: {} for cell_id in sorted(parts[0].cells, key=order.__getitem__)}
    for each in seen:
        marks = [each.stands_for] if each.stands_for else [found.fingerprint for found in each.cause.differences]
        members[each.cell.id].update(dict.fromkeys(marks))
    examples, variants = _examples(seen, parts[0].cells)
    return Group(
        summary_of([_headline(part, inputs) for part in parts]),
        seen[0].cause.differences[0].class_,
        max(map(_weight, seen)),
        {cell_id: tuple(marks) for cell_id, marks in members.items()},
        is_exception=any(part.is_exception for part in parts),
        is_wording=all(each.cause.is_wording for each in seen),
        examples=examples,
        variants=variants,
    )


def _examples(seen: list[_Seen], cells: Iterable[str]) -> tuple[tuple[Example, ...], int]:
    """Cells whose values differ, with the least alike first, and how many different sets of values there are."""
    by_cell = _by(seen, lambda each: each.cell.id)
    variants: dict[tuple[str, ...], str] = {}
    for cell_id in cells:
        variants.setdefault(tuple(each.cause.details[0].value for each in by_cell[cell_id]), cell_id)
    kinds: dict[tuple[Key, ...], str] = {}
    for cell_id in variants.values():
        if len(kinds) < _MOST_EXAMPLES:
            kinds.setdefault(tuple(_kind(each.cause) for each in by_cell[cell_id]), cell_id)
    chosen = list(dict.fromkeys([*kinds.values(), *variants.values()]))[:_MOST_EXAMPLES]
    return tuple(Example(cell_id, _rarest_first(by_cell[cell_id])) for cell_id in chosen), len(variants)


def _kind(cause: Cause) -> Key:
    return (*cause.key, *(each.class_ for each in cause.differences[:3]), *(d.value for d in cause.details[2:3]))


def _rarest_first(seen: list[_Seen]) -> tuple[Difference, ...]:
    """At most a screenful, in which each kind of change comes before any repeat."""
    firsts = {id(same[0]) for same in _by(seen, lambda each: each.cause.key).values()}
    in_turn = sorted(seen, key=lambda each: id(each) not in firsts)
    return tuple(difference for each in in_turn for difference in each.cause.differences)[:50]
