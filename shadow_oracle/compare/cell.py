"""The verdict on one cell that ran on both sides: what differs, and which entry forgives each difference."""

from collections.abc import Sequence

from shadow_oracle.compare import derived, growth
from shadow_oracle.compare.align import ALIGNMENTS
from shadow_oracle.compare.differ import Comparison, compare
from shadow_oracle.compare.growth import Refused
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.observations import CRITICAL, weight
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.register import Entry
from shadow_oracle.model.text import is_sealed
from shadow_oracle.model.verdict import CellResult, Verdict


def judge_cell(info: CellInfo, golden: Capture | None, candidate: Capture, entries: Sequence[Entry] = ()) -> CellResult:
    """Both captures are normalized. `entries` are those in force whose pattern matches this cell."""
    applied = candidate.applied if golden is None else tuple(sorted({*golden.applied, *candidate.applied}))
    result = forgive(info, compare(golden, candidate), entries)
    if result.verdict is Verdict.FAIL and entries:
        earlier = (forgive(info, compare(golden, candidate, align), entries) for align in ALIGNMENTS[1:])
        result = next((each for each in earlier if each.verdict is Verdict.ACCEPTED), result)
    return result._replace(applied=applied)


def forgive(info: CellInfo, comparison: Comparison, entries: Sequence[Entry]) -> CellResult:
    if not comparison.differences:
        return CellResult(info.id, Verdict.PASS, body_weight=info.body_weight)
    forgiven: dict[int, str] = {}
    refusals: list[str] = []
    for entry in entries:
        for name in comparison.classes:
            open_ones = [
                n for n, found in enumerate(comparison.differences) if found.class_ == name and n not in forgiven
            ]
            if not open_ones or not entry.claims(name):
                continue
            try:
                reviewed = _check(entry, name, info, comparison)
            except Refused as why:
                refusals.append(f'entry "{entry.id}" does not forgive {name}: {why}')
                continue
            covered = [n for n in open_ones if reviewed is None or comparison.differences[n].fingerprint in reviewed]
            forgiven.update(dict.fromkeys(covered, entry.id))
    derivations = _follow_the_body(comparison, forgiven) if forgiven and "effects.script" in comparison.classes else []
    accepted = len(forgiven) == len(comparison.differences)
    return CellResult(
        info.id,
        Verdict.ACCEPTED if accepted else Verdict.FAIL,
        classes=comparison.classes,
        entries=tuple(dict.fromkeys(forgiven.values())),
        differences=tuple(d._replace(forgiven_by=forgiven.get(n)) for n, d in enumerate(comparison.differences)),
        difference_count=comparison.total,
        notes=tuple(derivations if accepted else refusals + derivations),
        body_weight=info.body_weight,
    )


def _check(entry: Entry, name: str, info: CellInfo, comparison: Comparison) -> tuple[str, ...] | None:
    """Raises `Refused` unless the entry holds for this class. Gives the fingerprints that it is held to, if any."""
    if entry.kind == "improvement" and weight(name, info.body_weight) >= CRITICAL:
        raise Refused(f"it is critical in the family {info.family}; use `kind: breaking` with a changelog line")
    if entry.kind == "additive":
        if name not in comparison.golden or name not in comparison.candidate:
            raise Refused("it is not there on both sides")
        growth.prove(entry, name, comparison.golden, comparison.candidate)
    if entry.transform:
        if name not in comparison.golden or name not in comparison.candidate:
            raise Refused("a transform needs it on both sides")
        left = compare(_transformed(comparison.golden[name], entry), _transformed(comparison.candidate[name], entry))
        if left.differences:
            first = left.differences[0]
            place = f"{first.path} line {first.line}".strip() if first.line else first.path or "its value"
            raise Refused(f"after the transform, {place} still differs: {first.golden!r} -> {first.candidate!r}")
    if entry.change is None:
        return None
    reviewed = entry.change.get(info.id, ())
    if not reviewed or not set(reviewed) <= {difference.fingerprint for difference in comparison.differences}:
        raise Refused(
            "the cell has changed since its differences were reviewed; review it again, or if that is noise, run "
            "`shadow learn --write` with a --bin for each side"
        )
    return reviewed


def _transformed(value: Json, entry: Entry) -> Capture:
    def rewritten(item: Json) -> Json:
        if isinstance(item, str):
            for regex, replacement in entry.transform:
                item = compiled(regex).sub(replacement, item)
            return item
        if isinstance(item, list):
            return [rewritten(each) for each in item]
        is_open = isinstance(item, dict) and not is_sealed(item)
        return {key: rewritten(each) for key, each in item.items()} if is_open else item

    return Capture(body=rewritten(value))


def _follow_the_body(comparison: Comparison, forgiven: dict[int, str]) -> list[str]:
    numbered = list(enumerate(comparison.differences))
    of_body = [forgiven.get(n) for n, difference in numbered if difference.class_ == "body"]
    figures = [n for n, difference in numbered if difference.class_ == "effects.script" and n not in forgiven]
    if not figures or not of_body or not all(of_body):
        return []
    try:
        proved = derived.prove(comparison.golden, comparison.candidate)
    except Refused as why:
        return [f"effects.script does not follow the body: {why}"]
    if proved:
        forgiven.update(dict.fromkeys(figures, str(of_body[0])))
    return [f'derived from the body (entry "{of_body[0]}"): {line}' for line in proved]
