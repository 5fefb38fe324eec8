"""Finds which requests depend on which, and so which belong together in one flow.

The requests are read once, in the order in which they were sent. A request depends on an earlier one in three ways.

It may use a value that the earlier response gave. Such a value becomes a variable. One that looks generated, such as a
token, is recognized wherever it stands. A short id is recognized only with its noun, so that order 7 is not taken for
user 7, and any other short value only soon after the write that first gave it. A value that the client sent
before any response gave it is the client's own, and stays as it is.

It may repeat a value that the client chose in an earlier write, as a login repeats the name that was registered; or
its response may show what that write made. Of several such writes, those that explain the most are taken, and then the
latest, so that tests which all use one password stay apart.

Or it may read or change the very path that an earlier request wrote to.

A part of a session or a stream (see `streams`) also needs the part before it. A message that comes unasked needs the
writes since then, one of which will have caused it.

None of this is certain. `shadow harvest` runs each flow to see whether it stands alone, and widens those that do not.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.importers.flows import names
from shadow_oracle.importers.flows.given import Given, given_values, source_of
from shadow_oracle.importers.flows.sent import Sent, nouns_of, sent_values
from shadow_oracle.importers.request import Request

Flow = tuple[int, ...]  # the numbers of its requests, in order
_Key = tuple[str, str]  # a noun and a value
_ANYWHERE = "(anywhere)"  # the noun of a value that looks generated
_CREATED = "(created)"  # of an id that some write gave
_RECENT = "(recent)"  # of a short value, such as a code to confirm, that a write has just given
_RECENT_REQUESTS = 20
_SHORTEST_CHOSEN, _SHORTEST_RECENT = 3, 4
_LATEST_WRITES = 50  # that are considered for one chosen value


class Link(NamedTuple):
    """A place in a request where an earlier response's value stands."""

    place: Sent
    giver: int
    source: Mapping[str, str]  # as `save` writes it
    name: str  # for the variable


class Linked(NamedTuple):
    requests: Sequence[Request]
    links: Sequence[Sequence[Link]]  # of each request
    shares_state: Sequence[set[int]]  # for each request, the earlier ones that it rests on without a link
    follows: Sequence[set[int]]  # for a later part of a connection, the earlier requests that it cannot do without

    def needs(self, number: int) -> set[int]:
        return {link.giver for link in self.links[number]} | self.follows[number]

    def flows(self, more: Iterable[tuple[int, int]] = ()) -> list[Flow]:
        """`more` holds further pairs of requests to keep together."""
        leaders = list(range(len(self.requests)))

        def leader(number: int) -> int:
            while leaders[number] != number:
                leaders[number] = leaders[leaders[number]]
                number = leaders[number]
            return number

        pairs = [(number, other) for number in range(len(leaders)) for other in self.needs(number)]
        pairs += [(number, other) for number, others in enumerate(self.shares_state) for other in others]
        for one, other in (*pairs, *more):
            leaders[leader(one)] = leader(other)
        members: dict[int, list[int]] = defaultdict(list)
        for number in range(len(leaders)):
            members[leader(number)].append(number)
        return [tuple(flow) for flow in members.values()]

    def with_givers(self, numbers: Iterable[int]) -> Flow:
        """These requests, all that they need, and the rest of any connection among those."""
        parts = defaultdict(list)
        for number, request in enumerate(self.requests):
            parts[request.connection].append(number)
        parts.pop(None, None)
        needed, waiting = set[int](), list(numbers)
        while waiting:
            if (number := waiting.pop()) not in needed:
                needed.add(number)
                waiting += [*self.needs(number), *parts.pop(self.requests[number].connection, ())]
        return tuple(sorted(needed))


class _Offer(NamedTuple):
    giver: int
    given: Given
    is_new: bool  # the request made the thing, so a later response that only shows it does not take its place


def link(requests: Sequence[Request]) -> Linked:
    linker = _Linker(requests)
    for number in range(len(requests)):
        linker.read(number)
    return Linked(requests, linker.links, linker.shares_state, linker.follows)


class _Linker:
    def __init__(self, requests: Sequence[Request]) -> None:
        self._requests = requests
        self.links: list[list[Link]] = []
        self.shares_state: list[set[int]] = []
        self.follows: list[set[int]] = []
        self._latest_part: dict[int | None, int] = {}  # of each connection
        self._met: set[str] = set()  # every value that a response has held
        self._offers: dict[_Key, _Offer] = {}
        self._own: set[_Key] = set()  # what the client sent without having been given it
        self._choosers: dict[str, list[int]] = defaultdict(list)  # chosen value -> the writes that brought it in
        self._writes: dict[tuple[str, str], int] = {}  # credentials and a path -> the latest write to it
        self._writes_within: dict[tuple[str, str], int] = {}
        self._posted: set[str] = set()  # the nouns of the writes so far

    def read(self, number: int) -> None:
        request = self._requests[number]
        sent = sent_values(request)
        links, unlinked = self._links(request, sent)
        given = given_values(request.response) if request.response else []
        self.links.append(links)
        self.follows.append(self._by_connection(number))
        shown = [] if request.continues else given
        self.shares_state.append(
            self._by_choice(number, unlinked, shown) | self._by_path(number) | self._by_what_is_shown(request, shown)
        )
        self._own.update((_ANYWHERE, one.value) for one in unlinked)
        if request.succeeded:
            self._own.update((noun, one.value) for one in unlinked for noun in nouns_of(one, request))
        if request.wrote:
            self._posted.update((names.subject(request.path), names.collection(request.path)))
        repeated = {key for one in sent for key in self._keys_sought(one, request)}
        # In reverse, so that of two places in one response the surer one has the last word.
        for one in reversed(given):
            for key, is_new in self._keys_offered(one, request):
                self._offer(key, _Offer(number, one, is_new), key in repeated)
        self._met.update(one.value for one in given)

    def _by_connection(self, number: int) -> set[int]:
        request = self._requests[number]
        before, self._latest_part[request.connection] = self._latest_part.get(request.connection, number), number
        if not request.continues:
            return set()
        was_asked = self._requests[before].continues and self._requests[before].wrote
        since = range(max(before + 1, number - _RECENT_REQUESTS), number) if request.is_read and not was_asked else ()
        return {before, *(other for other in since if self._requests[other].wrote)}

    def _links(self, request: Request, sent: Sequence[Sent]) -> tuple[list[Link], list[Sent]]:
        links, unlinked = [], []
        taken: set[tuple[int, int]] = set()
        for place in sent:
            if taken and any((place.part, at) in taken for at in range(place.start, place.end)):
                continue
            if found := self._link(place, request):
                links.append(found)
                taken.update((place.part, at) for at in range(place.start, place.end))
            else:
                unlinked.append(place)
        return links, unlinked

    def _link(self, place: Sent, request: Request) -> Link | None:
        for key in self._keys_sought(place, request):
            offer = self._offers.get(key)
            if offer and key[0] == _RECENT and len(self.links) - offer.giver > _RECENT_REQUESTS:
                continue
            if offer and (source := source_of(offer.given, self._requests[offer.giver].response or {})):
                encoding = {"encode": place.encoding} if place.encoding else {}
                return Link(place, offer.giver, {**source, **encoding}, self._variable_name(offer, place))
        return None

    def _variable_name(self, offer: _Offer, place: Sent) -> str:
        given = offer.given
        name = given.name or (place.name if place.kind != "segment" else "id") or "value"
        if given.in_path:
            name = f"{names.noun(name)}_id"
        elif not names.noun(name) and name.lower() in ("id", "pk"):
            name = f"{self._noun_of(given, self._requests[offer.giver])}_id"
        return "_".join(names.words(name))[:40]

    def _keys_sought(self, place: Sent, request: Request) -> list[_Key]:
        keys = [(f"(cookie {place.name})", place.value)] if place.kind == "cookie" else []
        keys.append((_ANYWHERE, place.value))
        nouns = nouns_of(place, request)
        keys += [(noun, place.value) for noun in nouns]
        # POST /register gives the id for /users/7, and `parent_id` names no noun. Then any new id will do.
        stands_as_id = place.value.isdigit() if place.kind == "segment" else names.is_id(place.name)
        if stands_as_id and not any(noun in self._posted or (noun, place.value) in self._own for noun in nouns):
            keys.append((_CREATED, place.value))
        if place.kind != "word" and (place.kind != "segment" or place.name):
            keys.append((_RECENT, place.value))
        return keys

    def _noun_of(self, given: Given, request: Request) -> str:
        is_bare = names.is_wrapper(given.owner)
        return names.noun(given.name) or (names.subject(request.path) if is_bare else names.noun(given.owner))

    def _keys_offered(self, given: Given, request: Request) -> list[tuple[_Key, bool]]:
        value, keys = given.value, []
        if "cookie" in given.place:
            keys.append(((f"(cookie {given.name})", value), True))
        is_id = given.in_path or names.is_id(given.name)
        is_token = names.is_id(given.name) and len(value) >= 8
        if (names.looks_generated(value) or is_token) and (_ANYWHERE, value) not in self._own:
            keys.append(((_ANYWHERE, value), request.wrote and self._is_unknown(value)))
        elif self._may_be_a_code(given, request):
            keys.append(((_RECENT, value), False))
        if not given.in_path and names.is_cursor(given.name):
            keys.append(((names.CURSOR, value), False))
        elif is_id and (value.isdigit() or not given.in_path or given.place.get("header") == "location"):
            noun = self._noun_of(given, request)
            is_new = request.wrote and request.method == "POST"
            is_new &= noun == names.subject(request.path) or given.place.get("header") == "location"
            # What a read shows before anything of its kind was written comes with every boot, and needs no variable.
            if is_new or ((request.wrote or noun in self._posted) and (noun, value) not in self._own):
                keys.append(((noun, value), is_new))
            elif not request.wrote:
                self._own.add((noun, value))
            if is_new:
                keys.append(((_CREATED, value), True))
        return keys

    def _may_be_a_code(self, given: Given, request: Request) -> bool:
        value = given.value
        is_news = value not in self._met and (_ANYWHERE, value) not in self._own
        is_word = len(value) >= _SHORTEST_RECENT and value.replace("-", "").replace("_", "").isalnum()
        is_answer = request.wrote or request.continues
        return is_answer and is_news and is_word and not names.is_label(given.name) and not given.in_path

    def _is_unknown(self, value: str) -> bool:
        offer = self._offers.get((_ANYWHERE, value))
        return offer is None or offer.giver == len(self.links) - 1

    def _offer(self, key: _Key, offer: _Offer, is_echo: bool) -> None:
        earlier = self._offers.get(key)
        if not is_echo and (earlier is None or offer.is_new or not earlier.is_new):
            self._offers[key] = offer

    def _by_choice(self, number: int, unlinked: Sequence[Sent], given: Sequence[Given]) -> set[int]:
        request = self._requests[number]
        values = {one.value for one in unlinked if _may_be_chosen(one)} | set(request.basic_credentials())
        shown = set() if request.wrote else {one.value for one in given if "pointer" in one.place}
        explained: dict[int, set[str]] = defaultdict(set)
        for value in values | shown:
            for write in self._choosers.get(value, ())[-_LATEST_WRITES:]:
                # The same POST that succeeds again makes another thing, which owes nothing to the first.
                is_again = request.wrote and self._requests[write].route == request.route
                # A word such as "done" turns up in the answers of unrelated requests.
                is_telling = (
                    value in values or names.looks_generated(value) or _are_near(request, self._requests[write])
                )
                if is_telling and not is_again:
                    explained[write].add(value)
        writes, unexplained = set(), values | shown
        while best := max(((len(each & unexplained), write) for write, each in explained.items()), default=None):
            if not best[0]:
                break
            writes.add(best[1])
            unexplained -= explained.pop(best[1])
        if request.wrote:
            is_repeat = any(self._requests[w].route == request.route for v in values for w in self._choosers[v][-1:])
            # A write brings in its fields, and the name that a PUT gives. Its route and its credentials were there.
            brought = {one.value for one in unlinked if one.kind == "field"}
            brought.update(request.route[1].rstrip("/").split("/")[-1:] if request.method == "PUT" else ())
            for value in brought & (values if is_repeat else values & unexplained):
                self._choosers[value].append(number)
        return writes

    def _by_path(self, number: int) -> set[int]:
        """The latest write to its path by the same user; for a read, also to any path below it."""
        request = self._requests[number]
        if request.session or request.continues:
            return set()
        user, path = request.credentials, request.route[1].rstrip("/")
        write = (self._writes_within if request.is_read else self._writes).get((user, path))
        if request.wrote:
            self._writes[user, path] = self._writes_within[user, path] = number
            while path := path.rpartition("/")[0]:
                self._writes_within[user, path] = number
        return set() if write is None or request.method == "POST" else {write}

    def _by_what_is_shown(self, request: Request, given: Sequence[Given]) -> set[int]:
        """The writes that made the things which a read lists."""
        if not request.is_read:
            return set()
        ids = [one for one in given if one.in_path or names.is_id(one.name)]
        keys = [(noun, one.value) for one in ids for noun in (_ANYWHERE, self._noun_of(one, request))]
        return {offer.giver for key in keys if (offer := self._offers.get(key)) and offer.is_new}


def _are_near(one: Request, other: Request) -> bool:
    return one.credentials == other.credentials or names.collection(one.path) == names.collection(other.path)


def _may_be_chosen(sent: Sent) -> bool:
    if sent.kind == "segment":
        return sent.part == 0 and bool(sent.name) and not sent.value.isdigit()
    if sent.kind == "header":
        return sent.name.lower().endswith(("key", "token", "user"))
    is_small_number = sent.value.replace(".", "").lstrip("-").isdigit() and not names.is_id(sent.name)
    return sent.kind == "field" and len(sent.value) >= _SHORTEST_CHOSEN and not is_small_number
