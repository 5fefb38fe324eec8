"""Holds each draft to its origin: alone on the golden, it must do what was seen in the suite, noise aside.

Most drafts do exactly that, and cost a few runs. One that differs from its origin or from itself, or that prints a
time, goes through `learn`. It is kept if the learned rules steady it and also make it agree with its origin, and those
rules are stored with it. So a mask is only ever proposed for what varies between runs of the draft itself, and never
to hide a difference from the suite.
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.cells import CellReader
from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.gate.cellrun import normalized
from shadow_oracle.gate.runner import run_cells
from shadow_oracle.importers.drafts import Draft
from shadow_oracle.importers.harvest.source import Job, LeftOut, Sighting
from shadow_oracle.learn import learning
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Learned, disagreement, in_order
from shadow_oracle.learn.lines import Reader
from shadow_oracle.learn.stored import read_learned
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.capture import Capture, Outcome
from shadow_oracle.model.cell import Cell, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import fingerprint

_LEAST_RUNS, _MOST_RUNS = 2, 8
# Runs past the least are made only while all of them have taken less than this, or than this share of the time so far.
_CHEAP_SECONDS, _CHEAP_SHARE = 4.0, 0.25
_CLOCK_SECONDS = 1.05


class Kept(NamedTuple):
    written: dict[str, Json]
    cell: Cell
    rules: Sequence[Learned] = ()


class _Pending(NamedTuple):
    """A sighting with no cell so far."""

    sighting: Sighting
    drafts: Iterator[Draft]  # those not yet tried
    failure: tuple[str, str] | None = None  # of its plainest draft: the id, and the reason


class _Trial(NamedTuple):
    pending: _Pending
    written: dict[str, Json]
    cell: Cell


class Checker:
    def __init__(self, job: Job, started: float) -> None:
        self._job, self._started = job, started
        self._reader = CellReader(job.product.settings)
        self.kept: dict[str, Kept] = {}
        self._left_out: dict[str, LeftOut] = {}

    @property
    def left_out(self) -> list[LeftOut]:
        return list(self._left_out.values())

    def check(self, sightings: Sequence[Sighting]) -> None:
        pending = [_Pending(sighting, iter(sighting.drafts)) for sighting in sightings]
        while pending:
            taken = {cell_id: fingerprint(_without_id(kept.written), 32) for cell_id, kept in self.kept.items()}
            trials = [trial for each in pending if (trial := self._next_trial(each, taken))]
            pending = []
            for trial, why, is_erratic in self._failures(trials):
                sighting, _, failure = trial.pending
                key = failure[0] if failure else trial.cell.id
                if is_erratic and sighting.only_adds:
                    self._left_out.setdefault(key, LeftOut(sighting.label, why))
                else:
                    pending.append(trial.pending._replace(failure=failure or (key, why + sighting.hint)))

    def _next_trial(self, pending: _Pending, taken: dict[str, str]) -> _Trial | None:
        sighting, drafts, failure = pending
        try:
            while (draft := next(drafts, None)) is None and (fuller := sighting.otherwise()) is not None:
                sighting, drafts = fuller, iter(fuller.drafts)
            if draft is not None:
                written = {"id": placeholders.escape(_id(sighting, draft, taken)), **draft.content}
                cell = self._reader.read(nodes.from_value(written, "its cell"), {})
                return _Trial(_Pending(sighting, drafts, failure), written, cell)
        except ShadowError as problem:
            failure = failure or (f"{sighting.label} {sighting.identity}", str(problem))
        key, reason = failure or (sighting.label, "no cell can be written for it")
        self._left_out.setdefault(key, LeftOut(sighting.label, reason))
        return None

    def _product(self, cells: Sequence[Cell]) -> Product:
        """Without the learned rules, which may have been made for other cells."""
        product = self._job.product
        relearned = {scoped.learned.rule.id for scoped in read_learned(product).rules}
        own = tuple(rule for rule in product.rules.own if rule.id not in relearned)
        return product._replace(cells=tuple(cells), rules=product.rules._replace(own=own, unstable={}))

    def _failures(self, trials: Sequence[_Trial]) -> Iterator[tuple[_Trial, str, bool]]:
        """Each with the reason, and whether it varied or broke."""
        if not trials:
            return
        # Each draft has to stand alone, so none shares a boot with another.
        cells = {t.cell.id: t.cell._replace(shares_boot=False, info=t.cell.info._replace(unit="")) for t in trials}
        product = self._product(list(cells.values()))
        # A draft that has done two different things, in the suite or here, may now agree with its origin by chance.
        counts = Counter(filter(None, (trial.pending.sighting.identity for trial in trials)))
        doubted = {t.cell.id for t in trials if t.pending.failure or counts[t.pending.sighting.identity or ""] > 1}
        firsts, noisy = self._runs(product, doubted)
        proposals = self._learn(product, [cell for cell in product.cells if cell.id in noisy])
        for trial in trials:
            first, rules = firsts[trial.cell.id], proposals.get(trial.cell.id, ())
            if first.state != "PASS" or first.capture is None:
                yield trial, f"alone, {first.detail or first.reason}", first.broke
            elif isinstance(rules, str):
                yield trial, f"it varies from run to run in a way that no rule can mask: {rules}", True
            elif noisy.get(trial.cell.id) and not rules:
                yield trial, "it varies from run to run, but too seldom for a rule to be learned", True
            elif difference := self._difference(product, trial, first.capture, rules):
                yield trial, f"alone, it does something else: {difference}", False
            else:
                self.kept.setdefault(trial.cell.id, Kept(trial.written, trial.cell, rules))

    def _runs(self, product: Product, doubted: set[str]) -> tuple[dict[str, Outcome], dict[str, bool]]:
        """Each cell's first outcome; and for each that may be noisy, whether it was seen to vary.

        The `doubted` get the most runs, however long those take.
        """
        options = self._job.options
        firsts: dict[str, Outcome] = {}
        digests: dict[str, str] = {}
        noisy: dict[str, bool] = {}
        clock = Reader(Window(int(self._started), int(time.time())), "")

        def digested(cell: Cell, outcome: Outcome) -> tuple[Outcome, str, bool]:
            values = normalized(product, cell, outcome.capture).classes() if outcome.capture else None
            if cell.id in firsts:
                return outcome._replace(capture=None), fingerprint([outcome.state, values], 32), False
            return outcome, fingerprint([outcome.state, values], 32), _shows_a_time(clock, values)

        cells, began = list(product.cells), time.monotonic()
        first_ended, cheap = began, max(_CHEAP_SECONDS, _CHEAP_SHARE * (time.time() - self._started))
        for run in range(1, _MOST_RUNS + 1):
            is_last = run == _MOST_RUNS or (run >= _LEAST_RUNS and time.monotonic() - began > cheap)
            if is_last and cells:  # or a clock in whole seconds could look steady
                time.sleep(max(0.0, first_ended + _CLOCK_SECONDS - time.monotonic()))
            with closing(run_cells(product, self._job.binary, cells, options.jobs, digested)) as results:
                for done, (outcome, digest, shows_a_time) in enumerate(results, 1):
                    firsts.setdefault(outcome.id, outcome)
                    if (varied := digests.setdefault(outcome.id, digest) != digest) or shows_a_time:
                        noisy[outcome.id] = varied
                    if options.progress:
                        options.progress(f"checking the cells, run {run}", done, len(cells))
            if run == 1:
                first_ended = time.monotonic()
            cells = [cell for cell in cells if cell.id not in noisy and firsts[cell.id].state == "PASS"]
            cells = [cell for cell in cells if cell.id in doubted] if is_last else cells
            if not cells:
                break
        return firsts, {cell_id: varied for cell_id, varied in noisy.items() if firsts[cell_id].state == "PASS"}

    def _learn(self, product: Product, cells: Sequence[Cell]) -> Mapping[str, learning.Proposal]:
        if not cells:
            return {}
        options = self._job.options
        whole = self._job.product._replace(cells=product.cells)
        lesson = learning.learn(whole, [self._job.binary], cells, jobs=options.jobs, progress=options.progress)
        return {**lesson.found, **lesson.broken, **lesson.unrunnable, **lesson.gaps}

    def _difference(self, product: Product, trial: _Trial, run: Capture, learned: Sequence[Learned]) -> str | None:
        sighting, secrets = trial.pending.sighting, secrets_of(product.settings)
        origin = secrets.scrub_capture(sighting.origin) if secrets else sighting.origin
        own = (*product.rules.own, *(one.rule for one in in_order(learned)))
        product = product._replace(rules=product.rules._replace(own=own))
        return disagreement([normalized(product, trial.cell, sighting.comparable(each)) for each in (origin, run)])


def _without_id(written: Mapping[str, Json]) -> Json:
    return {key: value for key, value in written.items() if key != "id"}


def _id(sighting: Sighting, draft: Draft, taken: dict[str, str]) -> str:
    """It comes from what the cell does, and not from the order of the calls. `taken` holds each id's content."""
    content = fingerprint(draft.content, 32)
    digest = content if sighting.identity is None else fingerprint(sighting.identity, 32)
    plain = cell_id = f"{draft.family}|{draft.name}-{digest[:6]}"
    count = 1
    while taken.setdefault(cell_id, content) != content:
        count += 1
        cell_id = f"{plain}-{count}"
    return cell_id


def _shows_a_time(clock: Reader, values: Json) -> bool:
    """Today's date reads the same in every run, and differs tomorrow."""
    return any(clock.may_presume(text) for text in exactjson.texts(values))
