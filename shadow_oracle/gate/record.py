"""Runs cells and writes what they did as a recording.

The workers that run the cells also apply the rules and write each cell's files, so this process only collects a row for
each. All of that goes into a staging folder, which replaces the destination only when it is whole.

With `--update`, only the cells that are missing or whose inputs have changed are run, and the others are carried over
from the earlier recording. That is sound only for the same code, which is checked first.
"""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache, partial
from typing import Any, NamedTuple

from shadow_oracle.builds.identity import code_of
from shadow_oracle.builds.variables import host_triple
from shadow_oracle.config import revision
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.checkout import Layouts
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.gate.sharing import is_harmless, make_shareable
from shadow_oracle.model import observations, patterns, remarks
from shadow_oracle.model.capture import MISSED_EXPECT, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.code import Code, Identity, doubt_of_sameness
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS, ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.recorded import Row
from shadow_oracle.model.rule import OWN_NAME_RULE
from shadow_oracle.model.selection import Selection
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording, recordings_in
from shadow_oracle.store.writer import RecordingWriter

Progress = Callable[[str, int, int], None]  # what is being done, cells done, cells in all
_Probe = tuple[str | None, str]  # its service and its name


class RecordResult(NamedTuple):
    path: str
    binary: str
    sha256: str
    recorded: tuple[str, ...]
    broken: Mapping[str, str]  # cell id -> why
    unrunnable: Mapping[str, str]  # those that no gap names
    gaps: Mapping[str, str]
    warnings: tuple[str, ...] = ()  # of cells that may check less than they seem to

    @property
    def exit_code(self) -> int:
        return EXIT_FAIL if self.broken else EXIT_INCOMPLETE if self.unrunnable else EXIT_PASS


class RecordOptions(NamedTuple):
    selection: Selection = Selection()
    jobs: int | None = None
    force: bool = False
    update: bool = False
    repeat: int = 1
    as_candidate: bool = False  # `expect` binds only a golden
    progress: Progress | None = None
    is_disposable: bool = False  # one side of one replay, which the next replaces
    reuses_outcomes: bool = False  # those that are kept with the build of a revision


def selected_cells(product: Product, selection: Selection) -> list[Cell]:
    picked = {info.id for info in selection.pick([cell.info for cell in product.cells])}
    return [cell for cell in product.cells if cell.id in picked]


def default_destination(product: Product, binary: Binary) -> str:
    """A golden that was promoted holds this binary in a folder with an earlier one's name."""
    if not os.path.exists(named := golden_path(product, binary.name)):
        for path in recordings_in(os.path.join(product.settings.data, "golden")):
            with suppress(ShadowError):
                meta = open_recording(path, to_mend=True).meta
                is_promoted = any(step.get("action") == "promote" for step in meta.get("provenance", ()))
                if is_promoted and (meta.get("binary") == binary.name or meta.get("binary_sha256") == binary.sha256):
                    return path
    return named


def golden_path(product: Product, binary_name: str) -> str:
    name = re.sub(r"[^\w.+-]", "_", os.path.basename(binary_name)).lstrip(".") or "golden"
    return os.path.join(product.settings.data, "golden", name)


def provenance_step(action: str, data: str | None, **facts: Json) -> dict[str, Json]:
    """One line of a recording's history."""
    at = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    harness = {"harness_rev": revision.harness_rev(data)} if data else {}
    return {"action": action, "at": at, **harness, "tool_digest": revision.tool_digest(), **facts}


def own_rule_ids(product: Product) -> list[str]:
    return [rule.id for rule in product.rules.own if not rule.shipped and rule.id != OWN_NAME_RULE]


def record(
    product: Product, binary: Binary, out: str, options: RecordOptions, cells: Sequence[Cell] | None = None
) -> RecordResult:
    """`cells`, when given, stands in for the options' selection."""
    cells = selected_cells(product, options.selection) if cells is None else cells
    digests, layouts = InputDigests(product), Layouts(product)
    origin = cache(partial(_origin, product, binary, options))
    with RecordingWriter(out, replace=options.force or options.update) as writer:
        writer.is_disposable = options.is_disposable
        earlier = open_recording(out, to_mend=True) if options.update else None
        doubts = _check_update(earlier, Identity(binary.name, binary.sha256, origin().code)) if earlier else ()
        binary = masked_like(earlier, binary)
        if earlier is not None and options.selection.as_json() is None:
            cells = [cell for cell in cells if _is_missing(earlier, cell, digests, layouts)]
        rows, silent_here, harmless = _run(product, binary, cells, options, writer, digests, meanwhile=origin)
        code, step = origin()
        result = _summary(product, binary, out, [rows[cell.id] for cell in cells], options.as_candidate)
        silent = sorted(silent_here) if len(cells) == len(product.cells) else []
        result = result._replace(warnings=(*result.warnings, *remarks.silent_probe_warnings(silent), *doubts))
        result = result._replace(warnings=(*binary.notes, *result.warnings))
        if cells and not result.recorded and not options.is_disposable and _holds_captures(out):
            kept = f"No cell could be recorded, so the recording in {out} was left as it was."
            return result._replace(warnings=(*result.warnings, kept))
        corpus = {cell.id: cell.info for cell in product.cells}
        if earlier and not cells and not earlier.needs_mending and corpus == earlier.corpus:
            return result
        rows = layouts.noted(cells, rows)
        history = [{**step, "cells": len(cells)}]
        if earlier is not None:
            history = [*earlier.meta.get("provenance", ()), *history]
            for cell_id, row in earlier.rows.items():
                # A cell that has left the corpus stays owed until the golden is recorded anew.
                if cell_id not in rows and (cell_id in corpus or row.state == "PASS"):
                    writer.carry_over(earlier, cell_id)
                    rows[cell_id] = row
                    corpus.setdefault(cell_id, earlier.corpus[cell_id])
        meta = {
            "binary": binary.name,
            "version": binary.version or (earlier.meta.get("version") if earlier else None),
            "binary_sha256": binary.sha256,
            "code": code._asdict(),
            "observations": _oldest_observations(earlier, len(cells) < len(rows)),
            **_pin(binary, earlier),
            **_revision(binary),
            "masks_own_folders": binary.folders is not None,
            **{key: step[key] for key in ("harness_rev", "tool_digest", "host_triple", "at")},
            "rules": own_rule_ids(product),
            **({"silent_probes": silent} if silent else {}),
            "provenance": history,
        }
        ran = {cell.id: rows[cell.id] for cell in cells}
        if not options.is_disposable:
            # Format 1 kept live tokens in raw/, so the cells that it hands on are searched too.
            unsearched = rows if earlier and earlier.meta["format"] == 1 else ran
            rows |= make_shareable(product, writer, unsearched, options.jobs, harmless)
        writer.finish(meta, corpus.values(), rows, earlier, ran)
    return result


class _Origin(NamedTuple):
    code: Code
    step: dict[str, Json]  # for the recording's history


def _origin(product: Product, binary: Binary, options: RecordOptions) -> _Origin:
    facts = {"binary_sha256": binary.sha256, "host_triple": host_triple(), "selection": options.selection.as_json()}
    action = "update" if options.update else "record"
    return _Origin(code_of(binary), provenance_step(action, product.settings.data, **facts))


def masked_like(golden: Recording | None, binary: Binary) -> Binary:
    """A golden that holds its own folders as they were printed can be compared only with a side that does too."""
    if golden is None or golden.meta.get("masks_own_folders"):
        return binary
    return binary._replace(folders=None)


def _revision(binary: Binary) -> dict[str, Json]:
    """A revision's name is not that of a program, so reports need its command, without the folders of this build."""
    if binary.revision is None:
        return {}
    words = [os.path.basename(word) if os.path.isabs(word) else word for word in binary.command]
    commit = {} if binary.revision.is_edited else {"commit": binary.revision.commit}
    return {**commit, "program": " ".join(map(shell_word, words))}


def _pin(binary: Binary, earlier: Recording | None) -> dict[str, Json]:
    """Ties the binary to the pinned download that held it, so that `replay` can check it offline."""
    if binary.download_sha256:
        return {"pin": {"download_sha256": binary.download_sha256, "binary_sha256": binary.sha256}}
    return {"pin": earlier.meta["pin"]} if earlier and "pin" in earlier.meta else {}


def _check_update(earlier: Recording, now: Identity) -> tuple[str, ...]:
    """Cells from another build would make its bugs golden. Gives a warning where that cannot be ruled out."""
    earlier.require_writable()
    if (then := Identity.of(earlier.meta)).differs_from(now):
        raise ShadowError(
            f"{earlier.path} was recorded from {then}, not from {now}; "
            "--update needs the same binary, and --force records anew"
        )
    return tuple(filter(None, [doubt_of_sameness(then, now, "--update")]))


def _holds_captures(out: str) -> bool:
    try:
        return any(row.has_capture for row in open_recording(out).rows.values())
    except ShadowError:
        return False


def _oldest_observations(earlier: Recording | None, keeps_cells: bool) -> int:
    return earlier.observations_version if earlier is not None and keeps_cells else observations.VERSION


def _is_missing(recording: Recording, cell: Cell, digests: InputDigests, layouts: Layouts) -> bool:
    row = recording.rows.get(cell.id)
    if row is None or row.state != "PASS" or row.inputs != str(digests.of(cell)) or layouts.moved(cell, row):
        return True
    return not os.path.exists(recording.file(cell.id))


def _run(
    product: Product,
    binary: Binary,
    cells: Sequence[Cell],
    options: RecordOptions,
    writer: RecordingWriter,
    digests: InputDigests,
    meanwhile: Callable[[], object],
) -> tuple[dict[str, Row], set[str], set[str]]:
    """The rows, the probes that saw nothing in any cell of their service, and the cells known to hide no token.

    `meanwhile` is called once the workers are busy, since this process would otherwise only wait.
    """

    def store(cell: Cell, outcome: Outcome) -> tuple[tuple[Any, ...], list[tuple[_Probe, bool]], bool]:
        row = Row(
            cell.id, outcome.state, outcome.reason, outcome.detail, str(digests.of(cell)), remarks=outcome.remarks
        )
        if (raw := outcome.capture) is None:
            return tuple(row), [], False
        row = writer.write_cell(row, raw, stored := normalized(product, cell, raw), cell.options.expect)
        readings = [((cell.service, name), bool(raw.effects[name])) for name in raw.probes]
        hides_no_token = not options.is_disposable and is_harmless(product, cell, raw, stored)
        return tuple(row), readings, hides_no_token  # a Row pickles slowly

    rows: dict[str, Row] = {}
    probes: dict[_Probe, bool] = {}
    harmless: set[str] = set()
    alike: dict[tuple[Any, ...], tuple[Any, ...]] = {}
    run_them = run_cells
    if options.reuses_outcomes and binary.revision is not None:
        from shadow_oracle.gate.kept import run_or_reuse as run_them
    with closing(run_them(product, binary, cells, options.jobs, store)) as results:
        for fields, readings, hides_no_token in results:
            if not rows:
                meanwhile()
            cell_id, state, reason, detail, inputs, checksum, *listed = fields
            # Most rows are alike in these, and one copy for all spares much memory.
            state, *listed = alike.setdefault(key := (state, *listed), key)
            row = Row(cell_id, state, reason, detail, inputs, checksum, *listed)
            rows[row.id] = row
            if hides_no_token:
                harmless.add(row.id)
            for probe, spoke in readings:
                probes[probe] = spoke or probes.get(probe, False)
            if options.progress:
                options.progress(f"recording {binary.name}", len(rows), len(cells))
    if len(rows) != len(cells):
        raise ShadowError(f"{len(cells)} cells were started but {len(rows)} reported back; nothing was stored")
    if any(rule.retains("randomness") for rule in product.rules.own):
        from shadow_oracle.gate.constant_ids import with_caution, with_constant_ids

        rows |= with_caution(product, binary, cells, rows)
        for cell, raw in with_constant_ids(product, binary, cells, rows, writer.read_raw, options.jobs):
            writer.discard_cell(cell.id)
            rows[cell.id] = writer.write_cell(rows[cell.id], raw, normalized(product, cell, raw), cell.options.expect)
    for run in range(2, options.repeat + 1):
        if run == 2:
            time.sleep(1)  # or a clock that counts whole seconds could look steady
        _confirm(product, binary, [cell for cell in cells if rows[cell.id].has_capture], options, writer, rows)
    return rows, {name for (_, name), spoke in probes.items() if not spoke}, harmless


def _confirm(
    product: Product,
    binary: Binary,
    cells: Sequence[Cell],
    options: RecordOptions,
    writer: RecordingWriter,
    rows: dict[str, Row],
) -> None:
    """Run the cells again. One that does not do the same is unstable, and its first run is not kept."""
    from shadow_oracle.compare.differ import compare
    from shadow_oracle.report.wording import one_line

    def disagreement(cell: Cell, again: Outcome) -> Row | None:
        if again.capture is None:
            return Row(cell.id, again.state, again.reason, again.detail, rows[cell.id].inputs)
        first = writer.read_cell(cell.id)
        measured = {**writer.read_raw(cell.id).measured, **again.capture.measured}  # with its constant ids
        found = compare(first, normalized(product, cell, again.capture._replace(measured=measured))).differences
        if changed := [difference for difference in found if difference.class_ != "reference"]:
            detail = f"two runs of one binary differ: {one_line(changed[0])}; try `shadow learn`"
            return Row(cell.id, "SKIP", "unstable", detail, rows[cell.id].inputs)
        return None

    for row in list(run_cells(product, binary, cells, options.jobs, disagreement)):
        if row is not None:
            writer.discard_cell(row.id)
            rows[row.id] = row


def named_gaps(product: Product) -> set[tuple[str, str]]:
    """Each cell that may go unrun, with the reason that is allowed."""
    ids = {cell.id: None for cell in product.cells}
    return {(cell_id, gap.reason) for gap in product.register.gaps for cell_id in patterns.matching(gap.cells, ids)}


def _summary(product: Product, binary: Binary, out: str, rows: Sequence[Row], as_candidate: bool) -> RecordResult:
    named = named_gaps(product)
    recorded: list[str] = []
    broken: dict[str, str] = {}
    unrunnable: dict[str, str] = {}
    gaps: dict[str, str] = {}
    for row in rows:
        if row.state == "PASS" or (as_candidate and row.reason == MISSED_EXPECT):
            recorded.append(row.id)
        elif row.state == "FAIL":
            broken[row.id] = row.detail
        else:
            (gaps if (row.id, row.reason) in named else unrunnable)[row.id] = f"{row.reason}: {row.detail}"
    warnings = (*remarks.warnings(rows, remarks.Kind.BYPASS), *remarks.warnings(rows, remarks.Kind.CAUTION))
    return RecordResult(out, binary.name, binary.sha256, tuple(recorded), broken, unrunnable, gaps, warnings)
