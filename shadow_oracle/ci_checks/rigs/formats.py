"""JUnit XML, TAP and TSV as rows. No I/O.

What a suite says that it registered is held against the rows that it lists.
A skip whose reason starts with one of the closed reasons for not running is INCOMPLETE.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from shadow_oracle.model import limits, tsv
from shadow_oracle.model.errors import REASONS, listing, suggest

FORMATS = ("junit", "tap", "tsv", "lines")
PASS, FAIL, SKIP, INCOMPLETE = VERDICTS = ("PASS", "FAIL", "SKIP", "INCOMPLETE")
GAP = "GAP"  # INCOMPLETE, and waived
_WORDS = {
    **dict.fromkeys(("pass", "passed", "ok", "accepted"), PASS),
    **dict.fromkeys(("fail", "failed", "failure", "not ok", "error"), FAIL),
    **dict.fromkeys(("skip", "skipped", "gap"), SKIP),
    **dict.fromkeys(("incomplete", "unrunnable", "unrun"), INCOMPLETE),
}
_COLUMNS = {
    "suite": "suite",
    **dict.fromkeys(("name", "id", "check", "test"), "name"),
    **dict.fromkeys(("verdict", "status", "result"), "verdict"),
    "reason": "reason",
    "detail": "detail",
}
_REASON_CHARACTERS = 500


class Row(NamedTuple):
    name: str
    verdict: str
    reason: str = ""


class Results(NamedTuple):
    rows: list[Row]
    problems: list[str]  # why the rows are not the whole story
    skipped: str | None = None  # why the whole suite did not run


class Unreadable(ValueError):
    pass


def reason_code(reason: str) -> str:
    return re.split(r"[^\w-]", reason, maxsplit=1)[0]


def reason_for_not_running(reason: str) -> str | None:
    """With its code in our spelling, as `missing-dependency` for `MISSING_DEPENDENCY`; None if it has no code."""
    written = reason_code(reason)
    code = written.lower().replace("_", "-")
    code = "unsupported-platform" if code.startswith("unsupported-") else code
    return code + reason[len(written) :] if code in REASONS else None


def skipped(name: str, reason: str) -> Row:
    return row_of(name, INCOMPLETE if reason_code(reason.strip()) in REASONS else SKIP, reason)


def row_of(name: str, verdict: str, reason: str = "") -> Row:
    return Row(name, verdict, "" if verdict == PASS else " ".join(reason.split())[:_REASON_CHARACTERS])


def guess_format(name: str, text: str) -> str:
    if by_suffix := {"xml": "junit", "tap": "tap", "tsv": "tsv"}.get(name.rpartition(".")[2].lower()):
        return by_suffix
    if text.lstrip().startswith("<"):
        return "junit"
    if re.search(r"(?m)^(TAP version \d|1\.\.\d)", text):
        return "tap"
    if re.search(r"(?m)^\[?(PASS|FAIL|SKIP|UNRUN)\]?:? [^\t\n]+$", text):
        return "lines"
    if re.search(r"(?m)^(not )?ok( |$)", text):
        return "tap"
    return "tsv" if "\t" in text else "lines"


def read_junit(document: str | bytes, check_totals: bool = True) -> Results:
    try:
        root = ElementTree.fromstring(document.lstrip())
    except (ElementTree.ParseError, LookupError, ValueError) as problem:
        raise Unreadable(f"not valid XML: {problem}") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("testsuites", "testsuite"):
        raise Unreadable(f"its root is <{root.tag}>, not <testsuites> or <testsuite>")
    results = Results([], [])
    _read_suite(root, results, check_totals, 0)
    return results


def _read_suite(suite: ElementTree.Element, results: Results, check_totals: bool, depth: int) -> None:
    if depth > limits.NESTING:
        raise Unreadable(f"suites are nested more than {limits.NESTING} deep")
    name, first, problems = suite.get("name", ""), len(results.rows), len(results.problems)
    for child in suite:
        if child.tag in ("testsuite", "testsuites"):
            _read_suite(child, results, check_totals, depth + 1)
        elif child.tag == "testcase":
            results.rows.append(_case(child, name))
        elif child.tag in ("error", "failure"):
            results.problems.append(f'the suite "{name}" broke outside any test: {_message(child)[:200]}')
    if len(results.problems) > problems:  # said already, by the suite inside
        return
    rows = results.rows[first:]
    declared = {key: int(text) for key, text in suite.attrib.items() if re.fullmatch("[0-9]{1,18}", text)}
    if check_totals and declared.get("tests", 0) > len(rows):
        listed = f"{declared['tests']} tests and lists {len(rows)}"
        results.problems.append(f'the suite "{name}" registered {listed} (if it counts subtests: check_totals: false)')
    if (declared.get("failures") or declared.get("errors")) and all(row.verdict != FAIL for row in rows):
        results.problems.append(f'the suite "{name}" counts failures or errors, and lists none')


def _case(case: ElementTree.Element, suite: str) -> Row:
    name, group = case.get("name", ""), case.get("classname") or suite
    name = f"{group}::{name}" if group and group != name else name
    for tag in ("failure", "error"):
        if (failure := case.find(tag)) is not None:
            return row_of(name, FAIL, _message(failure))
    if (skip := case.find("skipped")) is not None:
        return skipped(name, _message(skip) or ("expected to fail" if skip.get("type", "").endswith("xfail") else ""))
    # Some writers give the outcome as an attribute alone.
    stated = {case.get(key, "").lower() for key in ("status", "result")}
    if any(_WORDS.get(word) == FAIL for word in stated):
        return row_of(name, FAIL)
    if stated & {"notrun", "disabled", "suppressed", "skip", "skipped", "pending"}:
        return row_of(name, SKIP)
    return Row(name, PASS)


def _message(element: ElementTree.Element) -> str:
    return (element.get("message") or element.text or "").strip()


_TAP_PLAN = re.compile(r"1\.\.([0-9]{1,18})\s*(?:#\s*(?:skip\w*:?)?(.*))?", re.IGNORECASE)
_TAP_POINT = re.compile(r"(not )?ok(?=\s|$)\s*([0-9]{1,18}\b)?\s*(?:-(?:\s+|$))?(.*)")
_TAP_DIRECTIVE = re.compile(r"(?:^|(?<=\s))#\s*(skip|todo)\w*:?(.*)", re.IGNORECASE)


def read_tap(text: str, depth: int = 0) -> Results:
    """Versions 12 to 14. A subtest's rows are named after the test that sums it up."""
    if depth > limits.NESTING:
        raise Unreadable(f"subtests are nested more than {limits.NESTING} deep")
    results = Results([], [])
    plans: list[re.Match[str]] = []
    numbers: list[int] = []
    indented: list[str] = []
    lines = iter(text.split("\n"))
    for line in lines:
        if line.rstrip() == "  ---":
            _explain_last(results.rows, _tap_message(lines))
        elif line.startswith("    "):
            indented.append(line[4:])
        elif plan := _TAP_PLAN.fullmatch(line.rstrip()):
            plans.append(plan)
        elif point := _TAP_POINT.fullmatch(line.rstrip()):
            numbers.append(int(point[2]) if point[2] else len(numbers) + 1)
            row, before = _tap_row(point, numbers[-1]), len(results.rows)
            if row.verdict in (PASS, FAIL) and any(_TAP_POINT.fullmatch(inner) for inner in indented):
                subtest = read_tap("\n".join(indented), depth + 1)
                results.rows.extend(inner._replace(name=f"{row.name} > {inner.name}") for inner in subtest.rows)
                results.problems.extend(f'in "{row.name}": {problem}' for problem in subtest.problems)
            # A test that only sums up its subtests is no row: it says ok even when all of them were skipped.
            if row.verdict != PASS or len(results.rows) == before:
                results.rows.append(row)
            indented = []
        elif line.lower().startswith("bail out!"):
            results.problems.append(f"it bailed out: {line[9:].strip() or 'with no reason'}")
            return results
        elif line.startswith("#") and not line.startswith("# Subtest"):
            _explain_last(results.rows, line[1:])
    if len(plans) != 1:
        results.problems.append(f"it has {len(plans)} plans (1..N) and needs one; it may have been cut short")
    elif (planned := int(plans[0][1])) != len(numbers):
        results.problems.append(f"it registered {planned} tests and reported {len(numbers)}")
    elif sorted(numbers) != list(range(1, planned + 1)):
        results.problems.append(f"its tests are not numbered 1 to {planned}, each once")
    elif planned == 0 and (why := (plans[0][2] or "").strip()):
        return results._replace(skipped=why)
    return results


def _tap_row(point: re.Match[str], number: int) -> Row:
    directive = _TAP_DIRECTIVE.search(point[3])
    name = point[3][: directive.start()] if directive else point[3]
    name = re.sub(r"\\([\\#])", r"\1", re.sub(r"\s# time=\S+$", "", name).strip()) or str(number)
    if directive and directive[1].lower() == "skip" and not point[1]:
        return skipped(name, directive[2])
    if directive and directive[1].lower() == "todo" and point[1]:
        return row_of(name, SKIP, directive[2].strip() and f"TODO {directive[2]}")
    return row_of(name, FAIL if point[1] else PASS)


def _tap_message(lines: Iterator[str]) -> str:
    """Reads to the end of a YAML block, in which nothing is a test."""
    message = ""
    for line in lines:
        if line.rstrip() == "  ...":
            break
        if found := re.match(r"  (?:message|error):\s*+['\"]?([^|>].*?)['\"]?$", line.rstrip()):
            message = message or found[1]
    return message


def _explain_last(rows: list[Row], reason: str) -> None:
    if rows and rows[-1].verdict == FAIL and not rows[-1].reason:
        rows[-1] = row_of(rows[-1].name, FAIL, reason)


def read_tsv(text: str) -> Results:
    """`[suite] name verdict [reason [detail]]`, or the columns that a header line names."""
    rows, header = [], None
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or (line.startswith("#") and not _has_verdict(line)):
            continue
        fields = [_unquoted(field.strip()) for field in tsv.fields(line)]
        titles = [_COLUMNS.get(field.lower(), "") for field in fields]
        if "name" in titles and "verdict" in titles and not _has_verdict(line):
            header = titles
            continue
        # A name or a reason may itself be a verdict's word. Then the worse of the two is the verdict.
        has_suite = len(fields) > 2 and _gravity(fields[2]) > _gravity(fields[1])
        columns = header or (["suite"] if has_suite else []) + ["name", "verdict", "reason", "detail"]
        values = dict(reversed(list(zip(columns, fields, strict=False))))
        word = values.get("verdict", "")
        if word.lower() not in _WORDS or not values.get("name"):
            raise Unreadable(f"line {number} needs a name and one of {listing(VERDICTS)}, with tabs between them")
        name = "::".join(filter(None, (values.get("suite"), values["name"])))
        verdict, reason = _WORDS[word.lower()], ": ".join(filter(None, (values.get("reason"), values.get("detail"))))
        if verdict == INCOMPLETE:
            code = reason_code(reason)
            if not (reason := reason_for_not_running(reason) or ""):
                raise Unreadable(f'line {number}: "{code}" is not a reason for not running{suggest(code, REASONS)}')
        rows.append(skipped(name, reason) if word.lower() in ("skip", "skipped") else row_of(name, verdict, reason))
    return Results(rows, [])


def _unquoted(field: str) -> str:
    """As a CSV writer quotes it."""
    return field[1:-1].replace('""', '"') if field.startswith('"') and re.fullmatch('"(""|[^"])*"', field) else field


def _gravity(word: str) -> int:
    return (None, PASS, SKIP, INCOMPLETE, FAIL).index(_WORDS.get(word.lower()))


def _has_verdict(line: str) -> bool:
    return any(field.strip().lower() in _WORDS for field in line.split("\t")[1:])
