"""Recordings in busbar-oracle's layout, written here from its documented format."""

CELL = {
    "applied": ["hdr.date"],
    "body": {"json": {"error": "expected `a` or `b`"}},
    "effects": {"usage": {"requests": 1}, "exec_rules": ["exec.paths"]},
    "headers": {"content-length": "30"},
    "status": 400,
}
LEDGER = "ops|Get /x\tFAIL\tfirst try\t\nops|Get /x\tPASS\tHTTP 400\t\nops|later\tSKIP\tUNSUPPORTED\tnot yet\n"


def recording(project, name, cell=CELL, ledger=LEDGER, **meta):
    project.write(
        f"{name}/meta.json", {"binary": "b", "version": "product 1.5.5", "at": None, "harness_rev": "r1", **meta}
    )
    project.write(f"{name}/ledger.tsv", ledger)
    project.write(f"{name}/cells/ops__Get__x.json", cell)


def diff(project, *args):
    return project.shadow("diff", "--golden", "g", "--candidate", "c", *args)


def test_the_last_row_wins_and_a_skip_is_a_gap(project):
    recording(project, "g")
    recording(project, "c", {**CELL, "applied": ["exec.paths", "hdr.date"], "effects": {"usage": {"requests": 1}}})
    diff(project).exits(0, "1 pass, 1 gap")
    recording(project, "c", {**CELL, "effects": {"usage": {"requests": 2}, "egress": []}})
    diff(project).exits(2)
    assert project.classes() == {"ops|Get /x": ["effects.egress", "effects.usage", "norm.rules"]}


def test_its_register_loads_and_is_proved(project):
    entry = {"id": "more", "kind": "additive", "changelog": "c", "cells": r"^ops\|Get", "expected_cells": 1}
    entry |= {"rationale": "r", "text_list_growth": True, "expires": {"baseline": "1.5.5"}, "signoff": {"who": "owner"}}
    project.write("accepted.json", {"accepted": [entry]})
    recording(project, "g")
    for items, code in (("`a`, `b`, or `c`", 0), ("`a`, `c`, or `d`", 2)):
        recording(
            project,
            "c",
            {**CELL, "body": {"json": {"error": f"expected {items}"}}, "headers": {"content-length": "36"}},
        )
        diff(project, "--accepted", "accepted.json").exits(code)


def test_different_sets_of_revisions_are_skew(project):
    recording(project, "g", merged_from=[{"harness_rev": "r0"}])
    recording(project, "c")
    diff(project).exits(3, "revisions differ (r0)")
    diff(project, "--allow-harness-skew").exits(0)


def test_an_extra_cell_is_reported_and_fails_on_request(project):
    recording(project, "g")
    recording(project, "c", ledger=LEDGER + "ops|new\tPASS\t\t\n")
    diff(project).exits(0, "extra.candidate, not in the golden: ops|new")
    diff(project, "--refuse-extra-candidate").exits(2, "extra.candidate cells are refused")


def test_its_registers_may_leave_out_what_ours_must_state(project):
    code = {"id": "code", "rationale": "r", "changelog": None, "changelog_reason": "Too small.", "classes": ["body"]}
    project.write("accepted.json", {"accepted": [code | {"transform": {"candidate": [["E1 ", ""]]}}]})
    project.write("gaps.json", {"accepted": [{"id": "later", "cells": "later", "owner": "me", "rationale": "r"}]})
    recording(project, "g")
    recording(
        project,
        "c",
        {**CELL, "body": {"json": {"error": "E1 expected `a` or `b`"}}, "headers": {"content-length": "33"}},
    )
    diff(project, "--accepted", "accepted.json", "--gaps", "gaps.json", "--refuse-stale-entries").exits(0, "1 accepted")
    project.write("accepted.json", {"accepted": [{"id": "everything", "rationale": "r"}]})
    diff(project, "--accepted", "accepted.json").exits(3, 'needs "cells"')


def test_only_a_rule_that_sorts_may_fire_on_one_side(project):
    recording(project, "g")
    for rule, code in (("keys.order", 0), ("metrics.shape", 2)):
        recording(project, "c", {**CELL, "applied": ["hdr.date", rule]})
        diff(project).exits(code)


def test_a_harness_error_on_both_sides_is_no_pass(project):
    for side in "gc":
        recording(project, side, {**CELL, "effects": {"harness_error": "port busy"}})
    diff(project).exits(2, "broken", "port busy")
