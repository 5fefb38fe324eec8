"""The files that claims are held to. Paths are relative to the claims file."""

import glob
import os
import re
from collections.abc import Sequence

from shadow_oracle.config.nodes import Node, read_file
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode_file


class Unmet(Exception):
    """Evidence that does not hold, or that has nothing to measure."""


class Tree:
    def __init__(self, claims_file: str) -> None:
        self.folder = os.path.dirname(os.path.abspath(claims_file))

    def _path(self, name: str) -> str:
        if not os.path.isfile(path := os.path.join(self.folder, name)):
            raise Unmet(f"there is no file {name} (paths are relative to the claims file)")
        return path

    def text(self, name: str) -> str:
        """A glob may take in any file, so one that is not text is read for what text it has."""
        if os.path.getsize(path := self._path(name)) > limits.DATA_FILE_BYTES:
            raise ShadowError(f"{name}: larger than {limits.DATA_FILE_BYTES >> 20} MiB; leave it out of the glob")
        with open(path, "rb") as file:
            return re.sub(r"\r\n?", "\n", decode_file(file.read(), "replace"))

    def maps_in_list(self, name: str, key: str | None) -> list[dict[str, Node]]:
        """The items of a list at the top of a YAML or JSON file; with no key, those of every such list."""
        root = read_file(self._path(name))
        members: dict[str, Node] = root.value if isinstance(root.value, dict) else {"": root}
        lists = [node.value for each, node in members.items() if isinstance(node.value, list) and key in (None, each)]
        if not lists:
            raise Unmet(f'{name} has no list "{key}"' if key else f"{name} has no list")
        return [item.value for items in lists for item in items if isinstance(item.value, dict)]

    def _matches(self, pattern: str) -> list[str]:
        is_literal = os.path.exists(os.path.join(self.folder, pattern))
        return [pattern] if is_literal else glob.glob(pattern, root_dir=self.folder, recursive=True)

    def exists(self, pattern: str) -> bool:
        return any(os.path.exists(os.path.join(self.folder, name)) for name in self._matches(pattern))

    def files(self, patterns: Sequence[str]) -> tuple[list[str], list[str]]:
        """The files that the globs take in, each once, and the globs that take in none."""
        names: set[str] = set()
        unmatched = []
        for pattern in patterns:
            found = [name for name in self._matches(pattern) if os.path.isfile(os.path.join(self.folder, name))]
            names.update(map(os.path.normpath, found))
            if not found:
                unmatched.append(pattern)
        if not names:
            raise Unmet(f"the glob {', '.join(patterns)} matches no file, so it measures nothing")
        return sorted(names), unmatched
