"""`rules.yaml`, `rules/*`, and the packs that ship with the tool."""

import os
import re
from collections.abc import Collection, Iterable
from functools import cache

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.readers import with_readers
from shadow_oracle.config.schema import (
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    ListOf,
    MapOf,
    Name,
    Pointer,
    Prose,
    Real,
    Record,
    Regex,
    Text,
    Unread,
)
from shadow_oracle.model import observations, patterns
from shadow_oracle.model.cell import Cell, RuleSet, is_kept
from shadow_oracle.model.content import AUTO
from shadow_oracle.model.errors import ShadowError, Where, suggest
from shadow_oracle.model.rule import ACTIONS, ASPECTS, UNITS, Retention, Rule, Selector

_PACKS = os.path.join(os.path.dirname(os.path.dirname(__file__)), "normalize", "packs")
_HARNESS = "harness"


def check_class(name: str) -> None:
    if not observations.is_class(name):
        raise ValueError(f'"{name}" is not a class{suggest(name, observations.OBSERVATIONS)}')


def _check_ruled_class(name: str) -> None:
    if not observations.declared(name).is_captured:
        raise ValueError(f'"{name}" is a finding, not captured content, so no rule applies to it')
    if name != "*":
        check_class(name)


TOLERANCE = Record(
    {"abs": Real("Absolute.", least=0), "rel": Real("Relative to the golden.", least=0)}, "How far numbers may differ."
)
_SORTS = {
    "blocks": Regex("The first line of each block."),
    "ties": Regex("The rank of a line or item. Only neighbours of equal rank are sorted."),
    "streams": Regex("Whose a line or item is. Those of each stay in their order."),
    "separator": Text("Sort what stands between these, in each `match`."),
    "attributes": Regex("The names of the XML elements whose attributes are sorted."),
    "children": Regex("The names of the XML elements whose children are sorted."),
}
# Aspects that are read from one kind of value, and so can be retained together.
_KINDRED = ({"time", "validity"}, {"sign", "zero", "magnitude"}, {"version", "randomness", "zero"}, {"host"}, {"user"})
RULE = Record(
    {
        "id": Name("The rule's name, stored with each cell that it fires on."),
        "why": Prose("What the noise is."),
        "samples": ListOf(Prose(), "Values that were seen, and that justify the rule."),
        "cells": Name("A cell pattern. Default: every cell."),
        "in": ListOf(Checked(_check_ruled_class), "Default: all but status and effects.egress.", single=True, least=1),
        "match": Regex("What to act on. With a group named `value`, only that group."),
        "header": Name("A header's name."),
        "pointer": Pointer("A JSON pointer, in which `*` is any key or index."),
        "key": Regex("The whole name of a JSON member, at any depth."),
        "optional": Flag("It may fire on one side only."),
        "mask": Text("Replace with this text."),
        "intern": Either(Flag(), Name(), doc="Number the distinct values: true for <ID:1>, or a label."),
        "retain": ListOf(Choice(ASPECTS), "What `mask` or `intern` still compares of a value.", single=True, least=1),
        "within": Real("How near is near: a factor for `magnitude` (default 5), more seconds for `time`.", least=1),
        "floor": Real("For `magnitude`: amounts below this are alike. A duration's is in seconds.", least=0),
        "unit": Choice(UNITS, "For `magnitude`: the unit of time that a bare number counts, or /s for a rate."),
        "decode": Choice(["jwt", "base64"], "Open each JWT, or each JSON object in base64, so that it is compared."),
        "drop": Flag("Remove it."),
        "sort": Either(
            Flag(),
            Choice(["lines", "items", "paragraphs"]),
            Record(_SORTS, one_of=tuple(_SORTS)),
            doc="Sort the lines of a text or the items of a list; or, with a key, only as far as that says.",
        ),
        "digest": Either(Flag(), Choice(["sha256"]), doc="Replace with its length and sha256."),
        "bucket": Either(Real(least=1e-300), ListOf(Real(), least=1), doc="A bucket's width, or rising edges."),
        "tolerance": TOLERANCE,
        "read": Either(Flag(), Name(), doc="Compare files and bodies by their content: `auto`, or a reader's name."),
    },
    required=("id",),
    one_of=ACTIONS,
    exclusive=[("header", "pointer"), ("header", "key")],
)
_HARNESS_RULE = Record({**RULE.fields, "draw": Name()})
_UNSTABLE = Record({"id": Name("The cell."), "cause": Prose("Why no narrow rule steadies it.")}, required=("id",))
RULES_FILE = Record(
    {
        "packs": ListOf(Unread(like=Name()), "Shipped rule sets to turn on.", single=True),
        "rules": ListOf(RULE, "Applied in this order, before the packs."),
        "unstable": Either(
            ListOf(Either(_UNSTABLE, Name())),
            MapOf(Prose(), verbatim=True),
            doc="Cells that differ between runs of one binary, each with the cause.",
        ),
    }
)


def to_rule(fields: Fields) -> Rule:
    """From what `RULE` read."""
    action = next(name for name in ACTIONS if name in fields)
    argument = fields[action]
    header = fields["header"].lower() if "header" in fields else None
    selector = Selector(
        tuple(fields.get("in", ())), fields.get("match"), header, fields.get("pointer"), fields.get("key")
    )
    if argument is False:
        raise fields.error(action, f"`{action}: false` does nothing; remove the rule")
    if action == "read":
        if selector[1:] != (None,) * 4:
            raise fields.error(action, "`read` takes whole files and bodies; narrow it with `cells` and `in` alone")
        argument, selector = AUTO if argument is True else argument, Selector(selector.classes or ("*",))
    if selector[1:] == (None,) * 4 and not (selector.classes or action in ("sort", "tolerance", "decode")):
        raise fields.error(action, f"say what to {action} with match, header, pointer or key")
    if selector.match == "":
        raise fields.error("match", "match is empty, so it would act on nothing; write a regex")
    if header and selector.classes and not any(c in ("headers", "*") or "." in c for c in selector.classes):
        raise fields.error("in", "a header rule acts in headers, or in effects that hold responses; correct `in`")
    if action == "tolerance":
        if not argument:
            raise fields.error(action, "tolerance needs abs, rel or both")
        argument = {name: repr(amount) for name, amount in argument.items()}
    elif action == "bucket" and isinstance(argument, list) and argument != sorted(set(argument)):
        raise fields.error(action, "bucket edges must rise")
    elif action == "intern":
        argument = "ID" if argument is True else argument.strip("<>").removesuffix(":n")
    elif action == "sort" and isinstance(argument, dict):
        argument = dict(argument)
        if "separator" in argument and not (argument["separator"] and selector.match):
            raise fields.error(action, "a sort by `separator` needs a separator, and a `match` for the whole list")
    elif action in ("sort", "digest") and argument != "paragraphs":
        argument = True
    optional = fields.get("optional", False)
    rule = Rule(fields["id"], selector, action, argument, fields.get("cells"), optional, fields.get("draw"))
    rule = rule._replace(sample=next(iter(fields.get("samples", ())), ""))
    return rule if fields.keys().isdisjoint(_RETENTION_KEYS) else rule._replace(retention=_retention(rule, fields))


_RETENTION_KEYS = ("retain", "within", "floor", "unit")


def _retention(rule: Rule, fields: Fields) -> Retention:
    aspects = set(fields.get("retain", ()))
    for key in _RETENTION_KEYS[1:]:
        if key in fields and "magnitude" not in aspects and not (key == "within" and "time" in aspects):
            raise fields.error(key, f"`{key}` does nothing without `retain: magnitude`; add that, or remove it")
    if rule.action not in ("mask", "intern"):
        raise fields.error("retain", "`retain` goes with `mask` or `intern`")
    if not re.fullmatch(r"<[\w-]+>" if rule.action == "mask" else r"[\w-]+", rule.argument):
        raise fields.error(rule.action, "with `retain`, a placeholder is one word, as in `mask: <TS>` or `intern: ID`")
    if not any(aspects <= kindred for kindred in _KINDRED):
        raise fields.error("retain", f"no one value has {' and '.join(sorted(aspects))}; write a rule for each")
    if rule.action == "intern" and aspects & {"time", "host", "user"}:
        raise fields.error("retain", "`intern` is for ids; to retain a time or a name, use `mask`")
    ordered = tuple(aspect for aspect in ASPECTS if aspect in aspects)
    return Retention(ordered, fields.get("within"), fields.get("floor"), fields.get("unit"))


def pack_names() -> list[str]:
    return sorted(name[:-5] for name in os.listdir(_PACKS) if name.endswith(".yaml") and name[:-5] != _HARNESS)


@cache
def pack(name: str) -> tuple[Rule, ...]:
    root = nodes.read_file(os.path.join(_PACKS, f"{name}.yaml"))
    written = ListOf(_HARNESS_RULE).read(root.value["rules"])
    return tuple(to_rule(fields)._replace(id=f"{name}/{fields['id']}", shipped=True) for fields in written)


def harness_rules() -> tuple[Rule, ...]:
    return pack(_HARNESS)


def load_rules(data: str, cells: Iterable[Cell], without: Collection[str] = ()) -> RuleSet:
    """`without` names files to pass over."""
    by_id = {cell.id: cell for cell in cells}
    own: list[Rule] = []
    first_seen: dict[str, Where] = {}
    packs: dict[str, None] = {}
    unstable: dict[str, str] = {}
    for path in locate.find_all(data, "rules"):
        if path in without:
            continue
        content = RULES_FILE.read(nodes.read_file(path), None, "a rules file")
        packs.update((_pack_name(node), None) for node in content.get("packs", ()))
        for fields in content.get("rules", ()):
            if fields["id"] in first_seen:
                raise fields.error("id", f'repeated rule id "{fields["id"]}" (first at {first_seen[fields["id"]]})')
            first_seen[fields["id"]] = fields.where()
            try:
                own.append(with_readers(_with_cells_resolved(to_rule(fields), fields, by_id), data))
            except ValueError as problem:
                raise fields.error("read", str(problem)) from None
        unstable.update(unstable_cells(content))
    shipped = (with_readers(rule, data) for name in packs for rule in pack(name))
    rules = RuleSet(harness_rules(), (*own, *shipped), unstable)
    for cell in by_id.values():
        _check_keep(cell, rules)
    return rules


def unstable_cells(content: Fields) -> dict[str, str]:
    """Each with its cause, from what `RULES_FILE` read."""
    listed = content.get("unstable", {})
    items = listed if isinstance(listed, list) else [{"id": key, "cause": cause} for key, cause in listed.items()]
    entries = ({"id": item} if isinstance(item, str) else item for item in items)
    return {entry["id"]: entry.get("cause") or "it differs between runs of one binary" for entry in entries}


# The singular and the plural are both natural.
_PACK_SPELLINGS = {"uuids": "uuid", "timestamp": "timestamps", "hex": "hex-ids", "hex_ids": "hex-ids"}


def _pack_name(node: nodes.Node) -> str:
    name = Name().read(node, None, "a pack")
    name = _PACK_SPELLINGS.get(name, name)
    if name not in pack_names():
        raise node.error(f'unknown pack "{name}"{suggest(name, pack_names())}')
    return str(name)


def _with_cells_resolved(rule: Rule, fields: Fields, ids: Collection[str]) -> Rule:
    try:
        return rule if rule.cells is None else rule._replace(cells=patterns.rule_scope(rule.cells, ids))
    except ShadowError as problem:
        raise fields.error("cells", str(problem)) from None


def _check_keep(cell: Cell, rules: RuleSet) -> None:
    for name in cell.options.keep:
        known = [rule.id for rule in (*rules.harness, *rules.own, *cell.rules)]
        if not any(is_kept(rule_id, [name]) for rule_id in known):
            raise cell.where.error(f'keep names "{name}", which is no rule or pack in use{suggest(name, known)}')
