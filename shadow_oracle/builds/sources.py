"""The source of a revision: what it consists of, and a fresh checkout of it.

A `Tree` describes a source exactly, without copying it: a commit, the files in which the working tree differs from
that commit, and a tree for each submodule. Its digest is therefore cheap to take, and a clean working tree has the
same one as its HEAD.

A checkout is written by the user's own repository, through an index of ours. Its filters (LFS, line endings) thus apply
as they do to the working tree, and a partial clone fetches what it lacks. The checkout then gets a small repository of
its own that borrows the user's objects, because many builds ask git for their version. Nothing is written to the
user's working tree, index, HEAD or list of worktrees.
"""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from shadow_oracle.builds.git import GitFailed, answer, commit_of, git, git_path, is_shallow, records
from shadow_oracle.config.digests import file_sha256, listing_sha256
from shadow_oracle.model.errors import ShadowError, suggest

_SUBMODULE_MODE = "160000"
_DELETED = "deleted"


class Tree(NamedTuple):
    repository: str  # a folder in which git finds the commit
    commit: str | None  # None before a repository's first commit
    edits: Mapping[str, str] = {}  # path -> the state of the working tree's file, where that may not be the commit's
    submodules: Mapping[str, "Tree"] = {}  # those that are not as the commit has them

    @property
    def is_edited(self) -> bool:
        return bool(self.edits or self.submodules)

    @property
    def digest(self) -> str:
        inner = [(path, tree.digest) for path, tree in self.submodules.items()]
        return listing_sha256([("", self.commit or ""), *sorted([*self.edits.items(), *inner])])


def revision(top: str, name: str) -> Tree:
    """`A...B` is the commit at which the two parted, and either may be left out for HEAD, as in `git checkout`."""
    if "..." not in name or name.startswith(":"):
        return Tree(top, _commit(top, name))
    one, other = (_commit(top, end or "HEAD") for end in name.split("...", 1))
    if (base := answer(top, "merge-base", one, other)) is None:
        fix = "; this clone is shallow, so run `git fetch --unshallow`" if is_shallow(top) else ""
        raise ShadowError(f"the two ends of git:{name} have no commit in common{fix}")
    return Tree(top, base)


def _commit(top: str, name: str) -> str:
    if not name:
        raise ShadowError("git: names no revision; write git:REV, or git:. for the working tree. Is a variable unset?")
    if commit := commit_of(top, name):
        return commit
    start = re.split(r"[~^]", name)[0]
    remotes = git(top, "remote").split()
    remote = next((each for each in remotes if start.startswith(each + "/")), None)
    if ".." in name:
        one, other = name.split("..", 1)
        fix = f"; a side is one commit, such as git:{one or 'HEAD'}, or git:{one}...{other} for where the two parted"
    elif elsewhere := next((each for each in remotes if commit_of(top, f"{each}/{name}")), None):
        fix = f'; did you mean "git:{elsewhere}/{name}"?'
    elif not is_shallow(top):
        known = git(top, "for-each-ref", "--format=%(refname:short)").split()
        near = suggest(start, known) if start not in known else ""
        fix = near if "did you mean" in near else "; correct it, or run `git fetch`"
    elif start != name or not remotes:
        fix = "; this clone is shallow, so run `git fetch --unshallow`"
    else:
        branch = start.removeprefix(f"{remote}/")
        target = f"refs/remotes/{start}" if remote else start
        wanted = start if re.fullmatch(r"[0-9a-f]{40,}", start) else f"{branch}:{target}"
        fix = f"; this clone is shallow, so run `git fetch --depth=1 {remote or remotes[0]} {wanted}`"
        if re.fullmatch(r"[0-9a-f]{4,39}", start):
            fix = "; this clone is shallow, so run `git fetch --unshallow`"
    raise ShadowError(f'the repository at {top} has no commit "{name}"{fix}')


def working_tree(top: str, is_left_out: Callable[[str], bool]) -> Tree:
    """Every file that git tracks or would add. `is_left_out` is asked about the absolute path of each edited one."""
    head = commit_of(top, "HEAD")
    status = git(top, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
    paths = {line[3:].rstrip("/") for line in records(status)}
    committed, linked = _submodules_of(top, head), {}
    for line in records(git(top, "ls-files", "-z", "-v", "--stage")):
        about, _, path = line.partition("\t")
        flag, mode, staged, _ = about.split()
        if mode == _SUBMODULE_MODE:
            linked[path] = staged
        elif (flag.islower() or flag == "S") and os.path.lexists(os.path.join(top, path)):
            paths.add(path)  # `git status` was told not to look at it
    edits, submodules = {}, {}
    for path in sorted({*paths, *linked, *committed}):
        whole = os.path.join(top, path)
        if is_left_out(whole):
            continue
        if os.path.lexists(os.path.join(whole, ".git")) and not os.path.islink(whole):
            inner = working_tree(whole, is_left_out)
            if inner.is_edited or inner.commit != committed.get(path):
                submodules[path] = inner
        elif path not in linked:
            edits[path] = _DELETED if _is_behind_link(whole) else _state(whole)
        elif linked[path] != committed.get(path):
            raise ShadowError(f"the submodule {whole} is not checked out; run `git submodule update --init`")
    return Tree(top, head, edits, submodules)


def _is_behind_link(path: str) -> bool:
    return os.path.realpath(os.path.dirname(path)) != os.path.dirname(path)


def _state(path: str) -> str:
    if os.path.islink(path):
        return "link to " + os.readlink(path)
    if not os.path.isfile(path):
        return _DELETED
    return f"{file_sha256(path)} {os.access(path, os.X_OK)}"


def _submodules_of(repository: str, commit: str | None) -> dict[str, str]:
    """Path -> commit."""
    listed = records(git(repository, "ls-tree", "-r", "-d", "-z", "--full-tree", commit)) if commit else []
    entries = (line.partition("\t") for line in listed if line.startswith(_SUBMODULE_MODE))
    return {path: about.split()[2] for about, _, path in entries}


def check_out(tree: Tree, target: str) -> None:
    os.makedirs(target, exist_ok=True)
    _borrow_objects(tree.repository, target)
    if tree.commit is not None:
        git(target, "update-ref", "--no-deref", "HEAD", tree.commit)
        whole = ("-c", "core.sparseCheckout=false", "-c", "index.sparse=false", f"--work-tree={target}")
        index = {"GIT_INDEX_FILE": os.path.join(target, ".git", "index")}
        git(tree.repository, *whole, "read-tree", "--reset", "-u", tree.commit, env=index)
    _copy_edits(tree, target)
    for path, commit in _submodules_of(tree.repository, tree.commit).items():
        if path not in tree.submodules and path not in tree.edits:
            _check_out_submodule(tree.repository, path, commit, target)
    for path, inner in tree.submodules.items():
        check_out(inner, os.path.join(target, path))
    # A build may package only the files that git knows of.
    added = [path for path, state in tree.edits.items() if state != _DELETED]
    added += [path for path, inner in tree.submodules.items() if inner.commit]
    for action, paths in (("--force-remove", list(tree.edits)), ("--add", added)) if tree.is_edited else ():
        names = os.fsencode("".join(f"{path}\0" for path in paths))
        git(target, "update-index", action, "--replace", "-z", "--stdin", stdin=names)


def _borrow_objects(repository: str, target: str) -> None:
    git(
        target,
        "init",
        "--quiet",
        "--template=",
        f"--object-format={git(repository, 'rev-parse', '--show-object-format')}",
    )
    tags = git(repository, "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    for name, lines in (("objects/info/alternates", git_path(repository, "objects")), ("packed-refs", tags)):
        with open(os.path.join(target, ".git", name), "wb") as file:
            file.write(os.fsencode(lines and lines + "\n"))
    if os.path.isfile(shallow := git_path(repository, "shallow")):
        shutil.copyfile(shallow, os.path.join(target, ".git", "shallow"))


def _copy_edits(tree: Tree, target: str) -> None:
    for path in tree.edits:  # all go first, since a file may have become a folder, or a folder a file
        copy = os.path.join(target, path)
        if _is_behind_link(copy):
            continue  # what lies behind a link is not ours to remove
        if os.path.islink(copy) or os.path.isfile(copy):
            os.unlink(copy)
        elif os.path.isdir(copy):
            shutil.rmtree(copy)
    for path, state in tree.edits.items():
        if state != _DELETED:
            copy = os.path.join(target, path)
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            shutil.copy(os.path.join(tree.repository, path), copy, follow_symlinks=False)
            if _state(copy) != state:
                raise ShadowError(f"{os.path.join(tree.repository, path)} changed while it was read; run again")


def _check_out_submodule(repository: str, path: str, commit: str, target: str) -> None:
    """From a clone that the user has of it, and failing that from where `.gitmodules` says."""
    listed = answer(target, "config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$") or ""
    keys = [key for key, _, value in (line.partition("\n") for line in records(listed)) if value == path]
    names = [key.removeprefix("submodule.").removesuffix(".path") for key in keys]
    for clone in _clones(repository, path, names):
        if commit_of(clone, commit):
            return check_out(Tree(clone, commit), os.path.join(target, path))
    if not names:
        return None  # a repository that was added by mistake, which git leaves empty too
    # A submodule's address may be relative to that of its parent.
    git(target, "config", "remote.origin.url", answer(repository, "config", "remote.origin.url") or repository)
    try:
        git(target, "submodule", "update", "--init", "--recursive", "--", path)
    except GitFailed as problem:
        raise ShadowError(
            f"the commit {commit[:12]} of the submodule {path} is not here, and could not be fetched; run "
            f"`git submodule update --init --recursive`, and `git fetch` in {path}\n  {problem}"
        ) from None
    return None


def _clones(repository: str, path: str, names: list[str]) -> Iterator[str]:
    if os.path.lexists(os.path.join(repository, path, ".git")):
        yield os.path.join(repository, path)
    yield from filter(os.path.isdir, (git_path(repository, f"modules/{name}") for name in names))
