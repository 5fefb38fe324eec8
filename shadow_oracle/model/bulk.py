"""Looks at a large JSON value a level at a time.

A body may hold millions of values, and a Python call for each costs many times as much as parsing them did. Here the
interpreter's own loops go over all the values of one depth at once.
"""

from collections.abc import Iterator
from itertools import chain, compress
from typing import Any, NamedTuple

MANY = 200  # values; fewer are quicker to visit one by one


class Level(NamedTuple):
    """All the values at one depth."""

    values: list[Any]
    types: list[type]
    present: set[type]

    def of(self, *wanted: type, unless: type | None = None) -> list[Any]:
        matching = {each for each in self.present if issubclass(each, wanted) and each is not unless}
        if len(matching) in (0, len(self.present)):
            return self.values if matching else []
        return list(compress(self.values, map(matching.__contains__, self.types)))


def levels(value: Any) -> Iterator[tuple[Level, list[dict[Any, Any]]]]:
    """From the value itself downwards, each with the objects among it."""
    values = [value]
    while values:
        types = list(map(type, values))
        level = Level(values, types, set(types))
        objects = level.of(dict)
        yield level, objects
        values = [*chain.from_iterable(map(dict.values, objects)), *chain.from_iterable(level.of(list, tuple))]


def is_large(value: Any) -> bool:
    """Whether it holds `MANY` values. This takes little time, whatever its size."""
    values = [value]
    for item in values:  # which grows meanwhile
        if type(item) is not str and isinstance(item, (dict, list)):
            if len(values) + len(item) > MANY:
                return True
            values += item.values() if isinstance(item, dict) else item
    return False
