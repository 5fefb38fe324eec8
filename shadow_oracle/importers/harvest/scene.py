"""One way to set a call up again: which of its files and variables a cell gets.

The first scene is the least that the call was seen to use. The others give it more, and are tried only if the call
does something else with less.
"""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.importers.harvest.layout import Layout
from shadow_oracle.importers.harvest.listener import Call
from shadow_oracle.importers.harvest.probe import Use
from shadow_oracle.importers.harvest.surroundings import (
    MOST_FILE_BYTES,
    MOST_NEARBY,
    MOST_NEARBY_BYTES,
    Entry,
    Mention,
    Surroundings,
    harness_signs,
    is_below,
    parents,
)
from shadow_oracle.importers.inputs import MOST_FILES
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.sandbox.filetree import without

_MOST_LINKS = 40  # on the way to one file, as in the kernel


class Scene(NamedTuple):
    call: Call
    use: Use
    layout: Layout
    env: Mapping[str, str]
    entries: Mapping[str, Entry]  # by their paths in the suite; a file with no content is staged empty
    keeps_times: bool = False
    stdin_is_file: bool = False

    def bookkeeping(self) -> list[str]:
        """The patterns for those of the files that the call wrote which differ on every run."""
        written = {self.layout.name(path) or "": None for path in (*self.use.written, *self.call.changes)}
        return [glob for glob in harness_signs().bookkeeping if len(without(written, [glob])) < len(written)]


def scenes(call: Call, use: Use | None, around: Surroundings) -> Iterator[Scene]:
    """Raises `ShadowError` if the call used something that was not kept."""
    growing = _growing(call, use, around)
    yield (least := next(growing))
    if not call.stdin_is_file:
        yield from growing
        return
    # A cell's input is a pipe, which a program may tell from a file, and in which it cannot seek.
    yield least._replace(stdin_is_file=True)
    yield from (scene._replace(stdin_is_file=True) for scene in growing)


def _growing(call: Call, use: Use | None, around: Surroundings) -> Iterator[Scene]:
    entries = call.before.entries()
    in_args = [each for each in call.mentions if not any(each.spelled in value for value in call.env.values())]
    in_args += [each for each in call.mentions if each not in in_args and any(each.spelled in w for w in call.args)]
    folders = [each.path for each in in_args if _kind(entries, each.path) == "dir"]
    is_known = use is not None
    use = use or Use()
    touched = use.read | use.written
    env = {name: value for name, value in call.env.items() if not (is_known and _is_idle(value, call, touched))}
    mentions = [each for each in call.mentions if each in in_args or any(each.spelled in v for v in env.values())]

    needed = {*touched, *(each.path for each in mentions)}
    for folder in folders:
        if not is_below(call.cwd, folder) or folder in use.read:
            inside = {path for path in entries if is_below(path, folder)}
            needed |= inside if not is_known or not inside.isdisjoint(touched) else set()
    needed = _with_targets(needed, entries)
    _refuse_what_was_not_kept(call, use, {path: entries[path] for path in needed & entries.keys()}, mentions)
    listed = {path for folder in use.read for path in call.before.listings.get(folder, ())}
    needed |= _passed_over(call, use, entries, around)

    def scene(whole: Collection[str], by_name: Collection[str], is_plain: bool = True) -> Scene:
        chosen = {path: _emptied(entries[path]) for path in by_name}
        chosen |= {path: entries[path] for path in whole if path in entries}
        chosen = {path: entry for path, entry in chosen.items() if entry.kind != "special"}
        paths = {*chosen, *use.written}
        apart = not is_plain or any(is_below(call.cwd, folder) for folder in use.read)
        layout = Layout(call, around, mentions if is_plain else call.mentions, paths, apart=apart, renames=is_plain)
        chosen |= {each: entries[each] for path in needed | paths for each in parents(path) if each in entries}
        return Scene(call, use, layout, env, {path: entry for path, entry in chosen.items() if layout.name(path)})

    least = scene(needed, listed)
    yield least
    # It may have asked only whether something exists, so each name is there, and a folder that it read from is whole.
    opened = {folder for path in use.read for folder in parents(path) if not is_below(call.cwd, folder)}
    beside = {path for path in entries if not opened.isdisjoint(parents(path))} if is_known else entries.keys()
    near = [path for path in entries if least.layout.name(path) is not None]
    if (more := scene(needed | (beside & set(near)), near)).entries != least.entries:
        yield more
    # Or whether it is empty.
    fresh = {path for path, entry in entries.items() if entry.is_fresh}
    if (sized := scene(needed | ((beside | fresh) & set(near)), near)).entries != more.entries:
        yield sized
    yield least._replace(env={**call.background, **env})
    if least.entries:
        yield least._replace(keeps_times=True)
    with_sizes = needed | listed | beside | fresh
    yield scene(with_sizes, entries, is_plain=False)._replace(env={**call.background, **call.env}, keeps_times=True)


def _passed_over(call: Call, use: Use, entries: Mapping[str, Entry], around: Surroundings) -> set[str]:
    """What the golden had before it and chose not to read. Another build may, as when it stops heeding an ignore file.

    That is all below a folder that it listed, or below a git repository's own folder that it read from. Of the
    project's top folder and those above it, only what the suite made counts.
    """
    listed = {folder for folder in use.read if folder in call.before.listings and folder not in around.shared}
    tests_own = {folder for folder in listed if not is_below(around.project, folder)}
    opened = {folder for path in use.read for folder in parents(path) if not is_below(call.cwd, folder)}
    listed |= {folder for folder in opened if folder.endswith(".git")}
    if not listed:
        return set()
    kept = {path: entry for path, entry in entries.items() if entry.kind != "file" or entry.content is not None}
    return {
        path for path, entry in kept.items() if not (listed if entry.is_fresh else tests_own).isdisjoint(parents(path))
    }


def _kind(entries: Mapping[str, Entry], path: str) -> str | None:
    return entries[path].kind if path in entries else None


def _emptied(entry: Entry) -> Entry:
    return entry._replace(content=None) if entry.kind == "file" else entry


def _is_idle(value: str, call: Call, touched: Collection[str]) -> bool:
    """Whether a variable names only folders, and the call left them all alone."""
    folders = {each.spelled: each.path for each in call.mentions if _kind(call.before.named, each.path) == "dir"}
    parts = [part for part in value.split(":") if part]
    if value is call.env.get("PATH"):
        parts = [part for part in parts if part in folders or os.path.isdir(part)]
    elif not parts or not all(map(os.path.isabs, parts)):
        return False
    return all(part in folders and not any(is_below(path, folders[part]) for path in touched) for part in parts)


def _with_targets(paths: set[str], entries: Mapping[str, Entry]) -> set[str]:
    """Adds what each path leads to, if it is a link or passes through one."""
    paths, pending = set(paths), [(path, 0) for path in paths]
    while pending:
        path, hops = pending.pop()
        link = next((each for each in (path, *parents(path)) if _kind(entries, each) == "link"), None)
        if link is not None and hops < _MOST_LINKS:
            target = os.path.normpath(os.path.join(os.path.dirname(link), entries[link].content or ""))
            target += path.removeprefix(link)
            paths |= {link, target} & entries.keys()
            pending.append((target, hops + 1))
    return paths


def _refuse_what_was_not_kept(call: Call, use: Use, needed: Mapping[str, Entry], mentions: Sequence[Mention]) -> None:
    named = {each.path for each in mentions}
    for path, entry in needed.items():
        name = os.path.basename(path)
        if entry.kind == "file" and entry.content is None:
            most = f"{MOST_FILE_BYTES // limits.MIB} MiB, or {MOST_NEARBY_BYTES // limits.MIB} MiB if it is not named"
            raise ShadowError(f"its file {name} is too large to keep (the limit is {most})")
        if entry.kind == "special" and (path in named or path in use.read):
            raise ShadowError(f"it uses {name}, which is a pipe, a socket or a device")
    for path in use.read:
        if (path == call.cwd or _kind(needed, path) == "dir") and path not in call.before.listings:
            most = f"{MOST_FILES:,} entries, or {MOST_NEARBY:,} if it is not named"
            raise ShadowError(f"it lists the folder {os.path.basename(path)}, too large to keep (the limit is {most})")
