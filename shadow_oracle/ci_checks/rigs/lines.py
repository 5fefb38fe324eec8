"""Rows from a suite that prints `PASS name` and `FAIL name` among its other talk. No I/O.

Nothing in such a line says where the name ends and the message begins: `FAIL parse: dates: got 3` may be the check
`parse` or the check `parse: dates`. A row must keep its name when it goes red, so the names that passed at the baseline
decide, and the punctuation is only a guess for a row that is new.
"""

import re
from collections.abc import Collection

from shadow_oracle.ci_checks.rigs.formats import (
    FAIL,
    PASS,
    Results,
    Row,
    Unreadable,
    reason_for_not_running,
    row_of,
    skipped,
)

_LINE = re.compile(r"\s*\[?(PASS|FAIL|SKIP|UNRUN|INCOMPLETE)(?:P?ED)?\]?(?::\s*|\s+|$)(.*)")
_OTHER_FAILURE = re.compile(r"(?m)^[ \t]*(?:not ok\b|\[?FAIL(?:ED)?\]?:?[ \t]*$)|\tFAIL(?:\t|$)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_NAME_ENDS = re.compile(r": | \(| # | - ")
_LONGEST_NAME = 1000


def read_lines(text: str, known_names: Collection[str] = ()) -> Results:
    results = Results([], [])
    text = _COLOUR.sub("", text)
    for number, line in enumerate(text.split("\n"), 1):
        if (found := _LINE.match(line)) is None or not (rest := found[2].strip()):
            continue
        if (word := found[1]) == PASS:
            results.rows.append(Row(rest, PASS))
        elif word in (FAIL, "SKIP"):
            name, message = _name_and_message(rest, known_names)
            results.rows.append(row_of(name, FAIL, message) if word == FAIL else skipped(name, message))
        else:
            results.rows.append(_not_run(rest, number))
    # The suite's own verdict, or a failure in another format, is no row, but must not pass for talk.
    if all(row.verdict != FAIL for row in results.rows) and (failure := _OTHER_FAILURE.search(text)):
        number = text.count("\n", 0, failure.end()) + 1
        results.problems.append(f"line {number} tells of a failure, and no row has failed")
    return results


def _name_and_message(text: str, known_names: Collection[str]) -> tuple[str, str]:
    if text in known_names:
        return text, ""
    ends = list(_NAME_ENDS.finditer(text, 1, _LONGEST_NAME))
    known = [end for end in ends if text[: end.start()] in known_names]
    if not ends:
        return text, ""
    end = known[-1] if known else ends[0]
    message = text[end.end() :]
    return text[: end.start()], message.removesuffix(")") if end[0] == " (" else message


def _not_run(text: str, number: int) -> Row:
    """`name: REASON: detail`. The name ends before the first word that is a reason."""
    for end in _NAME_ENDS.finditer(text, 1, _LONGEST_NAME):
        if reason := reason_for_not_running(text[end.end() :]):
            return skipped(text[: end.start()], reason)
    raise Unreadable(f"line {number} needs a reason for not running, as in `UNRUN name: missing-dependency`")
