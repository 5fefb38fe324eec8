"""The fixtures of harvested cells. Each is named by its content, and so is stored once."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from shadow_oracle.importers.inputs import Fixtures

FOLDER = "fixtures/harvested"
_DIGITS = 12


class HarvestedFixtures(Fixtures):
    """They are written at once, since a draft has to run before it is kept."""

    def __init__(self, data: str) -> None:
        super().__init__(data)
        self._folder = os.path.join(data, FOLDER)
        self._earlier = set(self._names())
        self._by_digest = {name[:_DIGITS]: name for name in sorted(self._earlier)}
        self._checked: set[str] = set()

    def _names(self) -> list[str]:
        names = os.listdir(self._folder) if os.path.isdir(self._folder) else []
        return [name for name in names if re.match(f"[0-9a-f]{{{_DIGITS}}}", name)]

    def of_bytes(self, name: str, content: bytes) -> str:
        digest = hashlib.sha256(content).hexdigest()[:_DIGITS]
        # Only the suffix of its name is kept, since a file may come under many names, and under random ones.
        suffix = re.search(r"\.[a-z][a-z0-9]{0,4}$", name)
        stored = self._by_digest.setdefault(digest, digest + (suffix[0] if suffix else ""))
        if digest not in self._checked:
            self._checked.add(digest)
            os.makedirs(self._folder, exist_ok=True)
            with open(os.path.join(self._folder, stored), "wb") as file:
                file.write(content)
        return f"{FOLDER}/{stored}"

    def keep_only(self, used: Iterable[str]) -> None:
        """`used` holds the absolute paths that cells read."""
        self._remove(set(self._names()) - {os.path.relpath(path, self._folder) for path in used})

    def undo(self) -> None:
        self._remove(set(self._names()) - self._earlier)

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            os.unlink(os.path.join(self._folder, name))
        with suppress(OSError):
            os.rmdir(self._folder)
            os.rmdir(os.path.dirname(self._folder))
