"""Reads for which the suite waited, by polling or by sleeping, while the service worked in the background.

A flow sends its requests without a pause, so such a read comes too soon. It gets an `until`, which names one thing that
the suite's answer had and the hasty one lacks. The polls before it are dropped, since timing decides their number.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from shadow_oracle.importers.flows import names
from shadow_oracle.importers.harvest import outlines
from shadow_oracle.importers.request import Request
from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.dialect import matches
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.services.steps import document

Polls = tuple[int, ...]  # the numbers of reads that are the same, with no write between them
_PAUSE_SECONDS = 0.05
_USUAL_SECONDS = 10  # that a step waits for its `until`
_MARGIN = 4  # times as long as the suite waited


def polls(requests: Sequence[Request]) -> dict[int, Polls]:
    """For each read that was repeated or came after a pause."""
    runs: dict[tuple[object, ...], list[int]] = {}
    writes: dict[str, int] = {}  # by credentials, since other tests may be running at the same time
    for number, request in enumerate(requests):
        if not request.is_read:
            writes[request.credentials] = number
        elif request.connection is None:
            key = (writes.get(request.credentials), request.method, request.path, *request.headers)
            runs.setdefault(key, []).append(number)
    waited = (run for run in runs.values() if len(run) > 1 or _waited(requests, run) >= _PAUSE_SECONDS)
    return {number: tuple(run) for run in waited for number in run}


def _waited(requests: Sequence[Request], run: Sequence[int]) -> float:
    return requests[run[-1]].at - requests[max(run[0] - 1, 0)].at


def until(requests: Sequence[Request], run: Polls, too_soon: Mapping[str, Json]) -> dict[str, Json] | None:
    """None if no steady value tells the last answer from one that came too soon."""
    last = requests[run[-1]].response or {}
    seconds = math.ceil(_waited(requests, run) * _MARGIN)
    patience = {"timeout_secs": seconds} if seconds > _USUAL_SECONDS else {}
    if last["status"] != too_soon["status"]:
        return {"status": last["status"], **patience}
    with suppress(LookupError):
        early = [document(form["body"]) for form in (too_soon, *(requests[one].response or {} for one in run[:-1]))]
        signs = [
            sign for sign in _steady(document(last["body"]), "", "") if not any(matches(one, sign) for one in early)
        ]
        labels = [sign for sign in signs if names.is_label(next(iter(sign)))]
        return {"json": (labels + signs)[0], **patience}
    return None


def _steady(value: Json, place: str, name: str) -> Iterator[dict[str, Json]]:
    """The values that are no id, time or token, each by its place."""
    if isinstance(value, dict) and value:
        for key, member in value.items():
            yield from _steady(member, pointer.child(place, key), key)
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            yield from _steady(item, pointer.child(place, index), name)
    elif exactjson.same(outlines.outline(value, name), value):
        yield {place: value}
