"""Reads a program's `--help` and its man page for options, subcommands, operands and examples.

There is no standard for either, so this follows the habits of getopt, argparse, click, clap, cobra and Go's flag. A
wrong guess only costs a few runs, which the program refuses.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

_NAME = r"--?[A-Za-z0-9?][\w-]*"
_OPTION_LINE = re.compile(rf"^[\s│|*•]{{0,14}}(?P<spec>(?:{_NAME}|--\[no-\]).*?)(?:(?:\s{{2,}}|\t)(?P<about>.*))?$")
_METAVAR = r"<[^>]+>|\{[^}]+\}|\[[^\]]+\]|[^\s,\[]+(?:,[A-Z]+)*"
_COMMANDS_HEADING = re.compile(r"(?i)^\W*(?:[\w ]* )?(?:sub-?)?commands?\b[\w ]*\W*$")
_NO_OPERAND = re.compile(r"(?i)^(?:global )?(?:options?|flags?|args?|arguments?|(?:sub)?command)$")
_MOST_CHOICES = 30
_LONGEST_ABOUT, _LONGEST_LINE = 2000, 1000  # characters; what follows is not read
_ROFF_CHARACTERS = {"aq": "'", "dq": '"', "lq": '"', "rq": '"', "cq": "'", "oq": "'", "em": "-", "en": "-", "rs": "\\"}


class Option(NamedTuple):
    names: tuple[str, ...]
    takes: tuple[str, ...] = ()  # what the manual calls each value
    is_joined: bool = False  # its long name is written with "="
    is_value_optional: bool = False
    choices: tuple[str, ...] = ()
    about: str = ""

    @property
    def name(self) -> str:
        return max(self.names, key=len)


class Operand(NamedTuple):
    name: str
    is_optional: bool = False
    choices: tuple[str, ...] = ()
    about: str = ""


class Example(NamedTuple):
    words: tuple[str, ...]
    stdin: str | None = None


@dataclass
class Manual:
    options: list[Option] = field(default_factory=list)
    operands: list[Operand] = field(default_factory=list)
    subcommands: dict[str, "Manual"] = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)
    joiners: set[str] = field(default_factory=set)  # as the "=" of an operand NAME=VALUE

    @cached_property
    def by_name(self) -> dict[str, Option]:
        return {name: option for option in reversed(self.options) for name in option.names}

    def below(self, path: tuple[str, ...]) -> "Manual":
        return self.subcommands.get(path[0], Manual()).below(path[1:]) if path else self

    def read(self, text: str, names: tuple[str, ...], path: tuple[str, ...] = ()) -> None:
        """Adds what one more text tells. `names` are what the program may call itself, and `path` its subcommands."""
        lines = [line[:_LONGEST_LINE] for line in re.sub(r"\x1b\[[\d;]*m|.\x08", "", text).splitlines()]
        usages = list(_usages(lines))
        for option in _listed_options(lines):
            self._add(option, is_sure=bool(option.about))
        for option in _options_of_usage("\n".join(usages), text):
            self._add(option, is_sure=True)
        for option in _mentioned_options(text):
            self._add(option, is_sure=False)
        for name in _subcommands(lines, usages):
            if name not in (*names, *path, "help"):
                self.subcommands.setdefault(name, Manual())
        self.operands = self.operands or next(filter(None, (self._operands(each, path, names) for each in usages)), [])
        self.operands = [each._replace(about=each.about or _about(each.name, lines)) for each in self.operands]
        self.examples = list(dict.fromkeys([*self.examples, *_examples(lines, names)]))
        self.joiners.update(re.findall(r"(?i)(?<![\w-])<?(?:key|name|var|variable)>?([=:@])<?val", text))
        self.__dict__.pop("by_name", None)

    def _add(self, option: Option, is_sure: bool) -> None:
        """`is_sure` says whether to believe that it takes a value, if it was first read without one."""
        for at, known in enumerate(self.options):
            if set(known.names) & set(option.names):
                choices = tuple(dict.fromkeys((*known.choices, *option.choices)))
                taken = {name for each in self.options for name in each.names}
                names = (*known.names, *(name for name in option.names if name not in taken))
                best = option if option.takes and not known.takes and is_sure else known
                self.options[at] = best._replace(names=names, choices=choices if best.takes else ())
                return
        self.options.append(option)

    def _operands(self, usage: str, path: tuple[str, ...], names: tuple[str, ...]) -> list[Operand]:
        words = re.findall(r"\[(?:[^\[\]]|\[[^\]]*\])*\]|<[^>]*>|\{[^}]*\}|[^\s.]\S*", usage)[1:]
        takes = {name: len(option.takes) for option in self.options for name in option.names}
        operands, skip = [], 0
        for word in words:
            name = word.strip("[]<>. ").split(" [")[0]
            if skip or name.startswith(("-", "(")):
                skip = skip - 1 if skip else takes.get(word, 0)
            elif re.search(r"\w", name) and name not in (*path, *names) and not _NO_OPERAND.match(name):
                choices = _listed_choices(name)
                if not (choices and set(choices) <= {*self.subcommands, "help"}):
                    operands.append(Operand(name, word.startswith("["), choices))
                    inner = re.findall(r" \[<?(\w+)>?[\] ]", word)  # as in [year [month]]
                    operands += (Operand(each, True) for each in inner if each != name)
        return operands[:4]


def _about(operand: str, lines: list[str]) -> str:
    described = (re.match(rf"\s+[<\[]?{re.escape(operand)}[>\].]*\s{{2,}}(\S.*)", line) for line in lines)
    return next((found[1] for found in described if found), "")


def _usages(lines: list[str]) -> Iterator[str]:
    """Each starts with the program's name."""
    for at, line in enumerate(lines):
        if found := re.match(r"(?i)\s*(?:usage:|synopsis$|usage$)\s*(.*)", line):
            following = [each for each in lines[at + 1 : at + 12] if found[1] or each.strip()]
            usage = found[1] or (following.pop(0) if following else "")
            while following and re.match(r"\s{6,}[\[<{(A-Za-z-]", following[0]) and ":" not in following[0]:
                if following[0].split()[0] == usage.split()[0]:
                    break
                usage += " " + following.pop(0).strip()
            yield re.sub(r"^\s*python[\d.]* -m ", "", usage).strip()


def _listed_options(lines: list[str]) -> Iterator[Option]:
    matches = [_OPTION_LINE.match(line.rstrip(" │")) for line in lines]
    for at, found in enumerate(matches):
        if found is None:
            continue
        about = [found["about"] or ""]
        for line, other in zip(lines[at + 1 : at + 9], matches[at + 1 : at + 9], strict=True):
            if other or (not line.strip() and any(about)):
                break
            about.append(line.strip())
        yield from _options_in(found["spec"].removesuffix(":"), " ".join(about).strip())


def _options_in(spec: str, about: str) -> Iterator[Option]:
    names: list[str] = []
    takes: list[str] = []
    is_joined = is_optional = False
    negations = [f"--no-{name}" for name in re.findall(r"--\[no-\]([\w-]+)", spec)]
    spec = spec.replace("--[no-]", "--")
    for piece in re.split(rf"\s*(?:[,/|]|\sor\s)\s*(?={_NAME})", spec):
        if (found := re.match(rf"({_NAME})(\[?=|\[|\s+|$)?(.*)", piece)) is None:
            continue
        glue, rest = found[2] or "", found[3]
        if glue == "=" and rest.islower() and not takes and (found[1] in names or len(spec.split("=")) > 2):
            # As in `-c, --check, --check=quiet`, where the value is one choice and only the long name takes it.
            yield Option((found[1],), ("VALUE",), True, True, (rest,), about)
            continue
        (negations if names and found[1].startswith("--no-") else names).append(found[1])
        values = [word for word in re.findall(_METAVAR, rest) if word.strip("[]. ")]
        if len(values) > 2 or (len(values) == 2 and not about):  # the description follows after only one space
            count = next((n for n, word in enumerate(values) if word[0] not in "<{[" and not word.isupper()), 3)
            count = 2 if len(values) == 2 and spec == piece and not about else max(count, "=" in glue)
            values, about = values[:count], " ".join([*values[count:], about])
        if values:
            is_optional = glue.startswith("[") or values[0].startswith("[") and "|" not in values[0]  # noqa: RUF021
            takes = [word.strip("[]<>.") for word in values if "..." not in word or word is values[0]][:2]
            is_joined = is_joined or "=" in glue
    choices = (_listed_choices(takes[0]) or _described_choices(about)) if takes else ()
    if names:
        yield Option(tuple(dict.fromkeys(names)), tuple(takes), is_joined, is_optional, choices, about[:400])
    yield from (Option((name,)) for name in negations)


def _options_of_usage(usages: str, text: str) -> Iterator[Option]:
    # BSD writes letters that take the same kind of value together, as in [-GgKk N] and [-Cc[x]].
    for letters, needed, optional in re.findall(
        r"\[-(?=\w*[a-z][A-Z]|[A-Z][a-z]\b)(\w+)(?: (\w+)|\[(\w+)\])\]", usages
    ):
        yield from (Option((f"-{letter}",), (needed or optional,), False, bool(optional)) for letter in letters)
    for found in re.finditer(rf"\[({_NAME})(?:([ =])([^\]|\[]+))?[\]|]", usages):
        if found[3]:
            yield Option((found[1],), (found[3].strip("<> ."),), found[2] == "=", False, _listed_choices(found[3]))
        elif re.fullmatch(r"-\w{2,}", found[1]) and not re.search(rf"(?m)^[ \t]*{found[1]}\b", text):
            yield from (Option((f"-{letter}",)) for letter in found[1][1:])
        else:
            yield Option((found[1],))


def _mentioned_options(text: str) -> Iterator[Option]:
    for name, value in re.findall(r"(?<![\w-])(--[a-z][a-z0-9-]*[a-z0-9])(?![\w-])(?:=([\w-]+))?", text):
        yield Option((name,), ("VALUE",), True, False, (value,)) if value.islower() else Option((name,))


def _listed_choices(metavar: str) -> tuple[str, ...]:
    choices = re.split(r"\s*[|,]\s*", metavar.strip("{}()[]<> "))
    is_list = len(choices) > 1 and all(re.fullmatch(r"[\w.+-]+", each) for each in choices) and not metavar.isupper()
    return tuple(choices[:_MOST_CHOICES]) if is_list else ()


def _described_choices(about: str) -> tuple[str, ...]:
    about = about[:_LONGEST_ABOUT]
    lists = re.findall(r"(?<![\w.+-])(?:[\w.+-]+(?: -\w)?(?:,\s+|\s*\|\s*|,|,? or ))+[\w.+-]*\w", about)
    lists = [found for found in lists if len(re.findall(r"[,|]| or ", found)) > 1 or "," not in found]
    listed = [word for found in lists for word in re.findall(r"(?<![\w-])\w[\w.+-]*", found) if word != "or"]
    defaults = re.findall(r"(?i)\bdefaults?(?: is| to|:|=)?\s+([\w.+-]*\w)", about)
    return tuple(dict.fromkeys([*quoted_words(about), *listed, *defaults]))[:_MOST_CHOICES]


def quoted_words(text: str) -> list[str]:
    return re.findall(r"""(?<!\w)['"`\u2018]([^\s'"`\u2019-][^\s'"`\u2019]{0,30})['"`\u2019](?!\w)""", text)


def _subcommands(lines: list[str], usages: list[str]) -> Iterator[str]:
    for usage in usages:
        for found in re.finditer(r"\{([\w,-]+)\} \.\.\.", usage):
            yield from found[1].split(",")
    is_listing, margin = False, None
    for line in lines:
        if len(line.split()) <= 6 and _COMMANDS_HEADING.match(" ".join(line.split())):
            is_listing, margin = True, None
        elif is_listing and (entry := re.match(r"([\s│]+)([a-z][\w-]*)(?:,|:?\s{2,}|\t| - | [<\[]|$)", line)):
            margin = margin or entry[1]
            if entry[1] == margin:
                yield entry[2]
        elif line[:1].strip():
            is_listing = False


def _examples(lines: list[str], names: tuple[str, ...]) -> Iterator[Example]:
    program = "|".join(map(re.escape, names))
    for at, line in enumerate(lines):
        found = re.match(rf"\s*(?P<prompt>[$%] )?(?:(?:echo|printf) (?P<input>.*?) \| )?(?:{program}) (.+)", line)
        if found is None or not (found["prompt"] or found["input"] or re.match(r"['\"]|-\S", found[3])):
            continue
        if re.search(r"[|;&<>`\[]|\$\(", re.sub(r"""'[^']*'|"[^"]*\"""", "", found[3])):
            continue
        try:
            words = tuple(shlex.split(found[3], comments=True))
            stdin = " ".join(shlex.split(found["input"])).replace("\\n", "\n") + "\n" if found["input"] else None
        except ValueError:
            continue
        following = "".join(lines[at + 1 : at + 2])
        if stdin is None and not found["prompt"] and following.startswith(" ") and not line.startswith(" "):
            stdin = following.strip() + "\n"  # a manual may show the input below the command
        yield Example(words, stdin)


def man_text(roff: str) -> str:
    """A man page as plain lines, as far as reading it needs."""
    lines = []
    for line in roff.splitlines():
        if macro := re.match(r"[.'](\S*)\s*(.*)", line):
            name, rest = macro[1], macro[2]
            if name in ("It", "Fl", "Op"):
                line = re.sub(r"\bFl ", "-", f"{name} {rest}")
                line = re.sub(r"\b(?:It|Op|Ns|Xo|Cm) ?", "", re.sub(r"\bAr (\w+)", r"<\1>", line))
            elif re.fullmatch(r"[BIR]{1,2}|S[HS]|IP", name):
                words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', rest)]
                line = "".join(words[:1]) if name == "IP" else ("" if name[-1] != name[0] != "S" else " ").join(words)
            else:
                continue
        lines.append(re.sub(r"\\(?:f(?:\[\w*\]|\(..|.)|\((..)|\[(\w+)\]|(.))", _roff_character, line))
    return "\n".join(lines)


def _roff_character(found: re.Match[str]) -> str:
    if found[3]:
        return "\\" if found[3] == "e" else "" if found[3] in "&,/c:|^%" else found[3]
    return _ROFF_CHARACTERS.get(found[1] or found[2] or "", "")
