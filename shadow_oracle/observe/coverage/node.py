"""Node.js, through V8's own coverage.

V8 gives nested stretches of each script, counted in UTF-16 units, and how often each ran. A line counts as run if any
word on it lies in a stretch that did. Where a script has a source map, the lines are those of its sources.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from urllib.parse import unquote

from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import encode
from shadow_oracle.observe.coverage.source_text import bare_lines, lines_of_code
from shadow_oracle.observe.coverage.tool import HOOKS, Counts, Tool, text_of

_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
_PLAIN = (".js", ".cjs", ".mjs")
_MALFORMED = (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError)


class Node(Tool):
    suffixes = (*_PLAIN, ".jsx", ".ts", ".cts", ".mts", ".tsx")
    interpreter = "node"
    advice = "JavaScript that is bundled or compiled needs source maps"
    other_line_ends = r"\r(?!\n)|[\u2028\u2029]"
    counts_by_block = True

    def __init__(self, scratch: str, folders: Sequence[str]) -> None:
        super().__init__(scratch, folders)
        self._ran: dict[str, int] = {}  # script -> a byte for each unit of it, as one number
        self._maps: dict[str, Json] = {}

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        hook = json.dumps(os.path.join(HOOKS, "stop.cjs"), ensure_ascii=False)
        return {"NODE_V8_COVERAGE": self.data, "NODE_OPTIONS": f"--require {hook} {given.get('NODE_OPTIONS', '')}"}

    def tidy(self) -> None:
        for entry in list(os.scandir(self.data)):
            try:
                self._take(json.loads(text_of(entry.path)))
            except ValueError:  # it is still being written
                continue
            except _MALFORMED:
                raise ShadowError("--coverage: a file in $NODE_V8_COVERAGE is not as Node.js writes them") from None
            os.unlink(entry.path)

    def _take(self, document: Json) -> None:
        for script in document["result"]:
            if (path := _path(script["url"])) and self.is_own(path) and path.rpartition("/")[0] != HOOKS:
                self._ran[path] = self._ran.get(path, 0) | _units_that_ran(script["functions"])
                if source_map := document.get("source-map-cache", {}).get(script["url"]):
                    self._maps[path] = source_map

    def counts(self) -> Counts:
        self.tidy()
        counts: Counts = {}
        for script, bits in self._ran.items():
            ran, source_map = bits.to_bytes(bits.bit_length() // 8 + 1, "little"), self._maps.get(script, {})
            try:
                words = list(_mapped_words(source_map) if source_map.get("data") else self._words(script))
            except _MALFORMED:
                raise ShadowError(f"--coverage: the source map of {script} is malformed; build it again") from None
            for path, line, unit in words:
                lines = counts.setdefault(path, {})
                lines[line] = lines.get(line, 0) | (unit < len(ran) and ran[unit])
        code = {path: lines_of_code(self.text(path)) for path in filter(os.path.isfile, counts)}
        return {path: {line: ran for line, ran in counts[path].items() if line in code[path]} for path in code}

    def lines_of_unloaded(self, path: str) -> set[int] | None:
        if path.endswith((".d.ts", ".d.cts", ".d.mts")):
            return set()
        return lines_of_code(self.text(path)) if path.endswith(_PLAIN) or "." not in os.path.basename(path) else None

    def _words(self, path: str) -> Iterator[tuple[str, int, int]]:
        """The file, line and offset of each word outside a comment. On a line that has none, signs serve."""
        text = encode(self.text(path)).decode(errors="replace") if os.path.isfile(path) else ""  # as Node.js reads it
        start = 0
        for number, line in enumerate(bare_lines(re.sub("[\U00010000-\U0010ffff]", "__", text)), 1):
            words = list(re.finditer(r"\w+", line)) or re.finditer(r"[^\s(){}\[\];,]+", line)
            yield from ((path, number, start + word.start()) for word in words)
            start += len(line) + 1


def _path(url: str) -> str | None:
    return unquote(url.removeprefix("file://").partition("?")[0]) if url.startswith("file:///") else None


def _units_that_ran(functions: Json) -> int:
    stretches = [(r["startOffset"], r["endOffset"], r["count"]) for function in functions for r in function["ranges"]]
    units = bytearray(max((end for _, end, _ in stretches), default=0))
    for start, end, count in sorted(stretches, key=lambda stretch: (stretch[0], -stretch[1])):  # the outer ones first
        units[start:end] = (b"\1" if count else b"\0") * (end - start)
    return int.from_bytes(units, "little")


def _mapped_words(cached: Json) -> Iterator[tuple[str, int, int]]:
    """The source and line of each place that a source map knows, with its offset in the script."""
    paths = [_path(url) for url in cached["data"].get("sources", ())]
    starts = accumulate((length + 1 for length in cached["lineLengths"]), initial=0)
    source = line = 0
    for start, segments in zip(starts, cached["data"].get("mappings", "").split(";"), strict=False):
        column = 0
        for steps in map(_numbers, filter(None, segments.split(","))):
            column += steps[0]
            if len(steps) >= 4:
                source, line = source + steps[1], line + steps[2]
                if 0 <= source < len(paths) and (path := paths[source]):
                    yield path, line + 1, start + column


def _numbers(segment: str) -> list[int]:
    """Base64 VLQ: five bits in each digit, a sixth that says that more follow, and the sign in the lowest of all."""
    numbers, value, shift = [], 0, 0
    for digit in map(_BASE64.index, segment):
        value, shift = value | (digit & 31) << shift, shift + 5
        if digit < 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return numbers
