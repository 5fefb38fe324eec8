"""What the stand-in adds to each call of a suite, in an empty directory and among many files."""

import statistics
import sys

from harness import SHADOW, Goal

CALLS = 100
# Turn by turn: the binary itself, the binary through the stand-in, and a Python that only starts.
SUITE = f"""
import os, subprocess, sys, time
commands = [["/bin/cat"], [os.environ["SHADOW_BIN"]], [os.path.realpath(sys.executable), "-ISc", ""]]
rows = []
for _ in range({CALLS}):
    row = []
    for command in commands:
        started = time.perf_counter()
        subprocess.run(command, input=b"text", capture_output=True, check=True)
        row.append(time.perf_counter() - started)
    rows.append(" ".join(map(str, row)))
open(sys.argv[1], "w").write("\\n".join(rows))
"""


def run(bench):
    times = bench.folder / "times"
    for files in (0, 100, 900):
        for number in range(files):
            (bench.folder / f"{number}.txt").write_text(str(number))
        bench.command(SHADOW, "harvest", "--bin", "/bin/cat", "--", sys.executable, "-c", SUITE, times)()
        columns = zip(*(map(float, row.split()) for row in times.read_text().splitlines()), strict=True)
        plain, through, python = map(statistics.median, columns)
        title = f"harvest, added to a call among {files} files"
        added = through - plain
        bench.figure(title, added * 1000, " ms", f"({added / python:.2f}x Python's start)", Goal(25))
