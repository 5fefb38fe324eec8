"""How many runs a second `explore` gets from a program, beside xargs, two jobs each."""

import shutil

from harness import SHADOW, Goal, program

RUNS = 3000  # of each side


def run(bench):
    jq = program("conda_package jq-1.8.2 jq=1.8.2", "jq-1.8.2/bin/jq")
    (bench.folder / "in.json").write_text('{"a":[3,1,2]}\n')
    for binary, arguments in ((jq, ". in.json"), (shutil.which("cut"), "-c1 in.json")):
        (lines := bench.folder / "lines.txt").write_text(f"{arguments}\n" * 2 * RUNS)
        sides = ("--golden", binary, "--candidate", binary)
        work = {
            "xargs": bench.command("xargs", "-P2", "-L1", binary, stdin=lines),
            "shadow": bench.command(SHADOW, "explore", *sides, "--runs", RUNS, "--jobs", 2),
        }
        seconds = bench.medians(work, rounds=min(3, bench.rounds))
        detail = f"of xargs -P2 ({2 * RUNS / seconds['shadow']:.0f} against {2 * RUNS / seconds['xargs']:.0f})"
        title = f"explore, runs a second of {str(binary).rpartition('/')[2]}"
        bench.figure(title, 100 * seconds["xargs"] / seconds["shadow"], "%", detail, Goal(60, more_is_better=True))
