"""Cells in which the golden only refused say little of a candidate, and every report counts them."""

import pytest

from shadow_oracle.model.capture import Capture

PROGRAM = 'exit "$1"'


def exits(cell_id, code, **keys):
    return {"id": cell_id, "exec": {"args": [code]}, **keys}


@pytest.mark.parametrize(
    ("status", "is_refusal"),
    [
        (0, False),
        (1, True),
        (255, True),
        (101, False),
        (204, False),
        (302, False),
        (404, True),
        (500, True),
        ([401, 404], True),
        ([200, 404], False),
        ([], False),
        ("ready", False),
    ],
)
def test_what_a_refusal_is(status, is_refusal):
    assert Capture(status).is_refusal is is_refusal


def test_they_are_counted_and_a_family_of_nothing_else_is_named(project):
    meant = exits("mixed|meant", 2, expect={"status": 2})
    project.cells(exits("mixed|works", 0), exits("mixed|refused", 1), meant, exits("all|a", 1), exits("all|b", 2))
    project.gate(PROGRAM, PROGRAM).exits(0, "In 3 cells the golden only refused", 'The family "all" has nothing else')
    report = project.report()
    assert (report["totals"]["refused"], report["hollow"]) == (3, ["mixed|refused", "all|a", "all|b"])
    assert not any('"mixed"' in warning for warning in report["warnings"])
    for name in ("report.md", "report.html", "junit.xml"):
        assert b"In 3 cells the golden only refused" in project.tree(".shadow/last")[name], name


def test_they_can_be_refused(project):
    project.cells(exits("works", 0), exits("hollow", 1), exits("meant", 1, expect={"status": 1}))
    project.gate(PROGRAM, PROGRAM, "--refuse-hollow").exits(1, "hollow cells are refused: hollow")
    project.gate(PROGRAM, PROGRAM, "--refuse-hollow", "--cell", "works", "--cell", "meant").exits(0)


def test_report_json_lists_every_warning_of_the_terminal(project):
    project.cells(exits("a", 1), exits("b", 0))
    project.write("oracle/rules.yaml", {"rules": [{"id": "idle", "match": "zzz", "mask": "<N>"}]})
    program = project.program("old", PROGRAM)
    said = project.replay(program, program).exits(0, "same binary", "never fired").out.splitlines()
    assert project.report()["warnings"] == said[:-1]


def test_a_linter_s_findings_are_not_called_an_error_and_the_fix_is_given(project):
    linter = 'case $1 in bad) echo "a.yml:3 line too long";; typo) echo "usage: lint FILE";; esac; exit 1'
    project.cells(exits("lint|bad", "bad"), exits("other|typo", "typo"))
    project.gate(linter, linter).exits(0)
    report = project.report()
    [about_findings] = [warning for warning in report["warnings"] if "lint|bad" in warning]
    assert "as a linter does" in about_findings and "`expect: {status: 1}`" in about_findings
    assert any("In 1 cell the golden only refused" in each and "other|typo" in each for each in report["warnings"])
    assert [each for each in report["warnings"] if "credentials" in each and '"lint"' in each] == []
    assert report["totals"]["refused"] == 2  # it may still be an error that went to stdout
