"""What is asked of each language's coverage tool."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from shadow_oracle.disk import is_below
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode
from shadow_oracle.observe.coverage.source_text import lines_of_code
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
    other_line_ends = r"\r(?!\n)"  # what ends a line for the language and not for git
    counts_by_block = False  # so that the lines after a call count as run, although the call never came back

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

    def counted_at(self, path: str, counts: Mapping[int, int]) -> Mapping[int, int]:
        """For lines of code that have no count of their own: the line whose count holds for them too."""
        return {}

    def lines_of_code(self, text: str) -> set[int]:
        return lines_of_code(text)

    def text(self, path: str) -> str:
        """With a line feed wherever the language ends a line."""
        return re.sub(self.other_line_ends, "\n", text_of(path))

    def renumbered(self, path: str, lines: Collection[int]) -> set[int]:
        """From git's numbers to the language's."""
        own, first = set[int](), 1
        for number, line in enumerate(text_of(path).split("\n"), 1):
            count = len(re.findall(self.other_line_ends, line + "\n")) + 1
            own.update(range(first, first + count) if number in lines else ())
            first += count
        return own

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
