import pytest

A, B, C = ({"id": f"cli|{name}", "exec": {}} for name in "abc")


@pytest.fixture
def owing(project):
    project.cells(A, B, {"id": "# odd ", "family": "misc", "exec": {}})
    project.shadow("cells", "--check").exits(3, "there is no oracle/owed-baseline.txt")
    project.shadow("cells", "--write").exits(0, "3 cells owed")
    return project


def test_cells_lists_and_checks(owing):
    assert owing.shadow("cells", "--family", "cli").exits(0).out == "cli|a\ncli|b\n"
    owing.shadow("cells", "--check").exits(0, "2 cells, floor 2")
    owing.shadow("cells", "--write", "--cell", "cli|a").exits(3, "take no filter")
    owing.shadow("cells", "--accept-family-shrink", "cli").exits(3, "goes with --write")


@pytest.mark.parametrize(
    ("cli", "loss"),
    [([A], "lost cli|b"), ([A, C], "lost cli|b"), ([A, {**B, "family": "misc"}], "has 1 cells, below its floor of 2")],
)
def test_a_loss_needs_its_family_named(owing, cli, loss):
    owing.cells(*cli, {"id": "# odd ", "family": "misc", "exec": {}})
    before = owing.tree("oracle")
    owing.shadow("cells").exits(2, loss)
    owing.shadow("cells", "--check").exits(2, loss)
    owing.shadow("cells", "--write").exits(3, loss)
    owing.shadow("cells", "--write", "--accept-family-shrink", "misc").exits(3, "has lost no cell")
    assert owing.tree("oracle") == before
    owing.shadow("cells", "--write", "--accept-family-shrink", "cli").exits(0)
    owing.shadow("cells", "--check").exits(0)


def test_an_owed_cell_fails_the_gate_though_both_sides_are_recorded_anew(owing):
    owing.cells(A)
    owing.gate(":", ":").exits(2)
    assert owing.classes() == {"cli|b": ["missing.candidate"], "# odd ": ["missing.candidate"]}


@pytest.mark.parametrize(
    "content", [b"", b"# only a comment\n", b"\xff\xfe\x00", b"cli|a\n<<<<<<< HEAD\n", b"cli|a\n\0\0\0"]
)
def test_an_empty_or_corrupt_baseline_is_an_error_everywhere(owing, content):
    owing.write("oracle/owed-baseline.txt", content)
    for run in (owing.shadow("cells", "--check"), owing.shadow("cells", "--write"), owing.gate(":", ":")):
        run.exits(3, "owed-baseline.txt")


def test_generated_cells_are_written_checked_for_drift_and_held_to_the_floor(project):
    project.write("oracle/oracle.yaml", {"generate_cells": "cat {{root}}/source.json"})
    project.write("source.json", {"cells": [A, B]})
    project.shadow("cells", "--write").exits(0, "2 cells owed")
    project.shadow("cells", "--check").exits(0)
    before = project.tree("oracle")
    project.write("source.json", {"cells": [A]})
    project.shadow("cells", "--check").exits(2, "generated.json has drifted")
    project.shadow("cells", "--write").exits(3, "lost cli|b")
    (project.path / "source.json").unlink()
    project.shadow("cells", "--write").exits(3, "generate_cells exited 1")
    assert project.tree("oracle") == before
