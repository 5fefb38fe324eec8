"""Runs the examples in the README and the manual, as written.

A fenced block with `title="PATH"` is a file. In a `console` block, each `$ ` line is run with sh and must exit 0, or N
if it ends in `# exit N`; each other line must appear in its output, with `…` for anything.
"""

import re
import runpy
import shlex
import subprocess

import pytest

from shadow_oracle.model.observations import OBSERVATIONS
from support import REPOSITORY, Project, environment

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\S*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# A `shadow` command in which a shell would do nothing but split the words and drop the quotes and the comment.
PLAIN_COMMAND = re.compile(r"""shadow (?:[\w ./=:,@+-]|'[^']*'|"[^"$`\\]*")*(?: #.*)?""")
REDIRECT_STREAMS = "import os; os.dup2(os.open(os.devnull, os.O_RDONLY), 0); os.dup2(1, 2)"


def run(command, folder, may_fork):
    """Gives the exit status, and both streams as one text."""
    if may_fork and PLAIN_COMMAND.fullmatch(command):
        args = shlex.split(command, comments=True)[1:]
        forked = Project(folder).shadow(*args, env={"PWD": folder}, prelude=REDIRECT_STREAMS)
        return forked.code, forked.out
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["sh", "-c", command], cwd=folder, env=environment(), timeout=120, **streams)
    return done.returncode, done.stdout.decode()


def commands(block):
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, expected = re.sub(r"\\\n\s*", " ", step).partition("\n")
        yield command, [line.strip() for line in expected.splitlines() if line.strip()]


def as_pattern(line):
    return ".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("…"))


@pytest.mark.parametrize("page", [p for p in PAGES if "```console" in p.read_text()], ids=lambda page: page.name)
def test_examples_run_as_written(page, tmp_path):
    ran = 0
    for language, info, block in FENCE.findall(page.read_text()):
        if title := re.search(r'title="([^"]+)"', info):
            path = tmp_path / title[1]
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(block)
            path.chmod(0o755 if block.startswith("#!") else 0o644)
        for command, expected in commands(block) if language == "console" else ():
            # The README, and the first command of every page, go through the installed `shadow` itself.
            status, output = run(command, tmp_path, may_fork=ran > 0 and page.name != "README.md")
            code = re.search(r"# exit (\d+)$", command)
            assert status == (int(code[1]) if code else 0), f"$ {command}\n{output}"
            for line in expected:
                assert re.search(as_pattern(line), output), f"$ {command}\ndid not print {line!r}:\n{output}"
            ran += 1
    assert ran


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", FENCE.sub("", page.read_text()))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_says_what_the_tables_say():
    for path, text in runpy.run_path(str(REPOSITORY / "docs/generate.py"))["pages"]().items():
        assert path.read_text() == text, f"{path.name} is out of date; run `make docs`"
        assert not re.findall(r"^\| `.*` \| +(?:Required\. )?\|$", text, re.MULTILINE), "these need a description"


def test_the_table_of_classes_gives_each_one_its_weight():
    rows = re.findall(r"(?m)^\| (`.+?`) \| (\d+) \|", (REPOSITORY / "docs/registers.md").read_text())
    documented = {name: int(weight) for names, weight in rows for name in re.findall("`(.+?)`", names)}
    del documented["effects.NAME"]
    assert documented == {name: row.weight for name, row in OBSERVATIONS.items() if row.is_compared}
