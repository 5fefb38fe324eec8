"""`accepted-differences`, `accepted-gaps` and `owed-baseline.txt`."""

import os
import re
from collections.abc import Callable, Collection, Iterable

from shadow_oracle.config import busbar_registers, locate, nodes
from shadow_oracle.config.cost import ACCEPTED_COST
from shadow_oracle.config.rules import check_class
from shadow_oracle.config.schema import (
    AnyJson,
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Pointer,
    Prose,
    Record,
    Regex,
    Shape,
)
from shadow_oracle.model import cost, observations, patterns
from shadow_oracle.model.errors import REASONS, ShadowError
from shadow_oracle.model.register import KINDS, Entry, Gap, HeaderChange, Register
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.tsv import unescape

BASELINE = "owed-baseline.txt"
FAMILY_HEADING = "# family: "

Completion = Callable[[nodes.Node], nodes.Node]  # fills in what another tool's register may leave out


def _check_date(text: str) -> None:
    import datetime

    if not re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        raise ValueError("write the date as YYYY-MM-DD")
    datetime.date.fromisoformat(text)


_CELLS = Name("A cell id, or a regex searched in ids.")
_COUNT = Integer("How many registered cells the pattern matches; 0 for cells that are still to come.", least=0)
_RATIONALE = Name("Why this is right.")
_TEST = {
    "cell": Name("The candidate's cell to test."),
    "status": AnyJson("Its status."),
    "body_contains": Name("Text in its body."),
    "pointer": Pointer("A place in its JSON body, or below /effects."),
    "equals": AnyJson("The value at the pointer."),
    "exists": Flag("Whether the pointer leads anywhere."),
}
_PREMISE = Record(
    {**_TEST, "all": ListOf(AnyJson(), "Premises that must all hold.", least=1), "not": AnyJson("A false premise.")},
    "The entry holds only while this test of the candidate is true.",
    one_of=("cell", "all", "not"),
)
_SIDES = {"golden": AnyJson("On the golden; null if absent."), "candidate": AnyJson("The same on the candidate.")}
_HEADER_CHANGE = Record(
    {
        "name": Name("The header."),
        **_SIDES,
        "order": Record(_SIDES, "Its positions, from 0, in a `header_order` list.", required=("golden", "candidate")),
    },
    required=("name",),
)
ENTRY = Record(
    {
        "id": Name("The entry's name in reports."),
        "kind": Choice(KINDS, "Default: improvement."),
        "cells": _CELLS,
        "expected_cells": _COUNT,
        "classes": ListOf(Checked(check_class), "The classes that it forgives.", single=True, least=1),
        "rationale": _RATIONALE,
        "by": Name("Who decided."),
        "signoff": AnyJson("Who decided, and when."),
        "changelog": Name("The line that tells the product's users."),
        "transform": Record(
            {"candidate": ListOf(ListOf(Prose(), least=2), "Pairs of a regex and its replacement.", least=1)},
            "Rewrites after which the two sides must be equal.",
            required=("candidate",),
        ),
        "headers": ListOf(_HEADER_CHANGE, "The only changes of headers that it forgives.", least=1),
        "cost": ACCEPTED_COST,
        "premise": _PREMISE,
        "expires": Record(
            {"baseline": Name("The golden version that it is for."), "by": Checked(_check_date, "Its last day.")},
            "When the entry stops holding.",
        ),
        "shows": ListOf(Prose(), "What `change` stands for, for people to read; written by `shadow accept`."),
        "change": MapOf(Name(), "Cell id -> fingerprints; written by `shadow accept`.", verbatim=True),
        "null_to_value": ListOf(Pointer(), "Places where null may become a value.", single=True),
        "description_corrections": ListOf(Pointer(), "Places where a string may be reworded.", single=True),
        "text_list_growth": Flag("A list inside a text may gain items."),
        "new_route": Flag("A route that was the product's plain 404 may now answer."),
    },
    required=("id", "cells", "expected_cells", "rationale"),
)
GAP = Record(
    {
        "id": Name("Its name in reports. Default: its pattern."),
        "cells": _CELLS,
        "expected_cells": _COUNT,
        "reason": Choice(REASONS, "Why the golden cannot run these cells."),
        "owner": Name("Who answers for the gap."),
        "rationale": _RATIONALE,
    },
    required=("cells", "expected_cells", "reason", "owner", "rationale"),
)
ENTRIES_FILE = Either(Record({"accepted": ListOf(ENTRY, "The changes that were accepted.")}), ListOf(ENTRY))
GAPS_FILE = Either(
    Record(
        {"accepted": ListOf(GAP, "The cells that may go unrun."), "gaps": ListOf(GAP, "The same as `accepted`.")},
        exclusive=[("accepted", "gaps")],
    ),
    ListOf(GAP),
)
_ADDITIVE_OPTIONS = ("null_to_value", "description_corrections", "text_list_growth", "new_route")


def _written(path: str | None, shape: Shape, name: str, complete: Completion | None) -> list[Fields]:
    if not path:
        return []
    root = nodes.read_file(path)
    content = shape.read(complete(root) if complete else root, None, name)
    return content if isinstance(content, list) else list(content.get("accepted", content.get("gaps", [])))


def load_entries(path: str | None, complete: Completion | None = None) -> tuple[Entry, ...]:
    entries: dict[str, Entry] = {}
    for fields in _written(path, ENTRIES_FILE, "the register", complete):
        entry = to_entry(fields)
        if (first := entries.setdefault(entry.id, entry)) is not entry:
            raise fields.error("id", f'repeated entry id "{entry.id}" (first at {first.where}); rename one')
    return tuple(entries.values())


def to_entry(fields: Fields) -> Entry:
    """From what `ENTRY` read."""
    kind = fields.get("kind", "improvement")
    _check_kind(fields, kind)
    values = {key: tuple(value) if isinstance(value, list) else value for key, value in fields.items()}
    values.pop("shows", None)
    if "transform" in fields:
        values["transform"] = tuple(_rewrites(fields["transform"]))
    if "headers" in fields:
        values["headers"] = tuple(map(_header_change, fields["headers"]))
    if "premise" in fields:
        values["premise"] = _premise(fields["premise"])
    if "change" in fields:
        values["change"] = {cell: tuple(prints.split()) for cell, prints in fields["change"].items()}
    if "cost" in fields or cost.CLASS in fields.get("classes", ()):
        if not fields.get("cost"):
            raise fields.error("classes", "a cost is accepted up to a ratio; add `cost: {time: 2}` or `{memory: 2}`")
        values["cost"], values["classes"] = dict(fields["cost"]), values.get("classes", (cost.CLASS,))
        if cost.CLASS not in values["classes"]:
            raise fields.error("classes", f"an entry with `cost` must have {cost.CLASS} among its classes")
    if "expires" in fields:
        values["expires"] = dict(fields["expires"])
    return Entry(**{**values, "kind": kind, "where": fields.where()})


def _check_kind(fields: Fields, kind: str) -> None:
    if kind != "improvement" and "changelog" not in fields:
        raise fields.error("kind", f"{kind} entries need `changelog`, the line that tells the product's users")
    for option in _ADDITIVE_OPTIONS:
        if option in fields and kind != "additive":
            raise fields.error(option, f"{option} belongs to `kind: additive`")
    provable = ("body", "headers", *(["effects.stderr"] if fields.get("text_list_growth", False) else []))
    provable += ("status",) if fields.get("new_route", False) else ()
    for name in fields.get("classes", ()):
        if not observations.declared(name).is_forgivable:
            raise fields.error("classes", f'nothing forgives "{name}"; repair the cell')
        if kind == "improvement" and observations.weight(name) == observations.CRITICAL:
            raise fields.error(
                "classes", f'"{name}" is critical, so no improvement covers it; use `kind: breaking` with a changelog'
            )
        if kind == "additive" and name not in provable:
            needs = {"status": " without new_route", "effects.stderr": " without text_list_growth"}.get(name, "")
            raise fields.error("classes", f'growth cannot be proved in "{name}"{needs}; use `kind: breaking`')


def _rewrites(transform: Fields) -> Iterable[tuple[str, str]]:
    for pair, node in zip(transform["candidate"], transform.node.value["candidate"].value, strict=True):
        if len(pair) != 2:
            raise node.error("a rewrite is a pair: [regex, replacement]")
        regex = re.compile(Regex().read(node.value[0], None, "transform"), re.MULTILINE)
        if regex.search(""):
            raise node.error("this transform matches the empty string, so it could hide anything; name the text")
        if not _has_literal_text(regex.pattern):
            raise node.error("this transform has no literal text, so it could hide anything; name the text")
        try:
            regex.sub(pair[1], "")
        except (re.error, IndexError) as problem:
            raise node.error(f"the replacement is not valid: {problem}") from None
        yield pair[0], pair[1]


def _has_literal_text(pattern: str) -> bool:
    """Whether every match must hold some fixed character other than a space."""
    from re import _parser  # type: ignore[attr-defined]

    def required(items: Iterable[tuple[object, object]]) -> bool:
        return any(holds(str(operation), operand) for operation, operand in items)

    def holds(operation: str, operand: _parser.SubPattern) -> bool:
        if operation == "LITERAL":
            return not chr(operand).isspace()
        if operation == "BRANCH":
            return all(map(required, operand[1]))
        if operation.endswith("_REPEAT"):
            return operand[0] > 0 and required(operand[2])
        return required(operand[3]) if operation == "SUBPATTERN" else False

    return required(_parser.parse(pattern))


def _header_change(fields: Fields) -> HeaderChange:
    if fields.keys() - {"name"} not in ({"golden", "candidate"}, {"order"}):
        raise fields.error(None, 'a change of a header needs "golden" and "candidate", or else "order"')
    sides = fields.get("order", fields)
    return HeaderChange(fields["name"].lower(), sides["golden"], sides["candidate"], "order" in fields)


def _premise(fields: Fields) -> dict[str, object]:
    if "not" in fields:
        if len(fields) > 1:
            raise fields.error("not", "a premise with `not` has nothing beside it; move the rest inside it")
        return {"not": _premise(_PREMISE.read(fields.node.value["not"], None, "premise"))}
    if "all" in fields:
        if len(fields) > 1:
            raise fields.error("all", "a premise with `all` has nothing beside it; move the rest into its list")
        return {"all": [_premise(_PREMISE.read(node, None, "premise")) for node in fields.node.value["all"].value]}
    if len(fields) == 1 or ("pointer" in fields) != ("equals" in fields or "exists" in fields):
        raise fields.error(None, "a premise tests status, body_contains, or a pointer with equals or exists")
    return dict(fields)


def load_gaps(path: str | None, complete: Completion | None = None) -> tuple[Gap, ...]:
    written = _written(path, GAPS_FILE, "accepted-gaps", complete)
    return tuple(Gap(**{"id": fields["cells"], **fields, "where": fields.where()}) for fields in written)


def load_families(data: str) -> dict[str, str | None]:
    """The baseline: each owed id, and the family under whose heading it stands."""
    path = os.path.join(data, BASELINE)
    if not os.path.lexists(path):
        return {}
    name, fix = nodes.shown_path(path), "restore it from version control"
    owed: dict[str, str | None] = {}
    family = None
    for number, line in enumerate(nodes.read_text(path).split("\n"), 1):
        if re.search(r"[\x00-\x08]|^(<{7}|={7}|>{7})( |$)", line):
            raise ShadowError(f"{name}:{number}: this is no cell id, so the baseline is corrupt; {fix}")
        if line.startswith(FAMILY_HEADING):
            family = unescape(line.removeprefix(FAMILY_HEADING).strip())
        elif line.strip() and not line.lstrip().startswith("#"):
            owed[unescape(line.strip())] = family
    if not owed:
        raise ShadowError(f"{name}: lists no cell, so it would protect none; {fix}, or delete it")
    return owed


def load_register(
    settings: Settings | None,
    accepted: str | None = None,
    gaps: str | None = None,
    busbar_ids: Collection[str] | None = None,
) -> Register:
    """`accepted` and `gaps` replace the data directory's own files. `busbar_ids` are of busbar-oracle's recordings."""
    if settings is not None:
        accepted = accepted or locate.find(settings.data, "accepted-differences")
        gaps = gaps or locate.find(settings.data, "accepted-gaps")
    if busbar_ids is None:
        entries, named_gaps = load_entries(accepted), load_gaps(gaps)
    else:
        entries = load_entries(accepted, lambda root: busbar_registers.complete_entries(root, busbar_ids))
        named_gaps = load_gaps(gaps, lambda root: busbar_registers.complete_gaps(root, busbar_ids))
    if settings is None:
        return Register(entries, named_gaps)
    check_changelog(settings, entries)
    suites = _suite_ids(settings.data) if named_gaps else []
    named_gaps = tuple(gap._replace(names_a_suite=_names_one_of(gap, suites)) for gap in named_gaps)
    return Register(entries, named_gaps, tuple(load_families(settings.data)))


def _suite_ids(data: str) -> list[str]:
    """Only `rigs-ledger` reads the rest of rigs.yaml, and reports what is wrong with it."""
    try:
        rigs = nodes.read_file(path).value["rigs"].value if (path := locate.find(data, "rigs")) else []
        return [str(rig.value["id"].value) for rig in rigs]
    except (ShadowError, LookupError, TypeError, AttributeError):
        return []


def _names_one_of(gap: Gap, suites: Collection[str]) -> bool:
    """As a whole, or by some of its rows, whose ids begin with the suite's."""
    if gap.cells.replace("\\", "").removeprefix("^").partition("|")[0] in suites:
        return True
    try:
        return bool(patterns.matching(gap.cells, suites))
    except ShadowError as problem:
        raise gap.where.error(str(problem)) from None


def changelog_path(settings: Settings) -> str | None:
    """Like any path in the data it counts from the data directory; a bare name may also be in the product root."""
    if settings.changelog is None:
        return None
    written = settings.placed(settings.changelog)
    in_data, in_root = os.path.join(settings.data, written), os.path.join(settings.root, written)
    return str(in_root if os.path.isfile(in_root) and not os.path.exists(in_data) else in_data)


def check_changelog(settings: Settings, entries: Iterable[Entry]) -> None:
    path = changelog_path(settings)
    if path is None:
        return
    # Changelogs wrap their lines, so only the words count.
    published = " ".join(nodes.read_text(path).split())
    for entry in entries:
        if entry.changelog is not None and " ".join(entry.changelog.split()) not in published:
            raise entry.where.error(
                f'the changelog line of "{entry.id}" is not in {nodes.shown_path(path)}; add it: {entry.changelog}'
            )
