"""Runs one cell: its files, service and mock around its driver, and what became of it.

A cell runs in a site, which is a fresh set of directories. The runner stages the cell's files there, starts its mock
and its service, lets the observers take their first look, and calls the driver. It then adds to the driver's capture
all that happened around it. Whatever goes wrong on the way becomes the cell's outcome, and never its behaviour.
"""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial

from shadow_oracle.config.secrets import secrets_of
from shadow_oracle.disk import which
from shadow_oracle.model import expectation, limits
from shadow_oracle.model.capture import BROKEN, MISSED_EXPECT, Capture, Outcome
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import Broken, Overrun, ShadowError, Unrunnable
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.normalize.plan import plan_of
from shadow_oracle.observe import observing
from shadow_oracle.sandbox import filetree, pool
from shadow_oracle.sandbox.context import Context, inherited_environment
from shadow_oracle.sandbox.resources import refuse_exhaustion, require_space
from shadow_oracle.sandbox.site import Scratch, Site

_GRACE_SECONDS = 2.0  # lets a driver's own timeout, which knows more, speak first
_Flat = tuple[tuple[str, ...], tuple[Json, ...] | None, tuple[Remark, ...]]


def normalized(product: Product, cell: Cell, raw: Capture) -> Capture:
    """A raw capture under the cell's rules. In a worker, they are held to their time limit."""
    rules = product.rules.all_of(cell)
    # Reading has a limit of its own, since a long PDF takes more time than any regex should.
    pool.limit_time(limits.READ_SECONDS if plan_of(rules).reads else limits.RULE_SECONDS)
    try:
        return normalize(raw, rules, lambda: pool.limit_time(limits.RULE_SECONDS))
    except (ShadowError, Overrun) as problem:
        cause = str(problem) or "its rules ran past their time limit"
        raise ShadowError(f'cell "{cell.id}": {cause} (the limit is {limits.RULE_SECONDS:g} s)') from None
    finally:
        pool.limit_time(0)


class Runner:
    def __init__(self, product: Product, binary: Binary) -> None:
        self.product, self.settings, self.binary = product, product.settings, binary
        self.secrets = secrets_of(product.settings)
        self.inherited = inherited_environment(product.settings)
        self.observers = observing.observers()
        self.scratch = Scratch(binary, product.settings)
        self._last_on_boot = {cell.service: cell.id for cell in product.cells if cell.shares_boot}

    def run_unit(self, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Outcome]]:
        site = Site(self.scratch)
        try:
            for cell in cells:
                yield cell, self._outcome(cell, site)
        finally:
            site.close()

    def run_aside(self, cells: Sequence[Cell]) -> Iterator[tuple[Cell, Outcome]]:
        """`run_unit` in a worker of this worker's, so that cells that must run in order overlap with their storing."""

        def work(_: int) -> Iterator[_Flat]:
            return (_flat(outcome) for _, outcome in self.run_unit(cells))

        def lost(_: int, sent: int, why: str) -> Iterator[_Flat]:
            return (_flat(Outcome(cell.id, "FAIL", BROKEN, why)) for cell in cells[sent:])

        self.scratch.forget_spare()
        with closing(pool.Pool(1, work, lost).run(1)) as results:
            yield from zip(cells, map(_rebuilt, results), strict=True)

    def _outcome(self, cell: Cell, site: Site) -> Outcome:
        context = Context(cell, self.settings, self.binary, site, self.inherited)
        context.is_last_on_boot |= self._last_on_boot.get(cell.service) == cell.id
        context.witness.begin()
        if not cell.driver.is_shipped:
            context.witness.watch_python()
        try:
            try:
                self._check_runnable(cell)
                capture = self._readable_capture(context)
            finally:
                pool.limit_time(0)
                context.close()
                require_space(self.scratch.path)
        except Unrunnable as problem:
            return Outcome(cell.id, "SKIP", problem.reason, self._steadied(problem.detail, site))
        except Overrun:
            return Outcome(cell.id, "FAIL", BROKEN, str(context.timed_out()))
        except Broken as problem:
            return Outcome(cell.id, "FAIL", BROKEN, self._steadied(str(problem), site))
        except ShadowError:
            raise
        except (Exception, SystemExit) as problem:
            refuse_exhaustion(problem)
            return Outcome(cell.id, "FAIL", BROKEN, self._steadied(_crash(cell, problem), site))
        expect = cell.options.expect
        miss = expectation.missed(context.fill(expect) if expect else {}, capture)
        if self.secrets:
            capture = self.secrets.scrub_capture(capture)
        is_refusal = cell.driver.boots_service and cell.options.mutation is not None and not context.service.boots
        if miss is None and is_refusal and self._refuses_anyway(cell, capture):
            miss = (
                f"its mutation had no effect: the service refuses the same without it{expectation.last_words(capture)}"
            )
        # A candidate that misses `expect` is still compared, so its row too must say what ran as the golden.
        ran = (Remark(Kind.GOLDEN, (self.binary.golden or self.binary).sha256),) if cell.runs_golden else ()
        if miss is not None:
            return Outcome(cell.id, "FAIL", MISSED_EXPECT, self._steadied(miss, site), capture, ran)
        remarks = tuple(Remark(kind, self._steadied(text, site)) for kind, text in context.remarks)
        return Outcome(cell.id, "PASS", capture=capture, remarks=remarks + ran)

    def _refuses_anyway(self, cell: Cell, refusal: Capture) -> bool:
        """A service that cannot boot at all refuses each mutation too, and alike on both sides."""
        definition = {key: value for key, value in cell.definition.items() if key not in ("mutation", "expect")}
        options = cell.options._replace(mutation=None, expect={})
        [(_, unchanged)] = self.run_unit([cell._replace(definition=definition, options=options)])
        if unchanged.capture is None or unchanged.capture.status != refusal.status:
            return False
        return same(*(normalized(self.product, cell, each).classes() for each in (unchanged.capture, refusal)))

    def _check_runnable(self, cell: Cell) -> None:
        if cell.id in self.product.rules.unstable:
            raise Unrunnable("unstable", self.product.rules.unstable[cell.id])
        fixture = cell.options.needs_fixture
        if fixture is True:
            raise Unrunnable("absent-fixture", "it is marked needs_fixture")
        if fixture and not os.environ.get(fixture):
            raise Unrunnable("absent-fixture", f"the environment variable {fixture} is not set")
        for command in cell.options.needs:
            if which(command) is None:
                raise Unrunnable("missing-dependency", f"{command} is not on PATH")

    def _readable_capture(self, context: Context) -> Capture:
        if not (reads := [rule for rule in self.product.rules.of(context.cell) if rule.action == "read"]):
            return self._capture(context)
        from shadow_oracle.observe.contents import Contents

        contents = Contents(reads, context)
        return contents.made_readable(self._capture(context), self.secrets)

    def _capture(self, context: Context) -> Capture:
        cell, site = context.cell, context.site
        finishers: list[Callable[[Capture], Capture]] = []
        if cell.uses_mock:
            from shadow_oracle.config.mock import load_mock
            from shadow_oracle.sandbox import mock

            finishers.append(mock.attach(context, load_mock(self.settings)))
        service = self.settings.services.get(cell.service or "")
        files = cell.files
        if service is not None and "service files" not in site.kept:
            site.kept["service files"] = True
            files = service.files + files
        if files:
            filetree.stage(files, site.work, site.home, self.settings.data, context.fill)
        if service is None:
            ignore = [*self.settings.ignore_files, *cell.options.ignore_files]
            changed_files = filetree.watching(site.work, site.home, ignore, is_empty=not files)
        else:
            from shadow_oracle.observe.attachment import Attachment

            attached = Attachment(context, partial(self._under_rules, context))
            changed_files = attached.changed_files
            finishers.insert(0, attached.finish)
        observers = [(row, watch(context)) for row, watch in self.observers]
        if context.mock is not None:
            context.mock.begin()  # what a boot sent upstream is no cell's, or it would depend on --jobs

        context.deadline = time.monotonic() + cell.timeout
        pool.limit_time(cell.timeout + _GRACE_SECONDS)
        block = context.fill(cell.block) if cell.placeholders and not cell.driver.fills_block else cell.block
        capture = cell.driver.run(block, context)
        if not isinstance(capture, Capture):
            raise Broken(f"the {cell.driver.name} driver returned {type(capture).__name__}, not a Capture")
        if cell.driver.reference and capture.reference is None:
            raise Broken(f"the {cell.driver.name} driver declares a REFERENCE but compared nothing with it")
        pool.limit_time(0)
        for finish in finishers:
            capture = finish(capture)

        if service is None and not files:
            context.note_if_site_is_empty()
        context.changed_files = {} if context.left_site_empty else changed_files()
        effects = {**capture.effects, "files": context.changed_files}
        if "files" in capture.effects:
            effects["files (reported)"] = capture.effects["files"]
        observed = observing.results(capture, observers)
        _note_if_binary_never_ran(context)
        counts = {**capture.counts, **context.counts}
        for unit, least in cell.options.floor.items():
            if counts.get(unit, 0) < least:
                counted = ", ".join(f"{name} {count}" for name, count in sorted(counts.items())) or "nothing"
                raise Broken(f"below its floor of {least} {unit}; it counted {counted}")
        return capture._replace(
            effects=effects, counts=counts, draws={**site.generated_values, **capture.draws}, **observed
        ).tidied()

    def _under_rules(self, context: Context, readings: dict[str, Json]) -> Json:
        """What would be recorded of a service's probes."""
        raw = Capture(effects=readings, probes=tuple(readings), draws=context.site.generated_values)
        return normalized(self.product, context.cell, raw).effects

    def _steadied(self, message: str, site: Site) -> str:
        """A message fit for the ledger: no secret in it, and nothing that changes from run to run."""
        if self.secrets:
            message = self.secrets.scrub_message(message)
        return str(normalize(Capture(body=message, draws=site.generated_values), self.product.rules.harness).body)


def _flat(outcome: Outcome) -> _Flat:
    """As plain tuples, which pickle several times as fast as named ones."""
    return outcome[:4], outcome.capture and tuple(outcome.capture), outcome.remarks


def _rebuilt(flat: _Flat) -> Outcome:
    head, capture, remarks = flat
    return Outcome._make((*head, capture and Capture._make(capture), remarks))


def _note_if_binary_never_ran(context: Context) -> None:
    """What the boot of a shared service showed holds for each of its cells."""
    remark = context.witness.remark(is_only_a_warning=context.cell.driver.checks_itself)
    if remark is not None and context.cell.service is not None:
        at_boot = context.service.boot_remark
        remark = at_boot if at_boot is None or at_boot.kind is Kind.CAUTION else remark
    if remark is not None:
        context.remarks.append(remark)


def _crash(cell: Cell, problem: BaseException) -> str:
    import traceback

    frames = traceback.extract_tb(problem.__traceback__)
    source = getattr(getattr(cell.driver.run, "__code__", None), "co_filename", None)
    frame = ([frame for frame in frames if frame.filename == source] or frames)[-1]
    place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"the {cell.driver.name} driver crashed at {place}: {type(problem).__name__}: {problem}"
