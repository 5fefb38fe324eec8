from argparse import Namespace

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.cli import exploring, options
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate.judging import report_directory
from shadow_oracle.gate.record import selected_cells
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.words import plural
from shadow_oracle.report import files
from shadow_oracle.report.wording import command_line
from shadow_oracle.search.explore import drafting
from shadow_oracle.search.explore.exploring import explore
from shadow_oracle.search.explore.reporting import report_of
from shadow_oracle.store.recording import is_recording


def configure(parser: options.Parser) -> None:
    parser.add_argument("--golden", metavar="G", required=True, help="a binary")
    parser.add_argument("--candidate", metavar="C", required=True, help="a binary")
    parser.add_argument("--write", action="store_true", help="add the findings to <data>/cells/explored.yaml")
    exploring.add_options(parser)


def run(args: Namespace) -> int:
    if args.seconds == 0:
        raise ShadowError("shadow explore: --seconds must be more than 0")
    with report_directory(args.out), exploring.product_or_empty(args, keep=args.write) as product:
        for given in (args.golden, args.candidate):
            if given not in product.settings.binaries and is_recording(given):
                raise ShadowError(f"{given} is a recording, which cannot answer a new input; give the binary")
        golden, candidate = (resolve_binary(product.settings, each) for each in (args.golden, args.candidate))
        cells = selected_cells(product, options.selection(args)) if product.cells else []
        found = explore(product, golden, candidate, cells, exploring.chosen(args))
        located = [
            word
            for flag in ("data", "product_root")
            if (value := getattr(args, flag))
            for word in (f"--{flag.replace('_', '-')}", value)
        ]
        sides = ("--golden", args.golden, "--candidate", args.candidate)
        report = report_of(found, args.out, args.jobs, ("replay", *located, *sides))
        advice = []
        if args.write and report.groups:
            failing = {cell_id for each in report.groups for cell_id in each.members}
            drafts = [draft for draft in found.drafts if draft.cell.id in failing]
            new = drafting.write(product, drafts)
            path = shown_path(drafting.explored_path(product.settings.data))
            advice.append(
                f"Added {plural(len(new), 'cell')} to {path}. Read them first: `replay` does not confine them."
            )
            if any(draft.finding and (draft.finding.noise or draft.cell.rules) for draft in drafts):
                learn = command_line("learn", *located, "--bin", args.golden, "--family", "explored", "--write")
                advice.append(f"Some of them vary from run to run; mask that with: {learn}")
            advice.append(f"Accept: {command_line('review', *located, *files.report_flag(args.out))}")
        elif report.groups:
            again = command_line("explore", *located, *sides, *exploring.repeating(args), "--write")
            advice.append(f"Keep them as cells: {again}")
        return exploring.conclude(report, found, args, advice)
