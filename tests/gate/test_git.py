"""A data directory in git: a fresh clone, a merge of two branches, and what must not be committed."""

import json
import shutil
import subprocess

import pytest

from support import Project, environment

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

TOKEN = "k3Jx9QmZ7pLw2VbN8tYc4RdH"
MASK = {"id": "session", "match": r"session=(?P<value>\w+)", "intern": "SESSION"}


def git(project, *words, check=True):
    who = {f"GIT_{role}_{what}": "t@example.test" for role in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    env = environment(GIT_CONFIG_GLOBAL="/dev/null", GIT_CONFIG_NOSYSTEM="1", **who)
    return subprocess.run(["git", *words], cwd=project.path, env=env, check=check, capture_output=True, text=True)


def commit(project):
    git(project, "add", "-A")
    git(project, "commit", "-qm", "gate")


def clone(project):
    commit(project)
    git(project, "clone", "-q", ".", ".git/clone")
    return Project(project.path / ".git/clone")


@pytest.fixture
def repository(project):
    git(project, "init", "-q", "-b", "main")
    project.shadow("init").exits(0)
    return project


def add_cell(project, name, word=None, *flags):
    project.write(f"oracle/cells/{name}.yaml", {"cells": [{"id": f"cli|{name}", "exec": {"args": [word or name]}}]})
    project.shadow("record", "--bin", "./tool", *(flags or ["--update"])).exits(0)
    commit(project)


@pytest.fixture
def branched(repository):
    """On `main`, with the branch `other` at the same commit."""
    repository.program("tool", "echo $1")
    add_cell(repository, "a", "a", "--force")
    git(repository, "branch", "other")
    return repository


def test_a_clone_has_no_live_token_and_can_still_mutate_and_renormalize(repository):
    repository.write("oracle/rules.yaml", {"rules": [MASK]})
    repository.cells({"id": "login", "exec": {"env": {"A": "1"}}})
    repository.write(".git/token", TOKEN)
    tool = repository.program("tool", f"echo hello session=$(cat '{repository.path}/.git/token')")
    repository.shadow("record", "--bin", tool).exits(0)
    fresh = clone(repository)
    assert TOKEN[:8] not in git(repository, "log", "-p").stdout
    fresh.shadow("mutate").exits(0)
    fresh.write("oracle/rules.yaml", {"rules": [MASK, {"id": "word", "match": "hello", "mask": "<WORD>"}]})
    fresh.shadow("renormalize", "oracle/golden/tool").exits(0, "1 changed")
    fresh.shadow("replay", "--candidate", tool).exits(0)

    for project in (fresh, repository):
        project.write("oracle/rules.yaml", {"rules": []})
    fresh.shadow("renormalize", "oracle/golden/tool").exits(3, "was kept out of git")
    repository.shadow("renormalize", "oracle/golden/tool").exits(0)
    repository.shadow("replay", "--candidate", tool).exits(0)


def test_a_token_that_no_rule_hides_is_named_and_a_later_rule_takes_it_out(repository):
    repository.cells({"id": "login", "exec": {}})
    key = "ghp_" + TOKEN
    repository.write(".git/token", key)
    tool = repository.program("tool", f"echo session=$(cat '{repository.path}/.git/token')")
    repository.shadow("record", "--bin", tool).exits(0, "looks like a key or a signed token is stored in login")
    repository.write("oracle/rules.yaml", {"rules": [MASK]})
    repository.shadow("renormalize", "oracle/golden/tool").exits(0)
    commit(repository)
    assert TOKEN[:8] not in git(repository, "log", "-p").stdout


def test_recording_the_same_behaviour_again_changes_no_capture(branched):
    branched.shadow("record", "--bin", "./tool", "--force").exits(0)
    assert set(git(branched, "diff", "--name-only").stdout.split()) <= {"oracle/golden/tool/meta.json"}


@pytest.mark.parametrize("edits_a_cell", [False, True])
def test_two_branches_that_each_add_a_cell_merge_cleanly(branched, edits_a_cell):
    add_cell(branched, "b")
    if edits_a_cell:
        add_cell(branched, "a", "edited")
    git(branched, "checkout", "-q", "other")
    add_cell(branched, "c")
    git(branched, "merge", "-m", "merge", "main")
    branched.shadow("replay", "--candidate", "./tool").exits(0, "3 cells: 3 pass")
    assert len(branched.report()["golden"]["meta"]["provenance"]) == 3 + edits_a_cell
    branched.shadow("renormalize", "oracle/golden/tool").exits(0, "3 cells")
    assert json.loads(branched.tree("oracle/golden/tool")["meta.json"])["corpus"] == 3


def test_a_cell_that_the_old_golden_recorded_on_another_branch_is_not_taken_for_the_new_ones(branched):
    branched.program("tool", "echo $1; [ $1 = a ] || echo more")
    branched.shadow("promote", "--candidate", "./tool").exits(0)
    commit(branched)
    git(branched, "checkout", "-q", "other")
    add_cell(branched, "b")
    git(branched, "merge", "-m", "merge", "main")
    branched.shadow("replay", "--candidate", "./tool").exits(3, "another binary recorded", "record --update")
    branched.shadow("record", "--bin", "./tool", "--update").exits(0, "1 cell recorded")
    branched.shadow("replay", "--candidate", "./tool").exits(0, "2 pass")


def test_update_mends_tables_in_which_git_marked_a_conflict(branched):
    add_cell(branched, "b")
    git(branched, "checkout", "-q", "other")
    add_cell(branched, "c")
    branched.write(".git/info/attributes", "*.tsv merge=text\n")
    assert git(branched, "merge", "main", check=False).returncode == 1
    branched.shadow("replay", "--candidate", "./tool").exits(3, "git marked a conflict")
    branched.shadow("record", "--bin", "./tool", "--update").exits(0)
    branched.shadow("replay", "--candidate", "./tool").exits(0, "3 pass")


def test_an_empty_folder_is_kept_and_a_lost_mode_is_no_change_of_the_product(repository):
    repository.write("tree/run.sh", "true").chmod(0o755)
    (repository.path / "tree/empty").mkdir()
    repository.shadow("add", "--", "tree").exits(0, "Git keeps no empty folder")
    tool = repository.program("tool", "find $1 | sort; find $1 -type f -perm -100")
    repository.shadow("record", "--bin", tool).exits(0)
    assert b"shadow-empty" not in b"".join(repository.tree("oracle/golden").values())
    fresh = clone(repository)
    fresh.shadow("replay", "--candidate", tool).exits(0)
    (fresh.data / "fixtures/tree/run.sh").chmod(0o644)
    fresh.shadow("replay", "--candidate", tool).exits(3, "recorded with", "the executable fixtures/tree/run.sh")
    fresh.shadow("record", "--bin", tool, "--update").exits(0, "1 cell recorded")


def test_what_git_ignores_is_named(repository):
    repository.write(".gitignore", "*.log\nraw/\n.shadow/\n")
    repository.write("tree/a.log", "x")
    repository.write("tree/b.txt", "y")
    repository.shadow("add", "--", "tree").exits(0, "Git ignores oracle/fixtures/tree/a.log")
    repository.shadow("record", "--bin", "ls").exits(0, "tree/a.log", "Git ignores raw/ in", ".gitignore:2:raw/")
    clone(repository).shadow("replay", "--candidate", "ls").exits(3, "a file that git ignores")
