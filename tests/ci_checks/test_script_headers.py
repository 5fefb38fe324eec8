import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.ci_checks.headers import Floor, HeaderError, Status, parse_floor, parse_status, script_text

REASON = "needs a board that CI does not have"


@pytest.mark.parametrize(
    ("header", "status"),
    [
        ("wired", Status("wired")),
        ("wired — in the nightly job", Status("wired", None, "in the nightly job")),
        *((f"manual (hardware){dash}{REASON}", Status("manual", "hardware", REASON)) for dash in (" — ", " - ", ": ")),
        (f"manual(red-first) -- {REASON}", Status("manual", "red-first", REASON)),
        (f"unwired: {REASON}", Status("unwired", None, REASON)),
    ],
)
def test_statuses(header, status):
    assert parse_status(f"import os\n\n# ci-status: {header}\n# more\n") == status


@pytest.mark.parametrize(
    ("header", "floor"),
    [
        ("emulations >= 75", Floor("emulations", 75)),
        ("wasmtime>=8 (two per export)", Floor("wasmtime", 8)),
        ("compiles >= 2. Both legs.", Floor("compiles", 2)),
        ("emulations >= 295,421", Floor("emulations", 295421)),
        (r"stdout /^#846 CHECKS=(\d+)\/75$/ >= 75", Floor("stdout", 75, r"^#846 CHECKS=(\d+)\/75$")),
        (r"stdout /(?:ok|fine) (\d+)/\d+/ >= 3", Floor("stdout", 3, r"(?:ok|fine) (\d+)/\d+")),
        (f"none — {REASON}", Floor("none", reason=REASON)),
    ],
)
def test_floors(header, floor):
    assert parse_floor(f"# ci-checks: {header}") == floor


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("print()", "UNDECLARED"),
        ("\n  # ci-status: wired", "line 2 must be spelled so"),
        ("# ci-status: wired\n# ci-status: wired", "a second"),
        ("# ci-status: wierd", 'did you mean "wired"'),
        ("# ci-status: wired (slow)", "takes no category"),
        (f"# ci-status: unwired (slow) — {REASON}", "takes no category"),
        (f"# ci-status: manual — {REASON}", "needs a category"),
        (f"# ci-status: manual (hardwear) — {REASON}", 'did you mean "hardware"'),
        ("# ci-status: unwired — " + "a" * 19, "real reason"),
        ("# ci-status: unwired\nimport a_module_with_a_long_name", "real reason"),
        *(
            (f"# ci-status: manual (slow) — {reason}", "real reason")
            for reason in ("TODO", "n/a", "x" * 30, "." * 30, "FIXME: write the real reason here")
        ),
    ],
)
def test_bad_statuses(text, message):
    with pytest.raises(HeaderError, match=message):
        parse_status(text)


@pytest.mark.parametrize(
    ("header", "message"),
    [
        *(
            (f"emulations {rest}", "whole number")
            for rest in ("", "== 5", "> 5", ">= -1", ">= 1.5", ">= 1e3", ">= 29 421")
        ),
        ("emulation >= 5", 'did you mean "emulations"'),
        ("stdout /PASS/ >= 1", "exactly one capture group"),
        (r"stdout /(\d+)-(\d+)/ >= 1", "exactly one capture group"),
        ("stdout /(/ >= 1", "not a valid regex"),
        ("none — tbd", "real reason"),
    ],
)
def test_bad_floors(header, message):
    with pytest.raises(HeaderError, match=message):
        parse_floor(f"# ci-checks: {header}")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_a_script_saved_on_windows(project, encoding):
    path = project.write("a.py", f"# ci-status: unwired — {REASON}\r\n".encode(encoding))
    assert parse_status(script_text(str(path))) == Status("unwired", None, REASON)


@given(st.integers(0, 10**15), st.sampled_from(["", " vectors", " — why", " (of 3)", ", at least"]))
def test_a_floor_is_never_read_short(least, tail):
    assert parse_floor(f"# ci-checks: emulations >= {least}{tail}").least == least
