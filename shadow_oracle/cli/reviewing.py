"""What `accept` and `review` share."""

from argparse import Namespace
from collections.abc import Iterator

from shadow_oracle.cli import options
from shadow_oracle.gate import reported
from shadow_oracle.gate.accepting import Written, unlike_cells
from shadow_oracle.gate.reviewed import Reviewed, Taken
from shadow_oracle.model.verdict import as_shown
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import terminal
from shadow_oracle.report.wording import command_line, input_lines


def add_options(parser: options.Parser) -> None:
    parser.add_argument("--by", metavar="NAME", help="who decided, for the entry")
    parser.add_argument("--accepted", metavar="FILE", help="the register (default: the one that the report's run used)")
    options.add_report(parser)


def open_report(args: Namespace) -> Reviewed:
    return Reviewed(args.report, args.data, args.product_root, args.accepted)


def difference_lines(reviewed: Reviewed, taken: Taken, most_cells: int = 3, width: int = 100) -> Iterator[str]:
    """Cells with other values come before any repeat, and what there is no room for is counted."""
    unlike = unlike_cells(taken)
    shown = list(dict.fromkeys([*unlike, *taken]))[:most_cells]
    for cell_id in shown:
        yield visible(cell_id)
        yield from (f"  {line}" for line in input_lines(reviewed.results[cell_id].input))
        yield from (terminal.difference_line(difference, width) for difference in as_shown(taken[cell_id]))
    if len(taken) > most_cells:
        unshown = len(unlike) - most_cells
        values = f"{plural(unshown, 'more set')} of values" if unshown > 0 else "the same values"
        yield f"… and {plural(len(taken) - most_cells, 'more cell')}, with {values}"


def written_line(written: Written) -> str:
    entry = written.entry
    cells = plural(entry["expected_cells"], "cell")
    return visible(f'Added the {entry["kind"]} entry "{entry["id"]}" for {cells} to {written.path}.')


def confirm_line(reviewed: Reviewed) -> str:
    report = reviewed.report
    command = report.command
    if report.golden and reviewed.accepted and reviewed.accepted != reported.option(report, "--accepted"):
        sides = ("--golden", report.golden.recording, "--candidate", report.candidate.recording)
        command = ("diff", *sides, "--accepted", reviewed.accepted)  # the run that made it would not read that file
    return f"Confirm: {command_line(*command)}"
