"""Values taken from the tree. One that finds nothing to measure is unmet, and never zero."""

from collections.abc import Callable
from typing import NamedTuple

from shadow_oracle.ci_checks.claims.tree import Tree, Unmet
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import AnyJson, Fields
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import find_all, search


class Measured(NamedTuple):
    text: str
    unmeasured: tuple[str, ...] = ()  # the parts of it that were taken on trust, in words


def measure(measurement: Fields, tree: Tree) -> Measured:
    return _KINDS[measurement["kind"]](measurement, tree)


def canonical(value: Node | Json) -> str:
    """Text that is equal exactly when the values are, so that `1` is neither `true` nor `"1"`."""
    return exactjson.dumps(AnyJson().read(value) if isinstance(value, Node) else value, sort=True)


def _region(name: str, measurement: Fields, tree: Tree) -> str:
    text = tree.text(name)
    if "before" not in measurement:
        return text
    marker = measurement["before"]
    times = text.count(marker)
    if times > 1 or (times == 0 and measurement.get("before_missing") != "whole-file"):
        raise Unmet(f"{name} has the marker {exactjson.quote(marker)} {times} times, and needs it once")
    return text.partition(marker)[0]


def count(measurement: Fields, tree: Tree) -> Measured:
    names, unmatched = tree.files(measurement["glob"])
    counts = [len(find_all(measurement["pattern"], _region(name, measurement, tree))) for name in names]
    total = sum(map(bool, counts)) if measurement.get("unit") == "files" else sum(counts)
    return Measured(str(total), tuple(f"the glob {each} matches no file" for each in unmatched))


def _capture(measurement: Fields, tree: Tree) -> Measured:
    found = search(measurement["pattern"], tree.text(measurement["file"]))
    if found is None or not found[1]:
        raise Unmet(f"/{measurement['pattern']}/ captures nothing in {measurement['file']}")
    return Measured(found[1])


def _distinct_tokens(measurement: Fields, tree: Tree) -> Measured:
    tokens = set(find_all(measurement["pattern"], _region(measurement["file"], measurement, tree)))
    if not tokens:
        raise Unmet(f"/{measurement['pattern']}/ matches nothing in {measurement['file']}")
    return Measured(str(len(tokens)))


def _json_list(measurement: Fields, tree: Tree) -> Measured:
    name, field = measurement["file"], measurement["field"]
    wanted = {key: canonical(value) for key, value in measurement.get("where", {}).items()}
    items = [
        item
        for item in tree.maps_in_list(name, measurement["list"])
        if all(key in item and canonical(item[key]) == value for key, value in wanted.items())
    ]
    if not items:
        raise Unmet(f'no item of "{measurement["list"]}" in {name} is selected, so it measures nothing')
    if not all(field in item and isinstance(item[field].value, str) for item in items):
        raise Unmet(f'an item of "{measurement["list"]}" in {name} has no text or number at "{field}"')
    wrap = measurement.get("wrap", "")
    values = sorted({item[field].value for item in items})
    return Measured(measurement.get("join", ", ").join(f"{wrap}{value}{wrap}" for value in values))


def _constant(measurement: Fields, tree: Tree) -> Measured:
    for path in measurement.get("require", ()):
        if not tree.exists(path):
            raise Unmet(f"it requires {path}, which does not exist")
    value = measurement["value"]
    return Measured(value if isinstance(value, str) else canonical(value), ("a constant is taken as stated",))


_KINDS: dict[str, Callable[[Fields, Tree], Measured]] = {
    "count": count,
    "capture": _capture,
    "distinct-tokens": _distinct_tokens,
    "json-list": _json_list,
    "const": _constant,
}
