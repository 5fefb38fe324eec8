from argparse import Namespace
from collections import Counter

from shadow_oracle.cli import console, options
from shadow_oracle.config.registers import BASELINE
from shadow_oracle.config.settings import load_settings
from shadow_oracle.gate import baseline
from shadow_oracle.gate.record import selected_cells
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_PASS, ShadowError
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--check", action="store_true", help="fail if an owed cell is gone, or generated cells drifted")
    action.add_argument("--write", action="store_true", help=f"generate the cells, and write {BASELINE}")
    parser.add_argument(
        "--accept-family-shrink", action="append", default=[], metavar="FAMILY", help="a reviewed loss of its cells"
    )
    options.add_selection(parser, jobs=False)


def run(args: Namespace) -> int:
    selection = options.selection(args)
    if (args.check or args.write) and selection.as_json():
        raise ShadowError("the baseline is of the whole corpus; --check and --write take no filter")
    if args.write:
        written = baseline.write(load_settings(args.data, args.product_root), args.accept_family_shrink)
        console.say(f"{plural(len(written), 'cell')} owed in {BASELINE}")
        return EXIT_PASS
    if args.accept_family_shrink and not args.check:
        raise ShadowError("--accept-family-shrink goes with --write or --check")
    product = options.product(args)
    cells = selected_cells(product, selection)
    if not args.check:
        console.say_all(visible(cell.id) for cell in cells)
        losses = baseline.losses(baseline.baseline(product.settings, product.cells), product.cells)
        for loss in losses.values():
            console.complain(f"FAIL {loss}; see `shadow cells --check`")
        return EXIT_FAIL if losses else EXIT_PASS
    failures = list(baseline.check(product.settings, cells, args.accept_family_shrink))
    floors = {family: len(ids) for family, ids in baseline.baseline(product.settings, cells).items()}
    sizes = Counter(cell.info.family for cell in cells)
    for family in sorted({*sizes, *floors}):
        console.say(visible(f"{family:<24}{plural(sizes[family], 'cell'):>12}, floor {floors.get(family, 0)}"))
    console.say_findings("FAIL", failures)
    if unlisted := len({cell.id for cell in cells} - set(product.register.owed)):
        console.say(f"{plural(unlisted, 'cell')} not yet owed; `shadow cells --write` adds them to {BASELINE}")
    return EXIT_FAIL if failures else EXIT_PASS
