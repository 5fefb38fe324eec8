"""What the candidate gave in some cells, so that the page can show a passing cell, and the rest of a failing one."""

from shadow_oracle.gate import reported
from shadow_oracle.model import exactjson, limits
from shadow_oracle.model.capture import Capture, unwrap
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.verdict import Report, Verdict
from shadow_oracle.report.selecting import Outputs, notable

_MOST_NOT_PASSED = 300
_MOST_BYTES = 64 << 10  # of one capture
_MOST_CHARACTERS = 1500  # of one class


def outputs(report: Report, folder: str) -> Outputs:
    if (recording := reported.recording_path(report.candidate, "candidate", folder)) is None:
        return {}
    passed = [result for result in report.cells if result.verdict is Verdict.PASS][: limits.DESCRIBED_PASSES]
    ids = [result.id for result in (*notable(report, _MOST_NOT_PASSED), *passed)]
    captures = ((cell_id, reported.small_capture(recording, "cells", cell_id, _MOST_BYTES)) for cell_id in ids)
    return {cell_id: by_class(capture) for cell_id, capture in captures if capture is not None}


def by_class(capture: Capture) -> dict[str, str]:
    return {name: _text(name, value) for name, value in capture.classes().items() if value not in (None, "", {}, [])}


def _text(name: str, value: Json) -> str:
    if name == "headers":
        value = "".join(f"{header}: {text}\n" for header, text in value.items())
    content = unwrap(value)[1] if name == "body" else value
    text = content if isinstance(content, str) else exactjson.dumps(content)
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}… ({len(text)} characters in all)"
