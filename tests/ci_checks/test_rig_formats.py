import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.ci_checks.rigs.formats import Unreadable, guess_format, read_junit, read_tap, read_tsv

JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuites tests="7"><testsuite name="outer"><testsuite name="s" tests="7" failures="1" errors="1">
  <testcase classname="c" name="passes"><system-out>ok</system-out></testcase>
  <testcase name="fails"><failure message="1 != 2">trace</failure></testcase>
  <testcase name="breaks"><skipped/><error>no
     fixture</error></testcase>
  <testcase name="skips"><skipped message="Linux only"/></testcase>
  <testcase name="cannot"><skipped message="missing-dependency: no qemu"/></testcase>
  <testcase name="disabled" status="notrun"/>
  <testcase name="flagged" status="fail"/>
</testsuite></testsuite></testsuites>"""
TAP = """TAP version 14
ok 1 - passes \\# SKIP
not ok 2 - fails
  ---
  message: '1 != 2'
  output: |
    ok 9 - no test
  ...
ok 3 skips # skip Linux only
not ok 4 # TODO not written
okay, this is noise
# Subtest: outer
    not ok 1 - inner
    # wrong sum
    1..1
ok 5 - outer
not ok 6 - lies # SKIP really
1..6
"""


def test_junit():
    assert read_junit(JUNIT)[:2] == (
        [
            ("c::passes", "PASS", ""),
            ("s::fails", "FAIL", "1 != 2"),
            ("s::breaks", "FAIL", "no fixture"),
            ("s::skips", "SKIP", "Linux only"),
            ("s::cannot", "INCOMPLETE", "missing-dependency: no qemu"),
            ("s::disabled", "SKIP", ""),
            ("s::flagged", "FAIL", ""),
        ],
        [],
    )


def test_an_expected_failure_is_its_own_reason():
    case = '<testsuite><testcase name="a"><skipped type="pytest.xfail" message=""/></testcase></testsuite>'
    assert read_junit(case).rows == [("a", "SKIP", "expected to fail")]


def test_a_group_of_skipped_subtests_is_no_pass():
    assert read_tap("    ok 1 - a # SKIP slow\n    1..1\nok 1 - group\n1..1").rows == [("group > a", "SKIP", "slow")]


def test_tap():
    assert read_tap(TAP)[:2] == (
        [
            ("passes # SKIP", "PASS", ""),
            ("fails", "FAIL", "1 != 2"),
            ("skips", "SKIP", "Linux only"),
            ("4", "SKIP", "TODO not written"),
            ("outer > inner", "FAIL", "wrong sum"),
            ("lies", "FAIL", ""),
        ],
        [],
    )
    assert read_tap("1..0 # SKIP no database\n") == ([], [], "no database")


@pytest.mark.parametrize(
    "text",
    [
        "s\ta\tPASS\ns\tb\tINCOMPLETE\tno-rig\tnone here\n",
        '"name"\t"verdict"\t"reason"\n"s::a"\t"PASS"\t""\n"s::b"\t"SKIP"\t"no-rig: none here"\n',
        "# results\n\ns::a\tok\r\ns::b\tskip\tno-rig: none here",
        "Verdict\tSuite\tms\tCheck\tReason\npassed\ts\t3\ta\nunrunnable\ts\t0\tb\tno-rig: none here\n",
    ],
)
def test_tsv(text):
    assert read_tsv(text).rows == [("s::a", "PASS", ""), ("s::b", "INCOMPLETE", "no-rig: none here")]


@pytest.mark.parametrize("text", ["a\tFAIL\tok", "#1\tFAIL", "s\tskip\tFAIL", "name\tFAIL\tstatus", "s\terror\tFAIL"])
def test_no_word_in_a_failing_row_hides_it(text):
    assert [row.verdict for row in read_tsv(text).rows] == ["FAIL"]


@pytest.mark.parametrize(
    ("read", "text", "problem"),
    [
        (read_junit, '<testsuite tests="2"><testcase name="a"/></testsuite>', "registered 2 tests and lists 1"),
        (read_junit, '<testsuite errors="1"><testcase name="a"/></testsuite>', "counts failures or errors"),
        (read_junit, '<testsuite><error message="boom"/><testcase name="a"/></testsuite>', "outside any test: boom"),
        (read_tap, "1..2\nok\n", "registered 2 tests and reported 1"),
        (read_tap, "ok 1\n", "0 plans"),
        (read_tap, "1..2\nok 1\nok 1\n", "each once"),
        (read_tap, "1..1\nok 1\nBail out! no disk\n", "bailed out: no disk"),
        (read_tap, "1..1\n    1..2\n    ok 1\nok 1 - a\n", 'in "a": it registered 2'),
    ],
)
def test_results_that_do_not_add_up(read, text, problem):
    (found,) = read(text).problems
    assert problem in found


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_junit, JUNIT[:300], "not valid XML"),
        (read_junit, "<html/>", "its root is <html>"),
        (read_tsv, "a\tPASS\nb,PASS", "line 2 needs"),
        (read_tsv, "a\tINCOMPLETE\tlazy", '"lazy" is not a reason'),
    ],
)
def test_unreadable_results(read, text, message):
    with pytest.raises(Unreadable, match=message):
        read(text)


def test_formats_are_told_apart():
    assert [guess_format("out", text) for text in (JUNIT, TAP, "ok\tPASS")] == ["junit", "tap", "tsv"]


@given(st.integers(0, TAP.rindex("1..6") + 3))
def test_tap_that_is_cut_short_never_adds_up(length):
    assert read_tap(TAP[:length]).problems


@pytest.mark.parametrize(("written", "reason"), [("|", ""), (">-", ""), ("'a b' \r", "a b")])
def test_the_sign_of_a_yaml_block_is_no_message(written, reason):
    assert read_tap(f"not ok 1 - a\n  ---\n  message: {written}\n  ...\n1..1").rows == [("a", "FAIL", reason)]
