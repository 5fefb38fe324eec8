"""Finds a driver by name: the product's own file, then a shipped one, then an installed one."""

import importlib
import os
import re
import sys
from types import ModuleType
from typing import Any

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.schema import AnyJson
from shadow_oracle.model.cell import Driver
from shadow_oracle.model.errors import ShadowError

_PACKAGE = "shadow_drivers"
ENTRY_POINT_GROUP = "shadow_oracle.drivers"


class Drivers:
    """Imports each driver when a cell first names it."""

    def __init__(self, data: str) -> None:
        self.folder = os.path.join(data, "drivers")
        self.own = own_modules(self.folder)
        package = importlib.import_module(_PACKAGE)
        self.shipped: tuple[str, ...] = package.SHIPPED
        self.for_planes: str = package.FOR_PLANES
        self._loaded: dict[str, Driver | None] = {}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.shipped, *self.own]))

    def get(self, name: str) -> Driver | None:
        if name not in self._loaded:
            module = self._import(name)
            self._loaded[name] = None if module is None else describe(name, module)
        return self._loaded[name]

    def source(self, name: str) -> str | None:
        """The product's own file for a driver, whose bytes count among its cells' inputs."""
        return os.path.join(self.folder, f"{name}.py") if name in self.own else None

    def _import(self, name: str) -> Any:
        if path := self.source(name):
            return import_file("driver", name, path)
        if name in self.shipped:
            return importlib.import_module(f"{_PACKAGE}.{name}")
        from importlib.metadata import entry_points

        for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
            try:
                return entry_point.load()
            except Exception as problem:
                raise ShadowError(f'the installed driver "{name}" cannot be loaded: {problem!r}') from None
        return None


def own_modules(folder: str) -> list[str]:
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [name[:-3] for name in sorted(names) if re.fullmatch(r"[^_.].*\.py", name)]


def import_file(kind: str, name: str, path: str) -> ModuleType:
    """A product's own driver or reader."""
    module = ModuleType(f"shadow_product_{kind}_{name}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    try:
        # Compiled by hand, so that no __pycache__ appears in the data directory.
        with open(path, "rb") as file:
            exec(compile(file.read(), path, "exec"), module.__dict__)
    except (Exception, SystemExit) as problem:
        import traceback

        lines = [frame.lineno for frame in traceback.extract_tb(problem.__traceback__) if frame.filename == path]
        line = lines[-1] if lines else getattr(problem, "lineno", None) or 1
        cause = f"{type(problem).__name__}: {problem}"
        raise ShadowError(f"{shown_path(path)}:{line}: the {kind} cannot be loaded: {cause}") from None
    return module


def describe(name: str, module: Any) -> Driver:
    if not callable(getattr(module, "run", None)):
        origin = shown_path(getattr(module, "__file__", None) or name)
        raise ShadowError(f"{origin}: a driver needs a function `run(block, context)` that returns a Capture")
    return Driver(
        name=name,
        run=module.run,
        schema=getattr(module, "SCHEMA", None) or AnyJson(),
        prepare=getattr(module, "prepare", None),
        revision=str(getattr(module, "REVISION", 1)),
        needs_service=bool(service := getattr(module, "SERVICE", False)),
        boots_service=service == "manual",
        is_shipped=getattr(module, "__name__", "").startswith(f"{_PACKAGE}."),
        only_boots=getattr(module, "ONLY_BOOTS", False),
        checks_itself=getattr(module, "CHECKS_ITSELF", False),
        reference=getattr(module, "REFERENCE", False),
        fills_block=getattr(module, "FILLS_BLOCK", False),
    )
