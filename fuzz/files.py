"""Targets that read files. Each puts its input in a scratch folder, beside good files of the other kinds."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest import mock
from xml.etree import ElementTree

from shadow_oracle.config.product import load_product
from shadow_oracle.gate.judging import JudgeOptions, diff
from shadow_oracle.importers.busbar import directory
from shadow_oracle.importers.har import read_har
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.register import Register
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.report import github, terminal, wording
from shadow_oracle.report.junit import junit_xml
from shadow_oracle.report.machine import load_report, report_json, results_tsv
from shadow_oracle.report.markdown import report_markdown
from shadow_oracle.report.page import report_html
from shadow_oracle.search import journal
from shadow_oracle.store.opening import open_recording

SEEDS = Path(__file__).parent / "seeds"


@contextmanager
def _replaced(scratch: Path, name: str, data: bytes) -> Iterator[Path]:
    """Gives a copy of the seeds in which the file `name` holds `data`. Refusing it is no finding."""
    top = scratch / "seeds"
    if not top.exists():
        shutil.copytree(SEEDS, top)
    (top / name).parent.mkdir(exist_ok=True)
    (top / name).write_bytes(data)
    try:
        with suppress(ShadowError):
            yield top
    finally:
        if (SEEDS / name).exists():
            shutil.copyfile(SEEDS / name, top / name)
        else:
            (top / name).unlink()


def data_file(name: str, scratch: Path, data: bytes) -> None:
    # A fuzzed `expected` may name any folder, and none is to be walked.
    with _replaced(scratch, name, data) as top, mock.patch("shadow_drivers.corpus.files_in", lambda _: ["a.txt"]):
        load_product(str(top / Path(name).parts[0]), str(top))


def _render(report: Report) -> None:
    ElementTree.fromstring("".join(junit_xml(report)).encode())
    list(results_tsv(report)), list(report_markdown(report)), list(report_html(report, {}))
    list(terminal.report_lines(report)), list(github.annotations(report))
    for result in report.cells:
        list(terminal.cell_lines(result, whole=True)), wording.rerun(report, result.id)


def recording_file(name: str, scratch: Path, data: bytes) -> None:
    """The damaged recording is judged as each side in turn, against one that differs from it in every cell."""
    with _replaced(scratch, name, data) as top:
        folder = Path(name).parts[0]
        damaged, other = (open_recording(str(top / each)) for each in (folder, f"{folder}-changed"))
        for sides in ((damaged, other), (other, damaged)):
            with suppress(ShadowError):
                report = diff(*sides, Register(), JudgeOptions(allow_skew=True))
                assert report.verdict is not Verdict.PASS, "damage made two different recordings pass"
                _render(report)
                (scratch / "report.json").write_text("".join(report_json(report)), "utf-8", "backslashreplace")
                try:
                    load_report(str(scratch))
                except ShadowError as problem:
                    raise AssertionError("a report cannot be read back") from problem


def report_file(scratch: Path, data: bytes) -> None:
    with _replaced(scratch, "report.json", data) as top:
        _render(load_report(str(top)))


def har_file(scratch: Path, data: bytes) -> None:
    with _replaced(scratch, "requests.har", data) as top:
        for request in read_har(str(top / "requests.har"), None)[0]:
            texts = [*request[:3], *(text for pair in request.headers for text in pair), request.body or ""]
            assert all(isinstance(text, str) for text in texts)


def busbar_file(name: str, scratch: Path, data: bytes) -> None:
    with _replaced(scratch, name, data) as top, mock.patch.object(directory, "_write"):
        directory.import_directory(str(top / "old-cells"), str(scratch / "oracle"), str(top))


def journal_file(scratch: Path, data: bytes) -> None:
    with _replaced(scratch, "journal.json", data) as top:
        journal.load(str(top / "journal.json")).as_json()
