import json

import pytest
import yaml

from shadow_oracle.config.editing import with_values, without_items

GOLDEN = "oracle/golden/old"


@pytest.fixture
def released(project):
    project.write(
        "oracle/cells.yaml",
        """
        cells:
          - {id: cli|a, exec: {args: [a]}}
          - id: cli|b
            exec: {args: [b]}
            expect: {status: 0}  # as harvested
        """,
    )
    project.shadow("record", "--bin", project.program("old", "echo Hello $1")).exits(0)
    return project


def test_a_gate_that_does_not_pass_promotes_nothing(released):
    before = released.tree("oracle")
    released.shadow("promote", "--candidate", released.program("new", "echo Bye")).exits(2, "Nothing was promoted")
    released.write("oracle/cells/more.yaml", {"cells": [{"id": "c", "exec": {}}]})
    released.shadow("promote", "--candidate", "./old").exits(1, "Nothing was promoted")
    (released.data / "cells/more.yaml").unlink()
    released.shadow("promote", "--candidate", "./old", "--golden", "./old").exits(3, f"to replace is {GOLDEN}")
    assert released.tree("oracle") == before


def test_the_candidate_becomes_the_golden_and_its_entries_are_retired(released):
    later = {"id": "later", "cells": "future", "expected_cells": 0, "rationale": "Still to come."}
    released.write("oracle/accepted-differences.yaml", f"# Ours.\naccepted:\n  - {json.dumps(later)}\n")
    new = released.program("new", "echo Welcome $1; [ $1 = a ]")
    released.shadow("replay", "--candidate", new).exits(2)
    released.shadow("accept", "--group", "1", "--why", "Banned.", "--breaking", "b now exits 1.").exits(0)
    released.shadow("accept", "--group", "2", "--why", "A warmer greeting.").exits(0)
    done = released.shadow("promote", "--candidate", new, "--bin-version", "2.0")
    done.exits(0, "Breaking changes:\n- b now exits 1.", "Changes:\n- A warmer greeting.")

    register = (released.data / "accepted-differences.yaml").read_text()
    assert register.startswith("# Ours.") and yaml.safe_load(register) == {"accepted": [later]}
    assert "expect: {status: 1}  # as harvested" in (released.data / "cells.yaml").read_text()
    meta = json.loads(released.tree(GOLDEN)["meta.json"])
    assert (meta["binary"], meta["version"], len(meta["provenance"][-1]["retired"])) == ("new", "2.0", 2)
    released.shadow("replay", "--candidate", new, "--refuse-stale-entries").exits(0, "2 cells: 2 pass")
    released.shadow("replay", "--candidate", "./old").exits(2, "2 fail")
    released.shadow("record", "--bin", new, "--update").exits(0, "0 cells recorded", GOLDEN)
    released.shadow("mutate").exits(0)


def test_a_removed_cell_a_closed_gap_and_an_expect_that_cannot_be_edited(released):
    released.cells(
        {"id": "cli|{{n}}", "matrix": {"n": ["b"]}, "exec": {"args": ["{{n}}"]}, "expect": {"status": 0}},
        {"id": "cli|c", "exec": {"args": ["c"]}},
    )
    released.shadow("record", "--bin", "./old", "--update", "--cell", "cli|b").exits(0)
    released.write("oracle/owed-baseline.txt", "# family: cli\ncli|a\ncli|b\n")
    why = {"expected_cells": 1, "rationale": "Meant."}
    breaking = {"kind": "breaking", "changelog": "Changed.", **why}
    entries = [{"id": name, "cells": f"cli|{name}", **breaking} for name in "ab"]
    released.write("oracle/accepted-differences.json", entries)
    released.write("oracle/accepted-gaps.yaml", [{"cells": "cli|c", "reason": "no-golden", "owner": "us", **why}])
    new = released.program("new", "echo Hello $1; [ $1 != b ]")
    released.shadow("promote", "--candidate", new).exits(0, "old golden lacked cli|c", "misses the `expect` of cli|b")
    assert (released.data / "owed-baseline.txt").read_text() == "# family: cli\ncli|b\n"
    released.shadow("replay", "--candidate", new, "--refuse-stale-entries").exits(0, "2 cells: 2 pass")


def test_what_the_next_replay_would_refuse_is_said(released):
    sha256 = json.loads(released.tree(GOLDEN)["meta.json"])["binary_sha256"]
    released.write("oracle/golden-digests.tsv", f"1\told\t{sha256}\n")
    entry = {"id": "idle", "cells": "cli|a", "expected_cells": 1, "rationale": "r"}
    released.write("oracle/accepted-differences.yaml", [entry])
    new = released.program("new", "echo Hello $1 # again")
    released.shadow("promote", "--candidate", new).exits(0, "Before the next replay", "not pinned", "unseen: idle")


def test_a_cell_that_runs_the_golden_is_recorded_again_with_the_new_one(project):
    project.cells({"id": "both", "exec": {"run": "{{golden}} write | {{bin}} read"}})
    reads = "[ $1 = write ] && echo {} || cat"
    project.shadow("record", "--bin", project.program("old", reads.format("v1"))).exits(0)
    new = project.program("new", reads.format("v2"))
    project.shadow("promote", "--candidate", new).exits(0, "Recorded again")
    project.shadow("replay", "--candidate", new).exits(0, "1 pass")


@pytest.mark.parametrize(
    ("name", "text", "gone", "left"),
    [
        ("a.yaml", "# top\n- a: 1\n# about b\n- b: |\n    - x\n  # more\n- c\n", {1}, "# top\n- a: 1\n- c\n"),
        ("a.yaml", "# top\n- a\n- b\n", {0, 1}, "# top\n[]\n"),
        ("a.yaml", "k: # ours\r\n  # a\r\n  - a\r\n\r\n  - b\r\n# end\r\n", {0, 1}, "k: [] # ours\r\n\r\n# end\r\n"),
        ("a.yaml", "\ufeffk:\n-\n  a: 1\n- b", {1}, "\ufeffk:\n-\n  a: 1\n"),
        ("a.yaml", "k: [a, {b: 1}, c, d]", {0, 2, 3}, "k: [{b: 1}]"),
        ("a.json", '{\n\t"k": [\n\t\t1,\n\t\t2\n\t]\n}', {0}, '{\n\t"k": [\n\t\t2\n\t]\n}'),
        ("a.json", "[1, 2]", {0, 1}, "[]"),
        ("a.yaml", "- &a {x: 1}\n- *a\n", {0}, None),
    ],
)
def test_taking_items_out_keeps_every_other_byte(project, name, text, gone, left):
    assert without_items(str(project.write(name, text.encode())), gone) == (left and left.encode())


def test_a_value_that_an_alias_shares_is_not_changed(project):
    path = str(project.write("a.yaml", "- {expect: &ok {status: 0}}\n- {expect: *ok}\n"))
    assert with_values(path, {(0, "expect", "status"): 1}) is None is with_values(path, {(1, "expect", "status"): 1})


def test_an_accepted_cost_is_not_granted_a_second_time(released):
    entry = {"id": "index", "cells": "cli|a", "expected_cells": 1, "cost": {"memory": 8}, "rationale": "An index."}
    released.write("oracle/accepted-differences.yaml", [entry])
    released.shadow("promote", "--candidate", released.program("new", "echo Hello $1 # again")).exits(0, "- An index.")
    assert yaml.safe_load((released.data / "accepted-differences.yaml").read_text()) == []
