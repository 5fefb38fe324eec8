"""`shadow selftest`: its further cases, and that a case can itself fail or be skipped."""

import socket

import pytest

from shadow_oracle.mutate import selftest

CASE = {"part": "p", "shows": "s", "commands": ["--version"], "exit": 0, "says": "shadow-oracle"}


def test_every_part_passes_and_the_callers_files_are_left_alone(project):
    env = {"ORACLE_EVIDENCE_JSONL": str(project.path / "evidence"), "GITHUB_STEP_SUMMARY": str(project.path / "page")}
    parts = ("recorder", "config mutation", "owed baseline", "rigs ledger", "scripts", "probes", "sessions")
    project.shadow("selftest", "--all", env=env).exits(0, " 0 failed, 0 skipped", *(f"PASS {p}: " for p in parts))
    assert project.tree(".") == {}


def test_the_short_run_says_that_there_is_more(project):
    run = project.shadow("selftest", env={"PATH": str(project.path)}).exits(1, "--all")
    assert "SKIP sessions" not in run.out


@pytest.mark.parametrize(
    ("change", "state"),
    [({}, "PASS"), ({"exit": 2}, "FAIL"), ({"says": "else"}, "FAIL"), ({"commands": ["nope", "--version"]}, "FAIL")],
)
def test_a_case_needs_its_set_up_its_exit_code_and_its_words(change, state):
    assert selftest.run_case({**CASE, **change}, {}, []).state == state


def test_a_server_that_cannot_listen_is_skipped(monkeypatch):
    def refuse(address):
        raise PermissionError("no sockets here")

    monkeypatch.setattr(socket, "create_server", refuse)
    assert selftest.run_case({**CASE, "files": {"server.py": ""}}, {}, [])[2:] == ("SKIP", "no sockets here")
