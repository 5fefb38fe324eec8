"""Tells what varies between two runs of one binary from what differs between the two binaries.

`learn` needs many runs of a cell, and a search has thousands of inputs that it runs once. So this learns from single
pairs of runs, and only the simplest thing: which of the numbers and ids in a line of a known form have been seen to
vary. Noise of any other kind is left in, and then fails to come out the same when the input is run again.
"""

import re
from collections.abc import Iterable

from shadow_oracle.model.exactjson import Json, dumps, is_number
from shadow_oracle.model.verdict import Difference

_VALUE = re.compile(r"[\w.+-]*\d[\w.+-]*")
_BLANK = "\ufdd0"
Form = tuple[str, str, str, str]  # the side, the class, the path, and the text without its values


class Noise:
    def __init__(self) -> None:
        self._varying: dict[Form, frozenset[int]] = {}

    def __bool__(self) -> bool:
        return bool(self._varying)

    def learn(self, side: str, differences: Iterable[Difference]) -> None:
        """From the differences between two runs of this side."""
        for each in differences:
            first, second = _text(each.golden), _text(each.candidate)
            if first and second and _VALUE.sub("", first) == _VALUE.sub("", second):
                pairs = enumerate(zip(_VALUE.findall(first), _VALUE.findall(second), strict=False))
                self._add(_form(side, each, first), frozenset(at for at, (one, other) in pairs if one != other))

    def _add(self, form: Form, places: frozenset[int]) -> None:
        self._varying[form] = self._varying.get(form, frozenset()) | places

    def joined(self, other: "Noise", *, for_any_input: bool = False) -> "Noise":
        """A line that is only a number says nothing of other inputs, whose numbers may be steady."""
        both = Noise()
        both._varying = dict(self._varying)
        for form, places in other._varying.items():
            if not for_any_input or re.search(r"[^\W\d]{2}", form[2] + form[3]):
                both._add(form, places)
        return both

    def left_of(self, differences: Iterable[Difference]) -> list[Difference]:
        """With what varies blanked, and without those that were nothing else."""
        if not self._varying:
            return list(differences)
        left = []
        for each in differences:
            old = self._blanked(each.golden, each, ("golden",))
            if (
                each.kind == "changed"
                and old is not each.golden
                and old == self._blanked(each.candidate, each, ("golden",))
            ):
                continue
            left.append(
                each._replace(golden=old, candidate=self._blanked(each.candidate, each, ("golden", "candidate")))
            )
        return left

    def _blanked(self, value: Json, difference: Difference, sides: tuple[str, ...]) -> Json:
        text = _text(value)
        places = {at for side in sides for at in self._varying.get(_form(side, difference, text), ())}
        if not places:
            return value
        count = iter(range(len(text)))
        return _VALUE.sub(lambda found: "…" if next(count) in places else found[0], text)


def _text(value: Json) -> str:
    return value if isinstance(value, str) else dumps(value) if is_number(value) else ""


def _form(side: str, difference: Difference, text: str) -> Form:
    return side, difference.class_, re.sub(r"/\d+(?=/|$)", "/*", difference.path), _VALUE.sub(_BLANK, text)
