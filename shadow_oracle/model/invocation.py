"""What a cell gives the program, in the form in which a person would type it.

Reports show it beside each finding, and grouping uses its words to tell an echo of the input from the program's own
text. It is made from the cell as it was written, so a placeholder or a secret's variable is never filled in. The keys
that drivers share are shown as a command or a request, and any other block is shown as JSON.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from typing import NamedTuple

from shadow_oracle.model.cell import Cell
from shadow_oracle.model.exactjson import Json, dumps, exact
from shadow_oracle.model.placeholders import shell_word

_MOST_CHARACTERS = 1000  # of one part
_MOST_PARTS = 20
_STEP_CHARACTERS = 200


class Invocation(NamedTuple):
    line: str  # the command line, or the request's method and path
    kind: str = ""  # "command", "request", or empty for any other block
    parts: tuple[tuple[str, ...], ...] = ()  # a label and a text for stdin, the body, each header, file and step
    steps: tuple[str, ...] = ()  # of a flow: what each response answers, in their order

    def label(self, class_: str) -> str:
        """What a class of difference is commonly called, for this kind of cell."""
        return (_COMMAND_LABELS if self.kind == "command" else _LABELS).get(class_) or class_.removeprefix("effects.")


UNKNOWN = Invocation("")
Invocations = Callable[[str], Invocation]  # by cell id

_LABELS = {"effects.script": "effects", "norm.rules": "rules", "ws": "frames"}
_COMMAND_LABELS = {**_LABELS, "status": "exit code", "body": "stdout"}


def no_invocations(cell_id: str) -> Invocation:
    return UNKNOWN


def _no_content(path: str) -> None:
    return None


class Sources(NamedTuple):
    """What the data directory adds to a cell's own text."""

    data: str = ""
    scrub: Callable[[str], str] = str  # takes secrets out of a text
    content: Callable[[str], str | None] = _no_content  # of a file in the data directory, if it is fit to show


_NO_SOURCES = Sources()


def invocations(cells: Iterable[Cell], program: str, sources: Sources = _NO_SOURCES) -> Invocations:
    """Each is made when it is first asked for, since most cells pass and are never shown."""
    by_id = cache(lambda: {cell.id: cell for cell in cells})

    @cache
    def of(cell_id: str) -> Invocation:
        return invocation(by_id()[cell_id], program, sources) if cell_id in by_id() else UNKNOWN

    return of


def invocation(cell: Cell, program: str, sources: Sources = _NO_SOURCES) -> Invocation:
    """`program` is the name to show for the binary."""
    block, scrub = cell.definition.get(cell.driver.name), sources.scrub
    block = _with_sent_files(block, sources) if isinstance(block, Mapping) else {"": block}
    kind, line, parts = _described(block, cell, program)
    steps = tuple(
        f"{label}: {scrub(text)[:_STEP_CHARACTERS]}"
        for label, text in parts
        if label.startswith("step ") and not text.startswith('{"restart":')
    )
    for staged in cell.files:
        if staged.text is not None:
            parts.append((f"file {staged.path}", staged.text))
        elif staged.source:  # only named, since it may be a key or a configuration that is kept out of git
            parts.append((f"file {staged.path}", f"(from {staged.source.removeprefix(f'{sources.data}/')})"))
        else:
            parts.append((f"file {staged.path}", "(bytes or a link)"))
    if len(parts) > _MOST_PARTS:
        parts[_MOST_PARTS:] = [("and", f"{len(parts) - _MOST_PARTS} more")]
    shown = tuple((label, _clipped(scrub(text))) for label, text in parts)
    return Invocation(_clipped(scrub(line)), kind, shown, steps)


def _with_sent_files(block: Mapping[str, Json], sources: Sources) -> Mapping[str, Json]:
    """Stdin or a body that comes from a file is shown as if the cell had spelled it out."""
    sent = {key: block[key].get("from") for key in ("stdin", "body") if isinstance(block.get(key), Mapping)}
    return {**block, **{key: text for key, path in sent.items() if path and (text := sources.content(str(path)))}}


def _described(block: Mapping[str, Json], cell: Cell, program: str) -> tuple[str, str, list[tuple[str, str]]]:
    asks_a_service = cell.driver.needs_service and not cell.driver.only_boots
    if asks_a_service and isinstance(steps := block.get("steps"), list) and steps:
        parts = [(f"step {number}", _step(step)) for number, step in enumerate(steps, 1)]
        return "request", _in_turn(map(_request_line, steps)), parts
    if asks_a_service and "path" in block:
        return "request", _request_line(block), list(_parts(block, ("method", "path")))
    if asks_a_service and isinstance(script := block.get("script"), list):
        return "", f"{cell.driver.name}: {_script(script)}", list(_parts(block, ("script",)))
    is_typed_to = isinstance(block.get("script"), list)
    if not asks_a_service and (
        is_typed_to or block.keys() & {"args", "run"} or block.keys() <= {"stdin", "env", "cwd"}
    ):
        typed = program if " " in program else shell_word(program)  # a side may be a command line
        if isinstance(run := block.get("run"), str):
            line = run.replace("{{bin}}", typed).strip()
        else:
            line = " ".join([typed, *(shell_word(str(word)) for word in block.get("args") or ())])
        return "command", line, list(_parts(block, ("args", "run")))
    return "", f"{cell.driver.name}: {_text(block.get('', block))}", []


def _in_turn(lines: Iterable[str]) -> str:
    return ", then ".join(f"{line} (repeated)" if len(list(alike)) > 1 else line for line, alike in groupby(lines))


def _request_line(request: Json) -> str:
    if not isinstance(request, Mapping) or "path" not in request:
        return _text(request)
    return f"{request.get('method', 'GET')} {request['path']}"


def _step(step: Json) -> str:
    if not isinstance(step, Mapping) or "path" not in step:
        return _text(step)
    return " ".join([_request_line(step), *(_text(step[key]) for key in ("json", "body") if key in step)])


def _script(steps: list[Json]) -> str:
    """A conversation's steps, each a map with one key."""
    if not all(isinstance(step, Mapping) for step in steps):
        return _text(steps)
    said = ((key, value) for step in steps for key, value in step.items())
    return ", ".join(key if value in (True, {}) else f"{key} {_text([value])[1:-1]}" for key, value in said)


def _parts(block: Mapping[str, Json], left_out: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """What is sent comes first, since a report with little room shows only the first part."""
    for key in sorted(block, key=lambda key: key not in ("stdin", "json", "body", "script")):
        value = block[key]
        if key in left_out or value is None or value == "":
            continue
        if key == "env" and isinstance(value, Mapping):
            yield key, " ".join(f"{name}={shell_word(str(text))}" for name, text in value.items())
        elif key == "headers" and isinstance(value, list):
            yield from (("header", ": ".join(map(str, pair))) for pair in value)
        elif key == "script" and isinstance(value, list):
            yield key, _script(value)
        elif key in ("pre", "post") and isinstance(value, list):
            yield from (("before" if key == "pre" else "after", _step(step)) for step in value)
        elif key != "json" and isinstance(value, Mapping) and "from" in value:
            yield key, f"(from {value['from']})"
        else:
            yield ("body", dumps(exact(value))) if key == "json" else (key, _text(value))


def _text(value: Json) -> str:
    if isinstance(value, str):
        return str(value)
    try:
        return dumps(exact(value))
    except (TypeError, ValueError):  # a driver's own schema may read a block into any Python value
        return repr(value)


def _clipped(text: str) -> str:
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}… ({len(text)} characters in all)"
