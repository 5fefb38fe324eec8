import base64
import gzip
import json
import random

import pytest

from shadow_oracle.config.rules import pack
from shadow_oracle.model.capture import WITHHELD, Capture
from shadow_oracle.model.rule import Retention, Rule, Selector
from shadow_oracle.model.text import decode
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.normalize.stand_ins import may_hide_a_token, without_tokens
from shadow_oracle.store.cellfile import to_bytes


def rule(match, action="intern", argument="ID", **more):
    return Rule("r", Selector(("*",), match), action, argument, **more)


def encoded(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).decode().rstrip("=")


SIGNATURE = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk"
JWT = f"{encoded({'alg': 'HS256'})}.{encoded({'sub': 'someone-1234567890'})}.{SIGNATURE}"
UUID = "9b2e4f6a-1c3d-4e5f-8a7b-0c1d2e3f4a5b"
# What is printed, the rule that hides it, and the piece that must go.
TOKENS = {
    "hex": ("id 9f86d081884c7d65", rule("[0-9a-f]{16}"), "884c7d65"),
    "a prefix that the rule names": ("sk_live_4eC39HqLyjWDarjtT1zd", rule(r"sk_live_\w{20}"), "LyjWDarjt"),
    "a prefix that stays": ("tok4eC39HqLyjWDarjt", rule(r"tok(?P<value>\w+)"), "LyjWDarjt"),
    "an address": ("at 0x7ffd9c8e1a90f0", rule("0[xX][0-9a-f]+"), "9c8e1a90"),
    "a UUID": (UUID, rule(r"[0-9a-f-]{36}", retention=Retention(("version",))), "0c1d2e3f4a5b"),
    "percent escapes": ("s=Zm9v%2BYmFyYmF6cXV4%3D", rule(r"s=(?P<value>(?:\w|%2B)+%3D)"), "YmFyYmF6"),
    "a short password": ("password: hunter2", rule(r"password: (?P<value>.+)", "mask", "<P>"), "hunter2"),
    "a dropped line": ("debug Xk29sLq0Pz81mN\nok\n", rule("debug .*", "drop", True), "sLq0Pz81"),
    "a masked JWT": (JWT, rule(r"eyJ[\w.-]+"), SIGNATURE[13:28]),
    "a decoded JWT": (JWT, rule(None, "decode", "jwt"), SIGNATURE[13:28]),
}


@pytest.mark.parametrize("kind", TOKENS)
def test_a_hidden_token_gets_a_stand_in_that_the_rules_treat_alike(kind):
    text, hiding, secret = TOKENS[kind]
    raw = Capture(0, {"x-echo": text}, text)
    stored = normalize(raw, [hiding])
    assert may_hide_a_token(raw, stored, [hiding])
    shared = without_tokens(raw, stored, [hiding])
    assert WITHHELD not in shared.measured and secret.encode() not in to_bytes("c", shared, raw=True)
    assert normalize(shared, [hiding]).classes() == stored.classes() != shared.classes()


def test_the_end_of_an_escape_is_no_word():
    raw = Capture(0, body="key (%2Barjt")
    assert without_tokens(raw, raw, []) is None


def test_times_and_amounts_stay_as_they_are():
    raw = Capture(0, body="token expires Thu, 31-Dec-2026 2026-12-31T00:37:29.123456789Z 1798677449123456789 12.345ms")
    hiding = rule("expires (?P<value>.*)", "mask", "<T>")
    assert without_tokens(raw, normalize(raw, [hiding]), [hiding]) is None


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_token_that_cannot_be_replaced_withholds_the_raw_capture(is_packed):
    text = "id 9f86d081884c7d65\n" * 9
    raw = Capture(0, body=decode(gzip.compress(text.encode())) if is_packed else text)
    reading = Rule("read", Selector(("*",)), "read", "auto")
    rules = [reading, rule("[0-9a-f]{16}")] if is_packed else [rule("[0-9a-f]{16}", "digest", True)]
    stored = normalize(raw, rules)
    shared = without_tokens(raw, stored, rules)
    assert WITHHELD in shared.measured and shared.body == stored.body


def test_the_quick_look_misses_no_token():
    chance, found = random.Random(1), 0
    words = ["key", "ab", "Zq9", "1234", "12ms", "x7Kp2LmQ9aB3", "%2B", "-", "-", ".", " ", "\n", JWT]
    for _ in range(400):
        texts = ["".join(chance.choices(words, k=chance.randint(1, 6))) for _ in range(3)]
        raw = Capture(0, body={"json": {texts[0]: texts[1], "token": texts[2]}})
        masks = [rule(regex, "mask", "<X>") for regex in (r"\d+", "[a-z]+", "-.*", r"\S{9,}")]
        rules = [chance.choice([*masks, rule(None, "decode", "jwt")])]
        if without_tokens(raw, stored := normalize(raw, rules), rules):
            found += 1
            assert may_hide_a_token(raw, stored, rules), raw
    assert found > 50


def test_the_quick_look_clears_an_ordinary_response():
    raw = Capture(200, {"date": "Thu, 31 Dec 2026 03:08:04 GMT", "content-length": "2 (correct)"}, "took 12ms")
    rules = [*pack("harness"), *pack("contents"), rule(r"\d+ms")]
    assert not may_hide_a_token(raw, normalize(raw, rules), rules)
