"""Which classes of one capture can go red, and where it is blind. Pure, and the same for the same seed.

For each class, in this order:
1. Damage is aimed at whatever a rule reaches, and spread over the class if an entry speaks of it. That finds the blind.
2. Content that no rule reaches is damaged until that is caught. That is the proof.
3. A class with no content is proven by filling it, or by its flags and framing.
4. One whose content is all masked is proven if plain words in its place come through: the masks are for typed values.
"""

import random
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.observations import listing_order
from shadow_oracle.model.register import Entry
from shadow_oracle.model.rule import Rule
from shadow_oracle.mutate import damage
from shadow_oracle.mutate.damage import STRANGER, Mutation, Worth
from shadow_oracle.mutate.reach import Stretch, beyond, reach
from shadow_oracle.mutate.sites import Anatomy, Site
from shadow_oracle.mutate.trial import Blind, Trial
from shadow_oracle.normalize import jwt

PLACES = 20  # tried per class for each rule, for the entries, and in each search for a proof
PLACES_WHEN_LARGE = 3
LARGE_CHARACTERS = 100_000
_TOKENS_PER_PLACE = 4

Item = TypeVar("Item")


class Proof(NamedTuple):
    proven: Mapping[str, str]  # class -> the kind of mutation that turns it red
    unproven: tuple[str, ...]  # the classes that are wholly blind
    blind: tuple[Blind, ...]
    mutations: int


def prove_capture(
    info: CellInfo, raw: Capture, rules: Sequence[Rule] = (), entries: Sequence[Entry] = (), seed: int = 0
) -> Proof:
    """`raw` is a capture before the rules, and `entries` are those whose pattern matches its cell."""
    trial = Trial(info, raw, rules, entries)
    chance = random.Random(f"{seed} {info.id}".encode(errors="backslashreplace"))
    proven: dict[str, str] = {}
    unproven: list[str] = []
    blind: list[Blind] = []
    for name in sorted([*trial.classes, *(["reference"] if raw.reference is not None else [])], key=listing_order):
        search = _Search(trial, name, chance)
        search.run()
        if search.proof is not None:
            proven[name] = search.proof
        elif name == "headers" and not raw.headers:
            continue  # every capture has the field, but a process has no headers to be blind to
        else:
            unproven.append(name)
        blind += sorted(search.blind.values(), key=lambda place: (place.line or 0, place.path, place.by))
    return Proof(proven, tuple(unproven), tuple(blind), trial.count)


class _Search:
    def __init__(self, trial: Trial, name: str, chance: random.Random) -> None:
        self.trial, self.name, self.chance = trial, name, chance
        self.proof: str | None = None
        self.blind: dict[tuple[str, int | None, str], Blind] = {}
        self.has_content = self.unbounded = False
        self.places = PLACES

    def run(self) -> None:
        trial, name = self.trial, self.name
        if name == "reference":
            mismatch = {"path": f"/{STRANGER}", "expected": 0, "actual": 1}
            self.caught(Mutation("mismatch", [mismatch, *(trial.raw.reference or ())], Worth.CONTENT, f"/{STRANGER}"))
            self.blind = {key: place._replace(path="") for key, place in self.blind.items()}
            return
        fired = [r for r in trial.rules if r.id in trial.golden.applied and r.draw is None and r.selector.covers(name)]
        claimed = any(entry.claims(name) for entry in trial.entries)
        anatomy = Anatomy(name, trial.classes[name], open_text=bool(fired) or claimed)
        leaves = anatomy.leaves
        self.has_content = any(site.is_content for site in leaves)
        if anatomy.characters + 20 * len(leaves) > LARGE_CHARACTERS:
            self.places = PLACES_WHEN_LARGE

        reached = [stretch for rule in fired for stretch in self.aim_at(rule, leaves)]
        if claimed:
            self.spread(anatomy)
        free = self.shuffled(beyond(leaves, reached))
        self.seek(self.changes(leaves, free))
        self.seek(self.changes(leaves, self.sample(beyond(leaves, ()) if reached else ())))
        if not self.has_content:
            self.seek(next(self.changes_at(site)) for site in self.sample(leaves))
        # An exit code is nothing but its number, and a number under such a tolerance is not a masked value.
        if self.proof is None and name != "status" and not self.unbounded:
            self.seek(filter(None, (damage.reshaped(name, site) for site in self.sample(leaves))))
            self.seek(filter(None, map(damage.replaced_member, anatomy.groups)))

    def caught(self, mutation: Mutation, suspect: Rule | None = None) -> bool:
        blind, fired = self.trial.attempt(self.name, mutation, suspect)
        if blind is not None:
            self.blind.setdefault((blind.path, blind.line, blind.by), blind)
            if mutation.kind == "magnitude":
                self.unbounded |= any(rule.id == blind.by and rule.action == "tolerance" for rule in self.trial.rules)
        elif self.proof is None and self.is_proof(mutation, fired):
            self.proof = mutation.kind
        return blind is None

    def is_proof(self, caught: Mutation, fired: Sequence[Rule]) -> bool:
        if caught.worth is Worth.LAYOUT or (caught.worth is Worth.INCIDENTAL and self.has_content):
            return False
        return not self.trial.is_accident(self.name, caught, fired)

    def seek(self, mutations: Iterable[Mutation]) -> None:
        remaining = islice(mutations, PLACES * _TOKENS_PER_PLACE if self.places == PLACES else self.places + 1)
        while self.proof is None and (mutation := next(remaining, None)) is not None:
            self.caught(mutation)

    def aim_at(self, rule: Rule, leaves: Sequence[Site]) -> list[Stretch]:
        """Looks for a mutation that the rule swallows in each place that it reaches, and gives those places."""
        value = self.trial.classes[self.name]
        if rule.action == "digest":
            return []
        if rule.action == "sort":
            if mutation := damage.reordered(self.name, value, rule):
                self.caught(mutation, rule)
            return []
        if rule.action == "decode":
            selector = rule.selector._replace(match=rule.selector.match or jwt.FORMS[rule.argument])
            tokens = reach(self.name, value, leaves, rule._replace(selector=selector))
            for number, start, end in self.sample(tokens):
                for mutation in damage.regressed(leaves[number], start, end):
                    self.caught(mutation)
            return tokens
        stretches = reach(self.name, value, leaves, rule)
        for number, start, end in self.sample(stretches):
            # These come first, so that a place is reported with the worst that it lets through.
            if rule.action in ("mask", "intern"):
                for mutation in damage.regressed(leaves[number], start, end):
                    self.caught(mutation, rule)
            for mutation in islice(self.gentle(rule, leaves[number], start, end), _TOKENS_PER_PLACE):
                if not self.caught(mutation, rule):
                    break
        return stretches

    def gentle(self, rule: Rule, site: Site, start: int, end: int) -> Iterator[Mutation]:
        """Those most likely to be swallowed come first: the end of a time or an id is its freest part."""
        found = list(islice(damage.tokens(site, start, end), 200))
        numbers = [token for token in reversed(found) if token["number"]]
        if rule.action == "tolerance":
            for number in numbers:
                yield from (damage.slight(site, number), damage.nudged(site, number))
        elif found:
            for token in [*numbers[:2], *(token for token in reversed(found) if token["word"])]:
                yield damage.slight(site, token)
        elif isinstance(site.value, str) and start < end and "\\" not in site.value:
            yield damage.doubled(site, start)
        else:
            yield damage.wordless(self.name, site)

    def spread(self, anatomy: Anatomy) -> None:
        """An entry may forgive anything in its class, so there is nothing to aim at."""
        for site in self.sample(anatomy.leaves):
            for mutation in islice(self.changes_at(site), _TOKENS_PER_PLACE):
                self.caught(mutation)
        for site in chain(anatomy.groups[:2], anatomy.leaves[:1]):
            for mutation in damage.relaid(self.name, site):
                self.caught(mutation)

    def changes(self, leaves: Sequence[Site], stretches: Iterable[Stretch]) -> Iterator[Mutation]:
        for number, start, end in stretches:
            yield from islice(self.changes_at(leaves[number], start, end), _TOKENS_PER_PLACE)

    def changes_at(self, site: Site, start: int = 0, end: int | None = None) -> Iterator[Mutation]:
        found: list[re.Match[str]] = self.shuffled(islice(damage.tokens(site, start, end), 16))
        for token in found:
            yield damage.slight(site, token)
            if token["number"]:
                yield damage.tenfold(site, token)
        if not found and next(damage.tokens(site), None) is None:
            yield damage.wordless(self.name, site)

    def shuffled(self, items: Iterable[Item]) -> list[Item]:
        listed = list(items)
        if len(listed) > 1:
            self.chance.shuffle(listed)
        return listed

    def sample(self, items: Sequence[Item]) -> Sequence[Item]:
        return items if len(items) <= self.places else self.chance.sample(items, self.places)
