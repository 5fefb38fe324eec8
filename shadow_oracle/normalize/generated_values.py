"""Finds the paths and ports that the tool generated for a run, in each spelling that programs give a path."""

from collections.abc import Mapping

from shadow_oracle.model.patterns import compiled

_ESCAPED_SLASHES = {"\\/": "json", "%2F": "url"}
_RANDOM_PATHS = ("work", "home", "tmp", "scratch")  # each holds a random name, which nothing else ends with


def found(generated: Mapping[str, str], text: str) -> dict[str, list[str]]:
    """By kind, the spellings that stand in the text."""
    spellings: dict[str, list[str]] = {}
    for slash in ("/", *filter(text.__contains__, _ESCAPED_SLASHES)):
        for value, kind in generated.items():
            spelled = value if slash == "/" else value.replace("/", slash)
            if spelled[1:] not in text:
                continue
            if slash == "/" and kind in _RANDOM_PATHS:  # archivers drop the first slash
                spellings.setdefault(kind, []).extend((value, value[1:]))
            elif spelled in text:
                spellings.setdefault(kind.partition(":")[0], []).append(spelled)
    return spellings


def path_spans(text: str, paths: list[str], kind: str) -> list[tuple[int, int]]:
    """Where one of the paths stands as itself, and not as a piece of another: /bin/sh in /usr/bin/shasum."""
    spans = []
    for path in paths:
        end = 0
        while (start := text.find(path, end)) >= 0:
            end = start + len(path)
            follows_path = kind not in _RANDOM_PATHS and compiled(r"/[\w.+-]*\w\Z").search(
                text, max(0, start - 40), start
            )
            if not follows_path and not compiled(r"[\w+-]|\.\w").match(text, end):
                spans.append((start, end))
    spans.sort(key=lambda span: (span[0], -span[1]))
    return [span for index, span in enumerate(spans) if index == 0 or span[0] >= spans[index - 1][1]]


def innermost(
    text: str, spans: list[tuple[int, int]], kind: str, spellings: Mapping[str, list[str]]
) -> list[tuple[int, int]]:
    """A side's own folder may hold the data directory or the product root, which then keep their own masks."""
    if kind not in ("install", "source"):
        return spans
    others = (path_spans(text, spellings.get(other, []), other) for other in ("source", "data", "root"))
    ends = dict(sorted(span for found in others for span in found))
    return [(start, end) for start, end in spans if ends.get(start, 0) <= end]


def named_mask(mask: str, kind: str) -> str:
    """A named port keeps its name, so that giving out one for another still shows."""
    name = kind.partition(":")[2].strip("()")
    return f"{mask[:-1]}:{name}>" if name else mask


def path_mask(mask: str, path: str) -> str:
    """Each spelling has a mask of its own, so that a change of spelling still shows."""
    if path.startswith("/"):
        return mask
    spelling = next((name for slash, name in _ESCAPED_SLASHES.items() if path.startswith(slash)), "bare")
    return f"{mask[:-1]}:{spelling}>"
