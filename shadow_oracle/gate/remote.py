"""Runs cells against a side that is a URL.

The server there stands for the product's service. It is started once and by someone else, so its cells run in order,
as on a shared boot, unless the service is `stateless`. A cell that needs more than requests cannot run at all.
"""

import os
from collections.abc import Iterator, Sequence

from shadow_oracle.builds import urls
from shadow_oracle.builds.identity import are_one_binary
from shadow_oracle.model import placeholders
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.settings import IMPLIED_SERVICE, Ready, ServiceSpec, Settings


def _service_at_url(settings: Settings) -> str:
    under_test = settings.services.keys() - {name for each in settings.services.values() for name in each.helpers}
    return under_test.pop() if len(under_test) == 1 else "default"


def why_not_at_url(settings: Settings, cell: Cell) -> str | None:
    if not cell.driver.needs_service:
        return "it runs a program"
    if cell.service != _service_at_url(settings):
        return f'it is a cell of the service "{cell.service}", and the URL stands for "default"'
    if cell.driver.boots_service or cell.options.mutation is not None or cell.runs_golden:
        return "it starts the service in a way of its own"
    if cell.uses_mock:
        return "it needs the server to call the mock upstream"
    if cell.files:
        return "it stages files for the server"
    service = settings.services[cell.service]
    for name, probe in service.probes.items():
        if probe.get is None and service.url is None:
            return f'the probe "{name}" looks at a server that the run itself starts'
    return None


def settings_at_url(settings: Settings, url: str) -> tuple[str, Settings]:
    """The service that the URL stands for, and the settings with that service at the URL."""
    name = _service_at_url(settings)
    written = settings.services.get(name, IMPLIED_SERVICE)
    service = written._replace(url=url, shared=written.shared or True, ready=_ready(written), helpers=(), files=())
    return name, settings._replace(services={**settings.services, name: service})


def at_url(product: Product, cells: Sequence[Cell], url: str) -> tuple[Product, list[Cell]]:
    """The product and the cells as if `oracle.yaml` had the service at that address."""
    settings = product.settings
    name, moved = settings_at_url(settings, url)
    written, service = settings.services[name], moved.services[name]

    def on_one_boot(cell: Cell) -> Cell:
        return cell._replace(shares_boot=True, info=cell.info._replace(unit=name if service.shared is True else ""))

    chosen = [on_one_boot(cell) for cell in cells]
    # Cells that were written to follow one another still do under a filter. The others need no cell before them.
    corpus = [cell for cell in product.cells if not why_not_at_url(settings, cell)] if written.shared else chosen
    return product._replace(settings=moved, cells=tuple(corpus)), chosen


def _ready(service: ServiceSpec) -> Ready:
    return service.ready if service.url else service.ready._replace(log=None, file=None, run=None, port=None)


def check_two_servers(product: Product, cells: Sequence[Cell], golden: Binary, candidate: Binary) -> Iterator[str]:
    """Refuses a server that would be compared with itself, and warns of one that may be."""
    names = {cell.service for cell in cells if cell.service is not None}
    if golden.url and candidate.url:  # a search may start from no cell at all
        names = {_service_at_url(product.settings)}
    for name in sorted(names):
        first, second = (_address(product.settings, name, side) for side in (golden, candidate))
        if first is None or second is None or (golden.url is None and are_one_binary(golden, candidate)):
            continue
        is_one = first == second or urls.is_one_server(first, second)
        if is_one is None:
            yield f"{first} and {second} have one address, so they are one server unless a proxy tells them apart."
        elif is_one:
            where = (
                f"is at {first} for both binaries" if first == second else f"at {first} and {second} is the same server"
            )
            fix = (
                "give each side its own" if golden.url else "take its address from each binary's env with {{env.NAME}}"
            )
            raise ShadowError(
                f"the service {name} {where}, so it would be compared with itself; {fix}, or record the golden before "
                "the server changes"
            )


def _address(settings: Settings, name: str, side: Binary) -> str | None:
    def variable(placeholder: str) -> str | None:
        return os.environ.get(placeholder[4:]) if placeholder.startswith("env.") else None

    def own(placeholder: str) -> str | None:
        value = side.env.get(placeholder.removeprefix("env."))
        return placeholders.fill_text(value, variable) if value else variable(placeholder)

    return side.url or ((url := settings.services[name].url) and placeholders.fill_text(url, own))
