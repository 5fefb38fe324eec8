"""What noise costs: `learn` on cells that have none, a rule for each of many cells, and rules on one large body."""

import json
import random
import sys
import uuid
from collections.abc import Callable
from itertools import count
from pathlib import Path

from harness import SHADOW, Bench, Goal, echo_cells

_recordings = count()


def recording(bench: Bench, data: Path, binary: object = "/bin/echo") -> Callable[[], None]:
    def work() -> None:
        out = f"recording-{next(_recordings)}"
        bench.command(SHADOW, "--data", data, "record", "--bin", binary, "--out", out, "--jobs", 2)()

    return work


def learning(bench: Bench) -> None:
    data = echo_cells(bench.folder / "steady", 1000)
    learn = bench.command(SHADOW, "--data", data, "learn", "--bin", "/bin/echo", "--jobs", 2)
    seconds = bench.medians({"learn": learn, "record": recording(bench, data)})
    bench.ratio("learn, 1,000 steady cells", seconds["learn"], "recording them", seconds["record"], Goal(6, 5))


def a_rule_each(bench: Bench) -> None:
    """Every rule has a regex of its own, and fires."""
    plain, ruled = (echo_cells(bench.folder / name, 3000) for name in ("plain", "ruled"))
    rules = (f"  - {{id: r{n}, cells: bench|{n}, match: case-{n}, mask: <CASE>}}\n" for n in range(3000))
    (ruled / "rules.yaml").write_text("rules:\n" + "".join(rules))
    seconds = bench.medians({"plain": recording(bench, plain), "ruled": recording(bench, ruled)})
    bench.ratio("record, 3,000 cells with a rule each", seconds["ruled"], "none", seconds["plain"], Goal(1.3, 1.1))


def large_body(bench: Bench, title: str, body: str, goal: Goal | None, rounds: int) -> None:
    data = bench.folder / f"large-{next(_recordings)}"
    data.mkdir()
    (data / "body.json").write_text(body)
    service = {"args": ["-m", "http.server", "-b", "127.0.0.1", "-d", str(data), "{{port}}"]}
    cell = {"id": "large", "http": {"path": "/body.json"}, "timeout_secs": 100, "expect": {"status": 200}}
    (data / "oracle.yaml").write_text(json.dumps({"services": {"default": service}}))
    (data / "cells.yaml").write_text(json.dumps({"cells": [cell]}))
    (data / "rules.yaml").write_text("packs: [uuid, timestamps]")
    work = {"record": recording(bench, data, sys.executable), "parse": lambda: json.loads(body)}
    seconds = bench.medians(work, rounds=rounds)
    bench.ratio(f"record, 15 MB of JSON, {title}", seconds["record"], "json.loads", seconds["parse"], goal)


def noisy_records() -> str:
    chance = random.Random(1)
    records = [
        {
            "id": str(uuid.UUID(int=chance.getrandbits(128), version=4)),
            "at": f"2031-10-24T10:{n // 60 % 60:02}:{n % 60:02}Z",
            "name": f"item {n}",
            "price": round(chance.uniform(1, 99), 2),
            "tags": ["new", "sale"],
        }
        for n in range(105_000)
    ]
    return json.dumps(records)


def run(bench: Bench) -> None:
    learning(bench)
    a_rule_each(bench)
    large_body(bench, "two packs", "[" + '{"id":12,"v":1.5,"n":"abc"},' * 535_000 + "0]", Goal(20, 8), rounds=3)
    large_body(bench, "with 210,000 values to mask", noisy_records(), None, rounds=1)
