import json

import pytest

from shadow_oracle.ci_checks.rigs.ledger import LedgerOptions, keep_ledger
from shadow_oracle.model.errors import ShadowError

RIG = {"id": "r", "results": "{{root}}/r.tsv"}


def ledger(project, rows=None, rig=RIG, keys=None, **options):
    if rows is not None:
        project.write("r.tsv", rows.encode())
    project.write("oracle/rigs.yaml", {"rigs": [rig], **(keys or {})})
    return keep_ledger(str(project.data), str(project.path), LedgerOptions(out=str(project.path / "out"), **options))


def test_three_formats_fold_into_one_ledger_that_adds_up(project):
    project.write("build/unit-1.xml", '<testsuite name="u"><testcase name="a"/><testcase name="a"/></testsuite>')
    project.write("r.tsv", "=cmd()\tPASS\nb\tSKIP\tLinux only\nc\tINCOMPLETE\tabsent-fixture\n")
    rigs = [
        {"id": "unit", "results": "{{root}}/build/*.xml"},
        {"id": "tap", "run": "printf '1..0 # SKIP no database\\n'; exit 66", "min_rows": 0},
        {"id": "gone", "run": "false", "needs": "no-such-program"},
        RIG,
    ]
    project.write("oracle/rigs.yaml", {"rigs": rigs})
    run = project.shadow("rigs-ledger", env={"GITHUB_STEP_SUMMARY": "summary.md"})
    run.exits(1, "4 suites: 1 passed, 0 failed, 1 skipped, 2 incomplete", "5 rows: 3 passed", "There is no baseline")
    assert (project.path / ".shadow/rigs/rigs-ledger.tsv").read_text().split("\n") == [
        "suite\tname\tverdict\treason",
        *("unit\t\tPASS\t", "unit\tu::a\tPASS\t", "unit\tu::a (2)\tPASS\t"),
        "tap\t\tSKIP\tno database",
        "gone\t\tINCOMPLETE\tmissing-dependency: no-such-program is not on PATH",
        "r\t\tINCOMPLETE\tabsent-fixture (1 row could not run)",
        *("r\t'=cmd()\tPASS\t", "r\tb\tSKIP\tLinux only", "r\tc\tINCOMPLETE\tabsent-fixture", ""),
    ]
    summary = json.loads((project.path / ".shadow/rigs/rigs-ledger.json").read_text())
    assert summary["totals"]["rows"] == {"registered": 5, "passed": 3, "failed": 0, "skipped": 1, "incomplete": 1}
    assert "| 5 | 3 | 0 | 1 | 1 |" in (project.path / "summary.md").read_text()


@pytest.mark.parametrize(
    ("rows", "keys", "code", "reason"),
    [
        ("a\tPASS\nb\tSKIP\tLinux only", {}, 0, ""),
        ("a\tPASS\nb\tSKIP", {}, 2, "skipped with no reason"),
        ("a\tPASS\nb\tSKIP", {"skips": [{"rows": "^b", "reason": "Linux only"}]}, 0, ""),
        ("a\tFAIL\nb\tINCOMPLETE\tno-rig", {}, 2, "1 row failed"),
        ("a\tPASS\nb\tPASS", {"min_rows": 3}, 2, "2 rows, and needs 3"),
        ("a\tPASS\nb\tSKIP\tslow", {"min_rows": 2}, 1, "1 row ran, and it needs 2"),
        ("b\tSKIP\tslow", {"min_rows": 0}, 1, "slow"),
        ("# nothing", {"min_rows": 0}, 2, "0 rows"),
        ("", {}, 2, "it is empty"),
        (None, {}, 2, "it reported nothing"),
        ("a\tPASS", {"run": "true"}, 2, "left from an earlier run"),
        ("a\tFAIL", {"run": "printf 'ab\\tPASS' > {{root}}/r.tsv"}, 0, ""),
        (None, {"run": "printf 'a\\tPASS' > r.tsv; exit 77"}, 2, "exited 77, though no row failed"),
        (None, {"run": "sleep 600", "timeout_secs": 0.05}, 2, "timed out"),
    ],
)
def test_a_suites_verdict(project, rows, keys, code, reason):
    result = ledger(project, rows, RIG | keys)
    assert result.exit_code == code and reason in result.suites[0].reason


def test_the_baseline_from_the_command_line(project):
    ledger(project, "a\tPASS\nb\tPASS\n")
    project.shadow("rigs-ledger", "--check").exits(3, "--check needs a baseline")
    project.shadow("rigs-ledger", "--check", "--rebaseline").exits(3, "not allowed with")
    project.shadow("rigs-ledger", "--rebaseline").exits(0, "holds 2 rows")
    project.shadow("rigs-ledger", "--check").exits(0)
    project.write("r.tsv", "a\tPASS\nc\tPASS\n")
    project.shadow("rigs-ledger", "--check").exits(2, "r|b passed at the baseline, and is now gone", "1 passing row")
    project.shadow("rigs-ledger", "--rebaseline").exits(2, "The baseline is unchanged")
    project.shadow("rigs-ledger", "--rebaseline", "--accept-baseline-loss", "r|b").exits(0, "Accepted as lost: r|b")
    assert (project.data / "rigs-baseline.tsv").read_text() == "format\t1\npass\tr|a\npass\tr|c\n"


def test_what_counts_as_a_loss(project):
    ledger(project, "a\tPASS\nb\tPASS", rebaseline=True)
    assert "now skipped" in ledger(project, "a\tPASS\nb\tSKIP\tslow").failures[0]
    assert ledger(project, accepted_losses=("r|b",), check=True).exit_code == 0
    assert ledger(project, "a\tPASS\nb\tFAIL", accepted_losses=("r|b",)).exit_code == 2
    assert len(ledger(project, "a\tPASS\nb\tPASS", RIG | {"id": "renamed"}).failures) == 2
    assert ledger(project, rig=RIG | {"needs": "no-such-program"}).exit_code == 1
    assert ledger(project, "a\tPASS\nb\tINCOMPLETE\tno-rig", rebaseline=True).exit_code == 1
    assert "r|b passed at the baseline" in ledger(project, "a\tPASS").failures[0]
    for row_id, message in (("r|a", "still passes"), ("r|bb", 'did you mean "r|b"')):
        with pytest.raises(ShadowError) as error:
            ledger(project, accepted_losses=(row_id,))
        assert message in str(error.value) and not list((project.path / "out").iterdir())


@pytest.mark.parametrize("text", ["", "format\t1\n", "format\t2\npass\tr|a\n", "format\t1\npass\tr|a\n<<<<<<< ours\n"])
def test_a_corrupt_baseline_is_never_skipped_or_replaced(project, text):
    project.write("oracle/rigs-baseline.tsv", text.encode())
    for options in ({}, {"rebaseline": True}):
        with pytest.raises(ShadowError, match="restore it"):
            ledger(project, "a\tPASS", **options)


def test_the_list_of_suites_outside_the_accounting_can_only_shrink(project):
    def failures(*exempt, **options):
        keys = {"suites": "t/*.sh", "exempt": dict.fromkeys(exempt, "It prints its own verdict.")}
        return "\n".join(ledger(project, "a\tPASS", RIG | {"covers": "t/a.sh"}, keys, **options).failures)

    project.write("oracle/t/a.sh", "")
    smoke = project.write("oracle/t/smoke.sh", "")
    assert "smoke.sh is outside the accounting" in failures()
    assert failures("t/smoke.sh", rebaseline=True) == ""
    assert "a rig covers it" in failures("t/smoke.sh", "t/a.sh")
    smoke.rename(smoke.with_name("new.sh"))
    assert "is gone" in failures("t/smoke.sh")
    assert "cannot grow" in failures("t/new.sh", rebaseline=True)
    assert "cannot grow" in failures("t/new.sh")


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ({"id": "r"}, '"results", "run" or both'),
        (RIG | {"id": "a|b"}, "cannot hold"),
        (RIG | {"results": "{{rot}}/x"}, 'did you mean "root"'),
        (RIG | {"timeout_secs": 1}, "would be ignored"),
        (RIG | {"covers": "t/*.sh"}, "matches no file"),
    ],
)
def test_bad_data(project, rig, message):
    with pytest.raises(ShadowError, match=rf"rigs.yaml:\d+: .*{message}"):
        ledger(project, "a\tPASS", rig)
