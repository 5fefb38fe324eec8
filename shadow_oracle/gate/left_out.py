"""Warns where cells did not fail only because a reader leaves something out; see `readers.positions`."""

from collections.abc import Iterable, Iterator
from itertools import chain

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.content import MARK
from shadow_oracle.model.errors import listing
from shadow_oracle.model.exactjson import Json, distinct_texts, same
from shadow_oracle.model.recorded import Recorded

_ORDER = "the order of an archive's members"
_LEFT_OUT = {"zip": _ORDER, "tar": _ORDER, "sqlite": "a SQLite rowid that is no declared column"}
_REMEDY = "If that matters, have the cell print it, or compare the bytes with `keep`."


def warnings(golden: Recorded, candidate: Recorded, cell_ids: Iterable[str]) -> Iterator[str]:
    """At most two for each thing that is left out, however many cells there are."""
    differing: dict[str, dict[str, list[str]]] = {}
    unknown: dict[str, dict[str, None]] = {}
    for cell_id in cell_ids:
        written = candidate.as_written(cell_id) or b""
        if not (readers := [name for name in _LEFT_OUT if f'"{MARK}{name}"'.encode() in written]):
            continue
        old, new = golden.raw(cell_id), candidate.raw(cell_id)
        for reader in readers:
            if old is None or new is None or _lacks_the_bytes(reader, old, new):
                unknown.setdefault(_LEFT_OUT[reader], {})[cell_id] = None
        if old is not None and new is not None and not same(old.classes(), new.classes()):
            for reader, place in _differing(old.classes(), new.classes(), readers):
                differing.setdefault(_LEFT_OUT[reader], {}).setdefault(cell_id, []).append(place)
    for what, cells in differing.items():
        places = listing(dict.fromkeys(chain.from_iterable(cells.values())), 3)
        yield f"In {listing(cells)}, {what} differs, and `read` does not compare it: see {places}. {_REMEDY}"
    for what, ids in unknown.items():
        why = "`read` does not compare it, and the recordings lack the bytes that would show"
        yield f"In {listing(ids)}, {what} may differ: {why}. {_REMEDY}"


def _lacks_the_bytes(reader: str, golden: Capture, candidate: Capture) -> bool:
    """A raw capture holds content in their place if they held a secret or a token, or were too large to store."""
    sides = golden, candidate
    if any(MARK + reader in distinct_texts(side.classes()) for side in sides):
        return True
    is_unpacked = any(MARK + reader in distinct_texts(dict(side.unpacked)) for side in sides)
    return is_unpacked and not same(golden.classes(), candidate.classes())


def _differing(golden: Json, candidate: Json, readers: list[str]) -> Iterator[tuple[str, str]]:
    from shadow_oracle.readers.positions import positions_in

    sides = positions_in(golden), positions_in(candidate)
    for reader in readers:
        olds, news = ([each for each in side if each.reader == reader] for side in sides)
        shared = {each.place for each in olds} & {each.place for each in news}
        # A name may hold a version that a rule masks, so those with no namesake are paired in order, after the rest.
        olds, news = (sorted(side, key=lambda each: (each.place not in shared, each.place)) for side in (olds, news))
        yield from ((reader, new.place) for old, new in zip(olds, news, strict=False) if old.differs_from(new))
