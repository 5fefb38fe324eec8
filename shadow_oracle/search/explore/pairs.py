"""Runs an input on both binaries, one right after the other in the same worker, and says what came of it.

Only a small `Trial` goes back to the parent. Work is handed out in batches whose results come back in order, so the
search does the same whatever the number of workers.
"""

import importlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple, TypeVar

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.differ import compare
from shadow_oracle.compare.edits import Echoes
from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.gate import remote, runner
from shadow_oracle.gate.cellrun import Runner, normalized
from shadow_oracle.model import exactjson, limits, placeholders, remarks
from shadow_oracle.model.capture import Capture, Outcome, body_text, unwrap
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import Broken, ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.invocation import Invocation, invocation
from shadow_oracle.model.register import Entry
from shadow_oracle.model.text import fingerprint
from shadow_oracle.sandbox import pool, process
from shadow_oracle.search.explore import signs, texts
from shadow_oracle.search.explore.cases import DATA, Case, Origin, definition
from shadow_oracle.search.explore.manual import quoted_words
from shadow_oracle.search.explore.noise import Noise
from shadow_oracle.search.explore.reuse import ReusedScratch
from shadow_oracle.search.explore.signs import Sign
from shadow_oracle.search.forgiveness import Forgiveness, describes_a_change

Task = TypeVar("Task")
Result = TypeVar("Result")

FAMILY = "explored"
FIRST_TIMEOUT = 20.0  # until it is known how long a run takes
_LONGEST_REUSED = 2000
_BLOCKED = re.compile(r"Read-only file system|Network is unreachable")
_FLOODED = f"it wrote more than {limits.STORED_BYTES // limits.MIB} MiB"
_PAST_A_LIMIT = {"SIGXFSZ": "it wrote a file past the limit of its size", "SIGXCPU": "it timed out on the CPU's limit"}


class Trial(NamedTuple):
    case: Case
    why_not: str = ""  # it could not be compared
    signs: tuple[Sign, ...] = ()
    status: Json = None  # the golden's
    is_taken: bool = False  # by the golden
    is_taken_by_either: bool = False
    behaviour: str = ""  # the same for inputs to which both binaries did much the same
    output: str = ""  # a digest of the golden's
    said: tuple[str, ...] = ()  # names and links in the golden's answer, and the words that its error quotes
    runs: int = 1  # of each side
    seconds: float = 0.0
    noise: Noise | None = None  # what was learned, if it was seen to vary
    is_blocked: bool = False  # by the confinement
    printed: str = ""  # the golden's own stdout, if that is short and the candidate printed the same
    is_large: bool = False  # the golden wrote more than is stored
    both_seconds: float = 0.0
    error: str = ""  # with which the golden refused it

    @property
    def has_hung(self) -> bool:
        """On either side. A file takes about as long to reach its limit, and which comes first must not matter."""
        is_goldens = any(why in self.why_not for why in ("timed out", *_PAST_A_LIMIT.values()))
        return is_goldens or any(sign.is_hang for sign in self.signs)

    @property
    def has_flooded(self) -> bool:
        return _FLOODED in self.why_not


class Pair(NamedTuple):
    """Normalized."""

    cell: Cell
    golden: Outcome
    candidate: Outcome | None  # not run, since the golden gave nothing
    seconds: float
    printed: Json = None  # the golden's body as it came


class Pairs:
    def __init__(self, product: Product, golden: Binary, candidate: Binary, jobs: int | None) -> None:
        self.product, self.jobs = product, jobs or pool.usable_cores()
        self.origins: list[Origin] = []
        self.timeouts: dict[int, float] = {}  # by origin
        # The ids of origins with a short output. A flood from an input that grew out of one is cut off.
        self.terse = {f"{FAMILY}|"}
        self.noise = Noise()
        self._runners = _runner(product, golden), _runner(product, candidate)
        self._reader = CellReader(product.settings)
        self._forgiveness = Forgiveness(product, golden.version, lambda cells: self._captures(candidate, cells))
        self._entries: dict[int, tuple[list[Entry], list[Entry]]] = {}

    def _captures(self, binary: Binary, cells: Sequence[Cell]) -> dict[str, Capture | None]:
        def capture(cell: Cell, outcome: Outcome) -> tuple[str, Capture | None]:
            return cell.id, outcome.capture and normalized(self.product, cell, outcome.capture)

        return dict(runner.run_cells(self.product, binary, cells, self.jobs, capture)) if cells else {}

    def add(self, origin: Origin) -> None:
        """An entry speaks for the cell that it names. Only one that describes a change covers what grows from it."""
        own, anywhere = self.entries_of(origin.cell), self.entries_of(None)
        general = [*anywhere, *(entry for entry in own if describes_a_change(entry) and entry.change is None)]
        self._entries[len(self.origins)] = own, [entry for entry in general if entry.change is None]
        self.origins.append(origin)

    def entries_of(self, cell: Cell | None) -> list[Entry]:
        return self._forgiveness.entries(cell.id if cell else f"{FAMILY}|") if self.product.register.entries else []

    def each(
        self, tasks: Sequence[Task], work: Callable[[Task], Result], deadline: float | None = None
    ) -> Iterator[tuple[Task, Result]]:
        """In order. A task is left out if its worker died, or if it had not begun by the deadline."""

        def in_worker(number: int) -> Iterator[tuple[int, Result]]:
            if deadline is None or time.monotonic() < deadline:
                yield number, work(tasks[number])

        with closing(pool.Pool(len(tasks), in_worker, lambda *_: ()).run(self.jobs)) as results:
            done = dict(results)
        return ((task, done[number]) for number, task in enumerate(tasks) if number in done)

    def cell(self, case: Case, patience: float = 1) -> Cell:
        """It goes by its origin's id, and so is in the scope of the same rules."""
        origin = self.origins[case.origin]
        written = {"id": f"{FAMILY}|", **definition(case, origin)}
        cell = self._reader.read(nodes.from_value(written, "an invented cell"), {})
        info = (origin.cell.info if origin.cell else cell.info)._replace(unit="")
        timeout = min(cell.timeout, patience * self.timeouts.get(case.origin, FIRST_TIMEOUT))
        return cell._replace(info=info, timeout=timeout, shares_boot=False)

    def warm_up(self, case: Case) -> None:
        """Workers last for one batch, and each would import the same modules and compile the same rules."""
        importlib.import_module("shadow_oracle.observe.contents")
        with suppress(ShadowError):
            cell = self.cell(case)
            capture = normalized(self.product, cell, Capture(status=1, body="a\n", effects={"stderr": "b: c\n"}))
            _behaviour(capture, case, invocation(cell, "BIN"))

    def run(self, cell: Cell, candidate_first: bool = False) -> Pair:
        """In a worker."""
        new = self._outcomes(1, [cell])[0] if candidate_first else None
        started = time.monotonic()
        process.guard_output = _cut_off if cell.id in self.terse else None
        try:
            [old] = self._outcomes(0, [cell])
        finally:
            process.guard_output = None
        seconds = time.monotonic() - started
        if old.capture is not None and (why := _PAST_A_LIMIT.get(str(old.capture.status))):
            old = old._replace(capture=None, detail=why)
        return self._pair(cell, old, new or (self._outcomes(1, [cell])[0] if old.capture else None), seconds)

    def run_on_one_boot(self, cells: Sequence[Cell]) -> list[Pair]:
        """Far faster for a server. What one request leaves behind may show in the next, so a difference needs `run`."""
        sharing = [cell._replace(shares_boot=True) for cell in cells]
        ran = zip(cells, self._outcomes(0, sharing), self._outcomes(1, sharing), strict=True)
        return [self._pair(*each, 0.0) for each in ran]

    def _outcomes(self, side: int, cells: Sequence[Cell]) -> list[Outcome]:
        return [outcome for _, outcome in self._runners[side].run_unit(cells)]

    def _pair(self, cell: Cell, old: Outcome, new: Outcome | None, seconds: float) -> Pair:
        """Most pairs are alike as they come, and are normalized once."""
        golden = old.capture and normalized(self.product, cell, old.capture)
        if new is not None and new.capture is not None:
            is_alike = old.capture is not None and exactjson.same(old.capture.classes(), new.capture.classes())
            new = new._replace(capture=golden if is_alike else normalized(self.product, cell, new.capture))
        return Pair(cell, old._replace(capture=golden), new, seconds, old.capture and old.capture.body)

    def trial(self, case: Case, noise: Noise, patience: float = 1) -> tuple[Trial, Pair | None]:
        try:
            cell = self.cell(case, patience)
        except ShadowError as problem:
            return Trial(case, f"it makes no valid cell: {problem}", runs=0), None
        started = time.monotonic()
        pair = self.run(cell)
        seconds = time.monotonic() - started
        return self.judged(case, pair, noise)._replace(both_seconds=seconds), pair

    def judged(self, case: Case, pair: Pair, noise: Noise) -> Trial:
        golden, candidate = pair.golden.capture, pair.candidate and pair.candidate.capture
        if golden is None or pair.candidate is None:
            return Trial(case, f"the golden gave no result: {pair.golden.detail}", seconds=pair.seconds)
        if why := remarks.texts([pair.golden], remarks.Kind.BYPASS):
            return Trial(case, why[0], seconds=pair.seconds)
        is_taken = _is_taken(golden)
        is_same = candidate is golden or bool(candidate and exactjson.same(golden.classes(), candidate.classes()))
        given = invocation(pair.cell, "BIN") if golden.status != 0 or not is_same else None
        sides = [golden] if is_same or candidate is None else [golden, candidate]
        errors = [text for each in sides if isinstance(text := each.effects.get("stderr"), str)]
        streams = pair.printed, golden.effects.get("stderr")
        return Trial(
            case,
            signs=() if is_same or given is None else tuple(self._signs(case, pair, given, noise)),
            status=golden.status,
            is_taken=is_taken,
            is_taken_by_either=is_taken or (not is_same and candidate is not None and _is_taken(candidate)),
            behaviour=" ".join(_behaviour(each, case, given) for each in sides),
            output=fingerprint([golden.status, golden.body, golden.effects.get("files")]),
            said=_said(golden, self.origins[case.origin].is_request),
            seconds=pair.seconds,
            is_blocked=any(map(_BLOCKED.search, errors)),
            printed=_as_input(pair.printed) if candidate is golden and is_taken else "",
            error="" if is_taken else signs.message_of(golden),
            is_large=any(isinstance(each, dict) and "$sha256" in each for each in streams),
        )

    def _signs(self, case: Case, pair: Pair, given: Invocation, noise: Noise) -> list[Sign]:
        assert pair.golden.capture is not None and pair.candidate is not None
        golden, candidate = pair.golden.capture, pair.candidate.capture
        if candidate is None:
            return [signs.broken(pair.candidate.detail)]
        own, general = self._entries[case.origin]
        result = judge_cell(pair.cell.info, golden, candidate, general)
        left = [each for each in noise.left_of(result.differences) if not each.forgiven_by]
        found = signs.signs_of(left, given, golden, candidate)
        if own and case == self.origins[case.origin].case:
            reviewed = judge_cell(pair.cell.info, golden, candidate, own).differences
            still_open = {each.fingerprint for each in reviewed if not each.forgiven_by}
            found = [sign._replace(is_forgiven=still_open.isdisjoint(sign.fingerprints)) for sign in found]
        return found

    def steady(self, trial: Trial, pair: Pair, times: int, noise: Noise) -> Trial:
        """Runs it again, and keeps the signs that come with the very same values each time."""
        learned, pairs, has_varied = Noise(), [pair], False
        kept = trial.signs
        while kept and len(pairs) <= times:
            # A side that used its folder again would steadily show that folder's inode and times.
            for each in self._runners:
                each.scratch.forget_spare()
            # Whatever alternates from one process to the next would look steady if the order never changed.
            pairs.append(again := self.run(pair.cell, candidate_first=len(pairs) % 2 == 1))
            for side in ("golden", "candidate"):
                first, second = (getattr(each, side) and getattr(each, side).capture for each in (pair, again))
                if first and second and not exactjson.same(first.classes(), second.classes()):
                    has_varied = True
                    learned.learn(side, compare(first, second).differences)
            views = [
                self.judged(trial.case, each, noise.joined(learned)) for each in pairs[-1 - len(pairs) * has_varied :]
            ]
            kept = views[0].signs if has_varied else kept
            for view in views:
                kept = tuple(sign for sign in kept if any(sign.exact == other.exact for other in view.signs))
        has_varied = has_varied or len(kept) < len(trial.signs)
        return trial._replace(signs=kept, runs=trial.runs + len(pairs) - 1, noise=learned if has_varied else None)

    def wavering(self, trial: Trial, pair: Pair, times: int) -> Trial:
        """Keeps the signs if the golden gives one result that many more times, and the candidate mostly another."""
        first, agreed = pair.golden.capture, 0
        for count in range(1, times + 1):
            again = self.run(pair.cell, candidate_first=count % 2 == 1)
            golden, candidate = again.golden.capture, again.candidate and again.candidate.capture
            is_steady = first is not None and golden is not None and exactjson.same(first.classes(), golden.classes())
            agreed += not golden or not candidate or exactjson.same(golden.classes(), candidate.classes())
            if not is_steady or 2 * agreed > times:
                return trial._replace(signs=(), runs=trial.runs + count)
        marked = tuple(sign._replace(wavers=True) for sign in trial.signs if sign.rank is not signs.Rank.WORDING)
        return trial._replace(signs=marked, runs=trial.runs + times)


def _runner(product: Product, side: Binary) -> Runner:
    if side.url is not None:
        product = product._replace(settings=remote.settings_at_url(product.settings, side.url)[1])
    made = Runner(product, side)
    made.scratch.remove()
    made.scratch = ReusedScratch(side, product.settings)
    return made


def _cut_off(sink: process.Sink) -> process.Sink:
    """A golden that writes without end is known by its bytes, long before its time is up and on any machine alike."""
    size = 0

    def write(chunk: bytes) -> None:
        nonlocal size
        if (size := size + len(chunk)) > limits.STORED_BYTES:
            raise Broken(_FLOODED)
        sink(chunk)

    return write


def _as_input(body: Json) -> str:
    return placeholders.escape(body) if isinstance(body, str) and len(body) < _LONGEST_REUSED else ""


def _is_taken(capture: Capture) -> bool:
    return not signs.is_refusal(capture.status) or capture.reports_findings


def _behaviour(capture: Capture, case: Case, given: Invocation | None) -> str:
    """The status, the kind of error and the form of the output, but none of the values."""
    if given is not None and not _is_taken(capture):
        words = re.findall(r"[^\W\d]{3,}", Echoes(given).without(Echoes(given).message(signs.message_of(capture))))
        return f"{capture.status} {words[:8]}"
    text = body_text(capture.body)
    lines = text.count("\n")
    data = "".join(part.values[0] for part in case.parts if part.role in DATA)
    lines_given = data.count("\n")
    # Most programs repeat their input, so only the signs that they add tell what they did.
    signs_used = "".join(sorted(set(re.findall(r"[^\w\s]|[\t\r]", text[:400], re.ASCII)).difference(data)))[:4]
    first = "" if text[:1] == data[:1] else re.sub(r"\d", "0", re.sub(r"[^\W\d]", "a", text[:1]))
    extras = sorted(name for name, value in capture.effects.items() if value)
    amount = (lines > lines_given) - (lines < lines_given)
    return f"{capture.status} {first} {signs_used} {min(lines, 2)} {amount} {extras} {sorted(capture.headers)}"


def _said(capture: Capture, is_answer: bool) -> tuple[str, ...]:
    if not is_answer:
        stderr = capture.effects.get("stderr")
        words = quoted_words(stderr[:2000]) if isinstance(stderr, str) else ()
        return tuple(word for word in words if not re.search(r"<[A-Z]", word))  # a mask is no word of the program's
    text = body_text(capture.body)[:5000]
    links = re.findall(r"""(?<=["' ])/[\w/.?=&%-]*""", f"{text} {capture.headers.get('location', '')}")
    is_json = unwrap(capture.body)[0] == "json"
    names = [span.key for span in texts.json_spans(text) if span.key] if is_json else []
    fields = re.findall(r"""\bname=["'](\w+)""", text)
    return tuple(dict.fromkeys([*links, *names, *fields, *quoted_words(text if is_json else "")]))[:60]
