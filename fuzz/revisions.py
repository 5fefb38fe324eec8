"""Targets for what git and the coverage tools print, and for the sources that they print it about.

No tool is run. A fuzzed report may name any file, and none outside the scratch folder is to be opened.
"""

import difflib
import os
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from coverage import Coverage

from shadow_oracle.builds import changes
from shadow_oracle.gate.history import Graph, State, Trail
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode
from shadow_oracle.observe.coverage import gcov
from shadow_oracle.observe.coverage.golang import Go
from shadow_oracle.observe.coverage.node import Node
from shadow_oracle.observe.coverage.python import Python
from shadow_oracle.observe.coverage.tool import add_counts

_GO_SOURCE = "package main\nfunc main() {\n\tif a {\n\t\tf()\n\t} else if b {\n\t\tg()\n\t}\n}\n"
_MOST_COMMITS, _MOST_LINES = 60, 200
_STATES = (State(), State(frozenset("a")), State(frozenset("ab")), State(frozenset("c"), stops=True), None)


def git_diff(seed: bytes, data: bytes) -> None:
    """The data is a file's new content. However much it looks like a diff, no changed line is lost."""
    old, new = (decode(each).split("\n")[:_MOST_LINES] for each in (seed, data))
    hunks = changes.hunks_of("\n".join(difflib.unified_diff(old, new, n=0, lineterm="")))
    removed, added = ({line for hunk in hunks for line in hunk[side]} for side in (0, 1))
    kept = [line for number, line in enumerate(old, 1) if number not in removed]
    assert kept == [line for number, line in enumerate(new, 1) if number not in added], "a change was missed"


def git_names(data: bytes) -> None:
    """The data is the names of files that were renamed, one to the next."""
    names = [os.fsdecode(name) for name in data.split(b"\0") if name]
    renames = list(pairwise(names))
    printed = "".join(f":100644 100644 {'1' * 40} {'0' * 40} R090\0{old}\0{new}\0" for old, new in renames)
    with mock.patch.object(changes, "git", lambda *_: printed):
        assert [entry[:2] for entry in changes._differing("")] == renames


def history(data: bytes) -> None:
    """Three bytes are a commit: its two parents, and what the cell does there. The search must end."""
    parents: dict[str, list[str]] = {}
    states: dict[str, State | None] = {"0": State()}
    for number, (one, other, state) in enumerate(zip(*[iter(data[: 3 * _MOST_COMMITS])] * 3, strict=False), 1):
        parents[str(number)] = sorted({str(max(number - 1 - back % 4, 0)) for back in (one, other)})
        states[str(number)] = _STATES[state % len(_STATES)]
    final = states[candidate := str(len(parents))]
    if final is None or not final.marks:
        return
    search, tried = Trail(Graph(parents), Graph({}), "0", candidate, final).steps(), list[str]()
    try:
        while True:
            tried.append(search.send(states[tried[-1]] if tried else None))
            assert tried[-1] not in tried[:-1], "a commit was tried twice"
    except StopIteration as end:
        assert end.value, "the golden passes and the candidate fails, yet no commit was named"
        assert all(step.state.marks and states[step.commits[-1]] == step.state for step in end.value)


def gcov_report(data: bytes) -> None:
    with suppress(ShadowError):
        for path, lines in gcov.read_report(data):
            add_counts({}, path, lines)


def go_profile(scratch: Path, data: bytes) -> None:
    with TemporaryDirectory(dir=scratch) as folder:
        (source := Path(folder, "main.go")).write_text(_GO_SOURCE)
        Path(folder, "go.mod").write_text("module a.test/m\n")
        with mock.patch.object(os.path, "isfile", str(source).__eq__):
            counts = Go(folder, [folder]).read_profile(decode(data))
    assert all(1 <= line <= 6 for lines in counts.values() for line in lines), "that line holds no code"


def v8_report(scratch: Path, data: bytes) -> None:
    if re.search(rb"\d{7}", data):  # V8 gives no offset past the end of a script, and each takes a byte here
        return
    with TemporaryDirectory(dir=scratch) as folder, mock.patch.object(os.path, "isfile", lambda _: False):
        node = Node(folder, ["/product"])
        Path(node.data, "a.json").write_bytes(data)
        with suppress(ShadowError):
            node.counts()


def python_data(scratch: Path, data: bytes) -> None:
    """A process that is killed leaves its file in any state."""
    with TemporaryDirectory(dir=scratch) as folder, mock.patch.object(Coverage, "analysis2", lambda *_: [[]] * 5):
        python = Python(folder, ["/product"])
        Path(python.data, "lines.1").write_bytes(data)
        python.counts()


def changed_source(kind: type[Python | Node | gcov.Gcov], scratch: Path, data: bytes) -> None:
    """A changed file need not compile, since no cell may load it."""
    with TemporaryDirectory(dir=scratch) as folder:
        tool, path = kind(folder, [folder]), os.path.join(folder, "a" + kind.suffixes[0])
        Path(path).write_bytes(data)
        lines = tool.renumbered(path, range(1, data.count(b"\n") + 2))
        assert lines >= tool.lines_of_code(tool.text(path)), "a line of code has no line of git's"
        tool.counted_at(path, dict.fromkeys(tool.lines_of_unloaded(path) or [2], 0))
        if isinstance(tool, Node):
            assert {line for _, line, _ in tool._words(path)} >= (tool.lines_of_unloaded(path) or set())
