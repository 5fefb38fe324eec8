"""Invents HTTP requests and flows."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from random import Random

from shadow_oracle.search.explore import values
from shadow_oracle.search.explore.cases import DATA, Case, Origin, Part, Role, path_parts
from shadow_oracle.search.explore.corpus import Corpus
from shadow_oracle.search.explore.inventor import Invented, Inventor, Move
from shadow_oracle.search.explore.vocabulary import Vocabulary

Request = list[Part]

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_PARAMETERS = ("limit", "offset", "page", "per_page", "sort", "order", "q", "id", "format", "fields", "filter")
_HEADERS = {
    "Accept": ("application/json", "text/html", "text/plain", "text/csv", "application/xml", "*/*;q=0", "a"),
    "Accept-Encoding": ("gzip", "identity", "deflate"),
    "Accept-Language": ("de", "en-GB,en;q=0.5"),
    "Authorization": ("Bearer a", "Basic YTpi", ""),
    "Cache-Control": ("no-cache",),
    "Content-Type": ("application/json", "text/plain", "application/x-www-form-urlencoded", "application/json; a=b"),
    "Cookie": ("a=1", "a"),
    "If-Match": ("*", '"a"'),
    "If-Modified-Since": ("Thu, 01 Jan 1970 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"),
    "If-None-Match": ("*", '"a"'),
    "Range": ("bytes=0-0", "bytes=1-", "bytes=-1", "bytes=0-1,3-4", "bytes=99999-", "bytes=2-1"),
}
_FIRST_PATHS = ("/", "/health", "/api", "/index.html", "/openapi.json", "/metrics", "/missing")


class Requests(Inventor):
    kind = "request"

    def __init__(self, origins: Sequence[Origin], corpus: Corpus, vocabulary: Vocabulary, random: Random) -> None:
        """The last origin is an empty one."""
        super().__init__(origins, corpus, vocabulary, random)
        self.blank = origins[-1].case
        self.moves = {
            "edit the path": (self._on_a_request(self._edit_path), 4),
            "go elsewhere": (self._on_a_request(self._go_elsewhere), 1.5),
            "add a parameter": (self._on_a_request(self._add_parameter), 4),
            "edit a value": (self._on_a_request(self._edit_value), 4),
            "add a header": (self._on_a_request(self._add_header), 2),
            "leave out a part": (self._on_a_request(self._leave_out), 1),
            "use another method": (self._on_a_request(self._other_method), 2),
            "edit the body": (self.edit_data, 6),
            "change the steps": (self._change_steps, 2),
        }

    def sweeps(self) -> list[Iterator[Invented]]:
        return [self._each_path(), self._each_method_and_header()]

    def _each_path(self) -> Iterator[Invented]:
        for path in (*_FIRST_PATHS, *self.vocabulary.paths[:200]):
            yield Invented(Case(self.blank.origin, (Part(Role.STEP, "GET"), *path_parts(path))))

    def _each_method_and_header(self) -> Iterator[Invented]:
        for method in _METHODS * 2:
            yield Invented(self._on_a_request(lambda request: self._other_method(request, method))(self.base()))  # noqa: B023
        for part in (Part(Role.HEADER, name, (value,)) for name, each in _HEADERS.items() for value in each):
            yield Invented(self._on_a_request(lambda request: _with_header(request, part))(self.base()))  # noqa: B023

    def _on_a_request(self, change: Callable[[Request], Request]) -> Move:
        def move(case: Case) -> Case:
            if not (steps := [(start, end) for start, end in case.steps() if case.parts[start].name]):
                return case
            start, end = self.random.choice(steps)
            return case.spliced(start, end, *change(list(case.parts[start:end])))

        return move

    def _name(self) -> str:
        """Of a parameter, a member or a segment."""
        said = [word for word in self.corpus.said[""] if re.fullmatch(r"\w+", word)]
        roll = self.random.random()
        return self.random.choice(said if said and roll < 0.35 else _PARAMETERS) if roll < 0.55 else self.own_word()

    def _value(self, old: str = "") -> str:
        if (aim := self.aim(old.isdigit())) is not None:
            return aim
        roll = self.random.random()
        if roll < (0.8 if re.fullmatch(r"-?\d+|\{\{.*", old) else 0.4):
            return self.editor.number(old)
        return self._name() if roll > 0.75 else self.editor.word()

    def _edit_path(self, request: Request) -> Request:
        segments = [at for at, part in enumerate(request) if part.role is Role.SEGMENT]
        roll, end = self.random.random(), max(segments, default=0) + 1
        if roll < 0.3 or not segments:
            return [
                *request[:end],
                Part(Role.SEGMENT, values=(self.random.choice(("", "1", self._value())),)),
                *request[end:],
            ]
        at = segments[-1] if self.random.random() < 0.7 else self.random.choice(segments)
        old = request[at].values[0]
        new = [] if roll < 0.4 else [request[at].holding(old.upper() if roll < 0.45 else self._value(old))]
        return [*request[:at], *new, *request[at + 1 :]]

    def _go_elsewhere(self, request: Request) -> Request:
        links = [word for word in self.corpus.said[""] if word.startswith("/")]
        path = self.random.choice([*links, *self.vocabulary.paths[:200], f"/{self._name()}"])
        return [request[0], *path_parts(path), *(part for part in request if part.role in (Role.HEADER, *DATA))]

    def _add_parameter(self, request: Request) -> Request:
        name = self._name()
        accepted = self.corpus.accepted.get(name)
        value = self.random.choice(list(accepted)) if accepted and self.random.random() < 0.2 else (self._value(),)
        return [*request, Part(Role.PARAMETER, name, value)]

    def _edit_value(self, request: Request) -> Request:
        if places := [at for at, part in enumerate(request) if part.role in (Role.PARAMETER, Role.HEADER)]:
            at = self.random.choice(places)
            old = "".join(request[at].values)
            is_whole = request[at].role is Role.PARAMETER and self.random.random() < 0.8
            request[at] = request[at].holding(self._value(old) if is_whole else self.editor.changed_word(old))
        return request

    def _add_header(self, request: Request) -> Request:
        own = [word for word in self.vocabulary.words if re.fullmatch(r"[Xx]-[\w-]+", word)]
        if own and self.random.random() < 0.3:
            return _with_header(request, Part(Role.HEADER, self.random.choice(own), (self._value(),)))
        name = self.random.choice(list(_HEADERS))
        return _with_header(request, Part(Role.HEADER, name, (self.random.choice(_HEADERS[name]),)))

    def _leave_out(self, request: Request) -> Request:
        if len(request) > 1:
            del request[self.random.randrange(1, len(request))]
        return request

    def _other_method(self, request: Request, method: str = "") -> Request:
        request[0] = request[0]._replace(name=method or self.random.choice(_METHODS))
        if request[0].name[0] != "P":
            return [part for part in request if part.role not in DATA]
        if any(part.role in DATA for part in request):
            return request
        other = self.base()
        if bodies := other.places(*DATA):
            return [*request, other.parts[self.random.choice(bodies)]]
        members = {self._name(): self.random.choice((1, "a", "a")) for _ in range(self.random.randint(1, 4))}
        text = json.dumps(members) if self.random.random() < 0.9 else values.SAMPLES["in.json"]
        return [*request, Part(Role.JSON, values=(text,))]

    def _change_steps(self, case: Case) -> Case:
        """Repeats, drops or moves a request, or adds one of another input, as in reading what was just written."""
        steps = [case.parts[start:end] for start, end in case.steps()]
        if not steps:
            return case
        at, roll = self.random.randrange(len(steps)), self.random.random()
        if roll < 0.3:
            steps.insert(self.random.randint(at + 1, len(steps)), steps[at])
        elif roll < 0.5 and len(steps) > 1:
            moved = steps.pop(at)
            if roll < 0.4:
                steps.insert(self.random.randint(0, len(steps)), moved)
        elif others := (other := self.base()).steps():
            start, end = self.random.choice(others)
            first = other.parts[start] if other.origin == case.origin else other.parts[start]._replace(step=-1)
            if first.name or first.step >= 0:
                steps.insert(at + 1, (first, *other.parts[start + 1 : end]))
        return Case(case.origin, tuple(part for step in steps for part in step))


def _with_header(request: Request, header: Part) -> Request:
    is_other = (part.role is not Role.HEADER or part.name.lower() != header.name.lower() for part in request)
    return [*(part for part, is_kept in zip(request, is_other, strict=True) if is_kept), header]
