"""A new observation is one module and one row of the table."""

import sys

import pytest

import shadow_oracle
from shadow_oracle.model import observations
from shadow_oracle.model.observations import Observation

OBSERVER = """
import os

def watch(context):
    return lambda: sorted(os.listdir(context.site.tmp))
"""


@pytest.fixture
def add_row(project, monkeypatch):
    project.write("temporary_files.py", OBSERVER)
    project.cells({"id": "a", "exec": {}})
    project.program("old", 'touch "$TMPDIR/lock-1"')
    project.program("new", 'touch "$TMPDIR/lock-2"')
    monkeypatch.syspath_prepend(project.path)
    monkeypatch.chdir(project.path)

    def add(**keys):
        version = observations.VERSION + 1
        row = Observation("temporary", 3, observer="temporary_files", since=version, **keys)
        monkeypatch.setitem(observations.OBSERVATIONS, row.name, row)
        monkeypatch.setattr(observations, "VERSION", version)

    yield add
    sys.modules.pop("temporary_files", None)


def test_it_is_recorded_compared_ruled_and_reported(project, add_row):
    add_row()
    report = shadow_oracle.replay("./new", golden="./old")
    assert (report.verdict, report.cells[0].classes, report.groups[0].weight) == ("FAIL", ("temporary",), 3)
    project.write("oracle/rules.yaml", "rules: [{id: lock, in: temporary, match: 'lock-.', mask: <LOCK>}]")
    assert shadow_oracle.replay("./new", golden="./old").verdict == "PASS"


def test_a_golden_from_before_it_still_passes(project, add_row):
    shadow_oracle.record("./old")
    add_row()
    assert shadow_oracle.replay("./new").verdict == "PASS"


def test_one_that_is_only_measured_stays_out_of_the_cells(project, add_row):
    add_row(is_compared=False)
    assert shadow_oracle.replay("./new", golden="./old").verdict == "PASS"
    assert b"lock-1" in project.tree(".shadow/last/recorded/golden/raw")["a.json"]
    assert b"lock-1" not in project.tree(".shadow/last/recorded/golden/cells")["a.json"]
