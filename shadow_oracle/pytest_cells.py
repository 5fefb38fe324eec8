"""The pytest plugin's work. Verdicts come from `shadow replay` in a process of its own, which no test can disturb.

Alone, pytest has all its selected cells replayed at once, in parallel. A pytest-xdist worker cannot know which items
it will be sent, so it replays the small batch that holds the one in hand.
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any, NamedTuple

import pytest

from shadow_oracle.compare.reconcile import registered
from shadow_oracle.config.product import load_product
from shadow_oracle.gate.replay import default_golden
from shadow_oracle.model import alternation
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import ShadowError, Where
from shadow_oracle.model.selection import Selection
from shadow_oracle.model.verdict import CellResult, Report, Verdict
from shadow_oracle.model.words import plural, visible
from shadow_oracle.report import files, terminal, wording
from shadow_oracle.report.machine import load_report
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import is_recording

_BATCHES_A_WORKER = 16  # enough to balance the load, and few enough that reading the data again costs little
_IDS_A_PATTERN = 200
_PATHS = ("data", "product-root", "out")


class Judged(NamedTuple):
    result: CellResult
    report: Report


class Gate:
    def __init__(self, config: pytest.Config, stored: dict[str, str], typed: dict[str, str]) -> None:
        self.directory = str(config.invocation_params.dir)
        home = str(config.inipath.parent) if config.inipath else self.directory
        self.options = {name: _from_ini(name, value, home) for name, value in stored.items()} | typed
        self.environment = dict(os.environ)
        self.workers: int = getattr(config, "workerinput", {}).get("workercount", 0)
        self.corpus: dict[str, CellInfo] = {}
        self.batches: dict[str, list[str]] = {}
        self.judged: dict[str, Judged | str] = {}  # or why nothing was judged
        self.seen: dict[str, dict[str, str]] = {}  # node id -> what its item said, here or in a worker
        self.out = self.options.get("out", files.DEFAULT_DIRECTORY)

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """Whatever paths pytest was given: a gate that was asked for must not be passed over."""
        report = yield
        if isinstance(collector, pytest.Session):
            report.result.append(Cells.from_parent(collector, name="shadow", nodeid="shadow", gate=self))
        return report

    def cells(self) -> Iterator[tuple[CellInfo, Where | None]]:
        """All that are registered, so a cell that has left the corpus is an item too, and fails."""
        with chdir(self.directory):
            product = load_product(self.options.get("data"), self.options.get("product-root"))
            golden = self.options.get("golden") or default_golden(product)
            is_binary = golden in product.settings.binaries
            recording = open_recording(golden) if golden and not is_binary and is_recording(golden) else None
        self.corpus = registered({cell.id: cell.info for cell in product.cells}, recording, product.register.owed)
        places = {cell.id: cell.where for cell in product.cells}
        selection = Selection((self.options["cell"],) if "cell" in self.options else ())
        return ((info, places.get(info.id)) for info in selection.pick(list(self.corpus.values())))

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        ids = [item.cell_id for item in session.items if isinstance(item, CellItem)]
        size = -(-len(ids) // (self.workers * _BATCHES_A_WORKER or 1))
        batches: dict[str | int, list[str]] = {}
        for number, cell_id in enumerate(ids):
            # The cells of a shared service run in order on one boot.
            self.batches[cell_id] = batches.setdefault(
                (self.workers and self.corpus[cell_id].unit) or number // size, []
            )
            self.batches[cell_id].append(cell_id)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, Any, Any]:
        if not self.workers and not session.config.getoption("collectonly"):
            files.clear(os.path.join(self.directory, self.out))  # an earlier report must not be taken for this run's
            if self.batches and not session.testsfailed:  # here, so that no one item's time limit has to cover all
                self.judge(next(iter(self.batches)))
        return (yield)

    def judge(self, cell_id: str) -> Judged | str:
        if cell_id not in self.judged:
            batch = self.batches.get(cell_id, [cell_id])
            with tempfile.TemporaryDirectory(prefix="shadow-") as scratch:
                report = self._replay(batch, scratch if self.workers else self.out)
            self.judged.update(dict.fromkeys(batch, report if isinstance(report, str) else "it is not in the report"))
            if not isinstance(report, str):
                self.judged.update((result.id, Judged(result, report)) for result in report.cells)
        return self.judged[cell_id]

    def _replay(self, ids: list[str], out: str) -> Report | str:
        flags = {name: value for name, value in self.options.items() if name != "cell"} | {"out": out}
        command = [sys.executable, "-P", "-m", "shadow_oracle", "replay", *(f"--{k}={v}" for k, v in flags.items())]
        if len(ids) < len(self.corpus):
            parts = [ids[start : start + _IDS_A_PATTERN] for start in range(0, len(ids), _IDS_A_PATTERN)]
            command += [f"--cell={part[0] if len(part) == 1 else alternation.strictly(part)}" for part in parts]
        environment = self.environment
        if self.workers:
            command.append("--jobs=1")
            environment = {name: value for name, value in environment.items() if name != "GITHUB_STEP_SUMMARY"}
        done = subprocess.run(command, cwd=self.directory, env=environment, input=b"", capture_output=True)
        try:
            if done.returncode not in (0, 1, 2):
                raise ShadowError(f"shadow replay exited {done.returncode}")
            report = load_report(os.path.join(self.directory, out))
        except ShadowError as problem:
            return f"ERROR, nothing was judged: {done.stderr.decode(errors='replace').strip() or problem}"
        if {result.id for result in report.cells} != set(ids):
            return "ERROR, nothing was judged: the cells have changed since pytest collected them; run it again"
        totals = report.totals
        if (
            report.verdict is not Verdict.PASS
            and totals.gap < totals.registered
            and not totals.failed + totals.incomplete
        ):
            return f"{report.verdict}, though no cell shows it: {'; '.join(report.problems)}"
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        said = {name[7:]: str(value) for name, value in report.user_properties if name.startswith("shadow.")}
        if "verdict" in said:
            self.seen[report.nodeid] = said

    def _compared_nothing(self) -> bool:
        return bool(self.seen) and all(said["verdict"] == Verdict.GAP for said in self.seen.values())

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self.workers and session.exitstatus == pytest.ExitCode.OK and self._compared_nothing():
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("shadow-oracle")
        if not self.seen:
            terminalreporter.line("No cell was judged.")
            return
        first = next(iter(self.seen.values()))
        counts = Counter(said["verdict"] for said in self.seen.values())
        tally = ", ".join(f"{counts[verdict]} {verdict.lower()}" for verdict in Verdict if counts[verdict])
        terminalreporter.line(f"{plural(len(self.seen), 'cell')}: {tally}   {first['binaries']}")
        if len(self.seen) < int(first["corpus"]):
            terminalreporter.line(f"Only part of the corpus was judged: {len(self.seen)} of {first['corpus']} cells.")
        if self._compared_nothing():
            terminalreporter.line("Not passed: no cell was compared, so nothing has passed.", red=True)
        # What concerns the run as a whole is known here only if no worker stood between.
        if isinstance(judged := next(iter(self.judged.values()), None), Judged):
            for notice in wording.notices(judged.report._replace(selection=None, problems=())):
                terminalreporter.line(notice)
            if judged.report.totals.failed:
                terminalreporter.line(f"Accept: {wording.command_line('review', *files.report_flag(self.out))}")


def _from_ini(name: str, value: str, home: str) -> str:
    """A path in the ini file counts from that file. A bare binary's name is no path."""
    return os.path.join(home, value) if name in _PATHS or (name != "cell" and os.sep in value) else value


class Cells(pytest.Collector):
    def __init__(self, *, gate: Gate, **node: Any) -> None:
        super().__init__(**node)
        self.gate = gate

    def collect(self) -> Iterator["CellItem"]:
        try:
            cells = self.gate.cells()
        except ShadowError as problem:
            raise self.CollectError(str(problem)) from None
        return (CellItem.from_parent(self, gate=self.gate, cell_id=info.id, where=where) for info, where in cells)


class CellItem(pytest.Item):
    def __init__(self, *, gate: Gate, cell_id: str, where: Where | None, **node: Any) -> None:
        super().__init__(name=visible(cell_id), **node)
        self.gate, self.cell_id, self.where = gate, cell_id, where
        self.add_marker("shadow")

    def runtest(self) -> None:
        judged = self.gate.judge(self.cell_id)
        if isinstance(judged, str):
            pytest.fail(judged, pytrace=False)
        result, report = judged
        same = " (the same binary)" if report.same_binary else ""
        said = {
            "verdict": str(result.verdict),
            "binaries": wording.sides(report) + same,
            "corpus": len(self.gate.corpus),
        }
        self.user_properties += [(f"shadow.{name}", value) for name, value in said.items()]
        if result.verdict is Verdict.GAP:
            pytest.skip(wording.headline(result))
        if result.verdict not in (Verdict.PASS, Verdict.ACCEPTED):
            lines = [*terminal.cell_lines(result), f"Reproduce: {wording.rerun(report, result.id)}"]
            pytest.fail("\n".join(lines), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        if self.where is None:
            return self.path, 0, self.name
        return Path(self.gate.directory, self.where.file), self.where.line - 1, self.name
