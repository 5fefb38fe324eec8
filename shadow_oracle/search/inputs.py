"""A spec's `inputs`, and the space of all their combinations."""

import itertools
import math
import os
import re
from collections.abc import Iterator, Mapping
from random import Random
from typing import Any

from shadow_oracle.compare.corpus.folders import files_in
from shadow_oracle.config import locate, nodes
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import (
    AnyJson,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Record,
    Scope,
    Shape,
    Text,
    Unread,
)
from shadow_oracle.model import exactjson, limits, placeholders
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.search.documents import Documents, depth_of
from shadow_oracle.search.domains import Choices, Domain, Integers, Texts, distinct

TEXT_LENGTH, JSON_DEPTH = 32, 3  # the defaults
LONGEST_TEXT = limits.MIB
SEED_BYTES = 64 * limits.MIB  # of one input's corpus
EDGE_PAIRS = 128  # boundary inputs in which more than one variable is off its simplest value

Input = dict[str, Json]


class _Bound(Integer):
    """Also as 1e9, 10^9 or 2**32-1."""

    def parse(self, text: str) -> float:
        if found := re.fullmatch(r"(-?)(\d{1,3})(e\+?|\^|\*\*)(\d{1,3})([-+]\d+)?", text.replace(" ", "").lower()):
            base, power = int(found[2]), int(found[4])
            size: int = base * 10**power if "e" in found[3] else base**power
            return (-size if found[1] else size) + int(found[5] or 0)
        return super().parse(text)

    def describe(self) -> dict[str, Json]:
        return {"type": ["number", "string"]}


class _Limits(Either):
    """`text:` with nothing after it takes the defaults, and a key may have its short spelling."""

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        written = {} if node.is_null else super().convert(node, scope, name)
        return {_SHORT.get(key, key): item for key, item in written.items()} if isinstance(written, dict) else written


def _with_short_keys(fields: dict[str, Shape]) -> Record:
    pairs = [(short, full) for short, full in _SHORT.items() if full in fields]
    return Record({**fields, **{short: fields[full] for short, full in pairs}}, exclusive=pairs)


_SHORT = {"min_len": "min_length", "max_len": "max_length", "depth": "max_depth"}
_LENGTH = Integer("A number of characters.", least=0, most=LONGEST_TEXT)
_DEPTH = Integer("How deep arrays and objects nest.", least=0, most=50)
_TEXT = _with_short_keys(
    {"min_length": _LENGTH, "max_length": _LENGTH, "alphabet": Text("The characters to draw from.")}
)
_INPUT = Record(
    {
        "int": Either(
            ListOf(_Bound()),
            Record({"min": _Bound("The least."), "max": _Bound("The greatest.")}, required=("min", "max")),
            doc="The least and the greatest, both included.",
        ),
        "one_of": ListOf(Unread(), "The values, as in `matrix`."),
        "text": _Limits(_TEXT, ListOf(_LENGTH), _LENGTH, Flag(), doc="Any text, within these bounds."),
        "json": _Limits(_with_short_keys({"max_depth": _DEPTH}), _DEPTH, Flag(), doc="Any JSON value."),
        "corpus": Name("A folder of seeds, a file each. They are tried, and then mutated."),
    },
    exclusive=[("int", "one_of", "text", "json"), ("int", "corpus"), ("one_of", "corpus")],
)
INPUTS = MapOf(Either(_INPUT, ListOf(Unread()), Choice(["text", "json"])), "Variable -> the values that it takes.")


class Space:
    def __init__(self, domains: Mapping[str, Domain]) -> None:
        self.domains = domains
        sizes = [domain.size for domain in domains.values()]
        self.size = None if None in sizes else math.prod(filter(None, sizes))

    def _named(self, values: tuple[Json, ...]) -> Input:
        return dict(zip(self.domains, values, strict=True))

    def holds(self, given: Json) -> bool:
        named = isinstance(given, dict) and given.keys() == self.domains.keys()
        return named and all(domain.holds(given[name]) for name, domain in self.domains.items())

    def every(self) -> Iterator[Input]:
        return map(self._named, itertools.product(*(domain.every() for domain in self.domains.values())))

    def edges(self) -> list[Input]:
        """Each variable's edges beside the others' simplest values, then edges together."""
        edges = {name: domain.edges() for name, domain in self.domains.items()}
        simplest = {name: values[0] for name, values in edges.items()}
        alone = [{**simplest, name: value} for name, values in edges.items() for value in values]
        if math.prod(map(len, edges.values())) <= EDGE_PAIRS:
            return distinct([*alone, *map(self._named, itertools.product(*edges.values()))])
        random = Random(0)
        together = [{name: random.choice(values) for name, values in edges.items()} for _ in range(EDGE_PAIRS)]
        return distinct([*alone, *together])

    def draw(self, random: Random) -> Input:
        return {name: domain.draw(random) for name, domain in self.domains.items()}

    def simpler(self, given: Input) -> Iterator[Input]:
        for name, domain in self.domains.items():
            yield from ({**given, name: value} for value in domain.simpler(given[name]))


def read_space(inputs: Fields, data: str) -> Space:
    domains = {}
    for name, written in inputs.items():
        if placeholders.is_built_in(name) or "." in name or not placeholders.PLACEHOLDER.fullmatch(f"{{{{{name}}}}}"):
            raise inputs.error(
                name, f'"{name}" cannot name an input; use letters, digits and "_", and no built-in name'
            )
        if not isinstance(written, dict):
            written = {"one_of": written} if isinstance(written, list) else {written: {}}
        try:
            domains[name] = _domain(written, data)
        except ValueError as problem:
            raise inputs.error(name, f'input "{name}": {problem}') from None
    return Space(domains)


def _domain(written: Any, data: str) -> Domain:
    if "int" in written:
        bounds = written["int"]
        least, most = _pair([bounds["min"], bounds["max"]] if isinstance(bounds, dict) else bounds)
        if max(-least, most) >= 10**300:
            raise ValueError("a bound has more than 300 digits; use `text` with an alphabet of digits")
        return Integers(least, most)
    if "one_of" in written:
        if not written["one_of"]:
            raise ValueError("one_of is empty, so there is no input to judge; list its values")
        return Choices([(_choice(node), node) for node in written["one_of"]])
    if not written or written.get("text") is False or written.get("json") is False:
        raise ValueError("it has no values; give it one of int, one_of, text, json, corpus")
    seeds = _seeds(written, data) if "corpus" in written else {}
    return _documents(written["json"], seeds) if "json" in written else _texts(written.get("text", {}), seeds)


def _pair(bounds: list[int]) -> tuple[int, int]:
    if len(bounds) != 2:
        raise ValueError("a range is [least, greatest], as in [0, 20]")
    if bounds[0] > bounds[1]:
        raise ValueError(f"the range from {bounds[0]} to {bounds[1]} is empty, so there is no input to judge")
    return bounds[0], bounds[1]


def _choice(node: Node) -> Json:
    value = AnyJson().read(node)
    # `True` and `~` reach the product as they were typed.
    return node.value if isinstance(node.value, str) and exactjson.dumps(value) != node.value else value


def _seeds(written: Fields, data: str) -> dict[str, str]:
    folder = locate.require_file(data, written["corpus"].removeprefix("{{data}}/"), written.where("corpus"))
    paths = list(filter(os.path.isfile, files_in(folder).values())) if os.path.isdir(folder) else [folder]
    if not paths:
        raise ValueError(f"its corpus {nodes.shown_path(folder)} is empty; put at least one seed in it")
    sizes = list(map(os.path.getsize, paths))
    if sum(sizes) > SEED_BYTES or max(sizes) > LONGEST_TEXT:
        raise ValueError(f"a corpus is at most {SEED_BYTES >> 20} MiB, and a seed {LONGEST_TEXT >> 20} MiB; trim it")
    seeds = {}
    for path in paths:
        with open(path, "rb") as file:
            seeds[nodes.shown_path(path)] = decode(file.read())
    return seeds


def _texts(written: Any, seeds: Mapping[str, str]) -> Texts:
    if isinstance(written, list):
        written = dict(zip(("min_length", "max_length"), _pair(written), strict=True))
    elif not isinstance(written, dict):
        written = {} if written is True else {"max_length": written}
    least = written.get("min_length", 0)
    roomy = max(least + TEXT_LENGTH, 2 * max(map(len, seeds.values()), default=0))
    if written.get("alphabet") == "":
        raise ValueError("its alphabet is empty; list the characters, or leave it out")
    texts = Texts(*_pair([least, written.get("max_length", roomy)]), written.get("alphabet"), list(seeds.values()))
    for path, seed in seeds.items():
        if not texts.holds(seed):
            raise ValueError(f"the seed {path} is not among {texts.describe()}; widen the bounds, or remove it")
    return texts


def _documents(written: Any, seeds: Mapping[str, str]) -> Documents:
    parsed = {}
    for path, seed in seeds.items():
        try:
            parsed[path] = exactjson.loads(seed.removeprefix("\ufeff"))
        except ValueError as problem:
            raise ValueError(f"the seed {path} is not JSON ({problem}); remove it, or use `text`") from None
    roomy = max([JSON_DEPTH, *map(depth_of, parsed.values())])
    depth = written.get("max_depth", roomy) if isinstance(written, dict) else roomy if written is True else written
    for path, document in parsed.items():
        if depth_of(document) > depth:
            raise ValueError(f"the seed {path} is nested more than {depth} deep; raise max_depth, or remove it")
    return Documents(depth, list(parsed.values()))
