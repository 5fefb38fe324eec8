"""A spec's `cell`: with an input filled in, it is a cell to run or one to keep."""

import re

from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.nodes import Node
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.text import fingerprint
from shadow_oracle.search.documents import Documents
from shadow_oracle.search.inputs import Input, Space
from shadow_oracle.search.spec import Spec

_TAKE_A_VALUE = ("json", "send")  # keys that hold JSON itself, where any other takes a document's text
_LABELS = ("id", "why", "family")
_AS_VALUE = "-value"


class Template:
    def __init__(self, spec: Spec, space: Space, settings: Settings) -> None:
        node: Node = spec.fields["cell"]
        if not isinstance(node.value, dict):
            raise node.error("cell must be a map with a driver block, as in {exec: {args: [...]}}")
        members = dict(node.value)
        if "matrix" in members:
            raise members["matrix"].key_where.error("a spec's cell has no matrix; list the values under `inputs`")
        fixed = members.pop("vars", node.holding({}))
        if not isinstance(fixed.value, dict) or fixed.value.keys() & space.domains.keys():
            raise fixed.error("vars must be a map, and share no name with `inputs`")
        used = _variables(node.holding({key: item for key, item in members.items() if key not in _LABELS}))
        for name in space.domains.keys() - used:
            raise spec.fields["inputs"].error(name, f"the cell never uses {{{{{name}}}}}; use it, or remove the input")
        members.setdefault("id", Node(placeholders.escape(f"judge|{spec.name}"), node.file, node.line))
        self.space, self.statement = space, spec.statement
        self.fixed: dict[str, Node] = fixed.value
        self.documents = {name: domain for name, domain in space.domains.items() if isinstance(domain, Documents)}
        self.node = self._marked(node.holding(members), False)
        self.used = _variables(self.node)
        self.reader = CellReader(settings)

    def _marked(self, node: Node, in_value: bool) -> Node:
        if isinstance(node.value, dict):
            items = node.value.items()
            return node.holding({key: self._marked(item, in_value or key in _TAKE_A_VALUE) for key, item in items})
        if isinstance(node.value, list):
            return node.holding([self._marked(item, in_value) for item in node.value])
        found = placeholders.PLACEHOLDER.fullmatch(node.value) if in_value else None
        return node.holding(f"{{{{{found[1]}{_AS_VALUE}}}}}") if found and found[1] in self.documents else node

    def _values(self, given: Input) -> dict[str, Node]:
        values = {name: domain.node(given[name]) for name, domain in self.space.domains.items()}
        values.update({name + _AS_VALUE: domain.structure(given[name]) for name, domain in self.documents.items()})
        return {**self.fixed, **{name: node for name, node in values.items() if name in self.used}}

    def cell(self, given: Input) -> Cell:
        cell = self.reader.read(self.node, self._values(given))
        # One input must not see what an earlier one did to a shared service.
        return cell._replace(shares_boot=False, info=cell.info._replace(unit="")) if cell.info.unit else cell

    def first_cell(self) -> Cell:
        """A fault in the cell shows for every input. One input's own, such as an empty path, is not the spec's."""
        first, *others = self.space.edges()[:32]
        try:
            return self.cell(first)
        except ShadowError:
            for given in others:
                try:
                    return self.cell(given)
                except ShadowError:
                    continue
            raise

    def cells_file(self, given: Input) -> bytes:
        """JSON, which is also YAML."""
        cell = _written(self.node)
        cell["id"] = placeholders.escape(f"{self.cell(given).id}|{fingerprint(given, 8)}")
        cell.setdefault("why", f"A counterexample to: {self.statement}")
        cell["vars"] = {name: _written(node) for name, node in self._values(given).items()}
        text = exactjson.pretty({"cells": [{"id": cell.pop("id"), **cell}]}) + "\n"
        return exactjson.to_bytes(re.sub("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]", _as_escape, text))


def _as_escape(found: re.Match[str]) -> str:
    return f"\\u{ord(found[0]):04x}"


def _variables(node: Node) -> set[str]:
    if isinstance(node.value, str):
        return {found[1].partition(".")[0] for found in placeholders.PLACEHOLDER.finditer(node.value)}
    if isinstance(node.value, list):
        return set().union(*map(_variables, node.value))
    read = [(node.holding(key), item) for key, item in node.value.items() if not key.startswith("_comment")]
    return set().union(*(_variables(part) for pair in read for part in pair))


def _written(node: Node) -> Json:
    if isinstance(node.value, dict):
        return {key: _written(item) for key, item in node.value.items()}
    if isinstance(node.value, list):
        return list(map(_written, node.value))
    if node.plain and (node.value in ("true", "false", "null") or exactjson.is_number_text(node.value)):
        return exactjson.loads(node.value)
    return None if node.plain and not node.value else node.value
