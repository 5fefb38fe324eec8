"""How often `replay --cost` is wrong: on a program and its copy, and on a candidate that takes twice as much."""

import json
import os
import shutil
import subprocess
from collections import Counter

from harness import SHADOW, Bench, Goal

COPIES, DOUBLINGS = 200, 25  # comparisons: in all, and of each kind
# A real program, and a line that makes a copy of it, at `$0.bin`, do `$UNITS` of one kind of work.
WORK = {
    "CPU time": ("awk", 'exec "$0.bin" "BEGIN { for (i = 0; i < $UNITS * 600000; i++) sum += i }"'),
    "waiting": ("sleep", 'exec "$0.bin" "${UNITS}e-1"'),
    "memory": ("dd", 'exec "$0.bin" if=/dev/zero of=/dev/null bs=$((UNITS * 24))M count=$((2 / UNITS)) status=none'),
    "a pipeline": ("sort", 'seq $((UNITS * 60000)) | "$0.bin" -r | cksum >/dev/null'),
}


def verdicts(bench: Bench, kind: str, units: int, count: int) -> Counter[str]:
    """Each cell is one comparison."""
    program, line = WORK[kind]
    for side, own_units in (("golden", 1), ("candidate", units)):
        shutil.copy(str(shutil.which(program)), bench.folder / f"{side}.bin")
        (bench.folder / side).write_text(f"#!/bin/sh\nUNITS={own_units}\n{line}\n")
        (bench.folder / side).chmod(0o755)
    (bench.folder / "cells.yaml").write_text(json.dumps([{"id": f"run|{n}", "exec": {}} for n in range(count)]))
    replay = ["replay", "--golden", "./golden", "--candidate", "./candidate", "--cost", "--out", "report"]
    subprocess.run([SHADOW, "--data", ".", *replay], cwd=bench.folder, stdout=subprocess.DEVNULL)
    report = json.loads((bench.folder / "report" / "report.json").read_text())
    found = Counter(cell["verdict"] for cell in report["cells"])
    found["unclear"] = sum(any(each["result"] == "unclear" for each in cell["measures"]) for cell in report["cost"])
    found["rounds"] = sum(len(cell["measures"][0]["golden"]) for cell in report["cost"]) // count
    return found


def in_all(bench: Bench, title: str, units: int, count: int) -> Counter[str]:
    total: Counter[str] = Counter()
    for kind in WORK:
        total += (found := verdicts(bench, kind, units, count))
        print(
            f"  {f'{kind}, {title}':<30}{found['FAIL']:>3} of {count} fail, {found['INCOMPLETE']} incomplete, "
            f"{found['unclear']} with an unclear measure; {found['rounds']} rounds on average; "
            f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
            flush=True,
        )
    return total


def run(bench: Bench) -> None:
    copies = in_all(bench, "a copy", 1, COPIES // len(WORK))
    bench.figure("--cost, copies that do not pass", COPIES - copies["PASS"], "", f"of {COPIES}", Goal(0))
    count = DOUBLINGS * len(WORK)
    caught = 100 * in_all(bench, "twice the work", 2, DOUBLINGS)["FAIL"] / count
    bench.figure("--cost, doublings that fail", caught, "%", f"of {count}", Goal(95, more_is_better=True))
