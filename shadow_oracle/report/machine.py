"""`report.json`, which `show`, `accept` and `review` read back, and `results.tsv`."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from shadow_oracle.model import exactjson, limits, tsv
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json, dumps, quote
from shadow_oracle.model.invocation import Invocation
from shadow_oracle.model.verdict import (
    CellResult,
    Difference,
    Example,
    Group,
    Part,
    Report,
    Side,
    Totals,
    Verdict,
    as_shown,
)
from shadow_oracle.report import cost
from shadow_oracle.report.selecting import batches
from shadow_oracle.report.wording import place, selection_notice, warnings

FORMAT = 1
_PASSED = '"verdict":"PASS","classes":[],"reason":null,"entries":[],"differences":[]'
_TRAITS_IN_NOTES = {"bytes differ": "bytes", "from character": "excerpt", "it is owed, and has left": "retired"}
_PLAIN_FIELDS = ("entries", "stale", "extra", "unused_rules", "evidence", "problems", "warnings", "command")


def report_json(report: Report) -> Iterator[str]:
    head = {
        "format": FORMAT,
        "verdict": report.verdict,
        "selection": report.selection,
        "totals": {**report.totals.as_json(), "refused": len(report.hollow)},
        "golden": report.golden and report.golden._asdict(),
        "candidate": report.candidate._asdict(),
        "same_binary": report.same_binary,
        **{name: getattr(report, name) for name in _PLAIN_FIELDS},
        "warnings": list(warnings(report)),
        "hollow": report.hollow,
        **({"cost": cost.as_json(report.costs)} if report.costs else {}),
    }
    if report.coverage is not None and report.coverage.changed is not None:
        head["unreached"] = [{"path": path, "lines": lines} for path, lines in report.coverage.unreached.items()]
        head["unmeasured"] = report.coverage.unmeasured
        head["not_code"] = report.coverage.not_code
        head["uncounted"] = [{"path": path, "lines": lines} for path, lines in report.coverage.uncounted.items()]
    yield "{\n" + "".join(f'  "{name}": {dumps(value)},\n' for name, value in head.items())
    yield '  "groups": [' + ",".join(f"\n    {_group(group)}" for group in report.groups) + '\n  ],\n  "cells": ['
    for number, (passed, batch) in enumerate(batches(report)):
        lines = [f'{{"id":{quote(r.id)},{_passed(r.applied)}' for r in batch] if passed else map(_cell, batch)
        yield f"{',' if number else ''}\n    " + ",\n    ".join(lines)
    yield "\n  ]\n}\n"


@lru_cache(maxsize=256)
def _passed(applied: tuple[str, ...]) -> str:
    return f'{_PASSED},"applied":{dumps(applied)}}}' if applied else _PASSED + "}"


def _group(found: Group) -> str:
    examples = [{"cell": each.cell, "differences": list(map(_difference, each.differences))} for each in found.examples]
    fields = {**found._asdict(), "examples": examples}
    return dumps({"id": found.id, "cells": found.cells, "class": fields.pop("class_"), **fields})


def _cell(result: CellResult) -> str:
    differences = list(map(_difference, result.differences))
    return dumps({**result._asdict(), "differences": differences, "input": result.input._asdict()})


def _difference(difference: Difference) -> dict[str, Json]:
    fields = {"class": difference.class_, **difference._asdict()}
    del fields["class_"], fields["parts"], fields["screens"]
    parts = [{name: value for name, value in part._asdict().items() if name != "pictures"} for part in difference.parts]
    return {**fields, "parts": parts} if parts else fields


def results_tsv(report: Report) -> Iterator[str]:
    if notice := selection_notice(report):
        yield f"# {notice}\n"
    for passed, batch in batches(report):
        # A spreadsheet would run an id that begins like a formula.
        ids = ["'" + r.id if r.id[0] in "=+-@#\"'" else r.id for r in batch]
        if passed and tsv.escape(joined := "".join(ids)) == joined:
            yield "\tPASS\t\t\n".join([*ids, ""])
            continue
        for cell_id, result in zip(ids, batch, strict=True):
            yield tsv.row((cell_id, result.verdict, result.reason or "", ",".join(result.classes)))


def load_report(folder: str) -> Report:
    path = folder if os.path.isfile(folder) else os.path.join(folder, "report.json")
    try:
        with open(path, encoding="utf-8-sig") as file:
            stored = exactjson.decoder().decode(file.read())
        if stored["format"] != FORMAT:
            raise ShadowError(f"{path} is in format {stored['format']}, and this version reads {FORMAT}; upgrade")
        return _report(stored)
    except (FileNotFoundError, NotADirectoryError):
        raise ShadowError(
            f"there is no report in {folder}; run `shadow replay` first, or name one with --report"
        ) from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as problem:
        raise ShadowError(f"{path} is not a report ({problem!r}); run `shadow replay` again") from None


def _report(stored: Json) -> Report:
    def tupled(fields: dict[str, Json]) -> dict[str, Json]:
        return {name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()}

    def difference(fields: dict[str, Json]) -> Difference:
        parts = tuple(Part(**part) for part in fields.pop("parts", ()))
        return Difference(fields.pop("class"), **fields, parts=parts)

    def example(fields: dict[str, Json]) -> Example:
        return Example(fields["cell"], tuple(map(difference, fields["differences"])))

    def cell(fields: dict[str, Json]) -> CellResult:
        fields = _as_written_today(fields)
        if given := fields.get("input"):
            parts = tuple((label, text) for label, text in given["parts"])
            fields["input"] = Invocation(given["line"], given["kind"], parts, tuple(given.get("steps", ())))
        fields["differences"] = list(map(difference, fields["differences"]))
        return CellResult(**tupled({**fields, "verdict": Verdict(fields["verdict"])}))

    def group(fields: dict[str, Json]) -> Group:
        examples = tuple(map(example, fields.get("examples", ())))
        flags = {name: fields[name] for name in ("is_exception", "is_wording", "variants") if name in fields}
        members = tupled(fields["members"])
        return Group(fields["summary"], fields["class"], fields["weight"], members, examples=examples, **flags)

    report = Report(
        Verdict(stored["verdict"]),
        Totals(*(stored["totals"][name] for name in Totals(*[0] * 6).as_json())),
        tuple(map(cell, stored["cells"])),
        stored["golden"] and Side(**stored["golden"]),
        Side(**stored["candidate"]),
        tuple(map(group, stored["groups"])),
        stored["selection"],
        **tupled({name: stored[name] for name in _PLAIN_FIELDS}),
        costs=cost.from_json(stored.get("cost", [])),
        same_binary=stored["same_binary"],
        hollow=tuple(stored.get("hollow", ())),
    )
    derived = set(warnings(report._replace(warnings=())))  # these follow from its other keys, and would come twice
    report = report._replace(warnings=tuple(each for each in report.warnings if each not in derived))
    _check_shape(report)
    _check_sums(report)
    return report


def _as_written_today(cell: dict[str, Json]) -> dict[str, Json]:
    """Version 0.1 said these things only in its notes."""
    if "entries_off" in cell or not cell["differences"]:
        return cell
    for difference in cell["differences"]:
        traits = (trait for words, trait in _TRAITS_IN_NOTES.items() if difference["note"].startswith(words))
        difference["trait"] = next(traits, "")
    off = [found[1] for note in cell.get("notes", ()) if (found := re.match(r'entry "(.*?)" is off: ', note))]
    return {**cell, "entries_off": off}


def _check_shape(report: Report) -> None:
    from shadow_oracle.report.shapes import checker

    if not checker(Report)(report) or not all(result.id for result in report.cells):
        raise ValueError("a value has the wrong type")
    lists = [result.differences for result in report.cells]
    lists += [example.differences for group in report.groups for example in group.examples]
    differences = [each for listed in lists for each in (*listed, *as_shown(listed))]
    sides = [side.meta for side in (report.golden, report.candidate) if side]
    free = [*sides, report.selection, *report.entries, *(value for each in differences for value in each[2:4])]
    if exactjson.depth(free) > limits.NESTING + 60:
        raise ValueError("a value is nested too deeply")
    for difference in differences:
        place(difference)  # refuses a path that is no pointer
    for entry in report.entries:
        texts = [entry["id"], entry["kind"], entry["rationale"], entry.get("by") or "", entry.get("changelog") or ""]
        if type(entry["cells"]) is not list or not all(type(text) is str for text in texts):
            raise ValueError("an entry has the wrong shape")
    if report.selection and not report.selection.keys() >= {"selected", "corpus"}:
        raise ValueError("its selection has no counts")


def _check_sums(report: Report) -> None:
    counts = Counter(result.verdict for result in report.cells)
    failing = {result.id for result in report.cells if result.verdict is Verdict.FAIL}
    grouped = {cell_id for group in report.groups for cell_id in group.members}
    if (
        report.totals != (len({result.id for result in report.cells}), *(counts[verdict] for verdict in Verdict))
        or report.totals.registered != len(report.cells)
        or report.verdict not in (Verdict.PASS, Verdict.FAIL, Verdict.INCOMPLETE)
        or failing != grouped
        or not all(group.members for group in report.groups)
        or not all(example.cell in group.members for group in report.groups for example in group.examples)
    ):
        raise ValueError("its verdict, cells, totals and groups disagree")
