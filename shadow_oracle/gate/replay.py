"""The gate: a golden and a candidate, each a recording or a binary, judged under today's data."""

import os
from collections.abc import Sequence

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.compare import reconcile, skew
from shadow_oracle.compare.standing import Standing, premise_cells
from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate import containers, golden_binary, trust
from shadow_oracle.gate.checkout import Layouts
from shadow_oracle.gate.inputs import shown_inputs
from shadow_oracle.gate.judging import JudgeOptions, judge_recordings, refuse_skew
from shadow_oracle.gate.record import Progress, RecordOptions, masked_like, record
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording, is_recording, recordings_in


def default_golden(product: Product) -> str | None:
    """The only recording in `golden/`."""
    found = recordings_in(os.path.join(product.settings.data, "golden"))
    if len(found) > 1:
        raise ShadowError(f"there are several goldens ({listing(map(shown_path, found))}); choose one with --golden")
    return shown_path(found[0]) if found else None


def _side(product: Product, given: str) -> Recording | Binary:
    is_named = given in product.settings.binaries
    if not is_named and (is_recording(given) or (os.sep in given and os.path.isdir(given))):
        return open_recording(given)
    return resolve_binary(product.settings, given)


def replay(
    product: Product,
    golden: str | None,
    candidate: str,
    out: str,
    options: JudgeOptions,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Report:
    """Binaries are recorded under `out`. Whatever can be refused is refused before anything runs."""
    new = _side(product, candidate)
    golden = default_golden(product) if golden is None else golden
    old = None if golden is None else _side(product, golden)
    corpus = {cell.id: cell.info for cell in product.cells}
    registered = reconcile.registered(corpus, old if isinstance(old, Recording) else None, product.register.owed)
    selected = {info.id for info in options.selection.pick(list(registered.values()))}
    standing = Standing(product.register, registered)
    cells = [cell for cell in product.cells if cell.id in selected]
    if old is None and not any(cell.info.reference for cell in cells):
        raise ShadowError("there is no golden; record one with `shadow record --bin BIN`, or name one with --golden")
    options = options._replace(tool_is_pinned=trust.check_tool(product.settings))
    if old is not None:
        trust.check_golden(product.settings, old)
    if options.coverage:
        from shadow_oracle.gate import coverage

        coverage.check_measurable(new, _commit_of(old), options.refuse_unreached)
    if options.cost:
        from shadow_oracle.gate import cost

        cost.require_binaries(old, new)
    recorded = [side for side in (old, new) if isinstance(side, Recording)]
    warnings = tuple(filter(None, (_skew_from_today(product, side, cells, options) for side in recorded)))
    warnings += trust.tool_skew(product.settings, options)
    warnings += tuple(dict.fromkeys(note for side in (old, new) if isinstance(side, Binary) for note in side.notes))
    if isinstance(old, Binary) and isinstance(new, Binary):
        warnings += refuse_one_server(product, cells, old, new)

    def recording(side: Recording | Binary, name: str, wanted: Sequence[Cell]) -> Recording:
        if isinstance(side, Recording):
            return side
        path = os.path.join(out, "recorded", name)
        if any(os.path.realpath(other.path) == os.path.realpath(path) for other in recorded):
            raise ShadowError(
                f"recording the {name} would replace {path}, which is the other side; choose another --out"
            )
        chosen = RecordOptions(options.selection, jobs, force=True, progress=progress, is_disposable=True)
        record(product, side, path, chosen._replace(reuses_outcomes=name == "golden"), wanted)
        return open_recording(path)

    # A filter must not change a verdict, so the cells that an entry's premise tests run too.
    premised = {c for cell in cells for entry in standing.entries(cell.id) for c in premise_cells(entry.premise)}
    for_candidate = [cell for cell in product.cells if cell.id in selected or cell.id in premised]
    if isinstance(new, Binary):
        new = golden_binary.against(new, old, product.settings, for_candidate)
        new = masked_like(old if isinstance(old, Recording) else None, new)
    golden_recording = None if old is None else recording(old, "golden", cells)
    candidate_recording = recording(new, "candidate", for_candidate)
    if isinstance(old, Binary) and old.revision is not None and golden_recording is not None:
        from shadow_oracle.gate import kept

        if kept.forget_old(product, old, kept.differing(cells, golden_recording, candidate_recording)):
            golden_recording = recording(old, "golden", cells)
    inputs = shown_inputs(product, candidate_recording.meta)
    costs = {}
    if options.cost and golden_recording is not None:
        sides = zip(cost.require_binaries(old, new), (golden_recording, candidate_recording), strict=True)
        costs = cost.measure(product, list(sides), cells, standing.entries, jobs, progress)
    report = judge_recordings(
        golden_recording, candidate_recording, corpus, product.register, options, warnings, inputs, costs
    )
    if isinstance(old, Binary) and old == new:
        report = report._replace(same_binary=True)
    if options.coverage and isinstance(new, Binary):
        report = coverage.with_coverage(report, product, new, _commit_of(old), options.refuse_unreached, jobs, progress)
    if report.verdict is Verdict.FAIL:
        from shadow_oracle.gate.masked_forms import with_changed_forms

        report = with_changed_forms(report, product)
    return containers.with_advice(report, product, recorded)


def refuse_one_server(product: Product, cells: Sequence[Cell], golden: Binary, candidate: Binary) -> tuple[str, ...]:
    """Refuses a server that would be compared with itself. Gives a warning for one that may be."""
    if not (golden.url or candidate.url or any(service.url for service in product.settings.services.values())):
        return ()
    from shadow_oracle.gate import remote

    return tuple(remote.check_two_servers(product, cells, golden, candidate))


def _commit_of(side: Recording | Binary | None) -> str | None:
    if isinstance(side, Recording):
        return side.meta.get("commit")
    return side.revision.commit if side and side.revision and not side.revision.is_edited else None


def _skew_from_today(product: Product, side: Recording, cells: Sequence[Cell], options: JudgeOptions) -> str | None:
    if side.lacks_inputs:
        message = f"{side.path} {side.lacks_inputs}\nJudge two such with `shadow diff`"
        return refuse_skew(message, options)
    digests = InputDigests(product)
    by_id = {cell.id: cell for cell in cells}
    skewed = skew.skewed_cells(side, by_id, lambda cell_id: str(digests.of(by_id[cell_id])))
    layouts = Layouts(product)
    for cell in cells:
        if cell.id not in skewed and (moved := layouts.moved(cell, side.rows.get(cell.id))):
            skewed[cell.id] = [moved]
    return refuse_skew(skew.describe(skewed, f"{side.path} and today's data", side.path), options) if skewed else None
