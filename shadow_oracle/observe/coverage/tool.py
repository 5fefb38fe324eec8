"""What is asked of each language's coverage tool."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from shadow_oracle.disk import is_below
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode
from shadow_oracle.sandbox import process
from shadow_oracle.sandbox.interpreters import first_line_command

Counts = dict[str, dict[int, int]]  # file -> each line of code -> how often it ran, or 1 if the tool does not count
HOOKS = os.path.join(os.path.dirname(__file__), "hooks")
_TOOL_SECONDS = 1800


class Tool:
    suffixes: tuple[str, ...] = ()
    interpreter = ""  # as a script with no suffix names it in its first line
    is_compiled = False
    advice = ""  # why it may have measured nothing

    def __init__(self, scratch: str, folders: Sequence[str]) -> None:
        os.makedirs(data := os.path.join(scratch, "data"))
        os.chmod(data, 0o777)  # a server that root starts may drop to another user
        self.scratch, self.data, self.folders = scratch, data, folders

    @staticmethod
    def prepare_build(src: str, spare: str) -> dict[str, str]:
        return {}

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        raise NotImplementedError

    def tidy(self) -> None:
        """Called while the cells run, for a tool whose data would otherwise fill the disk."""

    def counts(self) -> Counts:
        raise NotImplementedError

    def lines_of_unloaded(self, path: str) -> set[int] | None:
        """The lines of code in a file of which there is no data. None if only a compiler could tell."""
        return None

    def first_lines(self, path: str) -> Mapping[int, int]:
        """For each later line of a statement: the line at which the tool counts that statement."""
        return {}

    def is_its_language(self, path: str) -> bool:
        if path.endswith(self.suffixes):
            return True
        names = map(os.path.basename, first_line_command(path))
        return bool(self.interpreter) and any(name.startswith(self.interpreter) for name in names)

    def is_own(self, path: str) -> bool:
        return any(is_below(path, folder) for folder in self.folders)

    def own_files(self, suffix: str) -> set[str]:
        return {path for folder in self.folders for path in files_below(folder, suffix)}


def files_below(top: str, suffix: str) -> Iterator[str]:
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if name != ".git"]
        yield from (os.path.join(folder, name) for name in names if name.endswith(suffix))


def add_counts(counts: Counts, path: str, lines: Iterable[tuple[int, int]]) -> None:
    known = counts.setdefault(path, {})
    for line, count in lines:
        known[line] = known.get(line, 0) + count


def text_of(path: str) -> str:
    with open(path, "rb") as file:
        return decode(file.read())


def output_of(command: Sequence[str], folder: str) -> bytes:
    done = process.run_command(command, folder, _TOOL_SECONDS)
    if done.status != 0:
        said = decode(done.stderr.bytes()).strip()[-600:]
        raise ShadowError(f"--coverage: {os.path.basename(command[0])} exited {done.status}: {said}")
    return done.stdout.bytes()


def lines_of_code(text: str) -> set[int]:
    """For tools that give stretches of text and not lines: those that are more than a comment or a bracket."""
    lines, in_comment = set(), False
    for number, line in enumerate(text.split("\n"), 1):
        rest = line.strip()
        if in_comment or rest.startswith("/*"):
            _, end, rest = rest.partition("*/")
            in_comment = not end
        if not re.fullmatch(r"(?:[\s(){}\[\];,]|else\b)*(?://.*)?|#!.*", rest):
            lines.add(number)
    return lines
