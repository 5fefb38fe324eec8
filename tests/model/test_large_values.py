"""A large JSON value takes quicker paths, which must give just what the plain ones give."""

import random

import pytest

from shadow_oracle.config.rules import harness_rules, pack
from shadow_oracle.model import bulk, exactjson
from shadow_oracle.model.capture import STAND_INS, Capture
from shadow_oracle.model.exactjson import Number
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.normalize.stand_ins import may_hide_a_token, without_tokens
from shadow_oracle.store import cellfile
from worlds import World

IDS = [World(n).uuid() for n in range(3)]
TEXTS = [*IDS, "2031-10-24T10:00:00Z", "2031-10-24T10:00:01Z", "a\nb\n", "%s", "<TS>", "gone", "", "\udc80" * 9]
KEYS = ["port", "id", "%d", "$lines", "$masked", "gone", *TEXTS[:5]]
LEAVES = [*TEXTS, '{"port": 8123}', None, True, False, 0, 1, 8123, 1700000000, Number("1.0"), Number("-0")]
RULES = [
    *harness_rules(),
    *pack("uuid"),
    *pack("timestamps"),
    Rule("gone", Selector(match="^gone$"), "drop"),
    Rule("ones", Selector(key="id", match="^1"), "mask", "<N>"),
]


def drawn(chance, depth=3):
    shape = chance.randrange(4 if depth else 1)
    if shape < 2:
        return chance.choice(LEAVES)
    if shape == 2:
        return [drawn(chance, depth - 1) for _ in range(chance.randrange(5))]
    keys = chance.choice([["id", "port"], chance.sample(KEYS, chance.randrange(4))])
    return {key: drawn(chance, depth - 1) for key in keys}


def all_that_is_made_of(document):
    raw = Capture(200, body={"json": document}, effects={"events": document}, draws={"8123": "port"}).tidied()
    return cellfile.to_bytes("c", raw, raw=True), cellfile.to_bytes("c", normalize(raw, RULES))


@pytest.mark.parametrize("seed", range(30))
def test_the_quick_paths_agree_with_the_plain_ones(seed, monkeypatch):
    chance = random.Random(seed)
    document = [drawn(chance) for _ in range(25)]
    assert exactjson.distinct_texts(document) == set(exactjson.texts(document))
    monkeypatch.setattr(bulk, "MANY", 10**9)
    plain = all_that_is_made_of(document)
    monkeypatch.setattr(bulk, "MANY", 2)
    assert all_that_is_made_of(document) == plain


@pytest.mark.parametrize("last", ["-0", "9" * 700, "-0.5", "7"])
def test_a_long_text_keeps_the_spelling_of_its_numbers(last):
    assert exactjson.loads(f"[{'12,' * 4000}{last}]")[-1] == exactjson.number(last)


@pytest.mark.parametrize(("given", "exact"), [(1.5, Number("1.5")), ({1: b"a"}, {"1": "a"}), ((1,), [1])])
def test_a_drivers_own_values_are_found_deep_in_a_long_list(given, exact):
    assert exactjson.exact([*range(300), {"a": [given]}])[-1] == {"a": [exact]}


def test_each_rule_on_a_large_value_has_the_time_limit_to_itself():
    steps = []
    for count in (3, 300):
        normalize(Capture(body={"json": [IDS[0]] * count}), pack("timestamps"), lambda count=count: steps.append(count))
    assert steps == [300] * len(pack("timestamps"))


def test_many_ids_all_get_stand_ins():
    raw = Capture(body={"json": [World(n).uuid() for n in range(500)]})
    assert STAND_INS in without_tokens(raw, normalize(raw, pack("uuid")), pack("uuid")).measured


def test_a_large_body_that_no_rule_touched_is_not_searched_for_tokens():
    raw = Capture(200, {"last-modified": "Thu, 31 Dec 2026 03:00:00 GMT"}, {"json": [IDS[0]] * 300})
    for rules, is_searched in ((pack("timestamps"), False), (pack("uuid"), True)):
        assert may_hide_a_token(raw, normalize(raw, rules), rules) is is_searched
