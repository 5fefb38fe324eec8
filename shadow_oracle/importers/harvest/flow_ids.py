"""Keeps the id of a flow from one harvest to the next, although its test may make up other names each time."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from shadow_oracle.config import locate, nodes
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.importers.harvest import outlines
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json

Written = Mapping[str, Json]


def earlier_ids(data: str, flows: Sequence[Written]) -> list[str | None]:
    """For each, the id of the same harvested cell, or else of one that differs only in the values that it sends."""
    path = locate.find(os.path.join(data, "cells"), "harvested")
    content = (AnyJson().read(nodes.read_file(path)) if path else None) or []
    cells = content if isinstance(content, list) else content.get("cells") or []
    free = [cell for cell in cells if "id" in cell and ("http" in cell or "ws" in cell)]
    ids: list[str | None] = [None] * len(flows)
    for key in (_content, identity, _shape):
        waiting = defaultdict(list)
        for cell in free:
            waiting[key(cell)].append(cell)
        for number, flow in enumerate(flows):
            if ids[number] is None and waiting[key(flow)]:
                ids[number] = waiting[key(flow)].pop(0)["id"]
        free = [cell for unclaimed in waiting.values() for cell in unclaimed]
    return ids


def _steps(cell: Written) -> list[Written]:
    block = cell.get("http", cell.get("ws"))
    return list(block.get("steps", [block]))


def _content(cell: Written) -> str:
    return exactjson.dumps({key: value for key, value in cell.items() if key != "id"}, sort=True)


def identity(cell: Written) -> str:
    """What it sends, without what looks made up, and without the headers, which name the version of the client."""
    sent = [[step.get(key) for key in ("path", "body", "ws", "script")] for step in _steps(cell)]
    return _shape(cell) + re.sub(r"[\w-]{8,}", lambda word: outlines.blanked(word[0]), exactjson.dumps(sent))


def _shape(cell: Written) -> str:
    routes = [
        [step.get("method"), *map(outlines.blanked, step.get("path", "").partition("?")[0].split("/"))]
        for step in _steps(cell)
    ]
    return exactjson.dumps([cell.get("service"), routes, cell.get("expect")])
