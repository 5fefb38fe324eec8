import json
from contextlib import suppress
from functools import cache

import pytest
import yaml
from jsonschema import Draft7Validator

from shadow_oracle import schemas
from shadow_oracle.config import nodes
from shadow_oracle.config.schema import Choice, Either, Flag, Integer, ListOf, Real
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError
from support import FIXTURE_PRODUCT, REPOSITORY

PLACES = {"cells": ("cells.yaml", "cells/*"), "rules": ("rules.yaml", "rules/*"), "dialect": ("dialects/*",)}
DATA = [FIXTURE_PRODUCT / "oracle", REPOSITORY / "shadow_oracle", *sorted((REPOSITORY / "examples").glob("*/"))]


@cache
def validator(name, data="none"):
    return Draft7Validator(json.loads(schemas.text(name, str(data))))


@pytest.mark.parametrize("name", schemas.FILES)
def test_each_schema_is_valid_and_takes_the_projects_own_files(name):
    Draft7Validator.check_schema(validator(name).schema)
    assert not validator(name).is_valid({"no-such-key": 1})
    for data in DATA:
        for path in (path for place in PLACES.get(name, (f"{name}.yaml",)) for path in data.glob(place)):
            if path.suffix in (".yaml", ".json"):
                content = json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str))
                validator(name, data if (data / "drivers").is_dir() else "none").validate(content)


@pytest.mark.parametrize(
    ("content", "is_valid"),
    [
        ("cells: [{id: a, exec: {args: [1.10, no]}, _note: 1}]", True),
        ("[{id: a, exec: {}}]", True),
        ("cells: [{id: 'a{{c.n}}', matrix: {c: [{n: 1, e: {args: [x]}}]}, exec: '{{c.e}}'}]", True),
        ("{defaults: {script: {name: s.sh}}, cells: [{id: a, script: {args: [x]}}]}", True),
        ("cells: [{id: a, exec: {}, needs_fixture: 'yes', timeout_secs: '3'}]", True),
        ("cells: [{id: a, vars: {f: {text: x}}, files: {f: '{{f}}'}, exec: {}}]", True),
        ("cells: [{id: a, exec: {}, timeout_secs: ['3']}]", False),
        ("cells: [{id: a, script: {args: [x]}}]", False),
        ("cells: [{id: a, exec: {arg: [x]}}]", False),
        ("{defaults: {famly: x}, cells: [{id: a, exec: {}}]}", False),
        ("cells: [{exec: {}}]", False),
        ("cells: [{id: a, exec: {}, timeout_secs: soon}]", False),
    ],
)
def test_the_cells_schema_agrees_with_the_tool(project, content, is_valid):
    project.program("oracle/scripts/s.sh", "true")
    project.write("oracle/cells.yaml", content)
    project.shadow("cells").exits(0 if is_valid else 3)
    assert validator("cells").is_valid(yaml.safe_load(content)) == is_valid


SPELLINGS = ["yes", "Off", "TRUE", "maybe", "3", "+3", "08", "1_000", "0x1F", "1.5", ".5", "1e-9", "3 s", "null", "1.1"]


@pytest.mark.parametrize(
    "shape",
    [Flag(), Integer(), Real(), Choice(["Off", "null", "1.1", "3"]), ListOf(Either(Flag(), Integer()), single=True)],
    ids=lambda shape: type(shape).__name__,
)
def test_a_scalar_that_the_tool_takes_is_valid_with_and_without_quotes(shape):
    described = Draft7Validator(json.loads(exactjson.dumps(shape.json_schema())))
    taken = []
    for text in (*SPELLINGS, *map(json.dumps, SPELLINGS)):
        with suppress(ShadowError):
            shape.read(nodes.parse_yaml(f"key: {text}", "file").value["key"])
            taken.append(text)
    assert taken and [text for text in taken if not described.is_valid(yaml.safe_load(text))] == []
    assert not described.is_valid("maybe") and not described.is_valid("3 s")


def test_the_command_lists_prints_and_writes(project):
    project.write("oracle/drivers/mine.py", "def run(block, context): ...")
    project.shadow("schema").exits(0, "accepted-gaps")
    project.shadow("schema", "cell").exits(3, 'did you mean "cells"')
    printed = json.loads(project.shadow("schema", "cells").exits(0).out)
    assert Draft7Validator(printed).is_valid([{"id": "a", "mine": {}}])
    project.shadow("schema", "--out", "s").exits(0)
    assert (
        len(project.tree("s")) == len(schemas.FILES) and json.loads(project.tree("s")["cells.schema.json"]) == printed
    )
