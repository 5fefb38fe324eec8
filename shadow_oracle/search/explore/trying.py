"""`shadow try`: harvest, learn, replay and explore, into a data directory of its own that can be kept as a gate.

The user's own cells, and those of a suite, run as they always do. Whatever the search invented runs only under its
confinement, here too, and is added to the same two recordings so that there is one report.
"""

import os
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config import locate
from shadow_oracle.config.editing import append_items
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.product import load_product
from shadow_oracle.disk import replace_file
from shadow_oracle.gate.inputs import shown_inputs
from shadow_oracle.gate.judging import JudgeOptions
from shadow_oracle.gate.record import default_destination, selected_cells
from shadow_oracle.gate.renormalize import renormalize
from shadow_oracle.gate.replay import replay
from shadow_oracle.importers import starter
from shadow_oracle.importers.harvest.harvesting import Harvest, harvest
from shadow_oracle.importers.harvest.source import HarvestOptions
from shadow_oracle.learn import learning
from shadow_oracle.model.cell import Binary, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.rule import OWN_NAME_RULE
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import Group, Report, Verdict
from shadow_oracle.model.words import plural
from shadow_oracle.sandbox.confinement import confined
from shadow_oracle.sandbox.site import remove_tree
from shadow_oracle.search.explore import drafting, reporting
from shadow_oracle.search.explore.drafting import Draft
from shadow_oracle.search.explore.exploring import Exploration, ExploreOptions, explore, why_not_explored
from shadow_oracle.search.explore.own_names import own_name_rule
from shadow_oracle.search.explore.signs import Rank
from shadow_oracle.search.explore.survey import program_name
from shadow_oracle.store.recording import is_recording

_NO_CALLS = "the suite gave no cell; if it calls the program by another name or by a path, give --as or --at"
_MARK = ".tried"  # a later run may replace a data directory that ends in this, or lies beside a file of this name


class Request(NamedTuple):
    golden: str
    candidate: str
    out: str
    command: Sequence[str] = ()  # the test suite
    name: str | None = None  # what that calls the binary
    keep: str | None = None
    data: str | None = None
    root: str | None = None
    selection: Selection = Selection()


class Tried(NamedTuple):
    report: Report
    data: str  # the gate
    exploration: Exploration | None


def try_builds(
    request: Request,
    options: ExploreOptions,
    harvesting: HarvestOptions,
    tell: Callable[[str | Harvest], object] = lambda _: None,
) -> Tried:
    """`tell` is given a line for each stage as it begins, and the harvest once it is done."""
    wants_search = options.budget.seconds != 0
    data = _data_directory(request)
    product = load_product(data, request.root)
    sides = (request.golden, request.candidate)
    golden, candidate = (resolve_binary(product.settings, each, request.name) for each in sides)
    if (rule := own_name_rule(golden, candidate)) and all(each.id != OWN_NAME_RULE for each in product.rules.own):
        append_items(locate.find(data, "rules") or os.path.join(data, "rules.yaml"), "rules", [rule])
        product = load_product(data, request.root)
    if not request.command and not product.cells and not wants_search:
        raise ShadowError("with --seconds 0 there is nothing to compare; give a test suite after `--`, or some seconds")
    if product.cells:
        source = shown_path(locate.data_directory(request.data))
        tell(f"Learning what varies from run to run in the {plural(len(product.cells), 'cell')} of {source}.")
        product = _learned(product, golden, {c.id for c in selected_cells(product, request.selection)}, options)
    problems: tuple[str, ...] = ()
    if request.command:
        tell("Running the suite, to see what it asks of the golden.")
        chosen = _harvesting(harvesting, request, product, golden)
        tell(gathered := harvest(data, request.root, request.golden, request.command, chosen))
        product = load_product(data, request.root)
        problems = () if gathered.cells else (_NO_CALLS,)
    command = ("replay", "--data", shown_path(data), "--golden", request.golden, "--candidate", request.candidate)
    remove_tree(os.path.join(request.out, "recorded"))
    report, found = None, None
    if product.cells:
        tell(f"Replaying {plural(len(product.cells), 'cell')}.")
        judging = JudgeOptions(request.selection, command=command)
        report = replay(
            product, request.golden, request.candidate, request.out, judging, options.jobs, options.progress
        )
    refusal = None if options.allows_network else why_not_explored(product, (golden, candidate), product.cells)
    if wants_search and refusal and report is not None:
        report = report._replace(warnings=(*report.warnings, f"Nothing was explored, since {refusal}."))
        wants_search = False
    if wants_search:
        budget = options.budget
        tell(f"Exploring for {budget.runs:,} runs." if budget.runs else f"Exploring for {budget.seconds:g} s.")
        cells = selected_cells(product, request.selection) if report else []
        found = explore(product, golden, candidate, cells, options._replace(wants_examples=not cells))
        report = _with_findings(found, report, request, options, command)
    else:
        _keep_golden(product, golden, request.out, options.jobs)
    if report is None:
        report = reporting.empty_report(golden, candidate, command)
    if problems:
        verdict = Verdict.INCOMPLETE if report.verdict is Verdict.PASS else report.verdict
        report = report._replace(verdict=verdict, problems=(*problems, *report.problems))
    return Tried(report, data, found)


def _keep_golden(product: Product, golden: Binary, out: str, jobs: int | None) -> None:
    if is_recording(recorded := os.path.join(out, "recorded", "golden")):
        shutil.copytree(recorded, kept := default_destination(product, golden))
        renormalize(product, kept, jobs)  # it takes live tokens out, which a scratch recording may hold


def _data_directory(request: Request) -> str:
    """A new one, or a copy of the user's, which is never written to."""
    source = os.path.abspath(locate.data_directory(request.data))
    has_source = os.path.isdir(source) and bool(os.listdir(source))
    is_beside = has_source and not request.keep and _looks_upwards(source)
    data = source + _MARK if is_beside else os.path.abspath(request.keep or os.path.join(request.out, "oracle"))
    if request.keep and os.path.lexists(data) and (not os.path.isdir(data) or os.listdir(data)):
        raise ShadowError(f"--keep {request.keep} is there already; name a new directory, or remove that one")
    real = os.path.realpath(source), os.path.realpath(data)
    if has_source and os.path.commonpath(real) in real:
        raise ShadowError(f"{shown_path(data)} would overlap the data directory; choose another --out or --keep")
    if request.data and not has_source:
        raise ShadowError(f"the data directory {request.data} is missing or empty; leave out --data, or use --keep")
    if not request.keep and os.path.lexists(data):
        if not is_beside and not os.path.exists(os.path.join(request.out, _MARK)):
            raise ShadowError(f"{shown_path(data)} was not made by `shadow try`, which would replace it; change --out")
        remove_tree(data)
    if has_source:
        shutil.copytree(
            source, data, symlinks=True, ignore=lambda top, _: ["golden"] * (top == source), dirs_exist_ok=True
        )
    else:
        list(starter.create_files(data))
    if not request.keep and not is_beside:
        replace_file(os.path.join(request.out, _MARK), b"")
    return data


def _looks_upwards(data: str) -> bool:
    """Whether it holds a path such as ../build/tool, which leads to the same place only from a copy beside it."""
    paths = filter(None, (*locate.find_all(data, "cells"), locate.find(data, "oracle")))
    return any(re.search(rb"""(?:[\s"'\[,]|\{\{data\}\}/)\.\./""", Path(path).read_bytes()) for path in paths)


def _harvesting(options: HarvestOptions, request: Request, product: Product, golden: Binary) -> HarvestOptions:
    services = product.settings.services
    if request.name is None and services and any("{{url}}" in word or "SHADOW_URL" in word for word in request.command):
        return options._replace(service="default" if "default" in services else next(iter(services)))
    return options._replace(name=request.name or (program_name(golden) if len(golden.command) > 1 else None))


def _learned(product: Product, golden: Binary, ids: set[str], options: ExploreOptions, runs: int = 3) -> Product:
    """Only the golden's noise: a candidate that has begun to vary has changed."""
    cells = [cell for cell in product.cells if cell.id in ids]
    return learning.write(product, learning.learn(product, [golden], cells, runs, options.jobs, options.progress))


def _with_findings(
    found: Exploration, replayed: Report | None, request: Request, options: ExploreOptions, command: tuple[str, ...]
) -> Report | None:
    """A cause that a cell already shows is left to that cell."""
    before = found.product
    failing = {result.id for result in replayed.cells if result.verdict is Verdict.FAIL} if replayed else set()
    origins = found.search.pairs.origins

    def is_shown(draft: Draft) -> bool:
        cells = [origins[number].cell for number in draft.finding.cells] if draft.finding else []
        return any(cell is not None and cell.id in failing for cell in cells)

    drafts = [draft for draft in found.drafts if not is_shown(draft)]
    examples = found.examples
    written = set(drafting.write(before, [*drafts, *examples]))
    product = load_product(before.settings.data, request.root)
    varying = [each for each in drafts if each.finding and (each.finding.noise or each.cell.rules)]
    if doubtful := written & {draft.cell.id for draft in (*varying, *examples)}:
        with confined(found.confinement):
            product = _learned(product, found.golden, doubtful, options, 2)
    recordings = None
    if new := [cell for cell in product.cells if cell.id in written]:
        recordings = reporting.record_confined(found, product, new, request.out, options.jobs)
    _keep_golden(product, found.golden, request.out, options.jobs)
    if blocked := {draft.cell.id: draft.cell for draft in drafts if draft.is_blocked}:  # reported, and never kept
        product = product._replace(cells=(*product.cells, *blocked.values()))
        recordings = reporting.record_confined(found, product, list(blocked.values()), request.out, options.jobs)
    if recordings is None:
        return reporting.concluded(replayed or reporting.empty_report(found.golden, found.candidate, command), found)
    report = reporting.judged(product, recordings, command)
    own = reporting.groups_of(found, drafts, report, recordings, shown_inputs(product, recordings[1].meta))
    crashes = sum(draft.finding is not None and draft.finding.sign.rank is Rank.CRASH for draft in drafts)
    groups: list[Group] = [*own[:crashes], *(replayed.groups if replayed else ()), *own[crashes:]]
    report = report._replace(groups=tuple(sorted(groups, key=lambda each: each.is_wording)), unused_rules=())
    return reporting.concluded(report, found)
