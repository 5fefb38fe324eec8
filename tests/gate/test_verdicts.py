"""Five verdicts, counted entries, and every way in which a run could pass having checked nothing."""

import pytest

A, B = ({"id": f"cli|{name}", "exec": {"args": [name]}} for name in "ab")
ECHO, CHANGES_A = "echo $1", "echo $1 | tr a A"
ENTRY = {"id": "e", "cells": "cli|a", "expected_cells": 1, "rationale": "r"}
GAP = {"cells": "cli|b", "expected_cells": 1, "reason": "missing-dependency", "owner": "o", "rationale": "r"}


def register(project, *entries):
    project.write("oracle/accepted-differences.yaml", {"accepted": entries})


def record_golden(project):
    project.shadow("record", "--bin", project.program("old", ECHO)).exits(0)


def replay(project, *args):
    return project.shadow("replay", "--candidate", "./old", *args)


def test_the_report_has_the_contracts_shape(project):
    project.cells(A, B)
    project.gate(ECHO, CHANGES_A).exits(2, "FAIL cli|a", "2 cells: 1 pass, 1 fail", "shadow show 'cli|a'")
    report = project.report()
    assert (report["format"], report["verdict"], report["selection"]) == (1, "FAIL", None)
    totals = {"registered": 2, "pass": 1, "accepted": 0, "fail": 1, "gap": 0, "incomplete": 0, "refused": 0}
    assert report["totals"] == totals
    assert report["cells"][0]["differences"][0].items() >= {"class": "body", "path": "", "golden": "a\n"}.items()
    assert report["groups"][0]["cells"] == ["cli|a"]
    assert project.tree(".shadow/last")["results.tsv"] == b"cli|a\tFAIL\t\tbody\ncli|b\tPASS\t\t\n"
    project.shadow("show", "cli|a").exits(0, "shadow replay --golden ./old --candidate ./new --cell 'cli|a'")


def test_one_binary_on_both_sides_is_said(project):
    project.cells(A)
    project.gate(ECHO, ECHO).exits(0, "the same binary")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--candidate", "./true"], "does not exist"),
        (["--candidate", "bin/true"], "does not exist"),
        (["--candidate", "no-such-command"], "not a name under `binaries`"),
        (["--candidate", "./oracle/cells.yaml"], "is not executable"),
        (["--candidate", "./oracle"], "is not a recording"),
        (["--candidate", ""], "--candidate is empty"),
        (["--candidate", "true", "--cell", "zzz"], "matches no cell"),
        (["--candidate", "true", "--cell", "("], "nor a valid regex"),
        (["--candidate", "true", "--family", "cil"], 'did you mean "cli"?'),
        (["--candidate", "true", "--shard", "3/3"], "select no cell"),
        (["--candidate", "true", "--candidate", "false"], "given twice"),
    ],
)
def test_an_error_runs_nothing_and_leaves_no_earlier_report(project, args, message):
    project.cells(A, B)
    project.write(".shadow/last/report.json", {"verdict": "PASS"})
    golden = project.program("old", f"touch '{project.path}/ran'")
    project.shadow("replay", "--golden", golden, *args).exits(3, message)
    assert not (project.path / "ran").exists()
    assert message in ("given twice", "--candidate is empty") or project.tree(".shadow") == {}


def test_no_cells_and_no_golden_are_errors(project):
    project.gate(ECHO, ECHO).exits(3, "the data directory oracle does not exist")
    project.cells()
    project.gate(ECHO, ECHO).exits(3, "there are no cells")
    project.cells(A)
    replay(project).exits(3, "there is no golden")
    for name in "xy":
        project.shadow("record", "--bin", "./old", "--out", f"oracle/golden/{name}").exits(0)
    replay(project).exits(3, "several goldens")


def test_two_binaries_at_one_url_are_refused(project):
    project.write("oracle/oracle.yaml", {"services": {"default": {"url": "http://127.0.0.1:{{port}}"}}})
    project.cells({"id": "h", "http": {}})
    project.gate(ECHO, CHANGES_A).exits(3, "compared with itself")


def test_a_shell_line_that_bypasses_the_binary_cannot_pass(project):
    lines = {"bypasses": "echo b", "direct": "{{bin}} b", "by-env": '"$TOOL" b'}
    cells = [{"id": name, "exec": {"run": line}} for name, line in lines.items()]
    cells[-1]["exec"]["env"] = {"TOOL": "{{bin}}"}
    project.cells(*cells)
    project.gate(ECHO, CHANGES_A).exits(1, "it never started the binary under test; run that as {{bin}}")
    assert project.verdicts() == {"bypasses": "INCOMPLETE", "direct": "PASS", "by-env": "PASS"}
    kept = ".shadow/last/recorded"
    project.shadow("diff", "--golden", f"{kept}/golden", "--candidate", f"{kept}/candidate", "--out", "o").exits(1)
    project.gate(ECHO, ECHO).exits(1)
    project.shadow("record", "--bin", "./old").exits(0, "In bypasses, which cannot pass: it never started")


def test_a_shell_line_may_find_the_binary_on_the_path_but_not_its_namesake(project):
    project.cells({"id": "t", "exec": {"run": "tool b"}})
    on_path = {"PATH": f"{project.path}/bin:/usr/bin:/bin"}
    project.shadow("record", "--bin", project.program("bin/tool", ECHO), env=on_path).exits(0)
    project.shadow("replay", "--candidate", project.program("tool", CHANGES_A), env=on_path).exits(1)
    project.shadow("replay", "--candidate", project.program("bin/tool", CHANGES_A), env=on_path).exits(0)


def test_a_filter_is_reported_and_an_id_selects_only_itself(project):
    project.cells(A, B, {**B, "id": "other", "plane": "p"})
    project.gate(ECHO, CHANGES_A, "--cell", "cli|b").exits(0, "Only part of the corpus was selected: 1 of 3")
    assert project.verdicts() == {"cli|b": "PASS"}
    for name in ("report.md", "results.tsv"):
        assert b"Only part of the corpus" in project.tree(".shadow/last")[name]
    project.gate(ECHO, CHANGES_A, "--plane", "p").exits(0)
    project.gate(ECHO, CHANGES_A, "--plane", "all").exits(2)
    assert project.report()["selection"] is None


@pytest.mark.parametrize(
    ("need", "reason"),
    [
        ({"needs": ["no-such-command"]}, "missing-dependency"),
        ({"needs_fixture": True}, "absent-fixture"),
        ({"needs_fixture": "UNSET_VARIABLE"}, "absent-fixture"),
    ],
)
def test_a_cell_that_cannot_run_is_incomplete_until_a_gap_names_its_reason(project, need, reason):
    project.cells(A, {**B, **need})
    project.write("oracle/accepted-gaps.yaml", {"accepted": [{**GAP, "reason": "no-rig"}]})
    project.gate(ECHO, ECHO).exits(1, reason)
    project.shadow("record", "--bin", "./old").exits(1)
    project.write("oracle/accepted-gaps.yaml", {"accepted": [{**GAP, "reason": reason}]})
    project.shadow("record", "--bin", "./old", "--force").exits(0)
    replay(project).exits(0, "1 pass, 1 gap")
    replay(project, "--cell", "cli|b").exits(1, "nothing has passed")


def test_a_gap_does_not_excuse_a_candidate_that_could_not_run(project):
    project.cells(A, {**B, "needs_fixture": "FIXTURE"})
    project.write("oracle/accepted-gaps.yaml", {"accepted": [{**GAP, "reason": "absent-fixture"}]})
    project.shadow("record", "--bin", project.program("old", ECHO), env={"FIXTURE": "1"}).exits(0)
    replay(project).exits(1, "candidate: the environment variable FIXTURE is not set")


def test_entries_are_counted_and_go_stale(project):
    project.cells(A, B)
    register(project, {**ENTRY, "by": "release team"})
    project.gate(ECHO, CHANGES_A, "--refuse-stale-entries").exits(0, "ACCEPTED cli|a")
    assert project.report()["entries"][0]["by"] == "release team"
    project.gate(ECHO, ECHO).exits(0, 'Stale entry "e": it forgives nothing')
    project.gate(ECHO, ECHO, "--refuse-stale-entries").exits(2, "stale entries are refused")
    project.gate(ECHO, CHANGES_A, "--refuse-stale-entries", "--cell", "cli|b").exits(0)
    register(project, {**ENTRY, "expected_cells": 2})
    project.gate(ECHO, CHANGES_A, "--refuse-stale-entries").exits(2, "it expects 2 cells and matches 1")
    register(project, {**ENTRY, "cells": "^cli"})
    project.gate(ECHO, CHANGES_A, "--cell", "cli|a").exits(3, "matches 2 cells (cli|a, cli|b) but expected_cells is 1")


def test_body_is_critical_in_a_contract_family_even_in_diff(project):
    project.cells(A)
    project.write("oracle/oracle.yaml", {"body_is_contract": ["cli"]})
    register(project, ENTRY)
    project.gate(ECHO, CHANGES_A, "--out", "out").exits(2, "it is critical in the family cli")
    project.data.rename(project.path / "moved")
    sides = ("--golden", "out/recorded/golden", "--candidate", "out/recorded/candidate")
    project.shadow("diff", *sides, "--accepted", "moved/accepted-differences.yaml").exits(2, "it is critical")


@pytest.mark.parametrize(
    ("condition", "off"),
    [
        ({"expires": {"by": "2999-01-01", "baseline": "1.5"}}, None),
        ({"expires": {"by": "2020-01-01"}}, "it expired after 2020-01-01"),
        ({"expires": {"baseline": "1"}}, "it is for the golden 1, not tool 1.5"),
        ({"premise": {"all": [{"cell": "json", "status": 0}, {"cell": "json", "pointer": "/n", "equals": 1}]}}, None),
        ({"premise": {"cell": "json", "pointer": "/m", "exists": False}}, None),
        ({"premise": {"cell": "json", "pointer": "/n", "equals": True}}, "/n is 1"),
        ({"premise": {"cell": "json", "pointer": "/m", "exists": True}}, "/m is absent"),
        ({"premise": {"cell": "json", "body_contains": "zzz"}}, "expected the body to contain"),
        ({"premise": {"cell": "gone", "status": 0}}, "the candidate has no capture of it"),
    ],
)
def test_expiry_and_premises_turn_an_entry_off_under_any_filter(project, condition, off):
    project.cells(A, {"id": "json", "exec": {"args": ['{"n":1}']}})
    project.write("oracle/oracle.yaml", {"binaries": {"v1": {"command": ["{{root}}/old"], "version": "tool 1.5"}}})
    register(project, {**ENTRY, **condition})
    project.program("old", ECHO)
    project.replay("v1", project.program("new", CHANGES_A), "--cell", "cli|a").exits(2 if off else 0, off or "ACCEPTED")


def test_a_changelog_line_must_be_in_the_changelog(project):
    project.cells(A)
    project.write("oracle/oracle.yaml", {"changelog": "../CHANGES.md"})
    register(project, {**ENTRY, "kind": "breaking", "changelog": "Now in capitals."})
    project.write("CHANGES.md", "- Something else.\n")
    project.gate(ECHO, CHANGES_A).exits(3, 'the changelog line of "e" is not in CHANGES.md')
    project.write("CHANGES.md", "- Now in\n  capitals.\n")
    project.gate(ECHO, CHANGES_A).exits(0)


def test_a_deleted_or_renamed_cell_fails_by_its_lost_id(project):
    project.cells(A, B)
    record_golden(project)
    project.cells(A, {**B, "id": "cli|c"})
    replay(project).exits(2, "FAIL cli|b", "extra.candidate, not in the golden: cli|c")
    assert project.verdicts() == {"cli|a": "PASS", "cli|c": "INCOMPLETE", "cli|b": "FAIL"}
    register(project, {**ENTRY, "cells": "cli|b", "kind": "breaking", "changelog": "b is gone"})
    replay(project).exits(1, "no-golden", "`shadow record --update --bin GOLDEN` adds it")
    replay(project, "--refuse-extra-candidate").exits(2)
    assert project.classes() == {"cli|b": ["missing.candidate"], "cli|c": ["extra.candidate"]}


@pytest.mark.parametrize(("answer", "code"), [('2, "price": 5', 0), ('1, "price": 6', 2), ('"oops", "price": 5', 2)])
def test_a_rule_forgives_its_own_place_and_form_alone(project, answer, code):
    project.cells(A)
    project.write("oracle/rules.yaml", {"rules": [{"id": "id", "pointer": "/id", "match": r"^\d+$", "mask": "<ID>"}]})
    project.gate("""echo '{"id": 1, "price": 5}'""", f"""echo '{{"id": {answer}}}'""").exits(code)


def test_a_rule_that_never_fired_is_reported(project):
    project.cells(A)
    project.write("oracle/rules.yaml", {"rules": [{"id": "typo", "pointer": "/idd", "mask": "<ID>"}]})
    project.gate("""echo '{"id": 1}'""", """echo '{"id": 2}'""").exits(2, 'The rule "typo" never fired')


@pytest.mark.parametrize(
    ("scope", "code"), [("cli|a", 0), ("cli|", 0), ("cli|http", 0), ("b|a", 0), ("cli|gone", 2), ("gone|a", 2)]
)
def test_a_rule_for_a_cell_that_is_gone_does_not_widen(project, scope, code):
    project.cells(A, B, {**B, "id": "http|b"})
    project.write("oracle/rules.yaml", {"rules": [{"id": "r", "cells": scope, "match": "[aA]", "mask": "<A>"}]})
    project.gate(ECHO, CHANGES_A).exits(code)


def test_repeat_finds_a_clock_with_one_second_steps(project):
    project.cells(A, B)
    program = project.program("old", "[ $1 = a ] || date +%s")
    project.shadow("record", "--bin", program, "--repeat", 2).exits(1, "unstable: two runs of one binary differ")
    replay(project).exits(1)
    assert project.verdicts() == {"cli|a": "PASS", "cli|b": "INCOMPLETE"}
