"""Writes the new data directory. The old one is only read, and no file that exists is replaced.

Each converted cell is read back with the real loader before anything is written. A cell that could not be converted
keeps its id, in a file of its own and with nothing to run, so the gate stays INCOMPLETE until someone has written it.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.config import busbar_registers, locate, nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.registers import BASELINE
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.config.services import load_service
from shadow_oracle.config.yamltext import yaml_text
from shadow_oracle.disk import replace_file
from shadow_oracle.importers.busbar.cells import ADAPTER, CONFIG_VARIABLE, Block, NotConverted, Source, convert, labels
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.settings import Settings

NOT_CONVERTED = "cells/not-converted.yaml"
_COPIED_FILES = (BASELINE, "golden-digests.tsv", "plugin-digests.tsv")
_KEYS = ("ok", "broke", "noscope", "quota")


class Imported(NamedTuple):
    total: int
    not_converted: Mapping[str, Sequence[str]]  # reason -> ids
    remarks: Mapping[str, Sequence[str]]  # remark -> ids
    files: Sequence[str]
    to_do: Sequence[str]


def import_directory(given: str, data: str, root: str) -> Imported:
    path = os.path.abspath(os.path.join(given, "cells.json") if os.path.isdir(given) else given)
    folder = os.path.dirname(path)
    if os.path.realpath(folder) == os.path.realpath(data):
        raise ShadowError("the converted cells cannot lie beside the old ones; name a new directory with --data")
    theirs = _identified(nodes.read_file(path), "cells")
    mutations_file = os.path.join(folder, "fixtures", "boot-mutations.json")
    mutations = _identified(nodes.read_file(mutations_file), "mutations") if os.path.isfile(mutations_file) else {}
    if not theirs:
        raise ShadowError(f"{nodes.shown_path(path)} lists no cells")
    source, reader = Source(folder, os.path.abspath(root), mutations), _reader(data, root, theirs.values())

    cells, left = [], []
    not_converted: dict[str, list[str]] = defaultdict(list)
    remarks: dict[str, list[str]] = defaultdict(list)
    for cell_id, cell in theirs.items():
        try:
            converted, said = _checked(cell, source, reader)
        except NotConverted as why:
            not_converted[str(why)].append(cell_id)
            left.append({**labels(cell), "_not_converted": str(why), "needs_fixture": True, "exec": {"run": "false"}})
            continue
        cells.append({**converted, "_remarks": said} if said else converted)
        for remark in said:
            remarks[remark].append(cell_id)

    files = {"cells/converted.yaml": yaml_text({"cells": cells}), **dict(_carried_files(folder, theirs))}
    files |= {NOT_CONVERTED: yaml_text({"cells": left})} if left else {}
    if any("script" in cell for cell in cells):
        files[f"scripts/{ADAPTER}"] = nodes.read_text(os.path.join(os.path.dirname(__file__), "script_adapter.py"))
    to_do = []
    if services := _services(cells):
        files["oracle.yaml"] = yaml_text({"secrets": ["ORACLE_ADMIN_TOKEN"], "services": services})
        configs = [service["files"]["config.yaml"]["from"] for service in services.values()]
        to_do = [f"Write {name}, the config that the product boots with." for name in configs]
        to_do.append("Fill in each TODO of oracle.yaml, and add the probes for usage, metrics and audit.")
    _write(data, files)
    return Imported(len(theirs), not_converted, remarks, list(files), to_do)


def _identified(root: nodes.Node, key: str) -> dict[str, Block]:
    listed = root.value.get(key, root) if isinstance(root.value, dict) else root
    if not isinstance(listed.value, list):
        raise root.error(f'expected a list under "{key}", as busbar-oracle writes it')
    items: dict[str, Block] = {}
    for node in listed.value:
        item = AnyJson().read(node)
        if not isinstance(item, dict) or not isinstance(item.get("id"), str) or not item["id"].strip():
            raise node.error(f'each of the {key} must be a map with an "id"')
        if items.setdefault(item["id"], item) is not item:
            raise node.error(f'repeated id "{item["id"]}"; rename one')
    return items


def _service(name: str, keys: Collection[str]) -> Block:
    """What busbar-oracle's recorder did around each cell, as far as that can be told from the cells."""
    config = "fixtures/config.yaml" if name == "default" else f"fixtures/config-{name}.yaml"
    minting = [
        {
            "method": "POST",
            "port": "admin",
            "path": f"/TODO-mint-the-{key}-key",
            "headers": {"Authorization": "Bearer {{env.ORACLE_ADMIN_TOKEN}}"},
            "save": {f"token_{key}": "/token", f"key_{key}": "/id"},
        }
        for key in keys
    ]
    service: Block = {
        "files": {"config.yaml": {"from": config, "template": True}},
        "config": "config.yaml",
        "env": {CONFIG_VARIABLE: "{{work}}/config.yaml"},
    }
    return {**service, "setup": minting} if minting else service


def _services(cells: Sequence[Block]) -> dict[str, Block]:
    served = [cell for cell in cells if cell.keys() & {"http", "concurrent", "ws", "boot", "service"}]
    used = set(re.findall(r"\{\{(?:token|key)_(\w+)\}\}", exactjson.dumps(served)))
    names = dict.fromkeys(cell.get("service", "default") for cell in served)
    return {name: _service(name, [key for key in _KEYS if key in used]) for name in names}


def _reader(data: str, root: str, theirs: Collection[Block]) -> CellReader:
    """Its services stand in for those that the user has yet to finish."""
    names = {"default", *(str(cell["config_variant"]) for cell in theirs if cell.get("config_variant"))}
    stand_in = nodes.from_value({**_service("default", _KEYS), "files": {"config.yaml": "{}"}}, "oracle.yaml")
    services = {name: load_service(name, stand_in, data) for name in names}
    return CellReader(Settings(data, root)._replace(services=services))


def _checked(theirs: Block, source: Source, reader: CellReader) -> tuple[Block, list[str]]:
    try:
        cell, remarks = convert(theirs, source)
    except (KeyError, TypeError, AttributeError):
        raise NotConverted("it does not have the keys and values that its driver takes") from None
    # The adapter is not written yet, and only a cell that needs a fixture may name a file that is absent.
    trial = {**cell, "needs_fixture": True} if "script" in cell else cell
    try:
        reader.read(nodes.from_value(trial, "the new cell"), {})
    except ShadowError as problem:
        raise NotConverted(f"it would be refused: {str(problem).removeprefix('the new cell:1: ')}") from None
    return cell, remarks


def _carried_files(folder: str, ids: Collection[str]) -> Iterator[tuple[str, str]]:
    for name, complete in (
        ("accepted-differences", busbar_registers.complete_entries),
        ("accepted-gaps", busbar_registers.complete_gaps),
    ):
        if path := locate.find(folder, name):
            register: Json = AnyJson().read(complete(nodes.read_file(path), ids))
            yield f"{name}.json", exactjson.pretty(register) + "\n"
    for name in _COPIED_FILES:
        if os.path.isfile(path := os.path.join(folder, name)):
            yield name, nodes.read_text(path)


def _write(data: str, files: Mapping[str, str]) -> None:
    for name in files:
        stem = os.path.splitext(name)[0]
        if os.path.lexists(path := os.path.join(data, name)) or (os.path.isdir(data) and locate.find(data, stem)):
            raise ShadowError(f"{nodes.shown_path(path)} would replace a file; name a new directory with --data")
    for name, text in files.items():
        replace_file(os.path.join(data, name), exactjson.to_bytes(text))
