import pytest

SCRIPT = """
    #!/usr/bin/env python3
    # ci-checks: compiles >= 2
    import os, subprocess, sys
    import helper

    for word in sys.argv[1:]:
        if subprocess.check_output([os.environ["SHADOW_BIN"], "compile", word], text=True).strip() != word:
            sys.exit(f"MISMATCH on {word}")
"""


def check_cell(project, args=("a", "b"), script="s.py", **keys):
    project.write("oracle/scripts/s.py", SCRIPT)
    project.write("oracle/scripts/helper.py", "")
    project.cells({"id": "check|s", "check": {"script": script, "args": args}, **keys})


def replay(project, candidate='echo "$2"'):
    return project.shadow("replay", "--candidate", project.program("cc", candidate))


@pytest.mark.parametrize("script", ["s.py", "scripts/s.py", "{{data}}/scripts/s.py", "{{root}}/oracle/scripts/s.py"])
def test_it_needs_no_golden_and_reports_its_evidence(project, script):
    check_cell(project, script=script, floor={"compiles": 2})
    replay(project).exits(0)
    assert project.report()["evidence"]["compiles"] == 2
    assert set(project.tree("oracle/scripts")) == {"s.py", "helper.py"}


def test_a_failing_script_is_a_reference_mismatch_even_when_the_golden_fails_too(project):
    check_cell(project)
    project.gate("echo a", "echo  a").exits(2, "reference")
    assert project.classes() == {"check|s": ["reference"]}
    assert "MISMATCH on b" in str(project.report()["cells"][0]["differences"])


def test_a_script_below_its_floor_is_broken(project):
    check_cell(project, args=["a"])
    replay(project).exits(2, "compiles >= 2: measured 1")
    assert project.classes() == {"check|s": ["broken"]}


def test_the_cell_can_raise_the_floor(project):
    check_cell(project, floor={"compiles": 3})
    replay(project).exits(2, "below its floor of 3 compiles")


@pytest.mark.parametrize(
    ("body", "code", "verdict", "reason"),
    [
        ("echo N=5", 0, "PASS", None),
        (
            "echo N=5; echo ORACLE-UNRUNNABLE check=b reason=missing-dependency no qemu",
            1,
            "INCOMPLETE",
            "missing-dependency",
        ),
        ("echo N=5; echo ORACLE-UNRUNNABLE reason=missing-dependency; exit 1", 2, "FAIL", None),
        ("echo N=5; echo ORACLE-UNRUNNABLE reason=lazy", 2, "FAIL", None),
        ("echo N=5; no-such-command", 2, "FAIL", None),
    ],
)
def test_the_third_state(project, body, code, verdict, reason):
    project.write("oracle/scripts/s.sh", f"# ci-checks: stdout /N=(\\d+)/ >= 5\n{body}\n")
    project.cells({"id": "s", "check": {"script": "s.sh"}})
    replay(project).exits(code)
    (cell,) = project.report()["cells"]
    assert (cell["verdict"], cell["classes"]) == (verdict, ["broken"] * (verdict == "FAIL"))
    assert reason in (None, cell["reason"])


def test_a_script_without_a_floor_or_a_file_is_refused_at_load(project):
    check_cell(project, script="helper.py")
    replay(project).exits(3, "oracle/scripts/helper.py: UNDECLARED")
    check_cell(project, script="ss.py")
    replay(project).exits(3, "cells.yaml:", 'did you mean "s.py"')
    check_cell(project, script="later.py", needs_fixture=True)
    replay(project).exits(1, "absent-fixture")
