"""Shell completion. Each shell's script only passes on the words typed so far, so it never goes out of date.

The candidates come from the commands' own parsers. Where there is none, the shell offers file names.
"""

import shlex
from argparse import SUPPRESS, Action
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise

from shadow_oracle.cli.table import BY_NAME
from shadow_oracle.model.errors import ShadowError

SCRIPTS = {
    "bash": """\
_shadow() {
    mapfile -t COMPREPLY < <(shadow completion bash "--typed=${COMP_LINE:0:COMP_POINT}" 2>/dev/null)
}
complete -o default -o filenames -F _shadow shadow""",
    "zsh": """\
_shadow() {
    local -a found=(${(f)"$(shadow completion zsh "--typed=${words[1,CURRENT]}" 2>/dev/null)"})
    compset -P '--*='
    if (( $#found )); then compadd -a found; else _files; fi
}
compdef _shadow shadow""",
    "fish": """\
function __shadow_candidates
    shadow completion fish --typed=(commandline --current-process --cut-at-cursor | string collect) 2>/dev/null
end
complete -c shadow --condition '__shadow_candidates | string length -q' --no-files -a '(__shadow_candidates)'""",
}
_LOCATIONS = ("--data", "--product-root")
_BINARIES = ("--bin", "--golden", "--candidate")


def candidates(line: str, shell: str) -> list[str]:
    """For the last word of the line. In `--option=value`, fish replaces the whole word, and the others its value."""
    *before, word = _words(line)
    lead = ""
    if word.startswith("--") and "=" in word:
        option, _, word = word.partition("=")
        before.append(option)
        lead = f"{option}=" if shell == "fish" else ""
    return sorted({lead + one for one in _choices(before[1:], word) if one.startswith(word) and one.isprintable()})


def _words(line: str) -> list[str]:
    """The last one is unfinished: it may be empty, or stand in an open quote."""
    for closing in ("", "'", '"'):
        with suppress(ValueError):
            *words, last = shlex.split(f"{line}_{closing}")
            return [*words, last[:-1]]
    return [""]


def _choices(before: Sequence[str], word: str) -> Iterable[str]:
    from shadow_oracle.cli.main import build_parser

    words = [part for one in before for part in (one.split("=", 1) if one.startswith("--") else [one])]
    at = 0
    while at < len(words) and words[at] in _LOCATIONS:
        at += 2
    if at > len(words) or "--" in words:
        return ()
    if at == len(words):
        return [*_LOCATIONS, "--help", "--version"] if word.startswith("-") else [*BY_NAME, "help"]
    if words[at] not in BY_NAME:
        return [*BY_NAME, "--all"] if words[at:] == ["help"] else ()
    actions = [action for action in build_parser(words[at])._actions if action.help is not SUPPRESS]
    options = {option: action for action in actions for option in action.option_strings}
    if words[-1] in options and options[words[-1]].nargs != 0:
        return _values(options[words[-1]], dict(pairwise(words)).get("--data"))
    if word.startswith("-"):
        return options
    return [str(choice) for action in actions if not action.option_strings for choice in action.choices or ()]


def _values(action: Action, data: str | None) -> Iterable[str]:
    """Only oracle.yaml is read. Loading the cells could be slow, and would run the data directory's own drivers."""
    option = action.option_strings[-1]
    if option in (*_BINARIES, "--service"):
        from shadow_oracle.config.settings import load_settings

        with suppress(ShadowError):
            settings = load_settings(data, None)
            return settings.services if option == "--service" else settings.binaries
    return map(str, action.choices or ())
