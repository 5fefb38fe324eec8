"""Arguments for a call: listed in the cell, the edge values of each type, or random ones from a seed."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from shadow_drivers.wasm.values import BITS, FRACTION_BITS, Mistake, Signature, Vector, parse, signed

MOST_EDGE_VECTORS = 5000  # for one call; past it, a fixed sample of the combinations
DERIVED_RANDOM_VECTORS = 1000

_INTEGER_EDGES = (
    "0 1 2 3 7 8 16 31 32 33 63 64 127 128 255 256 0x7fff 0x8000 0xfffc 0xffff 0x10000 "
    "0x55555555 0x7fffffff 0x80000000 0x80000001 -1 -2 -32"
)
_FLOAT_EDGES = (
    "0 -0 1 -1 2 0.5 -0.5 1.5 2.5 -2.5 0.1 inf -inf nan -nan nan:0x1 -nan:0x200000 0x1 0x3 "
    "0x1p31 -0x1p31 0x1p32 0x1p63 -0x1p63 0x1p64 0x1p-126 0x1.fffffep127"
)
_EDGES = {
    "i32": _INTEGER_EDGES,
    "i64": f"{_INTEGER_EDGES} 65 0xffffffff 0x100000000 -0x80000000 -0x100000000 0x20000000000001 "
    "0x0123456789abcdef 0x7fffffffffffffff 0x8000000000000000 0x8000000000000001",
    "f32": f"{_FLOAT_EDGES} 0x007fffff 0x1.fffffep-2 0x1.000002p23 0x1.fffffep30 -0x1.000002p31 -0x1.fffffep127",
    "f64": f"{_FLOAT_EDGES} 0x000fffffffffffff 0x1p-1022 0x1.fffffffffffffp-2 0x1.0000000000001p52 2147483647.5 "
    "-2147483649 4294967295.5 0x1.fffffffffffffp1023 -0x1.fffffffffffffp1023",
}
Bounds = tuple[int, int] | None


class Call(NamedTuple):
    """One item of `calls`, or one command of a .wast file."""

    export: str
    signature: Signature
    listed: Sequence[Vector]
    edges: bool = False
    random: int = 0
    seed: int = 0
    bounds: Sequence[Bounds] = ()
    asserted: tuple[str, ...] | None = None  # what a .wast file says that it gives
    line: int = 0

    def generated(self) -> Iterator[Vector]:
        kinds = self.signature.params
        bounds = self.bounds or [None] * len(kinds)
        if self.edges:
            yield from _edge_vectors(list(map(_edges_within, kinds, bounds)))
        if self.random:
            # Of the generator's methods, `getrandbits` is the one that Python keeps the same between versions.
            bits = random.Random(f"{self.seed} {self.export}").getrandbits
            generators = [_generator(kind, bound, bits) for kind, bound in zip(kinds, bounds, strict=True)]
            for _ in range(self.random):
                yield tuple([generate() for generate in generators])


def read_call(item: Mapping[str, Any], signature: Signature) -> Call:
    export, kinds = item["export"], signature.params
    rows = item.get("args", [])
    if rows and len(kinds) != 1 and not any(isinstance(row, list) for row in rows):
        rows = [rows]
    rows = [row if isinstance(row, list) else [row] for row in rows]
    takes = f'"{export}" takes ({", ".join(kinds)})'
    if not rows and not item.get("edges") and not item.get("random"):
        if kinds:
            raise Mistake(f"{takes}; give the call `args`, `edges: true` or `random: N`")
        rows = [[]]
    for row in rows:
        if len(row) != len(kinds):
            raise Mistake(f"{takes}, but is given [{', '.join(row)}]")
    listed = [tuple(map(parse, row, kinds)) for row in rows]
    bounds = _bounds(item["range"], kinds, takes) if "range" in item else ()
    return Call(export, signature, listed, item.get("edges", False), item.get("random", 0), item.get("seed", 0), bounds)


def derived_call(export: str, signature: Signature) -> Call:
    """What an export is called with when the cell does not say."""
    if not signature.params:
        return Call(export, signature, [()])
    return Call(export, signature, [], edges=True, random=DERIVED_RANDOM_VECTORS)


def _bounds(written: list[Any], kinds: Sequence[str], takes: str) -> list[Bounds]:
    if not any(isinstance(pair, list) for pair in written):
        written = [[] if kind in FRACTION_BITS else written for kind in kinds]
    if len(written) != len(kinds) or not any(written):
        raise Mistake(f"{takes}; `range` is one [least, most] for all its integers, or one for each argument")
    bounds: list[Bounds] = []
    for pair, kind in zip(written, kinds, strict=True):
        if pair == []:
            bounds.append(None)
            continue
        if not isinstance(pair, list) or len(pair) != 2 or kind in FRACTION_BITS:
            raise Mistake(f"{takes}; a range is [least, most] for an integer, and [] leaves an argument free")
        least, most = (signed(parse(end, kind), BITS[kind]) if end[:1] == "-" else parse(end, kind) for end in pair)
        if least > most:
            raise Mistake(f"the range [{least}, {most}] is empty")
        bounds.append((least, most))
    return bounds


@cache
def edges(kind: str) -> tuple[int, ...]:
    return tuple(parse(word, kind) for word in _EDGES[kind].split())


def _edges_within(kind: str, bounds: Bounds) -> Sequence[int]:
    if bounds is None:
        return edges(kind)
    (least, most), modulus = bounds, 1 << BITS[kind]
    inside = [bits for bits in edges(kind) if (bits - least) % modulus <= most - least]
    return list(dict.fromkeys([*inside, least % modulus, most % modulus]))


def _edge_vectors(columns: list[Sequence[int]]) -> Iterator[Vector]:
    if math.prod(map(len, columns)) <= MOST_EDGE_VECTORS:
        yield from itertools.product(*columns)
        return
    # First every value in every place, beside neighbours that differ from it, so that swapped arguments show.
    longest = max(map(len, columns))
    for row in range(longest):
        yield tuple(column[(row + place) % len(column)] for place, column in enumerate(columns))
    bits = random.Random(0).getrandbits
    for _ in range(MOST_EDGE_VECTORS - longest):
        yield tuple([column[bits(16) % len(column)] for column in columns])


def _generator(kind: str, bounds: Bounds, bits: Callable[[int], int]) -> Callable[[], int]:
    """Uniform bits are nearly always huge, so half the values are small ones or edges."""
    width, special = BITS[kind], edges(kind)
    mask = (1 << width) - 1
    if bounds is not None:
        least, most = bounds
        return lambda: least + bits(width + 16) % (most - least + 1) & mask
    fraction_bits = FRACTION_BITS.get(kind, 0)
    lowest_exponent = (mask >> fraction_bits + 2) - 4

    def generate() -> int:
        choice = bits(3)
        if choice < 4:
            return bits(width)
        if choice == 4:
            return special[bits(16) % len(special)]
        if fraction_bits:
            return bits(1) << width - 1 | lowest_exponent + bits(choice - 1) << fraction_bits | bits(fraction_bits)
        value = bits(width) >> bits(6) % width
        return -value & mask if choice == 5 else value

    return generate


def simpler(vector: Vector, kinds: Sequence[str]) -> Iterator[Vector]:
    """Neighbours of a failing vector that are worth a try, the boldest first."""
    for place, (bits, kind) in enumerate(zip(vector, kinds, strict=True)):
        cleared = [bits & ~(1 << bit) for bit in reversed(range(bits.bit_length())) if bits >> bit & 1]
        for other in (*edges(kind)[:4], bits >> BITS[kind] // 2, bits >> 8, bits >> 1, *cleared):
            yield (*vector[:place], other, *vector[place + 1 :])
