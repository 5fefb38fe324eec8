"""The selectors that could reach a token, from the least context to the most, and the test of what one covers."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from shadow_oracle.config.rules import harness_rules
from shadow_oracle.learn.discretion import guarded
from shadow_oracle.learn.forms import pattern_of
from shadow_oracle.learn.lines import Piece
from shadow_oracle.learn.survey import Place, Slot, as_pointer
from shadow_oracle.learn.tokens import PADDING, PLACEHOLDER, literal
from shadow_oracle.model import places
from shadow_oracle.model.exactjson import Json, is_number
from shadow_oracle.model.patterns import compiled, target
from shadow_oracle.model.rule import Selector

_REACH = 32  # pieces of context on each side
_MASKED = r"<[^<>\n]*>"


@cache
def _harness_masks() -> frozenset[str]:
    return frozenset(rule.argument for rule in harness_rules())


def _regex(piece: Piece) -> str:
    """Context must match whether or not the rule for a neighbour has been applied yet."""
    if piece.kind is PADDING:
        return literal("".join(piece.values)[0]) + "*"
    if piece.kind is not None:
        return f"(?:{_MASKED}|{pattern_of(piece.kind, piece.values)})"
    return ".+?" if _is_foreign(piece) else guarded(piece.text)


def _is_foreign(piece: Piece) -> bool:
    return len(piece.text) > 2 and piece.text[0] == "<" and piece.text not in _harness_masks()


def _is_word(piece: Piece) -> bool:
    return piece.kind is None and re.match(r"[^\W\d_]|<[A-Z]", piece.text) is not None and not _is_foreign(piece)


def _is_sign(piece: Piece) -> bool:
    return piece.kind is PADDING or (piece.kind is None and not piece.text[0].isalnum() and len(piece.text.strip()) < 2)


def _stops(outward: Sequence[Piece]) -> list[int]:
    """How many pieces each level of context takes in. One more than there are reaches the end of the line."""
    signs = next((n for n, piece in enumerate(outward) if not _is_sign(piece)), len(outward) + 1)
    words = [n + 1 for n, piece in enumerate(outward[:_REACH]) if _is_word(piece)]
    first = words[:1]
    words = [stop for stop in words if not (stop + 2 in words and outward[stop].text == "_")]  # run_id is one word
    bare = signs if signs <= 3 or len(outward) < 3 else 3
    labelled = words[0] if first == [signs + 1] and signs <= 6 else bare
    wider = [stop for stop in words if stop > labelled][:3]
    return [bare, labelled, *wider, *([len(outward) + 1] if len(outward) <= _REACH else words[-1:])]


class Context:
    def __init__(self, slot: Slot) -> None:
        self.slot = slot
        pieces, at = slot.line.pieces, slot.at
        self._left = pieces[max(0, at - _REACH - 1) : at][::-1]
        self._right = pieces[at + 1 : at + _REACH + 2]
        self._lefts, self._rights = _stops(self._left), _stops(self._right)
        self.bare = self._before(self._lefts[0])
        self.labelled = self._before(self._lefts[1])

    @property
    def text_before(self) -> str:
        return f"{self.slot.line.place.label} {''.join(piece.text for piece in self._left[:6][::-1])}".rstrip()

    @property
    def text_after(self) -> str:
        return "".join(piece.text for piece in self._right[:6])

    @property
    def label(self) -> str:
        """The word that the token stands under, for its rule's name."""
        words = [piece.text for piece in self._left[: self._lefts[1]] if _is_word(piece)]
        return "-".join(reversed(words)) if words else self.slot.line.place.label

    def _before(self, count: int) -> str:
        taken = self._left[:count][::-1]
        if count > len(self._left):
            return ("^" if self.slot.line.whole else "") + "".join(map(_regex, taken))
        opens_word = bool(taken) and taken[0].text[0].isalnum()
        beyond = self._left[count].text[-1:] if count < len(self._left) else ""
        boundary = r"\b" if opens_word and not re.match(r"\w", beyond) else ""
        return boundary + "".join(map(_regex, taken))

    def _after(self, count: int) -> str:
        end = "$" if count > len(self._right) and self.slot.line.whole else ""
        regex = "".join(map(_regex, self._right[:count])) + end
        return regex if regex in ("", "$") else f"(?={regex})"

    def _least_after(self) -> str:
        """Enough that the token is not the start of a longer one."""
        if self.slot.kind is PADDING:
            return self._after(1)
        if not self._right:
            return "$" if self.slot.line.whole else ""
        return (
            r"\b"
            if self.slot.values[0][-1].isalnum()
            and re.match(r"\W", self._right[0].text or " ")
            and self.slot.kind.form not in ("random", "dotted")
            else ""
        )

    def loose(self, pattern: str) -> Selector:
        """By the signs around the token alone, for the same noise under many labels."""
        match = _match(self.bare, pattern, self._after(max(1, self._rights[0])))
        return next(selectors(self.slot.line.place, match))

    def candidates(self, pattern: str) -> Iterator[Selector]:
        afters = [self._least_after(), *(self._after(stop) for stop in (self._rights[1], self._rights[-1]) if stop)]
        if not self.labelled.strip(" *") and self._rights[1] > self._rights[0]:
            del afters[0]  # with only spaces before it, the word after it is its label
        befores = [self._before(stop) for stop in self._lefts[1:]]
        matches = [_match(before, pattern, after) for before in befores for after in afters[:2]]
        matches.append(_match(befores[-1], pattern, afters[-1]))
        if befores[-1].startswith("^"):
            matches += [_match(f"^{lines}{befores[-1][1:]}", pattern, afters[0]) for lines in self._headings()]
        for match in dict.fromkeys(matches):
            yield from selectors(self.slot.line.place, match)

    def _headings(self) -> Iterator[str]:
        """The lines above, nearest first. A line that is only a twin of this one gives a position, not a context."""
        own = re.sub(r"\d+", "0", "".join(piece.text for piece in self.slot.line.pieces[: self.slot.at]))
        regex = ""
        for line in reversed(self.slot.line.above):
            if len(line) > 200 or re.search(PLACEHOLDER, line):
                return
            regex = guarded(line) + r"\n" + regex
            if re.search(r"[^\W\d_]", line) and not (own and re.sub(r"\d+", "0", line).startswith(own)):
                yield regex


def _match(before: str, pattern: str, after: str) -> str:
    return f"{before}{pattern}{after}" if before in ("", "^") else f"{before}(?P<value>{pattern}){after}"


def selectors(place: Place, match: str | None) -> Iterator[Selector]:
    """For every item of the lists on the way, then for this one."""
    for path in dict.fromkeys((place.any_item, place.path)):
        yield Selector((place.class_,), match, place.header, as_pointer(path))


def reached(selector: Selector, run: Mapping[str, Json]) -> list[Json]:
    """The values that the engine would hand to a rule with this selector."""
    found: list[Json] = []

    def note(value: Json, _: bool) -> Json:
        found.append(value)
        return value

    for name, value in run.items():
        places.edit(name, value, selector, note)
    return found


def covered(selector: Selector, run: Mapping[str, Json]) -> Counter[str]:
    """The texts that a rule with this selector would replace."""
    regex = compiled(selector.match or "")
    texts = [repr(value) if is_number(value) else value for value in reached(selector, run)]
    spans = ((text, target(found)) for text in texts if isinstance(text, str) for found in regex.finditer(text))
    return Counter(text[start:end] for text, (start, end) in spans if start < end)
