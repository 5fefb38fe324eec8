"""A `mutation`: changes to a service's configuration, variables and arguments."""

from typing import Any

from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import AnyJson, Checked, ListOf, MapOf, Name, Record, Scope, Shape, Text, Unread
from shadow_oracle.model import configpath
from shadow_oracle.model.exactjson import Json

OPERATIONS = ("set", "delete", "raw_yaml", "replace_yaml", "replace_text", "env", "args")


class _TextOrNull(Text):
    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        return None if node.is_null and node.value else super().convert(node, scope, name)


_PLACE = Checked(configpath.split)
_STEP = Record(
    {
        "set": Unread("Place -> value. Or one place, with `value` beside it."),
        "value": AnyJson("The value for a `set` that names one place."),
        "delete": ListOf(_PLACE, "Places to remove.", single=True, least=1),
        "raw_yaml": Text("Text to append to the file."),
        "replace_yaml": Text("The file's whole new text."),
        "replace_text": MapOf(Text(), "Old text -> new text, wherever it stands in the file.", verbatim=True),
        "env": MapOf(_TextOrNull(), "Variables to set; null unsets one.", verbatim=True),
        "args": ListOf(Text(), "Arguments to add after the service's own.", single=True),
        "file": Name("The staged file to change. Default: the service's `config`."),
    }
)


class _Mutation(Shape):
    """Read as a list of `{op, argument, file}`, in the order written."""

    expected = "a list of changes"
    holds = (list, dict)

    def convert(self, node: Node, scope: Scope | None, name: str) -> Any:
        steps = node.value if isinstance(node.value, list) else [node]
        if not steps:
            raise node.error(f"{name} is empty; list some of {', '.join(OPERATIONS)}")
        return [change for step in steps for change in _changes(step, scope)]

    def describe(self) -> dict[str, Json]:
        return ListOf(_STEP, single=True, least=1).describe()


def _changes(node: Node, scope: Scope | None) -> list[dict[str, Json]]:
    step = _STEP.read(node, scope, "a mutation")
    if "value" in step and "set" not in step:
        raise step.error("value", '"value" belongs beside a `set` that names one place')
    if "set" in step:
        step["set"] = _assignments(step["set"], step, scope)
    file = {"file": step["file"]} if "file" in step else {}
    changes = [{"op": key, "argument": value, **file} for key, value in step.items() if key in OPERATIONS]
    if not changes:
        raise node.error(f"a mutation needs one of {', '.join(OPERATIONS)}")
    return changes


def _assignments(node: Node, step: dict[str, Json], scope: Scope | None) -> list[list[Json]]:
    """Pairs, not a map, since their order counts."""
    given = AnyJson().read(node, scope, "set")
    if "value" in step and isinstance(node.value, str):
        given = {Text().read(node, scope, "set"): step["value"]}
    elif not isinstance(given, dict) or not given or "value" in step:
        raise node.error("write `set: {server.port: 80}`, or `set: server.port` with `value: 80` beside it")
    elif given.keys() == {"path", "value"} and isinstance(given["path"], str):
        given = {given["path"]: given["value"]}
    for place in given:
        _PLACE.read(node.holding(place), None, "set")
    return [list(pair) for pair in given.items()]


MUTATION: Shape = _Mutation("Changes to the service's configuration for this cell.")
