"""Changes a text with regard to its structure, and makes it simpler again.

A text is JSON, a table, or plain lines, whichever it looks like. JSON is edited in place through the spans of its
values, so that a number keeps its spelling and a change can also be one that no parser would produce.
"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from random import Random

from shadow_oracle.model import jsonspans
from shadow_oracle.model.jsonspans import Span
from shadow_oracle.model.text import lines
from shadow_oracle.search.explore import values

NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?"
TOKEN = re.compile(rf"(?s)\{{\{{[\w.-]+\}}\}}|{NUMBER}|[@$]?[^\W\d]\w*|\\u[0-9a-fA-F]{{4}}|\\.|\s+|.")
_JSON_WORD = re.compile(r"true|false|null|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_MOST_CHARACTERS = 100_000


@lru_cache(maxsize=4096)
def json_spans(text: str) -> tuple[Span, ...]:
    """Every value, each before those inside it. Empty unless the text is one or more JSON documents."""
    spans: list[Span] = []
    at = jsonspans.skip_space(text, 0)
    try:
        while at < len(text):
            pending = [jsonspans.scan(text, at)]
            at = jsonspans.skip_space(text, pending[0].end)
            while pending:
                spans.append(span := pending.pop())
                if span.kind == "word" and not _JSON_WORD.fullmatch(text, span.start, span.end):
                    return ()
                pending += reversed(span.children)
    except ValueError:
        return ()
    return tuple(spans)


def is_json(text: str) -> bool:
    """Several lines of bare numbers are JSON too, but more likely meant as lines."""
    spans = json_spans(text)
    return len(spans) == 1 or any(span.kind != "word" for span in spans)


@lru_cache(maxsize=256)
def separator(text: str) -> str:
    """What parts the fields of a table, or a space."""
    rows = [row for row in text.split("\n")[:20] if row]
    return next((sign for sign in "\t,;|:" if rows and 3 * sum(sign in row for row in rows) > 2 * len(rows)), " ")


def framings(text: str) -> tuple[str, ...]:
    """The ways in which any file tends to arrive: empty, cut short, from Windows or an old Mac, or not as text."""
    bare = text.rstrip("\n")
    return "", bare, text.replace("\n", "\r\n"), text.replace("\n", "\r"), "\ufeff" + text, bare + "\0\udcff\n"


class Editor:
    """`words` and `numbers` are the program's own, and give what no list of edge values holds."""

    def __init__(self, random: Random, words: Callable[[], str], numbers: Sequence[str] = ()) -> None:
        self.random, self._own_word, self._own_numbers = random, words, numbers

    def number(self, near: str = "") -> str:
        random = self.random
        if self._own_numbers and random.random() < 0.25:
            near = random.choice(self._own_numbers)
        elif random.random() < 0.8:
            near = ""
        return (
            str(int(near) + random.choice((-1, 0, 1))) if re.fullmatch(r"-?\d{1,30}", near) else values.number(random)
        )

    def count(self) -> int:
        """How many lines, items or characters to make of one."""
        near = [int(each) for each in self._own_numbers if each.isdigit() and 2 < int(each) < 5000]
        return self.random.choice((*near, *near, 3, 5, 10, 20, 33, 100, 300, 1100, 9000)) + self.random.choice((0, 1))

    def word(self) -> str:
        return self._own_word() if self.random.random() < 0.15 else values.word(self.random)

    def json_value(self) -> str:
        random = self.random
        kind = random.choices(range(5), (5, 4, 4, 4, 0.5))[0]
        if kind == 0:
            return random.choice(values.JSON_SCALARS)
        if kind == 1:
            return number if _JSON_WORD.fullmatch(number := self.number()) else f'"{number}"'
        if kind == 2:
            return json.dumps(self.word(), ensure_ascii=False)
        return random.choice(values.JSON_CONTAINERS if kind == 3 else values.JSON_ODDITIES)

    def changed(self, text: str) -> str:
        """A text for stdin, a file or a body."""
        roll = self.random.random()
        if roll < 0.1 or not text.strip():
            changed = self._framed(text)
        elif is_json(text):
            changed = self._changed_json(text)
        else:
            changed = self._changed_lines(text) if roll < 0.4 else self._changed_field(text)
        return changed if len(changed) <= _MOST_CHARACTERS else text

    def like(self, text: str) -> str:
        """A new text of the same format, with several values at their edges."""
        random = self.random
        if is_json(text) and random.random() < 0.7:
            return self.json_value() + text[len(text.rstrip()) :]
        for _ in range(random.choice((3, 5, 8))):
            text = self._changed_json(text) if is_json(text) else self._changed_field(text)
        return text

    def _framed(self, text: str) -> str:
        """Changes what every format has: its ends, its line breaks and its encoding."""
        at = self.random.randint(0, len(text))
        return self.random.choice(
            (
                *("", "\n", text.rstrip("\n"), text.rstrip("\n"), text + "\n", "\n" + text, text + text, text[:at]),
                *(text.replace("\n", "\r\n"), text.replace("\n", "\0"), "\ufeff" + text, text + self.word()),
                text[:at] + self.random.choice(values.RAW_BYTES) + text[at:],
                "".join(lines(text)[:1]),
            )
        )

    def _changed_json(self, text: str) -> str:
        random = self.random
        span = random.choice(json_spans(text))
        old, roll = text[span.start : span.end], random.random()
        if roll < 0.1:
            new = random.choice((f"[{old}]", f'{{"a":{old}}}', f"[{old},{old}]", json.dumps(old)))
        elif roll < 0.15:
            return old + text[len(text.rstrip()) :]
        elif span.children and roll < 0.75:
            new = old[0] + ",".join(self._changed_members(text, span)) + old[-1]
        elif span.kind == "string" and roll < 0.7:
            new = json.dumps(self.word(), ensure_ascii=False) if roll < 0.65 else f'"{"a" * self.count()}"'
        elif old[-1].isdigit() and roll < 0.7 and _JSON_WORD.fullmatch(number := self.number(old)):
            new = number
        else:
            new = self.json_value()
        return text[: span.start] + new + text[span.end :]

    def _changed_members(self, text: str, span: Span) -> list[str]:
        random = self.random
        members = [text[child.key_start : child.end] for child in span.children]
        at, roll = random.randrange(len(members)), random.random()
        name = self._own_word() if random.random() < 0.4 else self.word()
        key = json.dumps(name, ensure_ascii=False) + ":" if span.kind == "object" else ""
        if roll < 0.3:
            del members[at]
        elif roll < 0.65:
            members.insert(at + random.randint(0, 1), key + self.json_value())
        elif roll < 0.8:
            members += [members[at]] * (1 if key or roll < 0.75 else self.count())
        elif roll < 0.9 and key:
            members[at] = key + text[span.children[at].start : span.children[at].end]
        else:
            members.reverse()
        return members

    def _changed_lines(self, text: str) -> str:
        random = self.random
        rows, sign = text.removesuffix("\n").split("\n"), separator(text)
        at = random.randrange(len(rows))
        row, kind = rows[at], random.randrange(9)
        if kind == 0:
            random.shuffle(rows)
        elif kind == 1:
            rows.sort(reverse=random.random() < 0.2)
        elif kind == 2:
            rows += [row if random.random() < 0.3 else f"{row}{n}" for n in range(self.count())]
        elif kind == 3:
            rows[at : at + 1] = random.choice(([], [row, row], [row, ""], [row, "", ""], [row, " "], [row] * 12))
        elif kind == 4:
            rows.insert(at + 1, random.choice((row.upper(), row.title(), row[:-1], f"{row} ", f" {row}", f"\t{row}")))
        elif kind == 5:
            rows[at] = random.choice((row + sign, sign + row, row.rpartition(sign)[0], row + sign + self.word()))
        elif kind == 6:
            rows[at] = random.choice((row + "a" * self.count(), sign.join([row] * self.count()), "#" + row))
        elif kind == 7:
            other = random.choice(values.SEPARATORS[:6])
            rows = [each.replace(sign, other) for each in rows]
        else:
            rows.insert(at, random.choice(random.choice(list(values.SAMPLES.values())).splitlines()))
        return "\n".join(rows) + "\n" * text.endswith("\n")

    def _changed_field(self, text: str) -> str:
        sign = separator(text)
        fields = list(re.finditer(rf"[^\n{re.escape(sign)}]+" if self.random.random() < 0.7 else r"\w+", text))
        if not fields:
            return text + self.word()
        old = self.random.choice(fields)
        if self.random.random() < 0.15:
            new = self.random.choice(fields)[0]
        elif self.random.random() < (0.85 if re.fullmatch(NUMBER, old[0]) else 0.15):
            new = self.number(old[0])
        else:
            new = self.word()
        if sign == "," and re.search(r'[,"\n]', new) and self.random.random() < 0.8:
            new = '"' + new.replace('"', '""') + '"'
        return text[: old.start()] + new + text[old.end() :]

    def changed_word(self, word: str) -> str:
        """An argument or a parameter with one of its tokens replaced by another of its kind."""
        random = self.random
        tokens = list(re.finditer(rf'"[^"]*"|{NUMBER}|[@$]?[^\W\d]\w*', word))
        if not tokens:
            return values.anything(random)
        old = random.choice(tokens)
        if old[0][0] == '"':
            new = json.dumps(self.word(), ensure_ascii=False) if random.random() < 0.8 else self.json_value()
        elif re.fullmatch(NUMBER, old[0]):
            new = random.choice(("0", "-1", "1.5")) if random.random() < 0.4 else self.number(old[0])
        else:
            new = self._own_word() if random.random() < 0.6 else self.word()
        return word[: old.start()] + new + word[old.end() :]


# A simpler text, and a name for the edit that stays the same while the rest of the text shrinks.
Simpler = Iterator[tuple[str, str]]


def with_less(text: str, is_data: bool) -> Simpler:
    """Without whole values, lines, fields or clauses. The largest cuts come first."""
    if is_json(text):
        yield from _less_json(text)
    elif is_data:
        rows = lines(text)
        yield from _without_runs(rows, "")
        sign = separator(text)
        table = [row.removesuffix("\n").split(sign) for row in rows]
        width = max(map(len, table), default=0)
        for size, start in _runs(width):
            kept = (sign.join(row[:start] + row[start + size :]) for row in table)
            yield f"columns {table[0][start : start + size]}", "\n".join(kept) + "\n" * text.endswith("\n")
    else:
        yield from _less_nested(text)


def plainer(text: str, is_data: bool) -> Simpler:
    """With a plain token in place of each odd one. In data, a word that is only long is left as it is."""
    tokens = TOKEN.findall(text)
    if is_data and len(tokens) > 2 and not is_json(text):
        yield from _without_runs(re.findall(r"\w+\W?|\W", text.removesuffix("\n")), "", "\n" * text.endswith("\n"))
        signs = dict.fromkeys(token for token in tokens if len(token) == 1 and not re.match(r"[\w\n]", token))
        yield from ((f"without each {sign}", "".join(each for each in tokens if each != sign)) for sign in signs)
    elif is_data:
        for span in json_spans(text):
            if span.kind == "string" and span.end - span.start > 3:
                before, after = text[: span.start + 1], text[span.end - 1 :]
                yield f"string {text[span.start : span.end]}", f"{before}a{after}"
                inner = TOKEN.findall(text[span.start + 1 : span.end - 1])
                yield from ((name, before + less) for name, less in _without_runs(inner, "", after))
    for token in dict.fromkeys(tokens):
        if re.fullmatch(NUMBER, token):
            options = ["1"] if token != "1" and not (is_data and re.fullmatch("[2-9]", token)) else []
            options += ["2"] if len(token) > 1 else []
        elif re.fullmatch(r"[@$]?\w+", token) and not (is_data and re.fullmatch("[a-z]{1,12}", token)):
            options = [plain for plain in ("a", token.lower()) if plain != token]
            options += [token[: len(token) // 2], token[len(token) // 2 :]] if len(token) > 24 else []
        else:
            continue
        for plain in options:
            yield f"{token} as {plain}", "".join(plain if each == token else each for each in tokens)


def _runs(count: int) -> Iterator[tuple[int, int]]:
    """The size and start of each run to try without: halves, then quarters, and so on, but never all."""
    size = count // 2
    while size:
        yield from ((size, start) for start in range(0, count, size))
        size //= 2


def _without_runs(items: Sequence[str], glue: str, end: str = "") -> Simpler:
    for size, start in _runs(len(items)):
        name = f"without {glue.join(items[start : start + size])}"
        yield name, glue.join([*items[:start], *items[start + size :]]) + end


def _less_json(text: str) -> Simpler:
    spans = json_spans(text)
    inside = {id(child) for span in spans for child in span.children}
    roots = [text[span.start : span.end] for span in spans if id(span) not in inside]
    yield from _without_runs(roots, "\n")
    for span in spans:
        before, old, after = text[: span.start], text[span.start : span.end], text[span.end :]
        if old != "1" and (span.children or id(span) not in inside):
            yield f"{old} as 1", f"{before}1{after}"
        members = [text[child.key_start : child.end] for child in span.children]
        for name, less in _without_runs(members, ","):
            yield name, f"{before}{old[0]}{less}{old[-1]}{after}"
        for child in span.children[:4]:
            yield f"only {text[child.start : child.end]} of {old}", before + text[child.start : child.end] + after


def _less_nested(text: str) -> Simpler:
    """For an expression of any language: each bracket's content alone, and the text without each clause."""
    groups, opened = [(0, len(text), [0])], [(-1, "", [0])]
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|\{\{[\w.-]+\}\}|[()\[\]{}]|[|,;]+| +[-+*=<>!]+ +| (?:and|or) ', text):
        if token[0] in _CLOSING:
            opened.append((token.start(), _CLOSING[token[0]], [token.end()]))
        elif token[0] == opened[-1][1]:
            start, _, cuts = opened.pop()
            groups.append((start + 1, token.start(), cuts))
        elif token[0][0] not in '"{)]}':
            (opened[-1][2] if len(opened) > 1 else groups[0][2]).extend(token.span())
    for start, end, cuts in sorted(groups, key=lambda group: group[0] - group[1]):
        edges = [*cuts, end]
        clauses = list(zip(edges[::2], edges[1::2], strict=True))
        for first, last in clauses:
            clause = text[first:last].strip()
            if clause and clause != text:
                yield f"only {clause}", clause
            if len(clauses) > 1:
                cut = (first, edges[edges.index(last) + 1]) if last != end else (edges[-3], last)
                yield f"without {clause}", (text[: cut[0]] + text[cut[1] :].lstrip()).strip()
            if start and len(clause) > 1:
                yield from ((f"{clause} as {plain}", text[:first] + plain + text[last:]) for plain in ".1")
