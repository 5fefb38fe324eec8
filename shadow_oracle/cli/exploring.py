"""What `explore` and `try` share: their options, and how they end."""

import argparse
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from shadow_oracle.cli import console, options, verdicts
from shadow_oracle.config import locate
from shadow_oracle.config.product import load_product
from shadow_oracle.importers import starter
from shadow_oracle.model.cell import Product
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import digest, files, selecting, terminal, wording
from shadow_oracle.search.explore.exploring import Exploration, ExploreOptions
from shadow_oracle.search.explore.searching import Budget

_DEFAULT_SECONDS = 30
_MOST_OTHER_CELLS = 10


def _seconds(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal():
        raise argparse.ArgumentTypeError(f'"{text}" is not a number of seconds, such as 30')
    return float(text)


def add_options(parser: options.Parser) -> None:
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument(
        "--seconds", type=_seconds, metavar="N", help=f"how long to search (default: {_DEFAULT_SECONDS})"
    )
    budget.add_argument(
        "--runs", type=options.positive, metavar="N", help="or how often to run each side; this repeats"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="S", help="another seed tries other inputs (default: 0)")
    parser.add_argument("--allow-network", action="store_true", help="let it reach the network, and explore a URL")
    parser.add_argument(
        "--out", metavar="DIR", default=files.DEFAULT_DIRECTORY, help="where the report goes (default: %(default)s)"
    )
    parser.set_defaults(clear_result=files.clear)
    options.add_selection(parser)


def chosen(args: argparse.Namespace) -> ExploreOptions:
    seconds = _DEFAULT_SECONDS if args.seconds is None and args.runs is None else args.seconds
    budget = Budget(args.runs, seconds, args.seed)
    return ExploreOptions(budget, args.jobs, args.allow_network, console.progress(), console.complain)


def repeating(args: argparse.Namespace) -> list[str]:
    """The options that make the same search again."""
    words = [f"--{name}={value:g}" for name in ("runs", "seconds", "seed") if (value := getattr(args, name))]
    words += [f"--{name}={value}" for name in ("cell", "family", "plane") for value in getattr(args, name)]
    return words + ["--allow-network"] * args.allow_network


@contextmanager
def product_or_empty(args: argparse.Namespace, keep: bool) -> Iterator[Product]:
    """The search needs no data directory. One is made if it is to be kept, and one that was named must be there."""
    data = locate.data_directory(args.data)
    if keep and not os.path.lexists(data):
        list(starter.create_files(data))
    if os.path.lexists(data) or args.data or os.environ.get("SHADOW_DATA"):
        yield options.product(args)
        return
    with tempfile.TemporaryDirectory() as empty:
        list(starter.create_files(empty))
        yield load_product(empty, args.product_root)


def conclude(report: Report, found: Exploration | None, args: argparse.Namespace, advice: Sequence[str]) -> int:
    verdicts.publish(report, args, _lines(report, found, args.out, advice))
    return report.exit_code


def _lines(report: Report, found: Exploration | None, out: str, advice: Sequence[str]) -> Iterator[str]:
    for result in selecting.notable(report, _MOST_OTHER_CELLS, failing_too=not report.groups):
        yield from terminal.cell_lines(result, console.paint)
    if report.groups:
        yield from ("", *digest.finding_lines(report), "")
    yield from wording.notices(report)
    worded = sum(each.is_wording for each in report.groups)
    counts = plural(len(report.groups), "finding") if report.groups else "no finding"
    counts = "no difference" if report.verdict is Verdict.PASS else counts
    counts += f", {worded} of them only in wording" if worded else ""
    tried = [plural(count, "cell")] if (count := _own_cells(report, found)) else []
    if found is not None:
        inputs, taken = found.search.counts["inputs"], found.search.counts["taken"]
        tried.append(f"{inputs:,} inputs tried in {found.seconds:.0f} s, of which the golden took {taken:,}")
    yield f"{console.paint(report.verdict, report.verdict)}  {counts}; {', and '.join(tried) or 'nothing ran'}"
    yield f"      {wording.sides(report)}"
    yield from map(visible, [f"Report: {os.path.join(out, 'report.html')}", *advice])


def _own_cells(report: Report, found: Exploration | None) -> int:
    known = {cell.id for cell in found.product.cells} if found else None
    return sum(known is None or result.id in known for result in report.cells)
