"""Rules that have to act before the runs can be read side by side.

The survey pairs up lines, and tokens within them. That fails for a token whose noise is hidden in base64, for a line
that is redrawn a different number of times, and for a line whose parts change places. Each is looked for here, in
whatever differs between the runs, and gets a rule that turns it into something that the survey can read.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence

from shadow_oracle.learn.discretion import guarded
from shadow_oracle.learn.evidence import Learned, named
from shadow_oracle.learn.tokens import any_of, literal
from shadow_oracle.model import exactjson
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Selector
from shadow_oracle.model.text import is_binary
from shadow_oracle.normalize import inline, jwt

Texts = Sequence[Sequence[str]]  # each run's, of one class
Finder = Callable[[str, Texts], Iterator[Learned]]

SHUFFLED = "The order differs between runs of one binary."
MOST_CHOICES = 200  # in one regex
_OVERWRITTEN = r"\r(?=\r*[^\r\n])"
# Other ways to draw over what was printed: a sign and a backspace, and a move to the line's first column.
_BACKSPACED = r"[^\w\x08\n]?\x08"
_TO_FIRST_COLUMN = r"\x1b\[[01]?G"
_PROGRESS = re.compile(r"\d ?%|\d/\d|[#=█━]{2}|\.{3}|[|/\\-]$|[\u2800-\u28ff]")
_NAME = r"[\w%.\[\]-]+"
_NOT_IN_NAME = r"(?<![\w%.\[\]-])"
_ITEM = r"""(?:'[^'\n]*'|[\w./@+-]+)"""


def preparations(runs: Sequence[Mapping[str, Json]], finders: Sequence[Finder]) -> list[Learned]:
    found: dict[str, Learned] = {}
    for name in runs[0]:
        values = [run.get(name) for run in runs]
        if name == "status" or all(value is values[0] or exactjson.same(value, values[0]) for value in values):
            continue
        texts = [list(_texts(value)) for value in values]
        found.update((one.rule.id, one) for finder in finders for one in finder(name, texts))
    return list(found.values())


def _texts(value: Json) -> Iterator[str]:
    """In one order, however the product ordered its keys."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key in sorted(value):
            yield key
            yield from _texts(value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def vary(values: Sequence[object]) -> bool:
    return any(value != values[0] for value in values[1:])


def signed_tokens(name: str, runs: Texts) -> Iterator[Learned]:
    for form, regex in jwt.FORMS.items():
        tokens = [[token for text in run if "eyJ" in text for token in compiled(regex).findall(text)] for run in runs]
        if vary([sorted(filter(jwt.opened, run)) for run in tokens]):
            why = "A token differs between runs of one binary. Opened, all of it that does not move is compared."
            yield Learned(named(form, "", Selector((name,)), "decode", form), why)


def redraws(name: str, runs: Texts) -> Iterator[Learned]:
    """What is drawn over is dropped if it has only the words that the runs showed there."""
    if any(is_binary(text) for text in runs[0]):
        return
    why = "A line is redrawn as time passes. Its last state is compared."
    if vary([sum(text.count("\b") for text in run) for run in runs]):
        yield Learned(named("redraws", "", Selector((name,), _BACKSPACED), "drop"), why)
    for sign, start, end in (
        ("\r", r"(?<![^\r\n])", _OVERWRITTEN),
        ("\x1b", r"(?:^|(?<=\x1b\[G)|(?<=\x1b\[[01]G))", _TO_FIRST_COLUMN),
    ):
        frame = compiled(rf"{start}[^\r\n]*?{end}")
        frames = [[each for text in run if sign in text for each in frame.findall(text)] for run in runs]
        # Lines that merely end in a carriage return are data, and come equally often in each run.
        is_progress = all(_PROGRESS.search(each[:-1]) for each in frames[0] if each.strip())
        if vary(frames) and (is_progress or vary(list(map(len, frames)))):
            words = {word for run in frames for each in run for word in re.findall("[A-Za-z]{4,}", each)}
            known = "|".join(["[A-Za-z]{1,3}", *sorted(map(guarded, words))])
            content = rf"(?:[^A-Za-z\r\n]|(?:{known})(?![A-Za-z]))" if len(words) <= 20 else r"[^\r\n]"
            yield Learned(named("redraws", "", Selector((name,), f"{start}{content}*?{end}"), "drop"), why)


def shuffled(runs: Sequence[Sequence[tuple[Hashable, tuple[str, ...]]]]) -> set[tuple[Hashable, tuple[str, ...]]]:
    """Of each run's lists, each under a name: those that every run has, and not always in the same order."""
    orders: dict[tuple[Hashable, tuple[str, ...]], list[Counter[tuple[str, ...]]]] = {}
    for number, run in enumerate(runs):
        for name, members in run:
            if len(members) > 1:
                key = name, tuple(sorted(members))
                if key not in orders:
                    orders[key] = [Counter() for _ in runs]
                orders[key][number][members] += 1
    return {key for key, seen in orders.items() if all(seen) and vary(seen) and len(key[1]) <= MOST_CHOICES}


def _by_separator(kind: str, name: str, match: str, separator: str) -> Learned:
    return Learned(named(kind, "", Selector((name,), match), "sort", {"separator": separator}), SHUFFLED)


def parameters(name: str, runs: Texts) -> Iterator[Learned]:
    """Lists of NAME=VALUE: a query, a form, a cookie header, or the fields of a log line."""
    for separator in ("&", "&amp;", "; ", ";", ", ", ",", " "):
        value = rf"""(?:"[^"\n]*"|'[^'\n]*'|[^\s"'<>#{separator[0].strip()}]*)"""
        regex = compiled(rf"{_NOT_IN_NAME}{_NAME}={value}(?:{separator}{_NAME}={value})+")
        lists = [[found for text in run if "=" in text for found in regex.findall(text)] for run in runs]
        orders = [
            [("", tuple(pair.partition("=")[0] for pair in inline.parts(each, separator))) for each in run]
            for run in lists
        ]
        for _, names in sorted(shuffled(orders)):
            pair = f"{any_of(set(map(guarded, names)))}={value}"
            match = f"{_NOT_IN_NAME}{pair}(?:{separator}{pair}){{{len(names) - 1}}}"
            yield _by_separator("parameters", name, match, separator)


def listed_words(name: str, runs: Texts) -> Iterator[Learned]:
    """A set, or a mapping of plain values, that is printed on one line."""
    for separator in (", ", ",", "|", " "):
        item, joint = _ITEM if separator == " " else f"{_ITEM}(?:: {_ITEM})?", literal(separator)
        regex = compiled(rf"(?<![\w./@+-]){item}(?:{joint}{item})+")
        lists = [
            [tuple(inline.parts(found, separator)) for text in run for found in regex.findall(text)] for run in runs
        ]
        for _, words in sorted(shuffled([[("", each) for each in run] for run in lists])):
            moving = _moving([each for run in lists for each in run if tuple(sorted(each)) == words])
            word = any_of(set(map(guarded, moving)))
            match = rf"(?<![\w./@+-]){word}(?:{joint}{word}){{{len(moving) - 1}}}(?![\w./@+-])"
            yield _by_separator("list", name, match, separator)


def _moving(orders: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """Without the words at either end that kept their places, such as those of a sentence around the list."""
    places = [at for at, words in enumerate(zip(*orders, strict=True)) if vary(words)]
    return orders[0][places[0] : places[-1] + 1]
