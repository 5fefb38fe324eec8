"""Holds the reports to what plain commands find. It runs in the repository, and is given the reports' folder."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml


def run(*command, stdin=""):
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, check=True).stdout


reports = Path(sys.argv[1])
[written] = yaml.safe_load((Path(__file__).parent / "oracle/cells.yaml").read_text())["cells"]
cells = {f"format|{row['name']}": row["sql"] for row in written["matrix"]["case"]}
arguments = ["-m", "sqlparse", *written["exec"]["args"]]
commits = run("git", "rev-list", "--reverse", "HEAD").split()

golden, culprits = {}, {}
for commit in commits:
    run("git", "checkout", "-q", commit)
    for cell in cells.keys() - culprits.keys():
        output = run(sys.executable, *arguments, stdin=cells[cell])
        if golden.setdefault(cell, output) != output:
            culprits[cell] = [commit]
named = {cell["id"]: cell["commits"] for cell in json.loads((reports / "bisect/bisect.json").read_text())["cells"]}
assert named == culprits and len(culprits) >= 3, (named, culprits)
print(f"bisect names the right commit for each of {len(culprits)} cells")

for sql in cells.values():
    run(sys.executable, "-m", "coverage", "run", "--append", "--source=sqlparse", *arguments, stdin=sql)
measured = json.loads(run(sys.executable, "-m", "coverage", "json", "-q", "-o", "-"))["files"]
unreached = {
    file["path"]: file["lines"] for file in json.loads((reports / "coverage/report.json").read_text())["unreached"]
}
same = continued = 0
for path, file in measured.items():
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", run("git", "diff", "-U0", commits[0], "--", path))
    changed = {int(start) + offset for start, count in hunks for offset in range(int(count or 1))}
    ours, missing = set(unreached.pop(path, ())), set(file["missing_lines"])
    # Ours also has the first line of a statement in which only a later line changed.
    assert changed & missing <= ours <= missing, (path, ours, changed & missing)
    same, continued = same + len(changed & missing), continued + len(ours - changed)
assert same and not unreached, unreached
print(f"coverage.py reports the same {same} changed lines as missing, and {continued} statements changed further down")
