import os
import shutil
import subprocess
import sys

import pytest

import shadow_oracle
from shadow_oracle.cli.main import build_parser
from shadow_oracle.cli.table import BY_NAME
from support import REPOSITORY, SHADOW, environment

CELL = {"id": "a", "exec": {}}


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "name a command"),
        (["recrod"], 'did you mean "record"?'),
        (["--jobs", "2", "record"], "options come after its name"),
        (["record"], "--bin"),
        (["record", "--bin", "true", "--froce"], 'did you mean "--force"?'),
        (["record", "--bin", "true", "--force", "--update"], "not allowed with"),
        (["record", "--bin", "true", "--jobs", "0"], "at least 1"),
        (["record", "--bin", "true", "--shard", "0/2"], "is not I/N"),
        (["record", "--bin", "true", "--allow-harness-skew"], "unrecognized"),
        (["--data", "a", "record", "--bin", "true", "--data", "b"], "given twice"),
        (["record", "--bin", "true", "--out", "oracle/cells.yaml/x"], "oracle/cells.yaml"),
        (["show", "a"], "there is no report"),
    ],
)
def test_bad_usage_is_exit_3(project, args, message):
    project.cells(CELL)
    project.shadow(*args).exits(3, message)


@pytest.mark.parametrize("name", BY_NAME)
def test_each_commands_example_parses(name):
    import shlex

    parser = build_parser(name)
    assert BY_NAME[name][1] in parser.format_help()
    command = BY_NAME[name][1].removeprefix('eval "$(').removesuffix(')"')
    assert parser.parse_args(shlex.split(command)[2:]).handler


def test_the_data_directory_is_named_before_or_after_the_command_or_in_the_environment(project):
    project.write("elsewhere/cells.yaml", {"cells": [CELL]})
    for args in (["--data", "elsewhere", "cells"], ["cells", "--data=elsewhere"]):
        assert project.shadow(*args, env={"SHADOW_DATA": "wrong"}).exits(0).out == "a\n"
    assert project.shadow("cells", env={"SHADOW_DATA": "elsewhere"}).exits(0).out == "a\n"


def test_a_closed_pipe_does_not_change_the_exit_code(project):
    project.cells(CELL)
    reader, writer = os.pipe()
    os.close(reader)
    command = [*SHADOW, "replay", "--golden", "true", "--candidate", "false"]
    done = subprocess.run(command, cwd=project.path, env=environment(), stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (2, b"")


def test_closed_standard_streams_do_not_either(project):
    project.cells(CELL)
    command = ["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *SHADOW, "replay", "--golden", "true", "--candidate", "false"]
    assert subprocess.run(command, cwd=project.path, env=environment()).returncode == 2
    assert project.classes() == {"a": ["status"]}


def test_a_corrupt_budget_is_an_error_for_the_gate_too(project):
    project.cells(CELL)
    project.write("oracle/budget.yaml", "[1")
    project.replay("true", "true").exits(3, "budget.yaml:1")


def test_colour_and_progress_appear_on_a_terminal_only(project):
    project.cells(CELL)
    assert "\x1b" not in project.replay("true", "false").exits(2).text
    terminal, side = os.openpty()
    command = [*SHADOW, "replay", "--golden", "true", "--candidate", "false"]
    subprocess.run(command, cwd=project.path, env=environment(TERM="xterm", NO_COLOR=""), stdout=side, stderr=side)
    shown = os.read(terminal, 1 << 16)
    for fd in (terminal, side):
        os.close(fd)
    assert b"\x1b[1;31mFAIL" in shown and b"1/1 recording true" in shown


def test_no_product_file_is_ever_looked_for_beside_the_tool(project, tmp_path):
    site = tmp_path / "site"
    for package in ("shadow_oracle", "drivers/shadow_drivers"):
        shutil.copytree(REPOSITORY / package, site / os.path.basename(package))
    decoys = [
        f"{stem}.{kind}"
        for stem in ("oracle", "cells", "rules", "accepted-differences", "accepted-gaps", "budget")
        for kind in ("yaml", "json")
    ]
    decoys += [
        "owed-baseline.txt",
        "oracle.pin",
        "golden-digests.tsv",
        "scripts/s.sh",
        "fixtures/f",
        "golden/g/meta.json",
    ]
    folders = [
        tmp_path,
        site,
        site / "shadow_oracle",
        site / "shadow_drivers",
        site / "oracle",
        site / "shadow_oracle/oracle",
    ]
    paths = [folder / name for folder in folders for name in decoys]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("DECOY: [")
    for path in site.rglob("*"):
        path.chmod(0o555)
    before = {path: path.stat().st_mtime_ns for path in site.rglob("*")}
    installed = {"PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}
    where = [sys.executable, "-c", "import shadow_oracle; print(shadow_oracle.__file__)"]
    assert subprocess.check_output(where, env=environment(**installed), cwd=project.path, text=True).startswith(
        str(site)
    )

    project.shadow("cells", env=installed).exits(3, "the data directory oracle does not exist")
    for cell in ({"script": {"name": "s.sh"}}, {"exec": {}, "files": {"f": {"from": "fixtures/f"}}}):
        project.cells({"id": "a", **cell})
        project.shadow("cells", env=installed).exits(3, "does not exist")
    project.cells(CELL)
    for args in (
        ["record", "--bin", "true"],
        ["replay", "--candidate", "true"],
        ["mutate", "--golden", "oracle/golden/true"],
    ):
        project.shadow(*args, env=installed).exits(0)
    assert {path: path.stat().st_mtime_ns for path in site.rglob("*")} == before
    for path in site.rglob("*"):
        path.chmod(0o755)


def test_the_python_interface(project, monkeypatch):
    project.cells(CELL)
    monkeypatch.chdir(project.path)
    recorded = shadow_oracle.record("true")
    assert (recorded.recorded, recorded.exit_code) == (("a",), 0)
    report = shadow_oracle.replay("false", golden=recorded.path, cell="a")
    assert (report.verdict, report.exit_code, report.cells[0].classes) == (shadow_oracle.Verdict.FAIL, 2, ("status",))
    assert os.getcwd() == str(project.path) and project.verdicts() == {"a": "FAIL"}
    with pytest.raises(shadow_oracle.ShadowError, match="does not exist"):
        shadow_oracle.replay(project.path / "true")
    assert all(getattr(shadow_oracle, name) for name in shadow_oracle.__all__)


def test_selftest_passes_and_counts_what_it_cannot_run_as_skipped(project):
    project.shadow("selftest").exits(0, "15 passed, 0 failed, 0 skipped")
    project.shadow("selftest", env={"PATH": str(project.path)}).exits(1, "0 passed, 0 failed, 15 skipped")
