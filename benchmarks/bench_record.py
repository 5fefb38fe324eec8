"""`record` on 1,000 command-line cells, beside xargs and cram, two jobs each, and `replay` beside `record`."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from harness import SHADOW, Bench, Goal, echo_cells, program

CELLS = 1000


def run(bench: Bench) -> None:
    jq = program("conda_package jq-1.8.2 jq=1.8.2", "jq-1.8.2/bin/jq")
    compare(bench, "/bin/echo", lambda n: [f"case-{n}"], lambda n: f"case-{n}", Goal(1.5, 1.25))
    compare(bench, str(jq), lambda n: ["-n", f"{n}+1"], lambda n: str(n + 1), Goal(1.2, 1.1))
    replaying(bench)


def replaying(bench: Bench) -> None:
    shadow = SHADOW, "--data", echo_cells(bench.folder / "replayed", CELLS)
    bench.command(*shadow, "record", "--bin", "/bin/echo")()
    work = {
        "record": bench.command(*shadow, "record", "--bin", "/bin/echo", "--out", "again", "--jobs", 2),
        "replay": bench.command(*shadow, "replay", "--candidate", "/bin/echo", "--jobs", 2),
    }
    seconds = bench.medians(work, lambda: bench.remove("again", ".shadow"))
    bench.ratio("replay, 1,000 echo cells", seconds["replay"], "recording them", seconds["record"], Goal(1.15, 1.05))


def compare(
    bench: Bench, binary: str, arguments: Callable[[int], list[str]], output: Callable[[int], str], goal: Goal
) -> None:
    name = Path(binary).name
    cases = [arguments(n) for n in range(CELLS)]
    data, cram_cases = bench.folder / name, bench.folder / f"{name}-cram"
    for folder in (data, cram_cases):
        folder.mkdir()
    cells = (f"  - id: bench|{n}\n    exec: {{args: [{', '.join(args)}]}}\n" for n, args in enumerate(cases))
    (data / "cells.yaml").write_text("cells:\n" + "".join(cells))
    lines = bench.folder / f"{name}.txt"
    lines.write_text("".join(shlex.join(args) + "\n" for args in cases))
    for n, args in enumerate(cases):
        (cram_cases / f"{n}.t").write_text(f"  $ {shlex.join([binary, *args])}\n  {output(n)}\n")
    listing = bench.folder / f"{name}-cram.txt"
    listing.write_text("".join(f"{path}\n" for path in cram_cases.iterdir()))
    outs = (f"{name}-recording-{turn}" for turn in range(1000))
    seconds = bench.medians(
        {
            "xargs": bench.command("xargs", "-P2", "-L1", binary, stdin=lines),
            "shadow": lambda: bench.command(
                SHADOW, "--data", data, "record", "--bin", binary, "--out", next(outs), "--jobs", 2
            )(),
            # cram has no jobs of its own, so two of it take half the files each.
            "cram": bench.command("xargs", "-P2", f"-n{CELLS // 2}", sys.executable, "-m", "cram", stdin=listing),
        }
    )
    bench.ratio(f"record, 1,000 {name} cells", seconds["shadow"], "xargs -P2", seconds["xargs"], goal)
    bench.ratio(f"cram, the same {name} cases", seconds["cram"], "xargs -P2", seconds["xargs"])
