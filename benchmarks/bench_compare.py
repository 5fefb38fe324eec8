"""`shadow compare` on 100 MB of JSON a side, whose floats differ in their last digits, against only parsing both."""

import json
import random
import sys
from collections.abc import Callable
from pathlib import Path

from harness import SHADOW, Bench, Goal

SIZE = 100_000_000
# With the collector off, as the comparator has it: the baseline is parsing at its fastest.
PARSE = "import gc, json, sys; gc.disable(); sides = [json.load(open(path)) for path in sys.argv[1:]]"


def matrix_row(number: int, draw: Callable[[], float]) -> object:
    return [draw() for _ in range(100)]


def record(number: int, draw: Callable[[], float]) -> object:
    return {"id": number, "name": f"case-{number}", "ok": True, "score": draw(), "at": [draw(), draw()]}


def write(path: Path, item: Callable[[int, Callable[[], float]], object], scale: float, count: int) -> None:
    source = random.Random(1)
    path.parent.mkdir(exist_ok=True)
    with path.open("w") as file:
        for number in range(count):
            file.write("[,"[number > 0] + json.dumps(item(number, lambda: source.uniform(-30, 30) * scale)))
        file.write("]")


def run(bench: Bench) -> None:
    for title, item in (("rows of floats", matrix_row), ("small records", record)):
        expected, actual = bench.folder / "expected/corpus.json", bench.folder / "actual/corpus.json"
        write(expected, item, 1, 2000)
        count = SIZE * 2000 // expected.stat().st_size
        write(expected, item, 1, count)
        write(actual, item, 1 + 4e-16, count)
        work = {
            "compare": bench.command(SHADOW, "compare", "expected", "actual"),
            "parse": bench.command(sys.executable, "-c", PARSE, expected, actual),
        }
        seconds = bench.medians(work, rounds=min(bench.rounds, 3))
        name = f"compare, {expected.stat().st_size / 1e6:.0f} MB of {title}"
        bench.ratio(name, seconds["compare"], "parsing both sides", seconds["parse"], Goal(2.5))
