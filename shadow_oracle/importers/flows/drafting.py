"""Writes a flow as a cell: its steps, the variables that they save and use, its cookies, and what it expects."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.importers.flows.linking import Flow, Link, Linked
from shadow_oracle.importers.flows.streams import joined
from shadow_oracle.importers.redact import saved_variable
from shadow_oracle.importers.request import Request
from shadow_oracle.model import placeholders
from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.services.steps import header_values
from shadow_oracle.wire.cookies import CookieJar, cookie_pairs

_LOGIN = re.compile(r"(?i)(?:log|sign)[-_]?in|auth|/(?:tokens?|sessions?)/?$")


class Steps:
    """A flow's requests, with a variable wherever an earlier response's value stood."""

    def __init__(self, linked: Linked, flow: Flow) -> None:
        self.requests: list[Request] = []
        self.saves: dict[int, dict[str, Json]] = defaultdict(dict)  # by the step's place in the flow
        self.without_jar: set[int] = set()
        self._places = {number: place for place, number in enumerate(flow)}
        self._names: dict[tuple[object, ...], str] = {}
        self._counts: Counter[str] = Counter()
        jar = CookieJar()
        for place, number in enumerate(flow):
            request, links = linked.requests[number], linked.links[number]
            if request.continues:
                self.requests.append(self._with_variables(request, links))
                continue
            sent = sorted(cookie_pairs(request.header("cookie")))
            # The jar serves where it would send just what was sent. A second user in a flow names its own cookies.
            uses_jar = sent == sorted(jar.pairs(request.path))
            if not uses_jar and not sent:
                self.without_jar.add(place)
            elif request.response:
                date = "".join(header_values(request.response, "date")[:1])
                jar.take(request.path, header_values(request.response, "set-cookie"), date)
            cookie_parts = [part for part, (name, _) in enumerate(request.headers, 1) if name.lower() == "cookie"]
            request = self._with_variables(
                request, [k for k in links if not (uses_jar and k.place.part in cookie_parts)]
            )
            self.requests.append(request.without_headers("cookie") if uses_jar else request)

    def joined(self) -> "Steps":
        """Makes one step of the parts of a connection that stand side by side, unless a value is saved between."""
        requests: list[Request] = []
        places = []
        for place, request in enumerate(self.requests):
            goes_on = request.continues and requests[-1].connection == request.connection
            # `save` reads a step's last message, but counts a stream's events from the step's first.
            if goes_on and place - 1 not in self.saves and (request.session or place not in self.saves):
                requests[-1] = joined(requests[-1], request)
            else:
                requests.append(request)
            places.append(len(requests) - 1)
        self.requests = requests
        self.saves = {places[place]: saves for place, saves in self.saves.items()}
        self.without_jar = {places[place] for place in self.without_jar}
        return self

    def _with_variables(self, request: Request, links: Sequence[Link]) -> Request:
        texts = request.texts()
        named = [(link.place, self._name(link)) for link in links]
        for place, name in sorted(named, reverse=True):
            text = texts[place.part]
            texts[place.part] = text[: place.start] + saved_variable(name) + text[place.end :]
        return request.with_texts(texts)

    def _name(self, link: Link) -> str:
        key = (link.giver, *sorted(link.source.items()))
        if key not in self._names:
            stem = link.name if link.name[:1].isalpha() and not placeholders.is_built_in(link.name) else "value"
            stem = stem.rstrip("0123456789_")
            self._counts[stem] += 1
            name = self._names[key] = stem if self._counts[stem] == 1 else f"{stem}_{self._counts[stem]}"
            source = {word: placeholders.escape(text) for word, text in link.source.items()}
            self.saves[self._places[link.giver]][name] = source["pointer"] if [*source] == ["pointer"] else source
        return self._names[key]


def draft_flow(steps: Steps, drafter: Drafter, as_steps: bool = False) -> Draft:
    """The secrets in its requests must be hidden already. A lone request is a plain cell, unless `as_steps`."""
    blocks = [drafter.request_keys(request) for request in steps.requests]
    statuses = [request.status for request in steps.requests]
    name = drafter.request_name(_point([request for request in steps.requests if not request.continues]))
    _name_connections(steps.requests, blocks)
    if len(blocks) == 1 and not as_steps and not {"until", "connection"} & blocks[0].keys():
        [block], expect = blocks, {} if statuses[0] is None else {"expect": {"status": statuses[0]}}
        if "ws" in block:
            return Draft("ws", name, {"ws": _session(block), **expect})
        return Draft("http", name, {"http": block, **expect})
    shared = _shared_headers(blocks)
    for place, block in enumerate(blocks):
        if place in steps.without_jar:
            block["cookies"] = False
        if place in steps.saves:
            block["save"] = steps.saves[place]
        if None in statuses and statuses[place] is not None:
            block["expect"] = {"status": statuses[place]}
    content: dict[str, Json] = {"http": {**({"headers": shared} if shared else {}), "steps": blocks}}
    return Draft("flow", name, content if None in statuses else {**content, "expect": {"status": statuses}})


def _name_connections(requests: Sequence[Request], blocks: Sequence[dict[str, Json]]) -> None:
    """Those of several steps. A stream of which no event is read needs a name too, or it would be read to its end."""
    held = [one.connection for one in requests if one.continues or not (one.session or one.events)]
    numbers = {key: number for number, key in enumerate(dict.fromkeys(key for key in held if key is not None), 1)}
    for request, block in zip(requests, blocks, strict=True):
        if request.connection in numbers:
            block["connection"] = f"{'session' if request.session else 'stream'}-{numbers[request.connection]}"


def _point(requests: Sequence[Request]) -> Request:
    """What a flow is named for: its last write, or else its first read, since any login. Most flows begin alike."""
    logins = [place for place, one in enumerate(requests) if one.wrote and _LOGIN.search(one.route[1])]
    rest = requests[logins[-1] + 1 :] if logins else requests
    return next((one for one in reversed(rest) if one.wrote), rest[0] if rest else requests[-1])


def _session(step: dict[str, Json]) -> dict[str, Json]:
    return {**{key: value for key, value in step.items() if key != "ws"}, **step["ws"]}


def _shared_headers(blocks: Sequence[dict[str, Json]]) -> dict[str, Json]:
    """Takes out of the steps the headers that they all have."""
    blocks = [block for block in blocks if "path" in block]
    maps = [block.get("headers", {}) for block in blocks]
    if not all(isinstance(headers, dict) for headers in maps):
        return {}
    shared = {name: value for name, value in maps[0].items() if all(other.get(name) == value for other in maps)}
    for block, headers in zip(blocks, maps, strict=True):
        block["headers"] = {name: value for name, value in headers.items() if name not in shared}
        if not block["headers"]:
            del block["headers"]
    return shared
