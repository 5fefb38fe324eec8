"""Mutating 1,000 small cells, against one `diff` of them."""

import json

from harness import SHADOW, Bench, Goal

CELLS = 1000
PROGRAM = """#!/bin/sh
printf '{"item": %s, "name": "widget", "at": "2024-01-02T03:04:05Z"}\\n' "$1"
echo "read item $1" >&2
"""


def run(bench: Bench) -> None:
    data = bench.folder / "oracle"
    data.mkdir()
    program = bench.folder / "tool"
    program.write_text(PROGRAM)
    program.chmod(0o755)
    cells = [{"id": f"cli|{number}", "exec": {"args": [str(number)]}} for number in range(CELLS)]
    (data / "cells.yaml").write_text(json.dumps({"cells": cells}))
    for title, rules in (("no rules", "rules: []"), ("a mask in each", "packs: [timestamps, uuid]")):
        (data / "rules.yaml").write_text(rules)
        for side in ("golden", "candidate"):
            bench.command(SHADOW, "record", "--bin", program, "--out", side, "--force")()
        seconds = bench.medians(
            {
                "mutate": bench.command(SHADOW, "mutate", "--golden", "golden"),
                "diff": bench.command(SHADOW, "diff", "--golden", "golden", "--candidate", "candidate"),
            },
            reset=lambda: (data / "mutation-ledger.tsv").unlink(missing_ok=True),
        )
        bench.ratio(f"mutate {CELLS:,} cells, {title}", seconds["mutate"], "diff", seconds["diff"], Goal(20))
