"""Entries that are held to headers, to several rewrites at once, or to a negated premise."""

import pytest

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.standing import Standing
from shadow_oracle.config.nodes import from_value
from shadow_oracle.config.registers import ENTRY, to_entry
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.register import Register

BREAKING = {"kind": "breaking", "changelog": "Changed."}
AGENT = {"name": "User-Agent", "golden": "sdk", "candidate": "curl"}
BETA = {"name": "beta", "golden": None, "candidate": "v2"}


def entry(name="e", **keys):
    written = {"id": name, "cells": "a", "expected_cells": 1, "rationale": "Agreed.", **keys}
    return to_entry(ENTRY.read(from_value(written, "register")))


def dropping(text, name="e", **keys):
    return entry(name, transform={"candidate": [[text, ""]]}, **keys)


def judged(golden, candidate, *entries, body_weight=3):
    return judge_cell(CellInfo("a", "a")._replace(body_weight=body_weight), golden, candidate, entries)


def is_accepted(*arguments, **options):
    return judged(*arguments, **options).verdict == "ACCEPTED"


@pytest.mark.parametrize(
    ("stderr", "holds"),
    [("E1 use `a`, `b` or `c`", True), ("E1 use `a` or `b`", True), ("E1 use `a` or `c`", False), ("E2 use", False)],
)
def test_growth_is_proved_after_an_additive_entrys_own_transform(stderr, holds):
    grown = dropping("E1 ", kind="additive", changelog="More.", text_list_growth=True, classes=["effects.stderr"])
    sides = (Capture(1, effects={"stderr": text}) for text in ("use `a` or `b`", stderr))
    assert is_accepted(*sides, grown) is holds


def test_two_transforms_may_meet_in_one_text():
    old, new = Capture(body="no file"), Capture(body="E1 no such file")
    code, word = dropping("E1 ", "code"), dropping("such ", "word")
    assert judged(old, new, code, dropping("unused", "idle"), word).entries == ("code", "word")
    assert not is_accepted(old, new, code)
    assert not is_accepted(old, Capture(body="E1 no such folder"), code, word)
    assert not is_accepted(old, new, code, dropping("such ", "word", classes=["headers"]))
    assert not is_accepted(old, new, code, dropping("such ", "word", **BREAKING), body_weight=10)


@pytest.mark.parametrize("shape", [dict, lambda headers: [list(pair) for pair in headers.items()]])
@pytest.mark.parametrize(
    ("headers", "holds"),
    [
        ({"user-agent": "curl", "beta": "v2", "host": "h"}, True),
        ({"user-agent": "curl", "host": "h"}, True),
        ({"user-agent": "wget", "host": "h"}, False),
        ({"host": "h"}, False),
        ({"user-agent": "curl", "host": "other"}, False),
    ],
)
def test_headers_forgives_only_the_values_that_it_names(shape, headers, holds):
    old, new = ({"egress": [{"headers": shape(each)}]} for each in ({"user-agent": "sdk", "host": "h"}, headers))
    named = entry(headers=[AGENT, BETA], **BREAKING)
    assert is_accepted(Capture(effects=old), Capture(effects=new), named) is holds
    assert not is_accepted(Capture(200, effects=old), Capture(500, effects=new), named)


@pytest.mark.parametrize(
    ("order", "holds"),
    [("type server date via", True), ("type date server via", False), ("via server date type", False)],
)
def test_headers_may_name_positions(order, holds):
    moves = [
        {"name": "server", "order": {"golden": None, "candidate": 1}},
        {"name": "date", "order": {"golden": 2, "candidate": 2}},
    ]
    sides = (Capture(body={"json": {"header_order": names.split()}}) for names in ("type via date", order))
    assert is_accepted(*sides, entry(headers=moves)) is holds


def test_a_change_of_a_header_needs_both_sides():
    with pytest.raises(ShadowError, match='needs "golden" and "candidate"'):
        entry(headers=[{"name": "date", "candidate": "x"}])


@pytest.mark.parametrize(
    ("body", "headers", "holds"),
    [
        ("E1 no", {"content-length": "5", "why": "no"}, True),
        ("E1 no", {"content-length": "5", "why": "E1 no"}, True),
        ("E1 no", {"content-length": "5", "why": "yes"}, False),
        ("E1 no", {"content-length": "4", "why": "no"}, False),
        ("E1 no", {"why": "no"}, False),
        ("E1 nope", {"content-length": "7", "why": "no"}, False),
        ("no", {"content-length": "5", "why": "no"}, False),
    ],
)
def test_content_length_follows_a_forgiven_body(body, headers, holds):
    old = Capture(400, {"content-length": "2", "why": "no"}, "no")
    assert is_accepted(old, Capture(400, headers, body), dropping("E1 ")) is holds


@pytest.mark.parametrize(
    ("premise", "holds"),
    [
        ({"not": {"cell": "a", "status": 1}}, True),
        ({"not": {"cell": "a", "status": 0}}, False),
        ({"not": {"cell": "gone", "status": 1}}, False),
        ({"not": {"all": [{"cell": "a", "status": 1}, {"cell": "gone", "status": 1}]}}, False),
        ({"not": {"cell": "a", "pointer": "/x", "exists": True}}, False),
        ({"cell": "a", "pointer": "/effects/usage/cents", "equals": 290}, True),
        ({"cell": "a", "pointer": "/effects/usage/cents", "equals": 250}, False),
    ],
)
def test_a_premise_that_cannot_be_tested_is_not_made_true_by_not(premise, holds):
    standing = Standing(Register((entry(premise=premise),)), ["a"])
    standing.test_conditions("2020-01-01", None, {"a": Capture(0, {}, "text", {"usage": {"cents": 290}})}.get)
    assert bool(standing.entries("a")) is holds


def test_an_entry_for_cells_still_to_come_is_not_stale_and_forgives_none_unseen():
    waiting = Register((entry(cells="^later", expected_cells=0),))
    assert Standing(waiting, ["a"]).stale([]) == {}
    with pytest.raises(ShadowError, match="expected_cells is 0"):
        Standing(waiting, ["later|one"])
