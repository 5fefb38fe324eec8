"""The files of a report directory."""

import os
from contextlib import suppress

from shadow_oracle.model.verdict import Report
from shadow_oracle.report.coverage import lcov
from shadow_oracle.report.junit import junit_xml
from shadow_oracle.report.machine import report_json, results_tsv
from shadow_oracle.report.markdown import report_markdown
from shadow_oracle.report.page import report_html
from shadow_oracle.report.selecting import Masks, Outputs

DEFAULT_DIRECTORY = os.path.join(".shadow", "last")
# report.json is written last and removed first: where it is, the others are too.
NAMES = ("results.tsv", "junit.xml", "report.md", "report.html", "report.json")
_OCCASIONAL_NAMES = ("lcov.info", "bisect.json", "bisect.md")


def report_flag(folder: str) -> tuple[str, ...]:
    """What `show`, `accept` and `review` need to find a report."""
    return () if folder == DEFAULT_DIRECTORY else ("--report", folder)


def clear(folder: str) -> None:
    """Done before anything else, so that a run that ends in an error cannot leave an earlier green behind."""
    for name in (*reversed(NAMES), *_OCCASIONAL_NAMES):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.unlink(os.path.join(folder, name))


def write(report: Report, folder: str, masks: Masks | None = None, outputs: Outputs | None = None) -> None:
    """For the page to show: `masks` is what the rules took out of some cells, and `outputs` what some cells printed."""
    html = report_html(report, masks or {}, report_flag(folder), outputs)
    contents = (results_tsv(report), junit_xml(report), report_markdown(report), html, report_json(report))
    measured = [("lcov.info", lcov(report.coverage))] if report.coverage else []
    for name, pieces in (*measured, *zip(NAMES, contents, strict=True)):
        partial = os.path.join(folder, f".{name}.partial")
        with open(partial, "w", encoding="utf-8", errors="backslashreplace", newline="\n") as file:
            file.writelines(pieces)
        os.replace(partial, os.path.join(folder, name))
