"""What one cell did."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple

from shadow_oracle.model.content import reader_of
from shadow_oracle.model.exactjson import Json, dumps, exact, loads
from shadow_oracle.model.observations import BUILT_IN_EFFECTS, declared
from shadow_oracle.model.remarks import WITH_FINDINGS, Kind, Remark
from shadow_oracle.model.text import decode, is_sealed


class Capture(NamedTuple):
    """A driver fills in the first fields; the gate and the normalizer add the rest.

    `body` is text, a sealed digest, or a value under one key that says how it was decoded:
    `{"json": value}`, `{"events": [...]}`, `{"eventstream": [...]}`, or what a reader made of it.
    Outside the product's own JSON, the key `json` always marks the start of such a document.
    """

    status: Json = None
    headers: Mapping[str, Json] = {}  # lower-case name -> value, or list of values when repeated
    body: Json = ""
    effects: Mapping[str, Json] = {}
    ws: Json = None
    # From a driver with its own reference: [] when they agree, else {"path", "expected", "actual", "note"} each.
    # A capped list ends with an item whose "count" says how many it stands for.
    reference: list[Json] | None = None
    # Why this would be a harness failure in a golden whose `expect.status` does not name it.
    alarm: str | None = None
    probes: tuple[str, ...] = ()  # keys of `effects` that are classes of their own
    counts: Mapping[str, int] = {}  # evidence, by unit; never compared
    draws: Mapping[str, str] = {}  # the paths and ports generated for this run: text -> kind; gone once normalized
    applied: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()  # those of `applied` that may fire on one side only
    tolerances: tuple[Json, ...] = ()
    observed: Mapping[str, Json] = {}  # by class: what the observers saw, where they saw anything
    observations_version: int = 1  # which observers were watching; see `model.observations`
    measured: Mapping[str, Json] = {}  # by name: what varies from run to run, is never compared, and is kept in raw/
    shortfall: str | None = None  # what its driver found that a golden should not have done, whatever `expect` says
    pictures: Mapping[str, str] = {}  # the images that were read, as PNG by the digest of their pixels; never compared
    has_secrets: bool = False  # its product declares some, so bytes that no rule has read may hide one
    # What had to be read from disk: entries of `effects.files` by name, and streams by `/DIGEST`. Gone once normalized.
    unpacked: Mapping[str, Json] = {}

    def classes(self) -> dict[str, Json]:
        """Everything that is compared, by class."""
        values = {"status": self.status, "headers": self.headers, "body": self.body}
        if self.ws is not None:
            values["ws"] = self.ws
        others = {}
        for key in sorted(self.effects):
            if key in BUILT_IN_EFFECTS or key in self.probes:
                values[f"effects.{key}"] = self.effects[key]
            else:
                others[key] = self.effects[key]
        if others:
            values["effects.script"] = others
        values.update(self.observed)
        return values

    def with_classes(self, values: Mapping[str, Json], **fields: Json) -> "Capture":
        """The inverse of `classes`. Any other `fields` are replaced too."""
        effects, observed = {}, {}
        for name, value in values.items():
            if name.startswith("effects."):
                effects[name[8:]] = value
            elif declared(name).observer:
                observed[name] = value
        others = effects.pop("script", {})
        effects.update(others if isinstance(others, dict) else {"script": others})
        return self._replace(
            status=values["status"],
            headers=values["headers"],
            body=values["body"],
            ws=values.get("ws"),
            effects=effects,
            observed=observed,
            **fields,
        )

    @property
    def is_refusal(self) -> bool:
        """Whether each of its statuses is an exit code other than 0, or an HTTP status from 400."""
        if type(self.status) is int:
            return self.status not in _SUCCESSES
        statuses = self.status if isinstance(self.status, list) else []
        return bool(statuses) and all(type(each) is int and each not in _SUCCESSES for each in statuses)

    @property
    def reports_findings(self) -> bool:
        """Whether it exits 1 as a linter or `diff` does when it has done its work: with a result, and no complaint."""
        is_quiet = self.status == 1 and not self.effects.get("stderr")
        return is_quiet and bool(self.body) and not re.search(_COMPLAINT, body_text(self.body)[:200])

    def remarks(self, expects_status: bool) -> tuple[Remark, ...]:
        """What a recording notes of it, so that judging need not open the files of a cell that has not changed."""
        mismatch = (Remark(Kind.MISMATCH),) if self.reference else ()
        if expects_status or not self.is_refusal:
            return mismatch
        return *mismatch, WITH_FINDINGS if self.reports_findings else Remark(Kind.REFUSED)

    def tidied(self) -> "Capture":
        """With whatever Python values a driver used turned into exact JSON."""
        headers = dict(self.headers or {}) if _is_header_map(self.headers) else header_map(self.headers.items())
        status, body, effects, ws, reference = exact([self.status, self.body, self.effects, self.ws, self.reference])
        return Capture._make((status, headers, as_body(body), effects, ws, reference, *self[6:]))


# A number alone does not say whether it is an exit code, so those that HTTP gives to a success count as one.
_SUCCESSES = frozenset({0, *range(100, 104), *range(200, 209), 226, *range(300, 400)})
_COMPLAINT = r"(?i)^\W*(?:[\w.-]+: )?error|usage"
_BODY_WRAPPERS = ("json", "events", "eventstream")


def as_body(value: Json) -> Json:
    if isinstance(value, str) or is_sealed(value) or reader_of(value):
        return value
    if isinstance(value, dict) and len(value) == 1:
        ((key, inner),) = value.items()
        if key in _BODY_WRAPPERS:
            return value
        if key == "text" and isinstance(inner, str):
            return inner
    return {"json": value}


def unwrap(body: Json) -> tuple[str | None, Json]:
    """How a body was decoded (None for plain text), and its content."""
    if isinstance(body, dict) and len(body) == 1:
        ((key, inner),) = body.items()
        if key in _BODY_WRAPPERS:
            return key, inner
    return None, body


def json_body(data: bytes | str) -> Json:
    """A body that claims to be JSON: decoded if it exactly is, and otherwise the text that it is."""
    text = decode(data) if isinstance(data, bytes) else data
    try:
        text.encode()
        return {"json": loads(text)}
    except ValueError:
        return text


def body_text(body: Json) -> str:
    _, content = unwrap(body)
    return content if isinstance(content, str) else dumps(content)


def header_map(pairs: Iterable[tuple[str, Json]], body_length: int | None = None) -> dict[str, Json]:
    """Headers as a capture holds them. A `Content-Length` equal to `body_length` is marked for its mask."""
    headers: dict[str, Json] = {}
    for name, value in pairs:
        name = name.lower()
        if type(value) is str and name not in headers:
            headers[name] = value
            continue
        earlier, more = headers.get(name, []), exact(value)
        repeats = earlier if isinstance(earlier, list) else [earlier]
        repeats += more if isinstance(more, list) else [more]
        headers[name] = repeats[0] if len(repeats) == 1 else repeats
    if body_length is not None and headers.get("content-length") == str(body_length):
        headers["content-length"] += " (correct)"
    return headers


def _is_header_map(headers: Mapping[str, Json]) -> bool:
    """Whether `header_map` would change nothing, as for the headers that a shipped driver gives."""
    return not headers or ({str}.issuperset(map(type, headers.values())) and "".join(headers).islower())


State = Literal["PASS", "SKIP", "FAIL"]  # as a recording's ledger says it: the cell ran, could not run, or broke


class Outcome(NamedTuple):
    """One run of one cell."""

    id: str
    state: State
    reason: str = ""
    detail: str = ""
    capture: Capture | None = None
    remarks: tuple[Remark, ...] = ()

    @property
    def broke(self) -> bool:
        """A missed `expect` is not a break in itself: it condemns a golden, and a candidate is just compared."""
        return self.state == "FAIL" and self.reason != MISSED_EXPECT


BROKEN = "broken"
MISSED_EXPECT = "missed-expect"
# Keys of `measured` in a raw capture that was made fit to commit; see `normalize.stand_ins`.
STAND_INS = "stand_ins"
WITHHELD = "withheld"
