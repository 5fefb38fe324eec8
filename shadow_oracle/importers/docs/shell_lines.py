"""The commands in a literal block, and as much of their shell syntax as it takes to see what they run and name."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shadow_oracle.importers.docs.blocks import Block

_PROMPT = re.compile(r"\s*(?:\([\w.-]+\) )?(?:[\w.-]+@[\w.-]+[:\w~/.-]* ?|~[\w/.-]* ?)?[$%❯] (?=\s*\S)")
_TOKEN = re.compile(
    r"""(?P<gap>[ \t]+|\\\n|\#[^\n]*)
    |(?P<heredoc><<-?[ \t]*['"\\]?(?P<mark>\w+)['"]?)
    |(?P<separator>&&|\|\||[<>$]\(|[|;&()`\n])
    |(?P<redirection>\d?(?:<<<|>>|[<>]&|[<>]))
    |(?P<word>(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|\$(?!\()|[^\s'"\\|;&()<>`$])++)""",
    re.VERBOSE | re.DOTALL,
)
# Words that a command may follow.
_LEADS = re.compile(r"\w+=.*|[!{}]|if|then|else|elif|fi|while|until|do|done|time|env|xargs|exec|command", re.DOTALL)
_TAKES_A_VALUE = {"xargs": ("-I", "-d", "-E", "-a"), "env": ("-u",)}
_MOST_LINES = 300  # of one command


class Word(NamedTuple):
    text: str  # as written
    start: int
    role: str  # "program", "argument", "lead", or the redirection that it follows


class Command(NamedTuple):
    line: int
    text: str
    words: Sequence[Word]
    signs: Sequence[str]  # its separators and redirections
    output: Sequence[str] = ()  # as the manual shows it


def parsed(text: str, line: int = 0) -> Command | None:
    """None if it is not complete: a quote or a here-document is open, or it ends in `|`, `&&` or a backslash."""
    words: list[Word] = []
    signs: list[str] = []
    marks: list[str] = []
    at, role, redirection, is_open = 0, "program", "", False
    wrapper = ""
    while at < len(text):
        if (token := _TOKEN.match(text, at)) is None:
            return None
        at = token.end()
        if token["word"]:
            # The options of a wrapper, as in `xargs -n1 tool`, come before its command too.
            follows_lead = bool(words) and words[-1].role == "lead"
            is_option = token[0].startswith("-") or token[0].isdigit()
            is_value = follows_lead and words[-1].text in _TAKES_A_VALUE.get(wrapper, ())
            holds_a_command = wrapper == "env" and re.match(r"-[0iv]*S|--s", token[0])
            leads = _LEADS.fullmatch(token[0]) or is_value or (is_option and follows_lead and not holds_a_command)
            wrapper = token[0] if token[0] in _TAKES_A_VALUE else wrapper
            words.append(
                Word(token[0], token.start(), redirection or ("lead" if role == "program" and leads else role))
            )
            role = "argument" if words[-1].role == "program" else role
            redirection, is_open = "", False
        elif token["heredoc"]:
            marks.append(token["mark"])
            signs.append("<<")
        elif token["redirection"]:
            signs.append(redirection := token[0].lstrip("0123456789"))
        elif token["separator"]:
            closes = token[0] == ")" or (token[0] == "`" and signs.count("`") % 2 == 1)
            signs.append(token[0])
            wrapper = ""
            role, is_open = "argument" if closes else "program", token[0] in ("|", "&&", "||") or is_open
            while token[0] == "\n" and marks:
                if (end := re.compile(rf"^\t*{marks.pop(0)}$", re.MULTILINE).search(text, at)) is None:
                    return None
                at = end.end()
    plain = [word.text for word in words if word.role in ("lead", "program")]
    openings = sum(map(plain.count, ("for", "while", "until", "if")))
    if marks or is_open or openings > plain.count("done") + plain.count("fi"):
        return None
    return Command(line, text, words, signs)


def commands_of(block: Block) -> Iterator[Command]:
    """Where a block has prompts, the lines between them are output. Otherwise each line is a command."""
    lines = block.lines
    has_prompts = any(map(_PROMPT.match, lines))
    at = 0
    while at < len(lines):
        first, prompt = at, _PROMPT.match(lines[at])
        at += 1
        if not lines[first].strip() or (has_prompts and prompt is None):
            continue
        text = lines[first][prompt.end() if prompt else 0 :].lstrip()
        command = parsed(text, block.line + first)
        end = at
        while command is None and end < min(len(lines), first + _MOST_LINES):
            text += "\n" + (re.sub(r"^>( |$)", "", lines[end]) if has_prompts else lines[end])
            command, end = parsed(text, block.line + first), end + 1
        if command is None:  # prose with an apostrophe in it, most likely
            yield Command(block.line + first, lines[first], (), ())
            continue
        at = end
        while has_prompts and at < len(lines) and not _PROMPT.match(lines[at]):
            at += 1
        if command.words:
            yield command._replace(output=lines[end:at])
