"""The journal: every candidate that was proposed, what became of it, and the verdict.

It holds no clock and no scratch path, so one seed gives one journal. It is replaced whole, never left half written.
"""

import hashlib
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from shadow_oracle.disk import replace_file
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode

FORMAT = 1
KIND = "shadow-judge-journal"
LARGEST_BYTES = 1024 * limits.MIB
_ALWAYS_SAVED = 500  # candidates

SOUND, UNDETERMINED, UNSOUND, ERROR = VERDICTS = ("SOUND", "UNDETERMINED", "UNSOUND", "ERROR")  # by exit code
PROVER, REFUTER = "prover", "refuter"
SETTLES = {PROVER: SOUND, REFUTER: UNSOUND}
ACCEPTED, BUILD_FAILED, PATCH_REJECTED, DUPLICATE, NOT_TRIED, REQUEST_FAILED = STATUSES = (
    "accepted", "build_failed", "patch_rejected", "duplicate", "not_tried", "request_failed",
)  # fmt: skip


def digest(artifact: str) -> str:
    return hashlib.sha256(encode(artifact)).hexdigest()


class Candidate(NamedTuple):
    status: str
    artifact: str = ""
    output: str = ""  # the checker's, or why it never reached the checker


class Round(NamedTuple):
    role: str
    step: str  # sample; or, built in: enumerate, boundaries, shrink
    candidates: list[Candidate]  # in sampling order

    @property
    def accepted_index(self) -> int | None:
        return next((n for n, candidate in enumerate(self.candidates) if candidate.status == ACCEPTED), None)


class Journal:
    def __init__(self, path: str, setup: dict[str, Json]) -> None:
        self.path = path
        self.setup = setup  # what was judged, and how
        self.rounds: list[Round] = []
        self.verdict: str | None = None  # until the run ends
        self.notes: list[str] = []
        self.has_samplers = False
        self._next_save = 0.0

    def accepted(self) -> tuple[str, Candidate] | None:
        """The role and the artifact that settle the claim. Shrinking accepts several, and the last is the smallest."""
        for each in reversed(self.rounds):
            if each.accepted_index is not None:
                return each.role, each.candidates[each.accepted_index]
        return None

    def as_json(self) -> dict[str, Json]:
        settled = self.accepted()
        rounds = [
            {
                "role": each.role,
                "step": each.step,
                "accepted_index": each.accepted_index,
                "candidates": [
                    {"index": n, **candidate._asdict(), "sha256": digest(candidate.artifact)}
                    for n, candidate in enumerate(each.candidates)
                ],
            }
            for each in self.rounds
        ]
        outcome = {"verdict": self.verdict, "artifact": settled[1].artifact if settled else None, "notes": self.notes}
        return {"format": FORMAT, "kind": KIND, **self.setup, **outcome, "rounds": rounds}

    def save(self) -> None:
        started = time.monotonic()
        replace_file(self.path, exactjson.to_bytes(exactjson.pretty(self.as_json()) + "\n"))
        self._next_save = started + 20 * (time.monotonic() - started)

    def checkpoint(self) -> None:
        """Saves what a sampler gave, which may have been costly. The rest may wait, so that saving takes at most
        a twentieth of the run's time."""
        is_small = len(self.rounds) * len(self.rounds[-1].candidates) <= _ALWAYS_SAVED
        if (self.has_samplers and is_small) or time.monotonic() >= self._next_save:
            self.save()


def check_replaceable(path: str) -> None:
    """A new journal takes the place of an old one, and of nothing else."""
    if not os.path.exists(path):
        return
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(4096)
        if not start.strip() or f'"{KIND}"'.encode() in start:
            return
    raise ShadowError(f"{path} exists and is not a journal; give --journal another path")


def load(path: str) -> Journal:
    """Refuses a journal that contradicts itself. Whether it is true is for the checker to say."""

    def refuse(why: str) -> ShadowError:
        return ShadowError(f"{path}: {why}; run `shadow judge` on the spec again")

    def field(holder: Json, key: str, kind: type, default: Any = ...) -> Any:
        if not isinstance(holder, dict):
            raise refuse("not a journal of `shadow judge`")
        value = holder.get(key)
        if value is None and default is not ...:
            return default
        if type(value) is not kind:
            raise refuse(f'the journal\'s "{key}" is missing or of the wrong type')
        return value

    if os.path.getsize(path) > LARGEST_BYTES:
        raise refuse(f"larger than {LARGEST_BYTES >> 20} MiB")
    with open(path, "rb") as file:
        try:
            stored = exactjson.loads(file.read().decode("utf-8-sig"))
        except ValueError as problem:
            raise refuse(f"not valid JSON ({problem})") from None
    if field(stored, "kind", str, KIND) != KIND or "rounds" not in stored:
        raise refuse("not a journal of `shadow judge`")
    if field(stored, "format", int, FORMAT) != FORMAT:
        raise ShadowError(f"{path}: a journal of format {stored['format']}; upgrade shadow-oracle to read it")
    setup = {key: field(stored, key, str) for key in ("statement", "claim_sha256", "spec")}
    setup.update({key: field(stored, key, str, None) for key in ("directory", "data", "product_root")})
    for side in ("golden", "candidate"):
        binary = field(stored, side, dict, None)
        setup[side] = binary and {key: field(binary, key, str) for key in ("binary", "sha256")}
    setup["strict"] = stored.get("strict") is not False  # before this key, the register never applied
    journal = Journal(path, setup)
    journal.rounds = [_round(each, field, refuse) for each in field(stored, "rounds", list)]
    journal.verdict = field(stored, "verdict", str, None)
    journal.notes = list(map(str, field(stored, "notes", list, [])))
    settled = journal.accepted()
    follows = (SETTLES[settled[0]],) if settled else (UNDETERMINED,)
    if journal.verdict not in (*follows, ERROR, None):
        raise refuse(f"the journal says {journal.verdict}, which does not follow from its candidates")
    if field(stored, "artifact", str, None) not in (None, settled and settled[1].artifact):
        raise refuse("the journal's artifact is not that of its accepted candidate")
    return journal


def _round(stored: Json, field: Callable[..., Any], refuse: Callable[[str], ShadowError]) -> Round:
    each = Round(field(stored, "role", str), field(stored, "step", str, "sample"), [])
    for item in field(stored, "candidates", list, []):
        texts = (field(item, key, str, "") for key in ("artifact", "output"))
        candidate = Candidate(field(item, "status", str, NOT_TRIED), *texts)
        if candidate.status not in STATUSES or field(item, "index", int, None) not in (None, len(each.candidates)):
            raise refuse("a candidate in the journal has an unknown status, or is out of its place")
        if field(item, "sha256", str, None) not in (None, digest(candidate.artifact)):
            raise refuse("a candidate in the journal does not match its sha256")
        each.candidates.append(candidate)
    if each.role not in SETTLES or stored.get("accepted_index", each.accepted_index) != each.accepted_index:
        raise refuse("a round in the journal has an unknown role, or the wrong accepted_index")
    return each
