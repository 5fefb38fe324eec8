"""Every change in a long text is shown or counted."""

import pytest

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.explain import explained
from shadow_oracle.compare.groups import group
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.report.terminal import cell_lines

PLACES = {
    "a line": lambda text: Capture(0, body=f"first\n{text}\n"),
    "a JSON string": lambda text: Capture(200, body={"json": {"note": text}}),
    "a header": lambda text: Capture(200, {"content-security-policy": text}),
    "a file": lambda text: Capture(0, effects={"files": {"a": {"type": "file", "content": text}}}),
}


def judged(old, new, name="c"):
    return explained(judge_cell(CellInfo(name, "c"), old, new), old, new)


def shown(old, new):
    return "\n".join(cell_lines(judged(old, new)))


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("filler", ["word ", "word{} "])
@pytest.mark.parametrize("words", [30, 3000])
def test_two_changes_far_apart_are_both_shown(place, filler, words):
    between = "".join(map(filler.format, range(words)))
    old, new = (PLACES[place](f"made by {by} {between}pay {sum_} {between}") for by, sum_ in (("v1", 100), ("v2", 900)))
    text = shown(old, new)
    assert "by v2" in text and "pay 900" in text and "change 2 of 2" in text


def test_changes_that_there_is_no_room_for_are_counted():
    old, new = (" ".join(f"{word}{n} {'-' * 40}" for n in range(70)) for word in "ab")
    assert "change 1 of 70" in shown(Capture(0, body=old), Capture(0, body=new))


def test_a_second_change_in_a_long_line_is_not_in_the_finding_of_the_first():
    def line(version, price, n):
        return Capture(0, body=f"tool {version} item {n} {'padding ' * 400} price {price}\n")

    results = [judged(line("old", 5, n), line("new", 9 if n == 7 else 5, n), f"c|{n}") for n in range(10)]
    assert [found.cells for found in group(results) if "c|7" in found.cells] == [("c|7",)]
    assert len(group(results)) == 2


def test_added_lines_have_their_own_numbers():
    text = shown(Capture(0, body="a\n"), Capture(0, body="a\nb\nc\n"))
    assert "line 2    added: b" in text and "line 3    added: c" in text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('{"a": 1, "b": 2.5}\n', '{"a": 1, "b": "2.5"}\n', "/b is now a string, with the same value"),
        ('{"a": 1}\n{"a": 2}\n', '{"a": 1}\n{"a": 2, "b": 3}\n', "line 2 /b was added: 3"),
        ('{"a": 1, "b": 2.5}\n', '{"a": 2, "b": 2.50}\n', "/a: 1 -> 2; /b: 2.5 -> 2.50"),
        ('{"a": 1, "b": 2}\n', '{"a": 3,"b":2}\n', 'body: "{"a": 1, "b": 2}" -> "{"a": 3,"b":2}"'),
        ('{"a": 1, "a": 2}\n', '{"a": 5, "a": 3}\n', 'body: "{"a": 1, "a": 2}" -> "{"a": 5, "a": 3}"'),
        ('{"\\u00e9": 1}\n', '{"é": 2}\n', 'body: "{"\\u00e9": 1}" -> "{"é": 2}"'),
    ],
)
def test_a_printed_line_of_json_is_told_by_member_unless_that_would_hide_a_change(old, new, said):
    assert [found.summary for found in group([judged(Capture(0, body=old), Capture(0, body=new))])] == [said]


def test_a_new_escape_beside_another_change_in_a_long_line_is_said():
    old, new = (f'{{"pad": "{"x" * 200}", "url": "{url}", "n": {n}}}\n' for url, n in (("a/b", 1), ("a\\/b", 2)))
    assert 'escaped another way: "a/b" -> "a\\/b"' in shown(Capture(0, body=old), Capture(0, body=new))


def test_a_constant_that_one_cell_happens_to_be_given_makes_no_exception():
    sides = [(f'{{"id": {n}}}\n', f'{{"id": {n}, "v": 2}}\n') for n in range(9)]
    results = [judged(Capture(0, body=old), Capture(0, body=new), str(n)) for n, (old, new) in enumerate(sides)]
    found = group(results, lambda n: Invocation(f"tool {n}", "command"))
    assert [each.summary for each in found] == ["/v was added: 2"]
