"""How many planted bugs `shadow explore` finds with no cells.

All the bugs of a program are planted at once. Those that a search found are then mended, as a person would, and the
search runs again, until it finds no more. A bug counts as found if a reported cell fails with that bug alone.

In xxd, dos2unix and rs each bug is planted alone, and has a short `shadow try` to be found in, and then one of
the usual length.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import planted
from harness import SHADOW, Goal, program

SHORT_SEARCH, USUAL_SEARCH = 600, 6000  # runs; a quick program gets about 6,000 in 30 seconds
_FOR_BSD_SOURCE = """#include <stdlib.h>
static long long strtonum(const char *text, long long least, long long most, const char **problem) {
    char *end;
    long long value = strtoll(text, &end, 10);
    *problem = *end || end == text || value < least || value > most ? "invalid" : 0;
    return value;
}
"""


def build_jo(folder, text, source):
    (folder / "jo.c").write_text(text)
    files = ["jo.c", source / "json.c", source / "base64.c"]
    subprocess.run(["cc", "-w", f"-I{source}", '-DPACKAGE_VERSION="1"', "-o", "jo", *files], cwd=folder, check=True)
    return [str(folder / "jo")]


def build_tabulate(folder, text, source):
    (folder / "tabulate.py").write_text(text)
    (folder / "main.py").write_text("from tabulate import _main\n_main()\n")
    subprocess.run([sys.executable, "-m", "py_compile", folder / "tabulate.py"], check=True)
    return [sys.executable, "-S", str(folder / "main.py")]


def build_xxd(folder, text, source):
    (folder / "xxd.c").write_text(text)
    subprocess.run(["cc", "-w", "-DUNIX", "-o", "xxd", "xxd.c"], cwd=folder, check=True)
    return [str(folder / "xxd")]


def build_dos2unix(folder, text, source):
    (folder / "all.c").write_text(text)
    flags = ["-w", f"-I{source}", '-DVER_REVISION="1"', '-DVER_DATE="1"', "-DDEBUG=0"]
    subprocess.run(["cc", *flags, "-o", "dos2unix", "all.c", source / "querycp.c"], cwd=folder, check=True)
    return [str(folder / "dos2unix")]


def build_rs(folder, text, source):
    (folder / "rs.c").write_text(text)
    (folder / "bsd.h").write_text(_FOR_BSD_SOURCE)
    flags = ["-w", f"-I{source}", "-D_GNU_SOURCE", "-include", "bsd.h"]
    subprocess.run(["cc", *flags, "-o", "rs", "rs.c", source / "utf8.c"], cwd=folder, check=True)
    return [str(folder / "rs")]


def run(bench):
    wanted = os.environ.get("PLANTED", "jo tabulate xxd dos2unix rs").split()
    if "rs" in wanted:
        measure_each_alone(bench, "rs", program("debian_source rs-source rs", "rs-source/rs.c"), build_rs, planted.RS)
    if "dos2unix" in wanted:
        source = program("debian_source dos2unix-source dos2unix trixie", "dos2unix-source/all.c")
        text = "".join(source.with_name(name).read_text() for name in ("dos2unix.c", "common.c"))
        source.write_text(re.sub(r"(?ms)^\w+ \w+W\(.*?^}", "", text))  # the twins for UTF-16, which are not built
        measure_each_alone(bench, "dos2unix", source, build_dos2unix, planted.DOS2UNIX)
    if "xxd" in wanted:
        source = program("debian_source vim-source vim", "vim-source/src/xxd/xxd.c")
        measure_each_alone(bench, "xxd", source, build_xxd, planted.XXD)
    if "jo" in wanted:
        source = program("debian_source jo-source jo trixie", "jo-source/jo.c")
        measure(bench, "jo", source, build_jo, planted.JO, 3000)
    if "tabulate" in wanted:
        venv = program("pypi_packages tabulate-0.9 tabulate==0.9.0", "tabulate-0.9")
        [source] = venv.glob("lib/*/site-packages/tabulate/__init__.py")
        measure(bench, "tabulate", source, build_tabulate, planted.TABULATE, 1000)


def build_with(top, source, build, label, chosen):
    text = source.read_text()
    for bug in chosen:
        assert bug.old in text, bug.name
        text = text.replace(bug.old, bug.new, 1)
    (folder := top / label).mkdir(parents=True)
    return shlex.join(build(folder, text, source.parent))


def golden_and_each_bug(built, bugs):
    golden = built("golden", ())
    alone = {bug: built(f"bug-{number}", [bug]) for number, bug in enumerate(bugs)}
    for bug, command in alone.items():
        assert behaviour(golden, bug) != behaviour(command, bug), f"{bug.name} cannot be seen"
    return golden, alone


def report(bench, name, bugs, left, method):
    missed = f"; missed: {', '.join(bug.name for bug in left)}" if left else ""
    share, detail = 100 * (1 - len(left) / len(bugs)), f"of {len(bugs)}, {method}{missed}"
    bench.figure(f"explore, bugs found in {name}", share, "%", detail, Goal(90, more_is_better=True))


def measure_each_alone(bench, name, source, build, bugs):
    golden, alone = golden_and_each_bug(partial(build_with, bench.folder / name, source, build), bugs)
    assert shadow(bench, "try", golden, golden, "--runs", "200") == 0
    left = bugs
    for runs in (SHORT_SEARCH, USUAL_SEARCH):
        left = [bug for bug in left if shadow(bench, "try", golden, alone[bug], "--runs", str(runs)) != 2]
        print(f"  {name}: {len(bugs) - len(left)} of {len(bugs)} bugs within {runs:,} runs", flush=True)
    report(bench, name, bugs, left, "each alone")


def measure(bench, name, source, build, bugs, runs):
    built = partial(build_with, bench.folder / name, source, build)
    golden, alone = golden_and_each_bug(built, bugs)
    left, turn = list(bugs), 0
    while left:
        turn += 1
        data, out = ("--data", f"{name}/data-{turn}"), f"{name}/out-{turn}"
        sides = ("--golden", golden, "--candidate", built(f"turn-{turn}", left))
        if shadow(bench, *data, "explore", *sides, "--runs", str(runs), "--write", "--out", out) != 2:
            break
        findings = len(json.loads((bench.folder / out / "report.json").read_text())["groups"])
        recorded = ("--golden", f"{out}/recorded/golden")
        found = [bug for bug in left if shadow(bench, *data, "replay", *recorded, "--candidate", alone[bug]) == 2]
        print(f"  {name}, search {turn}: {len(found)} of {len(left)} bugs in {findings} findings", flush=True)
        if not found:
            break
        left = [bug for bug in left if bug not in found]
    report(bench, name, bugs, left, f"in {turn} searches of {runs:,} runs")


def behaviour(command, bug):
    with tempfile.TemporaryDirectory() as folder:
        (given := Path(folder, "in")).write_bytes(bug.stdin.encode())
        os.utime(given, (0, 0))
        words = [*shlex.split(command), *bug.args.split()]
        done = subprocess.run(words, input=bug.stdin.encode(), capture_output=True, cwd=folder)
        return done.returncode, done.stdout, done.stderr, os.listdir(folder), given.stat().st_mtime == 0


def shadow(bench, *args):
    done = subprocess.run([SHADOW, *args], cwd=bench.folder, capture_output=True, text=True)
    assert done.returncode != 3, done.stderr
    return done.returncode
