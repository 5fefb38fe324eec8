"""The actions. Each is an editor for `model.places`, and notes whether it fired.

A rule says where and what. `model.places` walks a capture to the values that the rule selects, and calls its action on
each. Most actions only give a `replacement` for a piece of text, and `Action` applies that to every match, or to the
whole value. It never rewrites the inside of a placeholder that an earlier rule wrote.
"""

import hashlib
import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING

from shadow_oracle.model import addresses, exactjson, readings
from shadow_oracle.model.exactjson import Json, dumps, is_number, type_name
from shadow_oracle.model.numbers import rewrite_numbers
from shadow_oracle.model.patterns import compiled, target
from shadow_oracle.model.places import DROP
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import encode, is_sealed, sealed
from shadow_oracle.normalize import blocks, generated_values

if TYPE_CHECKING:
    from shadow_oracle.normalize.retaining import Retainer


class Shared:
    """What the rules of one capture know in common."""

    def __init__(
        self,
        rules: Sequence[Rule],
        generated: dict[str, list[str]],
        kinds: Mapping[str, str],
        measured: Mapping[str, Json] | None = None,
    ) -> None:
        self.rules = rules
        self.measured = measured or {}
        self.kinds = kinds  # of each generated value
        self.generated = generated
        self.interned: dict[str, dict[str, int]] = {}
        self.random_ids: set[str] = set()  # what the rules with `retain: randomness` replaced

    @cached_property
    def placeholder(self) -> re.Pattern[str]:
        """What an earlier rule wrote. A later one may take it in whole, but never rewrites its inside."""
        written = [
            ("draw" if rule.draw else rule.action, rule.argument)
            for rule in self.rules
            if rule.action in ("mask", "intern")
        ]
        return _placeholder_regex((*written, *(("retain", rule.label) for rule in self.rules if rule.retention)))

    def without_numbers(self, text: str) -> str:
        """Interned ids are numbered last, so until then their numbers must not decide any order."""
        for label in self.interned:
            text = compiled(rf"<{re.escape(label)}:\d+>").sub("<>", text)
        return readings.bare(text) if self.has_readings else text

    @cached_property
    def has_readings(self) -> bool:
        return any(rule.retention for rule in self.rules)


@cache
def _placeholder_regex(written: tuple[tuple[str, str], ...]) -> re.Pattern[str]:
    forms = {rf"<{re.escape(text)}:\d+>" for action, text in written if action == "intern"}
    forms |= {re.escape(text) for action, text in written if action == "mask" and text.startswith("<")}
    forms |= {rf"{re.escape(text[:-1])}(?::[\w.-]+)?>" for action, text in written if action == "draw"}
    forms |= {rf"<{re.escape(text)}(?:-V\w)?(?::[^<>\n]*)?>" for action, text in written if action == "retain"}
    return compiled("|".join([*sorted(forms), r"<(?:BUCKET|SHA256|SECRET):[^<>\n]*>"]))


class Action:
    """A rewrite: of each match in a text or number, or of a whole value when the rule has no `match`."""

    def __init__(self, rule: Rule, shared: Shared) -> None:
        self.rule, self.shared = rule, shared
        self.selector = rule.selector
        self.fired = False
        self.generated = shared.generated[rule.draw] if rule.draw is not None else None
        self.regex = None if rule.selector.match is None else compiled(rule.selector.match)
        self.retainer: Retainer | None = None
        if rule.retention is not None:
            from shadow_oracle.normalize import retaining

            self.retainer = retaining.Retainer(rule.retention, rule.label, shared.measured, shared.random_ids)

    def replacement(self, text: str) -> str | None:
        """None leaves the text alone."""
        raise NotImplementedError

    def __call__(self, value: Json, in_document: bool) -> Json:
        if is_sealed(value):
            return value
        if self.regex is None:
            return self.whole(value)
        if isinstance(value, str):
            return self.in_text(value, self.regex)
        if self.generated is not None and self.selector.key is None:
            return value  # a bare number is a port only under a key that says so
        if is_number(value) and (rewritten := self.in_text(repr(value), self.regex)) != repr(value):
            return {"$masked": rewritten, "type": "number"}
        return value

    def whole(self, value: Json) -> Json:
        text = value if isinstance(value, str) else dumps(value, sort=True)
        is_placeholder = text.startswith("<") and self.shared.placeholder.fullmatch(text)
        if is_placeholder and (self.rule.action != "mask" or self.retainer):
            return value
        if (replacement := self.replacement(text)) is None:
            return value
        self.fired = True
        return replacement if isinstance(value, str) else {"$masked": replacement, "type": type_name(value)}

    def spans(self, text: str, regex: re.Pattern[str]) -> list[tuple[int, int]]:
        if self.generated is not None and not any(value in text for value in self.generated):
            return []
        spans = [span for found in regex.finditer(text) if (span := target(found))[0] < span[1]]
        if self.generated is not None:
            spans = [(start, end) for start, end in spans if text[start:end] in self.generated]
        if spans and "<" in text and (kept := [found.span() for found in self.shared.placeholder.finditer(text)]):
            spans = [span for span in spans if not _cuts_into(span, kept)]
        return spans

    def in_text(self, text: str, regex: re.Pattern[str]) -> Json:
        pieces, at = [], 0
        for start, end in self.spans(text, regex):
            if (replacement := self.replacement(text[start:end])) is not None:
                pieces += [text[at:start], replacement]
                at, self.fired = end, True
        return "".join(pieces) + text[at:]


def _cuts_into(span: tuple[int, int], placeholders: list[tuple[int, int]]) -> bool:
    """Whether a match begins or ends inside a placeholder, or is nothing but one."""
    for edge in span:
        index = bisect_right(placeholders, (edge, math.inf)) - 1
        if index >= 0 and (placeholders[index] == span or placeholders[index][0] < edge < placeholders[index][1]):
            return True
    return False


class Mask(Action):
    def __init__(self, rule: Rule, shared: Shared) -> None:
        super().__init__(rule, shared)
        if self.generated is not None and self.regex is None:
            self.selector = rule.selector._replace(match=".")
        # Most masks put one fixed text for each whole match. Where no placeholder stands yet, that needs no more care.
        has_group = self.regex is not None and "value" in self.regex.groupindex
        self._is_plain = self.generated is None and self.retainer is None and not has_group

    def _in_place_of(self, found: re.Match[str]) -> str:
        if not found[0]:
            return ""
        self.fired = True
        return str(self.rule.argument)

    def __call__(self, value: Json, in_document: bool) -> Json:
        if self._is_plain and type(value) is str and "<" not in value:
            masked = self.regex.sub(self._in_place_of, value) if self.regex else str(self.rule.argument)
            self.fired |= self.regex is None
            return masked
        if self.generated is not None and self.regex is None:
            return self.in_text(value, compiled(".")) if isinstance(value, str) else value
        return super().__call__(value, in_document)

    def spans(self, text: str, regex: re.Pattern[str]) -> list[tuple[int, int]]:
        if self.generated is None or self.regex is not None:
            return super().spans(text, regex)
        if self.rule.draw == addresses.KIND:
            return addresses.spans(text, self.generated)
        spans = generated_values.path_spans(text, self.generated, str(self.rule.draw))
        return generated_values.innermost(text, spans, str(self.rule.draw), self.shared.generated)

    def replacement(self, text: str) -> str | None:
        mask = str(self.rule.argument)
        if self.retainer:
            return self.retainer.placeholder(text) or f"<{self.retainer.label(text)}>"
        if self.generated is None:
            return mask
        if self.rule.draw == addresses.KIND:
            return addresses.mask_of(text, self.shared.kinds)
        return (
            generated_values.path_mask(mask, text)
            if self.regex is None
            else generated_values.named_mask(mask, self.shared.kinds[text])
        )


class Intern(Action):
    def replacement(self, text: str) -> str | None:
        kept = (self.retainer and self.retainer.placeholder(text)) or ""
        if kept and not readings.READING.match(kept):
            return kept
        label = self.retainer.label(text) if self.retainer else self.rule.argument
        table = self.shared.interned.setdefault(label, {})
        return f"<{label}:{table.setdefault(text, len(table) + 1)}>{kept}"


class Decode(Action):
    def __init__(self, rule: Rule, shared: Shared) -> None:
        from shadow_oracle.normalize import jwt

        match = rule.selector.match or jwt.FORMS[rule.argument]
        super().__init__(rule._replace(selector=rule.selector._replace(match=match)), shared)
        self._opened = jwt.opened

    def replacement(self, text: str) -> str | None:
        return self._opened(text)


class Digest(Action):
    def whole(self, value: Json) -> Json:
        self.fired = True
        content = value if isinstance(value, str) else dumps(value, sort=True)
        return {**sealed(self._bytes(content)), "type": type_name(value)}

    def replacement(self, text: str) -> str | None:
        data = self._bytes(text)
        return f"<SHA256:{hashlib.sha256(data).hexdigest()} bytes={len(data)}>"

    def _bytes(self, text: str) -> bytes:
        """Nothing in a digest can be near anything, so readings stay out of it."""
        return encode(readings.bare(text) if self.shared.has_readings else text)


class Bucket(Action):
    def replacement(self, text: str) -> str | None:
        """Each number in the text is bucketed; a unit beside it stays."""
        rewritten = rewrite_numbers(text, self.label)
        return None if rewritten == text else rewritten

    def whole(self, value: Json) -> Json:
        return super().whole(value) if isinstance(value, str) or is_number(value) else value

    def label(self, number: str) -> str:
        amount, edges = float(number), self.rule.argument
        if not isinstance(edges, list):
            if not math.isfinite(amount / edges):
                return number
            low = math.floor(round(amount / edges, 9)) * edges
            return f"<BUCKET:{low:.15g}..{low + edges:.15g}>"
        index = bisect_right(edges, amount)
        bounds = ["", *(f"{edge:.15g}" for edge in edges), ""]
        return f"<BUCKET:{bounds[index]}..{bounds[index + 1]}>"


class Drop(Action):
    def __call__(self, value: Json, in_document: bool) -> Json:
        if self.regex is None:
            self.fired = True
            return DROP
        if isinstance(value, str):
            return self.in_text(value, self.regex)
        names_member = self.selector.pointer is not None or self.selector.key is not None
        if names_member and is_number(value) and self.regex.fullmatch(repr(value)):
            self.fired = True
            return DROP
        return value

    def in_text(self, text: str, regex: re.Pattern[str]) -> Json:
        pieces, at = [], 0
        spans = self.spans(text, regex)
        for start, end in spans:
            is_whole_line = (start == 0 or text[start - 1] == "\n") and text[end - 1] != "\n"
            pieces.append(text[at:start])
            at = max(at, end + (is_whole_line and text.startswith("\n", end)))
        self.fired |= bool(spans)
        return "".join(pieces) + text[at:] or (DROP if spans else text)


class Sort(Action):
    """With `match`, only the lines or items that match change places, among themselves."""

    reorders = takes_repeats_together = True

    def __init__(self, rule: Rule, shared: Shared) -> None:
        super().__init__(rule, shared)
        self.selector = rule.selector._replace(match=None)

    def __call__(self, value: Json, in_document: bool) -> Json:
        if isinstance(value, list):
            return self.ordered(value)
        if not isinstance(value, str):
            return value
        if self.selector.header is not None:
            parts = re.split(r"(\s*,\s*)", value)
            parts[::2] = self.ordered(parts[::2])
            return "".join(parts)
        return "\n".join(self.ordered(value.removesuffix("\n").split("\n"))) + ("\n" if value.endswith("\n") else "")

    def key(self, item: Json) -> tuple[str, bool, list[float]]:
        text = _as_text(item)
        amounts = readings.quantities(text) if self.shared.has_readings else []
        return self.shared.without_numbers(text), isinstance(item, str), amounts

    def slots(self, items: list[Json]) -> list[int]:
        return [index for index, item in enumerate(items) if self.regex is None or self.regex.search(_as_text(item))]

    def ordered(self, items: list[Json]) -> list[Json]:
        slots = self.slots(items)
        self.fired |= len(slots) > 1
        result = list(items)
        for index, item in zip(slots, self.arranged([items[index] for index in slots]), strict=True):
            result[index] = item
        return result

    def arranged(self, items: list[Json]) -> list[Json]:
        grouping = self.rule.argument
        in_order = partial(sorted, key=lambda group: list(map(self.key, group)))
        if grouping is True:
            return sorted(items, key=self.key)
        if grouping != blocks.PARAGRAPHS and "ties" in grouping:
            ranks = groupby(items, lambda item: group_of(grouping["ties"], _as_text(item)) or object())
            return [item for _, tied in ranks for item in sorted(tied, key=self.key)]
        if grouping != blocks.PARAGRAPHS and "streams" in grouping:
            streams: dict[str | None, list[Json]] = {}
            for item in items:
                streams.setdefault(group_of(grouping["streams"], _as_text(item)), []).append(item)
            return [item for stream in in_order(streams.values()) for item in stream]
        return blocks.rearranged(items, grouping, in_order) if all(isinstance(item, str) for item in items) else items


def _as_text(item: Json) -> str:
    return item if isinstance(item, str) else dumps(item, sort=True)


def group_of(regex: str, text: str) -> str | None:
    """The rank or the stream that a sort's regex gives a line or an item."""
    found = compiled(regex).search(text)
    return found and readings.bare(text[slice(*target(found))])


class InlineSort(Action):
    """Parameters and attributes are sorted by name alone, so that two of one name stay in their order."""

    def __init__(self, rule: Rule, shared: Shared) -> None:
        super().__init__(rule, shared)
        ((self.kind, self.which),) = rule.argument.items()
        if self.kind != "separator":
            self.selector = rule.selector._replace(match="<")

    def __call__(self, value: Json, in_document: bool) -> Json:
        from shadow_oracle.normalize import inline

        if not isinstance(value, str):
            return value
        if self.kind == "separator":
            return super().__call__(value, in_document)
        if self.kind == "attributes":
            return inline.with_attributes(value, compiled(self.which), self.arranged)
        return inline.with_children(value, compiled(self.which), self.regex, self.arranged)

    def replacement(self, text: str) -> str | None:
        from shadow_oracle.normalize import inline

        return str(self.which.join(self.arranged(inline.parts(text, self.which))))

    def arranged(self, pieces: list[str]) -> list[str]:
        self.fired |= len(pieces) > 1
        return sorted(pieces, key=self.key)

    def key(self, piece: str) -> tuple[str, str, list[float]]:
        if self.kind != "children":
            return piece.partition("=")[0], "", []
        # Digits count last, since before the masks they may be noise.
        steady = self.shared.without_numbers(piece)
        return re.sub(r"\d+", "0", steady), steady, readings.quantities(piece)


class Tolerance(Action):
    """Changes nothing: the judge applies it. It fires where there is a number for it to act on."""

    def __call__(self, value: Json, in_document: bool) -> Json:
        for text in exactjson.texts(value):
            self.fired |= any(
                re.search(r"\d", text[start:end])
                for start, end in (self.spans(text, self.regex) if self.regex else [(0, len(text))])
            )
        return value


ACTIONS: dict[str, type[Action]] = {
    "mask": Mask,
    "intern": Intern,
    "decode": Decode,
    "drop": Drop,
    "sort": Sort,
    "digest": Digest,
    "bucket": Bucket,
    "tolerance": Tolerance,
}


def action_of(rule: Rule, shared: Shared) -> Action:
    return InlineSort(rule, shared) if rule.sorts_inline else ACTIONS[rule.action](rule, shared)
