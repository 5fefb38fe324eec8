"""Writing all five report files, against `json.dumps` of the same cells to one file."""

import json

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.groups import group
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.verdict import CellResult, Report, Side, Totals, Verdict
from shadow_oracle.report import files


def run(bench):
    passing = [CellResult(f"cli|case-{n}", Verdict.PASS, applied=("harness/work",) * (n % 2)) for n in range(100_000)]
    failing = [
        judge_cell(CellInfo(f"cli|case-{n}", "cli"), Capture(0, body=f"{n} v1.0\n"), Capture(0, body=f"{n} v2.0\n"))
        for n in range(10_000)
    ]
    measure(bench, "reports of 100,000 passing cells", passing, Totals(100_000, 100_000, 0, 0, 0, 0))
    measure(bench, "reports of 10,000 failing cells", failing, Totals(10_000, 0, 0, 10_000, 0, 0))


def measure(bench, title, results, totals):
    sides = Side("old", "a" * 64), Side("new", "b" * 64)
    report = Report(results[0].verdict, totals, tuple(results), *sides, group(results), command=("diff",))

    def baseline():
        with open(bench.folder / "baseline.json", "w") as file:
            file.write(json.dumps(results))

    times = bench.medians({"ours": lambda: files.write(report, str(bench.folder)), "json": baseline})
    bench.ratio(title, times["ours"], "json.dumps", times["json"])
