import os
from argparse import Namespace
from collections.abc import Iterator, Sequence

from shadow_oracle.cli import console, options, verdicts
from shadow_oracle.disk import replace_file
from shadow_oracle.gate import bisect
from shadow_oracle.gate.bisect import UNCOMMITTED, Bisection, Change
from shadow_oracle.gate.judging import report_directory
from shadow_oracle.model.errors import listing
from shadow_oracle.model.verdict import as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report.terminal import difference_line

_CELLS_SHOWN = 3
_SUBJECT_SHOWN = 100  # characters
_DIFFERENCES_SHOWN = 2


def configure(parser: options.Parser) -> None:
    parser.add_argument("--golden", metavar="git:A", required=True, help="a revision at which the cells pass")
    parser.add_argument("--candidate", metavar="git:B", required=True, help="a revision at which some fail, or git:.")
    verdicts.add_options(parser)


def run(args: Namespace) -> int:
    with report_directory(args.out):
        chosen = verdicts.judge_options(args, "replay")
        product = options.product(args)
        found = bisect.bisect(product, args.golden, args.candidate, args.out, chosen, args.jobs, console.progress())
        lines = list(_lines(found)) if found.blames else ["No cell fails, so there is no commit to look for."]
        bisect.write(found, args.out)
        # As an indented block of code, in which nothing that a subject holds is markup.
        markdown = "".join(["\n### The commits\n\n", *(f"    {line}\n" for line in lines)])
        replace_file(os.path.join(args.out, "bisect.md"), markdown.encode(errors="backslashreplace"))
        code = verdicts.conclude(found.report, args)
        console.say_all(["", *lines])
        return code


def _lines(found: Bisection) -> Iterator[str]:
    yield "By commit:"
    yield from _by_commit(found, [(blame.cell, change) for blame in found.blames for change in blame.changes[:1]])
    if later := [(blame.cell, change) for blame in found.blames for change in blame.changes[1:]]:
        yield "Later commits that changed those cells again:"
        yield from _by_commit(found, later)
    for blame in found.blames:
        if not blame.changes:
            yield visible(f"No commit is named for {blame.cell}: {blame.why_none}.")
    skipped = f", and stepped around {len(found.skipped)} (bisect.json says why)" if found.skipped else ""
    yield f"Tried {found.tried} of {plural(found.commits, 'commit')}{skipped}."


def _by_commit(found: Bisection, changes: Sequence[tuple[str, Change]]) -> Iterator[str]:
    by_commits: dict[tuple[str, ...], list[tuple[str, Change]]] = {}
    for cell, change in changes:
        by_commits.setdefault(change.commits, []).append((cell, change))
    for commits, cells in sorted(by_commits.items(), key=lambda item: -len(item[1])):
        yield from (f"{_title(found, commit)}  (cannot be tried), or" for commit in commits[:-1])
        yield f"{_title(found, commits[-1])}  ({plural(len(cells), 'cell')})"
        if cells[0][1].is_missing:
            yield "    The golden has this commit, and the candidate lacks it. Their merge base is the fairer golden."
        for cell, change in cells[:_CELLS_SHOWN]:
            yield visible(f"    {cell}")
            yield from (f"    {difference_line(each)}" for each in as_shown(change.differences)[:_DIFFERENCES_SHOWN])
        if len(cells) > _CELLS_SHOWN:
            yield visible(f"    Also: {listing((cell for cell, _ in cells[_CELLS_SHOWN:]), 4)}")


def _title(found: Bisection, commit: str) -> str:
    if commit == UNCOMMITTED:
        return "The uncommitted changes"
    subject = found.subjects[commit]
    cut = "…" if len(subject) > _SUBJECT_SHOWN else ""
    return visible(f"{commit[:12]} {subject[:_SUBJECT_SHOWN]}{cut}")
