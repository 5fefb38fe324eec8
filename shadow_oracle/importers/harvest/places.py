"""For a suite that runs the binary by a path of its own: the stand-in takes that place until the suite ends."""

import filecmp
import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.errors import ShadowError


def _is_a_stand_in(path: str) -> bool:
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return False
    with open(path, "rb") as file:
        return b"; import standin\nstandin.main(" in file.read(4096)


class Place:
    def __init__(self, given: str, binary: Binary) -> None:
        folder, name = os.path.split(os.path.abspath(given))
        self.path = os.path.join(os.path.realpath(folder), name)
        # What is there now stays in its folder, from which a program finds its libraries.
        self.aside = os.path.join(os.path.realpath(folder), f".{name}.before-harvest")
        if os.path.lexists(self.aside):
            restore = shlex.join(["mv", shown_path(self.aside), shown_path(self.path)])
            raise ShadowError(f"another harvest has its stand-in at {given}. If it was killed, undo that: {restore}")
        if _is_a_stand_in(self.path):
            remove = shlex.join(["rm", shown_path(self.path)])
            raise ShadowError(f"another harvest has its stand-in at {given}. If it was killed, undo that: {remove}")
        if os.path.isdir(self.path) or not os.path.isdir(folder):
            raise ShadowError(
                f"--at {given}: give the path of the program that the suite runs, in a folder that exists"
            )
        self.command = [self.aside if self._leads_here(word) else word for word in binary.command]
        if self.aside in self.command and not os.path.islink(self.path) and self._is_script():
            raise ShadowError(
                f"--at {given} is the golden itself, and a script would notice being moved aside. "
                "Give --bin a copy of it, such as the one in another checkout."
            )

    def _leads_here(self, word: str) -> bool:
        while os.path.isabs(word) and os.path.exists(word):
            folder = os.path.realpath(os.path.dirname(word))
            if os.path.join(folder, os.path.basename(word)) == self.path:
                return True
            word = os.path.join(folder, os.readlink(word)) if os.path.islink(word) else ""
        return False

    def _is_script(self) -> bool:
        with open(self.path, "rb") as file:
            return self.command[0] != self.aside or file.read(2) == b"#!"

    @contextmanager
    def taken_by(self, stand_in: str) -> Iterator[None]:
        """It gets a copy, with the time of now, so that `make` sees no reason to build it again."""
        try:
            try:
                if os.path.lexists(self.path):
                    os.rename(self.path, self.aside)
                shutil.copy(stand_in, self.path)
            except OSError as problem:
                raise ShadowError(f"--at: cannot replace {shown_path(self.path)}: {problem.strerror}") from None
            yield
        finally:
            if os.path.lexists(self.aside):
                os.replace(self.aside, self.path)
            elif os.path.isfile(self.path) and filecmp.cmp(stand_in, self.path, shallow=False):
                os.unlink(self.path)
