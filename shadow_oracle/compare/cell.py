"""The verdict on one cell that ran on both sides: what differs, and which entry forgives each difference."""

from collections.abc import Sequence

from shadow_oracle.compare import derived, growth, rewrites
from shadow_oracle.compare.align import ALIGNMENTS
from shadow_oracle.compare.differ import Comparison, compare
from shadow_oracle.compare.growth import Refused
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import same
from shadow_oracle.model.observations import CRITICAL, weight
from shadow_oracle.model.register import Entry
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
    partners: list[str] = []
    refusals = _apply(entries, info, comparison, forgiven, partners)
    derivations = []
    if forgiven and (followed := _length_follows_the_body(comparison, forgiven)):
        derivations.append(followed)
        # The length is settled, and must not keep an entry from forgiving the other headers.
        headers = {**comparison.candidate["headers"], "content-length": comparison.golden["headers"]["content-length"]}
        settled = comparison._replace(candidate={**comparison.candidate, "headers": headers})
        refusals = _apply(entries, info, settled, forgiven, partners)
    if forgiven and "effects.script" in comparison.classes:
        derivations += _follow_the_body(comparison, forgiven)
    accepted = len(forgiven) == len(comparison.differences)
    return CellResult(
        info.id,
        Verdict.ACCEPTED if accepted else Verdict.FAIL,
        classes=comparison.classes,
        entries=tuple(dict.fromkeys([*forgiven.values(), *partners])),
        differences=tuple(d._replace(forgiven_by=forgiven.get(n)) for n, d in enumerate(comparison.differences)),
        difference_count=comparison.total,
        notes=tuple(derivations if accepted else refusals + derivations),
        body_weight=info.body_weight,
    )


def _unforgiven(name: str, comparison: Comparison, forgiven: dict[int, str]) -> list[int]:
    return [n for n, found in enumerate(comparison.differences) if found.class_ == name and n not in forgiven]


def _apply(
    entries: Sequence[Entry], info: CellInfo, comparison: Comparison, forgiven: dict[int, str], partners: list[str]
) -> list[str]:
    """Adds to `forgiven`, and to `partners` the entries that only helped another. Gives the entries' refusals."""
    refusals: list[tuple[str, str]] = []
    for entry in entries:
        for name in comparison.classes:
            if not entry.claims(name) or not (open_ones := _unforgiven(name, comparison, forgiven)):
                continue
            try:
                reviewed = _check(entry, name, info, comparison)
            except Refused as why:
                refusals.append((name, f'entry "{entry.id}" does not forgive {name}: {why}'))
                continue
            covered = [n for n in open_ones if reviewed is None or comparison.differences[n].fingerprint in reviewed]
            forgiven.update(dict.fromkeys(covered, entry.id))
    for name in dict(refusals):
        open_ones = _unforgiven(name, comparison, forgiven)
        if open_ones and (together := _rewriting_together(entries, name, info, comparison)):
            forgiven.update(dict.fromkeys(open_ones, together[0]))
            partners += together[1:]
    return [refusal for name, refusal in refusals if _unforgiven(name, comparison, forgiven)]


def _is_too_light(entry: Entry, name: str, info: CellInfo) -> bool:
    return entry.kind == "improvement" and weight(name, info.body_weight) >= CRITICAL


def _rewriting_together(entries: Sequence[Entry], name: str, info: CellInfo, comparison: Comparison) -> list[str]:
    """Two agreed changes may meet in one text. Gives the entries whose rewrites together leave no difference."""
    if name not in comparison.golden or name not in comparison.candidate:
        return []
    pair, used = (comparison.golden[name], comparison.candidate[name]), []
    for entry in entries:
        is_plain_rewrite = entry.rewrites and entry.kind != "additive" and entry.change is None
        if is_plain_rewrite and entry.claims(name) and not _is_too_light(entry, name, info):
            before, pair = pair, rewrites.rewritten(entry, name, pair)
            used += [] if all(map(same, before, pair)) else [entry.id]
    return used if len(used) > 1 and not _remaining(pair).differences else []


def _remaining(pair: rewrites.Pair) -> Comparison:
    return compare(Capture(body=pair[0]), Capture(body=pair[1]))


def _check(entry: Entry, name: str, info: CellInfo, comparison: Comparison) -> tuple[str, ...] | None:
    """Raises `Refused` unless the entry holds for this class. Gives the fingerprints that it is held to, if any."""
    if _is_too_light(entry, name, info):
        raise Refused(f"it is critical in the family {info.family}; use `kind: breaking` with a changelog line")
    if entry.kind == "additive":
        if name not in comparison.golden or name not in comparison.candidate:
            raise Refused("it is not there on both sides")
        golden, candidate = dict(comparison.golden), dict(comparison.candidate)
        for each in golden.keys() & candidate.keys() if entry.rewrites else ():
            golden[each], candidate[each] = rewrites.rewritten(entry, each, (golden[each], candidate[each]))
        if not entry.rewrites or not same(golden[name], candidate[name]):
            growth.prove(entry, name, golden, candidate)
    elif entry.rewrites:
        if name not in comparison.golden or name not in comparison.candidate:
            raise Refused("a transform needs it on both sides")
        left = _remaining(rewrites.rewritten(entry, name, (comparison.golden[name], comparison.candidate[name])))
        if left.differences:
            first = left.differences[0]
            place = f"{first.path} line {first.line}".strip() if first.line else first.path or "its value"
            rewrite = "the transform" if entry.transform else "its changes of headers"
            raise Refused(f"after {rewrite}, {place} still differs: {first.golden!r} -> {first.candidate!r}")
    if entry.change is None:
        return None
    reviewed = entry.change.get(info.id, ())
    if not reviewed or not set(reviewed) <= {difference.fingerprint for difference in comparison.differences}:
        raise Refused(
            "the cell has changed since its differences were reviewed; review it again, or if that is noise, run "
            "`shadow learn --write` with a --bin for each side"
        )
    return reviewed


def _forgiver_of_the_body(comparison: Comparison, forgiven: dict[int, str]) -> str | None:
    """None unless the body differs, and all of that is forgiven."""
    of_body = [forgiven.get(n) for n, difference in enumerate(comparison.differences) if difference.class_ == "body"]
    return of_body[0] if of_body and all(of_body) else None


def _length_follows_the_body(comparison: Comparison, forgiven: dict[int, str]) -> str | None:
    open_ones = _unforgiven("headers", comparison, forgiven)
    lengths = [n for n in open_ones if comparison.differences[n].path.lstrip("/") == "content-length"]
    entry_id = _forgiver_of_the_body(comparison, forgiven) if lengths else None
    if entry_id is None or not (proved := derived.prove_content_length(comparison.golden, comparison.candidate)):
        return None
    forgiven.update(dict.fromkeys(lengths, entry_id))
    return f'derived from the body (entry "{entry_id}"): {proved}'


def _follow_the_body(comparison: Comparison, forgiven: dict[int, str]) -> list[str]:
    figures = _unforgiven("effects.script", comparison, forgiven)
    if not figures or (entry_id := _forgiver_of_the_body(comparison, forgiven)) is None:
        return []
    try:
        proved = derived.prove(comparison.golden, comparison.candidate)
    except Refused as why:
        return [f"effects.script does not follow the body: {why}"]
    if proved:
        forgiven.update(dict.fromkeys(figures, entry_id))
    return [f'derived from the body (entry "{entry_id}"): {line}' for line in proved]
