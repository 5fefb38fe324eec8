"""Reads a whole data directory."""

import gc

from shadow_oracle.config import shell_lines
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.mock import load_mock
from shadow_oracle.config.registers import load_register
from shadow_oracle.config.rules import load_rules
from shadow_oracle.config.settings import load_settings
from shadow_oracle.model.cell import Product
from shadow_oracle.model.settings import IMPLIED_SERVICE


@shell_lines.checked()
def load_product(data: str | None, root: str | None) -> Product:
    settings = load_settings(data, root)
    if "mock" in settings.config:
        load_mock(settings)  # a mistake in it is an error even before a cell uses it
    collecting = gc.isenabled()
    gc.disable()  # loading makes many objects and no cycles; collecting meanwhile doubles its time
    try:
        cells = CellReader(settings).read_all()
    finally:
        if collecting:
            gc.enable()
    if not settings.services and any(cell.service for cell in cells):
        settings = settings._replace(services={IMPLIED_SERVICE.name: IMPLIED_SERVICE})
    rules = load_rules(settings.data, cells)
    return Product(settings, cells, rules, load_register(settings))
