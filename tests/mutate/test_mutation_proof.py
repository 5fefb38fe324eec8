"""Telling a narrow rule or entry from one that leaves a class blind, on captures in memory."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import Number
from shadow_oracle.model.register import Entry
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.mutate.proof import prove_capture

INFO = CellInfo("a|b", "a")
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
TIME = r"\d{4}-[01]\d-[0-3]\dT[0-2]\d:[0-5]\d:[0-5]\dZ"
TEXT = "run at 2024-01-02T03:04:05Z\n12 words, 3.5 a line\n"
DOCUMENT = {
    "id": 17,
    "ok": True,
    "none": None,
    "name": "ann",
    "blank": "",
    "tags": ["a", "b"],
    "in": {"x": Number("1.5")},
}
PRINTED = '{\n  "id": 17, "ok": true, "name": "a\\u00e9\\nb",\n  "tags": ["a", [], 2.5e3]\n}\n'
FILE = {"change": "created", "type": "file", "mode": "0644", "content": "total 12\n"}
BODIES = [TEXT, "x", "12\n", "same\nsame\n", "---\n", PRINTED, {"json": DOCUMENT}, {"json": [1, 2]}, {"json": 7}]


def rule(action="mask", argument="<X>", classes=("body",), name="r", **selector):
    return Rule(name, Selector(classes, **selector), action, argument)


def tolerance(amount, **selector):
    return rule("tolerance", {"abs": Number(amount)}, **selector)


def entry(**fields):
    return Entry(**{"id": "e", "kind": "improvement", "cells": "a", "expected_cells": 1, "rationale": "r", **fields})


def prove(body="", *rules, entries=(), seed=0, **fields):
    return prove_capture(INFO, Capture(**{"status": 0, "body": body, **fields}), rules, entries, seed)


def places(proof):
    return {(place.class_, place.path, place.by) for place in proof.blind}


def culprits(proof):
    return {place.by for place in proof.blind}


@pytest.mark.parametrize("body", [*BODIES, "", "\n", {"json": {}}, {"json": None}, {"$sha256": "ab" * 32, "bytes": 9}])
def test_with_no_rule_every_class_is_proven(body):
    effects = {"stderr": "", "files": {}, "usage": {"calls": 1}, "own": [False]}
    proof = prove(body, effects=effects, probes=("usage",), ws=[{"dir": "in", "text": "hi"}], reference=[])
    assert set(proof.proven) == {
        *("status", "headers", "body", "ws", "reference"),
        *("effects.stderr", "effects.files", "effects.usage", "effects.script"),
    }
    assert not proof.blind and not proof.unproven


@pytest.mark.parametrize("body", BODIES, ids=repr)
@pytest.mark.parametrize(
    "wide",
    [
        rule(match=".+"),
        rule(match="(?s).*"),
        rule(match=r"\S+"),
        rule(),
        rule("drop", True),
        rule("drop", True, match=".+"),
    ],
    ids=lambda wide: f"{wide.action} {wide.selector.match}",
)
def test_an_over_wide_rule_leaves_its_class_blind(body, wide):
    if wide.action == "drop" and wide.selector.match and body in ({"json": [1, 2]}, {"json": 7}):
        assert "body" in prove(body, wide).proven  # a `match` drops text, never a bare number
        return
    proof = prove(body, wide)
    assert proof.unproven == ("body",)
    assert culprits(proof) == {"r"}


@pytest.mark.parametrize("body", [PRINTED, '{"a":1}\n{"a":2}\n', {"json": DOCUMENT}, {"json": [1, "a"]}], ids=repr)
@pytest.mark.parametrize("action", [("mask", "<X>"), ("drop", True), ("intern", "ID")], ids=lambda a: a[0])
@pytest.mark.parametrize("pointer", ["", "/*"])
def test_a_rule_on_the_root_or_on_every_member_is_over_wide(body, action, pointer):
    proof = prove(body, rule(*action, pointer=pointer))
    assert (proof.unproven, culprits(proof)) == (("body",), {"r"})


@pytest.mark.parametrize(
    ("body", "narrow", "path"),
    [
        (TEXT, rule(match=TIME), ""),
        ("2024-12-31T23:59:59Z\n", rule(match=TIME), ""),
        (UUID, rule("intern", "ID", match="[0-9a-f-]{36}"), ""),
        ("12\n", rule(match=r"\d+"), ""),
        ("1735689600.25\n", rule(match=r"\d{10}(\.\d+)?"), ""),
        ("Zk3PqW9xLm2Rt8Yv\n", rule(match=r"^\w{16}$"), ""),
        ("warning: slow disk\n", rule("drop", True, match="^.*slow.*$"), ""),
        ("a  b\n", rule(match=" +", argument=" "), ""),
        ("b\na\n", rule("sort", True), ""),
        ("a\nb\n", rule("sort", True), ""),
        ("3.14\n", tolerance("1e-9"), ""),
        ("took 250\n", rule("bucket", [1000], match=r"\d+"), ""),
        ({"json": DOCUMENT}, rule(pointer="/id"), "/id"),
        ({"json": DOCUMENT}, rule(pointer="/ok"), "/ok"),
        ({"json": DOCUMENT}, rule("drop", True, key="x"), "/in/x"),
        ({"json": DOCUMENT}, tolerance("0.001", pointer="/in/x"), "/in/x"),
        ({"json": DOCUMENT}, tolerance("1e30", pointer="/id"), "/id"),
        ({"json": {"id": UUID}}, rule(pointer="/id"), "/id"),
        ({"json": [{"a/b": 1}]}, rule(pointer="/*/a~1b"), "/0/a~1b"),
        ({"json": [17]}, rule(match=r"\d+"), "/0"),
        (PRINTED, rule(pointer="/name"), "/name"),
        ('{"id": "x1"}\n', rule(pointer="/id"), "/id"),
    ],
)
def test_a_narrow_rule_is_listed_and_its_class_is_still_proven(body, narrow, path):
    proof = prove(body, narrow)
    assert "body" in proof.proven and not proof.unproven
    assert places(proof) == {("body", path, "r")}


@pytest.mark.parametrize("body", ["3.14\n", "1e10 -2\n", {"json": {"x": 1}}, '{"x": [0.5, 20]}\n'], ids=repr)
@pytest.mark.parametrize("amount", ["1e300", "1e14"])
def test_a_huge_tolerance_is_over_wide(body, amount):
    proof = prove(body, tolerance(amount))
    assert (proof.unproven, culprits(proof)) == (("body",), {"r"})


def test_a_rule_for_long_lines_or_any_word_is_no_typed_value():
    assert prove("a line that is well over twenty characters\n", rule(match=".{20,}")).unproven == ("body",)
    assert prove("hello, world\n", rule(match=r"\w+")).unproven == ("body",)


def test_one_masked_line_is_found_in_a_long_text():
    body = "steady words\n" * 3000 + "at 2024-01-02T03:04:05Z\n" + "steady words\n" * 3000
    assert [(place.line, place.by) for place in prove(body, rule(match=TIME)).blind] == [(3001, "r")]


def test_one_unmasked_word_is_found_in_a_long_text():
    assert "body" in prove("word\n" * 3000 + "É\n" + "word\n" * 3000, rule(match="[a-z]+")).proven


def test_each_of_two_rules_gets_its_own_blame():
    proof = prove(TEXT, rule(name="time", match=TIME), rule(name="count", match=r"^\d+"))
    assert {(place.line, place.by) for place in proof.blind} == {(1, "time"), (2, "count")}
    proof = prove("2024-01-02T03:04:05Z done\n", rule(name="time", match=TIME), rule(name="all", match=".+"))
    assert proof.unproven == ("body",) and "all" in culprits(proof)


def test_a_value_that_only_moves_from_a_narrow_mask_to_a_wide_one_is_no_proof():
    narrow, wide = rule(name="count", argument="<N>", match=r"^\d\d ms$"), rule(name="all", match=".+")
    proof = prove("12 ms\n", narrow, wide)
    assert proof.unproven == ("body",) and "all" in culprits(proof)
    ids = rule("intern", "ID", name="ids", match=r"id\d")
    assert prove("id1\nid1\nend\n", ids, wide).unproven == ("body",)


def test_an_empty_class_is_proven_by_filling_it_unless_that_is_swallowed():
    stderr = {"classes": ("effects.stderr",)}
    assert prove("", rule(match=".+", **stderr), effects={"stderr": ""}).proven["effects.stderr"] == "filled"
    for wide in (rule(**stderr), rule("drop", True, match=".+", **stderr)):
        proof = prove("", wide, effects={"stderr": ""})
        assert (proof.unproven, culprits(proof)) == (("effects.stderr",), {"r"})


def test_names_and_modes_do_not_prove_a_class_whose_content_is_masked():
    fields = {"headers": {"x-id": "a1", "server": "s"}, "effects": {"files": {"out": FILE}}}
    for selector in ({}, {"match": ".+"}):
        proof = prove("x", rule(classes=("headers", "effects.files"), **selector), **fields)
        assert proof.unproven == ("headers", "effects.files")


def test_a_lone_masked_header_or_file_is_narrow():
    rules = rule(classes=(), header="x-id"), rule(name="f", classes=("effects.files",), pointer="/out/content")
    proof = prove("x", *rules, headers={"x-id": "a1"}, effects={"files": {"out": FILE}})
    assert not proof.unproven
    assert places(proof) == {("headers", "/x-id", "r"), ("effects.files", "/out/content", "f")}


def test_a_status_with_every_number_masked_is_blind():
    assert prove("x", rule(classes=("status",), match=r"\d+")).unproven == ("status",)
    assert not prove("x", rule(classes=("status",), match="^20[01]$"), status=200).unproven


def test_a_plain_entry_blinds_its_classes_and_a_held_one_does_not():
    proof = prove(TEXT, entries=[entry()], effects={"stderr": ""})
    assert proof.unproven == ("body", "effects.stderr")
    assert {(place.by, place.source) for place in proof.blind} == {("e", "entry")}
    assert not prove(TEXT, entries=[entry(change={INFO.id: ("0123456789ab",)})]).blind
    assert not prove(TEXT, entries=[entry(transform=(("13 words", "12 words"),))]).unproven
    assert prove(TEXT, entries=[entry(kind="breaking", classes=("reference",))], reference=[]).unproven == (
        "reference",
    )


def test_an_additive_entry_is_blind_to_growth_alone():
    proof = prove({"json": {"a": 1}}, entries=[entry(kind="additive")])
    assert not proof.unproven and [place.mutation for place in proof.blind] == ["member added"]
    assert not prove({"json": []}, entries=[entry(kind="additive")]).unproven


def test_a_mismatch_that_the_golden_has_is_no_proof_of_the_reference():
    mismatch = [{"path": "/f", "expected": 1, "actual": 2}]
    assert "reference" in prove("", reference=mismatch).proven
    assert prove("", entries=[entry(kind="breaking", classes=("reference",))], reference=mismatch).unproven


def test_the_seed_decides_the_sample():
    body, narrow = "".join(f"at {n}\n" for n in range(200)), rule(match=r"\d+")
    assert prove(body, narrow, seed=1) == prove(body, narrow, seed=1) != prove(body, narrow, seed=2)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.just("json"), inner, max_size=3)
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(VALUES, st.text(), st.integers(0, 9))
def test_any_capture_is_proven_bare_and_blind_when_dropped(value, text, seed):
    fields = {"effects": {"stderr": text, "probe": value}, "probes": ("probe",), "seed": seed}
    assert not prove({"json": value}, **fields).blind
    classes = ("body", "effects.probe", "effects.stderr")
    assert set(prove({"json": value}, rule("drop", True, classes), **fields).unproven) == set(classes)
    for narrow in (rule(classes=classes, match=r"\d"), rule("sort", True, classes), tolerance("1", classes=classes)):
        assert all(place.source == "rule" for place in prove({"json": value}, narrow, **fields).blind)
