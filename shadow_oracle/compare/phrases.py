"""The pieces that a finding's headline is made of."""

import re

from shadow_oracle.compare import edits
from shadow_oracle.compare.edits import ECHO, TextEdit
from shadow_oracle.model.exactjson import Json, dumps
from shadow_oracle.model.words import plural

BRIEF = 60  # characters of one value


def edit_in_words(edit: TextEdit, labels: list[str], new_text: str) -> str:
    said = []
    for old, new in list(dict.fromkeys(each[:2] for each in edit.words))[:2]:
        if old and new:
            said.append(f"{quoted(old)} -> {quoted(new)}")
        elif (new or old) in ('"', "'"):
            said.append(f"quotes were {'added' if new else 'removed'}")
        else:
            said.append(f"{quoted(new or old)} was {'added' if new else 'removed'}")
    if (more := len({each[:2] for each in edit.words}) - 2) > 0:
        said.append(plural(more, "more edit"))
    if edit.values:
        what = "number" if edits.as_number(edit.values[0].old) is not None else "value"
        where = f"in {labels[0]}" if labels[0].startswith(edits.COLUMN) else f"at {quoted(labels[0])}"
        said.append(f"the {what} {where} changed" if labels[0] else f"a {what} changed")
    elif not edit.words:
        said.append("a number is written another way" if edit.is_respelled else "it changed past what is shown")
    # An insertion, or a change of punctuation, means nothing without the text that it is in.
    is_part = edit.words and edit.words[0].new != new_text.rstrip("\n")
    if is_part and not all(re.search(r"\w", side) for side in edit.words[0][:2]):
        start = max(0, new_text.find(edit.words[0].new) - BRIEF // 2)
        said.append(f"as in {quoted(('…' if start else '') + new_text[start:])}")
    return ", ".join(said)


def with_article(noun: str) -> str:
    return noun if noun == "null" else f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def brief_value(value: Json) -> str:
    return brief(dumps(value, sort=True))


def brief_status(status: Json) -> str:
    return brief(status) if isinstance(status, str) else brief_value(status)


def quoted(text: str, most: int = BRIEF) -> str:
    return f'"{brief(text.removesuffix(chr(10)), most)}"'


def with_gaps(text: str) -> str:
    return brief(re.sub(f"[{ECHO}{edits.VALUE}]", "…", text), 100)


def brief(text: str, most: int = BRIEF) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
