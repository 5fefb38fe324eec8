"""A normalization rule: where it looks, and its one action."""

from typing import NamedTuple

from shadow_oracle.model.content import OwnReader
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.observations import declared
from shadow_oracle.model.patterns import compiled

ACTIONS = ("mask", "intern", "drop", "sort", "digest", "bucket", "tolerance", "read")
# Whether these find anything to do depends on the noise itself, so firing on one side only means nothing.
_ALWAYS_OPTIONAL = frozenset({"sort", "drop", "tolerance", "read"})


class Selector(NamedTuple):
    classes: tuple[str, ...] = ()  # empty: all but `status` and `effects.egress`; "*": all
    match: str | None = None
    header: str | None = None
    pointer: str | None = None
    key: str | None = None  # a regex for the whole name of a JSON member, at any depth

    def covers(self, name: str) -> bool:
        if self.classes:
            return name in self.classes or "*" in self.classes
        return declared(name).ruled_by_default

    def as_json(self) -> dict[str, Json]:
        fields = {"in": list(self.classes) or None, **self._asdict(), "classes": None}
        return {name: value for name, value in fields.items() if value is not None}

    @staticmethod
    def from_json(fields: dict[str, Json]) -> "Selector":
        classes = tuple(fields.get("in", ()))
        return Selector(classes, fields.get("match"), fields.get("header"), fields.get("pointer"), fields.get("key"))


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

    @property
    def may_fire_alone(self) -> bool:
        return self.optional or self.action in _ALWAYS_OPTIONAL

    def applies_to(self, cell_id: str) -> bool:
        return self.cells is None or compiled(self.cells).search(cell_id) is not None

    def effect(self) -> Json:
        """All that decides what the rule does to a cell in its scope."""
        readers = [[reader.name, reader.revision] for reader in self.own_readers]
        return [self.id, self.selector.as_json(), self.action, self.argument, self.optional, *readers]
