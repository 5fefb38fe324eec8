"""Whether a response on a fresh boot says what it said in the suite.

They cannot be equal. Beside ordinary noise, a thing that was the seventh of its kind in the suite is now the first, on
every run. So only their outlines are compared, in which ids, times and tokens are blanked, and lists are in no order.
What is left still tells an empty list from a full one, and a page from the login form. This only chooses the cells: the
gate compares whole responses.
"""

import re
from collections.abc import Mapping
from itertools import zip_longest

from shadow_oracle.importers.flows import names
from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.capture import unwrap
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import is_binary, is_sealed

_BLANK = "#"
_WORD = re.compile(r"[\w+/=%.:-]+")
_TIME_WORDS = frozenset({"at", "time", "timestamp", "ms", "seconds", "duration", "elapsed", "uptime", "pid", "port"})
_LARGE = 1_000_000  # a number past this is more likely a time or an id than a count
_SHOWN = 60


def difference(seen: Mapping[str, Json], run: Mapping[str, Json], rerun: Mapping[str, Json]) -> str | None:
    """In words. What differs between the two runs is noise."""
    if seen["status"] != run["status"]:
        return f"it answered {run['status']}, and in the suite {seen['status']}"
    if "content-encoding" in seen["headers"] and seen["headers"]["content-encoding"] in ("br", "zstd"):
        return None
    return _first_difference("", *(outline(unwrap(form["body"])[1], "") for form in (seen, run, rerun)))


def blanked(text: str) -> str:
    return _WORD.sub(lambda word: _BLANK if re.search(r"\d|\w{16}", word[0]) else word[0], text)


def outline(value: Json, name: str) -> Json:
    if is_sealed(value) or (isinstance(value, str) and is_binary(value)):
        return _BLANK
    if isinstance(value, dict):
        members = ((blanked(key), outline(member, key)) for key, member in value.items())
        return dict(sorted(members, key=lambda member: exactjson.dumps(list(member), sort=True)))
    if isinstance(value, list):
        return sorted((outline(item, name) for item in value), key=lambda item: exactjson.dumps(item, sort=True))
    if value is not None and (names.is_id(name) or names.is_cursor(name) or _TIME_WORDS & {*names.words(name)}):
        return _BLANK
    if isinstance(value, str):
        return blanked(value).split("\n") if "\n" in value else blanked(value)
    return _BLANK if exactjson.is_number(value) and abs(float(str(value))) > _LARGE else value


def _first_difference(place: str, seen: Json, run: Json, rerun: Json) -> str | None:
    if seen == run:
        return None
    parts = None
    if isinstance(seen, dict) and isinstance(run, dict) and isinstance(rerun, dict):
        parts = [(key, seen.get(key), run.get(key), rerun.get(key)) for key in {**seen, **run}]
    elif all(isinstance(each, list) and len(each) == len(run) for each in (run, seen, rerun)):
        parts = [(str(index), *items) for index, items in enumerate(zip_longest(seen, run, rerun))]
    if parts is not None:
        found = (_first_difference(pointer.child(place, key), *values) for key, *values in parts)
        return next(filter(None, found), None)
    if isinstance(seen, list) and isinstance(run, list) and isinstance(rerun, list) and len(run) == len(rerun):
        return f"{place or 'its body'} has a length of {len(run)}, and in the suite of {len(seen)}"
    if run != rerun:
        return None
    return f"{place or 'its body'} is {_shown(run)}, and in the suite {_shown(seen)}"


def _shown(value: Json) -> str:
    text = exactjson.dumps(value)
    return text if len(text) <= _SHOWN else text[:_SHOWN] + "…"
