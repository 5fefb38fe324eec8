"""Times work beside its baseline, turn by turn in one run, so that a busy machine slows both alike."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

REPOSITORY = Path(__file__).resolve().parent.parent
SHADOW = str(Path(sys.executable).parent / "shadow")


class Goal(NamedTuple):
    """A figure must keep to its limit. The aim is what we would like."""

    limit: float
    aim: float | None = None
    more_is_better: bool = False

    def is_met(self, value: float) -> bool:
        return value >= self.limit if self.more_is_better else value <= self.limit

    def judged(self, value: float, unit: str) -> str:
        bound = f"{'at least' if self.more_is_better else 'at most'} {self.limit:g}{unit}"
        verdict = f"limit {'met' if self.is_met(value) else 'MISSED'}: {bound}"
        if self.aim is None:
            return verdict
        is_reached = self._replace(limit=self.aim).is_met(value)
        return f"{verdict}; aim of {self.aim:g}{unit} {'met' if is_reached else 'not met'}"


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder = folder  # empty, and removed afterwards
        self.rounds = rounds
        self.limits: list[tuple[str, bool]] = []  # each figure that has one, and whether it was met

    def command(self, *argv: object, exits: int = 0, stdin: Path | None = None) -> Callable[[], None]:
        """Work that runs a command in the folder. Another exit code ends the benchmark: it would time a failure."""

        def work() -> None:
            with open(stdin or os.devnull, "rb") as source:
                words = list(map(str, argv))
                done = subprocess.run(
                    words, cwd=self.folder, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
                )
            if done.returncode != exits:
                raise SystemExit(f"{words} exited {done.returncode}: {done.stderr.decode()[-2000:]}")

        return work

    def medians(
        self, work: Mapping[str, Callable[[], object]], reset: Callable[[], object] = lambda: None, rounds: int = 0
    ) -> dict[str, float]:
        """Seconds for each, after one untimed turn. `reset` runs, untimed, before every turn."""
        times: dict[str, list[float]] = {name: [] for name in work}
        for _ in range((rounds or self.rounds) + 1):
            for name, task in work.items():
                reset()
                started = time.perf_counter()
                task()
                times[name].append(time.perf_counter() - started)
        return {name: statistics.median(samples[1:]) for name, samples in times.items()}

    def ratio(
        self, title: str, seconds: float, baseline: str, baseline_seconds: float, goal: Goal | None = None
    ) -> None:
        times = f"{seconds:.3f} s / {baseline_seconds:.3f} s"
        self.figure(title, seconds / baseline_seconds, "x", f"{baseline} ({times})", goal)

    def figure(self, title: str, value: float, unit: str, detail: str = "", goal: Goal | None = None) -> None:
        verdict = f"  [{goal.judged(value, unit)}]" if goal else ""
        print(f"{title:<56}{value:7.2f}{unit} {detail}".rstrip() + verdict, flush=True)
        if goal:
            self.limits.append((title, goal.is_met(value)))

    def remove(self, *names: str) -> None:
        for name in names:
            shutil.rmtree(self.folder / name, ignore_errors=True)


def program(install: str, path: str) -> Path:
    """A real program, installed by a line of examples/common.sh, as in `conda_package jq-1.6 jq=1.6`."""
    script = f'source "$0"; {install}; echo "$programs"'
    common = REPOSITORY / "examples" / "common.sh"
    return Path(subprocess.check_output(["bash", "-c", script, common], text=True).splitlines()[-1]) / path


def echo_cells(data: Path, count: int) -> Path:
    """A data directory of cells for /bin/echo, each written out as a person or a generator would."""
    data.mkdir()
    with open(data / "cells.yaml", "w") as file:
        file.write("cells:\n")
        file.writelines(f"  - id: bench|{n}\n    exec: {{args: [case-{n}]}}\n" for n in range(count))
    return data
