"""A failure of the tool or the machine stores nothing, cannot pass, and is told truly."""

import os

import pytest

FULL_DISK = """
import os
real = os.statvfs
os.statvfs = lambda path: os.statvfs_result((*real(path)[:4], 0, *real(path)[5:]))
"""
FAILING_WRITES = """
import errno
from shadow_oracle.sandbox import filetree
def place(*_): raise OSError(errno.ENOSPC, "No space left on device")
filetree._place = place
"""
INTERRUPTED_AFTER_THE_SWAP = """
import os, signal
from shadow_oracle.store import atomic
exchange = atomic._exchange
def interrupted(*paths):
    done = exchange(*paths)
    os.kill(os.getpid(), signal.SIGINT)
    return done
atomic._exchange = interrupted
"""
SHORT_LIMIT = "from shadow_oracle.model import limits; limits.RULE_SECONDS = 0.1"
RUNAWAY, TEXT = "(a+)+c", "a" * 60


@pytest.fixture
def golden(project):
    project.cells({"id": "a", "files": {"in": "hello"}, "exec": {}})
    project.shadow("record", "--bin", project.program("old", "cat in")).exits(0)
    return project.tree("oracle/golden")


@pytest.mark.parametrize("fault", [FULL_DISK, FAILING_WRITES])
def test_a_full_disk_keeps_the_golden_and_gives_no_verdict(project, golden, fault):
    project.shadow("record", "--bin", "./old", "--force", prelude=fault).exits(3, "Nothing was stored", "TMPDIR")
    assert project.tree("oracle/golden") == golden
    project.replay("./old", "./old", prelude=fault).exits(3, "Nothing was stored")


def test_a_recording_of_nothing_does_not_replace_a_golden(project, golden):
    project.shadow("record", "--bin", project.program("old", "exit 127"), "--force").exits(2, "was left as it was")
    assert project.tree("oracle/golden") == golden


def test_a_recording_is_flushed_before_it_replaces_a_golden(project, golden):
    fails = "from shadow_oracle.store import atomic\ndef flush(_): raise OSError(5, 'Input/output error')\n"
    project.shadow("record", "--bin", "./old", "--force", prelude=f"{fails}atomic._flush = flush").exits(3, "Input/")
    assert project.tree("oracle/golden") == golden


def test_an_interruption_after_the_swap_says_what_was_stored(project, golden):
    project.program("old", "echo second")
    run = project.shadow("record", "--bin", "./old", "--force", prelude=INTERRUPTED_AFTER_THE_SWAP)
    run.exits(3, "interrupted after storing oracle/golden/old in full")
    project.shadow("replay", "--candidate", "./old").exits(0)


@pytest.mark.parametrize(
    ("command", "result"),
    [("replay --candidate ./old", ".shadow/last/report.json"), ("mutate --out there", "there/mutation.json")],
)
def test_a_mistyped_flag_leaves_no_earlier_result(project, golden, command, result):
    project.shadow(*command.split()).exits(0)
    project.shadow(*command.split(), "--typo").exits(3)
    assert not (project.path / result).exists()


def test_a_tree_too_deep_for_the_system_is_removed(project):
    project.cells({"id": "a", "exec": {}})
    deep = project.program("deep", "n=$(printf %0100d 0); for i in $(seq 45); do mkdir $n; cd -P $n; done")
    (scratch := project.path / "scratch").mkdir()
    project.shadow("record", "--bin", deep, env={"TMPDIR": scratch}).exits(2, "which cannot be read")
    assert os.listdir(scratch) == []


@pytest.mark.parametrize(
    ("name", "content", "flags"),
    [
        (
            "accepted-differences.yaml",
            {
                "accepted": [
                    {
                        "id": "slow",
                        "cells": ".",
                        "rationale": "r",
                        "expected_cells": 1,
                        "transform": {"candidate": [[RUNAWAY, "x"]]},
                    }
                ]
            },
            [],
        ),
        ("rules.yaml", {"rules": [{"id": "slow", "cells": RUNAWAY, "match": "z", "mask": "<N>"}]}, []),
        ("rules.yaml", {"rules": []}, ["--cell", RUNAWAY]),
    ],
)
def test_every_regex_has_the_rules_time_limit(project, name, content, flags):
    project.cells({"id": TEXT, "exec": {}})
    project.write(f"oracle/{name}", content)
    project.gate(f"echo {TEXT}", "echo b", *flags, prelude=SHORT_LIMIT).exits(3, RUNAWAY, "ran past its time limit")
