"""Time and memory as the corpus, and as one cell's output, grow. Memory is the peak of the largest process."""

import json
import subprocess
import sys
import time

from harness import SHADOW, Bench, Goal, echo_cells

GIB = 1 << 30
# A process's peak is never below the size of the one that started it, and an earlier benchmark may have grown this one.
STARTER = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(code, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measured(bench: Bench, *args: object, exits: int = 0) -> tuple[float, float]:
    """Seconds, and megabytes."""
    started = time.perf_counter()
    printed = subprocess.check_output([sys.executable, "-S", "-c", STARTER, SHADOW, *map(str, args)], cwd=bench.folder)
    code, peak = map(int, printed.split())
    if code != exits:
        raise SystemExit(f"shadow {args} exited {code}")
    return time.perf_counter() - started, peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def run(bench: Bench) -> None:
    results = {}
    for count in (10_000, 100_000):
        data = echo_cells(bench.folder / f"data-{count}", count)
        results["record", count] = measured(
            bench, "--data", data, "record", "--bin", "/bin/echo", "--out", f"r-{count}"
        )
        results["diff", count] = measured(bench, "diff", "--golden", f"r-{count}", "--candidate", f"r-{count}")
        results["replay", count] = measured(
            bench, "--data", data, "replay", "--golden", f"r-{count}", "--candidate", "/bin/echo", "--out", f"o-{count}"
        )
    for work in ("record", "diff", "replay"):
        (small, small_memory), (large, large_memory) = results[work, 10_000], results[work, 100_000]
        bench.ratio(f"{work}, 100,000 cells", large, "10,000 cells", small, Goal(12))
        memory = f"10,000 cells ({large_memory:.0f} MB / {small_memory:.0f} MB)"
        bench.figure(f"{work}, peak memory at 100,000 cells", large_memory / small_memory, "x", memory, Goal(2))

    (bench.folder / "huge").mkdir()
    (bench.folder / "huge/cells.yaml").write_text("cells: [{id: huge, timeout_secs: 300, exec: {}}]")
    for name, last in (("old", "a"), ("new", "b")):
        (bench.folder / name).write_text(f"#!/bin/sh\nhead -c {GIB - 1} /dev/zero; printf {last}\n")
        (bench.folder / name).chmod(0o755)
    _, memory = measured(bench, "--data", "huge", "replay", "--golden", "./old", "--candidate", "./new", exits=2)
    (cell,) = json.loads((bench.folder / ".shadow/last/report.json").read_text())["cells"]
    if cell["classes"] != ["body"]:
        raise SystemExit(f"the large cell failed for another reason: {cell}")
    bench.figure("one cell of 1 GiB, differing in its last byte", memory, " MB", goal=Goal(200))
