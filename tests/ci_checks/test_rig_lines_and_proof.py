import json

import pytest

from shadow_oracle.ci_checks.rigs.formats import Row, Unreadable, guess_format
from shadow_oracle.ci_checks.rigs.ledger import LedgerOptions, keep_ledger
from shadow_oracle.ci_checks.rigs.lines import read_lines

PLAIN = {"id": "plain", "run": "echo PASS adds"}
GAP = {"cells": "^gpu", "expected_cells": 1, "reason": "missing-dependency", "owner": "me", "rationale": "No GPU."}
UNRUN = "echo 'UNRUN  draws: MISSING_DEPENDENCY: no driver'"


def ledger(project, rig, *gaps, **options):
    project.write("oracle/rigs.yaml", {"rigs": [PLAIN, {"id": "gpu", **rig}]})
    project.write("oracle/accepted-gaps.yaml", {"accepted": gaps})
    return keep_ledger(str(project.data), str(project.path), LedgerOptions(out=str(project.path / "out"), **options))


def test_plain_lines_are_rows_and_other_talk_is_not():
    text = """-- starting
PASS  premise: the table exists
\x1b[31mFAIL\x1b[0m  premise: it has rows: got [0] want [3]
  [FAIL] new one: got 2
PASS: sums.test
SKIP  slow (waived)
UNRUN  a: b: UNSUPPORTED_MAJOR: needs 16
PASSWORD is not set
# PASS: 2
smoke.sh: PASSED
"""
    assert guess_format("its output", "ok\n\tindented\n" + text) == "lines"
    assert read_lines(text, {"premise", "premise: it has rows"}).rows == [
        Row("premise: the table exists", "PASS"),
        Row("premise: it has rows", "FAIL", "got [0] want [3]"),
        Row("new one", "FAIL", "got 2"),
        Row("sums.test", "PASS"),
        Row("slow", "SKIP", "waived"),
        Row("a: b", "INCOMPLETE", "unsupported-platform: needs 16"),
    ]
    for failure in ("FAILED", "b\tFAIL", "not ok 1 - b"):
        assert read_lines(f"PASS a\n{failure}\n").problems == ["line 2 tells of a failure, and no row has failed"]
    with pytest.raises(Unreadable, match="line 1 needs a reason"):
        read_lines("UNRUN a: I did not feel like it")


@pytest.mark.parametrize(
    ("rig", "verdict"),
    [
        ({"run": f"echo PASS a; {UNRUN}; exit 67"}, "INCOMPLETE"),
        ({"run": f"echo FAIL a; {UNRUN}; exit 67"}, "FAIL"),
        ({"run": f"echo PASS a; {UNRUN}; exit 139"}, "FAIL"),
        ({"run": "echo PASS a; exit 67"}, "FAIL"),
        ({"run": "echo PASS a; exit 9", "incomplete_exit": 9}, "INCOMPLETE"),
        ({"run": "exit 9", "incomplete_exit": 9}, "INCOMPLETE"),
        ({"run": "echo 'gpu.sh: SKIPPED'; exit 66"}, "INCOMPLETE"),
        ({"run": "echo 'gpu.sh: SKIPPED'; exit 66", "min_rows": 0}, "SKIP"),
        ({"run": "echo 'SMOKE TEST PASSED'"}, "FAIL"),
    ],
)
def test_what_an_exit_code_says(project, rig, verdict):
    assert ledger(project, rig).suites[1].verdict == verdict


@pytest.mark.parametrize(
    ("rig", "gap", "verdict"),
    [
        ({"run": "true", "needs": "no-such-command"}, {}, "GAP"),
        ({"run": "true", "needs": "no-such-command"}, {"reason": "absent-fixture"}, "INCOMPLETE"),
        ({"run": "true", "needs": "no-such-command"}, {"cells": "."}, "INCOMPLETE"),
        ({"run": f"echo PASS a; {UNRUN}; exit 67"}, {}, "GAP"),
        ({"run": f"echo PASS a; {UNRUN}"}, {"cells": "gpu|draws"}, "GAP"),
        ({"run": f"{UNRUN}; echo 'UNRUN b: missing-dependency'"}, {"cells": "gpu|draws"}, "INCOMPLETE"),
        ({"run": f"{UNRUN}; echo 'UNRUN b: absent-fixture'"}, {}, "INCOMPLETE"),
        ({"run": f"{UNRUN}; echo 'SKIP b: later'", "min_rows": 2}, {}, "INCOMPLETE"),
        ({"run": f"echo FAIL a; {UNRUN}"}, {}, "FAIL"),
    ],
)
def test_a_gap_waives_only_what_it_names(project, rig, gap, verdict):
    kept = ledger(project, rig, GAP | gap)
    assert (kept.suites[1].verdict, kept.exit_code) == (verdict, {"GAP": 0, "INCOMPLETE": 1, "FAIL": 2}[verdict])


def test_a_waived_suite_is_listed_stays_owed_and_is_no_stale_gap_of_the_gate(project):
    ledger(project, {"run": "echo PASS draws"}, rebaseline=True)
    ledger(project, {"run": "echo PASS draws", "needs": "no-such-command"}, GAP)
    project.shadow("rigs-ledger", "--rebaseline").exits(
        0, "GAP gpu: missing-dependency", "1 passed, 0 failed, 1 skipped"
    )
    assert "gpu|draws" in (project.data / "rigs-baseline.tsv").read_text()
    project.cells({"id": "cli|a", "exec": {"args": ["a"]}})
    project.gate("echo $1", "echo $1 # again", "--refuse-stale-entries").exits(0)
    project.write("oracle/accepted-gaps.yaml", {"accepted": [GAP | {"cells": "^tpu"}]})
    project.gate("echo $1", "echo $1 # again", "--refuse-stale-entries").exits(2, "stale")


def test_rows_that_were_never_seen_red_are_counted_and_held_to_the_budget(project):
    def suite(*lines):
        project.write("lines.txt", "\n".join(lines))

    project.write("oracle/rigs.yaml", {"rigs": [{"id": "s", "run": "cat lines.txt"}]})
    suite("PASS sum: small", "PASS vacuous")
    project.shadow("rigs-ledger", "--mutant", "minus").exits(3, "--rebaseline")
    project.shadow("rigs-ledger", "--rebaseline").exits(0, "Never seen red: 2 of 2")
    project.shadow("rigs-ledger", "--mutant", "harmless").exits(2, "no row of the baseline fails")
    suite("FAIL sum: small: got 1", "PASS vacuous", "FAIL never passed")
    project.shadow("rigs-ledger", "--mutant", "minus").exits(0, "RED s|sum: small\n1 row seen red")

    project.cells({"id": "cli|a", "exec": {"args": ["a"]}})
    project.shadow("record", "--bin", project.program("old", "echo $1")).exits(0)
    project.shadow("mutate", "--adopt").exits(0)
    assert "never_red_rows: 1 " in (project.data / "budget.yaml").read_text()
    suite("PASS sum: small", "PASS vacuous")
    project.shadow("rigs-ledger").exits(0, "Never seen red: 1 of 2")
    assert json.loads((project.path / ".shadow/rigs/rigs-ledger.json").read_text())["never_red"] == ["s|vacuous"]
    suite("PASS sum: small", "PASS vacuous", "PASS written today")
    project.shadow("rigs-ledger").exits(2, "never_red_rows of the budget is 1: s|written today, s|vacuous")
