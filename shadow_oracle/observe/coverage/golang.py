"""Go, through `go build -cover` and `go tool covdata`."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.disk import which
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import encode
from shadow_oracle.observe.coverage.source_text import lines_of_code
from shadow_oracle.observe.coverage.tool import HOOKS, Counts, Tool, files_below, output_of, text_of

_HOOK_IMPORTS = ("os", "os/signal", "syscall", "time", "runtime/coverage")
_BLOCK = re.compile(r"(?m)^(.+):(\d{1,9})\.\d+,(\d{1,9})\.(\d{1,9}) [1-9]\d* (\d{1,20})$")  # with a statement in it


class _Block(NamedTuple):
    first: int
    last: int
    end_column: int
    runs: int


class Go(Tool):
    suffixes = (".go",)
    is_compiled = True
    other_line_ends = "(?!)"  # nothing does
    counts_by_block = True
    advice = "Go must be 1.20 or later, and a program that is not a revision must be built with `go build -cover`"

    @staticmethod
    def prepare_build(src: str, spare: str) -> dict[str, str]:
        # On the line that is there already, so that no line's number changes.
        imports = "".join(f'; import shadow{name.rpartition("/")[2]} "{name}"' for name in _HOOK_IMPORTS)
        for path in files_below(src, ".go"):
            if not os.path.islink(path) and re.search(r"(?m)^func main\(\)", text := text_of(path)):
                hooked, is_main = re.subn(r"(?m)^package main\b", f"package main{imports}", text, count=1)
                if is_main:
                    with open(path, "wb") as file:
                        file.write(encode(hooked + text_of(os.path.join(HOOKS, "stop.go.in"))))
        return {"GOFLAGS": f"{os.environ.get('GOFLAGS', '')} -cover -covermode=atomic".strip()}

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        return {"GOCOVERDIR": self.data}

    def counts(self) -> Counts:
        if not any(name.startswith("covcounters.") for name in os.listdir(self.data)):
            return {}
        if (go := which("go")) is None:
            raise ShadowError("--coverage needs go on PATH to read what the product wrote")
        output_of([go, "tool", "covdata", "textfmt", "-i=data", "-o=profile"], self.scratch)
        return self.read_profile(text_of(os.path.join(self.scratch, "profile")))

    def read_profile(self, profile: str) -> Counts:
        blocks: dict[str, list[_Block]] = {}
        for name, *numbers in _BLOCK.findall(profile):
            blocks.setdefault(name, []).append(_Block(*map(int, numbers)))
        counts, modules = {}, self._modules()
        for name in blocks:
            places = (folder + name.removeprefix(module) for module, folder in modules if name.startswith(module + "/"))
            if path := next(filter(os.path.isfile, (name, *places)), None):
                counts[path] = _line_counts(blocks[name], text_of(path))
        return counts

    def _modules(self) -> list[tuple[str, str]]:
        """Each module's path and folder, the innermost first. Files that were named one by one belong to none."""
        found = []
        for path in self.own_files("go.mod"):
            if named := re.search(r'(?m)^module\s+"?([^\s"]+)', text_of(path)):
                found.append((named[1], os.path.dirname(path)))
        loose = [("command-line-arguments", folder) for folder in self.folders]
        return sorted(found, key=lambda module: -len(module[0])) + loose


def _line_counts(blocks: Sequence[_Block], text: str) -> dict[int, int]:
    """A block has no say on `} else if b {`, of which it holds only the brace, unless no other block does."""
    lines, code = text.split("\n"), lines_of_code(text)
    held: dict[int, int] = {}
    closed: dict[int, int] = {}
    for block in blocks:
        for line in code.intersection(range(block.first, min(block.last, len(lines)) + 1)):
            only_closes = block.first < line == block.last and not lines[line - 1][: block.end_column - 1].strip(" \t}")
            counts = closed if only_closes else held
            counts[line] = max(counts.get(line, 0), block.runs)
    return closed | held
