"""Makes each flow stand alone, by running it on a fresh boot and widening it until it does what it did in the suite.

Linking sees only what shows in the traffic. A test may also rest on an earlier one in ways that do not show, such as a
count of all orders. So the flows that fail alone are tried again with more of the suite's writes before them: first
those to the same collection, then every request to it, then all writes, and then every request.

The last of these is in fact tried first. A request that fails even there rests on something that did not go through
HTTP, such as a row that the test put in the database. It is left out, with the requests that need a value from it, so
that it does not take the rest of its flow along. A request whose status holds there, and which gives others a value or
changes something that they may see, stays. A read that fails there may only have come too soon; see `waiting`.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.flows import names
from shadow_oracle.importers.flows.drafting import Steps, draft_flow
from shadow_oracle.importers.flows.linking import Flow, Linked
from shadow_oracle.importers.harvest import outlines, waiting
from shadow_oracle.importers.harvest.source import Job
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.importers.request import Request
from shadow_oracle.model.capture import Outcome, json_body
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint

_Responses = Sequence[Mapping[str, Json]] | str  # of one run, or why it broke
_MOST_TRIMMINGS = 4


class Mismatch(NamedTuple):
    why: str
    in_body_only: bool = False


class Settled(NamedTuple):
    linked: Linked  # in which a read that has to wait has its `until`
    flows: Sequence[Flow]
    left_out: Mapping[int, str]  # request -> why
    answer_otherwise: Sequence[int]  # requests that were kept although their body is not what the suite saw
    erratic: frozenset[int]  # reads whose very outline differs from run to run, and which no other request needs


class Settler:
    def __init__(self, job: Job, linked: Linked) -> None:
        self._job, self._linked = job, linked
        self._reader = CellReader(job.product.settings)
        self._drafter = Drafter(Redactor((), {}), job.drafter.fixtures)  # its cells are never stored
        self._runs: dict[str, list[_Responses]] = defaultdict(list)  # by cell, since flows often repeat
        self._kept: list[Flow] = []
        self._left_out: dict[int, str] = {}
        self._excused: dict[int, str] = {}  # request -> how its body differs
        self._erratic: set[int] = set()
        self._superseded: set[int] = set()  # polls, for which the last one's `until` stands
        self._givers = {link.giver for links in linked.links for link in links}
        self._polls = waiting.polls(linked.requests)

    def settle(self) -> Settled:
        requests = self._linked.requests
        failing = self._keep_those_that_hold(self._linked.flows())
        if failing:
            self._leave_out_the_hopeless(failing)
            failing = self._keep_those_that_hold(filter(None, map(self._trimmed, failing)))
        writes = [number for number, request in enumerate(requests) if request.wrote]
        remaining = list(failing)
        for earlier in (writes, range(len(requests))):
            by_collection: dict[str, list[Flow]] = defaultdict(list)
            for flow in remaining:
                by_collection[names.collection(requests[min(failing[flow])].path)].append(flow)
            widened: dict[Flow, list[Flow]] = defaultdict(list)
            for name, flows in by_collection.items():
                its_own = [number for number in earlier if names.collection(requests[number].path) == name]
                widened[self._widened(flows, its_own)] += flows
            remaining = [flow for wide in self._keep_those_that_hold(widened) for flow in widened[wide]]
        for earlier in (writes, range(len(requests))):
            if remaining and not self._keep_those_that_hold([self._widened(remaining, earlier)]):
                remaining = []
        for flow in remaining:
            first = min(failing[flow])
            why = f"its flow fails alone at {requests[first].title}: {failing[flow][first].why}"
            self._left_out.update(dict.fromkeys(flow, why))
        flows = [flow for flow in map(self._without_hollow_end, self._kept) if flow]
        covered = {number for flow in flows for number in flow}
        left_out = {number: why for number, why in sorted(self._left_out.items()) if number not in covered}
        return Settled(self._linked, flows, left_out, sorted(self._excused.keys() & covered), frozenset(self._erratic))

    def _without_hollow_end(self, flow: Flow) -> Flow:
        """A write that answers otherwise than in the suite is kept only for the sake of what follows it."""
        while flow and flow[-1] in self._excused:
            self._left_out[flow[-1]] = self._excused[flow[-1]]
            flow = flow[:-1]
        return flow

    def _widened(self, flows: Sequence[Flow], earlier: Iterable[int]) -> Flow:
        own = [number for flow in flows for number in flow]
        last = max(own)
        return self._trimmed(self._linked.with_givers([*own, *(number for number in earlier if number < last)]))

    def _trimmed(self, flow: Flow) -> Flow:
        for number in flow:
            if lost := sorted(self._linked.needs(number) & self._left_out.keys()):
                needed = self._linked.requests[lost[0]].title
                self._left_out.setdefault(number, f"it needs {needed}, which is left out")
        return tuple(number for number in flow if number not in self._left_out and number not in self._superseded)

    def _leave_out_the_hopeless(self, failing: Mapping[Flow, Mapping[int, Mismatch]]) -> None:
        requests = self._linked.requests
        broken = [flow for flow in failing if isinstance(self._runs[self._cell(flow).id][0], str)]
        for flow in broken:
            self._left_out.update({number: mismatch.why for number, mismatch in failing[flow].items()})
        for _ in range(_MOST_TRIMMINGS):
            whole = self._widened(list(failing), range(len(requests)))
            mismatches = self._mismatches([whole])[whole] if whole else {}
            if not mismatches or isinstance(self._runs[self._cell(whole).id][0], str):
                return
            waited_for = self._let_wait(whole, mismatches)
            for number, mismatch in mismatches.items():
                why = f"even after all the requests before it, {mismatch.why}"
                if number in waited_for:
                    continue
                if mismatch.in_body_only and (number in self._givers or requests[number].wrote):
                    self._excused[number] = why
                elif not self._linked.needs(number) & self._left_out.keys():
                    self._left_out[number] = why
                self._trimmed((number,))

    def _let_wait(self, whole: Flow, mismatches: Mapping[int, Mismatch]) -> set[int]:
        """Gives the requests that deserve another try."""
        responses = dict(zip(whole, self._runs[self._cell(whole).id][0], strict=True))
        requests, changed = list(self._linked.requests), set[int]()
        for polls in dict.fromkeys(self._polls[number] for number in mismatches if number in self._polls):
            if requests[polls[-1]].until or polls[0] not in responses:
                continue
            too_soon = responses[polls[0]] if len(polls) == 1 else requests[polls[0]].response
            assert isinstance(too_soon, Mapping)
            if until := waiting.until(requests, polls, too_soon):
                requests[polls[-1]] = requests[polls[-1]]._replace(until=until)
                self._superseded.update(set(polls[:-1]) - self._givers)
                changed.update(polls)
        self._linked = self._linked._replace(requests=requests)
        return changed

    def _keep_those_that_hold(self, flows: Iterable[Flow]) -> dict[Flow, dict[int, Mismatch]]:
        """Gives the others."""
        results = self._mismatches(list(flows))
        self._kept += [flow for flow, mismatches in results.items() if not mismatches]
        return {flow: mismatches for flow, mismatches in results.items() if mismatches}

    def _mismatches(self, flows: Sequence[Flow]) -> dict[Flow, dict[int, Mismatch]]:
        cells = {flow: self._cell(flow) for flow in flows}
        self._run(cells.values(), 1)
        # A second run tells noise from a real difference.
        in_doubt = [
            flow for flow in flows if any(each.in_body_only for each in self._judged(flow, cells[flow]).values())
        ]
        self._run((cells[flow] for flow in in_doubt), 2)
        return {flow: self._judged(flow, cell) for flow, cell in cells.items()}

    def _judged(self, flow: Flow, cell: Cell) -> dict[int, Mismatch]:
        run, rerun = self._runs[cell.id][0], self._runs[cell.id][-1]
        if isinstance(run, str):
            return dict.fromkeys(flow, Mismatch(f"alone, {run}"))
        secrets, found = secrets_of(self._job.product.settings), {}
        for number, first, second in zip(flow, run, run if isinstance(rerun, str) else rerun, strict=True):
            request = self._linked.requests[number]
            seen = dict(request.response or {})
            first, second = (_as_seen(request, form) for form in (first, second))
            why = outlines.difference(secrets.scrub(seen) if secrets else seen, first, second)
            is_spare = number not in self._givers and request.is_read and request.connection is None
            if is_spare and (drift := outlines.difference(first, second, second)):
                self._erratic.add(number)
                why = why or (drift if len(self._polls.get(number, ())) > 1 else None)
            in_body_only = seen["status"] == first["status"]
            if why and not (in_body_only and number in self._excused):
                found[number] = Mismatch(
                    why + (f" ({first['transport']})" if "transport" in first else ""), in_body_only
                )
        return found

    def _cell(self, flow: Flow) -> Cell:
        content = draft_flow(Steps(self._linked, flow), self._drafter, as_steps=True).content
        written = {"id": fingerprint(content, 32), "service": self._job.options.service, **content}
        cell = self._reader.read(nodes.from_value(written, "a flow"), {})
        return cell._replace(shares_boot=False, info=cell.info._replace(unit=""))

    def _run(self, cells: Iterable[Cell], times: int) -> None:
        job = self._job
        owed = list({cell.id: cell for cell in cells if len(self._runs[cell.id]) < times}.values())
        if not owed:
            return
        product = job.product._replace(cells=tuple(owed))
        with closing(run_cells(product, job.binary, owed, job.options.jobs, _responses)) as results:
            for done, (cell_id, responses) in enumerate(results, 1):
                self._runs[cell_id].append(responses)
                if job.options.progress:
                    job.options.progress("trying each flow alone", done, len(owed))


def _as_seen(request: Request, form: Mapping[str, Json]) -> Mapping[str, Json]:
    """A part of a session has the message that it waited for as its body, where that is text."""
    if not (request.continues and request.session and request.is_read and "ws" in form):
        return form
    frames = [frame for frame in form["ws"]["frames"] if frame.get("opcode") in ("text", "continuation")]
    end = next((count for count, frame in enumerate(frames, 1) if frame.get("fin", True)), 0)
    is_text = request.session.script[0].value == "text"
    return {**form, "body": json_body("".join(frame["text"] for frame in frames[:end])) if is_text else ""}


def _responses(cell: Cell, outcome: Outcome) -> tuple[str, _Responses]:
    return cell.id, outcome.capture.body["events"] if outcome.capture else outcome.detail or outcome.reason
