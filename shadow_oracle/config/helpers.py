"""A service's `with`: the helpers that boot before it."""

from collections.abc import Iterator, Mapping
from typing import cast

from shadow_oracle.config.schema import Fields
from shadow_oracle.model.errors import suggest
from shadow_oracle.model.settings import ServiceSpec

_Services = Mapping[str, ServiceSpec]


def with_helpers(services: _Services) -> dict[str, ServiceSpec]:
    """Each service with its helpers in boot order, and with what they read counted among its own inputs."""
    joined = {}
    for name, service in services.items():
        names = tuple(dict.fromkeys(_boot_order(services, (name,))))
        helpers = [services[helper] for helper in names]
        joined[name] = service._replace(
            helpers=names,
            uses=(*service.uses, *(path for helper in helpers for path in helper.uses)),
            placeholders=service.placeholders.union(*(helper.placeholders for helper in helpers)),
        )
    return joined


def _boot_order(services: _Services, needed_by: tuple[str, ...]) -> Iterator[str]:
    definition = cast(Fields, services[needed_by[-1]].definition)
    for name in definition.get("with", ()):
        if name not in services:
            raise definition.error("with", f'there is no service "{name}"{suggest(name, services)}')
        if name in needed_by:
            raise definition.error("with", f"these services wait for each other: {', '.join((*needed_by, name))}")
        if services[name].url is not None:
            raise definition.error("with", f'"{name}" is at a url, so there is nothing to boot; leave it out')
        if services[name].probes:
            why = f'"{name}" is a helper, whose probes would never be read; move its `effects` to "{needed_by[0]}"'
            raise definition.error("with", why)
        yield from _boot_order(services, (*needed_by, name))
        yield name
