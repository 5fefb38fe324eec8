from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.groups import group
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo


def judged(pairs):
    sides = [[Capture(0, body=side) if isinstance(side, str) else side for side in pair] for pair in pairs]
    return [judge_cell(CellInfo(f"c|{n}", "c"), old, new) for n, (old, new) in enumerate(sides)]


def findings(*pairs):
    return [(found.summary, len(found.members)) for found in group(judged(pairs))]


def with_headers(**headers):
    return Capture(200, headers)


def test_one_change_in_200_cells_is_one_finding_and_hides_no_other():
    pairs = [(Capture(200, body=str(n)), Capture(200, {"cors": "*"}, str(n))) for n in range(200)]
    pairs[77] = (pairs[77][0], Capture(500, {"cors": "*", "x": "1"}, "77"))
    assert findings(*pairs) == [("status: 200 -> 500", 1), ("header cors added", 200), ("header x added", 1)]


def test_a_header_added_with_another_value_is_another_finding():
    same, other = (with_headers(), with_headers(cors="self")), (with_headers(), with_headers(cors="*"))
    assert findings(same, other, same) == [('header cors added: "self"', 2), ('header cors added: "*"', 1)]


def test_the_same_words_changing_in_different_lines_are_one_finding():
    names = ("ann", "bob")
    assert findings(*((f"{n} by tool 1.2.3\n", f"{n} by tool 1.3.0\n") for n in names)) == [
        ('body: "1.2.3" -> "1.3.0"', 2)
    ]
    assert findings(*((f"{n}\n", f"{n} (old)\n") for n in names)) == [('body: "" -> " (old)"', 2)]


def test_a_bare_number_is_known_by_its_label():
    version, errors, after = ("a version: 1", "a version: 2"), ("a errors: 1", "a errors: 2"), ("1 lost", "2 lost")
    assert [count for _, count in findings(version, errors, version, after, ("1 kept", "2 kept"))] == [2, 1, 1, 1]


def test_an_index_in_a_list_does_not_split_a_finding():
    def items(count, **more):
        return Capture(200, body={"json": [{"n": n, **more} for n in range(count)]})

    assert findings((items(1), items(1, v=2)), (items(3), items(3, v=2))) == [("body /*/v added: 2", 2)]


def test_a_block_of_lines_is_one_finding_and_far_lines_are_two():
    assert findings(("a\n", "a\nb\nc\n")) == [('body line added: "b\\n", and 1 more change', 1)]
    assert len(findings(("a\n-\n-\nb\n", "x\n-\n-\ny\n"))) == 2


def test_values_that_differ_only_past_what_is_shown_stay_apart():
    long, binary = "x" * 3000, "\0" * 100
    assert len(findings(("", long + "a"), ("", long + "b"))) == 2
    assert len(findings((binary, "\1" + binary + "a"), (binary, "\1" + binary + "b"))) == 2


def test_a_change_past_the_listed_differences_is_a_finding_of_its_own():
    old, new = ("".join(f"{word} {n}\n" for n in range(80)) for word in ("old", "new"))
    found = group(judged([(old, new), (old, new), (old, new + "and this\n")]))
    assert ("c|2",) in [each.cells for each in found]


def test_an_invisible_change_is_said_in_words():
    assert "LF to CRLF" in findings(("a\n", "a\r\n"))[0][0]


TEXT = st.text("ab1 .\n\0", max_size=12)


@given(st.lists(st.tuples(TEXT, TEXT), max_size=6))
def test_every_difference_is_in_exactly_one_finding(pairs):
    results = judged(pairs)
    grouped = [(cell, mark) for found in group(results) for cell, marks in found.members.items() for mark in marks]
    assert sorted(grouped) == sorted((r.id, d.fingerprint) for r in results for d in r.differences)
