"""`shadow mutate`, its ledger and its product mutants, through the real command."""

import json
import shutil
import subprocess

import pytest

LEDGER = "oracle/mutation-ledger.tsv"
WIDE = {"id": "everything", "in": ["body"], "match": ".+", "mask": "<X>"}
PLAIN = {"id": "whatever", "cells": "cli|b", "expected_cells": 1, "classes": ["body"], "rationale": "r"}


def cell(name, **more):
    return {"id": f"cli|{name}", "exec": {"args": [name]}, **more}


@pytest.fixture
def recorded(project):
    project.cells(cell("a"), cell("b"))
    project.shadow("record", "--bin", project.program("old", 'echo "hello $1 at 12:30"')).exits(0)
    return project


def result(project, folder=".shadow/mutation"):
    return json.loads((project.path / folder / "mutation.json").read_text())


def states(project):
    return {each["id"]: each["state"] for each in result(project)["cells"]}


def ledger(project):
    return [line.split("\t") for line in (project.path / LEDGER).read_text().splitlines()[2:]]


def test_every_cell_of_the_fixture_product_is_proven_and_every_mutant_caught(project):
    project.with_fixture_product().shadow("record", "--bin", "tally-1.0").exits(0)
    project.shadow("mutate", "--mutants").exits(0, "PASS mutant off-by-one", 'rule "timestamps/iso"')
    assert set(states(project).values()) == {"proven"}
    assert all(mutant["red"] and not mutant["green"] for mutant in result(project)["mutants"])


def test_the_result_has_the_promised_shape_and_no_product_runs(recorded):
    (recorded.path / "old").unlink()
    recorded.write("oracle/rules.yaml", {"rules": [{"id": "clock", "match": r"\d\d:\d\d", "mask": "<T>"}]})
    recorded.shadow("mutate", "--golden", "oracle/golden/old", "--out", "out").exits(0, "2 cells: 2 proven")
    first = result(recorded, "out")["cells"][0]
    assert (first["id"], first["proven"]) == ("cli|a", ["status", "headers", "body", "effects.stderr", "effects.files"])
    assert [(place["class"], place["path"], place["by"]) for place in first["blind"]] == [("body", "", "clock")]


def test_a_planted_rule_and_a_planted_entry_are_named(recorded):
    recorded.write("oracle/rules.yaml", {"rules": [{**WIDE, "cells": "cli|a"}]})
    recorded.write("oracle/accepted-differences.yaml", {"accepted": [PLAIN]})
    recorded.shadow("mutate").exits(
        2,
        'FAIL cli|a\n  body is wholly blind: swallowed by rule "everything"',
        'FAIL cli|b\n  body is wholly blind: swallowed by entry "whatever"',
    )
    cells = result(recorded)["cells"]
    assert [{place["by"] for place in each["blind"]} for each in cells] == [{"everything"}, {"whatever"}]
    assert all("body" not in each["proven"] and "status" in each["proven"] for each in cells)


def test_an_expired_entry_is_harmless_and_one_with_a_premise_is_not(recorded):
    recorded.write("oracle/accepted-differences.yaml", {"accepted": [{**PLAIN, "expires": {"by": "2001-01-01"}}]})
    recorded.shadow("mutate").exits(0)
    premise = {"cell": "cli|a", "body_contains": "goodbye"}
    recorded.write("oracle/accepted-differences.yaml", {"accepted": [{**PLAIN, "premise": premise}]})
    recorded.shadow("mutate").exits(2, 'entry "whatever"')


def test_the_same_seed_gives_the_same_file_whatever_the_jobs(recorded):
    recorded.write("oracle/rules.yaml", {"rules": [WIDE]})
    recorded.shadow("mutate", "--seed", 7, "--jobs", 1, "--out", "one").exits(2)
    recorded.shadow("mutate", "--seed", 7, "--jobs", 2, "--out", "two").exits(2)
    assert recorded.tree("one") == recorded.tree("two")


def test_without_raw_captures_nothing_is_judged_and_no_old_result_stays(recorded):
    recorded.shadow("mutate").exits(0)
    (recorded.data / "golden/old/raw/cli__a.json").unlink()
    recorded.shadow("mutate").exits(1, "INCOMPLETE cli|a", "raw/cli__a.json is gone")
    shutil.rmtree(recorded.data / "golden/old/raw")
    recorded.shadow("mutate").exits(3, "has no raw/ captures to start from")
    assert not recorded.tree(".shadow/mutation")


def test_a_cell_that_the_golden_did_not_run_is_never_a_pass(project):
    project.cells(cell("a"), cell("absent", needs_fixture=True), cell("wrong", expect={"status": 9}))
    project.shadow("mutate").exits(3, "there is no golden")
    project.shadow("record", "--bin", project.program("old", "echo hi")).exits(2)
    project.shadow("mutate").exits(2, "FAIL cli|wrong")
    project.cells(cell("a"), cell("absent", needs_fixture=True), cell("new"))
    project.shadow("mutate").exits(1, "absent-fixture", "no-golden")
    gap = {"cells": "cli|absent", "expected_cells": 1, "reason": "absent-fixture", "owner": "o", "rationale": "r"}
    project.write("oracle/accepted-gaps.yaml", [gap])
    project.shadow("mutate", "--cell", "cli|a", "--cell", "cli|absent").exits(0, "GAP cli|absent", "2 of 3 cells")
    project.shadow("mutate", "--cell", "cli|absent").exits(1)
    project.shadow("mutate", "--cell", "nothing").exits(3, "matches no cell")


def test_the_ledger_moves_only_when_there_is_news(recorded):
    recorded.shadow("mutate", "--no-ledger").exits(0)
    assert not (recorded.path / LEDGER).exists()
    recorded.shadow("mutate").exits(0)
    first = ledger(recorded)
    assert [row[:2] for row in first] == [["cli|a", "capture"], ["cli|b", "capture"]] and "body=" in first[0][2]
    recorded.shadow("mutate", "--seed", 5).exits(0)
    assert ledger(recorded) == first

    path = recorded.path / LEDGER
    path.write_text(
        path.read_text().replace(first[0][4], "2001-01-01") + "cli|gone\tcapture\tbody=word\t\t2001-01-01\n"
    )
    recorded.write("oracle/rules.yaml", {"rules": [WIDE]})
    recorded.shadow("mutate", "--cell", "cli|a").exits(2)
    assert [(row[0], row[3], row[4] > "2001-01-01") for row in ledger(recorded)] == [
        ("cli|a", "body", True),
        ("cli|b", "", False),
    ]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_two_branches_that_each_add_a_cell_merge_cleanly(recorded):
    for name, cells in (("base", "ab"), ("ours", ["0", "a", "b"]), ("theirs", "abc")):
        recorded.cells(*map(cell, cells))
        recorded.shadow("record", "--bin", "./old", "--force").exits(0)
        if name != "base":
            shutil.copy(recorded.path / "base", recorded.path / LEDGER)
        recorded.shadow("mutate").exits(0)
        shutil.copy(recorded.path / LEDGER, recorded.path / name)
    merged = subprocess.check_output(
        ["git", "merge-file", "-p", "ours", "base", "theirs"], cwd=recorded.path, text=True
    )
    assert [line.split("\t")[0] for line in merged.splitlines()[2:]] == ["cli|0", "cli|a", "cli|b", "cli|c"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("<<<<<<< HEAD\n", ":1: a merge conflict"), ("\ncli|a\tx\n", ":2: not a row"), ("# format 2\n", "upgrade")],
)
def test_a_damaged_ledger_is_refused_and_kept(recorded, text, message):
    recorded.write(LEDGER, text.encode())
    recorded.shadow("mutate").exits(3, message)
    assert (recorded.path / LEDGER).read_text() == text


def test_a_mutant_is_built_and_a_named_cell_that_stays_green_fails(recorded):
    build = "sed 's/hello $1/$(echo hello $1 | tr a A)/' old > {{out}} && chmod +x {{out}}"
    recorded.write("oracle/oracle.yaml", {"mutants": {"shouts": {"build": build, "reds": "cli|a"}}})
    recorded.shadow("mutate", "--mutant", "shouts").exits(0, "PASS mutant shouts: 1 cell red")
    assert ["cli|a", "mutant:shouts", "body"] in [row[:3] for row in ledger(recorded)]

    recorded.write("oracle/oracle.yaml", {"mutants": {"shouts": {"build": build, "reds": "^cli"}}})
    recorded.shadow("mutate").exits(0)
    recorded.shadow("mutate", "--mutants").exits(2, "cli|b stayed green: nothing differs")

    recorded.write("oracle/rules.yaml", {"rules": [{"id": "case", "match": " [aA] ", "mask": "<A>"}]})
    recorded.shadow("mutate", "--mutants").exits(2, "cli|a stayed green")
    assert {row[1] for row in ledger(recorded)} == {"capture"}


def test_a_named_mutant_that_the_filter_leaves_out_is_refused(recorded):
    mutants = {name: {"bin": "../new", "reds": f"cli|{name}"} for name in "ab"}
    recorded.program("new", "echo goodbye")
    recorded.write("oracle/oracle.yaml", {"mutants": mutants})
    both = ("mutate", "--mutant", "a", "--mutant", "b")
    recorded.shadow(*both, "--cell", "cli|a").exits(3, "--mutant b would be ignored")
    recorded.shadow(*both, "--shard", "1/2").exits(0, "PASS mutant a")
    recorded.shadow("mutate", "--mutants", "--cell", "cli|a").exits(0, "PASS mutant a")


def test_an_edited_cell_is_no_credit_to_a_mutant(recorded):
    recorded.write("oracle/oracle.yaml", {"mutants": {"same": {"bin": "../old", "reds": "cli|a"}}})
    recorded.cells({"id": "cli|a", "exec": {"args": ["other"]}})
    recorded.shadow("mutate", "--mutants").exits(1, "cli|a was not judged: its definition changed")


@pytest.mark.parametrize(
    ("mutants", "message"),
    [
        ({}, "has no `mutants`"),
        ({"m": {"reds": "cli|a"}}, "needs `bin`"),
        ({"m": {"bin": "../old", "reds": "cli\\|z"}}, "matches no cell"),
        ({"m": {"bin": "nowhere", "reds": "cli|a"}}, "does not exist"),
        ({"m": {"build": "echo no compiler; exit 4 # {{out}}", "reds": "cli|a"}}, "its build exited 4\n  no compiler"),
    ],
)
def test_a_mutant_that_cannot_run_is_an_error(recorded, mutants, message):
    recorded.write("oracle/oracle.yaml", {"mutants": mutants})
    recorded.shadow("mutate", "--mutants").exits(3, message)
