import copy
import hashlib

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.exactjson import same
from shadow_oracle.model.register import Entry
from strategies import json_values

CELL = CellInfo("c", "f")


def entry(kind="additive", **fields):
    return Entry(**{"id": "e", "kind": kind, "cells": "c", "expected_cells": 1, "rationale": "r", **fields})


def judged(golden, candidate, *entries, info=CELL):
    sides = [side if isinstance(side, Capture) else Capture(body=side) for side in (golden, candidate)]
    result = judge_cell(info, *sides, entries)
    return result.verdict, " ".join(result.notes)


def grown(golden, candidate, **options):
    return judged({"json": golden}, {"json": candidate}, entry(**options))


def test_an_improvement_covers_only_what_is_not_critical():
    assert judged("a", "b", entry("improvement"))[0] == "ACCEPTED"
    assert judged(Capture(0), Capture(1), entry("improvement"))[0] == "FAIL"
    assert judged(Capture(0), Capture(1), entry("breaking"))[0] == "ACCEPTED"
    verdict, why = judged("a", "b", entry("improvement", classes=("body",)), info=CELL._replace(body_weight=10))
    assert verdict == "FAIL" and "critical" in why


def test_several_entries_share_a_cell_and_all_classes_must_be_covered():
    sides = Capture(0, body="a"), Capture(1, body="b")
    body, status = entry("improvement"), entry("breaking", id="s", classes=("status",))
    assert judged(*sides, status)[0] == "FAIL"
    assert judge_cell(CELL, *sides, [body, status]).entries == ("e", "s")


def test_change_holds_an_entry_to_exactly_what_was_reviewed():
    reviewed = judge_cell(CELL, Capture(body="a\nb\nc\n"), Capture(body="A\nb\nC\n")).differences
    held = entry("improvement", change={"c": tuple(found.fingerprint for found in reviewed)})
    assert judged("a\nb\nc\n", "A\nb\nC\n", held)[0] == "ACCEPTED"
    for later in ("A\nB\nC\n", "A\nb\nc\n", "A\nb\nD\n"):
        assert judged("a\nb\nc\n", later, held)[0] == "FAIL"


texts = st.lists(st.sampled_from(["a\n", "b\n", "c"]), max_size=5).map("".join)
lists = st.lists(st.integers(0, 2), max_size=5).map(lambda items: {"json": items})


@settings(max_examples=500)
@given(st.one_of(st.tuples(texts, texts, texts), st.tuples(lists, lists, lists)))
def test_a_reviewed_change_forgives_no_other_candidate(bodies):
    golden, reviewed, later = bodies
    assume(golden != reviewed and later not in (golden, reviewed))
    found = judge_cell(CELL, Capture(body=golden), Capture(body=reviewed)).differences
    held = entry("improvement", change={"c": tuple(difference.fingerprint for difference in found)})
    assert (judged(golden, reviewed, held)[0], judged(golden, later, held)[0]) == ("ACCEPTED", "FAIL")


def test_a_transform_must_leave_the_sides_equal():
    rename = entry("improvement", transform=(("^jq: ", ""),))
    assert judged("x\nerror\n", "x\njq: error\n", rename)[0] == "ACCEPTED"
    verdict, why = judged("x\nerror\n", "x\njq: fault\n", rename)
    assert verdict == "FAIL" and "line 2 still differs" in why


@pytest.mark.parametrize(
    ("golden", "candidate", "options", "refusal"),
    [
        ({"a": [1]}, {"a": [1, 2], "b": 0}, {}, None),
        ({"a": [1]}, {"a": [0, 1]}, {}, "/a/0 changed from 1 to 0"),
        ({"a": [1, 2]}, {"a": [1]}, {}, "/a had 2 items and now has 1"),
        ({"a/b": 1}, {"c": 1}, {}, "/a~1b is gone"),
        ({"a": 1}, {"a": True}, {}, "/a changed from 1 to true"),
        ({"a": None}, {"a": 1}, {}, "null_to_value does not name it"),
        ({"a": [None]}, {"a": [1]}, {"null_to_value": ("/a/*",)}, None),
        ({"a": 1}, {"a": None}, {"null_to_value": ("/a",)}, "/a changed"),
        ({"d": "teh"}, {"d": "the"}, {"description_corrections": ("/d",)}, None),
        ({"d": "teh"}, {"d": 5}, {"description_corrections": ("/d",)}, "/d changed"),
        ({"m": "use `a` or `b`"}, {"m": "use `a`, `b`, or `c`"}, {}, "/m changed"),
        ({"m": "use `a` or `b`"}, {"m": "use `a`, `b`, or `c`"}, {"text_list_growth": True}, None),
        ({"m": "`a`", "n": "`a`"}, {"m": "`a`, `b`", "n": "`a`, `b`"}, {"text_list_growth": True}, "proves one"),
    ],
)
def test_json_growth(golden, candidate, options, refusal):
    verdict, why = grown(golden, candidate, **options)
    assert (verdict, refusal is None or refusal in why) == ("FAIL" if refusal else "ACCEPTED", True), why


@pytest.mark.parametrize(
    ("golden", "candidate", "refusal"),
    [
        ("usage: x <get|put>\n", "usage: x <get|list|put>\n", None),
        ("one of `a`, `b`, or `c`.", "one of `a`, `c`, `d`, or `e`.", "the list lost `b`"),
        ("one of `a` or `b`.", "one of `b`, `a` or `c`.", "changed places"),
        ("one of `a` or `b`.", "none of `a`, `b` or `c`.", "text outside a list changed"),
        ("a|b and c|d", "a|b|x and c|d|y", "2 lists changed"),
        ("get|put", "get|putx|y", "the list lost put"),
    ],
)
def test_list_growth(golden, candidate, refusal):
    verdict, why = judged(golden, candidate, entry(text_list_growth=True))
    assert (verdict, refusal is None or refusal in why) == ("FAIL" if refusal else "ACCEPTED", True), why


def test_headers_may_be_added_and_the_length_follows_a_proved_body():
    def side(body, **headers):
        return Capture(200, {name.replace("_", "-"): value for name, value in headers.items()}, {"json": body})

    assert judged(side([], a="1"), side([], a="1", b="2"), entry())[0] == "ACCEPTED"
    assert "the header a changed" in judged(side([], a="1"), side([], a=["1", "2"]), entry())[1]
    assert "the header a is gone" in judged(side([], a="1"), side([]), entry())[1]
    assert judged(side([], content_length="2"), side([1], content_length="3"), entry())[0] == "ACCEPTED"
    assert judged(side([], content_length="2"), side([], content_length="3"), entry())[0] == "FAIL"
    assert judged(side([], content_length="<LENGTH>"), side([1], content_length="9"), entry())[0] == "FAIL"


@pytest.mark.parametrize(
    ("old", "body", "new", "verdict"),
    [
        (404, "not found", 200, "ACCEPTED"),
        (404, "not found", 500, "FAIL"),
        (403, "no", 200, "FAIL"),
        (404, "group `x` not found", 200, "FAIL"),
    ],
)
def test_new_route(old, body, new, verdict):
    golden, candidate = Capture(old, body=body), Capture(new, body={"json": 1})
    assert judged(golden, candidate, entry(new_route=True))[0] == verdict
    assert judged(golden, candidate, entry())[0] == "FAIL"


class TestFiguresThatMeasureTheBody:
    def verdict(self, old, new, *entries):
        sides = Capture(body="abc", effects=old), Capture(body="abcde", effects=new)
        return judged(*sides, *(entries or [entry("improvement")]))

    def test_follow_an_accepted_body(self):
        verdict, why = self.verdict({"s": {"body_bytes": 13}}, {"s": {"body_bytes": 15}})
        assert verdict == "ACCEPTED" and "effects.script/s/body_bytes 13 -> 15" in why
        digests = [{"body_sha256": hashlib.sha256(body).hexdigest()} for body in (b"abc", b"abcde")]
        assert self.verdict(*digests)[0] == "ACCEPTED"

    def test_do_not_follow_a_body_that_fails(self):
        assert self.verdict({"body_len": 3}, {"body_len": 5}, entry("improvement", classes=("headers",)))[0] == "FAIL"

    @pytest.mark.parametrize(
        ("old", "new", "refusal"),
        [
            ({"body_bytes": 3}, {"body_bytes": 6}, "went from 3 to 6, but the body from 3 to 5"),
            ({"body_bytes": 3, "cost": 1}, {"body_bytes": 5, "cost": 2}, "effects.script/cost also changed"),
            ({"body_bytes": 3}, {}, "not a count on both sides"),
            ({"body_sha256": "a"}, {"body_sha256": "b"}, "not the sha256"),
            ({"body_frames": 3}, {"body_frames": 5}, ""),
        ],
    )
    def test_say_where_the_relation_broke(self, old, new, refusal):
        verdict, why = self.verdict(old, new)
        assert verdict == "FAIL" and refusal in why


def places(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places(value[key], (*path, key))


def parent_of(root, path):
    for key in path[:-1]:
        root = root[key]
    return root


@given(json_values, st.data())
def test_no_proof_accepts_a_lost_or_changed_value(value, data):
    golden = {"v": value}
    candidate = {**copy.deepcopy(golden), "new": 1}
    assert grown(golden, candidate, text_list_growth=True)[0] == "ACCEPTED"
    path = data.draw(st.sampled_from(list(places(golden))[1:]))
    parent = parent_of(candidate, path)
    if data.draw(st.booleans()):
        del parent[path[-1]]
    else:
        other = data.draw(json_values)
        assume(
            not same(other, parent[path[-1]])
            and not (isinstance(other, dict | list) and type(other) is type(parent[path[-1]]))
        )
        parent[path[-1]] = other
    assert grown(golden, candidate, text_list_growth=True, new_route=True)[0] == "FAIL"


words = st.lists(st.text("abc", min_size=1, max_size=2), min_size=2, max_size=5, unique=True)


@given(words, words, st.sampled_from(["|".join, lambda items: ", ".join(f"`{item}`" for item in items)]))
def test_no_list_proof_accepts_a_lost_item(old, new, joined):
    assume(not set(old) <= set(new))
    assert judged(f"use {joined(old)}!", f"use {joined(new)}!", entry(text_list_growth=True))[0] == "FAIL"
