"""Describes how one value became another, in a form that the same change to other values shares.

A text is split into words, and its numbers and hashes are taken out. What is left is its outline. The edits between
two outlines are the change of wording, and the two lists of numbers are compared on their own. So `2.5` -> `$2.50` and
`7` -> `$7.00` are one change, "`$` was added, and the numbers kept their values", and `9` -> `$19.00` is another.
"""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property, lru_cache
from typing import NamedTuple

from shadow_oracle.compare.align import hunks
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.invocation import Invocation

VALUE = "\ufdd1"  # in an outline, where a number or a hash stood; neither sign is a character
ECHO = "\ufdd2"  # and where a piece of the cell's input stood
COLUMN = "column "  # how the label of a value in a table begins

_RULES = ("\t", "|")
_NUMBER = r"(?:(?<![\w.)-])-)?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
_HASH = r"(?=[a-fA-F-]*\d)(?=[\d-]*[a-fA-F])[0-9a-fA-F]{8}[0-9a-fA-F-]*\b"
_TOKEN = re.compile(rf"(?s)&#?\w{{1,10}};|\d+(?:\.\d+){{2,}}|(?P<value>{_HASH}|{_NUMBER})|[^\W\d]+| +|.")
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_QUOTED = re.compile(
    r"""(?<!\w)(?:'[^'\n]*'|"(?:[^"\\\n]|\\.)*"|\u2018[^\u2019\n]*\u2019|`[^`'\n]*[`']|\([\[{][^)\n]*\))"""
)
# A message uses these words itself, so finding one in the input does not make it an echo.
_COMMON = frozenset("a an and as at be by error for if in is it line no not of on or the to warning with".split())  # noqa: SIM905


class Echoes:
    """The words of one cell's input, which its output may repeat."""

    def __init__(self, given: Invocation) -> None:
        self._given = given

    @cached_property
    def topics(self) -> frozenset[str]:
        """The words that say what the cell asks for: options, subcommands and parts of a path."""
        words = (word for word in self._asked if len(word) > 1 and not word[0].isdigit())
        return frozenset(words) | self._options

    @cached_property
    def _options(self) -> frozenset[str]:
        return frozenset(re.findall(r"(?<=[ '])(?:--[^\W\d][\w-]*|-[^\W\d])", self._given.line))

    @cached_property
    def _asked(self) -> frozenset[str]:
        is_command = self._given.kind == "command"
        return frozenset(_WORD.findall(self._given.line.partition(" ")[2] if is_command else self._given.line))

    @cached_property
    def words(self) -> frozenset[str]:
        return self._asked.union(*(_WORD.findall(text) for _, text in self._given.parts)) - _COMMON

    def without(self, text: str) -> str:
        """The text with each stretch of the input replaced by one sign."""
        return _without(text, self.words)

    def message(self, text: str) -> str:
        """A message with all that is particular to this cell taken out: what it quotes, its numbers and arguments."""
        named = [option for quoted in _QUOTED.findall(text) if (option := self._option(quoted[1:-1]))]
        return " ".join([_without(outline(_QUOTED.sub(ECHO, text)), self._asked - _COMMON).strip(), *named])

    def _option(self, quoted: str) -> str | None:
        """A message about an option is about that feature, so its name is kept."""
        name = quoted.partition("=")[0]
        return next((option for option in (name, f"-{name}") if option in self._options), None)


def _without(text: str, words: frozenset[str]) -> str:
    replaced = _WORD.sub(lambda found: ECHO if found[0] in words else found[0], text)
    return re.sub(rf"{ECHO}(?:\W{{0,3}}{ECHO})+", ECHO, replaced) if ECHO in replaced else replaced


class _Split(NamedTuple):
    tokens: tuple[str, ...]
    outline: tuple[str, ...]
    values: tuple[int, ...]  # the positions of the tokens that the outline leaves out


@lru_cache(maxsize=4096)
def _split(text: str) -> _Split:
    found = list(_TOKEN.finditer(text))
    return _Split(
        tuple(each[0] for each in found),
        tuple(VALUE if each.lastgroup else each[0] for each in found),
        tuple(position for position, each in enumerate(found) if each.lastgroup),
    )


def outline(text: str) -> str:
    return "".join(_split(text).outline)


class WordEdit(NamedTuple):
    old: str
    new: str
    old_outline: str
    new_outline: str


class ValueEdit(NamedTuple):
    old: str
    new: str
    label: str  # the nearest word, which says what the value counts


class TextEdit(NamedTuple):
    words: tuple[WordEdit, ...]
    values: tuple[ValueEdit, ...]  # those that have another value; `2.5` -> `2.50` is not one
    is_respelled: bool  # a number kept its value, and is written another way
    frame: str  # the outline that both sides share, with a gap for each edit


def text_edit(old: str, new: str) -> TextEdit:
    before, after = _split(old), _split(new)
    spans, frame = _outline_edits(before.outline, after.outline)
    words = tuple(
        WordEdit(*("".join(part) for part in (before[0][a:b], after[0][c:d], before[1][a:b], after[1][c:d])))
        for a, b, c, d in spans
    )
    old_values, new_values = before.values, after.values
    if len(old_values) != len(new_values):  # some came or went with the words around them
        old_values = tuple(n for n in old_values if not any(a <= n < b for a, b, _, _ in spans))
        new_values = tuple(n for n in new_values if not any(c <= n < d for _, _, c, d in spans))
    pairs = [(i, j) for i, j in zip(old_values, new_values, strict=False) if before.tokens[i] != after.tokens[j]]
    changed = [
        ValueEdit(before.tokens[i], after.tokens[j], _label(before, i))
        for i, j in pairs
        if not is_same_number(before.tokens[i], after.tokens[j])
    ]
    is_respelled = len(changed) < len(pairs)
    if words and sorted(canonical(each.old) for each in changed) == sorted(canonical(each.new) for each in changed):
        changed = []  # they only changed places, as in a date that is written another way
    return TextEdit(words, tuple(changed), is_respelled, frame)


@lru_cache(maxsize=4096)
def _outline_edits(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[tuple[tuple[int, int, int, int], ...], str]:
    spans: list[tuple[int, int, int, int]] = []
    for a, b, c, d in hunks(old, new):
        # Two words in a row are one edit, though the space between them stayed.
        if spans and not "".join(old[spans[-1][1] : a]).strip(" "):
            spans[-1] = (spans[-1][0], b, spans[-1][2], d)
        else:
            spans.append((a, b, c, d))
    ends = [0, *(b for _, b, _, _ in spans)]
    starts = [*(a for a, _, _, _ in spans), len(old)]
    return tuple(spans), ECHO.join("".join(old[end:start]) for end, start in zip(ends, starts, strict=True))


def _label(text: _Split, position: int) -> str:
    """In a row of a table, the nearest word is that row's data."""
    if text.tokens[position - 1] in _RULES or text.tokens[position - 2 : position] == ("|", " "):
        rules = [n for n, token in enumerate(text.tokens) if token in _RULES and 0 < n < len(text.tokens) - 2]
        if len(rules) > 1:
            return f"{COLUMN}{1 + sum(n < position for n in rules)}"
    nearby = (*reversed(text.tokens[max(0, position - 6) : position]), *text.tokens[position + 1 : position + 3])
    return next((token for token in nearby if token.isidentifier()), "")


def as_number(text: str) -> Decimal | None:
    if len(text) > 100 or not re.fullmatch(_NUMBER, text):
        return None
    try:
        number = Decimal(text)
    except InvalidOperation:  # an exponent of many digits
        return None
    return number if abs(number.adjusted()) < 1000 else None


def canonical(text: str) -> str:
    """One spelling for each number, such as 2.5 for 2.50 and 25e-1."""
    if (number := as_number(text)) is None:
        return text
    digits = f"{number or Decimal(0):f}"
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def content_of(value: Json) -> list[str]:
    """Its words and numbers, however they are spelled and arranged."""
    text = value if isinstance(value, str) else re.sub(r"\\[nrt]", " ", dumps(value))
    found = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+", text.casefold())
    return [canonical(word) if word[0].isdigit() else word for word in found]


def is_same_number(old: str, new: str) -> bool:
    return canonical(old) == canonical(new)


def arithmetic(pairs: Sequence[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The rules that could have turned each old number into its new one, as a name and the rule in words."""
    numbers = [(as_number(old), as_number(new)) for old, new in pairs]
    known = [(old, new) for old, new in numbers if old is not None and new is not None]
    if not known or len(known) < len(numbers):
        return
    yield "offset", "by " + ", ".join(dict.fromkeys(f"{(new - old).normalize():+f}" for old, new in known))
    if all(old and new for old, new in known):
        factors = ", ".join(dict.fromkeys(f"{float(new / old):.4g}" for old, new in known))
        if factors != "1":  # as when only the last digits of a long number changed
            yield "factor", f"by a factor of {factors}"
    if all(_is_rounded(old, new) for old, new in known):
        yield "rounding", "by rounding"


def _is_rounded(old: Decimal, new: Decimal) -> bool:
    """Either side may be the shorter one."""
    last_place = max(int(old.as_tuple().exponent), int(new.as_tuple().exponent))
    return old.as_tuple().exponent != new.as_tuple().exponent and abs(new - old) < Decimal(1).scaleb(last_place)
