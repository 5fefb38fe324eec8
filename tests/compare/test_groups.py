from hashlib import sha1

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare.causes import causes
from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.groups import group
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.invocation import Invocation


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
    assert findings(*pairs) == [('status 200 -> 500; header x was added: "1"', 1), ('header cors was added: "*"', 200)]


def test_a_header_added_with_another_value_is_another_finding():
    same, other = (with_headers(), with_headers(cors="self")), (with_headers(), with_headers(cors="*"))
    assert findings(same, other, same) == [('header cors was added: "self"', 2), ('header cors was added: "*"', 1)]


def test_a_new_http_version_is_not_called_a_lost_header():
    old, usual = Capture(200, {":version": "HTTP/1.0"}), with_headers()
    assert findings((old, usual)) == [('header :version is now HTTP/1.1, and was "HTTP/1.0"', 1)]
    assert findings((usual, old)) == [('header :version was HTTP/1.1, and is now "HTTP/1.0"', 1)]


def test_the_same_words_changing_in_different_lines_are_one_finding():
    names = ("ann", "bob")
    assert findings(*((f"{n} by tool 1.2.3\n", f"{n} by tool 1.3.0\n") for n in names)) == [
        ('body: "1.2.3" -> "1.3.0"', 2)
    ]
    assert findings(*((f"{n}\n", f"{n} (old)\n") for n in names)) == [
        ('body: " (old)" was added, as in "ann (old)"', 2)
    ]


def test_a_bare_number_is_known_by_its_label():
    version, errors, after = ("a version: 1", "a version: 2"), ("a errors: 1", "a errors: 2"), ("1 lost", "2 lost")
    assert [count for _, count in findings(version, errors, version, after, ("1 kept", "2 kept"))] == [2, 1, 1, 1]


def test_an_index_in_a_list_does_not_split_a_finding():
    def items(count, **more):
        return Capture(200, body={"json": [{"n": n, **more} for n in range(count)]})

    assert findings((items(1), items(1, v=2)), (items(3), items(3, v=2))) == [("/*/v was added: 2", 2)]


def test_changes_that_always_come_together_are_one_finding():
    assert findings(("a\n", "a\nb\nc\n")) == [('body: 2 lines were added, starting with "b"', 1)]
    both, one = ("a\n-\nb\n", "x\n-\ny\n"), ("a\n", "x\n")
    assert findings(both, both) == [('body: "a" -> "x"; body: "b" -> "y"', 2)]
    assert findings(both, one) == [('body: "a" -> "x"', 2), ('body: "b" -> "y"', 1)]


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


def document(**members):
    return Capture(200, body={"json": members})


def run(code, out="", err=""):
    return Capture(code, body=out, effects={"stderr": err})


def asked(cases):
    """Findings of (command, golden, candidate), each with its cells' numbers."""
    lines = {f"c|{n}": Invocation(case[0], "command") for n, case in enumerate(cases)}
    found = group(judged(case[1:] for case in cases), lines.__getitem__)
    return found, [[int(cell[2:]) for cell in each.cells] for each in found]


NAMES = ("ann", "bob", "cy", "di", "eve", "fay", "gus", "hal", "ivy")
# Each is the golden for n, and the candidate that a wrong value `m` in place of n would give.
PATTERNS = {
    "a number becomes a string": lambda n, m: (document(price=n), document(price=str(m))),
    "a number is wrapped": lambda n, m: (document(price=n), document(price={"amount": m})),
    "a unit changes": lambda n, m: (document(price=n), document(price=m * 100)),
    "an offset": lambda n, m: (document(at=n), document(at=m + 1)),
    "a member is renamed": lambda n, m: (document(name=f"n{n}"), document(title=f"n{m}")),
    "a member echoes the input": lambda n, m: (document(), document(url=f"/items/{m}")),
    "a number is formatted": lambda n, m: (f"total {n}.5\n", f"total ${m}.50\n"),
    "a word changes": lambda n, m: (f"{n} items\n", f"{m} entries\n"),
    "a date is reordered": lambda n, m: (f"2024-01-{n}\n", f"{m}/01/2024\n"),
    "a bare number is scaled": lambda n, m: (f"{n}\n", f"{m}000\n"),
    "a line echoes the input": lambda n, m: ("ok\n", f"ok\nsaved item {m}\n"),
    "a message is reworded": lambda n, m: (run(1, err=f"no row {n}\n"), run(1, err=f"tool: no row {m}\n")),
    "a number gets a unit": lambda n, m: (document(price=n), document(price={"amount": m, "unit": "EUR"})),
    "the unit is wrong once": lambda n, m: (document(a=n), document(a={"is": n, "unit": "m" if m == n else "km"})),
    "an id gets a prefix": lambda n, m: (document(id=n), document(id=f"item-{m}")),
    "a list is joined": lambda n, m: (document(ids=[n, 1]), document(ids=f"{m},1")),
    "members get an envelope": lambda n, m: (document(a=n, b=1), document(data={"a": m, "b": 1})),
    "a column is scaled": lambda n, m: (f"{n}\t{NAMES[n % 9]}\t{n}\tx\n", f"{n}\t{NAMES[n % 9]}\t{m}00\tx\n"),
    "names get capitals": lambda n, m: (f"name: {NAMES[n % 9]}\n", f"name: {NAMES[m % 9].title()}\n"),
    "case changes": lambda n, m: (f"row-{n}\n", f"ROW-{m}\n"),
}


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_one_cell_that_breaks_a_pattern_stands_apart_and_first(pattern):
    cases = [(f"tool get {n}", *PATTERNS[pattern](n, 137 if n == 37 else n)) for n in range(2, 62)]
    found, cells = asked(cases)
    assert cells == [[35], [n for n in range(60) if n != 35]], [each.summary for each in found]
    assert [each.is_exception for each in found] == [True, False]


def test_cells_that_each_change_in_their_own_way_are_one_finding():
    digests = [(sha1(b"%d" % n).hexdigest() + "\n", sha1(b"x%d" % n).hexdigest() + "\n") for n in range(40)]
    names = [(document(name=chr(97 + n) * 3), document(name=chr(98 + n) * 4)) for n in range(20)]
    assert [count for _, count in findings(*digests, *names)] == [40, 20]


def test_a_new_status_takes_its_output_and_error_with_it():
    def now_known(operation, n):
        return f"tool {operation} {n}", run(1, err=f"tool: unknown operation '{operation}'\n"), run(0, f"{n * 7}\n")

    found, cells = asked([now_known(operation, n) for operation in ("rms", "mode") for n in range(3)])
    assert cells == [[0, 1, 2], [3, 4, 5]]
    assert found[0].summary == "exit code 1 -> 0, and this error is gone: tool: unknown operation 'rms'"
    assert [example.cell for example in found[0].examples] == ["c|0", "c|1", "c|2"]


def test_an_error_that_echoes_its_input_is_one_finding():
    names = [letter * 4 for letter in "abcdefghijkl"]
    found, _ = asked([(f"tool {name}", run(0, "ok\n"), run(2, err=f"cannot open {name}\n")) for name in names])
    assert [each.summary for each in found] == ["exit code 0 -> 2, with the error: cannot open …"]


def test_bare_numbers_are_told_apart_by_what_the_cells_ask_for():
    cases = [(f"tool --narm {verb} {n}", f"{n}\n", f"{n * n + 7}\n") for verb in ("bin", "mode") for n in range(1, 4)]
    found, cells = asked([*cases, *((f"tool --narm sum {n}", "1\n", "1\n") for n in range(20))])
    assert cells == [[0, 1, 2], [3, 4, 5]] and 'in cells with "bin"' in found[0].summary


def test_behaviour_comes_before_wording_however_common():
    reworded = [("tool", run(1, err="bad input\n"), run(1, err="tool: bad input\n"))] * 5
    crashed = ("tool", run(1, err="no file\n"), run(1, err="Traceback (most recent call last):\n"))
    found, cells = asked([*reworded, crashed, ("tool", with_headers(), with_headers(a="1"))])
    assert cells == [[5], [6], [0, 1, 2, 3, 4]] and [each.is_wording for each in found] == [False, False, True]
    assert found[2].summary == 'stderr: "bad input" -> "tool: bad input"'


def test_a_cause_has_one_key_whatever_its_values():
    def key(old, new):
        return [cause.key for cause in causes(judged([(old, new)])[0])]

    assert key(document(n=1), document(n="1")) == key(document(n=22), document(n="22"))
    assert key(document(n=1), document(n="1")) != key(document(n=1), document(n="2"))


TEXT = st.text("ab1 .\n\0", max_size=12)


@given(st.lists(st.tuples(TEXT, TEXT), max_size=6))
def test_every_difference_is_in_exactly_one_finding(pairs):
    results = judged(pairs)
    grouped = [(cell, mark) for found in group(results) for cell, marks in found.members.items() for mark in marks]
    assert sorted(grouped) == sorted((r.id, d.fingerprint) for r in results for d in r.differences)


def test_an_error_that_gave_way_to_another_joins_the_finding_in_which_it_is_gone():
    unknown = run(1, err="tool: unknown option '--fast'\n")
    cases = [(f"tool --fast {n}", unknown, run(0, f"{n}\n")) for n in range(3)]
    cases += [("tool --fast", unknown, run(1, err=said)) for said in ("no input\n", "the column x is missing\n")]
    cases += [("tool --fast x", unknown, run(1, err="Traceback (most recent call last):\n"))]
    found, cells = asked(cases)
    assert cells == [[0, 1, 2, 3, 4], [5]]
    assert found[0].summary.endswith("'--fast' (the status stayed in 2 of the cells)")
    assert found[0].examples[0].differences[0].class_ == "status"


def test_output_before_a_later_error_follows_from_the_error_that_is_gone():
    unknown = run(1, err="tool: unknown option '--fast'\n")
    late = ("tool --fast x", unknown, run(1, "# heading\n", "the column x is missing\n"))
    lost = ("tool --fast y", run(1, "usage\n", unknown.effects["stderr"]), run(1, err="the column y is missing\n"))
    assert asked([late, lost, ("tool --fast", unknown, run(0, "1\n"))])[1] == [[0, 1, 2], [1]]


def test_crashes_come_first_and_no_two_findings_have_one_headline():
    refused = [(f"tool {n}", run(0), run(1, err="not today\n")) for n in range(4)]
    found, cells = asked(
        [*refused, ("tool a", run(0, "1\n"), run("SIGSEGV")), ("tool b", run(0, "2\n"), run("SIGSEGV"))]
    )
    assert cells == [[4], [5], [0, 1, 2, 3]]
    assert found[1].summary == "exit code 0 -> SIGSEGV, as for tool b"


def test_a_headline_names_the_index_where_all_its_cells_have_the_same():
    def pair(*changed):
        old, new = ([{"on": n in flipped} for n in range(3)] for flipped in ((), changed))
        return Capture(200, body={"json": old}), Capture(200, body={"json": new})

    assert findings(pair(1), pair(1)) == [("/1/on: false -> true", 2)]
    assert findings(pair(1), pair(2)) == [("/*/on: false -> true", 2)]


def test_marks_of_any_length_under_an_error_are_one_finding():
    cases = [(f"tool {n}", run(1, err="bad\n"), run(1, err=f"bad\n{' ' * n}{'^' * n}\n")) for n in (2, 5)]
    assert asked(cases)[1] == [[0, 1]]


def test_a_rare_change_beside_a_common_one_comes_first():
    pairs = [(document(qty=1), document(qty=2 if n == 5 else 1, unit="m")) for n in range(20)]
    assert findings(*pairs) == [("/qty: 1 -> 2", 1), ('/unit was added: "m"', 20)]


def test_a_change_of_type_is_one_finding_however_few_the_values():
    pairs = [(document(ok=n % 2 == 1), document(ok=n % 2)) for n in range(20)]
    assert findings(*pairs) == [("/ok is now a number, with the same value", 20)]


def test_a_wrong_value_stands_out_though_each_cell_is_rearranged_over_several_lines():
    def pair(n):
        names = [NAMES[(n + step * (1 + n // 9)) % 9] for step in range(2 + n % 2)]
        listed = ",\n".join(f'  "{name}"' for name in names)
        return f'"to": [\n{listed}\n]\n', f'"to": "{" ".join([*names[:-1], "zed"] if n == 4 else names)}"\n'

    first = group(judged(map(pair, range(18))))[0]
    assert (list(first.cells), first.is_exception) == (["c|4"], True) and '"zed" is new' in first.summary


def test_cells_that_agree_only_because_they_have_the_same_values_make_no_pattern():
    cases = [(f"tool bin {n}", "-3\n0\n", "-6\n-3\n") for n in range(6)] + [("tool bin", "0\n1\n", "-100\n7\n")]
    assert not any("but here" in each.summary for each in asked(cases)[0])


def test_a_headline_says_what_is_now_done_to_a_file():
    def doing(**changes):
        return Capture(0, effects={"files": {name: {"change": each, "type": "file"} for name, each in changes.items()}})

    assert findings((doing(a="deleted"), doing(b="deleted")), (doing(), doing(b="created"))) == [
        ("file a is no longer deleted; file b is now deleted", 1),
        ("file b is now created", 1),
    ]


def test_an_html_entity_is_one_word_and_holds_no_number():
    [(summary, _)] = findings(*((f"it&#x27;s {name}\n", f"it&#39;s {name}\n") for name in ("ann", "bob")))
    assert summary == 'body: "&#x27;" -> "&#39;"'
