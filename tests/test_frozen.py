"""What a released version stored must open, whole, and be judged alike."""

import json
import shutil

import pytest

from support import REPOSITORY

GOLDEN = "oracle/golden/old"


@pytest.fixture(params=sorted(REPOSITORY.glob("tests/frozen/format-*")), ids=lambda path: path.name)
def frozen(request, project):
    shutil.copytree(request.param, project.path, dirs_exist_ok=True)
    return project


def findings(report):
    return [(cell["id"], cell["verdict"], cell["reason"], cell["classes"], cell["entries"]) for cell in report["cells"]]


@pytest.mark.parametrize(
    "command",
    [
        f"diff --golden {GOLDEN} --candidate candidate --data oracle",
        "replay --candidate candidate",
        "replay --candidate new",
    ],
)
def test_it_is_judged_as_it_was(frozen, command):
    frozen.shadow(*command.split()).exits(2)
    assert findings(frozen.report()) == findings(frozen.report("report"))
    assert frozen.report()["stale"] == {}


def test_normalizing_gives_the_stored_bytes_and_recording_only_adds_what_is_newly_observed(frozen):
    stored = frozen.tree(f"{GOLDEN}/cells")
    frozen.shadow("record", "--bin", "old", "--out", "again").exits(0)
    frozen.shadow("renormalize", GOLDEN).exits(0)
    assert frozen.tree(f"{GOLDEN}/cells") == stored
    again = {name: json.loads(data) for name, data in frozen.tree("again/cells").items()}
    for cell in again.values():
        del cell["observations_version"]
        cell.pop("observed", None)
    assert again == {name: json.loads(data) for name, data in stored.items()}


def test_its_signature_baseline_budget_and_ledger_hold(frozen):
    frozen.shadow("verify", GOLDEN).exits(0)
    frozen.shadow("cells", "--check").exits(0)
    frozen.shadow("budget").exits(0)
    frozen.shadow("mutate", "--mutants").exits(0, "9 proven, 3 proven with blind places, 1 gap")


def test_its_report_can_still_be_accepted_from(frozen):
    frozen.shadow("accept", "--report", "report", "--cell", "cli|double|9", "--why", "Reviewed.").exits(0)
    frozen.shadow("replay", "--candidate", "candidate", "--cell", "cli|double|9").exits(0, "ACCEPTED")


def test_its_journal_replays(frozen):
    sides = ("--golden", "./double-1", "--candidate", "./double-2", "--data", "oracle")
    frozen.shadow("judge", "claim.yaml", "--replay", "journal.json", *sides).exits(2, "UNSOUND", '{"n":8}')
