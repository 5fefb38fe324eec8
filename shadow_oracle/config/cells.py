"""`cells.yaml` and `cells/*`: from what was written, through `defaults` and `matrix`, to validated cells.

Each written cell is merged with its file's `defaults`, and expanded into one cell for each combination of its `matrix`.
The one key that is not common to all cells names its driver. The common keys and that driver's block are then read as
one shape, which fills in the cell's own variables and notes the placeholders that are left for run time. Last, the
driver's `prepare` may check the block and declare the files and rules that it needs.
"""

import itertools
import math
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from shadow_oracle.config import locate, mock, nodes, staging
from shadow_oracle.config.cost import COST
from shadow_oracle.config.drivers import Drivers
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import (
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Prose,
    Real,
    Record,
    Scope,
    Shape,
    Unread,
)
from shadow_oracle.config.services import MUTATION, service_variables
from shadow_oracle.model import limits, placeholders
from shadow_oracle.model.cell import NO_OPTIONS, Cell, CellInfo, CellOptions, Driver
from shadow_oracle.model.errors import ShadowError, Where, suggest
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.settings import IMPLIED_SERVICE, Settings, typed_fields

EXPECT = Record(
    {
        "status": Either(Name(), ListOf(Name(), least=1), doc="The exit code, signal name or HTTP status; or a list."),
        "status_not": ListOf(Name(), "Statuses that show that the cell did not reach what it tests.", single=True),
        "body_contains": ListOf(Name(), "Text that the body holds.", single=True),
    },
    "What the golden must have done.",
)
MATRIX = MapOf(ListOf(Unread(), least=1), "Variable -> values: one cell per combination.")
VARS = MapOf(Unread(), "Variable -> value.")
CELL_FIELDS: dict[str, Shape] = {
    "id": Name("The cell's name, by convention `family|case`."),
    "driver": Name("The driver, when no block names it."),
    "family": Name("Default: what stands before the first `|` in the id."),
    "plane": Name("A part of the product. A plane's cells that have no driver go to its rig."),
    "why": Prose("What the cell is for."),
    "timeout_secs": Real("How long it may run.", least=0.001, most=7 * 86400),
    "service": Name("The service that it runs against."),
    "files": staging.FILES,
    "ignore_files": staging.IGNORE_FILES,
    "uses": staging.USES,
    "expect": EXPECT,
    "keep": ListOf(Name(), "Rules or packs to leave off.", single=True),
    "floor": MapOf(Integer(least=0), "Counter -> the least count."),
    "needs": ListOf(Name(), "Commands that must exist.", single=True),
    "needs_fixture": Either(Flag(), Name(), doc="True if it cannot run yet, or a variable that must be set."),
    "mock_control": mock.MOCK_CONTROL,
    "mutation": MUTATION,
    "cost": COST,
}
_VARIABLE_KEYS = ("matrix", "vars")
_OPTIONS = frozenset(CellOptions._fields)
_COMMON_KEYS = frozenset((*CELL_FIELDS, *_VARIABLE_KEYS))
CELLS_FILE = Record(
    {"defaults": Unread("Keys for each cell of this file."), "cells": ListOf(Unread(), "The cells.")},
)


class Loading:
    """What a driver's `prepare` may ask and declare while its cell is read."""

    def __init__(self, settings: Settings, definition: Fields, driver: str) -> None:
        self.settings = settings
        self.data = settings.data
        self.definition: Mapping[str, Any] = definition
        self._fields, self._driver = definition, driver
        self.may_be_absent = "needs_fixture" in definition
        self.uses: list[str] = []
        self.variables: list[str] = []
        self.rules: list[Rule] = []
        self.timeout: float | None = None  # a driver's own default for `timeout_secs`
        self.wants_mock = False
        self.upgrades = False  # its service runs as the golden until a step says otherwise

    @property
    def where(self) -> Where:
        return self._fields.where(self._driver)

    def file(self, relative: str, where: Where | None = None) -> str:
        """The absolute path of a file or folder in the data directory, which from now on is among the cell's inputs."""
        relative = relative.removeprefix("{{data}}/")
        path = os.path.normpath(os.path.join(self.data, relative))
        if not self.may_be_absent:
            locate.require_file(self.data, relative, where or self.where)
        self.uses.append(path)
        return path

    def declare(self, *names: str) -> None:
        """Placeholders that the driver will give a value, through `context.variables`."""
        self.variables += names

    def add_rules(self, rules: Iterable[Rule]) -> None:
        self.rules += rules

    def error(self, message: str) -> ShadowError:
        return self.where.error(message)


class CellReader:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.drivers = Drivers(settings.data)
        self._records: dict[str, Record] = {}
        environments = [settings.env, *(spec.env for spec in settings.binaries.values())]
        self._mock_in_environment = any("{{mock" in (value or "") for env in environments for value in env.values())
        services = settings.services
        under_test = services.keys() - {helper for service in services.values() for helper in service.helpers}
        self._usual_service = under_test.pop() if len(under_test) == 1 else "default"
        self._placeholders: dict[frozenset[str], frozenset[str]] = {}

    def read_all(self, unsaved: Mapping[str, str] | None = None) -> tuple[Cell, ...]:
        """`unsaved` maps a path to text that is read in place of the file."""
        cells: dict[str, Cell] = {}
        unsaved = unsaved or {}
        for path in dict.fromkeys([*locate.find_all(self.settings.data, "cells"), *unsaved]):
            for cell in self.read_file(nodes.read_file(path, unsaved.get(path))):
                if (first := cells.setdefault(cell.id, cell)) is not cell:
                    fix = "put each matrix variable in the id" if first.where == cell.where else "rename one"
                    raise cell.where.error(f'repeated id "{cell.id}" (first at {first.where}); {fix}')
                if len(cells) > limits.MATRIX_CELLS:
                    raise cell.where.error(f"more than {limits.MATRIX_CELLS} cells; split the data directory")
        return tuple(cells.values())

    def read_file(self, root: Node) -> Iterator[Cell]:
        if isinstance(root.value, list):
            root = root.holding({"cells": root})
        content = CELLS_FILE.read(root, None, "a cells file")
        defaults = content.get("defaults")
        if defaults is not None and not defaults.is_null and not isinstance(defaults.value, dict):
            raise defaults.error("defaults must be a map of cell keys")
        written: list[Node] = content.get("cells", [])
        del content
        root.value = None  # each cell's nodes are freed as soon as it is read
        written.reverse()
        while written:
            yield from self.expand(written.pop(), None if defaults is None or defaults.is_null else defaults)

    def expand(self, node: Node, defaults: Node | None = None) -> Iterator[Cell]:
        """One written cell as the cells that it stands for."""
        if not isinstance(node.value, dict):
            raise node.error("a cell must be a map with an id and a driver block")
        if defaults is not None:
            node = self._with_defaults(node, defaults)
        if "matrix" not in node.value and "vars" not in node.value:
            yield self.read(node, {})
            return
        members = dict(node.value)
        axes = MATRIX.read(members.pop("matrix"), None, "matrix") if "matrix" in members else {}
        fixed = VARS.read(members.pop("vars"), None, "vars") if "vars" in members else {}
        for name in (*axes, *fixed):
            if placeholders.is_built_in(name) or "." in name or not placeholders.PLACEHOLDER.match(f"{{{{{name}}}}}"):
                raise node.error(f'"{name}" cannot name a variable; use letters, digits and "_", and no built-in name')
        if (size := math.prod(map(len, axes.values()))) > limits.MATRIX_CELLS:
            raise node.value["matrix"].error(f"this matrix has {size} combinations; the limit is {limits.MATRIX_CELLS}")
        body = node.holding(members)
        for values in itertools.product(*axes.values()):
            yield self.read(body, {**fixed, **dict(zip(axes, values, strict=True))})

    def _with_defaults(self, node: Node, defaults: Node) -> Node:
        own_drivers = [key for key in node.value if key not in _COMMON_KEYS and not key.startswith("_")]
        if "driver" in node.value:
            own_drivers.append(node.value["driver"].value)
        inherited = {
            key: value
            for key, value in defaults.value.items()
            if key in _COMMON_KEYS or not own_drivers or key in own_drivers or not self._is_driver(key)
        }
        return _merged(defaults.holding(inherited), node, 3)

    def _is_driver(self, key: str) -> bool:
        return not key.startswith("_") and key not in _COMMON_KEYS and self.drivers.get(key) is not None

    def _driver_of(self, node: Node) -> Driver:
        blocks = [key for key in node.value if key not in _COMMON_KEYS and not key.startswith("_")]
        if len(blocks) == 1 and "driver" not in node.value and (only := self.drivers.get(blocks[0])):
            return only
        for key in blocks:
            if self.drivers.get(key) is None:
                known = [*_COMMON_KEYS, *self.drivers.names()]
                raise node.value[key].key_where.error(f'unknown key "{key}" in a cell{suggest(key, known)}')
        named = node.value.get("driver")
        names = list(dict.fromkeys([*([Name().read(named, None, "driver")] if named else []), *blocks]))
        if len(names) > 1:
            raise node.error(f'a cell has one driver, and this one has "{names[0]}" and "{names[1]}"; split it')
        if not names and "plane" not in node.value:
            raise node.error(f"this cell has no driver block; add one of {', '.join(self.drivers.names())}")
        driver = self.drivers.get(names[0] if names else self.drivers.for_planes)
        if driver is None:
            raise named.error(f'unknown driver "{names[0]}"{suggest(names[0], self.drivers.names())}')
        return driver

    def read(self, node: Node, variables: Mapping[str, Node]) -> Cell:
        """One cell, with `variables` filled in."""
        driver = self._driver_of(node)
        if driver.name not in self._records:
            self._records[driver.name] = Record({**CELL_FIELDS, driver.name: driver.schema}, required=("id",))
        if driver.name not in node.value:
            node = node.holding({**node.value, driver.name: node.holding({})})
        scope = Scope(variables)
        definition = self._records[driver.name].read(node, scope, "a cell")
        data = self.settings.data
        loading = Loading(self.settings, definition, driver.name)
        block = definition[driver.name]
        if driver.prepare is not None:
            block = _prepared(driver, block, loading)
        files = (
            staging.staged_files(definition["files"], data, scope, loading.may_be_absent)
            if "files" in definition
            else ()
        )
        name = self._service_name(definition, driver)
        service = None if name is None else self.settings.services.get(name, IMPLIED_SERVICE)
        declared = [*loading.variables, *service_variables(service)]
        pending = staging.check_placeholders(scope, [*declared, placeholders.GOLDEN])
        uses = (*staging.used_paths(definition, files, data, scope), *loading.uses)
        if own_source := self.drivers.source(driver.name):
            uses += (own_source,)
        if loading.wants_mock or self._mock_in_environment:
            pending |= {"mock"}
        if service is not None:
            pending |= service.placeholders
        # A cell that changes the configuration, or boots the service itself, gets a boot of its own.
        boots_alone = "mutation" in definition or driver.boots_service or loading.upgrades
        shared = service.shared if service and not boots_alone else False
        if loading.upgrades and service is not None and service.url is not None:
            raise loading.error(
                f'the service "{service.name}" is at a url, so it cannot be upgraded; let the run start it'
            )
        info = self._info(definition, driver, service.name if service and shared is True else "")
        plain = _plain(definition)
        cell = Cell(
            info=info,
            where=node.where,
            driver=driver,
            block=plain[driver.name] if block is definition[driver.name] else block,
            definition=plain,
            timeout=definition.get("timeout_secs", loading.timeout or limits.CELL_SECONDS),
            files=files,
            service=service.name if service else None,
            placeholders=self._placeholders.setdefault(pending, pending),
            uses=uses,
            rules=tuple(loading.rules),
            shares_boot=bool(shared),
            upgrades=loading.upgrades,
            runs_golden=loading.upgrades or (placeholders.GOLDEN in pending and placeholders.GOLDEN not in declared),
            options=NO_OPTIONS if _OPTIONS.isdisjoint(plain) else CellOptions(**typed_fields(CellOptions, plain)),
        )
        if cell.uses_mock:
            mock.check_cell(self.settings, cell)
        return cell

    def _info(self, definition: Fields, driver: Driver, unit: str) -> CellInfo:
        cell_id = definition["id"]
        if "{{" in cell_id:
            cell_id = placeholders.fill_text(cell_id, lambda name: _only_variables(name, definition))
        family = sys.intern(definition.get("family") or cell_id.partition("|")[0])
        plane = definition.get("plane", "")
        return CellInfo(cell_id, family, plane, self.settings.body_weight(family), driver.reference, unit)

    def _service_name(self, definition: Fields, driver: Driver) -> str | None:
        services = self.settings.services
        name: str | None = definition.get("service")
        if name is None and (driver.needs_service or "mutation" in definition):
            name = self._usual_service
        is_implied = name == IMPLIED_SERVICE.name and driver.needs_service and not (services or driver.boots_service)
        if name is not None and name not in services and not is_implied:
            fix = suggest(name, services) or "; describe how to start it under `services` in oracle.yaml"
            raise definition.error("service", f'there is no service "{name}"{fix}')
        return name


def _prepared(driver: Driver, block: Any, loading: Loading) -> Any:
    try:
        prepared = driver.prepare(block, loading) if driver.prepare else None
    except ShadowError:
        raise
    except Exception as problem:
        raise loading.error(f"the {driver.name} driver refused this block: {problem}") from None
    return block if prepared is None else prepared


def _only_variables(name: str, definition: Fields) -> str:
    if name != "lbrace":
        raise definition.error("id", f"an id can hold the cell's own variables, but not {{{{{name}}}}}")
    return "{{"


def _merged(inherited: Node, own: Node, depth: int) -> Node:
    """Maps merge down to a block's own maps, such as `exec.env`. Anything else is replaced whole."""
    if depth == 0 or not isinstance(inherited.value, dict) or not isinstance(own.value, dict):
        return own
    members = dict(inherited.value)
    for key, node in own.value.items():
        merges = key in members and key != "json"
        members[key] = (
            _merged(members[key], node, 1 if key in ("files", *_VARIABLE_KEYS) else depth - 1) if merges else node
        )
    return own.holding(members)


def _plain(value: Any) -> Any:
    """Without the nodes that `Fields` hold on to, which outweigh the values."""
    if type(value) is Fields:
        return {key: item if type(item) is str else _plain(item) for key, item in value.items()}
    return [item if type(item) is str else _plain(item) for item in value] if type(value) is list else value
