from argparse import Namespace

from shadow_oracle.cli import console, options
from shadow_oracle.gate import reported
from shadow_oracle.gate.inputs import inputs_if_unchanged
from shadow_oracle.gate.masks import masks
from shadow_oracle.model import patterns
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.invocation import Invocations, no_invocations
from shadow_oracle.model.verdict import Verdict
from shadow_oracle.model.words import visible
from shadow_oracle.report import terminal, wording
from shadow_oracle.report.machine import load_report
from shadow_oracle.store.opening import open_recording


def configure(parser: options.Parser) -> None:
    parser.add_argument("cell", metavar="CELL", help="an id, or a regex searched in ids")
    options.add_report(parser)


def run(args: Namespace) -> int:
    report = load_report(args.report)
    results = {result.id: result for result in report.cells}
    if not (found := patterns.matching(args.cell, results)):
        raise ShadowError(f'the report has no cell "{args.cell}"{suggest(args.cell, results)}')
    data = reported.data_option(report, args.data)
    masked = masks(report, args.report, data, [results[c] for c in found])
    inputs: Invocations = no_invocations
    passed = [cell_id for cell_id in found if results[cell_id].verdict is Verdict.PASS]
    if passed and (path := reported.recording_path(report.candidate, "candidate", args.report)):
        root = args.product_root or reported.option(report, "--product-root")
        inputs = inputs_if_unchanged(data, root, open_recording(path))
    results.update({cell_id: results[cell_id]._replace(input=inputs(cell_id)) for cell_id in passed})
    for cell_id in found:
        console.say_all(terminal.cell_lines(results[cell_id], console.paint, whole=True))
        if results[cell_id].applied:
            console.say(visible(f"  rules that fired: {', '.join(results[cell_id].applied)}"))
        console.say_all(terminal.masked_lines(masked.get(cell_id, ())))
        console.say(f"Reproduce: {wording.rerun(report, cell_id)}")
    return 0
