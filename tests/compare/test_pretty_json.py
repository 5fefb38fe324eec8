"""JSON that a command prints over several lines is judged by line, and told by pointer."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.explain import explained
from shadow_oracle.compare.groups import group
from shadow_oracle.model.capture import Capture, json_body
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.verdict import as_shown


def printed(value, indent=2, **options):
    return json.dumps(value, indent=indent, **options) + "\n"


def told(old, new, cell_id="c"):
    sides = [side if isinstance(side, Capture) else Capture(0, body=side) for side in (old, new)]
    result = judge_cell(CellInfo(cell_id, "c"), *sides)
    with_parts = explained(result, *sides)
    assert [each._replace(parts=()) for each in with_parts.differences] == list(result.differences)
    return with_parts


def findings(*pairs):
    results = [told(*pair, f"c|{n}") for n, pair in enumerate(pairs)]
    return [(found.summary, len(found.members)) for found in group(results)]


def shown(old, new):
    return [(each.path, each.note or each.kind) for each in as_shown(told(old, new).differences)]


@pytest.mark.parametrize(
    "change",
    [
        lambda item: {**item, "price": str(item["price"] + 10 * (item["id"] == 7))},
        lambda item: {**item, "price": item["price"] * 100},
        lambda item: {**item, "currency": "EUR"},
        lambda item: {"id": item["id"], "tags": item["tags"]},
        lambda item: {"id": item["id"], "tags": item["tags"], "cost": item["price"]},
        lambda item: {**item, "price": {"amount": item["price"]}},
        lambda item: {**item, "tags": [*item["tags"], "new"]},
    ],
)
def test_findings_are_those_of_a_json_body(change):
    items = [{"id": n, "tags": ["a", f"t{n}"], "price": n + 0.5} for n in range(1, 9)]
    as_text = findings(*((printed(item), printed(change(item))) for item in items))
    assert as_text == findings(*((json_body(printed(item)), json_body(printed(change(item)))) for item in items))


def test_neighbouring_changes_are_accepted_apart_and_a_comma_goes_with_its_member():
    old = printed({"price": 1, "name": "a"})
    results = [
        told(old, printed({"price": "1", "name": "a", "new": 1}), "both"),
        told(old, printed({"price": 1, "name": "a", "new": 1}), "one"),
    ]
    added, price = sorted(group(results), key=lambda found: found.summary)
    assert (added.summary, price.summary) == ("/new was added: 1", "/price is now a string, with the same value")
    assert added.members["both"] == added.members["one"] and len(price.members["both"]) == 1


@pytest.mark.parametrize(
    ("new", "summary"),
    [
        (printed({"a": "é", "b": [1]}, 4), "only the layout of the JSON changed: an indentation of 2 spaces is now 4"),
        (printed({"a": "é", "b": [1]}, None), "only the layout of the JSON changed: it is now on one line"),
        (printed({"a": "é", "b": [1]}, separators=(",", " : ")), 'the spacing ": " is now " : "'),
        (printed({"b": [1], "a": "é"}), "body: the order of keys changed"),
        (printed({"a": "é", "b": [1]}, ensure_ascii=False), '/a: it is written another way: "\\u00e9" -> "é"'),
        (printed({"a": "é", "b": [1]})[:-1], "body: the final newline was removed"),
        (printed({"a": "é", "b": [1]}).replace("\n", "\r\n"), "body: line endings changed from LF to CRLF"),
    ],
)
def test_a_change_of_form_alone_fails_and_is_named(new, summary):
    [(found, _)] = findings((printed({"a": "é", "b": [1]}), new))
    assert summary in found


def test_a_value_past_the_listed_lines_does_not_hide_in_a_new_layout():
    numbers = list(range(200))
    pairs = [(printed([*numbers, n]), printed([*numbers, n + (n == 3)], 4)) for n in range(8)]
    (odd, one), (usual, others) = findings(*pairs)
    assert odd.endswith("; /200: 3 -> 4") and one == 1
    assert usual.startswith("body: only the layout") and others == 7


def test_a_cell_with_one_more_change_in_the_same_line_comes_first():
    def item(n, is_new):
        return printed({"price": str(n) if is_new else n, **({"tax": 1} if is_new and n == 3 else {})}, None)

    first, *_ = findings(*((item(n, False), item(n, True)) for n in range(6)))
    assert "/tax was added" in first[0]


def test_one_change_in_more_lines_than_are_listed_is_one_finding():
    old, new = ([{"price": kind(n)} for n in range(70)] for kind in (int, str))
    assert findings((printed(old), printed(new))) == [("/*/price is now a string, with the same value", 1)]
    [(summary, _)] = findings((printed(old * 2), printed(new * 2)))
    assert summary == "/*/price is now a string, with the same value; body: and 40 more"


def test_a_summary_says_something_of_long_numbers_and_of_items():
    ids = [(printed({"id": 10**19 + n * 1000}), printed({"id": 10**19 + n * 1001})) for n in range(1, 5)]
    assert findings(*ids) == [("/id changed", 4)]
    assert findings((printed(["b"]), printed(["a", "b", "c"]))) == [('/* was added, such as "a"', 1)]


def test_documents_in_a_stream_are_numbered_and_other_lines_stay_lines():
    old, new = (f"{word}\n" + printed({"a": 1}) + printed({"a": n}) for word, n in (("old", 2), ("new", 3)))
    assert shown(old, new) == [("", "changed"), ("document 2 /a", "changed")]


def test_a_file_and_a_masked_number():
    old, new = ('{\n  "at": <N>,\n  "a": %s\n}\n' % value for value in (1, "null"))  # noqa: UP031
    sides = (Capture(0, effects={"files": {"out.json": {"content": text}}}) for text in (old, new))
    assert shown(*sides) == [("out.json /a", "number became null")]


@pytest.mark.parametrize(
    "broken", ['{\n  "a": 1,\n  "b": 2\n', '{\n  "a": 1\n  "b": 2\n}\n', '{\n  "a": 1,\n  "a": 2\n}\n']
)
def test_what_is_not_json_is_told_by_line(broken):
    assert not any(each.parts for each in told(printed({"a": 1, "b": 2}), broken).differences)


values = st.recursive(
    st.sampled_from([1, 2, "1", None]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=10,
)


@given(values, values)
def test_every_line_is_told_and_no_changed_value_is_left_out(old, new):
    old, new = {"v": old}, {"v": new}
    as_body = {(each.path, each.kind) for each in told(json_body(printed(old)), json_body(printed(new))).differences}
    result = told(printed(old), printed(new))
    assert all(each.parts for each in result.differences)
    said = [each for each in as_shown(result.differences) if each.note != "the order of keys changed"]
    assert {(each.path, each.kind) for each in said} == as_body
