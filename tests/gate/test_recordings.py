"""Skew, updating, merging and renormalizing, and what happens to stored recordings when things go wrong."""

import json
import random
import shutil

import pytest

from shadow_oracle.store.opening import open_recording

A, B = ({"id": f"cli|{name}", "exec": {"args": [name]}} for name in "ab")
RULE = {"id": "r", "cells": "cli|a", "match": "a", "mask": "<A>"}


@pytest.fixture
def recorded(project):
    project.write("oracle/fixtures/in", "one\ntwo\n")
    project.cells({**A, "files": {"in": {"from": "fixtures/in"}}}, B)
    project.shadow("record", "--bin", project.program("old", "echo $1; echo more"), "--out", "g").exits(0)
    return project


def replay(project, *args):
    return project.replay("g", "./old", *args)


def diff(project, golden="g", candidate="g", *args):
    return project.shadow("diff", "--golden", golden, "--candidate", candidate, *args)


@pytest.mark.parametrize(
    ("name", "content", "moved"),
    [
        ("cells.yaml", {"cells": [A, B]}, "cli|a: its definition"),
        ("fixtures/in", "edited", "cli|a: the files that it uses changed"),
        ("rules.yaml", {"rules": [{**RULE, "match": "zzz"}]}, "cli|a: the rules in its scope changed"),
        ("oracle.yaml", {"env": {"X": "1"}}, "the environment in oracle.yaml changed"),
    ],
)
def test_skew_is_refused_cell_by_cell(recorded, name, content, moved):
    recorded.write(f"oracle/{name}", content)
    replay(recorded).exits(3, moved)
    replay(recorded, "--cell", "cli|b").exits(3 if name == "oracle.yaml" else 0)
    replay(recorded, "--allow-harness-skew").exits(0, "Allowed by --allow-harness-skew")
    recorded.shadow("record", "--bin", "./old", "--out", "c").exits(0)
    diff(recorded, "g", "c").exits(3, moved)


def test_a_register_or_a_new_cell_moves_the_revision_and_skews_nothing(recorded):
    before = recorded.shadow("harness-rev").exits(0).out
    assert json.loads(recorded.tree("g")["meta.json"])["harness_rev"] == before.strip()
    recorded.shadow("record", "--bin", "./old").exits(0)
    assert recorded.shadow("harness-rev").out == before
    recorded.write("oracle/accepted-differences.yaml", "accepted: []")
    recorded.write("oracle/cells/more.yaml", {"cells": [{"id": "new", "exec": {}}]})
    assert recorded.shadow("harness-rev", "--files").exits(0, "cells/more.yaml").out.split()[-1] != before.strip()
    replay(recorded).exits(1, "2 pass, 1 incomplete")


def test_another_tool_digest_is_reported_and_is_skew_under_a_pin(recorded):
    other = {"SHADOW_TOOL_DIGEST": "v9@abc"}
    recorded.replay("g", "./old", env=other).exits(0, "tool digests differ")
    recorded.write("oracle/oracle.pin", f"tag=v9\nsha256={'a' * 64}\n")
    recorded.replay("g", "./old", env={"SHADOW_TOOL_DIGEST": f"v9@{'a' * 64}"}).exits(3, "skew under oracle.pin")
    recorded.replay("g", "./old", env=other).exits(3, "skew under oracle.pin")
    recorded.replay("./old", "./old", env=other).exits(0, "not to oracle.pin")


def test_a_checkout_with_autocrlf_still_passes(recorded):
    for path in [*(recorded.path / "g").rglob("*"), *recorded.data.rglob("*")]:
        if path.is_file():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    replay(recorded).exits(0, "2 pass")


def test_replacing_needs_force_and_never_takes_other_files(recorded):
    recorded.write("g/NOTES.md", "ours")
    recorded.shadow("record", "--bin", "./old", "--out", "g").exits(3, "--force replaces it")
    recorded.shadow("record", "--bin", "./old", "--out", "oracle", "--force").exits(3, "not a recording")
    recorded.shadow("record", "--bin", "./old", "--out", "g", "--force", "--cell", "cli|b").exits(0)
    assert set(recorded.tree("g/cells")) == {"cli__b.json"} and recorded.tree("g")["NOTES.md"] == b"ours"
    recorded.shadow("replay", "--golden", "g", "--candidate", "./old", "--out", "g").exits(3, "is a recording")


def test_update_records_only_what_is_missing_from_the_same_binary(recorded):
    before = recorded.tree("g/raw")
    recorded.write("oracle/cells/more.yaml", {"cells": [{"id": "new", "exec": {}}]})
    recorded.shadow("record", "--bin", "true", "--out", "g", "--update").exits(3, "--update needs the same binary")
    recorded.shadow("record", "--bin", "./old", "--out", "g", "--update").exits(0, "1 cell recorded")
    assert recorded.tree("g/raw").items() > before.items()
    recorded.shadow("record", "--bin", "./old", "--out", "g", "--update", "--cell", "cli|b").exits(0, "1 cell recorded")
    assert recorded.tree("g/raw")["cli__a.json"] == before["cli__a.json"]
    replay(recorded).exits(0, "3 pass")


def test_update_does_not_forget_a_cell_that_left_the_corpus(recorded):
    recorded.cells(B)
    recorded.shadow("record", "--bin", "./old", "--out", "g", "--update").exits(0)
    replay(recorded).exits(2, "FAIL cli|a")


@pytest.mark.parametrize(
    ("name", "damage", "code", "message"),
    [
        ("cells/cli__a.json", lambda data: b"", 3, "cli__a.json is corrupt"),
        ("cells/cli__a.json", lambda data: data[:-9], 3, "cli__a.json is corrupt"),
        ("cells/cli__a.json", lambda data: data.replace(b"cli|a", b"cli|b"), 3, 'it holds the cell "cli|b"'),
        ("cells/cli__a.json", None, 2, "missing.golden"),
        ("ledger.tsv", lambda data: b"", 1, "2 incomplete"),
        ("ledger.tsv", lambda data: data.replace(b"PASS", b"pass"), 3, "ledger.tsv:1"),
        ("ledger.tsv", lambda data: data + data, 3, "ledger.tsv:3"),
        ("corpus.tsv", lambda data: data.rsplit(b"cli|b", 1)[0], 3, "lost or gained cells"),
        ("corpus.tsv", None, 3, "corpus.tsv cannot be read"),
        ("meta.json", lambda data: b"{", 3, "meta.json is corrupt"),
        ("meta.json", None, 3, "is not a recording"),
        ("meta.json", lambda data: data.replace(b'"format": 2', b'"format": 99'), 3, "upgrade shadow-oracle"),
    ],
)
def test_a_recording_damaged_alike_on_both_sides_never_passes(recorded, name, damage, code, message):
    path = recorded.path / "g" / name
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    diff(recorded).exits(code, message)


def test_an_edited_cell_file_is_compared_by_its_content(recorded):
    shutil.copytree(recorded.path / "g", recorded.path / "c")
    path = recorded.path / "c/cells/cli__a.json"
    stored = json.loads(path.read_text())
    path.write_text(json.dumps(stored))
    diff(recorded, "g", "c").exits(0)
    path.write_text(json.dumps({**stored, "status": 1, "surprise": 1}))
    diff(recorded, "g", "c").exits(2)
    assert recorded.classes() == {"cli|a": ["status", "effects.script"]}


@pytest.mark.parametrize("seed", range(3))
def test_merged_shards_equal_a_single_run(project, seed):
    chance = random.Random(seed)
    kinds = [{}, {}, {"needs_fixture": True}, {"expect": {"status": 9}}, {"family": "other"}]
    cells = [{"id": f"c|{chance.random()}", "exec": {"args": [str(n)]}, **chance.choice(kinds)} for n in range(12)]
    project.cells(*cells)
    shards = [f"{n + 1}/{seed + 2}" for n in range(seed + 2)]
    project.shadow("record", "--bin", "echo", "--out", "whole")
    for shard in shards:
        project.shadow("record", "--bin", "echo", "--out", shard[0], "--shard", shard)
    chance.shuffle(shards)
    project.shadow("merge", *(shard[0] for shard in shards), "--out", "merged").exits(0, "12 cells")
    whole, merged = project.tree("whole"), project.tree("merged")
    assert whole.keys() == merged.keys()
    assert {name for name in whole if whole[name] != merged[name] and not name.startswith("raw")} == {"meta.json"}
    meta = json.loads(merged["meta.json"])
    assert [step["selection"]["shard"] for step in meta["provenance"][:-1]] == shards


def test_merge_refuses_overlaps_and_foreign_binaries_and_a_lost_shard_never_passes(recorded):
    for name, binary, shard in (("1", "./old", "1/2"), ("2", "./old", "2/2"), ("foreign", "echo", "2/2")):
        recorded.shadow("record", "--bin", binary, "--out", name, "--shard", shard).exits(0)
    recorded.shadow("merge", "1", "g", "--out", "m").exits(3, "overlap: both recorded cli|a")
    recorded.shadow("merge", "1", "1", "--out", "m").exits(3, "overlap")
    recorded.shadow("merge", "1", "foreign", "--out", "m").exits(3, "only recordings of one binary")
    recorded.shadow("merge", "1", "2", "--out", "g").exits(3, "already holds a recording")
    recorded.shadow("merge", "1", "--out", "m").exits(1, "is a shard lost?")
    entry = {"id": "e", "kind": "breaking", "changelog": "c", "cells": "cli|b", "expected_cells": 1, "rationale": "r"}
    recorded.write("oracle/accepted-differences.yaml", {"accepted": [entry]})
    diff(recorded, "g", "m").exits(2, "missing.candidate")
    diff(recorded, "m", "m").exits(1, "neither side recorded it")
    recorded.replay("m", "./old").exits(1, "no-golden")
    diff(recorded, "g", "m", "--shard", "1/2").exits(0, "Only part of the corpus")


def test_renormalize_equals_recording_again_and_keeps_history(recorded):
    recorded.write("oracle/rules.yaml", {"rules": [RULE]})
    replay(recorded).exits(3, "shadow renormalize g")
    recorded.shadow("renormalize", "g").exits(0, "2 cells under today's rules, 1 changed")
    replay(recorded).exits(0)
    assert recorded.tree("g/cells") == recorded.tree(".shadow/last/recorded/candidate/cells")
    first, second = json.loads(recorded.tree("g")["meta.json"])["provenance"]
    assert (first["action"], second["action"]) == ("record", "renormalize")
    assert first["harness_rev"] != second["harness_rev"]


def test_renormalize_cures_no_other_skew_and_needs_every_raw_capture(recorded):
    recorded.write("oracle/fixtures/in", "edited")
    recorded.shadow("renormalize", "g").exits(0)
    replay(recorded).exits(3, "the files that it uses")
    (recorded.path / "g/raw/cli__b.json").unlink()
    before = recorded.tree("g")
    recorded.shadow("renormalize", "g").exits(3, "cli__b.json is gone")
    assert recorded.tree("g") == before
    shutil.rmtree(recorded.path / "g/raw")
    recorded.shadow("renormalize", "g").exits(3, "no raw/ captures")


def test_recordings_with_equal_tables_share_them_and_are_still_held_to_their_own_files(project):
    project.cells({"id": "a", "exec": {}})
    for side in ("one", "two"):
        project.shadow("record", "--bin", project.program("old", "echo 1"), "--out", side).exits(0)
    one, two = (open_recording(str(project.path / side)) for side in ("one", "two"))
    assert one.rows is two.rows
    edited = project.path / "two/cells/a.json"
    edited.write_text(edited.read_text().replace('"1\\n"', '"2\\n"'))
    project.shadow("diff", "--golden", "one", "--candidate", "two").exits(2)
    project.write("two/ledger.tsv", "a\tFAIL\tbroken\twhy\n")
    assert open_recording(str(project.path / "two")).rows["a"].state == "FAIL"
