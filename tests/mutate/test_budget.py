"""`budget.yaml`: adopting it, holding a corpus to it, and holding it to a base revision."""

import shutil
import subprocess

import pytest

ODD = 'cli|_old: "é"\u2028#'
needs_git = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def record(project, *ids):
    project.cells(*({"id": cell_id, "exec": {"args": []}} for cell_id in ids))
    project.shadow("record", "--force", "--bin", project.program("old", "echo hello")).exits(0)


def blind(project, cells, *classes):
    project.write("oracle/rules.yaml", {"rules": [{"id": "wide", "cells": cells, "in": classes, "mask": "<X>"}]})


def git(project, *args):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *args], cwd=project.path, check=True, capture_output=True)


def commit(project):
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "--allow-empty", "-m", "Base")


@pytest.fixture
def adopted(project):
    record(project, ODD, "cli|good")
    blind(project, "old|new", "body")
    project.shadow("mutate", "--adopt").exits(0, "Wrote oracle/budget.yaml", "1 proven, 1 blind within the budget")
    return project


def test_after_adoption_only_new_blindness_fails(adopted):
    adopted.shadow("mutate").exits(0)
    adopted.shadow("budget").exits(0, "blind_cells 1 (at most 1)")
    record(adopted, ODD, "cli|good", "cli|new")
    adopted.shadow("budget").exits(1, "never seen red", "cli|new")
    adopted.shadow("mutate", "--cell", "cli|new").exits(2, "FAIL cli|new")
    adopted.shadow("budget").exits(2, '"cli|new" is wholly blind in body', "ceilings.blind_cells is 1")
    blind(adopted, "old", "body", "effects.stderr")
    adopted.shadow("mutate").exits(2, "effects.stderr is wholly blind")


def test_an_allowance_that_is_no_longer_needed_is_reported(adopted):
    (adopted.data / "rules.yaml").unlink()
    adopted.shadow("mutate").exits(0, "No longer blind")


def test_adoption_never_loosens_a_budget_or_reads_part_of_the_corpus(adopted):
    adopted.shadow("mutate", "--adopt").exits(3, "budget.yaml exists")
    (adopted.data / "budget.yaml").unlink()
    adopted.shadow("mutate", "--adopt", "--cell", "good").exits(3, "whole corpus")
    adopted.shadow("budget").exits(3, "has no budget.yaml")


def test_gaps_exemptions_and_floors_are_held(adopted):
    counted = {"cells": "cli|good", "expected_cells": 1, "rationale": "r"}
    adopted.write("oracle/accepted-gaps.yaml", [{**counted, "reason": "no-rig", "owner": "o"}])
    adopted.write("oracle/accepted-differences.yaml", [{**counted, "id": "e", "classes": "headers"}])
    for command in ("budget", "mutate"):
        adopted.shadow(command).exits(2, "ceilings.gaps is 0, but there are 1", "ceilings.exemptions is 0")
    record(adopted, ODD)
    for command in ("budget", "mutate"):
        adopted.shadow(command).exits(2, "floors.cells is 2, but there are only 1", "floors.proven_cells is 1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds nothing"),
        ("ceilings: {gap: 1}", 'did you mean "gaps"'),
        ("floors: {cells: -1}", "at least 0"),
        ("blind: {a: [bdy]}", "bdy"),
        ("format: 2\nlater: 1", "upgrade shadow-oracle"),
    ],
)
def test_a_bad_budget_is_an_error(project, text, message):
    record(project, "cli|a")
    project.write("oracle/budget.yaml", text)
    project.shadow("mutate").exits(3, "budget.yaml:1", message)


@needs_git
def test_a_loosened_budget_is_refused(adopted):
    commit(adopted)
    path = adopted.data / "budget.yaml"
    text = path.read_text()
    adopted.shadow("budget", "--base", "HEAD").exits(0)
    for old, new, message in (
        ("  gaps: 0", "  gaps: 1", "ceilings.gaps was 0, and is now 1"),
        ("  gaps: 0", "", "ceilings.gaps was 0, and is now gone"),
        ("  cells: 2", "  cells: 1", "floors.cells was 2, and is now 1"),
        ("  cells: 2", "", "floors.cells was 2, and is now gone"),
        ("[body]", "[body, status]", "may now be blind in status"),
    ):
        path.write_text(text.replace(old, new))
        adopted.shadow("budget", "--base", "HEAD").exits(2, "loosened since HEAD", message)
    path.rename(path.with_suffix(".yml"))
    adopted.shadow("budget", "--base", "HEAD").exits(2, "may now be blind in status")
    path.with_suffix(".yml").unlink()
    adopted.shadow("budget", "--base", "HEAD").exits(2, "the budget is gone")


@needs_git
def test_a_base_must_exist_and_may_be_from_before_the_budget(project):
    record(project, "cli|a")
    commit(project)
    project.shadow("mutate", "--adopt").exits(0)
    project.shadow("budget", "--base", "HEAD").exits(0, "this is its adoption")
    project.shadow("budget", "--base", "origin/nowhere").exits(3, "is not a commit here")
    project.write("oracle/budget.yaml", "ceilings: {gaps: 5}")
    commit(project)
    project.write("oracle/budget.yaml", "ceilings: {gaps: 4}\nfloors: {cells: 1}")
    project.shadow("budget", "--base", "HEAD").exits(0)
