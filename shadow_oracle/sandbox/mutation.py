"""Config mutations. A YAML file is edited as nodes, so every scalar that is left alone keeps its spelling.

A change that changes nothing raises `NoEffect`; one that cannot be made raises `ValueError`.
"""

import copy
import re
from collections.abc import Mapping, Sequence
from typing import Any

from shadow_oracle.model import configpath, exactjson, pointer
from shadow_oracle.model.exactjson import Json

LAUNCH_OPERATIONS = ("env", "args")
_DELETE = object()
_TAG = "tag:yaml.org,2002:"
# Unquoted, this is a number, a time or a boolean to some reader of YAML 1.1 or 1.2, though perhaps not to PyYAML.
_MAY_NOT_BE_TEXT = re.compile(r"[-+]?\.?\d[-+\d_.:a-fA-FxXoOtTZ ]*|[yYnN]")


class NoEffect(Exception):
    def __init__(self, why: str) -> None:
        super().__init__(f"the mutation changes nothing, so the set-up had no effect: {why}")


class Launch:
    """The variables and arguments that a mutation adds. None unsets a variable."""

    def __init__(self, inherited: Mapping[str, str]) -> None:
        self._inherited = inherited
        self.env: dict[str, str | None] = {}
        self.args: list[str] = []

    def apply(self, change: Mapping[str, Json]) -> None:
        if not change["argument"]:
            raise NoEffect(f"`{change['op']}` is empty")
        if change["op"] == "args":
            self.args += change["argument"]
            return
        if all(self.env.get(name, self._inherited.get(name)) == value for name, value in change["argument"].items()):
            raise NoEffect(f"{', '.join(change['argument'])} is like that already")
        self.env.update(change["argument"])

    @property
    def differs(self) -> bool:
        return bool(self.args) or any(self._inherited.get(name) != value for name, value in self.env.items())


def require_effect(originals: Mapping[str, str], texts: Mapping[str, str], launch: Launch) -> None:
    if not launch.differs and all(_means_the_same(originals[name], text, name) for name, text in texts.items()):
        raise NoEffect("the configuration means what it did before")


def edit(text: str, name: str, change: Mapping[str, Json]) -> str:
    """The text of the file `name` after one change."""
    operation, argument = change["op"], change["argument"]
    if operation in ("set", "delete"):
        edits = argument if operation == "set" else [(place, _DELETE) for place in argument]
        try:
            return (_edit_json if _is_json(text, name) else _edit_yaml)(text, edits)
        except (ValueError, RecursionError) as problem:
            raise ValueError(f"cannot apply `{operation}` to {name}: {problem}") from None
    if operation == "replace_text":
        edited = text
        for old, new in argument.items():
            if not old or old not in edited:
                raise NoEffect(f"{name} does not hold {old!r}")
            edited = edited.replace(old, new)
    elif operation == "raw_yaml":
        before = text + "\n" if text and not text.endswith("\n") else text
        edited = before + argument.removesuffix("\n") + "\n"
    else:
        edited = argument
    if edited == text or (operation == "raw_yaml" and not argument.strip()):
        raise NoEffect(f"`{operation}` leaves {name} as it was")
    return str(edited)


def _is_json(text: str, name: str) -> bool:
    return name.endswith(".json") or (not name.endswith((".yaml", ".yml")) and text.lstrip().startswith("{"))


def _means_the_same(old: str, new: str, name: str) -> bool:
    if old == new or not name.endswith((".yaml", ".yml", ".json")):
        return old == new
    try:
        if name.endswith(".json"):
            return exactjson.same(exactjson.loads(old), exactjson.loads(new))
        return bool(_meaning(_compose(old)) == _meaning(_compose(new)))
    except (ValueError, RecursionError):
        return False


def _index(part: str, size: int, may_append: bool) -> int | None:
    index = size if part == "-" else pointer.index(part)
    return index if index is not None and index < size + may_append else None


def _edit_json(text: str, edits: Sequence[tuple[str, Json]]) -> str:
    try:
        root = exactjson.loads(text.removeprefix("\ufeff"))
    except ValueError as problem:
        raise ValueError(f"it is not valid JSON: {problem}") from None
    for place, value in edits:
        parts, parent = configpath.split(place), root
        for depth, part in enumerate(parts, 1):
            is_map = isinstance(parent, dict)
            key: Any = part if is_map else _index(part, len(parent), True) if isinstance(parent, list) else None
            exists = key is not None and (key in parent if is_map else key < len(parent))
            _check_step(place, part, value, key is not None, exists)
            if not exists and not is_map:
                parent.append(None)
            if depth < len(parts):
                if not exists or parent[key] is None:
                    parent[key] = {}
                parent = parent[key]
            elif value is _DELETE:
                del parent[key]
            elif exists and exactjson.same(parent[key], value):
                raise NoEffect(f"{place} has that value already")
            else:
                parent[key] = copy.deepcopy(value)
    return exactjson.pretty(root) + "\n"


def _check_step(place: str, part: str, value: Json, has_room: bool, exists: bool) -> None:
    if value is _DELETE and not exists:
        raise NoEffect(f"there is no {place} to delete")
    if not has_room:
        raise ValueError(
            f'there is no room for "{part}" on the way to {place}: a plain value or a shorter list is there'
        )


def _compose(text: str) -> Any:
    import yaml

    try:
        return yaml.compose(text, yaml.SafeLoader) or _node({})
    except yaml.YAMLError as problem:
        raise ValueError("it is not one valid YAML document: " + " ".join(str(problem).split())) from None


def _edit_yaml(text: str, edits: Sequence[tuple[str, Json]]) -> str:

    root = _unshared(_compose(text))
    for place, value in edits:
        parts, parent = configpath.split(place), root
        for depth, part in enumerate(parts, 1):
            members, is_map = parent.value, parent.id == "mapping"
            if is_map:
                at: int | None = next((n for n, (key, _) in enumerate(members) if key.value == part), len(members))
            else:
                at = _index(part, len(members), True) if parent.id == "sequence" else None
            exists = at is not None and at < len(members)
            _check_step(place, part, value, at is not None, exists)
            old = (members[at][1] if is_map else members[at]) if exists else None
            if depth < len(parts):
                parent = new = _node({}) if old is None or old.tag == f"{_TAG}null" else _unshared(old)
            elif value is _DELETE:
                del members[at]
                break
            elif _meaning(new := _node(value)) == (old and _meaning(old)):
                raise NoEffect(f"{place} has that value already")
            member = (members[at][0] if exists else _node(part), new) if is_map else new
            members[at : (at or 0) + 1] = [member]
    return _serialized(root)


def _serialized(root: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def choose_scalar_style(self) -> Any:
            """Inside brackets PyYAML would quote `17:00` or an empty value, and add a tag that gives it a type."""
            event: Any = self.event
            if event.style or not event.implicit[0] or event.tag == f"{_TAG}str":
                return super().choose_scalar_style()
            if not event.value and (self.flow_level or self.simple_key_context):
                event.value = "null"
            self.analysis = self.analyze_scalar(event.value)
            return ""

    return str(yaml.serialize(root, None, Dumper, allow_unicode=True, width=1 << 30))


def _unshared(node: Any) -> Any:
    """A copy to edit, so that the other users of an anchor keep theirs. What `<<` brought in becomes its own."""
    own = copy.copy(node)
    if node.id != "scalar":
        own.value = _members(node) if node.id == "mapping" else list(node.value)
    return own


def _members(mapping: Any) -> list[tuple[Any, Any]]:
    members = [(key, item) for key, item in mapping.value if key.tag != f"{_TAG}merge"]
    for key, item in mapping.value:
        for source in (item.value if item.id == "sequence" else [item]) if key.tag == f"{_TAG}merge" else ():
            names = [name.value for name, _ in members]
            inherited = _members(source) if source.id == "mapping" else []
            members += [(copy.copy(name), copy.copy(each)) for name, each in inherited if name.value not in names]
    return members


def _meaning(node: Any, known: dict[int, tuple[Any, int]] | None = None) -> int:
    """A hash that is equal for equal data, whatever its quotes and key order. Each anchor is visited once."""
    known = {} if known is None else known
    if id(node) not in known:
        if node.id == "mapping":
            content: Any = tuple(sorted((_meaning(key, known), _meaning(item, known)) for key, item in _members(node)))
        elif node.id == "sequence":
            content = tuple(_meaning(item, known) for item in node.value)
        elif node.tag == f"{_TAG}bool":
            content = node.value.lower() in ("true", "yes", "on")
        elif node.tag == f"{_TAG}str" and _MAY_NOT_BE_TEXT.fullmatch(node.value) and not node.value.isalpha():
            content = node.value, bool(node.style)
        else:
            content = None if node.tag == f"{_TAG}null" else node.value
        known[id(node)] = node, hash((node.tag, content))
    return known[id(node)][1]


def _node(value: Json) -> Any:
    import yaml

    if isinstance(value, dict):
        return yaml.MappingNode(f"{_TAG}map", [(_node(key), _node(item)) for key, item in value.items()])
    if isinstance(value, list):
        return yaml.SequenceNode(f"{_TAG}seq", [_node(item) for item in value])
    if isinstance(value, str):
        return yaml.ScalarNode(f"{_TAG}str", value, style='"' if _MAY_NOT_BE_TEXT.fullmatch(value) else None)
    return yaml.compose(exactjson.dumps(value), yaml.SafeLoader)
