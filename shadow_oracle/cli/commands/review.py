from argparse import Namespace

from shadow_oracle.cli import console, options, prompt, reviewing
from shadow_oracle.gate import accepting
from shadow_oracle.gate.accepting import Proposal, Reasons
from shadow_oracle.gate.reviewed import Reviewed, Taken
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import wording


def configure(parser: options.Parser) -> None:
    reviewing.add_options(parser)


def run(args: Namespace) -> int:
    if not prompt.is_terminal():
        raise ShadowError(
            "shadow review asks questions, and this is not a terminal; in a script, use "
            "`shadow accept --group ID --why TEXT`"
        )
    reviewed = reviewing.open_report(args)
    report = reviewed.report
    console.say_all(wording.notices(report))
    console.say(f"{console.paint(report.verdict, report.verdict)}  {wording.tally(report)}  {wording.sides(report)}")
    added = 0
    try:
        for number, found in enumerate(report.groups, 1):
            if not (taken := reviewed.open_differences(found.members, found.members)):
                continue
            still_open = found._replace(members=dict.fromkeys(taken, ()))
            heading = console.paint(f"[{number}/{len(report.groups)}]", "FAIL")
            console.say(f"\n{heading} {visible(found.summary)}  ({wording.reach(still_open, report)})")
            if (answer := _decide(reviewed, taken, args.by)) in ("q", None):
                break
            added += answer == "a"
    except KeyboardInterrupt:
        console.say()
    left = sum(bool(reviewed.open_differences(found.members, found.members)) for found in report.groups)
    console.say(f"\n{added} accepted, {plural(left, 'finding')} left." if added or left else "Nothing to review.")
    if added:
        console.say(reviewing.confirm_line(reviewed))
    return 0


def _decide(reviewed: Reviewed, taken: Taken, by: str | None) -> str | None:
    """The key that settled it."""
    console.say_all(reviewing.difference_lines(reviewed, taken))
    proposal = None
    try:
        proposal = accepting.propose(reviewed, taken)
    except ShadowError as refusal:
        console.say(visible(str(refusal)))
    while True:
        question = ("[a]ccept, " if proposal is not None else "") + "[s]kip, [d]etails, [q]uit? "
        answer = prompt.key(question, "sdq" + ("a" if proposal is not None else ""))
        if answer == "d":
            console.say_all(reviewing.difference_lines(reviewed, taken, len(taken), limits.SHOWN_CHARACTERS))
        elif answer != "a" or (proposal is not None and _accept(reviewed, proposal, by)):
            return answer


def _accept(reviewed: Reviewed, proposal: Proposal, by: str | None) -> bool:
    if not (why := prompt.line("Why is it right? (empty to go back) ")):
        return False
    line = ""
    if proposal.critical:
        if not (
            line := prompt.line(visible(f"A change in {listing(proposal.critical)} is critical. Changelog line: "))
        ):
            return False
    elif proposal.growth is not None:
        line = prompt.line("It only adds. Changelog line, to enter it as additive (or empty): ")
    try:
        written = accepting.accept(reviewed, proposal, Reasons(why, line or None, bool(proposal.critical), by))
    except ShadowError as refusal:
        console.complain(str(refusal))
        return False
    console.say(reviewing.written_line(written))
    return True
