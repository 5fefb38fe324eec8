"""Which cells may be run more often than was asked. On a server at a URL, each run would leave its writes behind."""

from collections.abc import Mapping

from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.exactjson import Json

READING_METHODS = ("GET", "HEAD", "OPTIONS")
_UNKNOWN_EFFECT = ("run", "raw", "ws")


def is_live(product: Product, binary: Binary, cell: Cell) -> bool:
    service = product.settings.services.get(cell.service or "")
    return service is not None and (service.url or binary.url) is not None


def may_write(cell: Cell) -> bool:
    """Only a cell that is known to send nothing but reading requests does not."""
    return cell.driver.name != "http" or _has_write(cell.definition.get("http"))


def _has_write(block: Json) -> bool:
    if isinstance(block, list):
        return any(map(_has_write, block))
    if not isinstance(block, Mapping):
        return False
    method = block.get("method", "POST" if "json" in block or "dialect" in block else "GET")
    if not block.keys().isdisjoint(_UNKNOWN_EFFECT) or str(method).upper() not in READING_METHODS:
        return True
    return any(_has_write(value) for key, value in block.items() if key not in ("expect", "headers", "json", "save"))
