import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare.corpus import folders, values
from shadow_oracle.compare.corpus.findings import LISTED, Policy, Tolerance
from shadow_oracle.model.errors import ShadowError

BIG = "9" * 5000


def compared(project, name, expected, actual, *tolerance):
    for side, content in (("expected", expected), ("actual", actual)):
        project.write(f"{side}/{name}", content if isinstance(content, bytes) else content.encode())
    sides = (str(project.path / side) for side in ("expected", "actual"))
    return folders.compare_paths(*sides, Policy(Tolerance(*tolerance)))


@pytest.mark.parametrize(
    ("name", "expected", "actual"),
    [
        ("a.json", '{"x": [0.5, 1]}', '{\r\n "x" : [5e-1,1]\r\n}\n'),
        ("a.json", "-0.0026268786319", "-0.00262687863191"),
        ("a.json", "1.0", "1.000000001"),
        ("a.json", "[0.0]", "[-0.0]"),
        ("a.json", "[1e999]", "[10e998]"),
        ("a.json", "[NaN, Infinity, -Infinity]", "[NaN,Infinity,-Infinity]"),
        ("a.json", f"[{BIG}, 1e999, 0.1]", f"[{BIG}, 10e998, 0.1000000000001]"),
        ("a.json", '"é"', '\ufeff"\\u00e9"'),
        ("a.JSON", "[0.5]", "[0.50]".encode("utf-16")),
        ("a.jsonl", '{"x": 0.1}\n"a\u2028b"\n', '{"x":0.1000000000001}\r\n\r\n"a\u2028b"'),
        ("a.csv", "id,x\n1,0.5\n2,nan\n3,inf\n", '\ufeff"id",x\r\n1,5e-1\r\n2,NaN\r\n3,+Infinity\r\n\r\n'),
        ("a.csv", "x\n0.5\n0\n1.0\n", "x\n0.5\n1e-17\n1\n"),
        ("a.tsv", 'a"b\t0.1\n', 'a"b\t0.1000000000001\n'),
        ("a.bin", b"\xff\0", b"\xff\0"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_agree(project, name, expected, actual):
    found = compared(project, name, expected, actual)
    assert (found.count, found.listed()) == (0, []) and found.values


@pytest.mark.parametrize(
    ("name", "expected", "actual", "place", "note"),
    [
        ("a.json", '{"s": [22.606]}', '{"s": [22.6060000113]}', "/s/0", "off by 1.13e-8"),
        ("a.json", "1.0", "1.0000000011", "", "off by 1.1e-9"),
        ("a.json", "[1]", "[1.0]", "/0", "integer became float"),
        ("a.json", '{"a": 1}', '{"a": true}', "/a", "integer became boolean"),
        ("a.json", "[18446744073709551615]", "[18446744073709551614]", "/0", ""),
        ("a.json", f"[{BIG}]", f"[{BIG[1:]}8]", "/0", ""),
        ("a.json", "[1e999]", "[2e999]", "/0", ""),
        ("a.json", '{"a": 1e999}', '{"a": 2e999}', "/a", ""),
        ("a.json", "[1e999]", "[Infinity]", "/0", ""),
        ("a.json", "[Infinity]", "[-Infinity]", "/0", ""),
        ("a.json", "[NaN]", "[0.0]", "/0", ""),
        ("a.json", "[NaN]", '["NaN"]', "/0", "float became string"),
        ("a.json", '["0.1"]', '["0.10"]', "/0", ""),
        ("a.json", '{"a": 1, "b": 2}', '{"b": 2, "a": 1}', "", "key order"),
        ("a.json", '{"a": 1}', '{"a": 1, "a": 1}', "/a", "a repeat of the key added"),
        ("a.json", '{"a/~": null}', "{}", "/a~1~0", "key missing"),
        ("a.json", "{}", "[]", "", "object became array"),
        ("a.json", json.dumps(list(range(1, 21))), json.dumps(list(range(21))), "", "length"),
        ("a.json", "[1]", "[1", "", "not valid JSON at line 1"),
        ("a.json", "[1]", "", "", "not valid JSON"),
        ("a.json", "[1]", "[" * 100_000, "", "nested too deeply"),
        ("a.json", b'"\xff"', b'"\xfe"', "", ""),
        ("a.jsonl", '1\n\n{"x": 0.1}\n', '1\n{"x": 0.2}\n', "line 3 /x", "off by 0.1"),
        ("a.jsonl", "1\n2\n", "1\n", "", "records"),
        ("a.csv", "id,x\n1,0.5\n", "id,x\n1,0.6\n", "row 2 column 2 (x)", "off by 0.1"),
        ("a.csv", "id,x\n1,0.5\n", "id,x\n1.0,0.5\n", "row 2 column 1 (id)", "became float"),
        ("a.csv", "007\n", "7\n", "row 1 column 1", ""),
        ("a.csv", "1_0.0\n", "10.0\n", "row 1 column 1", ""),
        ("a.csv", "1e999\n", "2e999\n", "row 1 column 1", ""),
        ("a.csv", "inf\n", "-inf\n", "row 1 column 1", ""),
        ("a.csv", "a,b\n1,2\n", "a,b\n1,2,\n", "row 2", "length"),
        ("a.csv", "a\n1\n", "a\n1\n\n", "", "rows"),
        ("a.csv", "a\n", '"a\n', "", "not valid CSV"),
        ("a.txt", "0.5\n", "0.50\n", "", "offset 3"),
        ("a.bin", b"x" * 200_000, b"x" * 199_999 + b"y", "", "offset 199999"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_differ_in_one_place(project, name, expected, actual, place, note):
    found = compared(project, name, expected, actual)
    (mismatch,) = found.listed()
    assert (found.count, mismatch.file, mismatch.place) == (1, name, place) and note in mismatch.note


def test_no_tolerance_reaches_an_integer_or_an_infinity(project):
    assert compared(project, "a.json", "[1, Infinity, 1.0]", "[2, 1e308, 2.0]", 1e308, 1).count == 2
    assert compared(project, "a.json", "[]", "[]").count == 0  # out of the next comparison's way
    assert [found.place for found in compared(project, "a.csv", "0.5\n1\n", "1.5\n2\n", 5).listed()] == [
        "row 2 column 1"
    ]


def test_relative_to_the_expected_value(project):
    assert compared(project, "a.json", "[100.0, 1.0]", "[50.0, 1.1]", 0, 0.5).count == 0
    assert compared(project, "a.json", "[50.0]", "[100.0]", 0, 0.5).count == 1


FLOATS = st.floats(-1e3, 1e3)
DOCUMENTS = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner),
    max_leaves=8,
)


def agree(old, new):
    if type(old) is not type(new):
        return False
    if isinstance(old, dict):
        return list(old) == list(new) and all(map(agree, old.values(), new.values()))
    if isinstance(old, list):
        return len(old) == len(new) and all(map(agree, old, new))
    return abs(old - new) <= 1e-9 if isinstance(old, float) else old == new


@given(DOCUMENTS, DOCUMENTS, st.sampled_from([0, 1e-12, 1e-6]))
def test_matches_a_plain_comparator(first, second, shift):
    shifted = json.loads(json.dumps(first), parse_float=lambda text: float(text) + shift)
    for other in (second, shifted):
        found = values.compare_json("a", json.dumps(first), json.dumps(other, indent=1), Tolerance())
        assert (found.count == 0) == agree(first, other)


def test_structure_comes_first_and_the_count_is_exact(project):
    project.write("expected/a.json", [0.5] * 3000)
    project.write("actual/a.json", [0.75] * 2999 + [2.5])
    project.write("expected/z.json", {"kept": 1, "lost": 2})
    project.write("actual/z.json", {"kept": 1})
    project.write("actual/zz/new\n::error::x", "")
    run = project.shadow("compare", "expected", "actual")
    run.exits(2, "3002 differences in 3 files", "3001 values", "largest deviation 2 at a.json /2999")
    lines = run.out.splitlines()
    assert lines[:2] == ["  zz/new⏎::error::x  file added", "  z.json /lost  key missing"]
    assert lines[LISTED:-1] == [f"  … and {3002 - LISTED} more"]


def test_tolerances_on_the_command_line(project):
    for side, number in (("expected", 1000.0), ("actual", 1000.001)):
        project.write(f"{side}/deep/a.json", [number])
    project.write("expected/b.json", [1.0])
    project.write("actual/b.json", [1.0000000000001])
    before = project.tree("expected")
    for code, *flags in (
        (2,),
        (0, "--abs", "0.01"),
        (0, "--rel", "1e-5"),
        (0, "--file", "a.*=0.01"),
        (0, "--file", "deep/a.json=0,1e-5"),
        (2, "--file", "b.json=0.01"),
        (2, "--abs", "0.01", "--bytes", "b.json"),
        (2, "--file", "a.json=0", "--file", "*.json=0.01"),
        (0, "--abs", "0.01", "--data", "oracle", "--product-root", "."),
    ):
        project.shadow("compare", "expected", "actual", *flags).exits(code)
    project.shadow("compare", "expected/b.json", "actual/b.json").exits(0, "largest deviation 9.99e-14")
    project.shadow("compare", "expected", "expected").exits(0, "the same path")
    assert project.tree("expected") == before


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("empty hollow", "nothing to compare"),
        ("good absent", "absent does not exist"),
        ("good good/a.json", "two of a kind"),
        ("corrupt corrupt", "corrupt/a.json: not valid JSON at line 2"),
        ("good good --abs nan", "not a finite number"),
        ("good good --rel=-1", "not a finite number"),
        ("good good --file b.json=1", 'no file in good matches "b.json"'),
        ("good good --file 1", "GLOB=ABS"),
        ("good good --file *.json=1 --file a.json=0", "the tolerance for a.json would be ignored"),
        ("good good --file a.json=1 --bytes a.*", "the tolerance for a.json would be ignored"),
        ("good good --file *.txt=1", "the tolerance for *.txt would be ignored"),
    ],
)
def test_errors(project, args, message):
    project.write("good/a.json", [1])
    project.write("good/notes.txt", "1.5")
    project.write("corrupt/a.json", "[\n}")
    (project.path / "empty").mkdir()
    (project.path / "hollow/inner").mkdir(parents=True)
    project.shadow("compare", *args.split()).exits(3, message)


def test_a_pipe_or_a_loop_of_links_is_a_difference_and_never_read(project):
    compared(project, "a.json", "1", "1")
    project.write("expected/pipe", "")
    os.mkfifo(project.path / "actual/pipe")
    os.symlink(".", project.path / "actual/loop")
    project.shadow("compare", "expected", "actual").exits(2, "pipe  neither a file", "loop  file added")


def test_a_file_past_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(folders, "BY_VALUE_BYTES", 4)
    with pytest.raises(ShadowError, match="the most that is compared by value"):
        compared(project, "a.json", "[1, 2]", "[1, 2]")
