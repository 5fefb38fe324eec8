from argparse import Namespace
from collections.abc import Iterator

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.cli import console, options
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.gate.record import selected_cells
from shadow_oracle.learn import learning
from shadow_oracle.learn.stored import Scoped, read_learned
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import dumps
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report.wording import command_line


def configure(parser: options.Parser) -> None:
    parser.add_argument(
        "--bin",
        required=True,
        action="append",
        help="a name under `binaries`, a path or a command; the golden first, then any candidate",
    )
    parser.add_argument(
        "--runs",
        type=options.positive,
        default=learning.DEFAULT_RUNS,
        metavar="N",
        help=f"runs to learn from, before the fresh ones that check the rules (default: {learning.DEFAULT_RUNS})",
    )
    parser.add_argument("--write", action="store_true", help="store the rules in <data>/rules/learned.yaml")
    parser.add_argument(
        "--repeat-writes", action="store_true", help="also run cells that may write to a server that is already running"
    )
    options.add_selection(parser)


def _describe(scoped: Scoped) -> None:
    rule, selector = scoped.learned.rule, scoped.learned.rule.selector
    place = " ".join(filter(None, (*selector.classes, selector.header, selector.pointer)))
    action = rule.action if rule.argument is True else f"{rule.action} {dumps(rule.argument)}"
    console.say(visible(f"{rule.id}    {action} in {place}"))
    for name, text in (
        ("cells", listing(scoped.cells, 4)),
        ("match", selector.match),
        ("keeps", rule.retention and ", ".join(rule.retention.aspects)),
        ("seen", "  ".join(f'"{sample}"' for sample in scoped.samples())),
    ):
        if text:
            console.say(visible(f"  {name:<7}{text}"))


def _without_digest(rule_id: str) -> str:
    """A rule that is tightened gets a new digest, and is still the same rule to its reader."""
    return rule_id.rpartition("-")[0]


def _summary(lesson: learning.Lesson, unstable: int, is_stored: bool) -> Iterator[str]:
    """A sentence for each thing that became of any cell."""
    settled = [
        rules
        for cell_id, rules in lesson.found.items()
        if not isinstance(rules, str) and cell_id not in lesson.findings
    ]
    rules = len({one.rule.id for each in settled for one in each})
    masking = (
        f"{plural(rules, 'rule')} {('now masks' if rules == 1 else 'now mask') if is_stored else 'would mask'} that"
    )
    for count, of_one, of_many, rest in (
        (sum(not each for each in settled), "does", "do", "the same in every run"),
        (sum(map(bool, settled)), "varies", "vary", f"from run to run; {masking}"),
        (
            unstable,
            "varies",
            "vary",
            "in a way that no safe rule can mask, and will be INCOMPLETE until that is mended",
        ),
        (len(lesson.findings), "varies", "vary", "only in a candidate, which is a change and not noise"),
        (len(lesson.broken), "breaks", "break", "in every run"),
        (len(lesson.unrunnable), "was", "were", "not able to run"),
        (len(lesson.gaps), "is", "are", "allowed not to run, by accepted-gaps.yaml"),
    ):
        if count:
            yield f"{plural(count, 'cell')} {of_one if count == 1 else of_many} {rest}."


def run(args: Namespace) -> int:
    product = options.product(args)
    binaries = [resolve_binary(product.settings, given) for given in args.bin]
    cells = selected_cells(product, options.selection(args))
    before = read_learned(product)
    lesson = learning.learn(product, binaries, cells, args.runs, args.jobs, console.progress(), args.repeat_writes)
    rules = [scoped for scoped in lesson.file.rules if not lesson.found.keys().isdisjoint(scoped.cells)]
    for scoped in rules:
        _describe(scoped)
    kept = {
        (_without_digest(scoped.learned.rule.id), cell_id) for scoped in lesson.file.rules for cell_id in scoped.cells
    }
    for rule_id, cell_ids in ((scoped.learned.rule.id, scoped.cells) for scoped in before.rules):
        if freed := [cell_id for cell_id in cell_ids if (_without_digest(rule_id), cell_id) not in kept]:
            console.say(
                visible(f"{rule_id} is no longer needed for {listing(freed, 4)}; if its noise is rare, raise --runs")
            )
    unstable = {cell_id: cause for cell_id, cause in lesson.unstable.items() if cell_id not in lesson.findings}
    console.say_outcomes(
        ("FAIL", "", lesson.broken),
        ("FAIL", "", lesson.findings),
        ("UNSTABLE", "", unstable),
        ("INCOMPLETE", "", lesson.unrunnable),
        ("GAP", "", lesson.gaps),
    )
    names = " and ".join(binary.name for binary in binaries)
    often = f", at least {lesson.runs} times each" if lesson.found else ""
    console.say(visible(f"Ran {plural(len(cells), 'cell')} on {names}{often}."))
    for line in _summary(lesson, len(unstable), args.write):
        console.say(f"  {line}")
    if unstable:
        console.say("Make an unstable cell repeatable, or write a rule for it in rules.yaml, and then learn again.")
    for warning in lesson.warnings:
        console.say(visible(f"warning: {warning}"))
    path = visible(shown_path(lesson.file.path))
    if not lesson.found:
        console.say("No cell ran, so nothing was learned or written.")
    elif not args.write:
        console.say(f"Nothing was written; add --write to store this in {path}")
    else:
        product = learning.write(product, lesson)
        console.say(f"Wrote {path}")
        flags = [
            word
            for flag, value in (("--data", args.data), ("--product-root", args.product_root))
            if value
            for word in (flag, value)
        ]
        for problem, words in learning.repairs(product):
            console.say(f"{visible(problem)}; run: {command_line(*flags, *words)}")
    return lesson.exit_code
