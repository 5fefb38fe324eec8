"""A normalization rule: where it looks, and its one action."""

from typing import NamedTuple

from shadow_oracle.model.content import OwnReader
from shadow_oracle.model.exactjson import Json, number
from shadow_oracle.model.observations import declared
from shadow_oracle.model.patterns import compiled

ACTIONS = ("mask", "intern", "drop", "sort", "digest", "bucket", "tolerance", "read", "decode")
# Whether these find anything to do depends on the noise itself, so firing on one side only means nothing.
_ALWAYS_OPTIONAL = frozenset({"sort", "drop", "tolerance", "read", "decode"})
ASPECTS = ("time", "validity", "sign", "zero", "magnitude", "version", "randomness", "host", "user")
RATE = "/s"
UNITS = ("s", "ms", "us", "ns", RATE)
# A `sort` with one of these keys works within a line.
INLINE_SORTS = ("separator", "attributes", "children")
OWN_NAME_RULE = "own-name"  # `try` writes it in case it is needed, so it need never fire


class Selector(NamedTuple):
    classes: tuple[str, ...] = ()  # empty: all but `status` and `effects.egress`; "*": all
    match: str | None = None
    header: str | None = None
    pointer: str | None = None
    key: str | None = None  # a regex for the whole name of a JSON member, at any depth

    def covers(self, name: str) -> bool:
        if self.classes:
            return name in self.classes or "*" in self.classes or declared(name).ruled_with in self.classes
        return declared(name).ruled_by_default

    def as_json(self) -> dict[str, Json]:
        fields = {"in": list(self.classes) or None, **self._asdict(), "classes": None}
        return {name: value for name, value in fields.items() if value is not None}

    @staticmethod
    def from_json(fields: dict[str, Json]) -> "Selector":
        classes = tuple(fields.get("in", ()))
        return Selector(classes, fields.get("match"), fields.get("header"), fields.get("pointer"), fields.get("key"))


class Retention(NamedTuple):
    """What a `mask` or an `intern` still compares of the values that it replaces."""

    aspects: tuple[str, ...]  # in the order of `ASPECTS`
    within: float | None = None  # a factor for `magnitude`, and seconds for `time`
    floor: float | None = None
    unit: str | None = None  # of a bare number that is a duration or a rate

    def as_json(self) -> dict[str, Json]:
        numbers = {"within": self.within, "floor": self.floor}
        given = {name: number(f"{value:.12g}") for name, value in numbers.items() if value is not None}
        return {"retain": list(self.aspects), **given, **({"unit": self.unit} if self.unit else {})}


class Rule(NamedTuple):
    id: str
    selector: Selector
    action: str
    argument: Json = True
    cells: str | None = None
    optional: bool = False
    draw: str | None = None  # the tool's own rules act only on the values that it generated, of this kind
    shipped: bool = False
    own_readers: tuple[OwnReader, ...] = ()  # for `read`, beside the shipped ones
    retention: Retention | None = None
    sample: str = ""  # a value that it was written for; only reports use it

    @property
    def may_fire_alone(self) -> bool:
        return self.optional or self.action in _ALWAYS_OPTIONAL

    @property
    def label(self) -> str:
        """The word in the placeholders that a `mask` or an `intern` writes."""
        return str(self.argument).removeprefix("<").removesuffix(">")

    @property
    def sorts_inline(self) -> bool:
        return self.action == "sort" and isinstance(self.argument, dict) and min(self.argument) in INLINE_SORTS

    def retains(self, aspect: str) -> bool:
        return self.retention is not None and aspect in self.retention.aspects

    def applies_to(self, cell_id: str) -> bool:
        return self.cells is None or compiled(self.cells).search(cell_id) is not None

    def effect(self) -> Json:
        """All that decides what the rule does to a cell in its scope."""
        readers = [[reader.name, reader.revision] for reader in self.own_readers]
        retention = [] if self.retention is None else [self.retention.as_json()]
        return [self.id, self.selector.as_json(), self.action, self.argument, self.optional, *readers, *retention]
