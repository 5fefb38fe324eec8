"""Keeps the id of a flow from one harvest to the next, although its test may make up other names each time."""

import re
from collections.abc import Mapping

from shadow_oracle.importers.harvest import outlines
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json

Written = Mapping[str, Json]


def _steps(cell: Written) -> list[Written]:
    block = cell.get("http", cell.get("ws"))
    return list(block.get("steps", [block]))


def identity(cell: Written) -> str:
    """What it sends, without what looks made up, and without the headers, which name the version of the client."""
    sent = [[step.get(key) for key in ("path", "body", "ws", "script")] for step in _steps(cell)]
    return routes(cell) + re.sub(r"[\w-]{8,}", lambda word: outlines.blanked(word[0]), exactjson.dumps(sent))


def routes(cell: Written) -> str:
    """Which requests it sends and how they end, without any of the values that it sends."""
    asked = [
        [step.get("method"), *map(outlines.blanked, step.get("path", "").partition("?")[0].split("/"))]
        for step in _steps(cell)
    ]
    return exactjson.dumps([cell.get("service"), asked, cell.get("expect")])
