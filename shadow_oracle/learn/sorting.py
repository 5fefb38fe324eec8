"""Sort rules, for runs whose tokens are masked already. Only what changed places is sorted."""

import re
from collections.abc import Iterator, Mapping, Sequence

from shadow_oracle.learn.anchors import reached, selectors
from shadow_oracle.learn.blocks import Tangled, find_blocks
from shadow_oracle.learn.discretion import could_be_secret, guarded
from shadow_oracle.learn.grouping import finer_grouping, streams
from shadow_oracle.learn.order import Runs, common_start, shape, unnumbered
from shadow_oracle.learn.survey import Refusal, Shuffle
from shadow_oracle.learn.tokens import PLACEHOLDER, any_of
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Selector
from shadow_oracle.normalize.actions import group_of

_FEW, _MANY = 12, 500  # alternatives in one regex
Sort = tuple[str | None, Json]  # its `match` and its argument


def sort_selectors(
    shuffle: Shuffle, runs: Sequence[Mapping[str, Json]], is_alone: bool = True
) -> Iterator[tuple[Selector, Json]]:
    """Each with the argument of its `sort`. `is_alone` is false if other lists in the same place move too."""
    place = shuffle.place
    if shuffle.what == "keys" or place.header is not None:
        yield next(selectors(place, None)), True
        return
    sorts: Sequence[Sort] = [(None, True)]
    if shuffle.what == "lines":
        sorts = _of_lines(shuffle)
    elif not place.in_document and (lists := _own_lists(shuffle, runs)):
        sorts = _of_stretches(shuffle, lists)
    elif is_alone and (grouping := finer_grouping(shuffle.runs)):
        sorts = [(None, grouping)]
    elif is_alone and place.path == place.any_item:
        sorts = [(match, True) for match in _item_matches(shuffle.runs)]
    for match, argument in sorts:
        selector = next((one for one in selectors(place, match) if not _sorts_the_steady(one, runs)), None)
        if selector is None:
            raise Refusal(f"{place}: the order changes, and a sort would also cover {shuffle.what} that kept theirs")
        yield selector, argument


def _of_lines(shuffle: Shuffle) -> list[Sort]:
    lines = [list(map(unnumbered, run)) for run in shuffle.runs]
    try:
        blocks = find_blocks(lines)
    except Tangled:
        sorts = _of_stretches(shuffle, shuffle.runs)
        if all(grouping is not True for _, grouping in sorts):
            return sorts
        raise Refusal(f"{shuffle.place}: blocks of lines change places, and so do the lines inside them") from None
    if blocks is None:
        return _of_stretches(shuffle, shuffle.runs)
    return [(match, blocks[0]) for match in _matches(shuffle, lines, [set(blocks[1])])]


def _of_stretches(shuffle: Shuffle, numbered: Runs) -> list[Sort]:
    runs = [list(map(unnumbered, run)) for run in numbered]
    sorts: list[Sort] = []
    for stretch in _stretches(runs):
        grouping = finer_grouping([[run[at] for at in sorted(stretch)] for run in numbered])
        if grouping is None:
            parts = _apart(runs, stretch)
        else:
            parts = [_whole_streams(grouping["streams"], numbered, stretch) if "streams" in grouping else stretch]
        sorts += [(match, grouping or True) for match in _matches(shuffle, runs, parts)]
    return sorts


def _whole_streams(regex: str, runs: Runs, stretch: set[int]) -> set[int]:
    """A worker's line that was always the first, or the last, was so by luck."""
    keys = [{group_of(regex, run[at]) for at in stretch} for run in runs]
    theirs = {
        at
        for at in range(len(runs[0]))
        if all(group_of(regex, run[at]) in known for run, known in zip(runs, keys, strict=True))
    }
    return theirs if streams(regex, [[run[at] for at in sorted(theirs)] for run in runs]) else stretch


def _apart(runs: Runs, stretch: set[int]) -> list[set[int]]:
    """Cut wherever no line ever crossed, unless the lines on both sides look alike and so may yet."""
    places = sorted(stretch)
    last: dict[str, int] = {}  # the furthest that a line of each shape was seen
    for at in places:
        last.update((shape(run[at]), at) for run in runs)
    parts: list[set[int]] = []
    reach = -1
    for at in places:
        if at > reach:
            parts.append(set())
        parts[-1].add(at)
        reach = max(reach, *(last[shape(run[at])] for run in runs))
    return parts if len(parts) <= _FEW else [stretch]


def _item_matches(numbered: Runs) -> list[str | None]:
    """For a JSON list of which only a part moves. An item is told by a word, which holds however it is printed."""
    runs = [list(map(unnumbered, run)) for run in numbered]
    words = [set(re.findall(r"\w+", item)) for item in runs[0]]
    matches: list[str | None] = []
    for part in (part for stretch in _stretches(runs) for part in _apart(runs, stretch)):
        outside = set().union(*(found for at, found in enumerate(words) if at not in part))
        own = [{word for word in words[at] - outside if word.isascii() and not could_be_secret(word)} for at in part]
        if len(part) == len(words) or len(part) > _MANY or not all(own):
            return [None]
        matches.append(rf"\b{any_of({max(sorted(each), key=len) for each in own})}\b")
    return matches or [None]


def _as_text(item: Json) -> str:
    return unnumbered(item if isinstance(item, str) else dumps(item, sort=True))


def _own_lists(shuffle: Shuffle, runs: Sequence[Mapping[str, Json]]) -> list[list[str]]:
    """A driver's list, such as frames, with each item as the text that a sort's `match` is tried on."""
    *_, exact = selectors(shuffle.place, None)
    found = [reached(exact, run) for run in runs]
    if all(len(values) == 1 and isinstance(values[0], list) for values in found):
        return [list(map(_as_text, values[0])) for values in found]
    return []


def _sorts_the_steady(selector: Selector, runs: Sequence[Mapping[str, Json]]) -> bool:
    """Whether it reaches another list, or another text, whose order was the same in every run."""
    regex = compiled(selector.match or "")
    seen = []
    for run in runs:
        values = reached(selector._replace(match=None), run)
        lists = [value.removesuffix("\n").split("\n") if isinstance(value, str) else value for value in values]
        texts = [filter(regex.search, map(_as_text, items)) for items in lists if isinstance(items, list)]
        seen.append(set(map(tuple, texts)))
    return any(len(set(items)) > 1 for items in set.intersection(*seen) if _never_moved(items, seen))


def _never_moved(items: tuple[str, ...], seen: Sequence[set[tuple[str, ...]]]) -> bool:
    return not any(other != items and sorted(other) == sorted(items) for run in seen for other in run)


def _stretches(runs: Sequence[Sequence[str]]) -> list[set[int]]:
    """The stretches within which lines change places. A neighbour of the same shape kept its place only by luck."""
    first = runs[0]
    moving = {at for at, lines in enumerate(zip(*runs, strict=True)) if len(set(lines)) > 1}
    shapes = {shape(run[at]) for run in runs for at in moving}
    for order, step in ((range(len(first)), -1), (range(len(first) - 1, -1, -1), 1)):
        for at in order:
            if at + step in moving and shape(first[at]) in shapes:
                moving.add(at)
    stretches: list[set[int]] = []
    for at in sorted(moving):
        if at - 1 not in moving:
            stretches.append(set())
        stretches[-1].add(at)
    blocks: list[tuple[set[int], set[str]]] = []
    for places in stretches:
        lines = {run[at] for run in runs for at in places}
        joined = [block for block in blocks if block[1] & lines]
        blocks = [block for block in blocks if not block[1] & lines]
        blocks.append((places.union(*(block[0] for block in joined)), lines.union(*(block[1] for block in joined))))
    return [places for places, _ in blocks]


def _matches(shuffle: Shuffle, runs: Sequence[Sequence[str]], stretches: list[set[int]]) -> list[str | None]:
    matches: list[str | None] = []
    for block in stretches:
        inside = {run[at] for run in runs for at in block}
        outside = {line for run in runs for at, line in enumerate(run) if at not in block} - inside
        if not outside:
            return [None]
        for match in _line_matches(inside, outside):
            regex = compiled(match)
            numbered = [{line.replace(":n>", ":1>") for line in lines} for lines in (inside, outside)]
            if all(map(regex.search, numbered[0])) and not any(map(regex.search, numbered[1])):
                matches.append(match)
                break
        else:
            raise Refusal(f"{shuffle.place}: lines change places, and no short regex tells them from those that do not")
    return matches


def _exactly(line: str) -> str:
    return guarded(line).replace(":n>", r":\d+>")


def _roughly(line: str) -> str:
    if could_be_secret(line):
        return _exactly(line)
    return "".join(r"\d+" if part.isdigit() else _exactly(part) for part in re.split(r"(\d+)", line))


def _line_matches(inside: set[str], outside: set[str]) -> Iterator[str]:
    shapes = set(map(_roughly, inside))
    opening = re.match(rf"(?:{PLACEHOLDER}|[^<])*[^\w<]", common_start(inside))
    if opening and re.search(r"[^\W\d]", opening[0]):
        yield "^" + _exactly(opening[0])
    if len(shapes) <= _FEW:
        yield f"^{any_of(shapes)}$"
    if opening:
        yield "^" + _exactly(opening[0])
    if len(outside) <= _FEW < len(inside):
        yield f"^(?!{any_of(set(map(_exactly, outside)))}$)"
    for choices in (shapes, set(map(_exactly, inside))):
        if len(choices) <= _MANY:
            yield f"^{any_of(choices)}$"
    if len(others := set(map(_roughly, outside))) <= _MANY:
        yield f"^(?!{any_of(others)}$)"
