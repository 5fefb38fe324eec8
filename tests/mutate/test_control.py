"""`mutate` calls no cell proven that stays green for a binary that only fails."""

import json

import pytest


def mutation(project):
    return json.loads((project.path / ".shadow/mutation/mutation.json").read_text())


def states(project):
    return {cell["id"]: cell["state"] for cell in mutation(project)["cells"]}


def test_a_cell_that_shows_nothing_of_the_binary_is_not_proven(project):
    project.write("oracle/scripts/c.sh", "# ci-status: wired\n# ci-checks: stdout /N=(\\d+)/ >= 3\necho N=3\n")
    project.cells(
        {"id": "sound", "exec": {}},
        {"id": "discarded", "exec": {"run": "{{bin}} >/dev/null; echo done"}},
        {"id": "never", "exec": {"run": "echo done"}},
        {"id": "check", "check": {"script": "c.sh"}},
    )
    project.shadow("record", "--bin", project.program("old", "echo 1")).exits(0)
    project.shadow("mutate").exits(2, "it stays green when the binary is replaced by a program that only fails")
    assert states(project) == {"sound": "proven", "discarded": "blind", "never": "incomplete", "check": "blind"}
    rows = [line.split("\t") for line in (project.data / "mutation-ledger.tsv").read_text().splitlines()[2:]]
    assert [row[0] for row in rows if row[2]] == ["sound"]


def test_a_golden_that_fails_just_as_the_control_does_is_still_proven(project):
    project.cells({"id": "a", "exec": {}})
    project.shadow("record", "--bin", project.program("old", "exit 9")).exits(0)
    project.shadow("mutate").exits(0, "1 proven")


def test_it_says_where_the_control_could_not_run(project):
    project.cells({"id": "a", "exec": {"args": ["{{env.WORD}}"]}})
    project.shadow("record", "--bin", "echo", env={"WORD": "x"}).exits(0)
    project.shadow("mutate").exits(0, "a could not be run against a failing binary")


def test_cells_with_blind_places_are_counted_apart(project):
    project.cells(*({"id": word, "exec": {"args": ["took", word]}} for word in ("long", "12")))
    project.write("oracle/rules.yaml", {"rules": [{"id": "n", "match": r"\d+", "mask": "<N>"}]})
    project.shadow("record", "--bin", "echo").exits(0)
    project.shadow("mutate").exits(0, "2 cells: 1 proven, 1 proven with blind places")
    assert [mutation(project)["totals"][key] for key in ("proven", "proven_with_blind_places")] == [2, 1]


@pytest.mark.parametrize("cell_id", ["=1+1", "'=1+1"])
def test_the_ledger_guards_an_id_that_a_spreadsheet_would_run(project, cell_id):
    project.cells({"id": cell_id, "exec": {}}, {"id": "other", "exec": {}})
    project.shadow("record", "--bin", "echo").exits(0)
    project.shadow("mutate").exits(0)
    project.shadow("mutate", "--cell", "other").exits(0)
    rows = (project.data / "mutation-ledger.tsv").read_text().splitlines()[2:]
    assert [row.split("\t")[0] for row in rows] == [f"'{cell_id}", "other"]
