"""`mutation.json`, and the same findings for a terminal."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress

from shadow_oracle.disk import replace_file
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.words import plural, visible
from shadow_oracle.mutate.findings import CellFinding, Findings, MutantFinding
from shadow_oracle.mutate.regressions import RETAINED_BY
from shadow_oracle.mutate.trial import Blind
from shadow_oracle.report.wording import side_name
from shadow_oracle.store.recording import is_recording

NAME = "mutation.json"
DEFAULT_DIRECTORY = ".shadow/mutation"
_CELLS_SHOWN = 50
_WORDS = {"blind": "FAIL", "broken": "FAIL", "incomplete": "INCOMPLETE", "gap": "GAP"}
_TALLY = {"allowed": "blind within the budget"}

Paint = Callable[[str, str], str]


def result_writer(out: str) -> Callable[[Findings], None]:
    """An earlier run's result is taken away first, so that an error leaves none."""
    if is_recording(out) or (os.path.lexists(out) and not os.path.isdir(out)):
        raise ShadowError(f"{out} is a {'recording' if os.path.isdir(out) else 'file'}; --out names a report directory")
    path = os.path.join(out, NAME)
    with suppress(FileNotFoundError):
        os.unlink(path)
    return lambda findings: replace_file(path, exactjson.to_bytes(exactjson.pretty(findings.as_json()) + "\n"))


def lines(findings: Findings, out: str, paint: Paint) -> Iterator[str]:
    listed = sorted((cell for cell in findings.cells if cell.state in _WORDS), key=lambda c: _WORDS[c.state] != "FAIL")
    for cell in listed[:_CELLS_SHOWN]:
        yield f"{paint(_WORDS[cell.state], _WORDS[cell.state])} {visible(cell.id)}"
        yield from (f"  {visible(line)}" for line in _account(cell))
    if len(listed) > _CELLS_SHOWN:
        yield f"… and {plural(len(listed) - _CELLS_SHOWN, 'more cell')}"
    for mutant in findings.mutants:
        yield from _mutant_lines(mutant, paint)
    yield from (f"{paint('FAIL', 'FAIL')} budget: {visible(overrun)}" for overrun in findings.overruns)
    yield from map(visible, _narrow_places(findings))
    yield from map(visible, findings.notes)
    if findings.selection:
        yield "Only part of the corpus was selected: {selected} of {corpus} cells.".format(**findings.selection)
    totals, partly = findings.totals, findings.proven_with_blind_places
    counts = {"proven": totals.pop("proven") - partly, "proven with blind places": partly, **totals}
    tally = ", ".join(f"{count} {_TALLY.get(state, state)}" for state, count in counts.items() if count)
    mutations = plural(sum(cell.proof.mutations for cell in findings.cells), "mutation")
    summary = f"{plural(len(findings.cells), 'cell')}: {tally}    {mutations}    golden {side_name(findings.golden)}"
    yield f"{paint(findings.verdict, findings.verdict)} {summary} -> {visible(os.path.join(out, NAME))}"
    if any(cell.state == "blind" and not cell.detail for cell in findings.cells):
        yield "Narrow the rule, or hold the entry to its `change`. To allow a blind class, name it in budget.yaml."


def _culprit(place: Blind) -> str:
    return "the judge itself; please report this" if place.source == "judge" else f'{place.source} "{place.by}"'


def _account(cell: CellFinding) -> Iterator[str]:
    if cell.detail:
        yield cell.detail
        return
    for name in cell.proof.unproven:
        culprits = dict.fromkeys(_culprit(place) for place in cell.proof.blind if place.class_ == name)
        yield f"{name} is wholly blind: swallowed by {listing(culprits)}"


def _mutant_lines(mutant: MutantFinding, paint: Paint) -> Iterator[str]:
    word = "FAIL" if mutant.green else "INCOMPLETE" if mutant.unjudged else "PASS"
    yield f"{paint(word, word)} mutant {visible(mutant.name)}: {plural(len(mutant.red), 'cell')} red"
    yield from (visible(f"  {cell_id} stayed green: {why}") for cell_id, why in mutant.green.items())
    yield from (visible(f"  {cell_id} was not judged: {why}") for cell_id, why in mutant.unjudged.items())


def _narrow_places(findings: Findings) -> Iterator[str]:
    by_culprit: dict[str, list[tuple[str, Blind]]] = {}
    for cell in findings.cells:
        for place in cell.proof.blind:
            if place.class_ in cell.proof.proven:
                by_culprit.setdefault(_culprit(place), []).append((cell.id, place))
    if by_culprit:
        yield "Blind places in classes that can still go red:"
    for culprit, found in sorted(by_culprit.items()):
        cell_id, place = found[0]
        where = " ".join(
            filter(None, (cell_id, place.class_, place.path, (f"line {place.line}" if place.line else "")))
        )
        yield f"  {culprit}: {where}" + (f", and {len(found) - 1} more" if len(found) > 1 else "")
        if missed := sorted({place.mutation for _, place in found} & RETAINED_BY.keys()):
            yield "    it lets through: " + "; ".join(f"{kind} (`{RETAINED_BY[kind]}` would not)" for kind in missed)
