from argparse import Namespace
from collections.abc import Iterator

from shadow_oracle.cli import committing, console, options, verdicts
from shadow_oracle.gate import promote as promoting
from shadow_oracle.gate.judging import JudgeOptions, report_directory
from shadow_oracle.gate.replay import replay
from shadow_oracle.model.errors import listing
from shadow_oracle.model.verdict import Report
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import files, wording


def configure(parser: options.Parser) -> None:
    parser.add_argument("--candidate", metavar="C", required=True, help="a binary or a recording")
    parser.add_argument("--golden", metavar="G", help="the recording to replace (default: the one in <data>/golden/)")
    parser.add_argument("--bin-version", metavar="TEXT", help="the binary's version, if oracle.yaml does not give it")
    parser.add_argument(
        "--out", metavar="DIR", default=files.DEFAULT_DIRECTORY, help="where the report goes (default: %(default)s)"
    )
    parser.add_argument(
        "--jobs", type=options.positive, metavar="N", help="cells at a time (default: the usable cores)"
    )
    parser.set_defaults(clear_result=files.clear)


def run(args: Namespace) -> int:
    with report_directory(args.out):
        product = options.product(args)
        path = promoting.destination(product, args.golden)
        chosen = JudgeOptions(command=verdicts.repeating(args, "replay"))
        report = replay(product, args.golden, args.candidate, args.out, chosen, args.jobs, console.progress())
        if code := verdicts.conclude(report, args):
            console.say("Nothing was promoted, since the gate did not pass.")
            return code
        done = promoting.promote(product, report, args.candidate, path, args.bin_version)
    console.say_all(map(visible, _described(done, report)))
    console.say_all(map(visible, committing.notes(product, done.path)))
    return 0


def _described(done: promoting.Promoted, report: Report) -> Iterator[str]:
    yield ""
    yield f"The golden is now {wording.side_name(report.candidate)}: {plural(done.cells, 'cell')} -> {done.path}"
    if retired := [item.id for items in (done.entries, done.gaps) for item in items]:
        yield f"Retired: {listing(retired, 10)}"
    if done.edited:
        yield f"Edited: {listing(done.edited)}"
    yield from done.notes
    for heading, is_breaking in (("Breaking changes:", True), ("Changes:", False)):
        entries = [entry for entry in done.entries if (entry.kind == "breaking") == is_breaking]
        if lines := dict.fromkeys(" ".join((entry.changelog or entry.rationale).split()) for entry in entries):
            yield from ("", heading, *(f"- {line}" for line in lines))
