"""A cause, and what every kind of cause is made with."""

from collections.abc import Sequence
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.verdict import Difference
from shadow_oracle.model.words import plural

Key = tuple[str, ...]


class Detail(NamedTuple):
    """One way to tell the causes with one key apart, such as by the factor that a number changed by."""

    name: str
    value: str
    summary: str  # the cause in words, where all its differences have this value


class Cause(NamedTuple):
    key: Key
    summary: str  # true of every cause with this key
    differences: tuple[Difference, ...]  # the one that shows it best comes first
    details: tuple[Detail, ...] = ()  # the first is named "exact": the very values
    site: Key = ()  # where it is; a rare cause at the site of a common one is an exception to it
    family: Key = ()  # a wider key, for when every cell changes in a way of its own
    family_summary: str = ""
    literal: Key = ()  # the key with the input left in, since the program's own words may be in the input by chance
    is_wording: bool = False  # only the text of a message changed, and not what the program did
    is_vague: bool = False  # the key says little, as with a bare number, so one key may stand for several causes
    is_complete: bool = False  # the key says all that changed, so that its values are nothing to split it by
    errors: tuple[Key, ...] = ()  # ("gone" or "new", a message) for each that went or came
    nearby: tuple[Key, ...] = ()  # the sites inside it or around it, at which it may be an exception too


def summary_of(summaries: Sequence[str]) -> str:
    """Several changes in one line: the first two, and a count of the rest."""
    named = list(dict.fromkeys(summaries))
    begun = {each.partition("; ")[0] for each in named if "; " in each}  # by a summary that is itself of several
    named = [each for each in named if each not in begun]
    if (more := len(named) - 2) > 0:
        named[2:] = [f"and {plural(more, 'more change')}"]
    return "; ".join(named)


def exact_values(differences: Sequence[Difference]) -> str:
    """What is shown of a clipped value may hide more, and only its fingerprint covers it all."""
    return dumps(
        [
            each.fingerprint if is_clipped(each.golden) or is_clipped(each.candidate) else each[2:4]
            for each in differences
        ]
    )


def is_clipped(value: Json) -> bool:
    return isinstance(value, str) and len(value) > 100 and (value.endswith("…") or value.startswith("…"))


def errors_of(message: Difference) -> tuple[Key, ...]:
    return ("gone", message.golden.strip()), ("new", message.candidate.strip())
