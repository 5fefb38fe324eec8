"""What the judge found."""

from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import NamedTuple

from shadow_oracle.model.cost import Cost
from shadow_oracle.model.coverage import Coverage
from shadow_oracle.model.errors import EXIT_FAIL, EXIT_INCOMPLETE, EXIT_PASS
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.invocation import UNKNOWN, Invocation
from shadow_oracle.model.text import fingerprint


class Verdict(StrEnum):
    PASS = "PASS"
    ACCEPTED = "ACCEPTED"
    FAIL = "FAIL"
    GAP = "GAP"
    INCOMPLETE = "INCOMPLETE"


class Part(NamedTuple):
    """One of the changes that a reader found inside a difference. It is only shown, and never judged or accepted."""

    place: str  # in words, such as `report.xlsx Prices!B2 value`
    golden: Json = None
    candidate: Json = None
    kind: str = "changed"
    line: int | None = None
    note: str = ""
    trait: str = ""
    pictures: tuple[str, ...] = ()  # the golden's and the candidate's, as PNG; only the HTML report holds them


class Difference(NamedTuple):
    """One place where the two sides disagree. Long values are clipped; `fingerprint` covers all of them."""

    class_: str
    path: str  # a JSON pointer into the class's value
    golden: Json
    candidate: Json
    kind: str = "changed"  # or added, removed, or `more` for all those past the listing's cap
    line: int | None = None  # in the golden's text at `path`
    note: str = ""
    fingerprint: str = ""
    forgiven_by: str | None = None
    # "bytes" if both sides are shown in hex, "excerpt" if they are shown from the middle of a long text, and "retired"
    # for a cell that is missing because it was taken out of the corpus.
    trait: str = ""
    parts: tuple[Part, ...] = ()  # what a reader makes of it; see `as_shown`
    candidate_line: int | None = None  # of a line that was added: its own number, where `line` is the golden's next
    screens: tuple[str, ...] = ()  # the golden's and the candidate's, as marked text; only the HTML report holds them


def as_shown(differences: Iterable[Difference]) -> list[Difference]:
    """What to show a person: each difference, or in its place the parts that explain it, whose `path` is in words.

    Several differences in the lines of one file may have the same explanation, which is then given once.
    """
    shown: list[Difference] = []
    previous = None
    for whole in differences:
        if not whole.parts:
            shown.append(whole)
        elif previous is None or whole.parts != previous.parts or whole.forgiven_by != previous.forgiven_by:
            first, *others = (
                Difference(whole.class_, *part[:6], whole.fingerprint, whole.forgiven_by, part.trait, (part,))
                for part in whole.parts
            )
            shown += [first._replace(screens=whole.screens), *others]
        previous = whole
    return shown


class CellResult(NamedTuple):
    id: str
    verdict: Verdict
    classes: tuple[str, ...] = ()  # every class that differs, forgiven or not
    reason: str | None = None
    detail: str = ""
    entries: tuple[str, ...] = ()  # the register entries or gaps that it relies on
    differences: tuple[Difference, ...] = ()
    difference_count: int = 0  # exact, however many are listed
    notes: tuple[str, ...] = ()  # why an entry did not hold, and what followed from one that did
    body_weight: int = 3
    applied: tuple[str, ...] = ()  # rules that fired on either side
    entries_off: tuple[str, ...] = ()  # entries that name it, and have expired or lost their premise
    input: Invocation = UNKNOWN  # what it ran; of the cells that passed, only the first have it, and only in memory


class Example(NamedTuple):
    """A finding as it shows in one cell. It may hold differences that the cell's own list had no room for."""

    cell: str
    differences: tuple[Difference, ...]


class Group(NamedTuple):
    """A finding: one cause, and every failing cell that shows it."""

    summary: str
    class_: str
    weight: int
    members: Mapping[str, tuple[str, ...]]  # cell id -> fingerprints of its differences that belong here
    is_exception: bool = False  # it breaks the pattern that many other cells follow
    is_wording: bool = False  # only the text of messages changed
    examples: tuple[Example, ...] = ()  # a few cells, each with other values
    variants: int = 1  # how many different sets of values its cells have

    @property
    def id(self) -> str:
        """A name that means these very differences in any report. It is never all digits, as a number in a list is."""
        return "f" + fingerprint({cell_id: sorted(marks) for cell_id, marks in self.members.items()}, 9)

    @property
    def cells(self) -> tuple[str, ...]:
        return tuple(self.members)


class Side(NamedTuple):
    """Which binary one side was, and where its recording is."""

    binary: str
    sha256: str | None
    version: str | None = None
    recording: str = ""
    meta: Mapping[str, Json] = {}


class Totals(NamedTuple):
    registered: int
    passed: int
    accepted: int
    failed: int
    gap: int
    incomplete: int

    def as_json(self) -> dict[str, int]:
        return dict(zip(("registered", "pass", "accepted", "fail", "gap", "incomplete"), self, strict=True))


class Report(NamedTuple):
    verdict: Verdict  # PASS, INCOMPLETE or FAIL
    totals: Totals
    cells: tuple[CellResult, ...]
    golden: Side | None  # None when every cell brought its own reference
    candidate: Side
    groups: tuple[Group, ...] = ()
    selection: Mapping[str, Json] | None = None  # the filters, and how many cells they left out
    entries: tuple[Mapping[str, Json], ...] = ()  # who forgave what
    stale: Mapping[str, str] = {}  # entry id -> why
    extra: tuple[str, ...] = ()  # candidate cells that the golden does not have
    unused_rules: tuple[str, ...] = ()
    evidence: Mapping[str, int] = {}  # the candidate's counts, by unit
    problems: tuple[str, ...] = ()  # why the gate is not PASS, beyond its cells
    warnings: tuple[str, ...] = ()
    command: tuple[str, ...] = ()  # the arguments to `shadow` that repeat this run, filters aside
    costs: Mapping[str, Cost] = {}  # by cell, if `--cost` measured them
    same_binary: bool = False  # only where that is sure
    hollow: tuple[str, ...] = ()  # the cells in which the golden only refused, with no `expect.status` to say so
    coverage: Coverage | None = None

    @property
    def exit_code(self) -> int:
        return {Verdict.PASS: EXIT_PASS, Verdict.INCOMPLETE: EXIT_INCOMPLETE}.get(self.verdict, EXIT_FAIL)
