"""The proofs behind an `additive` entry. Each raises `Refused` at the first place where the candidate is not the
golden plus something more."""

import re
from collections.abc import Collection, Mapping

from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.capture import body_text, unwrap
from shadow_oracle.model.exactjson import Json, dumps, same
from shadow_oracle.model.register import Entry
from shadow_oracle.model.text import is_sealed

_TICKED = r"`[^`\n]+`"
_LISTS = (
    (rf"{_TICKED}(?:(?:,? or |, ){_TICKED})*", _TICKED),
    (r"(?<![\w.-])[\w.-]*\w(?: ?\| ?[\w.-]*\w)+", r"[\w.-]*\w"),
)


class Refused(Exception):
    pass


def _shown(value: Json) -> str:
    text = dumps(value)
    return text if len(text) <= 80 else text[:80] + "…"


def prove(entry: Entry, name: str, golden: Mapping[str, Json], candidate: Mapping[str, Json]) -> None:
    if entry.new_route and (name == "status" or not same(golden["status"], candidate["status"])):
        _new_route(golden, candidate)
        if name == "headers":
            _headers(golden[name], candidate[name], ("content-length", "content-type", "transfer-encoding"))
        if name in ("status", "headers", "body"):
            return
    if name == "headers":
        _headers(golden[name], candidate[name], ("content-length",) if _body_grew(entry, golden, candidate) else ())
    elif name == "body":
        _body(entry, golden[name], candidate[name])
    elif isinstance(golden.get(name), str) and isinstance(candidate.get(name), str):
        _list_growth(golden[name], candidate[name], "the text")
    else:
        raise Refused("it is not text on both sides")


def _body_grew(entry: Entry, golden: Mapping[str, Json], candidate: Mapping[str, Json]) -> bool:
    try:
        _body(entry, golden["body"], candidate["body"])
    except Refused:
        return False
    return not same(golden["body"], candidate["body"])


def _new_route(golden: Mapping[str, Json], candidate: Mapping[str, Json]) -> None:
    if not same(golden["status"], 404):
        raise Refused(f"new_route needs a golden that answered 404, and it answered {golden['status']}")
    if type(candidate["status"]) is not int or not 100 <= candidate["status"] < 500:
        raise Refused(f"new_route needs a candidate that answers without a server error, not {candidate['status']}")
    if re.search(r"`[^`]+`|(?<!\w)'[^']+'", body_text(golden["body"])):
        raise Refused("the golden's 404 names the thing that is missing, so the route was already there")


def _headers(golden: Mapping[str, Json], candidate: Mapping[str, Json], free: Collection[str]) -> None:
    for name, value in golden.items():
        if name == "content-length" and name in free and _is_misstated(value, candidate.get(name)):
            raise Refused("the candidate's content-length is not its body's length")
        if name in free and (name in candidate or len(free) > 1):
            continue
        if name not in candidate:
            raise Refused(f"the header {name} is gone")
        if not same(value, candidate[name]):
            raise Refused(f"the header {name} changed from {_shown(value)} to {_shown(candidate[name])}")


def _is_misstated(golden: Json, candidate: Json) -> bool:
    """A correct length is masked, so digits where the golden has the mask are a wrong one."""
    return isinstance(candidate, str) and candidate.isdigit() and not str(golden).isdigit()


def _body(entry: Entry, golden: Json, candidate: Json) -> None:
    (old_form, old), (new_form, new) = unwrap(golden), unwrap(candidate)
    if old_form != new_form:
        raise Refused(f"the body was {old_form or 'text'} and is now {new_form or 'text'}")
    if old_form is not None or not isinstance(old, str) or not isinstance(new, str):
        _JsonGrowth(entry).check(old, new, "")
        return
    try:
        old_value, new_value = exactjson.loads(old), exactjson.loads(new)
    except ValueError:
        if not entry.text_list_growth:
            raise Refused("the body is text, in which only text_list_growth can prove growth") from None
        _list_growth(old, new, "the body")
        return
    if same(old_value, new_value) and old != new:
        raise Refused("the JSON gained nothing; only its layout changed")
    _JsonGrowth(entry).check(old_value, new_value, "")


class _JsonGrowth:
    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.grown_list: str | None = None

    def check(self, golden: Json, candidate: Json, path: str) -> None:
        if same(golden, candidate):
            return
        place = path or "the root"
        if isinstance(golden, dict) and isinstance(candidate, dict) and not is_sealed(golden):
            for key, value in golden.items():
                if key not in candidate:
                    raise Refused(f"{pointer.child(path, key)} is gone")
                self.check(value, candidate[key], pointer.child(path, key))
        elif isinstance(golden, list) and isinstance(candidate, list):
            if len(candidate) < len(golden):
                raise Refused(f"{place} had {len(golden)} items and now has {len(candidate)}")
            for index, item in enumerate(golden):
                self.check(item, candidate[index], pointer.child(path, index))
        elif golden is None:
            if not _is_named(path, self.entry.null_to_value):
                raise Refused(f"{place} was null and is now {_shown(candidate)}, and null_to_value does not name it")
        elif not (isinstance(golden, str) and isinstance(candidate, str) and self.may_reword(golden, candidate, path)):
            raise Refused(f"{place} changed from {_shown(golden)} to {_shown(candidate)}")

    def may_reword(self, golden: str, candidate: str, path: str) -> bool:
        if _is_named(path, self.entry.description_corrections):
            return True
        if not self.entry.text_list_growth:
            return False
        _list_growth(golden, candidate, path or "the root")
        if self.grown_list is not None:
            raise Refused(f"lists grew at both {self.grown_list} and {path}, and text_list_growth proves one")
        self.grown_list = path
        return True


def _is_named(path: str, pointers: Collection[str]) -> bool:
    parts = pointer.split(path)
    named = map(pointer.split, pointers)
    return any(len(n) == len(parts) and all(a in ("*", b) for a, b in zip(n, parts, strict=True)) for n in named)


def _list_growth(golden: str, candidate: str, place: str) -> None:
    why = "text outside a list changed"
    for list_regex, item_regex in _LISTS:
        if re.split(list_regex, golden) != re.split(list_regex, candidate):
            continue
        lists = zip(re.findall(list_regex, golden), re.findall(list_regex, candidate), strict=True)
        changed = [(re.findall(item_regex, old), re.findall(item_regex, new)) for old, new in lists if old != new]
        if len(changed) != 1:
            why = f"{len(changed)} lists changed, and text_list_growth proves one"
            continue
        ((old_items, new_items),) = changed
        remaining = iter(new_items)
        if lost := [item for item in old_items if item not in new_items]:
            why = f"the list lost {', '.join(lost)}"
        elif not all(item in remaining for item in old_items):
            why = "the list's items changed places"
        elif set(new_items) == set(old_items):
            why = "the list gained nothing"
        else:
            return
    raise Refused(f"in {place}, {why}")
