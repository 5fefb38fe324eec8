"""`replay --coverage`: runs the cells once more to see which lines they reach, and holds that to the diff."""

import filecmp
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from fnmatch import fnmatch
from functools import partial
from itertools import takewhile

from shadow_oracle.builds import changes, git, revisions
from shadow_oracle.builds.folders import own_folders
from shadow_oracle.disk import is_below
from shadow_oracle.gate.record import Progress
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.coverage import Coverage
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.observe import coverage
from shadow_oracle.observe.coverage.gcov import HEADERS
from shadow_oracle.observe.coverage.tool import Counts, Tool, add_counts, text_of
from shadow_oracle.sandbox.interpreters import first_line_command

_SLOWER = 5  # how many times its usual time a cell is allowed while it is measured
_DEPENDENCY = r"/(site-packages|dist-packages|node_modules)/"
# Code that is in a repository without being the product. It still counts if a cell does load it.
_NOT_THE_PRODUCT = (
    r"(^|/)(tests?|testing|testdata|__tests__|spec|docs?|examples?|bench|benchmarks?|fuzz|\.[^/.][^/]*)/"
    r"|(^|/)(test[_-][^/]*|[^/]*[_.-](test|spec)\.\w+|tests?\.\w+|(conftest|setup|noxfile)\.py|[^/]*\.config\.\w+)$"
)
_OTHER_CODE = (
    r"\.(rs|java|kts?|scala|groovy|clj|cs|fs|swift|mm?|rb|php|pl|pm|lua|sh|bash|zsh|fish|ps1|awk|tcl|zig|nim|d|dart|hs|ml"
    r"|exs?|erl|jl|[rR]|vue|svelte|pyx|cu|y|l|s|S|asm|f|f90|sql|jq)$"
)
_PROSE_OR_DOTFILE = r"\.(md|rst|adoc)$|(^|/)(\.[^/]*|(README|LICEN[CS]E|COPYING|CHANGE(S|LOG)|NEWS|AUTHORS)[^/]*)$"


def check_measurable(candidate: object, golden_commit: str | None, refuse_unreached: bool) -> None:
    if not isinstance(candidate, Binary) or candidate.url is not None:
        raise ShadowError("--coverage runs the candidate, so that must be a program or a revision")
    if refuse_unreached and (golden_commit is None or candidate.revision is None):
        raise ShadowError(
            "--refuse-unreached needs to know which lines changed; give a commit as the golden and a revision as the "
            "candidate, as in --golden git:main --candidate git:."
        )
    if golden_commit and candidate.revision and not git.commit_of(candidate.revision.src, golden_commit):
        raise ShadowError(f"--coverage needs the golden's commit; run `git fetch origin {golden_commit}`")


def with_coverage(
    report: Report,
    product: Product,
    candidate: Binary,
    golden_commit: str | None,
    refuse_unreached: bool,
    jobs: int | None,
    progress: Progress | None,
) -> Report:
    # A line counts as run only if what it did was looked at.
    compared = {result.id for result in report.cells if result.verdict not in (Verdict.GAP, Verdict.INCOMPLETE)}
    cells = [cell for cell in product.cells if cell.id in compared]
    source = Source(product.settings, candidate)
    with tempfile.TemporaryDirectory(prefix="coverage") as scratch:
        os.chmod(scratch, 0o711)
        meter = coverage.Meter(os.path.realpath(scratch), source.folders)
        broken = list(_run(product, source.measured, cells, meter, jobs, progress))
        counts = source.own_counts(meter.counts())
        if not any(any(lines.values()) for lines in counts.values()):
            raise ShadowError(_nothing_measured(report, source, meter, broken))
        result = Coverage(counts)
        if golden_commit is not None and candidate.revision is not None:
            result = against_changes(product.settings, source, counts, golden_commit, meter)
    report = report._replace(coverage=result)
    if broken:
        warning = f"Measuring broke {listing(broken, 3)}, so lines that are listed as not run may have run."
        report = report._replace(warnings=(*report.warnings, warning))
    # A header that has no counts holds only declarations and macros, which no cell could be seen to reach.
    if refuse_unreached and (result.unreached or any(not path.endswith(HEADERS) for path in result.unmeasured)):
        problem = "--refuse-unreached was given, and some changed code was not seen to run"
        verdict = Verdict.INCOMPLETE if report.verdict is Verdict.PASS else report.verdict
        report = report._replace(verdict=verdict, problems=(*report.problems, problem))
    return report


def _run(
    product: Product,
    binary: Binary,
    cells: Sequence[Cell],
    meter: coverage.Meter,
    jobs: int | None,
    progress: Progress | None,
) -> Iterator[str]:
    """Gives each cell that broke, with the reason."""
    settings = product.settings
    binary = binary._replace(env={**binary.env, **meter.variables({**settings.env, **binary.env})})
    services = {
        name: service._replace(
            stop_signal="TERM" if service.stop_signal == "KILL" else service.stop_signal,
            stop_secs=max(service.stop_secs, 5.0) * 2,
            ready=service.ready._replace(timeout_secs=(service.ready.timeout_secs or 0) * _SLOWER or None),
        )
        for name, service in settings.services.items()
    }
    slower = {cell.id: cell._replace(timeout=cell.timeout * _SLOWER) for cell in product.cells}
    product = product._replace(settings=settings._replace(services=services), cells=tuple(slower.values()))
    chosen = [slower[cell.id] for cell in cells]
    results = run_cells(product, binary, chosen, jobs, lambda cell, ran: ran.broke and f"{cell.id} ({ran.detail})")
    with closing(results):
        for done, broke in enumerate(results, 1):
            meter.tidy()
            if progress:
                progress(f"measuring {binary.name}", done, len(cells))
            if broke:
                yield broke


class Source:
    """Ties the files that ran to the candidate's source. What ran may be an installed copy, or another build's."""

    def __init__(self, settings: Settings, candidate: Binary) -> None:
        self.measured = candidate
        self.ran_generated_code = False
        if (revision := candidate.revision) is None:
            folders = {os.path.realpath(path): kind for path, kind in own_folders(candidate).items()}
            self.folders = [*folders, os.path.realpath(settings.root)]
            self.top = self.checkout = self.folders[0]
            self.files: list[str] = []
            return
        self.top, self.checkout = revision.src, os.path.join(revision.build, "src")
        self.files = list(changes.tracked_files(self.checkout))
        has_build_step = settings.build is None or settings.build.run
        if has_build_step and coverage.needs_own_build(self.files):
            variant = revisions.Variant("coverage", coverage.prepare_build)
            built = revisions.resolve(settings, revision.given, revision.program, variant)
            if built.sha256 != candidate.sha256:
                raise ShadowError(f"{candidate.name} changed during the run; run again")
            self.measured = built._replace(golden=candidate.golden)
        assert self.measured.revision is not None
        self.folders = [self.measured.revision.build]

    def own_counts(self, counts: Counts) -> Counts:
        """By the path in the source."""
        counts = {path: lines for path, lines in counts.items() if lines and os.path.isfile(path)}
        counts = {path: counts[path] for path in counts if any(is_below(path, folder) for folder in self.folders)}
        origins = self._origins(list(counts)) if self.files else _without_dependencies(list(counts))
        own: Counts = {}
        for path, origin in origins.items():
            last = len(re.split(r"\r\n|[\r\n\u2028\u2029]", text_of(origin)))  # a hook may have been appended
            lines = ((line, count) for line, count in counts[path].items() if line <= last)
            add_counts(own, os.path.relpath(origin, self.top), lines)
        return own

    def _origins(self, paths: Sequence[str]) -> dict[str, str]:
        origins, tracked = {}, set(self.files)
        by_size: dict[int, list[str]] = {}
        for file in self.files:
            by_size.setdefault(os.path.getsize(file), []).append(file)
        for path in paths:
            same_place = os.path.join(self.checkout, os.path.relpath(path, os.path.join(self.folders[0], "src")))
            twins = [file for file in by_size.get(os.path.getsize(path), ()) if filecmp.cmp(path, file, shallow=False)]
            if same_place in tracked:
                origins[path] = same_place
            elif twins:
                origins[path] = max(twins, key=partial(_shared_ending, path))
            elif path.endswith((".js", ".cjs", ".mjs")) and not re.search(_DEPENDENCY, path):
                self.ran_generated_code = True
        return origins


def _shared_ending(path: str, other: str) -> int:
    pairs = zip(reversed(path.split(os.sep)), reversed(other.split(os.sep)), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))


def _without_dependencies(paths: Sequence[str]) -> dict[str, str]:
    """A product that has only its launcher outside of them is itself one of the installed packages."""
    own = [path for path in paths if not re.search(_DEPENDENCY, path)]
    is_installed = all(os.path.isfile(os.path.join(os.path.dirname(path), "..", "pyvenv.cfg")) for path in own)
    return {path: path for path in (paths if is_installed else own)}


def against_changes(settings: Settings, source: Source, counts: Counts, base: str, meter: coverage.Meter) -> Coverage:
    data = os.path.normpath(os.path.join(source.top, os.path.relpath(settings.data, settings.root)))
    not_code, left_out = set[str](), set[str]()

    def is_wanted(whole: str) -> bool:
        path = os.path.relpath(whole, source.top)
        if any(fnmatch(path, glob) or fnmatch(path, glob.rstrip("/") + "/*") for glob in settings.ignore_unreached):
            return False
        if path in counts:
            return True
        if is_below(whole, data) and not is_below(source.top, data):
            return False
        is_code = meter.tool_for(whole) or re.search(_OTHER_CODE, path) or first_line_command(whole)
        if re.search(_NOT_THE_PRODUCT, path):
            left_out.update([path] if is_code and os.path.exists(whole) else [])
            return False
        if not is_code and not re.search(_PROSE_OR_DOTFILE, path):
            not_code.add(path)
        return bool(is_code)

    changed, unmeasured, uncounted, shortened, counts_by_block = {}, [], {}, [], False
    for whole, change in sorted(changes.changed_files(source.checkout, base, is_wanted).items()):
        path, tool = os.path.relpath(whole, source.top), meter.tool_for(whole)
        if change.is_deleted:
            shortened.append(path)
            continue
        if change.is_opaque or (tool is None and path not in counts):
            unmeasured.append(path)
            continue
        if _has_lost_code(change, whole, tool):
            shortened.append(path)
        lines = tool.renumbered(whole, change.lines) if tool else change.lines
        written = lines & tool.lines_of_code(tool.text(whole)) if tool else lines
        if tool and path not in counts:
            may_be_bundled = source.ran_generated_code and tool.interpreter == "node"
            if may_be_bundled or (code := tool.lines_of_unloaded(whole)) is None:
                unmeasured += [path] if written else []
                continue
            counts[path] = dict.fromkeys(code, 0)
        places = tool.counted_at(whole, counts[path]) if tool else {}
        if of_code := {places.get(line, line) for line in lines} & counts[path].keys():
            changed[path] = tuple(sorted(of_code))
            counts_by_block |= bool(tool and tool.counts_by_block)
        if (tool is None or tool.is_compiled) and (others := written - counts[path].keys() - places.keys()):
            uncounted[path] = sorted(others)
    return Coverage(
        counts,
        changed,
        tuple(unmeasured),
        uncounted,
        tuple(sorted(not_code)),
        tuple(shortened),
        tuple(sorted(left_out)),
        counts_by_block,
    )


def _has_lost_code(change: changes.Change, path: str, tool: Tool | None) -> bool:
    """Lines were deleted, had a comment take their place, or had one put around them."""
    if not all(hunk.new for hunk in change.hunks):
        return True
    if tool is None:
        return False
    old, new = tool.lines_of_code(change.before), tool.lines_of_code(text_of(path))
    if any(new.isdisjoint(hunk.new) and not old.isdisjoint(hunk.old) for hunk in change.hunks):
        return True
    return len(old.difference(*(hunk.old for hunk in change.hunks))) > len(new - change.lines)


def _nothing_measured(report: Report, source: Source, meter: coverage.Meter, broken: Sequence[str]) -> str:
    files = [*source.files, *filter(os.path.isfile, source.measured.command)]
    tools = [tool for tool in meter.tools if any(map(tool.is_its_language, files))]
    hints = [
        *([f"These cells broke: {listing(broken, 3)}"] if broken else []),
        *(t.advice for t in tools or (() if source.files else meter.tools)),
    ]
    return (
        f"--coverage measured no line of {source.measured.name}, whose verdict without it is {report.verdict}. "
        "It measures Python, Node.js, C, C++ and Go." + "".join(f"\n  {hint}." for hint in hints)
    )
