"""The files of a checkout, and the lines in which it differs from another revision. Submodules are included."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.builds.git import answer, git, records

_PLAIN_DIFF = ("diff", "--no-color", "--no-ext-diff", "--no-textconv", "--find-renames", "--ignore-submodules=dirty")
_BARE_HUNKS = ("--unified=0", "--inter-hunk-context=0", "--text", "--ignore-cr-at-eol")
_HUNK = re.compile(r"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_FILE_MODE, _SUBMODULE_MODE = "100", "160"


class Hunk(NamedTuple):
    """Lines, as git numbers them: only a line feed ends one."""

    old: range
    new: range


class Change(NamedTuple):
    hunks: Sequence[Hunk] = ()
    before: str = ""  # the file's earlier text
    is_deleted: bool = False
    is_opaque: bool = False  # a link, or a file that the build took away, of which no line can be named

    @property
    def lines(self) -> set[int]:
        """Those that are new or changed."""
        return {line for hunk in self.hunks for line in hunk.new}


class _Entry(NamedTuple):
    old_path: str
    path: str
    old_blob: str | None  # None if it was no plain file
    is_submodule: bool
    is_deleted: bool


def _entries(checkout: str) -> Iterator[tuple[str, bool]]:
    """Each path, and whether a submodule is checked out there."""
    for line in records(git(checkout, "ls-files", "-z", "--stage")):
        path = line.partition("\t")[2]
        yield path, line.startswith(_SUBMODULE_MODE) and os.path.lexists(os.path.join(checkout, path, ".git"))


def _is_plain_file(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def tracked_files(checkout: str) -> Iterator[str]:
    for path, is_submodule in _entries(checkout):
        if is_submodule:
            yield from tracked_files(os.path.join(checkout, path))
        elif _is_plain_file(whole := os.path.join(checkout, path)):
            yield whole


def _differing(checkout: str, *sides: str) -> Iterator[_Entry]:
    fields = iter(records(git(checkout, *_PLAIN_DIFF, "--raw", "--no-abbrev", "-z", *sides, "--")))
    for about in fields:
        old_mode, mode, blob, _, status = about.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        old_blob = blob if old_mode.startswith(_FILE_MODE) else None
        yield _Entry(old_path, path, old_blob, mode.startswith(_SUBMODULE_MODE), status == "D")


def hunks_of(diff: str) -> list[Hunk]:
    def lines(start: str, count: str) -> range:
        return range(int(start), int(start) + int(count or 1))

    return [Hunk(lines(*numbers[:2]), lines(*numbers[2:])) for numbers in _HUNK.findall(diff)]


def _change(checkout: str, path: str, old_blob: str | None) -> Change:
    if not _is_plain_file(whole := os.path.join(checkout, path)):
        return Change(is_opaque=True)
    if old_blob is None:
        with open(whole, "rb") as file:
            return Change([Hunk(range(0), range(1, sum(1 for _ in file) + 1))])
    diff = git(checkout, *_PLAIN_DIFF, *_BARE_HUNKS, old_blob, "--", path, env={"GIT_DIFF_OPTS": ""})
    return Change(hunks_of(diff), git(checkout, "cat-file", "blob", old_blob))


def changed_files(checkout: str, base: str | None, is_wanted: Callable[[str], bool]) -> dict[str, Change]:
    """By absolute path, what changed since the commit `base`. With no base, every line is new."""
    if base is None or answer(checkout, "cat-file", "-e", base) is None:
        base = git(checkout, "hash-object", "-t", "tree", "--stdin")
    # The folder is as the build left it, and the index as the revision has it.
    taken = set(records(git(checkout, "ls-files", "-z", "--deleted")))
    entries = [entry for entry in _differing(checkout, base) if entry.path not in taken]
    entries += [entry for entry in _differing(checkout, "--cached", base) if entry.path in taken] if taken else []
    changed: dict[str, Change] = {}
    for entry in entries:
        earlier, whole = (os.path.join(checkout, path) for path in (entry.old_path, entry.path))
        if entry.is_submodule:
            continue
        if entry.is_deleted or not is_wanted(whole):
            if (entry.is_deleted or earlier != whole) and is_wanted(earlier):
                changed[earlier] = Change(is_deleted=True)
        else:
            # What was moved here from the tests, say, is new to the product.
            was_wanted = earlier == whole or is_wanted(earlier)
            changed[whole] = _change(checkout, entry.path, entry.old_blob if was_wanted else None)
    for path, is_submodule in _entries(checkout):
        if is_submodule:
            pinned = answer(checkout, "rev-parse", "--verify", "--quiet", f"{base}:{path}")
            changed |= changed_files(os.path.join(checkout, path), pinned, is_wanted)
    return changed
