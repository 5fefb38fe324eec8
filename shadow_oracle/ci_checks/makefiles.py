"""The recipe lines that a call of `make` would run, read from its makefile.

The makefile is read and never run: even `make --dry-run` executes `$(shell …)` and every line that holds `$(MAKE)`. So
only the common ground of makefiles is understood: variables, rules with their prerequisites, rules with one `%`,
`include`, and `make` called again from a recipe. A function such as `$(wildcard …)` gives nothing, so a script that is
reached only through one is not seen, and `wiring` reports it. Conditionals are not evaluated; like the conditions of
a workflow, both branches count.
"""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from shadow_oracle.ci_checks.shell_commands import simple_commands, without_comments
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.errors import Where
from shadow_oracle.model.text import decode_file

_DEFAULT_NAMES = ("GNUmakefile", "makefile", "Makefile")
_ASSIGNMENT = re.compile(r"\s*(?:(?:export|override)\s+)*([\w.-]+)\s*(:{0,3}=|[?+!]=)\s*(.*)")
_REFERENCE = re.compile(r"\$(?:[({]([^$(){}]*)[)}]|([^({]))")
_BEFORE_MAKE = re.compile(r"\w+=.*|if|then|else|do|time|env|exec|sudo|nice|timeout|xvfb-run|\d+[smh]?|\{")
_RUNS_NOTHING = re.compile(r"-[BksSrRwie]*[nqthv][a-zA-Z]*|--(dry-run|just-print|recon|question|touch|help|version)")
_OPTION_WITH_VALUE = re.compile(r"(-[CfIoW]|--(?:directory|file|makefile|include-dir))=?(.*)")
_DOLLAR = "\0"  # stands for a `$` that is left to the shell, until expansion is over
_MOST_LEVELS, _MOST_CHARACTERS = 20, 1 << 20


class RecipeLine(NamedTuple):
    text: str
    where: Where
    directory: str  # in which it runs


class _Call(NamedTuple):
    directory: str
    file: str | None
    targets: tuple[str, ...]
    variables: tuple[tuple[str, str], ...]  # from the command line


@dataclass
class _Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[tuple[str, Where]] = field(default_factory=list)


def recipe_lines(shell: str, directory: str, env: Mapping[str, str]) -> Iterator[RecipeLine]:
    """All that the calls of `make` in a piece of shell would run."""
    pending = list(_calls(shell, directory, ()))
    seen = set(pending)
    while pending:
        call = pending.pop()
        for line in _Makefile(call, env).lines():
            yield line
            further = set(_calls(line.text, line.directory, call.variables)) - seen
            seen |= further
            pending += sorted(further, key=str)


def _calls(shell: str, directory: str, inherited: tuple[tuple[str, str], ...]) -> Iterator[_Call]:
    for words in simple_commands(shell) if "make" in shell else ():
        while words and _BEFORE_MAKE.fullmatch(words[0]):
            words = words[1:]
        if len(words) == 2 and words[0] == "cd":
            directory = os.path.normpath(os.path.join(directory, words[1]))
        elif words and os.path.basename(words[0]) in ("make", "gmake") and not any(map(_RUNS_NOTHING.fullmatch, words)):
            yield _call(words[1:], directory, dict(inherited))


def _call(arguments: list[str], directory: str, variables: dict[str, str]) -> _Call:
    file, targets = None, []
    words = iter(arguments)
    for word in words:
        if option := _OPTION_WITH_VALUE.fullmatch(word):
            value = option[2] or next(words, "")
            if option[1] in ("-C", "--directory"):
                directory = os.path.normpath(os.path.join(directory, value))
            elif option[1] in ("-f", "--file", "--makefile"):
                file = value
        elif assignment := _ASSIGNMENT.fullmatch(word):
            variables[assignment[1]] = assignment[3][:1000]
        elif re.match(r"\d*[<>]", word):  # a redirection ends the arguments
            break
        elif not word.startswith("-") and not word.isdigit() and word != "${nproc}":  # those two follow `-j`
            targets.append(word)
    return _Call(directory, file, tuple(targets), tuple(sorted(variables.items())))


class _Makefile:
    def __init__(self, call: _Call, env: Mapping[str, str]) -> None:
        self.call = call
        self.variables = {**env, "MAKE": "make", "CURDIR": call.directory}
        self.rules: dict[str, _Rule] = {}
        paths = [os.path.join(call.directory, name) for name in ([call.file] if call.file else _DEFAULT_NAMES)]
        if path := next(filter(os.path.isfile, paths), None):
            self._read(path, ())

    def _read(self, path: str, including: tuple[str, ...]) -> None:
        current: list[_Rule] = []
        lines = _joined_lines(path)
        for line, where in lines:
            if line.startswith("\t") and current:
                for rule in current:
                    rule.recipe.append((line, where))
                continue
            line = re.sub(r"(?<!\\)#.*", "", line).strip()
            word, *rest = line.split(maxsplit=1) or [""]
            if word == "define" and rest:
                body = []
                while (inner := next(lines, ("endef", where))[0]).strip() != "endef":
                    body.append(inner)
                self.variables[rest[0].rstrip(" :?=")] = "\n".join(body)
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(*assignment.groups())
            elif word in ("include", "-include", "sinclude") and rest:
                for name in self._expand(rest[0]).split():
                    included = os.path.normpath(os.path.join(self.call.directory, name))
                    if os.path.isfile(included) and included not in including:
                        self._read(included, (*including, included))
            elif ":" in line and word not in ("ifeq", "ifneq", "else"):
                current = self._add_rules(line, where)

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+=":
            self.variables[name] = f"{self.variables.get(name, '')} {value}"
        elif operator == "?=":
            self.variables.setdefault(name, value)
        elif operator != "!=":
            self.variables[name] = value if operator == "=" else self._expand(value).replace("$", "$$")

    def _add_rules(self, line: str, where: Where) -> list[_Rule]:
        head, _, recipe = line.partition(";")
        targets, _, prerequisites = self._expand(head).partition(":")
        if "=" in prerequisites:  # a variable for these targets, and no rule
            return []
        rules = [self.rules.setdefault(target, _Rule()) for target in targets.split()]
        for rule in rules:
            rule.prerequisites += prerequisites.replace("|", " ").lstrip(":").split()
            rule.recipe += [(recipe, where)] if recipe else []
        return rules

    def _expand(self, text: str, automatic: Mapping[str, str] | None = None) -> str:
        values = {**self.variables, **dict(self.call.variables), **(automatic or {}), "$": _DOLLAR}

        def value_of(reference: re.Match[str]) -> str:
            name = reference[1] or reference[2] or ""
            if name in values:
                return values[name]
            # An unknown variable may be one of the environment, as `$(GITHUB_WORKSPACE)` is.
            return f"{_DOLLAR}{name}" if name.startswith("GITHUB_") else ""

        for _ in range(_MOST_LEVELS):
            text = _REFERENCE.sub(value_of, text)[:_MOST_CHARACTERS]
        return text.replace(_DOLLAR, "$")

    def _rule_for(self, target: str) -> tuple[_Rule, str]:
        """With the part of the target that a `%` stands for."""
        rule = self.rules.get(target, _Rule())
        for pattern, general in self.rules.items() if not rule.recipe else ():
            before, percent, after = pattern.partition("%")
            if percent and (found := re.fullmatch(f"{re.escape(before)}(.+){re.escape(after)}", target)):
                needed = [name.replace("%", found[1]) for name in general.prerequisites]
                if general.recipe and all(map(self._can_have, needed)):
                    return _Rule(needed + rule.prerequisites, general.recipe), found[1]
        return rule, ""

    def _can_have(self, name: str) -> bool:
        return name in self.rules or os.path.exists(os.path.join(self.call.directory, name))

    def lines(self) -> Iterator[RecipeLine]:
        first = [target for target in self.rules if not target.startswith(".") and "%" not in target][:1]
        pending = list(self.call.targets or self._expand("$(.DEFAULT_GOAL)").split() or first)
        seen = set()
        while pending:
            if (target := pending.pop()) in seen:
                continue
            seen.add(target)
            rule, stem = self._rule_for(target)
            pending += rule.prerequisites
            needed = rule.prerequisites
            automatic = {"@": target, "*": stem, "<": " ".join(needed[:1]), "^": " ".join(needed)}
            for line, where in rule.recipe:
                text = re.sub(r"(?m)^[\s@+-]+", "", self._expand(line, automatic))
                yield RecipeLine(without_comments(text), where, self.call.directory)


def _joined_lines(path: str) -> Iterator[tuple[str, Where]]:
    """A line that ends in a backslash goes on in the next."""
    with open(path, "rb") as file:
        text = decode_file(file.read(), "replace")  # make takes any bytes in a comment
    parts: list[str] = []
    for number, line in enumerate(re.split(r"\r?\n", text), 1):
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield " ".join(parts), Where(shown_path(path), number - len(parts) + 1)
            parts = []
