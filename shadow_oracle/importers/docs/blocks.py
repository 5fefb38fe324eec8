"""The literal blocks of a Markdown, reStructuredText, man or cram file."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_SHELLS = re.compile(r"(?i)|(ba|z|k)?sh|shell|(ba)?sh-?session|shell-?(session|script)|console|terminal|text|txt|none")
_FENCE = re.compile(r"(?P<margin>(?:\s*>)*\s*(?:[-*+] +|\d+[.)] +)?)(?P<fence>`{3,}|~{3,})(?P<info>[^`]*)")
_DIRECTIVE = re.compile(r"\s*\.\. +(?:code-block|code|sourcecode|prompt):: *(\S*).*")
_ROFF_ESCAPE = re.compile(r"""\\(?:".*|[fFm](?:\(..|\[[^]]*]|.)|s[-+]?\d|\*?\((..)|\*?\[([^]]*)]|(.))""")
_BREAKS = ("br", "sp", "P", "PP", "LP")
_ROFF_CHARACTERS = {
    "aq": "'", "Aq": "'", "oq": "'", "cq": "'", "dq": '"', "lq": '"', "rq": '"', "ga": "`", "ha": "^", "ti": "~",
    "rs": "\\", "ba": "|", "bv": "|", "hy": "-", "mi": "-", "e": "\\", "~": " ", "&": "", "|": "", "^": "", "%": "",
    ":": "", ",": "", "/": "", "c": "", "at": "@", "sh": "#", "Do": "$", "lB": "[", "rB": "]", "lC": "{", "rC": "}",
    "ul": "_", "ru": "_", "sl": "/", "pl": "+", "eq": "=", "or": "|", "**": "*", "en": "-", "em": "--", "0": " ",
}  # fmt: skip


class Block(NamedTuple):
    line: int  # of its first line in the file
    lines: Sequence[str]
    file: str | None = None  # the name of the file that it shows, if it is no shell example


def blocks_of(name: str, text: str) -> Iterator[Block]:
    """The format goes by the file's name, and is Markdown by default."""
    lines = re.split(r"\r\n?|\n", text)
    if name.endswith(".t"):
        return iter([Block(1, [line[2:] if line.startswith("  ") else "" for line in lines])])
    if name.lower().endswith((".rst", ".rest")):
        return _restructured(lines)
    if re.search(r"\.(\d[a-z]*|man|roff)(\.in)?$", name) or re.search(r"(?m)^\.(TH|Dd) ", text[:4096]):
        return _roff(lines)
    return _markdown(lines)


def _dedented(line: int, lines: Sequence[str]) -> Block:
    return Block(line, textwrap.dedent("\n".join(lines)).split("\n"))


def _indented_end(lines: Sequence[str], start: int, least: int) -> int:
    """Where the lines from `start` stop being blank or indented by at least that much."""
    ends = (at for at in range(start, len(lines)) if lines[at].expandtabs(4)[:least].strip())
    return next(ends, len(lines))


def _markdown(lines: Sequence[str]) -> Iterator[Block]:
    at = 0
    while at < len(lines):
        if opening := _FENCE.fullmatch(lines[at]):
            closing = re.compile(rf"[\s>]*{opening['fence']}+\s*")
            end = next((n for n in range(at + 1, len(lines)) if closing.fullmatch(lines[n])), len(lines))
            margin = re.compile(r"^" + r"\s*>" * opening["margin"].count(">"))
            block = _dedented(at + 2, [margin.sub("", line) for line in lines[at + 1 : end]])
            title = re.search(r"""\b(?:title|filename)=["']([\w./-]*\.[\w]+)["']""", opening["info"])
            if title or _SHELLS.fullmatch(re.split(r"[\s,}]", opening["info"].strip(" {."))[0]):
                yield block._replace(file=title and title[1])
            at = end + 1
        elif lines[at].startswith(("    ", "\t")) and lines[at].strip() and (at == 0 or not lines[at - 1].strip()):
            end = _indented_end(lines, at, 4)
            end = next((n for n in range(at, end) if _FENCE.fullmatch(lines[n])), end)
            yield _dedented(at + 1, lines[at:end])
            at = end
        else:
            at += 1


def _restructured(lines: Sequence[str]) -> Iterator[Block]:
    at = 0
    while at < len(lines):
        line, at = lines[at].expandtabs(4), at + 1
        directive = _DIRECTIVE.fullmatch(line)
        if directive or (line.rstrip().endswith("::") and not line.lstrip().startswith("..")):
            end = _indented_end(lines, at, len(line) - len(line.lstrip(" *-")) + 1)
            while at < end and re.match(r"\s+:[\w-]+:", lines[at]):  # the directive's options
                at += 1
            if directive is None or _SHELLS.fullmatch(directive[1]):
                yield _dedented(at + 1, lines[at:end])
            at = end


def _unescaped(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        name = found[1] or found[2] or found[3] or ""
        if code := re.fullmatch(r"u([0-9A-F]{4}|(?:[1-9A-F]|10)[0-9A-F]{4})|char(\d{1,3})", name):
            return chr(int(code[1], 16) if code[1] else int(code[2]))
        return _ROFF_CHARACTERS.get(name, name)

    return _ROFF_ESCAPE.sub(character, text)


def _roff(lines: Sequence[str]) -> Iterator[Block]:
    """Besides its displays, a page may set a command apart by a prompt or by indenting it after a blank line.

    Under EXAMPLES it may also be a paragraph of its own, or a line in bold.
    """
    section, start, previous = "", 0, ""
    display: list[str] | None = None
    is_set_apart = False  # only indented lines have come since a blank one
    for number, line in enumerate(lines, 1):
        macro, rest = re.fullmatch(r"(?:[.']\s*(\S*) ?)?(.*)", line, re.DOTALL).groups("")  # type: ignore[union-attr]
        words = [quoted.replace('""', '"') or bare for quoted, bare in re.findall(r'"((?:[^"]|"")*)"?|(\S+)', rest)]
        text = None if line.startswith((".", "'")) else line
        if macro in ("B", "I", "Dl", "BI", "BR", "IB", "IR", "RB", "RI"):
            text = rest if macro == "Dl" else (" " if len(macro) == 1 else "").join(words)
        if macro in ("EE", "fi", "Ed", "Ve", "SH", "Sh") and display is not None:
            yield _dedented(start, display)
            display = None
        if macro in ("SH", "Sh"):
            section = rest.strip('" ').upper()
        elif section == "SYNOPSIS":
            continue
        elif macro in ("EX", "nf", "Bd", "Vb") and display is None:
            display, start = [], number + 1
        elif display is not None:
            display.append(_unescaped(text or ""))
        elif text is not None:
            command = _unescaped(text).strip()
            is_indented = text.startswith((" ", "\t"))
            is_bold = macro == "B" or (previous in _BREAKS and re.fullmatch(r"\\fB((?!\\f[RP]).)*\\f[RP]", text))
            stands_alone = macro == "Dl" or (is_indented and is_set_apart)
            if "EXAMPLE" in section:
                stands_alone = bool(stands_alone or is_bold or is_indented or previous in ("IP", "RS", "TP"))
            has_prompt = command.startswith(("$ ", "% ")) and ("EXAMPLE" in section or previous in _BREAKS)
            if has_prompt or (stands_alone and " " in command):
                yield Block(number, [command])
        previous = macro
        is_set_apart = not line.strip() or (is_set_apart and line.startswith((" ", "\t")))
    if display is not None:
        yield _dedented(start, display)
