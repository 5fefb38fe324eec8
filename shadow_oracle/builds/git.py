"""Runs git."""

import os
from collections.abc import Mapping

from shadow_oracle.disk import which
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.sandbox import process

_SECONDS = 3600
# Git sets these for a hook or for `git bisect run`. Inherited, they would lead every command to the user's repository.
_NAMES_A_REPOSITORY = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_PREFIX",
)
_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "log.showSignature=false",
    "submodule.recurse=false",
)


class GitFailed(ShadowError):
    pass


def environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _NAMES_A_REPOSITORY}


def git(folder: str, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"") -> str:
    """Its output, without the last line break. With no optional locks, even `git status` leaves the index alone."""
    if which("git") is None:
        raise ShadowError("git is not on PATH; install it to use git:REV")
    command = ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments]
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "GIT_LITERAL_PATHSPECS": "1"}
    done = process.run(command, {**environment(), **quiet, **env}, folder, stdin, _SECONDS)
    if done.status != 0:
        raise GitFailed(os.fsdecode(done.stderr.bytes()).strip() or f"git {arguments[0]} exited {done.status}")
    return os.fsdecode(done.stdout.bytes()).removesuffix("\n")


def answer(folder: str, *arguments: str) -> str | None:
    """For a question to which git says no by failing."""
    try:
        return git(folder, *arguments)
    except GitFailed:
        return None


def records(output: str) -> list[str]:
    """The items that a command printed under `-z`."""
    return output.split("\0")[:-1]


def top_of(root: str) -> str:
    try:
        return git(root, "rev-parse", "--show-toplevel")
    except GitFailed as problem:
        raise ShadowError(
            f"git:REV needs a git repository at the product root, {root}; run it there, or pass --product-root\n"
            f"  {problem}"
        ) from None


def git_path(folder: str, name: str) -> str:
    """Where a repository keeps one of its own files. Linked worktrees share most of them."""
    return os.path.normpath(os.path.join(folder, git(folder, "rev-parse", "--git-path", name)))


def is_shallow(folder: str) -> bool:
    return git(folder, "rev-parse", "--is-shallow-repository") == "true"


def commit_of(folder: str, revision: str) -> str | None:
    # The suffix goes on in a second step, since it would become a part of a revision such as `:/fix the parser`.
    found = answer(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
    return found and answer(folder, "rev-parse", "--verify", "--quiet", found + "^{commit}")


def subject_of(folder: str, commit: str) -> str:
    return git(folder, "log", "-1", "--format=%s", commit, "--")
