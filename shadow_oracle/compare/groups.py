"""One finding for each cause. Differences are grouped, not cells, so none can hide behind another.

`causes` gives each difference a key, and those with one key start out as one finding. Six steps then use what can only
be seen across cells:

1. Where many cells each change in a way of their own, in one place, they are gathered into one finding.
2. A finding is split if a few values of one detail account for nearly all of it. So when 59 prices were multiplied by
   100 and one was not, that one is left over as a finding of its own. A vague finding, such as "a number changed", is
   split by what its cells ask for.
3. Where an error comes or goes with the status, the cells that are refused on both sides, and in which that very error
   took the place of another or gave way to one, have the same cause. They join that finding.
4. A small finding at the very site of a large one is marked as an exception to it, and is listed first. So is a rare
   change of behaviour in a class where nearly all else is common.
5. Where a change only rearranges what nearly all of its cells hold, the other cells are split off; see `residue`.
6. Findings that have exactly the same cells become one.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from shadow_oracle.compare.causes import causes, causes_of, turning_status, with_places_named
from shadow_oracle.compare.causes.cause import Cause, Detail, Key, summary_of
from shadow_oracle.compare.edits import Echoes
from shadow_oracle.compare.findings import EXCEPTION, FEW, Finding, Seen, by, differences_of, with_same_cells
from shadow_oracle.compare.outliers import with_exceptions_marked, with_outliers_apart
from shadow_oracle.compare.phrases import BRIEF
from shadow_oracle.model.invocation import Invocations, no_invocations
from shadow_oracle.model.observations import listing_order, weight
from shadow_oracle.model.verdict import CellResult, Difference, Example, Group, Verdict

# The differences of one class that a cell's result has no room to list. None if they cannot all be had.
Unlisted = Callable[[str, str], Sequence[Difference] | None]

_MOST_VALUES = 3  # of one detail, for a finding to be split by it
_MOST_MESSAGES = 8  # the same, for the words that an error quotes: each is often a feature of its own
_NEARLY_ALL = 2 / 3
_MOST_EXAMPLES = 5
_TOPIC_SAMPLE = 3000  # cells that are read to learn how common a word is


def group(
    results: Iterable[CellResult], inputs: Invocations = no_invocations, unlisted: Unlisted = lambda *_: None
) -> tuple[Group, ...]:
    """Each unforgiven difference of a failing cell is in exactly one finding.

    Exceptions come first, then changes of behaviour, then changes of wording; within each, the heaviest, the
    crashes and the largest. Of exceptions, the rarest is the likeliest to be a bug, and comes first.
    Pass the cells that passed too: they show which words of the input are too common to name a cause.
    """
    results = list(results)
    failing = [result for result in results if result.verdict is Verdict.FAIL]
    if not failing:
        return ()
    topics = _Topics(results, inputs)
    seen = _read(failing, inputs, unlisted)
    findings = [part for finding in _gathered(seen) for part in _split(finding, topics)]
    findings = _with_unlisted_settled(with_exceptions_marked(_with_errors_joined(findings)))
    findings = with_outliers_apart(findings)
    order = {result.id: position for position, result in enumerate(failing)}
    groups = [_joined(parts, order, inputs) for parts in with_same_cells(findings)]
    repeated = Counter(found.summary for found in groups)
    groups = [_with_input_named(found, inputs) if repeated[found.summary] > 1 else found for found in groups]
    groups.sort(
        key=lambda g: (
            not g.is_exception,
            g.is_wording,
            -g.weight,
            not _is_a_crash(g),
            len(g.members) * (1 if g.is_exception else -1),
            listing_order(g.class_),
            order[next(iter(g.members))],
        )
    )
    return tuple(groups)


def _is_a_crash(found: Group) -> bool:
    """The candidate ended with a signal or the like, in place of a number."""
    first = found.examples[0].differences[0]
    return first.class_ == "status" and isinstance(first.candidate, str)


def _read(failing: list[CellResult], inputs: Invocations, unlisted: Unlisted) -> list[Seen]:
    """The cells whose status stayed come first. What changes in them is no mere result of another cell's new status."""
    seen: list[Seen] = []
    apart: set[Key] = set()
    for result in sorted(failing, key=lambda result: turning_status(result.differences) is not None):
        found = causes(result, inputs(result.id), apart)
        if turning_status(result.differences) is None:
            apart.update(cause.key for cause in found)
        for cause in found:
            first = cause.differences[0]
            if first.kind == "more" and (rest := unlisted(result.id, first.class_)):
                seen += [Seen(result, each, first.fingerprint) for each in causes_of(rest, inputs(result.id))]
            else:
                seen.append(Seen(result, cause))
    return seen


def _alike(seen: list[Seen]) -> list[list[Seen]]:
    """Those with the same key. Where one literal change has several keys, they all count as its most common one."""
    counts = Counter(each.cause.key for each in seen)
    usual: dict[Key, Key] = {}
    for literal, same in by(seen, lambda each: each.cause.literal).items():
        if literal:
            usual[literal] = max((each.cause.key for each in same), key=counts.__getitem__)
    return list(by(seen, lambda each: usual.get(each.cause.literal, each.cause.key)).values())


def _gathered(seen: list[Seen]) -> Iterator[Finding]:
    alike = _alike(seen)
    sizes = Counter(key for same in alike for key in {each.cause.family for each in same} if key)
    totals = Counter(each.cause.family for each in seen)
    rare: list[Seen] = []
    for same in alike:
        family = same[0].cause.family
        if sizes[family] > FEW and (len(same) <= 2 or len(same) * FEW < totals[family]):
            rare += same
        else:
            yield Finding(same, "")
    for same in by(rare, lambda each: each.cause.family).values():
        kinds = _alike(same)
        if len(kinds) > FEW:
            yield Finding(same, same[0].cause.family_summary)
        else:
            yield from (Finding(part, "") for part in kinds)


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

    def split(self, seen: list[Seen]) -> Iterator[tuple[str, list[Seen]]]:
        """Each word with the causes in its cells. Those that share no word come with an empty one."""
        left = by(seen, lambda each: each.cell.id)
        words = {cell_id: self._of(cell_id) for cell_id in left}
        for _ in range(_MOST_MESSAGES):
            counts = Counter(word for cell_id in left for word in words[cell_id])
            scores = [(n * n / max(n, self._cells_with[word]), len(word), word) for word, n in counts.items() if n > 1]
            if not scores:
                break
            word = max(scores)[-1]
            yield word, [each for cell_id in list(left) if word in words[cell_id] for each in left.pop(cell_id)]
        if len(left) > FEW:
            yield "", [each for same in left.values() for each in same]
        else:
            known = by(left, lambda cell_id: left[cell_id][0].cause.details[0].value)
            yield from (("", [each for cell_id in same for each in left[cell_id]]) for same in known.values())


def _split(finding: Finding, topics: _Topics) -> Iterator[Finding]:
    seen = finding.seen
    if finding.summary:
        yield finding
    elif seen[0].cause.is_vague and len(parts := list(topics.split(seen))) > 1:
        for word, part in parts:
            for each in _by_detail(part) if len({each.cell.id for each in part}) > 2 * FEW else [Finding(part, "")]:
                yield each._replace(summary=_summary(each.seen) + (f', in cells with "{word}"' if word else ""))
    else:
        yield from (each._replace(summary=_summary(each.seen)) for each in _by_detail(seen))


def _by_detail(seen: list[Seen]) -> list[Finding]:
    """Splits by the detail that accounts for the causes in the fewest parts, if any accounts for them."""
    if len(seen) < 3 or seen[0].cause.is_complete:
        return [Finding(seen, "")]
    if seen[0].cause.differences[0].kind == "removed" and not seen[0].detail("echo"):
        return [Finding(seen, "")]  # what a removed member held is the golden's, and says nothing of the change
    names = dict.fromkeys(detail.name for each in seen[:50] for detail in each.cause.details)
    splits = {name: parts for name in names if (parts := _parts(seen, name))}
    if "message" in splits and len(splits["message"]) > 1:
        return [part for each in splits["message"] for part in _by_detail(each.seen)]
    splits.pop("message", None)
    # Nearly any values share an outline, so it would hide an exception to a stricter detail.
    strict = [parts for name, parts in splits.items() if name != "outline"] or list(splits.values())
    return min(strict, key=lambda parts: (len(parts), len(parts[-1].seen)), default=[Finding(seen, "")])


def _parts(seen: list[Seen], name: str) -> list[Finding] | None:
    by_value = by(seen, lambda each: (detail := each.detail(name)) and detail.value)
    common = sorted((same for value, same in by_value.items() if value is not None and len(same) > 1), key=len)[::-1]
    if name == "message":
        common = common if len(common) <= _MOST_MESSAGES else []
    else:
        common = [same for same in common[:_MOST_VALUES] if len(same) * EXCEPTION > len(common[0])]
    taken = {id(each) for same in common for each in same}
    rest = [each for each in seen if id(each) not in taken]
    if len(taken) < len(seen) * (_NEARLY_ALL if len(common) == 1 or name == "message" else 0.9):
        return None
    is_exception = name != "message" and len(rest) * EXCEPTION <= len(common[0])
    return [*(Finding(same, "") for same in common), *([Finding(rest, "", is_exception)] if rest else [])]


def _summary(seen: list[Seen]) -> str:
    """The most that can be said of all of them."""
    for detail in seen[0].cause.details:
        is_telling = detail.name == "exact" or len({each.cause.details[0].value for each in seen[:50]}) > 1
        if detail.summary and is_telling and all(_has(each, detail) for each in seen):
            return detail.summary
    return seen[0].cause.summary


def _has(seen: Seen, detail: Detail) -> bool:
    return (own := seen.detail(detail.name)) is not None and own.value == detail.value


def _with_errors_joined(findings: list[Finding]) -> list[Finding]:
    turned = [finding for finding in findings if finding.seen[0].cause.differences[0].class_ == "status"]
    owners = {error: id(finding) for finding in turned for each in finding.seen for error in each.cause.errors}

    everything = [each for finding in findings for each in finding.seen]
    known = [
        (each, error) for each in everything if each.cause.is_wording for error in each.cause.errors if error in owners
    ]
    taken = {id(each): owners[error] for each, error in reversed(known)}
    # The side with that error stopped sooner, and so lacks the lines that the other printed before it failed.
    lacking = {(each.cell.id, "removed" if error[0] == "new" else "added"): taken[id(each)] for each, error in known}

    def owner(seen: Seen) -> int | None:
        first = seen.cause.differences[0]
        is_output = first.class_ == "body" and first.line is not None
        return lacking.get((seen.cell.id, first.kind)) if is_output else taken.get(id(seen))

    joining = by(everything, owner)
    joined = []
    for finding in findings:
        if more := joining.get(id(finding)):
            count = len({each.cell.id for each in more})
            summary = f"{finding.summary} (the status stayed in {count} of the cells)"
            joined.append(finding._replace(seen=finding.seen + more, summary=summary))
        elif len(left := [each for each in finding.seen if owner(each) is None]) == len(finding.seen):
            joined.append(finding)
        elif left:
            joined.append(Finding(left, _summary(left)) if len(_alike(left)) == 1 else finding._replace(seen=left))
    return joined


def _with_input_named(found: Group, inputs: Invocations) -> Group:
    """For findings that would otherwise have one headline."""
    first = next(iter(found.members))
    line = inputs(first).line
    return found._replace(summary=f"{found.summary}, as for {line if 0 < len(line) <= BRIEF else first}")


def _with_unlisted_settled(findings: list[Finding]) -> list[Finding]:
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


def _weight(seen: Seen) -> int:
    return weight(seen.cause.differences[0].class_, seen.cell.body_weight)


def _prominence(part: Finding) -> tuple[int, ...]:
    first = part.seen[0]
    shown = first.cause.differences[0]
    return (
        shown.kind == "more",
        shown.class_ != "status",
        not part.is_exception,
        first.cause.is_wording,
        -_weight(first),
    )


def _headline(part: Finding, inputs: Invocations) -> str:
    return with_places_named(part.summary, differences_of(part.seen), inputs(part.seen[0].cell.id))


def _joined(parts: list[Finding], order: dict[str, int], inputs: Invocations) -> Group:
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


def _examples(seen: list[Seen], cells: Iterable[str]) -> tuple[tuple[Example, ...], int]:
    """Cells whose values differ, with the least alike first, and how many different sets of values there are."""
    by_cell = by(seen, lambda each: each.cell.id)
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


def _rarest_first(seen: list[Seen]) -> tuple[Difference, ...]:
    """At most a screenful, in which each kind of change comes before any repeat."""
    firsts = {id(same[0]) for same in by(seen, lambda each: each.cause.key).values()}
    in_turn = sorted(seen, key=lambda each: id(each) not in firsts)
    return tuple(difference for each in in_turn for difference in each.cause.differences)[:50]
