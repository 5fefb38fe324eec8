import os
from argparse import Namespace

from shadow_oracle.cli import console, exploring, options
from shadow_oracle.cli.commands.harvest import described
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate.judging import report_directory
from shadow_oracle.importers.harvest.harvesting import Harvest
from shadow_oracle.importers.harvest.source import HarvestOptions
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.model.words import visible
from shadow_oracle.report.wording import command_line
from shadow_oracle.search.explore.trying import Request, try_builds


def configure(parser: options.Parser) -> None:
    parser.usage = "shadow try GOLDEN CANDIDATE [options] [-- COMMAND…]"
    parser.add_argument("golden", metavar="GOLDEN", help="a path, a name, git:REV, or a command line in quotes")
    parser.add_argument("candidate", metavar="CANDIDATE", help="the same, for the build under test")
    parser.rest = "command"
    parser.add_argument("--as", dest="name", metavar="NAME", help="what COMMAND, a test suite, calls the program")
    parser.add_argument("--at", metavar="PATH", help="where the suite runs the program from, if not from PATH")
    parser.add_argument("--keep", metavar="DIR", help="save the cells, rules and golden as this data directory")
    exploring.add_options(parser)


def _tell(news: str | Harvest) -> None:
    console.say_all(map(visible, [news] if isinstance(news, str) else described(news)))
    console.flush()


def run(args: Namespace) -> int:
    where = (args.keep, args.data, args.product_root)
    request = Request(args.golden, args.candidate, args.out, args.command, args.name, *where, options.selection(args))
    harvesting = HarvestOptions(jobs=args.jobs, progress=console.progress(), at=args.at)
    with report_directory(args.out):
        report, data, found = try_builds(request, exploring.chosen(args), harvesting, _tell)
        args.data = data
        advice = []
        if report.cells:
            kept = args.keep or next(
                name for n in range(1, 1000) if not os.path.lexists(name := f"oracle{n}".removesuffix("1"))
            )
            located = () if os.path.normpath(kept) == "oracle" else ("--data", kept)
            gate = command_line("replay", *located, "--candidate", args.candidate)
            copy = "" if args.keep else f"cp -R {shell_word(shown_path(data))} {kept} && "
            advice.append(f"{'The gate is' if args.keep else 'Keep this as a gate'}: {copy}{gate}")
        return exploring.conclude(report, found, args, advice)
