"""Applies a cell's tolerances: each candidate number that is close enough takes the golden's spelling.

The comparison that follows is exact, so a tolerance can excuse nothing but the numbers that it selects.
"""

import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal, DecimalException, localcontext

from shadow_oracle.compare import pixels
from shadow_oracle.model import exactjson, places
from shadow_oracle.model.content import is_pixels
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json, is_number
from shadow_oracle.model.numbers import rewrite_numbers
from shadow_oracle.model.observations import STRUCTURE_KEYS
from shadow_oracle.model.patterns import compiled, target
from shadow_oracle.model.regex_limit import regex_limit
from shadow_oracle.model.rule import Selector
from shadow_oracle.model.text import is_sealed


def within(golden: str, candidate: str, absolute: str, relative: str) -> bool:
    try:
        with localcontext(prec=min(2 * (len(golden) + len(candidate)) + 60, 20_000)):
            expected = Decimal(golden)
            return abs(Decimal(candidate) - expected) <= max(Decimal(absolute), Decimal(relative) * abs(expected))
    except DecimalException:
        return False


class _Numbers:
    """An editor that hands each selected number to `visit`, and each selected picture to `visit_pixels`."""

    def __init__(self, selector: Selector, visit: Callable[[str], str], visit_pixels: Callable[[Json], Json]) -> None:
        self.regex = None if selector.match is None else compiled(selector.match)
        self.names_value = selector.pointer is not None or selector.key is not None
        self.visit, self.visit_pixels = visit, visit_pixels

    def __call__(self, value: Json, in_document: bool, nested: bool = False) -> Json:
        if is_number(value):
            text = self.in_text(repr(value))
            return exactjson.number(text) if exactjson.is_number_text(text) else value
        if isinstance(value, str):
            # Inside JSON, the digits of a string are text unless the rule points at them.
            reaches = self.regex is not None or not in_document or (self.names_value and not nested)
            return self.in_text(value) if reaches else value
        if isinstance(value, list):
            return [self(item, in_document, True) for item in value]
        if is_pixels(value) and self.regex is None:
            return self.visit_pixels(value)
        if not isinstance(value, dict) or is_sealed(value):
            return value
        return {
            key: item if key in STRUCTURE_KEYS and not in_document else self(item, in_document or key == "json", True)
            for key, item in sorted(value.items())
        }

    def in_text(self, text: str) -> str:
        if self.regex is None:
            return rewrite_numbers(text, self.visit)
        pieces, at = [], 0
        with regex_limit(self.regex.pattern):
            spans = list(map(target, self.regex.finditer(text)))
        for start, end in filter(lambda span: span[0] < span[1], spans):
            pieces += [text[at:start], rewrite_numbers(text[start:end], self.visit)]
            at = end
        return "".join(pieces) + text[at:]

    def edit_source(self, source: str) -> str:
        if source.startswith('"'):
            return self.in_text(source)
        parts = compiled(r'("(?:[^"\\]|\\.)*+")').split(source)
        parts[::2] = map(self.in_text, parts[::2])
        return "".join(parts)


def within_tolerance(
    golden: Mapping[str, Json],
    candidate: Mapping[str, Json],
    tolerances: Iterable[Json],
    pictures: pixels.Pictures,
) -> dict[str, Json]:
    values = dict(candidate)
    for tolerance in tolerances:
        try:
            selector = Selector.from_json(tolerance)
            bounds = str(tolerance.get("abs", 0)), str(tolerance.get("rel", 0))
            for name in golden.keys() & values.keys():
                values[name] = _snap(name, golden[name], values[name], selector, bounds, pictures)
        except (ValueError, TypeError, AttributeError, re.error) as problem:
            raise ShadowError(f"a stored tolerance is corrupt ({problem}); record again") from None
    return values


def _snap(
    name: str, golden: Json, candidate: Json, selector: Selector, bounds: tuple[str, str], pictures: pixels.Pictures
) -> Json:
    if exactjson.same(golden, candidate):
        return candidate
    expected: list[str] = []
    expected_pixels: deque[Json] = deque()

    def note(number: str) -> str:
        expected.append(number)
        return number

    def snap(number: str) -> str:
        wanted = next(remaining, None)
        return wanted if wanted is not None and within(wanted, number, *bounds) else number

    def note_pixels(picture: Json) -> Json:
        expected_pixels.append(picture)
        return picture

    def snap_pixels(picture: Json) -> Json:
        wanted = expected_pixels.popleft() if expected_pixels else picture
        is_close = wanted != picture and pixels.is_within(wanted, picture, pictures, *map(float, bounds))
        return wanted if is_close else picture

    places.edit(name, golden, selector, _Numbers(selector, note, note_pixels))
    remaining = iter(expected)
    return places.edit(name, candidate, selector, _Numbers(selector, snap, snap_pixels))
