"""Takes live tokens out of a raw capture, so that it can be committed.

A raw capture holds what the rules hide, and that is often a session id or a signed token that a server would still
take. Each hidden value that could be one is replaced by a random stand-in of the same shape. The rules then make the
same of the capture as before, which is checked. So `mutate` and `renormalize` work from it as from the true one.

Where no stand-in passes that check, as for a token inside an archive or under a `digest`, the normalized capture takes
the raw one's place. Either way the capture says so under `measured`.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from operator import getitem

from shadow_oracle.model import bulk, exactjson
from shadow_oracle.model.capture import STAND_INS, WITHHELD, Capture
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.rule import Rule
from shadow_oracle.normalize.engine import normalize, with_contents
from shadow_oracle.normalize.plan import Plan, plan_of

_ESCAPE = r"%[0-9A-Fa-f]{2}|\\[bdnrstw]|\x1b\[[\d;]*m"
_WORD = re.compile(rf"{_ESCAPE}|([A-Za-z0-9]+)")
_RUN = re.compile(rf"(?a)(?:{_ESCAPE}|[\w+/.~-]){{6,}}|{_ESCAPE}")  # so that no run starts inside an escape
_NAMES_A_SECRET = re.compile(r"(?i)token|secret|passw|key|auth|bearer|cookie|sess|sid\b|csrf|credential")
_DATE_WORDS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mon|tue|wed|thu|fri|sat|sun|gmt|utc"
# The words that times and amounts are made of.
_MEASURE = re.compile(r"[\dTZ]{1,19}|\d{1,6}[A-Za-z]{1,3}|(?i:" + _DATE_WORDS + ")")
_SHORTEST_WORD = 4
_LONGEST_PREFIX = 12
_TELLING = 6  # a stand-in this long is no coincidence where it turns up
_BELOW_SIX = bytes(byte % 6 for byte in range(256))
_FIELDS = ("status", "headers", "body", "effects", "ws", "reference", "alarm", "observed", "measured", "unpacked")


def without_tokens(raw: Capture, stored: Capture, rules: Sequence[Rule]) -> Capture | None:
    """None if the rules hide nothing that could be a token. `stored` is what they make of `raw`."""
    earlier = raw.measured.get(STAND_INS, [])
    spelled = [[rule.selector.match, rule.argument] for rule in rules]
    paths = [text for text in raw.draws if text.startswith("/")]
    public = _words([stored.classes(), spelled, paths, earlier])
    if not (hidden := set(_hidden_words(_content(raw, rules), public))):
        return None
    # A rule may rest on how a value begins, as with 0x.
    for least_kept in (0, 4):
        stand_ins = {word: _stand_in(word, public, least_kept) for word in hidden}
        fields = {name: _replaced(getattr(raw, name), stand_ins) for name in _FIELDS}
        fields["measured"][STAND_INS] = sorted({*earlier, *stand_ins.values()})
        shared = raw._replace(**fields)
        # Among many short words, one's stand-in is another by chance.
        gone = hidden - {word for word in stand_ins.values() if len(word) < _TELLING}
        if _gives(shared, rules, stored) and gone.isdisjoint(_words(_content(shared, rules))):
            return shared
    return stored._replace(counts=raw.counts, measured={WITHHELD: True})


def may_hide_a_token(raw: Capture, stored: Capture, rules: Sequence[Rule]) -> bool:
    """A quick test, which is true whenever `without_tokens` would have anything to do."""
    plan = plan_of(rules)
    if plan.reads and any(rule.id in stored.applied for rule in plan.reads):
        return True
    if raw.body is not stored.body and bulk.is_large(raw.body):
        return True
    old, new = raw.classes(), stored.classes()
    reached = plan.reached_by_own_rules(tuple(old))
    changed = [name for name in reached if old[name] is not new.get(name)]  # the others may be very large
    before, after = set(exactjson.texts([*map(old.get, changed)])), set(exactjson.texts([*map(new.get, changed)]))
    lost, kept = "\n".join(before - after), _WORD.findall("\n".join(after - before))
    if all(map(_MEASURE.fullmatch, set(_WORD.findall(lost)).difference(kept, [""]))):
        return False
    return any(_hidden_words(lost, _spelled_words(plan).union(kept), "token"))


@lru_cache(maxsize=16)
def _spelled_words(plan: Plan) -> set[str]:
    return _words([rule.selector.match for rule in plan.rules])


def shows_a_stand_in(raw: Capture, normalized: Capture) -> bool:
    """Under new rules one may, and it would then look like a change in the product."""
    stand_ins = [word for word in raw.measured.get(STAND_INS, ()) if len(word) >= _TELLING]
    return bool(stand_ins) and not _words(normalized.classes()).isdisjoint(stand_ins)


def _content(capture: Capture, rules: Sequence[Rule]) -> Json:
    return (with_contents(capture, rules)[0] if plan_of(rules).reads else capture).classes()


def _gives(raw: Capture, rules: Sequence[Rule], stored: Capture) -> bool:
    try:
        again = normalize(raw, rules)
    except ShadowError:
        return False
    return again.applied == stored.applied and same(again.classes(), stored.classes())


def _words(value: Json) -> set[str]:
    texts = exactjson.distinct_texts(value) if bulk.is_large(value) else exactjson.texts(value)
    return set(_WORD.findall("\0".join(texts))) - {""}


def _hidden_words(value: Json, public: set[str], name: str = "") -> Iterator[str]:
    """Those of each value that looks random, or that is named as a secret."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key not in public:
                yield from _hidden_words(key, public)
            yield from _hidden_words(item, public, key)
    elif isinstance(value, list):
        yield from (word for item in value for word in _hidden_words(item, public, name))
    elif isinstance(value, str) and value not in public:
        text = _with_only_signatures(value) if "eyJ" in value else value
        for run in _RUN.finditer(text):
            words = [word for word in _WORD.findall(run[0]) if word and word not in public]
            if opaque := "".join(word for word in words if not _MEASURE.fullmatch(word)):
                is_named = _NAMES_A_SECRET.search(f"{name} {text[max(0, run.start() - 30) : run.end()]}")
                is_mixed = not opaque.isalpha() or re.search("[a-z][A-Z]", opaque)
                if len(opaque) >= (6 if is_named else 12 if is_mixed else 20):
                    yield from (word for word in words if len(word) >= _SHORTEST_WORD)


def _with_only_signatures(text: str) -> str:
    """A signed token is dead without its signature, and a rule may compare its claims."""
    from shadow_oracle.normalize import jwt

    return re.sub(jwt.TOKEN, lambda token: f"token {token[0].rpartition('.')[2]}", text)


def _stand_in(word: str, public: set[str], least_kept: int) -> str:
    """Of characters that every alphabet in use has. A short word keeps its first, which in a UUID is the version."""
    prefixes = (length for length in range(2, min(_LONGEST_PREFIX, len(word) // 2) + 1) if word[:length] in public)
    kept = max(*prefixes, min(least_kept, len(word) // 3), 1 if len(word) == _SHORTEST_WORD else 0)
    alphabets = ["234567" if char.isdigit() else "abcdef" if char.islower() else "ABCDEF" for char in word[kept:]]
    stand_in = word
    while stand_in == word:
        stand_in = word[:kept] + "".join(map(getitem, alphabets, os.urandom(len(alphabets)).translate(_BELOW_SIX)))
    return stand_in


def _replaced(value: Json, stand_ins: Mapping[str, str]) -> Json:
    if isinstance(value, str):
        if value.isalnum() and value.isascii():
            return stand_ins.get(value, value)
        return _WORD.sub(lambda found: stand_ins.get(found[0], found[0]), value)
    if isinstance(value, dict | Mapping):
        return {_replaced(key, stand_ins): _replaced(item, stand_ins) for key, item in value.items()}
    return [_replaced(item, stand_ins) for item in value] if isinstance(value, list | tuple) else value
