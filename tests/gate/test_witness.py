"""A cell passes only if its side's own binary was seen to start."""

import pytest

import shadow_oracle
from servers import server

NEVER = "never started the binary"
WORKS, FAILS = "echo 1", "exit 9"


def shell_cells(project, lines):
    project.cells(*({"id": name, "exec": {"run": line}} for name, line in lines.items()))


def test_a_line_that_gives_up_before_the_binary_or_only_looks_at_it_is_incomplete(project):
    lines = {
        "no input": "{{bin}} < missing.txt; true",
        "no folder": "cd nowhere 2>/dev/null && {{bin}}; true",
        "not taken": "true || {{bin}}",
        "comment": "echo 1 # {{bin}}",
        "only named": "test -x {{bin}}",
        "only an argument": "sh -c true {{bin}}",
        "only parsed": "sh -n {{bin}}",
        "only read": "head -c 2 {{bin}}",
        "empty loop": "for each in $NOTHING; do {{bin}}; done",
        "no arguments": "true | xargs -r {{bin}}",
    }
    shell_cells(project, lines)
    project.gate(WORKS, FAILS).exits(1, NEVER)
    assert project.verdicts() == dict.fromkeys(lines, "INCOMPLETE")


def test_it_is_seen_however_it_is_started(project):
    lines = {
        "env": "env A=b {{bin}}",
        "shell": "sh {{bin}}",
        "nested": "sh -c '\"$0\"' {{bin}}",
        "link": "ln -s {{bin}} $TMPDIR/tool; PATH=$TMPDIR:$PATH tool",
        "copy": "cp {{bin}} $TMPDIR/tool; $TMPDIR/tool",
        "pipe": "echo | xargs {{bin}} | cat",
        "background": "{{bin}} & wait",
    }
    shell_cells(project, lines)
    project.gate(WORKS, f"{WORKS} # again").exits(0, f"{len(lines)} pass")


def test_the_installed_copy_does_not_count_in_any_driver(project):
    project.program("installed/tool", 'echo 1; [ -z "$1" ] || echo 1.5 >"$1/a.json"')
    project.write("oracle/expected/a.json", "1.5\n")
    project.write("oracle/scripts/s.sh", 'printf \'{"body": "%s"}\' "$(tool)" >"$SHADOW_CAPTURE"\n')
    project.cells(
        {"id": "exec", "exec": {"run": "tool"}},
        {"id": "script", "script": {"name": "s.sh"}},
        {"id": "corpus", "corpus": {"run": "tool {{out}}", "expected": "expected"}},
    )
    on_path = {"PATH": f"{project.path}/installed:/usr/bin:/bin"}
    project.replay("installed/tool", project.program("new", FAILS), env=on_path).exits(1, NEVER)
    assert project.verdicts() == dict.fromkeys(("exec", "script", "corpus"), "INCOMPLETE")


@pytest.mark.parametrize("shared", [False, True])
def test_a_service_that_is_another_program_is_incomplete(project, shared):
    server(project, "other")
    other = {"run": "true || {{bin}}; exec {{root}}/other {{port}}", "shared": shared}
    project.write("oracle/oracle.yaml", {"services": {"default": other}})
    project.cells({"id": "a", "http": {"path": "/"}}, {"id": "b", "http": {"path": "/b"}})
    project.gate(WORKS, FAILS).exits(1, NEVER)
    assert project.verdicts() == {"a": "INCOMPLETE", "b": "INCOMPLETE"}


def test_a_check_that_never_starts_it_gets_a_warning(project):
    project.write("oracle/scripts/c.sh", "# ci-status: wired\n# ci-checks: stdout /N=(\\d+)/ >= 3\necho N=3\n")
    project.cells({"id": "c", "check": {"script": "c.sh"}})
    project.gate(WORKS, FAILS).exits(0, NEVER)
    assert any(NEVER in warning for warning in project.report()["warnings"])


def test_where_starts_cannot_be_observed_the_report_says_so(project):
    shell_cells(project, {"given": "{{bin}}", "not given": "echo 1"})
    project.gate(WORKS, WORKS, env={"SHADOW_WITNESS": "off"}).exits(1, "could not be observed")
    assert project.verdicts() == {"given": "PASS", "not given": "INCOMPLETE"}


@pytest.mark.parametrize(
    "line",
    [
        "for x in a b; {{bin}} $x; done",
        "{{bin}} 'open",
        "{{bin}} \"it's",
        "{{bin}} | | cat",
        "echo `{{bin}}",
        "if {{bin}}",
    ],
)
def test_a_shell_line_that_does_not_parse_is_an_error_at_load(project, line):
    sound = "{{bin}} <<EOF\nit's\nEOF"
    project.write(
        "oracle/cells.yaml",
        {
            "cells": [
                {"id": name, "exec": {"run": run}} for name, run in {"a": sound, "b": line, "c": f"{line} "}.items()
            ]
        },
    )
    with pytest.raises(shadow_oracle.ShadowError, match=r"cells.yaml:12\b.*does not parse"):
        shadow_oracle.record("true", data=project.data)


def test_a_bare_command_is_sought_on_its_binarys_own_path(project):
    project.program("rewrite/nl", FAILS)
    project.cells({"id": "nl", "exec": {"stdin": "a\n"}})
    project.write("oracle/oracle.yaml", {"binaries": {"new": {"command": ["nl"], "env": {"PATH": "{{root}}/rewrite"}}}})
    project.replay("nl", "new").exits(2)
    project.replay("nl", "PATH=rewrite:/bin nl").exits(2)
    project.replay("nl", "PATH=rewrit:/bin nl").exits(3, "rewrit", "does not exist")


def test_a_folder_in_a_binarys_path_must_exist(project):
    project.program("rewrite/nl", FAILS)
    project.program("rewrite/env", FAILS)  # which is not the launcher
    project.cells({"id": "nl", "exec": {"args": ["nl"], "stdin": "a\n"}}, {"id": "wc", "exec": {"args": ["wc"]}})
    paths = {"gnu": "", "rewrite": "{{root}}/rewrite:", "typo": "{{root}}/rewrit:"}
    binaries = {name: {"command": ["env"], "env": {"PATH": f"{own}/usr/bin:/bin"}} for name, own in paths.items()}
    project.write("oracle/oracle.yaml", {"binaries": binaries})
    project.replay("gnu", "typo").exits(3, "rewrit in its PATH does not exist")
    project.replay("gnu", "rewrite").exits(2)
    assert project.verdicts() == {"nl": "FAIL", "wc": "INCOMPLETE"}


def test_argv0_does_not_change_which_code_runs(project):
    for name in ("old", "new"):
        project.program(f"{name}/bin/run", 'cat "$(dirname "$0")/../version" 2>/dev/null; true')
        project.write(f"{name}/version", name)
    binaries = {name: {"command": [f"{{{{root}}}}/{name}/bin/run"], "argv0": "tool"} for name in ("old", "new")}
    project.write("oracle/oracle.yaml", {"binaries": binaries})
    project.cells({"id": "a", "exec": {}})
    project.replay("old", "new").exits(2, "old", "new")


@pytest.mark.parametrize("data", ["oracle", "relay-oracle"])
def test_no_cell_of_the_fixture_product_passes_for_a_program_that_only_fails(project, data):
    project.with_fixture_product()
    project.replay("tally-1.0", project.program("fails", FAILS), "--data", data).exits(2)
    verdicts = project.verdicts()
    assert len(verdicts) > 15
    assert {cell: verdict for cell, verdict in verdicts.items() if verdict in ("PASS", "ACCEPTED")} == {}
