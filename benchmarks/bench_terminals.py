"""Whether the `tty` cells of examples/terminals give the same capture on every run. Try it on a busy machine too."""

import json
import os
import subprocess
from collections import Counter

from harness import REPOSITORY, SHADOW, Bench, Goal, program

RUNS = 100


def run(bench: Bench) -> None:
    os.environ["PATH"] += os.pathsep + str(program("conda_package terminals less sqlite", "terminals/bin"))
    shadow = (SHADOW, "--data", REPOSITORY / "examples" / "terminals")
    bench.command(*shadow, "record", "--bin", "plain", "--out", "golden")()
    passes: Counter[str] = Counter()
    loads = []
    for _ in range(RUNS):
        replay = [*shadow, "replay", "--golden", "./golden", "--candidate", "plain", "--out", "report", "--jobs", "4"]
        done = subprocess.run(replay, cwd=bench.folder, capture_output=True, text=True)
        print(done.stdout * (done.returncode != 0), end="", flush=True)
        cells = json.loads((bench.folder / "report" / "report.json").read_text())["cells"]
        passes.update({cell["id"]: int(cell["verdict"] == "PASS") for cell in cells})
        loads.append(os.getloadavg()[0])
    for cell_id, count in passes.items():
        bench.figure(f"tty, {cell_id}, runs that differ from the first", RUNS - count, "", f"of {RUNS}", Goal(0))
    print(f"The load average was {sum(loads) / RUNS:.1f}, on {os.cpu_count()} cores.")
