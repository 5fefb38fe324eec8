"""How well learned masks tell noise from change, on the real programs of noisy_programs.yaml.

One shell script runs all the programs, a cell each, and `learn` sees only that golden. Each planted regression must
then fail its cell. The golden itself must pass in every replay: one at a time, many at once so that the machine is
overloaded, and with the whole gate under another date.
"""

import json
import os
import shlex
import subprocess
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from harness import SHADOW, Bench, Goal, program

PROGRAMS = yaml.safe_load((Path(__file__).parent / "noisy_programs.yaml").read_text())
REPLAYS = int(os.environ.get("MASKS_REPLAYS", "200"))
AT_ONCE = 5
# Other hours, days, months and years, on both sides of the recording.
SHIFTS = ("+7h", "+13h", "+1d", "+9d", "+45d", "+200d", "+366d", "+1000d", "-100d", "-400d")


def installed() -> dict[str, str]:
    """The variables that the programs' commands use."""
    debian = program("debian_package noisy libfaketime time uuid-runtime", "noisy")
    redis = program("debian_package redis redis-server redis-tools libatomic1 libjemalloc2 liblzf1", "redis")
    python = program("pypi_packages noisy-python pyjwt==2.10.1 tqdm==4.67.1", "noisy-python/bin/python")
    return {
        "NOISY": str(debian),
        "REDIS": str(redis),
        "PYTHON": str(python),
        "PATH": f"{debian}/usr/bin:/usr/bin:/bin",
        "LD_LIBRARY_PATH": str(next(redis.glob("usr/lib/*-linux-gnu"))),
        "FAKE": str(next(debian.glob("usr/lib/*/faketime/libfaketimeMT.so.1"))),
    }


def write_binary(path: Path, variables: Mapping[str, str], planted: Mapping[str, Mapping]) -> None:
    """The golden's output passes through Perl too, so that a regression is the only difference."""
    lines = ["#!/bin/sh", *(f"export {name}={shlex.quote(value)}" for name, value in variables.items()), "case $1 in"]
    for name, entry in PROGRAMS.items():
        command, regression = entry["run"], planted.get(name, {})
        if edit := regression.get("edit"):
            if edit[0] not in command:
                raise SystemExit(f"{name}: its command has no {edit[0]!r}")
            command = command.replace(*edit)
        if clock := regression.get("clock"):
            command = f"export LD_PRELOAD=$FAKE FAKETIME={clock} DONT_FAKE_MONOTONIC=1; {command}"
        rewrite = f"{regression.get('output', 1)} or open F, '>', '{path.parent}/unplanted-{name}'"
        lines.append(f"{name}) ({command}) 2>&1 | perl -0777pe {shlex.quote(rewrite)};;")
    path.write_text("\n".join([*lines, "esac\n"]))
    path.chmod(0o755)


def not_passing(bench: Bench, binary: str, out: str, options: Sequence[str] = (), **env: str) -> dict[str, str]:
    """The verdict of each cell that did not pass."""
    command = [SHADOW, "replay", "--candidate", binary, "--out", out, *options]
    done = subprocess.run(command, cwd=bench.folder, env={**os.environ, **env}, capture_output=True, text=True)
    if done.returncode not in (0, 1, 2) or not (report := bench.folder / out / "report.json").exists():
        raise SystemExit(f"{command} exited {done.returncode}: {done.stderr[-2000:]}")
    verdicts = {cell["id"]: cell["verdict"] for cell in json.loads(report.read_text())["cells"]}
    if binary == "./golden" and done.returncode:
        print(done.stdout, flush=True)
    return {name: verdict for name, verdict in verdicts.items() if verdict != "PASS"}


def plant_regressions(bench: Bench, variables: Mapping[str, str]) -> None:
    """Each replay holds one regression of every program that has any left."""
    waiting = {name: list(entry["regressions"].items()) for name, entry in PROGRAMS.items()}
    total, missed = sum(map(len, waiting.values())), []
    while turn := {name: left.pop() for name, left in waiting.items() if left}:
        write_binary(bench.folder / "planted", variables, {name: how for name, (_, how) in turn.items()})
        verdicts = not_passing(bench, "./planted", "planted-report", ["--cell", f"^({'|'.join(turn)})$"])
        missed += [f"{name}: {label}" for name, (label, _) in turn.items() if verdicts.get(name) != "FAIL"]
        if unplanted := next(bench.folder.glob("unplanted-*"), None):
            raise SystemExit(f"a substitution matched nothing: {unplanted.name}")
    caught = total - len(missed)
    title = f"masks, regressions caught in {len(PROGRAMS)} programs"
    bench.figure(title, 100 * caught / total, "%", f"({caught} of {total})", Goal(95, more_is_better=True))
    print("".join(f"  missed in {each}\n" for each in missed), end="", flush=True)


def replay_golden(bench: Bench, variables: Mapping[str, str]) -> None:
    def plain(number: int) -> dict[str, str]:
        return not_passing(bench, "./golden", f"plain-{number}")

    def loaded(number: int) -> dict[str, str]:
        return not_passing(bench, "./golden", f"loaded-{number}", ["--jobs", str(len(PROGRAMS))])

    def shifted(number: int) -> dict[str, str]:
        clock = {"LD_PRELOAD": variables["FAKE"], "FAKETIME": SHIFTS[number % len(SHIFTS)], "NO_FAKE_STAT": "1"}
        names = "|".join(name for name, entry in PROGRAMS.items() if entry.get("shifts", True))
        return not_passing(bench, "./golden", f"shifted-{number}", ["--cell", f"^({names})$"], **clock)

    for title, replay, count, at_once in (
        ("of the golden", plain, REPLAYS - REPLAYS // 4 * 2, 1),
        ("under a shifted clock", shifted, REPLAYS // 4, 1),
        ("under load", loaded, REPLAYS // 4, AT_ONCE),
    ):
        with ThreadPoolExecutor(at_once) as pool:
            alarms = Counter(name for verdicts in pool.map(replay, range(count)) for name in verdicts)
        where = f"in {', '.join(alarms)}" if alarms else ""
        bench.figure(f"masks, false alarms in {count} replays {title}", alarms.total(), "", where, Goal(0))


def run(bench: Bench) -> None:
    variables = installed()
    (bench.folder / "oracle").mkdir()
    cells = [{"id": name, "exec": {"args": [name]}, "timeout_secs": 300} for name in PROGRAMS]
    (bench.folder / "oracle/cells.json").write_text(json.dumps({"cells": cells}))
    (bench.folder / "oracle/oracle.yaml").write_text("pass_env: [LD_PRELOAD, FAKETIME, NO_FAKE_STAT]\n")
    write_binary(bench.folder / "golden", variables, {})
    bench.command(SHADOW, "learn", "--bin", "./golden", "--write")()
    bench.command(SHADOW, "record", "--bin", "./golden")()
    plant_regressions(bench, variables)
    replay_golden(bench, variables)
