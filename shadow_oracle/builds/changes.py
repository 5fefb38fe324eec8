"""The files of a checkout, and the lines in which it differs from another revision. Submodules are included."""

import os
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from shadow_oracle.builds.git import answer, git, records

_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", "--ignore-submodules=all")


class Change(NamedTuple):
    lines: set[int]  # that are new or changed
    has_removal: bool  # of lines that nothing took the place of


def _entries(checkout: str) -> Iterator[tuple[str, bool]]:
    """Each path, and whether a submodule is checked out there."""
    for line in records(git(checkout, "ls-files", "-z", "--stage")):
        path = line.partition("\t")[2]
        yield path, line.startswith("160000") and os.path.lexists(os.path.join(checkout, path, ".git"))


def tracked_files(checkout: str) -> Iterator[str]:
    for path, is_submodule in _entries(checkout):
        if is_submodule:
            yield from tracked_files(os.path.join(checkout, path))
        elif os.path.isfile(whole := os.path.join(checkout, path)) and not os.path.islink(whole):
            yield whole


def changed_files(checkout: str, base: str | None, is_wanted: Callable[[str], bool]) -> dict[str, Change]:
    """By absolute path, what changed since the commit `base`. With no base, every line is new."""
    if base is None or answer(checkout, "cat-file", "-e", base) is None:
        base = git(checkout, "hash-object", "-t", "tree", "--stdin")
    changed: dict[str, Change] = {}
    fields = iter(records(git(checkout, *_PLAIN_DIFF, "--name-status", "-z", base, "--")))
    for status in fields:
        paths = [next(fields), *([next(fields)] if status[0] in "RC" else [])]
        whole = os.path.join(checkout, paths[-1])
        if status == "D" and is_wanted(whole):
            changed[whole] = Change(set(), True)
        elif os.path.isfile(whole) and not os.path.islink(whole) and is_wanted(whole):
            bare = ("--unified=0", "--inter-hunk-context=0", "--text", "--ignore-cr-at-eol")
            hunks = re.findall(
                r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))? @@", git(checkout, *_PLAIN_DIFF, *bare, base, "--", *paths)
            )
            lines = {int(start) + offset for start, count in hunks for offset in range(int(count or 1))}
            changed[whole] = Change(lines, any(count == "0" for _, count in hunks))
    for path, is_submodule in _entries(checkout):
        if is_submodule:
            earlier = answer(checkout, "rev-parse", "--verify", "--quiet", f"{base}:{path}")
            changed |= changed_files(os.path.join(checkout, path), earlier, is_wanted)
    return changed
