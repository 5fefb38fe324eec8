"""JSON documents as an input. A number keeps its spelling, since that is where programs part ways."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from shadow_oracle.config.nodes import Node, from_value
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.exactjson import Json, dumps, is_number
from shadow_oracle.search.domains import Domain, Integers, Texts, distinct, without_runs

_EDGES = r"""[
    null, true, false, 0, 1, -1, "", "a", [], {}, [null], [[]], [1, 1], {"": 0}, {"b": 1, "a": 2}, {"a": {"a": []}},
    0.1, 1.0, -0, 1e2, 1.10, 1e-7, 1E400, 5e-324, 1.7976931348623157e308, 0.30000000000000004, 2147483648,
    9007199254740993, -9223372036854775809, 18446744073709551616, 100000000000000000001,
    "\u0000", "\n", "\"", "\\", "/", "\u007f", "<&>", "é", "\u2028", "\ud83d\ude00"
]"""
_STRINGS = Texts(0, 8)
_WHOLE = Integers(-(10**22), 10**22)


def _children(value: Json) -> list[Json]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def depth_of(value: Json) -> int:
    return 1 + max(map(depth_of, _children(value)), default=0) if isinstance(value, dict | list) else 0


def _with_child(value: Json, at: int, child: Json) -> Json:
    return {**value, list(value)[at]: child} if isinstance(value, dict) else [*value[:at], child, *value[at + 1 :]]


class Documents(Domain):
    def __init__(self, depth: int, seeds: Sequence[Json] = ()) -> None:
        self.depth, self.seeds = depth, seeds
        self._edges = exactjson.loads(_EDGES)

    def describe(self) -> str:
        return f"every JSON value nested at most {self.depth} deep"

    def holds(self, value: Json) -> bool:
        return depth_of(value) <= self.depth

    def edges(self) -> list[Json]:
        return distinct(filter(self.holds, [None, *self.seeds, *self._edges]))

    def draw(self, random: Random) -> Json:
        if self.seeds:
            return self._mutated(random.choice(self.seeds), self.depth, random)
        return self._fresh(self.depth, random)

    def _fresh(self, depth: int, random: Random, share: float = 0.8) -> Json:
        if depth and random.random() < share:  # which falls with each level, so that a document stays small
            items = [self._fresh(depth - 1, random, share * 0.6) for _ in range(random.randint(0, 4))]
            keys = (random.choice("abc") if random.random() < 0.6 else _STRINGS.draw(random) for _ in items)
            return items if random.random() < 0.5 else dict(zip(keys, items, strict=True))
        kind = random.randrange(6)
        if kind == 0:
            return random.choice([edge for edge in self._edges if not depth_of(edge)])
        if kind == 1:
            return _STRINGS.draw(random)
        if kind == 2:
            return _WHOLE.draw(random)
        if kind == 3:
            return random.choice((None, True, False, random.randint(-9, 99)))
        fraction = "".join(random.choices("0123456789", k=random.choice((1, 2, 6, 17, 24))))
        exponent = f"{random.choice('eE')}{random.randint(-30, 30)}" if kind == 4 else ""
        return exactjson.number(f"{random.randint(-99, 999)}.{fraction}{exponent}")

    def _mutated(self, value: Json, depth: int, random: Random) -> Json:
        children = _children(value)
        if not children:
            return self._fresh(depth, random, 0.2)
        at, move = random.randrange(len(children)), random.random()
        if move < 0.8:
            return _with_child(value, at, self._mutated(children[at], depth - 1, random))
        if isinstance(value, list):
            return value[:at] + [value[at]] * (0 if move < 0.9 else 2) + value[at + 1 :]
        return {key: item for n, (key, item) in enumerate(value.items()) if n != at}

    def simpler(self, value: Json) -> Iterable[Json]:
        def rank(item: Json) -> tuple[int, int, str]:
            text = dumps(item)
            return len(text), len(text) - text.count("a"), text

        own = rank(value)
        return (step for step in _steps(value) if rank(step) < own)

    def node(self, value: Json) -> Node:
        return from_value(placeholders.escape(dumps(value)), "inputs")

    def structure(self, value: Json) -> Node:
        """For a place that takes a JSON value, and not its text."""
        return from_value(_escaped(value), "inputs")


def _escaped(value: Json) -> Json:
    if isinstance(value, dict):
        return {placeholders.escape(key): _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return placeholders.escape(value) if isinstance(value, str) else value


def _steps(value: Json) -> Iterator[Json]:
    yield 0
    yield from _children(value)
    if isinstance(value, str):
        yield from Texts(0, len(value)).simpler(value)
    elif is_number(value):
        text = repr(value)
        lowered = (text[:at] + digit + text[at + 1 :] for at, old in enumerate(text) for digit in "01" if old > digit)
        spellings = (each for group in (without_runs(text), lowered) for each in group)
        yield from map(exactjson.number, filter(exactjson.is_number_text, spellings))
    elif isinstance(value, list):
        yield from without_runs(value)
    elif isinstance(value, dict):
        yield from map(dict, without_runs(list(value.items())))
        for key in value:
            for plainer in ("", "a", "b"):
                if plainer not in value:
                    yield {plainer if name == key else name: item for name, item in value.items()}
    for at, child in enumerate(_children(value)):
        yield from (_with_child(value, at, step) for step in _steps(child))
