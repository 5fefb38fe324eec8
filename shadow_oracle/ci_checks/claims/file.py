"""The shape of `claims.yaml`: its claims, their evidence, and the measurements that they share."""

import difflib
from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.config.nodes import Node, read_file
from shadow_oracle.config.schema import (
    AnyJson,
    Choice,
    Fields,
    Integer,
    ListOf,
    MapOf,
    Name,
    Prose,
    Record,
    Regex,
    Scope,
    Shape,
    distinct_by_id,
)
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled


def _kind(name: str, fields: Mapping[str, Shape], *required: str) -> tuple[str, Record]:
    return name, Record(
        {"kind": Choice([name]), **fields, "why": Prose("A note for the reader.")}, required=("kind", *required)
    )


class _OneOfKinds(Shape):
    """A map whose `kind` decides its other keys."""

    expected = "a map with a kind"
    holds = dict

    def __init__(self, noun: str, *kinds: tuple[str, Record]) -> None:
        super().__init__()
        self.noun, self.kinds = noun, dict(kinds)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Fields:
        if "kind" not in node.value:
            raise node.error(f'{self.noun} needs "kind": one of {listing(self.kinds, 20)}')
        kind = Choice(list(self.kinds)).read(node.value["kind"], None, f"the kind of {self.noun}")
        fields: Fields = self.kinds[kind].read(node, None, f"{kind} {self.noun}")
        return fields

    def describe(self) -> dict[str, Json]:
        return {"anyOf": [record.json_schema() for record in self.kinds.values()]}


_BEFORE = Name("Only the text ahead of this marker counts. It must stand once in a file.")
_FILE = Name("The file to read.")
_COUNT = {
    "pattern": Regex("What to count."),
    "glob": ListOf(Name(), "The files to count in.", single=True, least=1),
    "name": Name("What the count is of, for messages."),
    "unit": Choice(("matches", "files"), "Whether to count the matches, or the files with one. Default: matches."),
    "before": _BEFORE,
    "before_missing": Choice(("error", "whole-file"), "What to do in a file without the marker. Default: error."),
}
_JSON_LIST = {
    "file": _FILE,
    "list": Name("The key of a list in it."),
    "field": Name("The key to take from each item."),
    "where": MapOf(AnyJson(), "Values that an item must have.", verbatim=True),
    "wrap": Prose("Text to put on both sides of each value."),
    "join": Prose("Text to put between values. Default: a comma and a space."),
}
_CONSTANT = {"value": AnyJson("The value."), "require": ListOf(Name(), "Paths that must exist.", single=True)}
_MEASUREMENT = _OneOfKinds(
    "measurement",
    _kind("count", _COUNT, "pattern", "glob"),
    _kind("capture", {"file": _FILE, "pattern": Regex("Its first group is the value.")}, "file", "pattern"),
    _kind("distinct-tokens", {"file": _FILE, "pattern": Regex("A token."), "before": _BEFORE}, "file", "pattern"),
    _kind("json-list", _JSON_LIST, "file", "list", "field"),
    _kind("const", _CONSTANT, "value"),
)

_LEGS = ListOf(Record(_COUNT, required=("pattern", "glob")), "Counts that must agree.", least=2)
_YAML_FIELD = {
    "path": Name("A YAML or JSON file."),
    "list": Name("The key of a list in it. Default: any of its lists."),
    "id": Name("The `id` of an item of the list."),
    "field": Name("A key of that item."),
    "equals": AnyJson("Its value."),
}
_WAIVER = Record(
    {"to": Integer("The one value that it allows.", least=0), "reason": Name("Why the ground was given up.")},
    required=("to", "reason"),
)
_RATCHET = {
    **_COUNT,
    "name": Name("A measurement in `status_fields`. Beside `pattern` and `glob`, it may be any name for messages."),
    "direction": Choice(("down", "up", "track"), "The way that the value may move; `track` is either way."),
    "value": Integer("The count today.", least=0),
    "baseline": Integer("The best that it has been.", least=0),
    "waivers": ListOf(_WAIVER, "Values on the wrong side of the baseline that were agreed."),
}
_EVIDENCE = _OneOfKinds(
    "evidence",
    _kind("verbatim", {"text": Name("Text that the document holds. Default: the claim's.")}),
    _kind("file-exists", {"path": Name("A file or folder, or a glob.")}, "path"),
    _kind("count-eq", {**_COUNT, "expect": Integer("The count.", least=0)}, "pattern", "glob", "expect"),
    _kind("count-min", {**_COUNT, "min": Integer("The least count.", least=0)}, "pattern", "glob", "min"),
    _kind("count-max", {**_COUNT, "max": Integer("The greatest count.", least=0)}, "pattern", "glob", "max"),
    _kind("no-new", {**_COUNT, "recorded": Integer("The greatest count. Default: 0.", least=0)}, "pattern", "glob"),
    _kind("count-same", {"legs": _LEGS}, "legs"),
    _kind("yaml-field", _YAML_FIELD, "path", "id", "field", "equals"),
    _kind("status-field", {"name": Name("A measurement in `status_fields`.")}, "name"),
    _kind("fields-equal", {"names": ListOf(Name(), "Measurements that must be equal.", least=2)}, "names"),
    _kind("ratchet", _RATCHET, "direction", "value"),
)
_CLAIM = Record(
    {
        "id": Name("The claim's name."),
        "doc": Name("The document that makes the claim."),
        "text": Name("Its words, which the document must hold exactly."),
        "evidence": ListOf(_EVIDENCE, "What the tree must show.", single=True),
        "why": Prose("A note for the reader."),
    },
    required=("id", "doc"),
)


class _Sections(Record):
    """Other tools may keep sections in the same file. One that looks like a misspelling of ours is still refused."""

    def foreign(self, node: Node) -> list[str]:
        keys = [key for key in node.value if not key.startswith("_")]
        return [key for key in keys if not difflib.get_close_matches(key.lower(), self.fields, cutoff=0.8)]

    def convert(self, node: Node, scope: Scope | None, name: str) -> Fields:
        foreign = self.foreign(node)
        ours = node.holding({key: section for key, section in node.value.items() if key not in foreign})
        fields: Fields = super().convert(ours, scope, name)
        return fields

    def describe(self) -> dict[str, Json]:
        return {**super().describe(), "additionalProperties": True}


CLAIMS_FILE = _Sections(
    {
        "claims": ListOf(_CLAIM, "The claims.", least=1),
        "status_fields": MapOf(_MEASUREMENT, "Name -> a measurement that several claims may use."),
    },
    required=("claims",),
)


class ClaimsFile(NamedTuple):
    claims: list[Fields]
    measurements: Mapping[str, Fields]
    foreign_sections: list[str]


def read_claims(path: str) -> ClaimsFile:
    root = read_file(path)
    sections: Fields = CLAIMS_FILE.read(root, None, "a claims file")
    measurements = sections.get("status_fields", {})
    for measurement in measurements.values():
        _validate_measurement(measurement)
    for claim in distinct_by_id(sections["claims"]):
        if "text" not in claim and not claim.get("evidence"):
            raise claim.error(None, 'a claim with no "text" and no "evidence" checks nothing; give it one or both')
        for evidence in claim.get("evidence", ()):
            _validate_evidence(evidence, claim)
    return ClaimsFile(sections["claims"], measurements, CLAIMS_FILE.foreign(root))


def _validate_measurement(measurement: Fields) -> None:
    if measurement["kind"] == "capture" and not compiled(measurement["pattern"]).groups:
        raise measurement.error("pattern", "the pattern of a capture needs a group; put parentheses around the value")


def _validate_evidence(evidence: Fields, claim: Fields) -> None:
    kind = evidence["kind"]
    if ("pattern" in evidence) != ("glob" in evidence):
        raise evidence.error(None, f'{kind} evidence needs "pattern" and "glob" together')
    if kind == "verbatim" and "text" not in evidence and "text" not in claim:
        raise evidence.error(None, 'verbatim evidence needs "text", as its claim has none')
    if kind == "fields-equal" and len(set(evidence["names"])) < 2:
        raise evidence.error("names", "a measurement always equals itself; name two different ones")
    if kind == "ratchet" and evidence["direction"] != "track" and "baseline" not in evidence:
        raise evidence.error(None, 'ratchet evidence needs "baseline" (the best that the value has been)')
    if kind == "ratchet" and evidence["direction"] == "track":
        for key in ("baseline", "waivers"):
            if key in evidence:
                raise evidence.error(key, f'a ratchet with `direction: track` may move either way; remove "{key}"')
        if "name" not in evidence and "pattern" not in evidence:
            raise evidence.error(None, 'a ratchet with `direction: track` needs "name", or "pattern" and "glob"')
