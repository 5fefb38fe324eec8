import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support import REPOSITORY, Run, environment

GATE = ("--shadow-golden", "./old", "--shadow-candidate", "./new")
WORKERS = pytest.mark.parametrize("workers", [(), ("-p", "xdist.plugin", "-n2")], ids=["alone", "xdist"])
GAP = {"cells": "gap", "expected_cells": 1, "reason": "absent-fixture", "owner": "o", "rationale": "r"}


def run_pytest(project, *args, folder="."):
    command = [sys.executable, "-m", "pytest", "-p", "shadow_oracle.pytest_plugin", "-rA", *args]
    env = environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    return Run(subprocess.run(command, cwd=project.path / folder, env=env, capture_output=True, timeout=200))


@pytest.fixture
def gated(project):
    runnable = [{"id": f"cli|{name}", "exec": {"args": [name]}} for name in ("same", "differs")]
    project.cells(*runnable, *({"id": name, "exec": {}, "needs_fixture": True} for name in ("gap", "unrun")))
    project.write("oracle/accepted-gaps.yaml", [GAP])
    project.program("old", "echo $1")
    project.program("new", "echo $1 | tr f F")
    project.write("tests/test_own.py", "def test_own(): pass")
    return project


@WORKERS
def test_each_registered_cell_is_an_item_with_its_verdict(gated, workers):
    gated.write("oracle/owed-baseline.txt", "cli|deleted\n")
    gated.write(".shadow/last/junit.xml", "earlier")
    run_pytest(gated, "tests", *GATE, *workers).exits(
        1,
        "PASSED shadow::cli|same",
        "FAILED shadow::cli|differs",
        "differs⏎  ->  diFFers⏎",
        "FAILED shadow::unrun",
        "FAILED shadow::cli|deleted",
        "3 failed, 2 passed, 1 skipped",
        "5 cells: 1 pass, 2 fail, 1 gap, 1 incomplete   golden old (",
    )
    if workers:
        assert not (gated.path / ".shadow/last/junit.xml").exists()
    else:
        gated.shadow("accept", "--cell", "cli|differs", "--why", "w").exits(0)


@WORKERS
def test_gaps_alone_do_not_pass(gated, workers):
    run_pytest(gated, *GATE, "--shadow-cell", "gap", *workers).exits(1, "no cell was compared")


def test_the_ini_file_turns_it_on_from_any_folder(gated):
    gated.write("pytest.ini", "[pytest]\nshadow_golden = ./old\nshadow_candidate = ./new\nshadow_data = oracle\n")
    run = run_pytest(gated, "--strict-markers", "-m", "shadow", "-k", "same", folder="tests")
    run.exits(0, "1 passed", "Only part of the corpus was judged: 1 of 4")


def test_an_error_is_never_a_pass(gated):
    run_pytest(gated, *GATE[:3], "./typo").exits(1, "nothing was judged", "4 failed")
    run_pytest(gated, *GATE[:2]).exits(4, "does nothing without --shadow-candidate")
    run_pytest(gated, "--shadow-candidate=").exits(4, "is empty")
    gated.cells()
    run_pytest(gated, *GATE).exits(2, "there are no cells")


def test_unasked_it_loads_and_does_nothing(gated):
    loaded = "sorted(name for name in sys.modules if name.startswith('shadow_oracle.'))"
    gated.write("tests/test_own.py", f"import sys\ndef test_own(): assert {loaded} == ['shadow_oracle.pytest_plugin']")
    assert "shadow-oracle" not in run_pytest(gated).exits(0, "1 passed").out
    assert not (gated.path / ".shadow").exists()


def test_an_old_pytest_loads_it_and_is_told_to_upgrade_only_when_it_asks_for_a_gate(monkeypatch):
    old = SimpleNamespace(__version__="6.2.5", UsageError=pytest.UsageError)
    monkeypatch.setitem(sys.modules, "pytest", old)
    configure = runpy.run_path(str(REPOSITORY / "shadow_oracle/pytest_plugin.py"))["pytest_configure"]
    configure(SimpleNamespace(getoption=lambda name: None, getini=lambda name: ""))
    with pytest.raises(pytest.UsageError, match=r"needs pytest 8 or later, and this is 6\.2\.5"):
        configure(SimpleNamespace(getoption=lambda name: "given"))
