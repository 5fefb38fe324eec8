"""What a program writes to a terminal: its escape sequences, and the moments at which a person looked at the screen."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from shadow_oracle.model.exactjson import Json

MEASURED = "terminal"  # the key in `Capture.measured`
SCREEN = "screen"  # the reader's name
USUAL_SIZE = (80, 24)  # columns and rows
# The three forms of ECMA-48: a control sequence, a command string, and a short escape. The text may end inside one.
SEQUENCE = (
    r"\x1b(?:\[(?P<parameters>[0-?]*)(?P<command>[ -/]*[@-~]|[ -/]*\Z)"
    r"|(?P<string>[\]PX^_][^\x07\x1b]*)(?:\x07|\x1b\\|\x1b?\Z)"
    r"|(?P<short>[ -/]*(?:[0-~]|\Z)))"
)
_MOVES = {**dict.fromkeys("BEHdf", "\n"), **dict.fromkeys("CG", " ")}
_LANDMARK = r"[\n\x1b]"

# A screen is held as text in which styles are marked in words, as in `⟦bold red⟧error⟦⟧`. Recordings hold this form.
CURSOR = "⟦cursor⟧"
MARK = r"⟦([^⟦⟧]*)⟧"
_BASIC = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
COLOURS = (*_BASIC, *(f"bright-{name}" for name in _BASIC))
BRACKET = "⟦bracket⟧"  # where the program itself printed the character that opens a mark


def styled(text: str, words: str) -> str:
    text = text.replace("⟦", BRACKET)
    return f"⟦{words}⟧{text}⟦⟧" if words else text


def plain(output: str) -> str:
    """Without colours and other sequences. A jump of the cursor becomes a space or a new line."""
    text = re.sub(SEQUENCE, lambda found: _MOVES.get(found["command"], ""), output) if "\x1b" in output else output
    return re.sub(r"\r+\n?", "\n", text)


class Pause(NamedTuple):
    """A moment at which the program waited, and the script typed."""

    label: str
    offset: int  # in the output's characters
    size: Sequence[int] | None = None  # that the terminal was given next


def pauses_as_json(output: str, size: Sequence[int], pauses: Sequence[Pause]) -> Json:
    """A secret is later replaced by text of another length. So a place is counted from the last new line or escape."""
    stored, landmarks, previous = [], 0, 0
    for label, offset, new_size in pauses:
        landmarks += len(re.findall(_LANDMARK, output[previous:offset]))
        after = offset - 1 - max(output.rfind("\n", 0, offset), output.rfind("\x1b", 0, offset))
        stored.append({"label": label, "at": [landmarks, after], "size": new_size and list(new_size)})
        previous = offset
    return {"size": list(size), "pauses": stored}


def stored_pauses(output: str, stored: Mapping[str, Json]) -> Iterator[Pause]:
    starts = [0, *(found.end() for found in re.finditer(_LANDMARK, output)), len(output) + 1]
    for pause in stored["pauses"]:
        landmark, after = min(pause["at"][0], len(starts) - 2), pause["at"][1]
        yield Pause(pause["label"], min(starts[landmark] + after, starts[landmark + 1] - 1), pause["size"])
