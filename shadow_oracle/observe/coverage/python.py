"""Python, through coverage.py. The product is lent the copy that is installed with this tool."""

import os
import re
import shutil
import tokenize
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING

from shadow_oracle.observe.coverage.tool import HOOKS, Counts, Tool

if TYPE_CHECKING:
    from coverage import Coverage

_NOT_INSTALLED = "Python is measured with coverage.py; install this tool's extra `coverage`"
# What coverage.py lets through from Python's parser, its codecs and SQLite.
_UNREADABLE = (SyntaxError, ValueError, TypeError, LookupError, RecursionError, MemoryError)
_WITHOUT_CODE = ("global", "nonlocal", "else", "finally")
_SETTINGS = """\
[run]
data_file = {data}
parallel = true
sigterm = true
patch = _exit
include = {folders}
disable_warnings = no-data-collected, already-imported, no-ctracer
"""


class Python(Tool):
    suffixes = (".py", ".pyw")
    interpreter = "python"
    advice = "Python must be 3.10 or later, and be run without -E, -I or -S, since PYTHONPATH starts the measuring"

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        if (spec := find_spec("coverage")) is None or spec.origin is None:
            self.advice = _NOT_INSTALLED
            return {}
        os.makedirs(lent := os.path.join(self.scratch, "lent"))
        os.symlink(os.path.dirname(spec.origin), os.path.join(lent, "coverage"))
        shutil.copyfile(os.path.join(HOOKS, "sitecustomize.py.in"), os.path.join(self.scratch, "sitecustomize.py"))
        patterns = ", ".join(re.sub(r"[^\w/.-]", "?", folder, flags=re.ASCII) + "/**" for folder in self.folders)
        with open(settings := os.path.join(self.scratch, "coveragerc"), "w", encoding="utf-8") as file:
            file.write(_SETTINGS.format(data=os.path.join(self.data, "lines").replace("$", "$$"), folders=patterns))
        path = os.pathsep.join(filter(None, (self.scratch, given.get("PYTHONPATH"))))
        return {"COVERAGE_PROCESS_START": settings, "PYTHONPATH": path}

    def counts(self) -> Counts:
        if not os.listdir(self.data):
            return {}
        import sqlite3

        from coverage import CoverageData, CoverageException

        ran: dict[str, set[int]] = {}
        for name in os.listdir(self.data):
            with suppress(CoverageException, sqlite3.Error, *_UNREADABLE):  # its process was killed while it wrote
                data = CoverageData(os.path.join(self.data, name))
                data.read()
                for path in data.measured_files():
                    ran.setdefault(path, set()).update(data.lines(path) or ())
        coverage = _analyser()
        coverage.get_data().add_lines({path: lines for path, lines in ran.items() if lines})
        counts: Counts = {}
        for path in filter(ran.__getitem__, ran):
            with suppress(CoverageException, *_UNREADABLE):  # a template, or a generated file that is gone
                _, statements, _, missing, _ = coverage.analysis2(path)
                counts[path] = {**dict.fromkeys(statements, 1), **dict.fromkeys(missing, 0)}
        return counts

    def lines_of_unloaded(self, path: str) -> set[int] | None:
        if self.advice == _NOT_INSTALLED:
            return None
        from coverage import CoverageException

        try:
            return set(_analyser().analysis2(path)[1])
        except (CoverageException, *_UNREADABLE):
            return None

    def counted_at(self, path: str, counts: Mapping[int, int]) -> Mapping[int, int]:
        """A statement's first line. One that compiles to nothing goes with the next that does not."""
        firsts, first = {}, 0
        waiting: list[int] = []
        with suppress(tokenize.TokenError, *_UNREADABLE), open(path, "rb") as file:
            for token in tokenize.tokenize(iter(re.sub(rb"\r\n?", b"\n", file.read()).splitlines(True)).__next__):
                if token.type == tokenize.NEWLINE:
                    first = 0
                elif token.string.strip() and token.type not in (tokenize.COMMENT, tokenize.ENCODING):
                    first = first or token.start[0]
                    firsts.update(dict.fromkeys(range(token.start[0], token.end[0] + 1), first))
                    if first in counts:
                        firsts.update(dict.fromkeys(waiting, first))
                        waiting = []
                    elif token.string in _WITHOUT_CODE or first in waiting[-1:]:
                        waiting += [token.start[0], first]
        return firsts

    def lines_of_code(self, text: str) -> set[int]:
        return {number for number, line in enumerate(text.split("\n"), 1) if line.lstrip()[:1] not in ("", "#")}


def _analyser() -> "Coverage":
    from coverage import Coverage

    coverage = Coverage(data_file=None, config_file=False)
    # `pragma: no cover` excuses a line from the product's own tests. It can run all the same.
    cannot_run = [pattern for pattern in coverage.get_exclude_list() if "pragma" not in pattern]
    coverage.set_option("report:exclude_lines", cannot_run)
    return coverage
