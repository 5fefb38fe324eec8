"""Snapshots of a site's files for many cells in a row, most of which change none."""

import time
from collections.abc import Sequence

from shadow_oracle.sandbox import filetree
from shadow_oracle.sandbox.filetree import Snapshot
from shadow_oracle.sandbox.site import Site
from shadow_oracle.sandbox.stamps import Stamp, settled_stamps, stamps_of


class FileWatch:
    """Gives the last snapshot again while no entry's inode has changed. A folder's does when an entry comes or goes."""

    def __init__(self, site: Site, ignore: Sequence[str], lasts: bool) -> None:
        self._site, self._ignore, self._lasts = site, ignore, lasts
        self._last: Snapshot = {}
        self._paths: list[str] = []
        self._stamps: list[Stamp] | None = None

    def snapshot(self) -> Snapshot:
        if self._stamps is not None and self._stamps == stamps_of(self._paths):
            return self._last
        work, home = self._site.work, self._site.home
        began = time.time_ns()
        self._last, self._stamps = filetree.snapshot(work, home, self._ignore), None
        if self._lasts:
            named = (f"{home}/{name[2:]}" if name.startswith("~/") else f"{work}/{name}" for name in self._last)
            self._paths = [work, home, *named]
            self._stamps = settled_stamps(self._paths, began)
        return self._last
