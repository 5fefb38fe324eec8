"""`shadow promote`: after a passing gate, the candidate becomes the golden.

The new golden is the very recording that was judged, and never a second run. The entries that forgave its differences
are retired, since against the new golden they could only forgive a change that nobody has reviewed. What else
described the old golden moves with it: an `expect.status` that was accepted to change, and the owed baseline.

Every edit is worked out before anything is written, so that a refusal leaves all as it was.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config import editing, locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.product import load_product
from shadow_oracle.config.registers import BASELINE
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.disk import locked, replace_file
from shadow_oracle.gate import trust
from shadow_oracle.gate.judging import JudgeOptions, diff
from shadow_oracle.gate.record import RecordOptions, golden_path, provenance_step, record
from shadow_oracle.gate.replay import default_golden
from shadow_oracle.gate.sharing import make_shareable
from shadow_oracle.model import expectation, patterns, tsv
from shadow_oracle.model.capture import MISSED_EXPECT
from shadow_oracle.model.cell import Product
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.register import Entry, Gap
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.text import decode_file
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording, is_recording
from shadow_oracle.store.writer import RecordingWriter

Edits = dict[str, bytes]  # path -> its next content


class Promoted(NamedTuple):
    path: str
    cells: int
    entries: Sequence[Entry]  # those that were retired
    gaps: Sequence[Gap]
    edited: Sequence[str]  # the paths of the data files that changed
    notes: Sequence[str]


def destination(product: Product, golden: str | None) -> str | None:
    """The recording to replace. None if there is none yet, and the candidate's name is to give one."""
    if golden is not None and golden not in product.settings.binaries and is_recording(golden):
        return golden
    stored = default_golden(product)
    if golden is not None and stored is not None:
        raise ShadowError(
            f"--golden names a binary, but the golden to replace is {stored}; leave --golden out to judge against it"
        )
    return stored


def promote(product: Product, report: Report, given: str, path: str | None, version: str | None) -> Promoted:
    """`report` is of a gate that passed over the whole corpus, and `given` is its candidate as the user named it."""
    data, candidate = product.settings.data, open_recording(report.candidate.recording)
    candidate.require_writable()
    path = path or nodes.shown_path(golden_path(product, report.candidate.binary))
    with locked(data):
        entries, gaps = _no_longer_needed(product, report, candidate)
        edits = {
            **_without(locate.find(data, "accepted-differences"), product.register.entries, entries),
            **_without(locate.find(data, "accepted-gaps"), product.register.gaps, gaps),
            **_baseline_of_today(product),
            **(expecting := _expecting_new_statuses(product, candidate)),
        }
        before = {cell.id: cell.options.expect for cell in product.cells}
        if expecting:
            texts = {name: decode_file(content) for name, content in expecting.items()}
            product = product._replace(cells=CellReader(product.settings).read_all(texts))
        step = provenance_step("promote", data, **_facts(report, entries))
        meta = {**candidate.meta, "provenance": [*candidate.meta.get("provenance", ()), step]}
        unmet = _store(product, before, candidate, path, {**meta, "version": version or meta.get("version")})
        for name, content in edits.items():
            replace_file(name, content) if content else os.unlink(name)
    product = load_product(data, product.settings.root)
    notes = [*_record_against_itself(product, given, path), *_notes(product, report, open_recording(path), unmet)]
    return Promoted(path, len(candidate.rows), entries, gaps, list(map(nodes.shown_path, edits)), notes)


def _no_longer_needed(product: Product, report: Report, candidate: Recording) -> tuple[list[Entry], list[Gap]]:
    """A cell's own reference stays what it was, and so does an entry that forgives a difference from it.

    An accepted cost goes though none was measured, or the next release could take as many times more again.
    """
    used = {name for result in report.cells if result.verdict is Verdict.ACCEPTED for name in result.entries}
    used |= {entry.id for entry in product.register.entries if entry.cost and entry.expected_cells}
    used -= {each.forgiven_by for result in report.cells for each in result.differences if each.class_ == "reference"}
    used |= {entry.id for entry in product.register.entries if entry.cost}  # or its ratio would be allowed again
    excused = {name for result in report.cells if result.verdict is Verdict.GAP for name in result.entries}
    unrun = [cell.id for cell in product.cells if not ((row := candidate.rows.get(cell.id)) and row.has_capture)]
    return (
        [entry for entry in product.register.entries if entry.id in used],
        [gap for gap in product.register.gaps if gap.id in excused and not patterns.matching(gap.cells, unrun)],
    )


def _without(path: str | None, listed: Sequence[Entry | Gap], retired: Sequence[Entry | Gap]) -> Edits:
    if path is None or not retired:
        return {}
    content = editing.without_items(path, {n for n, item in enumerate(listed) if item in retired})
    if content is None:
        raise ShadowError(
            f"{nodes.shown_path(path)}: {listing(item.id for item in retired)} cannot be taken out without changing "
            "the rest, so nothing was promoted; write out the aliases that refer to them"
        )
    return {path: content}


def _baseline_of_today(product: Product) -> Edits:
    """The gate passed, so each owed cell that has left the corpus was accepted to."""
    if not (gone := set(product.register.owed) - {cell.id for cell in product.cells}):
        return {}
    path = os.path.join(product.settings.data, BASELINE)
    kept = [line for line in nodes.read_text(path).split("\n") if tsv.unescape(line.strip()) not in gone]
    return {path: "\n".join(kept).encode() if len(gone) < len(product.register.owed) else b""}


def _expecting_new_statuses(product: Product, candidate: Recording) -> Edits:
    """For the cells that spell out an `expect.status` of their own, which the candidate was accepted to change."""
    missed = [row.id for row in candidate.rows.values() if row.reason == MISSED_EXPECT]
    captures = {cell_id: capture for cell_id in missed if (capture := candidate.capture(cell_id))}
    edits = {}
    for path in locate.find_all(product.settings.data, "cells") if captures else ():
        content = AnyJson().read(nodes.read_file(path))
        top, written = ((), content) if isinstance(content, list) else (("cells",), (content or {}).get("cells") or [])
        statuses = {
            (*top, position, "expect", "status"): capture.status
            for position, cell in enumerate(written)
            if (capture := captures.get(str(cell.get("id")))) and "status" in (cell.get("expect") or ())
            if expectation.missed({"status": cell["expect"]["status"]}, capture)
        }
        if statuses and (edited := editing.with_values(path, statuses)):
            edits[path] = edited
    return edits


def _store(
    product: Product, expected: Mapping[str, Json], candidate: Recording, path: str, meta: Mapping[str, Json]
) -> dict[str, str]:
    """`expected` is each cell's `expect` as it was. Gives the cells that still miss theirs, and how."""
    digests, rows, unmet = InputDigests(product), {}, {}
    with RecordingWriter(path, replace=True) as writer:
        for cell in product.cells:
            if (row := candidate.rows.get(cell.id)) is None:
                continue
            rows[cell.id] = row = row._replace(inputs=str(digests.of(cell)))
            if not row.has_capture or (capture := candidate.capture(cell.id)) is None:
                continue
            raw, expect = candidate.raw(cell.id), cell.options.expect
            if row.state != "PASS" and (expect == expected[cell.id] or expectation.missed(expect, raw or capture)):
                unmet[cell.id] = row.detail
            capture = capture._replace(counts=dict(row.counts))
            rows[cell.id] = writer.write_cell(Row(cell.id, "PASS", "", "", *row[4:]), raw, capture, expect)
        writer.finish(meta, [cell.info for cell in product.cells], make_shareable(product, writer, rows, None))
    return unmet


def _record_against_itself(product: Product, given: str, path: str) -> Iterator[str]:
    """A cell that runs the golden's binary ran the old one, and must now show what the new one does with its own."""
    if not (ids := [cell.id for cell in product.cells if cell.runs_golden]):
        return
    if is_recording(given):
        yield f"The old golden's binary ran in {listing(ids)}. Record those again with `shadow record --update --cell`."
        return
    options = RecordOptions(Selection(tuple(ids)), update=True)
    record(product, resolve_binary(product.settings, given), path, options)
    yield f"Recorded again, with the new golden in the old one's place: {listing(ids)}."


def _facts(report: Report, retired: Sequence[Entry]) -> Mapping[str, Json]:
    old = report.golden
    kept = ("id", "kind", "rationale", "changelog", "by")
    return {
        "replaced": old and {"binary": old.binary, "version": old.version, "binary_sha256": old.sha256},
        "retired": [{key: getattr(entry, key) for key in kept if getattr(entry, key)} for entry in retired],
    }


def _notes(product: Product, report: Report, golden: Recording, unmet: Mapping[str, str]) -> Iterator[str]:
    """What is left for the user, and what the next `replay` would refuse."""
    if unseen := [r.id for r in report.cells if r.verdict is Verdict.GAP and r.id in golden.rows and golden.owes(r.id)]:
        yield f"The old golden lacked {listing(unseen)}. What the candidate did there is now the golden, uncompared."
    if unmet:
        yield (
            f"The new golden misses the `expect` of {listing(unmet)} ({next(iter(unmet.values()))}). Replays work as "
            "it is. Correct that, then run `shadow record --update` with the new golden's binary."
        )
    if idle := [entry.id for entry in product.register.entries if entry.id in report.stale]:
        yield f"Kept, though they forgave nothing and could forgive a later change unseen: {listing(idle)}."
    try:
        trust.check_golden(product.settings, golden)
    except ShadowError as problem:
        yield f"Before the next replay: {problem}."
    again = diff(golden, golden, product.register, JudgeOptions(allow_skew=True))
    if left := [result.id for result in again.cells if result.verdict in (Verdict.FAIL, Verdict.INCOMPLETE)]:
        yield f"Against itself the new golden does not pass in {listing(left)}. `shadow replay` will say why."
