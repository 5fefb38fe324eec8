import json

import pytest

OLD = 'echo "warning: old" >&2; echo "$1"'
CODED = 'echo "warning: W1 old" >&2; echo "$1"'
WRONG_AT_3 = CODED + '; [ "$1" != 3 ] || echo more'
ENTRY = {"id": "code", "cells": ".", "expected_cells": 1, "rationale": "A code."}
HELD = {**ENTRY, "transform": {"candidate": [["W1 ", ""]]}}
PLAIN = {**ENTRY, "classes": ["effects.stderr"]}


def judged(project, candidate, entry, *flags):
    project.cells({"id": "t|one", "exec": {"args": [1]}})
    if entry:
        project.write("oracle/accepted-differences.yaml", {"accepted": [entry]})
    cell = {"id": "t|one", "exec": {"args": ["{{n}}"]}}
    project.write("spec.yaml", {"statement": "Alike.", "cell": cell, "inputs": {"n": {"int": [0, 4]}}})
    binaries = ("--golden", project.program("old", OLD), "--candidate", project.program("new", candidate))
    return project.shadow("judge", "spec.yaml", *binaries, *flags)


@pytest.mark.parametrize("entry", [HELD, PLAIN])
def test_the_search_goes_past_a_forgiven_difference_to_the_real_one(project, entry):
    run = judged(project, WRONG_AT_3, entry).exits(2, '{"n":3}', "more")
    assert "W1" not in run.out


def test_only_an_entry_that_is_held_to_a_change_allows_sound(project):
    judged(project, CODED, HELD).exits(0, "SOUND", '"code" of the register forgave a difference on 5 inputs')
    project.shadow("judge", "--replay", ".shadow/judge.json").exits(0)
    judged(project, CODED, PLAIN).exits(1, "5 inputs not covered", "only a transform or a proof")


def test_what_accept_reviewed_is_passed_over_on_other_inputs_and_proves_nothing(project):
    project.cells({"id": "t|one", "exec": {"args": [1]}})
    project.gate(OLD, WRONG_AT_3).exits(2)
    project.shadow("accept", "--cell", "t|one", "--why", "A code.").exits(0)
    judged(project, WRONG_AT_3, None).exits(2, '{"n":3}')
    judged(project, CODED, None).exits(1, "5 inputs not covered")


@pytest.mark.parametrize(
    "keys", [{"cells": "^other"}, {"expires": {"by": "2020-01-01"}}, {"premise": {"cell": "t|one", "status": 1}}]
)
def test_an_entry_that_is_not_in_force_forgives_nothing(project, keys):
    judged(project, CODED, HELD | keys).exits(2, '{"n":0}')


def test_strict_ignores_the_register_and_so_does_an_older_journal(project):
    judged(project, CODED, HELD, "--strict").exits(2, '{"n":0}')
    journal = json.loads((project.path / ".shadow/judge.json").read_text())
    del journal["strict"]
    project.shadow("judge", "--replay", project.write("older.json", journal)).exits(2, '{"n":0}')
