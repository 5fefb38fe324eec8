"""Drafts a cell for each example that calls the binary.

An example seldom stands alone. So its cell first repeats, in silence, the earlier commands that it may depend on, and
gets the files that it names: those that the manual shows with `cat`, and those that lie beside the manual.
"""

import gzip
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from shadow_oracle.config import nodes
from shadow_oracle.config.shell_lines import syntax_error
from shadow_oracle.importers.arguments import without_secrets
from shadow_oracle.importers.docs.blocks import blocks_of
from shadow_oracle.importers.docs.shell_lines import Command, Word, commands_of
from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.importers.inputs import read_input
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode_file, encode

_BIN = "\ufdd3"  # stands for {{bin}} until a text is finished
_MOST_BYTES = 16 * limits.MIB
_FILE_NAME = re.compile(r"[\w./-]*[\w-]\.[A-Za-z]\w{0,7}")
_OF_BASH = re.compile(
    r"<<<|[<>=]\(|\$'|&>|\|&|\[\[|\{\w+\.\.\w+}|\{[\w.]+,[\w.,]+}|\becho +-n?e|\$\{(?:!|#?\w+(?:[\[/^,]|:\d))"
)
_GIVEN_VARIABLES = frozenset({"HOME", "PWD", "PATH", "TMPDIR", "TESTDIR", "IFS"})


@cache
def _words(kind: str) -> frozenset[str]:
    listed = nodes.read_file(os.path.join(os.path.dirname(__file__), "words.yaml")).value[kind]
    return frozenset(node.value for node in listed.value)


def _unquoted(word: str) -> str:
    return "".join(shlex.split(word.replace("\\\n", "")))


def _is_a_mere_slash(words: Sequence[str]) -> bool:
    """Whether the last word is a separator or a division. Otherwise it may be the root, as in `find / -delete`."""
    before = r" -F | (?:cut|paste) -d | sort -t | --[\w-]*(?:delim|sep)[\w-]*[ =]| (?:tr|echo|expr|printf)(?: \S+)? "
    return re.search(rf"""(?:{before})['"]?/['"]?$""", " " + " ".join(words)) is not None


class _Step(NamedTuple):
    command: Command
    block: int
    names: frozenset[str]  # its words that could name a file


def draft_docs(paths: Sequence[str], name: str, drafter: Drafter) -> list[Draft]:
    drafts = [draft for path in paths for draft in _Manual(path, name, drafter).drafts()]
    if not drafts:
        said = "".join(f"\n{note}" for note in drafter.notes) or "; check the name that is given with --as"
        raise ShadowError(f'no example in {listing(paths)} can be a cell that runs "{name}"{said}')
    return drafts


def _read(path: str) -> str:
    data = encode(read_input(path))
    try:
        if path.endswith(".gz"):
            with gzip.open(path) as file:
                data = file.read(_MOST_BYTES + 1)
        if len(data) > _MOST_BYTES:
            raise ShadowError(f"{path} is larger than {_MOST_BYTES // limits.MIB} MiB; give its pages one by one")
        return decode_file(data, "surrogateescape").replace("\u00a0", " ")
    except (OSError, EOFError, UnicodeError) as problem:
        raise ShadowError(f"{path}: cannot be read as text: {problem}") from None


class _Manual:
    def __init__(self, path: str, name: str, drafter: Drafter) -> None:
        self._path, self._name, self._drafter = path, name, drafter
        self._shown: dict[str, str] = {}  # files, by name
        self._steps: list[_Step] = []
        self._variables = set(_GIVEN_VARIABLES)

    def drafts(self) -> Iterator[Draft]:
        for block in blocks_of(self._path.removesuffix(".gz"), _read(self._path)):
            if block.file:
                self._shown[os.path.normpath(block.file)] = "\n".join(block.lines) + "\n"
                continue
            for command in commands_of(block):
                if draft := self._take(command, block.line):
                    yield draft

    def _is_the_binary(self, word: str) -> bool:
        return self._name in (word, os.path.basename(word))

    def _calls(self, command: Command) -> list[int]:
        return [at for at, word in enumerate(command.words) if self._is_a_call(word)]

    def _is_a_call(self, word: Word) -> bool:
        """The binary may itself be a wrapper, such as xargs. The program that it runs is held to the usual rules."""
        if word.role == "lead":
            return word.text == self._name
        return word.role == "program" and self._is_the_binary(word.text)

    def _take(self, command: Command, block: int) -> Draft | None:
        words = [_unquoted(word.text) for word in command.words]
        names = {os.path.normpath(part) for word in words for part in (word, re.split("[=@]", word)[-1]) if part}
        step = _Step(command, block, frozenset(names - {".", self._name}))
        refusal = self._refusal(command)
        draft = None
        if self._calls(command):
            try:
                draft = None if refusal else self._draft(step)
            except ShadowError as problem:
                refusal = str(problem)
        elif not re.match(rf"\W*(sudo )?{re.escape(self._name)} ", command.text):  # it is no example of the binary
            self._note_shown_file(command, words)
            if refusal:
                return None
        if refusal:
            self._drafter.note(
                f"{self._path}:{command.line}: left out, since {refusal}: {command.text.splitlines()[0]}"
            )
        elif draft or self._has_effects(command):
            self._steps.append(step)
        return draft

    def _note_shown_file(self, command: Command, words: Sequence[str]) -> None:
        if len(words) == 2 and words[0] == "cat" and not command.signs and any(command.output):
            name = os.path.normpath(words[1])
            if not any(name in step.names for step in self._steps):
                self._shown[name] = "\n".join(command.output).rstrip("\n") + "\n"

    def _refusal(self, command: Command) -> str | None:
        if not command.words:
            return "a quote in it is not closed"
        bare = re.sub(r"""'[^']*'|"[^"]*"|\\.|\s#.*""", "Q", command.text.partition("<<")[0])
        if re.search(r"<[\w][\w .|/-]*>(?!\s?[\w./&])|<[\w-]+>|\s\[(-|[A-Za-z][\w -]+[].])|\.\.\.(\s|$)|…", bare):
            return "it is a pattern to fill in"
        if "&" in command.signs and "&>" not in command.text:
            return "it runs in the background"
        unquoted = re.sub(r"'[^']*'|\\.", "", command.text.partition("<<")[0])
        inner = re.findall(r"(?:\$\(|`)\s*([^\s()`]+)", " ".join(re.findall(r'"[^"]*"', unquoted)))
        is_binary = False
        for at, word in enumerate(command.words):
            if word.role == "program":
                is_binary = self._is_the_binary(word.text)
                inner += [] if is_binary else [word.text]
                continue
            text = re.split("^[\\w-]+=", _unquoted(word.text))[-1]
            is_outside = ".." in text.split("/") or (text.startswith("/") and os.path.lexists("/" + text.split("/")[1]))
            is_harmless = (
                re.fullmatch("/dev/(null|stdin|stdout|stderr|zero)", text)
                or (text == ".." and (is_binary or not self._has_effects(command)))
                or (text == "/" and _is_a_mere_slash([each.text for each in command.words[: at + 1]]))
            )
            if is_outside and not is_harmless:
                return f"it names {text}, which is outside the cell's directory"
            if word.text in ("-exec", "-execdir", "-delete") and not is_binary:
                return f"it uses {word.text}"
        if other := next((program for program in inner if program not in _words("utilities")), None):
            return f"it also runs {other}"
        self._variables.update(*(re.findall(each, unquoted) for each in (r"(\w+)=", r"\b(?:for|read(?: -r)?) (\w+)")))
        unset = sorted(set(re.findall(r"\$\{?([A-Za-z_]\w*)", unquoted)) - self._variables)
        return f"it uses ${unset[0]}, which the manual does not set" if unset else None

    def _has_effects(self, command: Command) -> bool:
        programs = [word.text for word in command.words if word.role == "program"]
        writes = any(word.role in (">", ">>") and not word.text.startswith("/dev/") for word in command.words)
        return writes or not programs or not _words("with_effects").isdisjoint(programs) or "sed -i" in command.text

    def _prepares(self, earlier: _Step, step: _Step, names: set[str]) -> bool:
        command = earlier.command
        if not (calls := self._calls(command)):
            sets_the_scene = re.search(r"^(cd|export|mkdir|\w+=)|[\s>/]\.\w", command.text) is not None
            return earlier.block == step.block or sets_the_scene or not names.isdisjoint(earlier.names)
        args = [word.text for word in command.words[calls[0] + 1 :][:2]]
        if not self._has_effects(command) and (command.signs or not {"-h", "--help", "--version"}.isdisjoint(args)):
            return False  # it only prints
        made = [name for name in names & earlier.names if _FILE_NAME.fullmatch(name) and self._source(name) is None]
        return earlier.block == step.block or bool(made) or not _words("preparing").isdisjoint(args)

    def _is_unused(self, earlier: _Step, later: Sequence[_Step]) -> bool:
        """Whether it only sets a variable of the shell's, which none of the later commands reads."""
        command = earlier.command
        found = re.fullmatch(r"(\w+)=(?:\([^()]*\)|'[^']*'|\"[^\"]*\"|[^\s;&|]*)", command.text)
        if not found or found[1] in _GIVEN_VARIABLES or re.match("LANG|LC_|TZ$", found[1]):
            return False
        is_exported = any(re.search(rf"\bexport .*\b{found[1]}\b", each.command.text) for each in self._steps)
        return not is_exported and not any(re.search(rf"\b{found[1]}\b", each.command.text) for each in later)

    def _source(self, name: str) -> str | None:
        """Where a file that an example names comes from: "" if the manual shows it, else its path."""
        if name.startswith(("/", "..", "~")) or "\0" in name:
            return None
        paths = (os.path.join(os.path.dirname(self._path), name), name)
        return "" if name in self._shown else next(filter(os.path.exists, paths), None)

    def _files(self, steps: Sequence[_Step]) -> dict[str, Json]:
        words = [word for step in steps for word in step.command.words]
        made = {os.path.normpath(_unquoted(word.text)) for word in words if word.role == ">"}
        programs = {word.text for word in words if word.role == "program"}
        # In `tool build`, a folder of that name is not meant.
        subcommands = {after.text for word, after in pairwise(words) if self._is_the_binary(word.text)}
        subcommands &= _words("preparing") | {"test", "docs", "doc"}
        names = {re.sub(r"^\$\{?TESTDIR}?/", "", name) for step in steps for name in step.names} - programs
        files: dict[str, Json] = {}
        for name in sorted({*names, *(name for name in self._shown if name.startswith(".") or self._name in name)}):
            source = self._source(name)
            if source == "":
                files[self._drafter.text(name)] = self._drafter.text(self._shown[name])
            elif source and name not in made and (os.path.isfile(source) or name not in subcommands):
                if refusal := self._drafter.fixtures.refusal(source):
                    raise ShadowError(f"{name} cannot be copied: {refusal}")
                files[self._drafter.text(name)] = self._drafter.copy_of(source)
        return files

    def _draft(self, step: _Step) -> Draft:
        names = set(step.names)
        before: list[_Step] = []
        for earlier in reversed(self._steps):
            if self._prepares(earlier, step, names) and not self._is_unused(earlier, [*before, step]):
                before.insert(0, earlier)
                names |= earlier.names
        files, command = self._files([*before, step]), step.command
        known = {*files, *(name for earlier in before for name in earlier.names)}
        missing = [
            word
            for word in command.words
            if word.role in ("<", "argument") and os.path.normpath(word.text) not in known and "$" not in word.text
        ]
        call = self._calls(command)[0]
        for word in missing:
            feeds_it = word.role == "<" or (word.start < command.words[call].start and command.words[0].text == "cat")
            if feeds_it and not word.text.startswith(("/dev/", "-")):
                raise ShadowError(f"its input {word.text} is neither shown nor beside the manual")
        if absent := [word.text for word in missing if _FILE_NAME.fullmatch(word.text)]:
            where = f"{self._path}:{command.line}"
            self._drafter.note(f"{where}: there is no {listing(absent)}; if the example reads it, its cell only fails.")
        args = [_unquoted(word.text) for word in command.words[call + 1 :]]
        args = without_secrets(args, self._drafter.redactor, known.__contains__)
        is_plain = call == 0 and not command.signs and not re.search(r"[$*?~`{\[]", re.sub("'[^']*'", "", command.text))
        content: dict[str, Json] = {"files": files} if files else {}
        if is_plain and not before:
            content["exec"] = {"args": list(map(self._drafter.text, args))}
        else:
            content |= self._shell_cell([earlier.command for earlier in before], command)
        return Draft("docs", self._drafter.name(" ".join(args)) or "no-args", content)

    def _shell_cell(self, before: Sequence[Command], command: Command) -> dict[str, Json]:
        def with_binary(command: Command) -> str:
            text = command.text
            for word in (command.words[at] for at in reversed(self._calls(command))):
                text = text[: word.start] + _BIN + text[word.start + len(word.text) :]
            without_secrets([_unquoted(word.text) for word in command.words], self._drafter.redactor, os.path.exists)
            return text

        line = with_binary(command)
        if before:
            line = "\n".join(["{", *map(with_binary, before), "} >/dev/null 2>&1", line])
        line = f"TESTDIR=$PWD\n{line}" if "TESTDIR" in line else line
        if not _OF_BASH.search(line):
            if complaint := syntax_error(line.replace(_BIN, "binary")):
                raise ShadowError(f"it does not parse, with the commands before it ({complaint})")
            return {"exec": {"run": self._drafter.text(line).replace(_BIN, "{{bin}}")}}
        quoted = shlex.quote(line.replace(_BIN, '"$0"'))
        return {"exec": {"run": f"bash -c {self._drafter.text(quoted)} {{{{bin}}}}"}, "needs": ["bash"]}
