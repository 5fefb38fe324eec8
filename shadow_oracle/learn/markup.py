"""Sorts for the attributes and the children of XML elements. Like those of `preparing`, they act before the survey.

A sort names a parent element and the tags of the children that moved. That is too wide if only some of those children
change places, as the ties of a ranking do, or if another parent of that name keeps its order. Each group that mixes is
then picked out by a word of each of its members.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.learn.discretion import could_be_secret
from shadow_oracle.learn.evidence import Learned, named
from shadow_oracle.learn.order import pairing
from shadow_oracle.learn.preparing import MOST_CHOICES, SHUFFLED, Texts, shuffled, vary
from shadow_oracle.learn.tokens import any_of, literal
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Selector
from shadow_oracle.normalize import inline


class _Child(NamedTuple):
    tag: str
    places: frozenset[int]  # that it had among its siblings
    texts: frozenset[str]  # that it had

    def words(self) -> list[set[str]]:
        return [set(re.findall(r"(?a)\w+", text)) for text in self.texts]


Siblings = list[_Child]


def sorts(name: str, runs: Texts) -> Iterator[Learned]:
    documents = [[text for text in run if "</" in text or "/>" in text] for run in runs]
    if not documents[0] or vary(list(map(len, documents))):
        return
    orders = [[tag for text in run for tag in _attribute_names(text)] for run in documents]
    if elements := {literal(str(element)) for element, _ in shuffled(orders)}:
        yield Learned(named("attributes", "", Selector((name,)), "sort", {"attributes": any_of(elements)}), SHUFFLED)
    families: dict[str, list[Siblings]] = {}
    for texts in filter(vary, zip(*documents, strict=True)):
        try:
            _note_children(texts, [inline.Element("", 0, 0, inline.elements(text)) for text in texts], families)
        except RecursionError:
            return
    for parent, each in sorted(families.items()):
        if tags := {child.tag for siblings in each for child in siblings if len(child.places) > 1}:
            opening = rf"\A<{any_of(set(map(literal, tags)))}[\s/>]"
            groups = _told_apart([[child for child in siblings if child.tag in tags] for siblings in each])
            for match in [rf"{opening}(?s:.*?)\b{any_of(words)}\b" for words in groups] or [opening]:
                rule = named("children", parent, Selector((name,), match), "sort", {"children": literal(parent)})
                yield Learned(rule, SHUFFLED)


def _attribute_names(text: str) -> Iterator[tuple[Hashable, tuple[str, ...]]]:
    for element, spans in inline.attribute_lists(text):
        yield element, tuple(text[start:end].partition("=")[0] for start, end in spans)


def _note_children(texts: Sequence[str], same: Sequence[inline.Element], families: dict[str, list[Siblings]]) -> None:
    """`same` is one element as each run has it. `families` gets its children, under its name."""
    children = [element.children for element in same]
    if not children[0] or vary(list(map(len, children))):
        return
    keys = [[_order_free(text, child) for child in run] for text, run in zip(texts, children, strict=True)]
    orders = pairing(keys) or [list(range(len(children[0])))] * len(same)
    siblings = []
    for at, child in enumerate(children[0]):
        own = frozenset(run[order[at]] for run, order in zip(keys, orders, strict=True))
        siblings.append(_Child(child.name, frozenset(order[at] for order in orders), own))
        _note_children(texts, [run[order[at]] for run, order in zip(children, orders, strict=True)], families)
    if same[0].name:
        families.setdefault(same[0].name, []).append(siblings)


def _order_free(text: str, element: inline.Element) -> str:
    edges = [element.start, *(edge for child in element.children for edge in (child.start, child.end)), element.end]
    own = "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    inside = sorted(_order_free(text, child) for child in element.children)
    return " ".join([inline.with_attributes(own, compiled(".*"), sorted), *inside])


def _mixing(siblings: Siblings) -> list[Siblings]:
    """Cut wherever no child ever crossed."""
    groups: list[Siblings] = []
    reach = -1
    for child in siblings:
        if min(child.places) > reach:
            groups.append([])
        groups[-1].append(child)
        reach = max(reach, *child.places)
    return groups


def _told_apart(families: Sequence[Siblings]) -> list[set[str]]:
    """For each group that mixes, its members' words. Nothing if all siblings mix, or if some member has no word."""
    groups = [_mixing(siblings) for siblings in families if len(siblings) > 1]
    if all(len(each) == 1 for each in groups) or sum(map(len, families)) > MOST_CHOICES:
        return []
    ordered = [group for each in groups if len(each) > 1 for group in each]
    found = []
    for group in (group for each in groups for group in each if len(group) > 1):
        others = (child for other in ordered if other is not group for child in other)
        taken = {word for child in others for words in child.words() for word in words}
        own = [
            [word for word in set.intersection(*each.words()) - taken if not could_be_secret(word)] for each in group
        ]
        if not all(own):
            return []
        found.append({max(sorted(words), key=len) for words in own})
    return found
