"""The values that one input may take: all of them, the edges, a random one, and those simpler than a given one."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import TypeVar

from shadow_oracle.config.nodes import Node, from_value
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.exactjson import Json, dumps

Pieces = TypeVar("Pieces", str, list[Json])


class Domain:
    size: int | None = None  # None: too many to count

    def describe(self) -> str:
        raise NotImplementedError

    def holds(self, value: Json) -> bool:
        raise NotImplementedError

    def every(self) -> Iterable[Json]:
        """Each value once, the simplest first. Only for a domain that has a size."""
        raise NotImplementedError

    def edges(self) -> list[Json]:
        """The simplest value, and then those at which programs go wrong."""
        raise NotImplementedError

    def draw(self, random: Random) -> Json:
        raise NotImplementedError

    def simpler(self, value: Json) -> Iterable[Json]:
        """The boldest steps first. No chain of steps comes back to where it began."""
        raise NotImplementedError

    def node(self, value: Json) -> Node:
        """The value as a cell's variable. Generated text is never read as a placeholder."""
        return from_value(placeholders.escape(value) if isinstance(value, str) else value, "inputs")


def distinct(values: Iterable[Json]) -> list[Json]:
    return list({dumps(value): value for value in values}.values())


def towards(origin: int, value: int) -> Iterator[int]:
    """From the origin up to the value, halving the gap."""
    gap = abs(value - origin)
    while gap:
        yield value - gap if value > origin else value + gap
        gap //= 2


def without_runs(pieces: Pieces) -> Iterator[Pieces]:
    """With everything taken out, then each half, each quarter, and so on."""
    width = len(pieces)
    while width:
        for start in range(0, len(pieces), width):
            yield pieces[:start] + pieces[start + width :]
        width //= 2


class Integers(Domain):
    def __init__(self, least: int, most: int) -> None:
        self.least, self.most = least, most
        self.origin = min(max(0, least), most)
        self.size = most - least + 1

    def describe(self) -> str:
        return f"every integer from {self.least} to {self.most}"

    def holds(self, value: Json) -> bool:
        return type(value) is int and self.least <= value <= self.most

    def every(self) -> Iterable[Json]:
        return sorted(range(self.least, self.most + 1), key=lambda n: (abs(n), n < 0))

    def edges(self) -> list[Json]:
        powers = [2**bits for bits in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)]
        centres = [self.origin, self.least, self.most, *powers, *(-power for power in powers)]
        near = [centre + step for centre in centres for step in (0, 1, -1)]
        return distinct(filter(self.holds, [*near, 2, *(10**digits for digits in (1, 2, 3, 6, 9, 17, 21))]))

    def draw(self, random: Random) -> Json:
        # Uniform draws alone would almost never be short.
        bits = random.randint(1, (self.most - self.least).bit_length() or 1)
        scaled = self.origin + random.choice((1, 1, -1)) * random.getrandbits(bits)
        return scaled if random.random() < 0.5 and self.holds(scaled) else random.randint(self.least, self.most)

    def simpler(self, value: Json) -> Iterable[Json]:
        digits = str(abs(value))
        fewer = [int(rest) * (1 if value > 0 else -1) for rest in without_runs(digits) if rest]
        small = [self.origin + sign * step for step in range(8) for sign in (1, -1)]
        options = [*small, *towards(self.origin, value), *fewer[:8], -value]
        kept = [n for n in options if self.holds(n) and (abs(n), n < 0) < (abs(value), value < 0)]
        return sorted(set(kept), key=lambda n: (abs(n), n < 0))


class Choices(Domain):
    """Each keeps the node that was written, so it acts as a value of `matrix` would."""

    def __init__(self, options: Sequence[tuple[Json, Node]]) -> None:
        self.values = distinct(value for value, _ in options)
        self.nodes = {dumps(value): node for value, node in options}
        self.size = len(self.values)

    def describe(self) -> str:
        return f"each of {dumps(self.values)}"

    def holds(self, value: Json) -> bool:
        return dumps(value) in self.nodes

    def every(self) -> Iterable[Json]:
        return self.values

    def edges(self) -> list[Json]:
        return self.values

    def draw(self, random: Random) -> Json:
        return random.choice(self.values)

    def simpler(self, value: Json) -> Iterable[Json]:
        return itertools.takewhile(lambda earlier: not exactjson.same(earlier, value), self.values)

    def node(self, value: Json) -> Node:
        return self.nodes[dumps(value)]


PLAIN = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
# No NUL, which an argument cannot hold.
ODD = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~\t\n\r\x01\x1b\x7f\xa0éßİ\u0301я中\u2028\ufeff\U0001f600"
_EDGE_TEXTS = ("A", "0", "a b", " a ", "a\nb", "a\r\n", "e\u0301", "-1", "1.0", "007", "null", "%s", "%20", "..", "--")


class Texts(Domain):
    def __init__(self, least: int, most: int, alphabet: str | None = None, seeds: Sequence[str] = ()) -> None:
        self.least, self.most, self.seeds = least, most, seeds
        self.alphabet = alphabet and "".join(dict.fromkeys(alphabet))
        self.first = (self.alphabet or PLAIN)[0]
        if most == 0 or (self.alphabet and (len(self.alphabet) == 1 or most <= 64)):
            self.size = sum(len(self.alphabet or "") ** length for length in range(least, most + 1))

    def describe(self) -> str:
        letters = f" from {dumps(self.alphabet)}" if self.alphabet else ""
        return f"every text of {self.least} to {self.most} characters{letters}"

    def holds(self, value: Json) -> bool:
        fits = isinstance(value, str) and self.least <= len(value) <= self.most
        return fits and (not self.alphabet or set(value) <= set(self.alphabet))

    def every(self) -> Iterable[Json]:
        for length in range(self.least, self.most + 1):
            yield from map("".join, itertools.product(self.alphabet or "", repeat=length))

    def edges(self) -> list[Json]:
        texts = ["", self.first, self.first * self.most, *_EDGE_TEXTS, *(self.alphabet or ODD)[:64]]
        padded = [text.ljust(self.least, self.first) for text in texts]
        return distinct(filter(self.holds, [padded[0], *self.seeds, *padded]))

    def letter(self, random: Random) -> str:
        return random.choice(self.alphabet or (PLAIN if random.random() < 0.6 else ODD))

    def draw(self, random: Random) -> Json:
        if not self.seeds:
            longest = self.most if random.random() < 0.5 else min(self.most, self.least + 8)
            return "".join(self.letter(random) for _ in range(random.randint(self.least, longest)))
        text = random.choice(self.seeds)
        for _ in range(random.randint(1, 3)):
            donor = random.choice(self.seeds)
            at, start = random.randint(0, len(text)), random.randint(0, len(donor))
            inserted = random.choice(("", self.letter(random), donor[start : start + random.randint(1, 16)]))
            text = text[:at] + inserted + text[at + random.choice((0, 0, 1, 1, 4)) :]
        return text[: self.most].ljust(self.least, self.first)

    def simpler(self, value: Json) -> Iterable[Json]:
        plainer = (value[:at] + self.first + value[at + 1 :] for at, char in enumerate(value) if char != self.first)
        shorter = (text for text in without_runs(value) if len(text) >= self.least)
        return itertools.chain(shorter, plainer)
