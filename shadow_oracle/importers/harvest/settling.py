"""Makes each flow stand alone, by running it on a fresh boot and widening it until it does what it did in the suite.

Linking sees only what shows in the traffic. A test may also rest on an earlier one in ways that do not show, such as a
count of all orders. So the flows that fail alone are tried again with more of the suite's writes before them: first
those to the same collection, then all writes, and then every request.

The last of these is in fact tried first. A request that fails even there rests on something that did not go through
HTTP, such as a row that the test put in the database. It is left out, with the requests that need a value from it, so
that it does not take the rest of its flow along. A request whose status holds there, and which gives others a value or
changes something, stays.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.gate.cellrun import secrets_of
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.flows import names
from shadow_oracle.importers.flows.drafting import Steps, draft_flow
from shadow_oracle.importers.flows.linking import Flow, Linked
from shadow_oracle.importers.harvest import outlines
from shadow_oracle.importers.harvest.source import Job
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model.capture import Outcome
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint

_Responses = Sequence[Mapping[str, Json]] | str  # of one run, or why it broke
_MOST_TRIMMINGS = 3


class Mismatch(NamedTuple):
    why: str
    in_body_only: bool = False


class Settled(NamedTuple):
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
        self._excused: set[int] = set()
        self._erratic: set[int] = set()
        self._givers = {link.giver for links in linked.links for link in links}

    def settle(self) -> Settled:
        requests = self._linked.requests
        failing = self._keep_those_that_hold(self._linked.flows())
        if failing:
            self._leave_out_the_hopeless(failing)
            failing = self._keep_those_that_hold(filter(None, map(self._trimmed, failing)))
        writes = [number for number, request in enumerate(requests) if request.wrote]
        by_collection: dict[str, list[Flow]] = defaultdict(list)
        for flow, mismatches in failing.items():
            by_collection[names.collection(requests[min(mismatches)].path)].append(flow)
        widened = {
            self._widened(flows, [write for write in writes if names.collection(requests[write].path) == name]): flows
            for name, flows in by_collection.items()
        }
        remaining = [flow for wide in self._keep_those_that_hold(widened) for flow in widened[wide]]
        for earlier in (writes, range(len(requests))):
            if remaining and not self._keep_those_that_hold([self._widened(remaining, earlier)]):
                remaining = []
        for flow in remaining:
            first = min(failing[flow])
            why = f"its flow fails alone at {' '.join(requests[first].route)}: {failing[flow][first].why}"
            self._left_out.update(dict.fromkeys(flow, why))
        covered = {number for flow in self._kept for number in flow}
        left_out = {number: why for number, why in sorted(self._left_out.items()) if number not in covered}
        return Settled(self._kept, left_out, sorted(self._excused & covered), frozenset(self._erratic))

    def _widened(self, flows: Sequence[Flow], earlier: Iterable[int]) -> Flow:
        own = [number for flow in flows for number in flow]
        last = max(own)
        return self._trimmed(self._linked.with_givers([*own, *(number for number in earlier if number < last)]))

    def _trimmed(self, flow: Flow) -> Flow:
        for number in flow:
            if lost := [link.giver for link in self._linked.links[number] if link.giver in self._left_out]:
                giver = " ".join(self._linked.requests[lost[0]].route)
                self._left_out.setdefault(number, f"it needs a value from {giver}, which is left out")
        return tuple(number for number in flow if number not in self._left_out)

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
            for number, mismatch in mismatches.items():
                if mismatch.in_body_only and (number in self._givers or requests[number].wrote):
                    self._excused.add(number)
                elif not any(link.giver in self._left_out for link in self._linked.links[number]):
                    self._left_out[number] = f"even after all the requests before it, {mismatch.why}"
                self._trimmed((number,))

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
            seen = dict(self._linked.requests[number].response or {})
            why = outlines.difference(secrets.scrub(seen) if secrets else seen, first, second)
            is_spare = number not in self._givers and self._linked.requests[number].is_read
            if is_spare and outlines.difference(first, second, second):
                self._erratic.add(number)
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


def _responses(cell: Cell, outcome: Outcome) -> tuple[str, _Responses]:
    return cell.id, outcome.capture.body["events"] if outcome.capture else outcome.detail or outcome.reason
