"""What a runner would execute, read from parsed GitHub workflows. A name or a comment runs nothing."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from shadow_oracle.ci_checks.makefiles import recipe_lines
from shadow_oracle.ci_checks.shell_commands import without_comments
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import Node, parse_yaml, read_text, shown_path
from shadow_oracle.model.errors import ShadowError, Where

_SUFFIXES = (".yml", ".yaml")
_MATRIX_VALUE = re.compile(r"\$\{\{\s*matrix\.([\w.-]+)\s*\}\}")
_MOST_COMBINATIONS = 256  # GitHub's own limit
_NEVER = re.compile(r"\s*(\$\{\{\s*)?(false|0)(\s*&&[^|]*?)?(\s*\}\})?\s*", re.IGNORECASE)


class Executed(NamedTuple):
    """One `run:` body, one `with:` or `env:` value, or one line of a makefile's recipe, without its comments."""

    text: str
    where: Where
    env: Mapping[str, str] = {}
    directory: str = ""  # the step's working-directory


class Workflow(NamedTuple):
    name: str
    source: str
    executed: tuple[Executed, ...]


def read_workflows(folder: str, repository: str) -> list[Workflow]:
    locate.require_directory(folder, "the workflows folder", "name it with --workflows")
    names = sorted(name for name in os.listdir(folder) if name.endswith(_SUFFIXES))
    if not names:
        raise ShadowError(f"VACUOUS: {shown_path(folder)} holds no workflows (*.yml, *.yaml); correct --workflows")
    workflows = []
    for name in names:
        source = read_text(path := os.path.join(folder, name))
        root = parse_yaml(source, shown_path(path))
        if not root.is_null and not isinstance(root.value, dict):
            raise root.error("a workflow must be a map with `jobs`")
        workflows.append(Workflow(name, source, tuple(_of_workflow(root, repository))))
    return workflows


def _members(node: Node | None, *keys: str) -> dict[str, Node]:
    for key in keys:
        node = _members(node).get(key)
    return node.value if node is not None and isinstance(node.value, dict) else {}


def _items(node: Node | None) -> list[Node]:
    return node.value if node is not None and isinstance(node.value, list) else []


def _text(node: Node | None) -> str:
    return node.value if node is not None and isinstance(node.value, str) else ""


def _is_switched_off(node: Node) -> bool:
    return _NEVER.fullmatch(_text(_members(node).get("if"))) is not None


def _values(node: Node, *keys: str) -> Iterator[Executed]:
    for key in keys:
        yield from (Executed(without_comments(_text(value)), value.where) for value in _members(node, key).values())


def _of_workflow(root: Node, repository: str) -> Iterator[Executed]:
    jobs = [job for job in _members(root, "jobs").values() if not _is_switched_off(job)]
    if jobs:
        yield from _values(root, "env")
    for job in jobs:
        env = {name: _text(value) for name, value in {**_members(root, "env"), **_members(job, "env")}.items()}
        defaults = {**_members(root, "defaults", "run"), **_members(job, "defaults", "run")}
        steps = _of_steps(_members(job).get("steps"), env, _text(defaults.get("working-directory")), repository, ())
        matrix = _members(job, "strategy", "matrix")
        for executed in (*_values(job, "env", "with"), *steps):
            for text in _expanded(executed.text, matrix):
                yield executed._replace(text=text)
                for line in recipe_lines(text, os.path.join(repository, executed.directory), executed.env):
                    yield Executed(line.text, line.where, executed.env, os.path.relpath(line.directory, repository))


def _of_steps(
    steps: Node | None, env: Mapping[str, str], directory: str, repository: str, within: tuple[str, ...]
) -> Iterator[Executed]:
    for step in _items(steps):
        if _is_switched_off(step):
            continue
        keys = _members(step)
        step_env = {**env, **{name: _text(value) for name, value in _members(step, "env").items()}}
        yield from _values(step, "env", "with")
        if "run" in keys:
            place = _text(keys.get("working-directory")) or directory
            yield Executed(without_comments(_text(keys["run"])), keys["run"].where, step_env, place)
        if (uses := _text(keys.get("uses"))).startswith("./"):
            for suffix in _SUFFIXES:  # a composite action of the repository's own
                path = os.path.normpath(os.path.join(repository, uses, f"action{suffix}"))
                if os.path.isfile(path) and path not in within:
                    inner = _members(parse_yaml(read_text(path), shown_path(path)), "runs").get("steps")
                    yield from _of_steps(inner, step_env, "", repository, (*within, path))


def _expanded(text: str, matrix: Mapping[str, Node]) -> list[str]:
    """The text with each value that the job's matrix can put in it."""
    choices = {name: values for name in _MATRIX_VALUE.findall(text) if (values := _matrix_values(name, matrix))}
    combinations = itertools.islice(itertools.product(*choices.values()), _MOST_COMBINATIONS)
    return [_filled(text, dict(zip(choices, values, strict=True))) for values in combinations]


def _filled(text: str, values: Mapping[str, str]) -> str:
    return _MATRIX_VALUE.sub(lambda found: values.get(found[1], found[0]), text)


def _matrix_values(name: str, matrix: Mapping[str, Node]) -> list[str]:
    axis, *keys = name.split(".")
    excluded = {_text(entry[axis]) for entry in map(_members, _items(matrix.get("exclude"))) if list(entry) == [axis]}
    nodes: list[Node | None] = [node for node in _items(matrix.get(axis)) if _text(node) not in excluded]
    nodes += [_members(entry).get(axis) for entry in _items(matrix.get("include"))]
    for key in keys:
        nodes = [_members(node).get(key) for node in nodes]
    return list(dict.fromkeys(filter(None, map(_text, nodes))))
