"""JSON Schemas for editors, made from the very shapes that validate the files.

A schema takes every file that the tool takes. The tool refuses more: it also looks across keys and files.
"""

import os
from importlib import import_module

from shadow_oracle.config import cells
from shadow_oracle.config.drivers import ENTRY_POINT_GROUP, Drivers
from shadow_oracle.config.schema import Record, Shape
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.exactjson import Json

# name -> (the files that it describes, where their shape is defined)
FILES = {
    "oracle": ("oracle.yaml", "config.settings:ORACLE"),
    "cells": ("cells.yaml, cells/*", "config.cells:CELLS_FILE"),
    "rules": ("rules.yaml, rules/*", "config.rules:RULES_FILE"),
    "accepted-differences": ("accepted-differences.yaml", "config.registers:ENTRIES_FILE"),
    "accepted-gaps": ("accepted-gaps.yaml", "config.registers:GAPS_FILE"),
    "budget": ("budget.yaml", "mutate.budget:BUDGET"),
    "dialect": ("dialects/*", "config.dialects:DIALECT"),
    "rigs": ("rigs.yaml", "ci_checks.rigs.config:RIGS_FILE"),
    "judge": ("a spec for `shadow judge`", "search.spec:SPEC"),
    "claims": ("claims.yaml", "ci_checks.claims.file:CLAIMS_FILE"),
}
_DRAFT = "http://json-schema.org/draft-07/schema#"  # the newest that every YAML editor understands
_A_VARIABLE = {"type": "string", "pattern": r"^\{\{.+\}\}$"}


def schema(name: str, data: str) -> dict[str, Json]:
    """`data` need not exist. If it does, its own drivers are among those that a cell may use."""
    name = os.path.splitext(os.path.basename(name))[0]
    if name not in FILES:
        raise ShadowError(f'there is no schema "{name}"{suggest(name, FILES)}')
    files, place = FILES[name]
    module, _, attribute = place.partition(":")
    shape: Shape = getattr(import_module(f"shadow_oracle.{module}"), attribute)
    described = _cells_file(data) if name == "cells" else shape.json_schema()
    return {"$schema": _DRAFT, "title": f"shadow-oracle: {files}", **described}


def text(name: str, data: str) -> str:
    return exactjson.pretty(schema(name, data)) + "\n"


def write(names: list[str], data: str, folder: str) -> list[str]:
    from shadow_oracle.disk import replace_file

    texts = {os.path.join(folder, f"{os.path.splitext(name)[0]}.schema.json"): text(name, data) for name in names}
    for path, content in texts.items():
        replace_file(path, content.encode())
    return list(texts)


def _cells_file(data: str) -> dict[str, Json]:
    """A cell is read in two passes, so its shape is put together here."""
    from importlib.metadata import entry_points

    drivers = Drivers(data)
    names = [*drivers.names(), *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]
    blocks = {name: driver.schema for name in names if (driver := drivers.get(name))}
    cell = Record({**cells.CELL_FIELDS, "matrix": cells.MATRIX, "vars": cells.VARS, **blocks}).json_schema()
    whole_file = cells.CELLS_FILE.json_schema()
    properties = whole_file["properties"]

    def listed(definition: str) -> dict[str, Json]:
        return {"type": ["array", "null"], "items": {"$ref": f"#/definitions/{definition}"}}

    properties["defaults"]["allOf"] = [{"$ref": "#/definitions/part"}]
    properties["cells"] = {"description": properties["cells"]["description"], **listed("part")}
    # Under `defaults`, a cell may be given any of its required keys from there.
    whole_file |= {"if": {"required": ["defaults"]}, "else": {"properties": {"cells": listed("cell")}}}
    definitions = {
        "cell": {**_loosened(cell, whole=True), "type": "object", "required": ["id"]},
        "part": _loosened(cell, whole=False),
    }
    return {"anyOf": [whole_file, listed("cell")], "definitions": definitions}


def _loosened(described: Json, *, whole: bool) -> Json:
    """In a cell, a variable may stand for any map. Unless the cell is `whole`, no key is required."""
    if not isinstance(described, dict):
        return described
    loose: dict[str, Json] = {}
    for keyword, value in described.items():
        if keyword == "properties":
            loose[keyword] = {key: _or_variable(_loosened(item, whole=whole)) for key, item in value.items()}
        elif keyword in ("items", "additionalProperties"):
            loose[keyword] = _or_variable(_loosened(value, whole=whole))
        elif keyword in ("anyOf", "allOf"):
            loose[keyword] = [_or_variable(_loosened(item, whole=whole)) for item in value]
        elif keyword != "required" or whole:
            loose[keyword] = value
    return loose


def _or_variable(described: Json) -> Json:
    if not isinstance(described, dict) or "properties" not in described:
        return described
    told = {"description": described["description"]} if "description" in described else {}
    return {**told, "anyOf": [described, _A_VARIABLE]}
