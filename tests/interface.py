"""Describes what the installed version offers: its commands and flags, its data keys and its Python names.

To freeze a release, run this file with that release's interpreter and store what it prints as `interface.json`.
"""

import argparse
import inspect
import json
import pkgutil
import re
import sys
from contextlib import suppress
from importlib import import_module

# Only the tool makes these, so how they are constructed is not public.
MADE_BY_THE_TOOL = {
    "CellResult", "Child", "Connection", "Context", "Difference", "Finished", "Loading", "RecordResult", "Report",
    "Service",
}  # fmt: skip


def commands():
    """Command -> each argument -> what it takes. A positional argument goes by its place."""
    from shadow_oracle.cli.main import build_parser
    from shadow_oracle.cli.table import BY_NAME

    return {name: dict(_arguments(build_parser(name))) for name in BY_NAME}


def _arguments(parser):
    place = 0
    for action in parser._actions:
        place += not action.option_strings
        for name in action.option_strings or [f"argument {place}"]:
            yield name, {
                "values": "1" if action.nargs is None else str(action.nargs),
                "repeats": isinstance(action, argparse._AppendAction),
                "required": action.required and action.nargs not in ("*", "..."),
                "choices": sorted(map(str, action.choices)) if action.choices else None,
            }  # fmt: skip


def data_keys():
    """Kind of file -> the path of each key, and `path=word` for each word that a key takes."""
    from shadow_oracle import schemas

    return {name: sorted(set(_keys(schemas.schema(name, "no-such-folder"), ""))) for name in schemas.FILES}


def _keys(schema, path):
    if not isinstance(schema, dict):
        return
    yield from (f"{path}={word}" for word in schema.get("enum", ()))
    for key, value in schema.get("properties", {}).items():
        yield f"{path}/{key}"
        yield from _keys(value, f"{path}/{key}")
    for keyword in ("items", "additionalProperties"):
        yield from _keys(schema.get(keyword), f"{path}/*")
    for alternative in (*schema.get("anyOf", ()), *schema.get("allOf", ()), *schema.get("oneOf", ())):
        yield from _keys(alternative, path)
    yield from _keys(schema.get("definitions", {}).get("cell"), f"{path}/cells/*")


def pytest_options():
    from _pytest.config.argparsing import Parser

    from shadow_oracle.pytest_plugin import pytest_addoption

    parser = Parser(_ispytest=True)
    pytest_addoption(parser)
    return sorted(name for option in parser.getgroup("shadow").options for name in option.names())


def python_names():
    """Dotted name -> its parameters as [name, kind, is required], or None for what is not called."""
    driver = import_module("shadow_oracle.driver")
    submodules = [f"{driver.__name__}.{found.name}" for found in pkgutil.iter_modules(driver.__path__)]
    names = {}
    for module in ("shadow_oracle", driver.__name__, *submodules):
        names |= _described(module, import_module(module))
    return names


def _described(name, value):
    names = {name: parameters(value) if name.rpartition(".")[2] not in MADE_BY_THE_TOOL else None}
    is_ours = (getattr(value, "__module__", None) or getattr(value, "__name__", "")).startswith("shadow_oracle")
    if is_ours and (inspect.ismodule(value) or inspect.isclass(value)):
        for member in sorted(members(value)):
            names |= _described(f"{name}.{member}", getattr(value, member, None))
    return names


def members(owner):
    """The public names of a module, or of a class and its instances."""
    if inspect.ismodule(owner):
        defined = (name for name, value in vars(owner).items() if getattr(value, "__module__", "") == owner.__name__)
        names = {*getattr(owner, "__all__", ()), *defined}
    else:
        names = set()
        for base in (base for base in owner.__mro__ if base.__module__.startswith("shadow_oracle")):
            names |= {*vars(base), *vars(base).get("__annotations__", ())}
            with suppress(OSError, TypeError):
                names |= set(re.findall(r"\bself\.(\w+)(?=(?:, self\.\w+)*(?::[^=\n]+)? = )", _constructor(base)))
    return {name for name in names if not name.startswith("_")}


def _constructor(owner):
    return inspect.getsource(vars(owner).get("__init__"))


def parameters(value):
    if not (inspect.isfunction(value) or inspect.isclass(value)) or not value.__module__.startswith("shadow_oracle"):
        return None
    try:
        declared = inspect.signature(value).parameters.values()
    except ValueError:  # it has a built-in's constructor
        return None
    named = (found for found in declared if found.kind not in (found.VAR_POSITIONAL, found.VAR_KEYWORD))
    return [[found.name, found.kind.name, found.default is found.empty] for found in named]


if __name__ == "__main__":
    parts = {"commands": commands(), "data_keys": data_keys(), "python_names": python_names()}
    sections = [
        f' "{title}": {{\n' + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in part.items()) + "\n }"
        for title, part in parts.items()
    ]
    sys.stdout.write("{\n" + ",\n".join([*sections, f' "pytest_options": {json.dumps(pytest_options())}']) + "\n}\n")
