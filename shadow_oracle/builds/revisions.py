"""`git:REV` and `git:.` as a binary: the source is checked out, built by the recipe, and kept in the cache.

A build's key covers all that is known to decide its result: the source, the recipe, the files outside the checkout
that the recipe names, and the variables by which compilers are steered.
The binary's identity is its source and recipe alone, so it is the same on every machine.
"""

import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from shadow_oracle.builds import cache as kept
from shadow_oracle.builds import git, imports, proposals, sources
from shadow_oracle.builds.pins import cache_directory
from shadow_oracle.builds.sources import Tree
from shadow_oracle.builds.variables import host_triple, variables
from shadow_oracle.config.digests import file_sha256, listing_sha256, path_sha256
from shadow_oracle.disk import is_below, which
from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.cell import Binary, Revision
from shadow_oracle.model.code import Code, Extent
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.notices import announce
from shadow_oracle.model.placeholders import ShellLine
from shadow_oracle.model.settings import BuildSpec, Settings
from shadow_oracle.sandbox import process

BUILD_SECONDS = 4 * 3600
_LINES_SHOWN = 20
_STEERING = r"CC|CXX|(C|CXX|CPP|LD|GO|RUST)FLAGS|CGO_\w+|GO(OS|ARCH)|RUSTUP_TOOLCHAIN|NODE_ENV"
_TOOLS = ("python3", "node", "cc", "go", "cargo")
_OWN_FOLDERS = ({"meta.json", "ledger.tsv"}, {"report.json", "results.tsv"}, {"recorded", "report.md"})
_EXAMPLE = '\n  build:\n    run: make\n    command: ["{{src}}/tool"]'


class BuildFailed(ShadowError):
    """This revision gives no program, though another one may."""


class Variant(NamedTuple):
    """Another way to build the same source, which is kept apart from the plain build."""

    name: str
    prepare: Callable[[str, str], Mapping[str, str]]  # given the source and a spare folder; gives the build's variables


def source_of(settings: Settings, given: str) -> Tree:
    top, name = git.top_of(settings.root), given.removeprefix("git:")
    return sources.working_tree(top, _tools_own(settings, top)) if name == "." else sources.revision(top, name)


def resolve(settings: Settings, given: str, program: str | None = None, variant: Variant | None = None) -> Binary:
    """`program` chooses among several that a proposed recipe builds."""
    tree, recipe = source_of(settings, given), settings.build
    inside = os.path.relpath(os.path.realpath(settings.root), tree.repository)
    outside_files = list(_files_named(settings, recipe.run or "")) if recipe else []
    key = _key(settings, tree, inside, outside_files, variant)
    entry = kept.built(key, lambda folder: _build(settings, given, tree, inside, folder, variant))
    src, out = os.path.normpath(os.path.join(entry.path, "src", inside)), os.path.join(entry.path, "out")
    notes = [
        f"Every revision is built with the working tree's {os.path.relpath(path, settings.root)}, which `build` names."
        for path in outside_files
        if not is_below(path, settings.data)
    ]
    if recipe is None:
        recipe = _proposed(settings, given, entry.facts, program)
        notes.append(f"oracle.yaml has no `build`, so {entry.facts['proposed_for']} was built by {_as_yaml(recipe)}.")
    command, env = _command(settings, given, recipe, src, out)
    _check_imports(settings, given, command, env, src, entry.path)
    # A build for coverage, or one on another machine, is still the same code.
    written = exactjson.dumps([inside, recipe.run, list(recipe.command), dict(recipe.env)], sort=True)
    used = [*outside_files, *(word for word in command[1:] if os.path.isfile(word) and not is_below(word, entry.path))]
    sha256 = listing_sha256([(written, tree.digest), *(("", path_sha256(path)) for path in used)])
    revision = Revision(given, tree.commit, tree.is_edited, entry.path, src, out, program)
    code = Code("", Extent.WHOLE)
    return Binary(given, command, sha256, None, env, recipe.argv0, code=code, revision=revision, notes=tuple(notes))


def _tools_own(settings: Settings, top: str) -> Callable[[str], bool]:
    """Cells, recordings and reports are no part of the product, so that a change to them builds nothing anew."""
    data, root = os.path.realpath(settings.data), os.path.realpath(settings.root)
    recipe = " ".join(exactjson.texts(settings.config.get("build", ""))).replace("{{data}}", "")
    is_source = is_below(root, data) or re.search(rf"(?<![\w.-]){re.escape(os.path.relpath(data, root))}\b", recipe)
    folders = {os.path.join(data, "golden") if is_source else data, kept.builds_directory()}
    folders.add(os.path.realpath(cache_directory()))

    @cache
    def is_own(folder: str) -> bool:
        if len(folder) <= len(top):
            return False
        names = set(os.listdir(folder)) if os.path.isdir(folder) else set()
        is_output = os.path.basename(folder) == ".shadow" or any(marks <= names for marks in _OWN_FOLDERS)
        return folder in folders or is_output or is_own(os.path.dirname(folder))

    return lambda path: is_own(os.path.dirname(path))


def _files_named(settings: Settings, line: str) -> Iterator[str]:
    """Those outside the checkout, such as a build script in the data directory."""
    for word in placeholders.shell_words(line) or line.split():
        found = re.search(r"\{\{(data|root)\}\}/.*", word)
        if found and os.path.exists(path := os.path.normpath(settings.placed(found[0]))):
            yield path


def _key(settings: Settings, tree: Tree, inside: str, outside_files: list[str], variant: Variant | None) -> str:
    recipe = settings.build
    run = _filled(settings, recipe.run or "", "", "") if recipe else file_sha256(proposals.__file__)
    described = tree.commit and git.answer(tree.repository, "describe", "--tags", "--long", "--abbrev=40", tree.commit)
    parts = {
        "source": [tree.repository, tree.digest, inside, described],
        "run": [run, variant and variant.name, *map(path_sha256, outside_files)],
        "variables": {name: value for name, value in os.environ.items() if re.fullmatch(_STEERING, name)},
        "tools": [host_triple(), *(os.path.realpath(which(tool) or "/") for tool in _TOOLS)],
    }
    return listing_sha256([("", exactjson.dumps(parts, sort=True))])


def _filled(settings: Settings, value: Json, src: str, out: str, later: bool = False) -> Json:
    known = {"src": src, "out": out, "root": settings.root, "data": settings.data, "triple": host_triple()}
    try:
        return placeholders.fill(value, variables(known, lambda name: later and placeholders.is_built_in(name)))
    except ShadowError as problem:
        raise settings.config.error("build", f"build: {problem}") from None  # type: ignore[attr-defined]


def _build(settings: Settings, given: str, tree: Tree, inside: str, folder: str, variant: Variant | None) -> Json:
    src, out = os.path.normpath(os.path.join(folder, "src", inside)), os.path.join(folder, "out")
    subject = git.subject_of(tree.repository, tree.commit) if tree.commit else ""
    title = f"{(tree.commit or 'no commit')[:10]} {'with uncommitted changes' if tree.is_edited else subject}"
    side = f"git:{title}" if given == f"git:{tree.commit}" else f"{given} ({title})"
    announce(f"Building {side}{f' for {variant.name}' if variant else ''}")
    sources.check_out(tree, os.path.join(folder, "src"))
    os.mkdir(out)
    if not os.path.isdir(src):
        raise BuildFailed(f"{given} does not have the product root, {inside}")
    facts: dict[str, Json] = {"root": settings.root, "title": title, "is_edited": tree.is_edited}
    proposal = None if settings.build else proposals.propose(src)
    if settings.build is None and proposal is None:
        raise BuildFailed(
            f"{given} has no pyproject.toml, package.json, Cargo.toml, go.mod or Makefile that says how to build a "
            f"program, at the product root ({settings.root}); say so in oracle.yaml, for example:{_EXAMPLE}"
        )
    env = {**git.environment(), "PWD": src, **(variant.prepare(src, folder) if variant else {})}
    if line := proposal.run if proposal else settings.build and settings.build.run:
        which_recipe = f"the recipe proposed for {proposal.file}" if proposal else "`build.run`"
        _run(_filled(settings, ShellLine(line), src, out), env, src, folder, side, f"{which_recipe}, {line},")
    if proposal:
        facts |= {"proposed_for": proposal.file, "run": line, "name": proposal.name}
        facts["programs"] = proposal.programs(src, out)
    return facts


def _run(line: str, env: Mapping[str, str], src: str, folder: str, side: str, recipe: str) -> None:
    log_path = os.path.join(folder, "build.log")
    line = f"set -e; {line}"  # or a later line would hide that an earlier one failed
    with open(log_path, "w+b") as log:
        try:
            status = process.run_command(line, src, BUILD_SECONDS, env, on_stdout=log.write, on_stderr=log.write).status
        except TimeoutError:
            status = f"its time limit of {BUILD_SECONDS // 3600} hours"
        if status == 0:
            return
        log.seek(max(0, log.tell() - 8000))
        last = log.read().decode(errors="replace").splitlines()[-_LINES_SHOWN:]
    ending = f"exited {status}" if isinstance(status, int) else f"was ended by {status}"
    output = "".join(f"\n  | {each}" for each in last) or " none"
    raise BuildFailed(f"{side} does not build: {recipe} {ending}. Its last output:{output}\nAll of it is in {log_path}")


def _proposed(settings: Settings, given: str, facts: Mapping[str, Json], program: str | None) -> BuildSpec:
    programs: proposals.Commands = facts["programs"]
    likely = (program, *(programs if len(programs) == 1 else ()), facts["name"], os.path.basename(settings.root))
    if chosen := next((programs[name] for name in likely if name and name in programs), None):
        return BuildSpec(chosen, facts["run"] or None)
    example = BuildSpec(min(programs.values(), default=["{{src}}/tool"]), facts["run"] or None)
    made = f"several programs ({listing(sorted(programs))})" if programs else "no program"
    raise BuildFailed(
        f"the recipe proposed for the {facts['proposed_for']} of {given} made {made}; say in oracle.yaml what to run, "
        f"for example:\n  build: {_as_yaml(example)}"
    )


def _as_yaml(recipe: BuildSpec) -> str:
    run = f"run: {exactjson.dumps(recipe.run)}, " if recipe.run else ""
    return f"{{{run}command: [{', '.join(map(exactjson.dumps, recipe.command))}]}}"


def _command(settings: Settings, given: str, recipe: BuildSpec, src: str, out: str) -> tuple[tuple[str, ...], Json]:
    """A relative path counts from the checkout, where the build ran."""
    words = _filled(settings, list(recipe.command), src, out, later=True)
    if len(typed := recipe.command[0].split()) > 1 and not os.path.exists(os.path.join(src, words[0])):
        raise BuildFailed(f"`command` in `build` is a list of words; write it as {exactjson.dumps(typed)}")
    env = _filled(settings, dict(recipe.env), src, out, later=True)
    for index, word in enumerate(words):
        path = os.path.normpath(os.path.join(src, word))
        is_own = is_below(word, src) or is_below(word, out) or (index == 0 and os.sep in word)
        if is_own and not os.path.exists(path) and not re.search(r"[*:]|\{\{", word):
            raise BuildFailed(f"{given} has no {recipe.command[index]} after its build; correct `build` in oracle.yaml")
        if is_own or (os.path.isfile(path) and (index > 0 or os.access(path, os.X_OK)) and words[index - 1] != "-m"):
            words[index] = path
    if not any(folder in text for folder in (src, out) for text in (*words, *env.values())):
        raise settings.config.error(  # type: ignore[attr-defined]
            "build",
            f"build: `{shlex.join(recipe.command)}` would run the same code for every revision; "
            "use {{src}} or {{out}} in `command` or `env`",
        )
    # With the recipe's own PATH, or an installed copy of the product would stand in for every revision.
    own_path = [
        folder for folder in env.get("PATH", "").split(os.pathsep) if is_below(folder, src) or is_below(folder, out)
    ]
    if (found := which(words[0], os.pathsep.join(own_path)) or which(words[0])) is None:
        if os.sep in words[0]:
            raise BuildFailed(f"{recipe.command[0]} of {given} is not executable; name its interpreter in `command`")
        raise ShadowError(f'"{words[0]}", the `command` of `build`, is not on PATH; install it, or give its path')
    return (found, *words[1:]), env


def _check_imports(
    settings: Settings, given: str, command: tuple[str, ...], env: Mapping[str, str], src: str, build: str
) -> None:
    if mistaken := imports.taken_from_elsewhere(command, {**settings.env, **env}, src, build):
        own, other = mistaken
        parent = os.path.dirname(own).replace(src, "{{src}}", 1)
        raise BuildFailed(
            f"{given} would import {os.path.basename(own)} from {other}, and not from its own checkout; give `build` "
            f'in oracle.yaml `env: {{PYTHONPATH: "{parent}"}}`'
        )
