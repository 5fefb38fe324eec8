"""`shadow claims`: what the documents say, held to what the tree shows. Paths are relative to the claims file."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from shadow_oracle.config import locate
from shadow_oracle.config.nodes import Node, read_file, read_text
from shadow_oracle.config.schema import (
    AnyJson,
    Choice,
    Fields,
    Integer,
    ListOf,
    Name,
    Prose,
    Record,
    Regex,
    Scope,
    Shape,
    distinct_by_id,
)
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.text import decode

_COUNT = {
    "pattern": Regex("What to count."),
    "glob": ListOf(Name(), "The files to count in.", single=True, least=1),
    "name": Name("What the count is of, for messages."),
}
_WAIVER = Record(
    {"to": Integer("The one value that it allows.", least=0), "reason": Name("Why the ground was given up.")},
    required=("to", "reason"),
)


def _kind(name: str, fields: Mapping[str, Shape], *required: str) -> tuple[str, Record]:
    return name, Record({"kind": Choice([name]), **fields, "why": Prose()}, required=("kind", *required))


def _counting_kind(name: str, key: str, doc: str) -> tuple[str, Record]:
    return _kind(name, {**_COUNT, key: Integer(doc, least=0)}, "pattern", "glob", key)


_YAML_FIELD = {
    "path": Name("A YAML or JSON file."),
    "list": Name("The key of a list in it. Default: the file's only list."),
    "id": Name("The `id` of an item of the list."),
    "field": Name("A key of that item."),
    "equals": AnyJson("Its value."),
}
_RATCHET = {
    **_COUNT,
    "direction": Choice(("down", "up"), "The way that the value may move."),
    "value": Integer("The count today.", least=0),
    "baseline": Integer("The best that it has been.", least=0),
    "waivers": ListOf(_WAIVER, "Values on the wrong side of the baseline that were agreed."),
}
_LEGS = ListOf(Record(_COUNT, required=("pattern", "glob")), "Counts that must agree.", least=2)
_KINDS = dict(
    [
        _kind("verbatim", {"text": Name("Text that the document holds. Default: the claim's.")}),
        _kind("file-exists", {"path": Name("A file or folder, or a glob.")}, "path"),
        _counting_kind("count-eq", "expect", "The count."),
        _counting_kind("count-min", "min", "The least count."),
        _counting_kind("count-max", "max", "The greatest count."),
        _kind("count-same", {"legs": _LEGS}, "legs"),
        _kind("yaml-field", _YAML_FIELD, "path", "id", "field", "equals"),
        _kind("ratchet", _RATCHET, "direction", "value", "baseline"),
    ]
)


class _Evidence(Shape):
    """A map whose `kind` decides its other keys."""

    expected = "a map with a kind"
    holds = dict

    def convert(self, node: Node, scope: Scope | None, name: str) -> Fields:
        if "kind" not in node.value:
            raise node.error(f'evidence needs "kind": one of {listing(_KINDS)}')
        kind = Choice(list(_KINDS)).read(node.value["kind"], None, "the kind of evidence")
        evidence: Fields = _KINDS[kind].read(node, None, f"{kind} evidence")
        if ("pattern" in evidence) != ("glob" in evidence):
            raise node.error(f'{kind} evidence needs "pattern" and "glob" together')
        return evidence

    def describe(self) -> dict[str, Json]:
        return {"anyOf": [record.json_schema() for record in _KINDS.values()]}


_CLAIM = Record(
    {
        "id": Name("The claim's name."),
        "doc": Name("The document that makes the claim."),
        "text": Name("Its words, which the document must hold exactly."),
        "evidence": ListOf(_Evidence(), "What the tree must show.", single=True),
        "why": Prose(),
    },
    required=("id", "doc"),
)
CLAIMS_FILE = Record({"claims": ListOf(_CLAIM, "The claims.", least=1)}, required=("claims",))


class ClaimResult(NamedTuple):
    id: str
    failures: tuple[str, ...]


def default_file(root: str | None) -> str:
    if (path := locate.find(root or os.curdir, "claims")) is None:
        raise ShadowError(f"there is no claims.yaml in {root or 'this directory'}; name the file")
    return path


def check_claims(path: str) -> list[ClaimResult]:
    claims: list[Fields] = CLAIMS_FILE.read(read_file(path), None, "a claims file")["claims"]
    for claim in distinct_by_id(claims):
        if "text" not in claim and not claim.get("evidence"):
            raise claim.error(None, 'a claim with no "text" and no "evidence" checks nothing; give it one or both')
        for evidence in claim.get("evidence", ()):
            if evidence["kind"] == "verbatim" and "text" not in evidence and "text" not in claim:
                raise evidence.error(None, 'verbatim evidence needs "text", as its claim has none')
    tree = _Tree(path)
    return [ClaimResult(claim["id"], tuple(dict.fromkeys(_failures(claim, tree)))) for claim in claims]


class _Unmet(Exception):
    """Evidence that does not hold, or that has nothing to measure."""


class _Tree:
    def __init__(self, claims_file: str) -> None:
        self.folder = os.path.dirname(os.path.abspath(claims_file))

    def path(self, name: str) -> str:
        if not os.path.isfile(path := os.path.join(self.folder, name)):
            raise _Unmet(f"there is no file {name} (paths are relative to the claims file)")
        return path

    def text(self, name: str) -> str:
        """A glob may take in any file, so one that is not text is read for what text it has."""
        if os.path.getsize(path := self.path(name)) > limits.DATA_FILE_BYTES:
            raise ShadowError(f"{name}: larger than {limits.DATA_FILE_BYTES >> 20} MiB; leave it out of the glob")
        try:
            return read_text(path)
        except ShadowError:
            with open(path, "rb") as file:
                return decode(file.read()).replace("\r\n", "\n")

    def matches(self, pattern: str) -> list[str]:
        literal = os.path.exists(os.path.join(self.folder, pattern))
        return [pattern] if literal else glob.glob(pattern, root_dir=self.folder, recursive=True)

    def count(self, count: Fields) -> int:
        """A file that several globs take in is counted once."""
        names: set[str] = set()
        for pattern in count["glob"]:
            files = [name for name in self.matches(pattern) if os.path.isfile(os.path.join(self.folder, name))]
            if not files:
                raise _Unmet(f"the glob {pattern} matches no file, so it measures nothing")
            names.update(map(os.path.normpath, files))
        return sum(1 for name in names for _ in compiled(count["pattern"]).finditer(self.text(name)))


def _failures(claim: Fields, tree: _Tree) -> Iterator[str]:
    checks: list[tuple[Fields, Callable[[Fields, Fields, _Tree], None]]] = [(claim, _verbatim)]
    checks += [(evidence, _CHECKS[evidence["kind"]]) for evidence in claim.get("evidence", ())]
    for evidence, check in checks:
        try:
            check(evidence, claim, tree)
        except _Unmet as problem:
            yield f"{evidence.where()}: {problem}"


def _subject(count: Fields) -> str:
    return str(count.get("name") or f"/{count['pattern']}/ in {', '.join(count['glob'])}")


def _verbatim(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    text = evidence.get("text", "")
    # "12 scripts" is no part of "112 scripts", nor "1.2" of "1.25".
    before, after = r"(?<!\d)(?<!\d[.,])" * text[:1].isdigit(), r"(?![.,]?\d)" * text[-1:].isdigit()
    if not re.search(before + re.escape(text) + after, tree.text(claim["doc"])):
        raise _Unmet(f'{claim["doc"]} does not say "{text}"; change the document and the claim together')


def _file_exists(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    if not any(os.path.exists(os.path.join(tree.folder, name)) for name in tree.matches(evidence["path"])):
        raise _Unmet(f"{evidence['path']} does not exist")


def _bounded_count(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    count = tree.count(evidence)
    for key, holds, words in (
        ("expect", count.__eq__, "not the claimed"),
        ("min", count.__ge__, "below the floor of"),
        ("max", count.__le__, "above the ceiling of"),
    ):
        if key in evidence and not holds(evidence[key]):
            raise _Unmet(f"{_subject(evidence)} counts {count}, {words} {evidence[key]}")


def _count_same(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    counts = [(leg, tree.count(leg)) for leg in evidence["legs"]]
    if len({count for _, count in counts}) > 1:
        raise _Unmet("the counts disagree: " + "; ".join(f"{_subject(leg)} counts {count}" for leg, count in counts))
    if not counts[0][1]:
        raise _Unmet("every leg counts 0, so they agree on nothing; for a count of none, use count-eq")


def _yaml_field(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    name, field = evidence["path"], evidence["field"]
    root = read_file(tree.path(name))
    members: dict[str, Node] = root.value if isinstance(root.value, dict) else {"": root}
    lists = {key: node.value for key, node in members.items() if isinstance(node.value, list)}
    key = evidence.get("list", next(iter(lists)) if len(lists) == 1 else None)
    if key not in lists:
        raise _Unmet(f'{name} has no list "{key}"' if key else f'say with "list" which list of {name} is meant')
    maps: list[dict[str, Node]] = [item.value for item in lists[key] if isinstance(item.value, dict)]
    items = [item for item in maps if "id" in item and item["id"].value == evidence["id"]]
    if len(items) != 1:
        raise _Unmet(f'{name} has {len(items)} items with the id "{evidence["id"]}", and needs exactly one')
    if field not in items[0]:
        raise _Unmet(f'"{evidence["id"]}" in {name} has no field "{field}"')
    found, claimed = (
        exactjson.dumps(value, sort=True) for value in (AnyJson().read(items[0][field]), evidence["equals"])
    )
    if found != claimed:
        raise _Unmet(f'the {field} of "{evidence["id"]}" in {name} is {found}, not the claimed {claimed}')


def _ratchet(evidence: Fields, claim: Fields, tree: _Tree) -> None:
    value, baseline = evidence["value"], evidence["baseline"]
    if "pattern" in evidence and (count := tree.count(evidence)) != value:
        raise _Unmet(f"{_subject(evidence)} counts {count}, and the ratchet's value is {value}; bring it up to date")
    gained = value - baseline if evidence["direction"] == "up" else baseline - value
    if gained > 0:
        raise _Unmet(
            f"the value {value} is better than the baseline {baseline}; set the baseline to {value} to keep it"
        )
    if gained < 0 and all(waiver["to"] != value for waiver in evidence.get("waivers", ())):
        raise _Unmet(
            f"the value may only go {evidence['direction']} from {baseline}, and it is {value}; "
            f"undo that, or add a waiver with `to: {value}` and a reason"
        )


_CHECKS = {
    "verbatim": _verbatim,
    "file-exists": _file_exists,
    **dict.fromkeys(("count-eq", "count-min", "count-max"), _bounded_count),
    "count-same": _count_same,
    "yaml-field": _yaml_field,
    "ratchet": _ratchet,
}
