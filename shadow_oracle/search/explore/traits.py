"""What is notable about an input: what it asks for, and what is odd about its values.

Once an input is shrunk, the traits that are left are what sets its difference off. They then tell which other inputs
show the same cause, and which are not worth a run. Traits that ask for something are options, subcommands, methods and
names. Those of a value start with "~".
"""

import re
from functools import lru_cache

from shadow_oracle.search.explore import texts
from shadow_oracle.search.explore.cases import DATA, Case, Part, Role

Traits = frozenset[str]
ABOUT_ITSELF = frozenset(("--help", "--version"))  # with these a program ignores the rest of its input

_WORD = re.compile(r"(?<![\w\\])[@$]?[A-Za-z_]\w+")
_OF_ANY_VALUE = {
    "~not ASCII": "[\x80-\ud7ff\ue000-\ufefe\uff00-\U0010ffff]|\\\\u(?!00[0-7])",
    "~not UTF-8": "[\ud800-\udfff]",
    "~byte order mark": "\ufeff",
    "~NUL": r"\x00|\\u0000",
    "~control character": r"[\x01-\x08\x0b\x0c\x0e-\x1f\x7f]|\\u00(?:[01][1-9a-f]|7f)",
    "~carriage return": r"\r|\\r",
    "~upper case": r"(?<![\d%])[A-Z]",
    "~negative": r"(?<![\w.])-\d",
    "~zero": r"(?<![\w.])0(?![\w.])",
    "~fraction": r"\d\.\d",
    "~padded number": r"\.\d*0(?!\d)|(?<![\w.])(?:0\d|\+\d)",
    "~exponent": r"\d[eE][-+]?\d",
    "~large number": r"(?<![\d.])\d{4}",
    "~huge number": r"\d{16}",
    "~not finite": r"(?i)\b(?:nan|inf|infinity)\b",
    "~long": r"(?s)\A.{250}",
}
_OF_LINES = {
    "~blank line": r"(?m)^[ \t]*\n",
    "~leading blank": r"(?m)^[ \t]+\S",
    "~trailing blank": r"(?m)\S[ \t]+$",
    "~no final newline": r"[^\n]\Z",
    "~empty field": r"(?m)^[,\t]|[,\t](?=[,\t]|$)",
}
_OF_JSON = {"~null": r"\bnull\b", "~empty value": r'""|\[\]|\{\}', "~escape": r"\\[^u]", "~deep": r"[\[{]{12}"}
_ANY_VALUE, _LINES, _JSON = (
    [(name, re.compile(pattern).search) for name, pattern in table.items()]
    for table in (_OF_ANY_VALUE, _OF_LINES, _OF_JSON)
)


def traits(case: Case) -> Traits:
    files = [part.name for part in case.parts if part.role is Role.FILE]
    found: set[str] = set()
    for part in case.parts:
        if files and part.role in (Role.WORD, Role.OPTION) and any(value in files for value in part.values):
            found.add("~file" if part.role is Role.WORD else part.known_as or part.name)
        else:
            found |= _of_part(part)
    has_data = any(part.role in DATA and part.values[0] for part in case.parts)
    return frozenset(found if has_data or case.steps() else {*found, "~no input"})


def asked(found: Traits) -> Traits:
    return frozenset(trait for trait in found if trait[0] != "~")


@lru_cache(maxsize=16384)
def _of_part(part: Part) -> Traits:
    found = {name for value in part.values for name, search in _ANY_VALUE if search(value)}
    if part.role in DATA:
        return frozenset(found | _of_data(part.values[0]))
    if part.role is Role.STEP:
        return frozenset([] if part.name in ("GET", "") else [part.name])
    found.update(word for value in part.values for word in _WORD.findall(re.sub(r"\{\{.*?\}\}", "", value)))
    if "" in part.values:
        found.add("~empty value")
    if part.role is Role.WORD:
        found.update(f"~{sign}" for sign in re.findall(r"[-+*/%=<>!?:]+", re.sub(texts.NUMBER, "", part.values[0])))
    return frozenset(found | {part.known_as or part.name} - {""})


def _of_data(text: str) -> set[str]:
    if texts.is_json(text):
        return {name for name, search in _JSON if search(text)}
    if re.match(r'\s*[\[{"]', text) and text.count("\n") < 2:
        return {"~broken JSON"}
    rows = text.split("\n")
    found = {name for name, search in _LINES if search(text)}
    found.update(f"~{sign}" for sign in set(text) & set("!\"#$%&'()*+/;<=>?@[\\]^_`{|}~"))
    return found | ({"~repeated line"} if len(set(rows[:-1])) < len(rows) - 1 else set())
