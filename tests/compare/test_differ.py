import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare import align
from shadow_oracle.compare.differ import compare
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.exactjson import same
from shadow_oracle.model.text import decode
from strategies import json_values


def differences(golden, candidate):
    return compare(Capture(body=golden), Capture(body=candidate)).differences


@pytest.mark.parametrize(
    ("golden", "candidate", "words"),
    [
        ("a\nb", "a\r\nb", "line endings changed from LF to CRLF"),
        ("x", "x\n", "a final newline was added"),
        ("x\n", "x", "the final newline was removed"),
        ("\x1b[31mx", "\x1b[32mx", "only colour codes changed"),
        ("a b", "a\tb", "only whitespace changed"),
        ({"json": {"a": 1}}, {"json": {"a": "1"}}, "number became string"),
        ({"json": 1}, "1", "json became text"),
    ],
)
def test_invisible_changes_are_said_in_words(golden, candidate, words):
    assert [found.note for found in differences(golden, candidate)] == [words]


def test_output_that_moved_to_stderr_is_said_so():
    found = compare(Capture(body="hi\n", effects={"stderr": ""}), Capture(effects={"stderr": "hi\n"}))
    assert found.classes == ("body", "effects.stderr")
    assert found.differences[0].note == "moved from stdout to stderr"


def test_an_insertion_is_one_difference():
    (found,) = differences({"json": list(range(1, 21))}, {"json": list(range(21))})
    assert (found.kind, found.path, found.candidate) == ("added", "/0", 0)
    lines = [f"line {n}\n" for n in range(5000)]
    found = differences("".join(lines), "".join(["top\n", *lines[:4000], *lines[4001:]]))
    assert [(d.kind, d.line) for d in found] == [("added", 1), ("removed", 4001)]


def test_paths_are_escaped_and_null_is_not_absence():
    (found,) = differences({"json": {"a/b": {"m~n": None}}}, {"json": {"a/b": {}}})
    assert (found.path, found.kind) == ("/a~1b/m~0n", "removed")


def test_many_changed_lines_are_capped_and_counted_exactly():
    def side(mark, last=""):
        return Capture(body="".join(f"{'x' * 70} {n} {mark}\n" for n in range(3000)) + last)

    found = compare(side("a"), side("b"))
    assert (found.total, len(found.differences), found.differences[-1].note) == (3000, 51, "and 2950 more")
    assert compare(side("a"), side("b", "!")).differences[-1].fingerprint != found.differences[-1].fingerprint


def test_a_long_line_is_shown_where_it_differs():
    (found,) = differences("x" * 10_000_000 + "a", "x" * 10_000_000 + "b")
    assert (found.golden[-2:], found.candidate[-2:], len(found.golden) < 200) == ("xa", "xb", True)


def test_binary_is_compared_by_offset():
    (found,) = differences(decode(bytes(100) + b"\xff"), decode(bytes(100) + b"\xfe"))
    assert (found.golden, found.candidate) == ("ff", "fe")
    assert "offset 100" in found.note


def test_nothing_recorded_falls_outside_a_class():
    golden = Capture(effects={"usage": 1, "billed": 1}, probes=("usage",), ws={"frames": []})
    assert compare(golden, Capture()).classes == ("ws", "effects.script", "effects.usage")


def test_a_reference_mismatch_counts_though_the_golden_had_it_too():
    wrong = Capture(reference=[{"path": "/f", "expected": 1, "actual": 0}])
    assert compare(wrong, wrong).classes == ("reference",)


@given(json_values, json_values)
def test_a_difference_is_found_exactly_when_there_is_one(golden, candidate):
    found = differences({"json": golden}, {"json": candidate})
    assert bool(found) == (not same(golden, candidate))
    assert all(difference.kind != "more" for difference in found)


@given(st.lists(st.sampled_from("abcdefgh")), st.lists(st.sampled_from("abcdefgh")), st.sampled_from([1, 250_000]))
def test_hunks_turn_one_side_into_the_other(old, new, small):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(align, "_SMALL", small)
        found = list(align.hunks(old, new))
    rebuilt = list(old)
    for a, b, c, d in reversed(found):
        rebuilt[a:b] = new[c:d]
    assert rebuilt == new
