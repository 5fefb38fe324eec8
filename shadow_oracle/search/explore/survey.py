"""Before the search: asks both binaries for their help, and reads their man pages and their files."""

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from shadow_oracle.model.cell import Binary
from shadow_oracle.search.explore import vocabulary
from shadow_oracle.search.explore.cases import Case, Part, Role
from shadow_oracle.search.explore.manual import Manual
from shadow_oracle.search.explore.pairs import Pairs

_WAYS_TO_ASK = (("--help",), ("-h",), ("help",), ())
_MOST_SUBCOMMANDS = 60
_DEEPEST = 2
_SECONDS_AFTER_A_HANG = 2

Path = tuple[str, ...]


class Survey(NamedTuple):
    manual: Manual
    texts: tuple[str, str]  # all that each side says of itself
    runs: int
    seconds: float  # that the golden took to answer


def program_name(binary: Binary) -> str:
    """`sort` for /usr/bin/sort and for `busybox sort`, and `tool` for `python3 tool.py`."""
    words = [word for word in (binary.command[0], *binary.command[1:]) if not word.startswith("-")]
    return re.sub(r"\.(?:py|sh|js|rb|pl|jar)$", "", os.path.basename(binary.argv0 or words[-1]))


def survey(pairs: Pairs, blank: Case, binaries: Sequence[Binary], deadline: float | None) -> Survey:
    """Past the deadline, no more subcommands are asked for their help."""
    names = tuple(
        dict.fromkeys(name for each in binaries for name in (program_name(each), os.path.basename(each.command[-1])))
    )
    manual, said, runs, seconds = Manual(), ["", ""], 0, 0.0

    def ask(path_and_way: tuple[Path, Path]) -> tuple[list[str], float]:
        words = [word for part in path_and_way for word in part]
        pair = pairs.run(pairs.cell(Case(blank.origin, tuple(Part(Role.WORD, values=(word,)) for word in words))))
        captures = (outcome and outcome.capture for outcome in (pair.golden, pair.candidate))
        streams = ((each.body, each.effects.get("stderr")) if each else () for each in captures)
        answers = ["\n".join(text[:200_000] for text in both if isinstance(text, str)) for both in streams]
        return answers, pair.seconds if pair.golden.capture else 0.0  # a hang says nothing of how long a run takes

    def read(path: Path, answers: Sequence[str]) -> None:
        for side, text in enumerate(answers):
            if text not in said[side]:  # a program without subcommands gives the same help whatever comes before
                manual.below(path).read(text.replace("<BIN>", names[0]), names, path)
                said[side] += text

    for way in _WAYS_TO_ASK:
        for _, (answers, seconds) in pairs.each([((), way)], ask):  # noqa: B007
            read((), answers)
        runs += 1
        if not seconds:  # it hung, and the next question should not cost as much
            pairs.timeouts[blank.origin] = _SECONDS_AFTER_A_HANG
        if manual.options or manual.subcommands or manual.operands:
            break
    paths: list[Path] = [()]
    for _ in range(_DEEPEST):
        paths = [(*path, name) for path in paths for name in manual.below(path).subcommands][:_MOST_SUBCOMMANDS]
        runs += len(paths)
        for (path, _way), (answers, _seconds) in pairs.each([(path, ("--help",)) for path in paths], ask, deadline):
            read(path, answers)
    subcommands = dict(manual.subcommands)
    read((), [vocabulary.man_page(binary, program_name(binary)) for binary in binaries])
    manual.subcommands = subcommands  # a man page's "commands" are as often those of a language or a prompt
    return Survey(manual, (said[0], said[1]), runs, seconds)
