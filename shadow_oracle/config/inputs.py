"""The digests of a cell's own inputs. Two captures of a cell are comparable only if these agree.

Stored recordings hold these digests, so what goes into each is part of the recording format.
"""

import os

from shadow_oracle.config.digests import path_sha256
from shadow_oracle.config.mock import mock_inputs
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.inputs import Inputs
from shadow_oracle.model.text import fingerprint

_NO_INPUTS = frozenset({"why", "driver", "cost"})  # keys of a cell that change nothing of what it records
_SURROUNDINGS = ("env", "pass_env", "secrets", "ignore_files")


class InputDigests:
    def __init__(self, product: Product) -> None:
        self.product = product
        self._paths: dict[str, str] = {}
        self._file_sets: dict[tuple[str, ...], str] = {(): ""}
        self._services: dict[tuple[str | None, bool], str] = {}
        self._rule_sets: dict[tuple[int, ...], str] = {}
        self._earlier: dict[str, tuple[Cell, str, str]] | None = None

    def of(self, cell: Cell) -> Inputs:
        service = self.product.settings.services.get(cell.service or "")
        in_order, definition, earlier = self._chained()[cell.id] if cell.info.unit else (None, "", "")
        if in_order is not cell:
            definition = self._definition(cell)
        files = self._files(cell.uses + (service.uses if service else ()))
        driver = f"{cell.driver.name}.{cell.driver.revision}"
        return Inputs(definition, self._service(cell), files, self.rules(cell), driver, earlier)

    def rules(self, cell: Cell) -> str:
        rules = self.product.rules.of(cell)
        key = tuple(map(id, rules))
        if key not in self._rule_sets:
            self._rule_sets[key] = fingerprint([rule.effect() for rule in rules]) if rules else ""
        return self._rule_sets[key]

    def _definition(self, cell: Cell) -> str:
        return fingerprint({key: value for key, value in cell.definition.items() if key not in _NO_INPUTS})

    def _service(self, cell: Cell) -> str:
        key = (cell.service, cell.uses_mock)
        if key not in self._services:
            settings = self.product.settings
            parts: dict[str, Json] = {name: settings.config.get(name) for name in _SURROUNDINGS}
            if cell.service is not None:
                service = settings.services[cell.service]
                parts["service"] = service.definition
                parts["helpers"] = [settings.services[name].definition for name in service.helpers]
            if cell.uses_mock:
                parts["mock"] = mock_inputs(settings)
            given = {name: part for name, part in parts.items() if part}
            self._services[key] = fingerprint(given) if given else ""
        return self._services[key]

    def _files(self, paths: tuple[str, ...]) -> str:
        if paths not in self._file_sets:
            for path in [path for path in paths if path not in self._paths]:
                self._paths[path] = path_sha256(path, any_line_ending=True) if os.path.exists(path) else "absent"
            self._file_sets[paths] = fingerprint([self._paths[path] for path in paths])
        return self._file_sets[paths]

    def _chained(self) -> dict[str, tuple[Cell, str, str]]:
        """On a shared service, what ran before a cell is among its inputs. Gives its own digest, and theirs."""
        if self._earlier is None:
            self._earlier = {}
            chains: dict[str, str] = {}
            for cell in self.product.cells:
                if unit := cell.info.unit:
                    chain, definition = chains.get(unit, ""), self._definition(cell)
                    self._earlier[cell.id] = cell, definition, chain
                    chains[unit] = fingerprint([chain, definition, self._files(cell.uses)])
        return self._earlier
