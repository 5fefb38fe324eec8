"""Where the files of a call go in a cell's work directory, and how its texts then spell their paths.

The call's directory becomes the work directory, or a folder in it if the call reaches upwards. Every other folder that
it uses is brought in as `outside`, `outside2` and so on. No part of the suite's temporary names is left, so the same
call gives the same cell each time that the suite runs.
"""

import os
import re
from collections.abc import Collection, Iterable, Sequence

from shadow_oracle.importers.harvest.listener import Call
from shadow_oracle.importers.harvest.surroundings import Mention, Surroundings, is_below, parents

# These noncharacters stand for placeholders until a text is finished.
WORK, BIN = "\ufdd2", "\ufdd3"
_RANDOM_NAME = re.compile(r"(?<=/)tmp(?:\.[A-Za-z0-9]{6,10}|[a-z0-9_]{8})(?![A-Za-z0-9])")
_RANDOM_FOLDER = re.compile(r"\d{3}|(?:^|[._-])(?=[A-Za-z0-9]{4,10}$).*(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z0-9]|\d[a-z])")
_SUFFIXES = re.compile(r"(\.[a-z][a-z0-9]{0,4})+$")
_SHORTEST_RANDOM_NAME = 6


def _any_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


class Layout:
    def __init__(
        self,
        call: Call,
        around: Surroundings,
        mentions: Sequence[Mention],
        paths: Collection[str],
        *,
        apart: bool,
        renames: bool = True,
    ) -> None:
        """It has room for `mentions` and `paths`. With `apart`, nothing is added to the call's own directory."""
        used = [*(each.path for each in mentions), *sorted(paths)]
        outside = [path for path in used if not is_below(path, call.cwd)]
        regions = [region for region in call.before.regions if any(is_below(path, region) for path in outside)]
        root = _root(call.cwd, mentions, outside, [region for region in regions if region not in around.shared])
        outside = [path for path in outside if not is_below(path, root)]
        tops = _tops(outside, regions, around.shared)
        is_taken = any(path.startswith(f"{root}/outside") for path in used)
        self._places = {root: "cwd" if tops and (apart or is_taken) else ""}
        self._renames = _stable_names([call.cwd, *used], [root, *tops], around.temporary) if renames else {}
        self._random = re.compile(rf"(?<![A-Za-z0-9])(?:{_any_of(self._renames)})(?![A-Za-z0-9])")
        for number, top in enumerate(tops, 1):
            place = "outside" if number == 1 else f"outside{number}"
            is_folder = (entry := call.before.named.get(top)) is not None and entry.kind == "dir"
            self._places[top] = place if is_folder and top in regions else f"{place}/{os.path.basename(top)}"
        self._longest_first = sorted(self._places, key=len, reverse=True)
        self.cwd = self.name(call.cwd) or ""
        spellings = {top: f"{WORK}/{place}".rstrip("/") for top, place in self._places.items() if top != "/"}
        for spelled, path in mentions:
            if os.path.isabs(spelled) and not any(is_below(spelled, top) for top in spellings):  # through a link
                spellings[spelled.rstrip("/")] = f"{WORK}/{self.name(path)}".rstrip("/")
        self._spellings = {**spellings, around.stand_in: BIN}
        self._paths = re.compile(rf"(?:(?<![\w.-])|(?<=^-\w))(?:{_any_of(self._spellings)})(?![\w-])")

    def _renamed(self, text: str) -> str:
        return self._random.sub(lambda found: self._renames[found[0]], text) if self._renames else text

    def name(self, path: str) -> str | None:
        """Relative to the work directory, which itself is ""."""
        for top in self._longest_first:
            if is_below(path, top):
                return self._renamed(f"{self._places[top]}/{path[len(top) :].lstrip('/')}".strip("/"))
        return None

    def spelled(self, text: str) -> str:
        if any(path in text for path in self._spellings):  # which is far quicker than the pattern
            text = self._paths.sub(lambda found: self._spellings[found[0]], text)
        return self._renamed(text)

    def link_target(self, path: str, target: str) -> str:
        """A relative target stays as it is wherever it still leads to the same file."""
        leads_to = self.name(os.path.normpath(os.path.join(os.path.dirname(path), target)))
        spelled = self.spelled(target)
        as_it_is = os.path.normpath(os.path.join(os.path.dirname(self.name(path) or ""), spelled))
        if os.path.isabs(target) or leads_to is None or as_it_is == (leads_to or "."):
            return spelled
        return f"{WORK}/{leads_to}"


def _root(cwd: str, mentions: Sequence[Mention], outside: Sequence[str], regions: Sequence[str]) -> str:
    """The folder that becomes the work directory: the call's own, or one above it that the call reaches."""
    above = [cwd, *parents(cwd)]
    levels = [os.path.normpath(each.spelled).split("/").count("..") for each in mentions]
    levels += [above.index(region) for region in regions if region in above]
    named = [each.path for each in mentions]
    for path in outside:
        if not any(is_below(path, folder) for folder in (*regions, *named)):
            level = next(level for level, folder in enumerate(above) if is_below(os.path.dirname(path), folder))
            levels.append(level if above[level] != "/" else 0)
    return above[min(max(levels, default=0), len(above) - 1)]


def _tops(outside: Sequence[str], regions: Sequence[str], shared: Collection[str]) -> list[str]:
    """What is brought in: whole regions, but of a shared folder such as /tmp only the entries that are used."""
    tops: dict[str, None] = {}
    for path in outside:
        holders = [region for region in regions if is_below(path, region)]
        if private := [region for region in holders if region not in shared]:
            tops[min(private, key=len)] = None
        elif holders and path not in holders:
            region = max(holders, key=len)
            tops[os.path.join(region, os.path.relpath(path, region).split("/")[0])] = None
    return list(tops)


def _stable_names(paths: Sequence[str], tops: Sequence[str], temporary: Collection[str]) -> dict[str, str]:
    """For each name that `mktemp` or its like made up, one that is the same every time.

    The first of `paths` is the call's directory, and the first of `tops` becomes the work directory.
    """
    random = [name for name in os.path.relpath(paths[0], tops[0]).split("/") if _RANDOM_FOLDER.search(name)]
    for path in paths:
        top = max((top for top in tops if is_below(path, top)), key=len, default=path)
        if "tmp" in path[len(top) :]:
            random += _RANDOM_NAME.findall(path[len(top) :])
        if (path == top and os.path.dirname(path) in temporary) or (top in temporary and path != top):
            first = os.path.basename(path) if path == top else os.path.relpath(path, top).split("/")[0]
            stem = _SUFFIXES.sub("", first)
            if len(stem) >= _SHORTEST_RANDOM_NAME and re.search(r"^tmp|[\dA-Z]", stem):
                random.append(stem)
    return {name: f"temp{number}" for number, name in enumerate(dict.fromkeys(random), 1)}
