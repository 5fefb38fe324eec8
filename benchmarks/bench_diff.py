"""`diff` of 10,000 cells, beside a loop that only parses and compares both sides; and start-up."""

import sys

from harness import SHADOW, Bench, Goal, echo_cells

PARSE_AND_COMPARE = """
import json, os
for name in os.listdir("old/cells"):
    with open(f"old/cells/{name}") as old, open(f"new/cells/{name}") as new:
        assert json.load(old) == json.load(new)
"""


def run(bench: Bench) -> None:
    data = echo_cells(bench.folder / "data", 10_000)
    for side in ("old", "new"):
        bench.command(SHADOW, "--data", data, "record", "--bin", "/bin/echo", "--out", side)()
    seconds = bench.medians(
        {
            "loop": bench.command(sys.executable, "-c", PARSE_AND_COMPARE),
            "diff": bench.command(SHADOW, "diff", "--golden", "old", "--candidate", "new"),
        }
    )
    bench.ratio("diff, 10,000 cells", seconds["diff"], "parse and compare", seconds["loop"], Goal(2, 1))
    starts = {"python": bench.command(sys.executable, "-c", "pass"), "shadow": bench.command(SHADOW, "--version")}
    seconds = bench.medians(starts, rounds=50)
    bench.ratio("shadow --version", seconds["shadow"], "python -c pass", seconds["python"], Goal(4, 3))
