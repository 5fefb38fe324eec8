"""What was read lately, since a cell is read once to see that it can be, and again whenever rules are applied to it."""

from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Recent(Generic[Value]):
    """Bounded by the weight of what it holds, and not by a count: one archive may outweigh a thousand others."""

    def __init__(self, most: int) -> None:
        self._most, self._weight = most, 0
        self._held: dict[Hashable, tuple[Value, int]] = {}  # the oldest first

    def get(self, key: Hashable, make: Callable[[], tuple[Value, int]]) -> Value:
        """`make` gives the value and its weight."""
        if key not in self._held:
            self._held[key] = _, weight = make()
            self._weight += weight
            while self._weight > self._most and len(self._held) > 1:
                self._weight -= self._held.pop(next(iter(self._held)))[1]
        return self._held[key][0]
