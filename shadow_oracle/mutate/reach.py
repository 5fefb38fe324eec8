"""Where a rule acts in a raw capture. This only aims the mutations: what a rule hides is decided by trying them."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from shadow_oracle.model import exactjson, places
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled, target
from shadow_oracle.model.rule import Rule
from shadow_oracle.mutate.damage import text_of
from shadow_oracle.mutate.sites import Site

Span = tuple[int, int]
Stretch = tuple[int, int, int]  # a leaf's number, and the start and end in its text


def reach(name: str, value: Json, leaves: Sequence[Site], rule: Rule) -> list[Stretch]:
    handed: set[str] = set()

    def note(item: Json, in_document: bool) -> Json:
        handed.update(exactjson.texts(item))
        if not item or isinstance(item, bool):
            handed.add(exactjson.dumps(item))
        return item

    places.edit(name, value, rule.selector, note)
    if not handed:
        return []
    regex = None if rule.selector.match is None else compiled(rule.selector.match)
    matches: dict[str, list[Span]] = {}

    def spans_in(text: str) -> list[Span]:
        if regex is None:
            return [(0, len(text))]
        if text not in matches:
            matches[text] = [span for found in regex.finditer(text) if (span := target(found))[0] < span[1]]
        return matches[text]

    stretches: list[Stretch] = []
    for number, site in enumerate(leaves):
        text = text_of(site)
        if site.host is not None and site.host in handed:
            length = len(exactjson.dumps(site.value) if text is None else text)
            stretches += [(number, *span) for span in _within(spans_in(site.host), site.start, length)]
        elif text is None:
            stretches += [(number, 0, 0)] if regex is None and exactjson.dumps(site.value) in handed else []
        elif text in handed or (site.is_printed_json and "\\" in text and exactjson.loads(f'"{text}"') in handed):
            stretches += [(number, *span) for span in spans_in(text)]
    return stretches


def _within(spans: list[Span], start: int, length: int) -> Iterator[Span]:
    """The parts of sorted spans that fall in a stretch, counted from its start."""
    for index in range(bisect_right(spans, start, key=lambda span: span[1]), len(spans)):
        if spans[index][0] >= start + length:
            return
        yield max(spans[index][0] - start, 0), min(spans[index][1] - start, length)


def beyond(leaves: Sequence[Site], reached: Iterable[Stretch]) -> list[Stretch]:
    """The stretches of content that no rule reaches."""
    taken: dict[int, list[Span]] = {}
    for number, start, end in reached:
        taken.setdefault(number, []).append((start, end))
    free: list[Stretch] = []
    for number, site in enumerate(leaves):
        if not site.is_content:
            continue
        at, length = 0, len(text_of(site) or " ")
        for start, end in [*sorted(taken.get(number, ())), (length, length)]:
            if at < start:
                free.append((number, at, start))
            at = max(at, end)
    return free
