"""busbar-oracle's registers, put into our shape. All that is particular to them is here.

They may leave out what ours must state: an entry's `cells`, the count of an entry or a gap, and a gap's reason. Here
those get the values that they have in effect, so that the same checks can read both kinds. This applies where the
registers judge busbar-oracle's own recordings, and when its data directory is converted.
"""

from collections.abc import Collection

from shadow_oracle.config.nodes import Node, from_value
from shadow_oracle.model import patterns
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json

SKIP_REASON = "absent-fixture"  # busbar-oracle has one kind of skip


def complete_entries(register: Node, ids: Collection[str]) -> Node:
    for entry in _items(register):
        members: dict[str, Node] = entry.value
        # A null changelog says that none is needed, and `changelog_reason` says why.
        if "changelog" in members and members["changelog"].is_null:
            del members["changelog"]
        if "changelog_reason" in members:
            members["_changelog_reason"] = members.pop("changelog_reason")
        if "classes" in members or "transform" in members:  # with neither, it would forgive everything everywhere
            _set_default(entry, "cells", ".")
        _count(entry, ids)
    return register


def complete_gaps(register: Node, ids: Collection[str]) -> Node:
    for gap in _items(register):
        _set_default(gap, "reason", SKIP_REASON)
        _count(gap, ids)
    return register


def _items(register: Node) -> list[Node]:
    """Whatever is not of the right shape is left for the usual checks to refuse."""
    listed = register.value.get("accepted", register) if isinstance(register.value, dict) else register
    return [item for item in listed.value if isinstance(item.value, dict)] if isinstance(listed.value, list) else []


def _set_default(item: Node, key: str, value: Json) -> None:
    item.value.setdefault(key, from_value(value, item.file, item.line))


def _count(item: Node, ids: Collection[str]) -> None:
    cells = item.value.get("cells")
    if cells is not None and isinstance(cells.value, str) and "expected_cells" not in item.value:
        try:
            _set_default(item, "expected_cells", len(patterns.matching(cells.value, ids)))
        except ShadowError as problem:
            raise cells.error(str(problem)) from None
