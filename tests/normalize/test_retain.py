"""Rules with `retain`, `decode` and the finer sorts, as people write them by hand."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from shadow_oracle.compare.differ import compare
from shadow_oracle.config import nodes
from shadow_oracle.config.rules import RULE, to_rule
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.clock import Clock
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.patterns import compiled
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.rule_index import RuleIndex, listed_ids
from shadow_oracle.mutate.proof import prove_capture
from shadow_oracle.normalize.amounts import amount_of
from shadow_oracle.normalize.engine import normalize

NOW = datetime(2031, 10, 24, 10, 17, 12, tzinfo=UTC)
JWT = "eyJhbGciOiJIUzI1NiJ9.eyJyb2xlIjoidXNlciIsImlhdCI6MTk1MDYwMzQzMn0.c2lnbmF0dXJl"


def rule(**fields):
    return to_rule(RULE.read(nodes.from_value({"id": "r", **fields}, "a rule")))


def ran(body, at=NOW, seconds=0.01, earlier=0, utc_offset=0):
    clock = Clock(at.timestamp(), at.timestamp() + seconds, at.timestamp() - earlier, utc_offset)
    return Capture(0, body=body, measured={"clock": clock.as_json()}).tidied()


def differs(one, golden, candidate):
    return bool(compare(*(normalize(each, [one]) for each in (golden, candidate))).differences)


TIME = {"match": ".+", "mask": "<TS>", "retain": "time"}
LAYOUTS = [
    "%Y-%m-%dT%H:%M:%S.%fZ",
    "%a, %d %b %Y %H:%M:%S GMT",
    "%d/%b/%Y:%H:%M:%S +0000",
    "%b %e %H:%M:%S",
    "%a %b %e %H:%M:%S UTC %Y",
    "%m/%d/%y %I:%M:%S %p",
    "%d.%m.%Y %H:%M:%S",
    "I%m%d %H:%M:%S.%f",
    "%Y%m%dT%H%M%SZ",
    "%Y%m%d%H%M%S",
    "%Y-%m-%d_%H-%M-%S",
    "%y%m%d %H:%M:%S",
    "%d-%b-%Y %H.%M.%S",
    "%Y-%j %H:%M:%S",
    "%A, %B %d, %Y at %I:%M %p",
    "%d-%b-%y %H:%M:%S GMT",
    "%Y-%m-%d %H:%M:%S,%f",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_time_keeps_its_distance_on_any_day(layout):
    chance, one = random.Random(layout), rule(**TIME)
    for _ in range(30):
        days = [NOW + timedelta(seconds=chance.uniform(0, 3e8)) for _ in range(2)]
        distance = timedelta(hours=chance.choice([0, 1, -24, 24 * 30]))
        golden, candidate = (ran((day + distance).strftime(layout), day) for day in days)
        assert not differs(one, golden, candidate), (golden.body, candidate.body)
    assert differs(one, ran(NOW.strftime(layout)), ran((NOW - timedelta(hours=1)).strftime(layout)))


@pytest.mark.parametrize(
    ("capture", "placeholder"),
    [
        (ran("2031-10-24T12:17:12+02:00"), "<TS:~now>"),
        (ran("2031-10-24 05:17:12 CDT"), "<TS:~now>"),
        (ran("2031-10-24 13:17:12", utc_offset=7200), "<TS:~+1h>"),
        (ran("2031-10-24 10:17:12", utc_offset=7200), "<TS:~now>"),
        (ran("2031-10-24 10:12:12", earlier=600), "<TS:~-5m|now>"),
        (ran("2031-10-24 10:18:00", seconds=60), "<TS:~now;within=60>"),
        (ran("1950607032123"), "<TS:~+1h>"),
        (ran("0"), "<TS:~-62y>"),
        (ran("Mon, 24 Oct 2031 10:17:12 GMT"), "<TS:invalid>"),
        (ran("2031-10-24 24:17:12"), "<TS:invalid>"),
        (ran("soon"), "<TS:invalid>"),
        (Capture(body="2031-10-24 10:17:12"), "<TS:~unknown>"),
    ],
)
def test_what_is_stored_of_a_time(capture, placeholder):
    assert normalize(capture, [rule(**TIME)]).body == placeholder


def test_no_text_breaks_a_reading():
    chance = random.Random(1)
    pieces = [
        *"0123456789" * 2,
        *":-/.,+ Te",
        "2031",
        "0000",
        "9999",
        "Oct",
        "Mon",
        "PM",
        "ms",
        "KB",
        "e999",
        "PT",
        "٣",
    ]
    rules = [rule(match=".+", mask="<X>", retain=aspect) for aspect in ("time", "magnitude", "randomness", "host")]
    for _ in range(1500):
        capture = ran("".join(chance.choices(pieces, k=chance.randint(1, 14))))
        assert not any(differs(one, capture, capture) for one in rules), capture.body


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1m3.5s", 63.5),
        ("2 minutes, 3 seconds", 123),
        ("PT1M2S", 62),
        ("0:01:05", 65),
        ("1.5 KiB", 1500),
        ("-1,200", -1200),
    ],
)
def test_an_amount_is_read_in_any_unit(text, value):
    assert amount_of(text).value == value


def test_nearness_has_no_edge_at_which_it_flaps():
    one = rule(match=".+", mask="<N>", retain="magnitude")
    for value in (1, 3, 9, 99, 316, 999, 1449, 9999):
        assert not differs(one, ran(str(value)), ran(str(value * 2 + 1)))
        assert differs(one, ran(str(value)), ran(str(value * 10))) and differs(one, ran(str(value)), ran(str(-value)))


@pytest.mark.parametrize(
    ("golden", "candidate", "is_near"),
    [
        (ran("12ms"), ran("2m3s", seconds=124), True),
        (ran("2m3s", seconds=124), ran("12ms"), True),
        (ran("12ms"), ran("2m3s", seconds=10), False),
        (ran("12ms", seconds=20), ran("12s", seconds=20), False),
    ],
)
def test_a_duration_may_grow_as_far_as_the_cell_took_longer(golden, candidate, is_near):
    assert differs(rule(match=".+", mask="<D>", retain="magnitude"), golden, candidate) != is_near


def test_output_that_spells_a_reading_does_not_pass_for_one():
    one = rule(match=r"^\d+$", mask="<N>", retain="magnitude")
    assert differs(one, ran("12\n13"), ran("12\n<N:~13;within=5;step=1>"))
    assert differs(one, ran("12\n13"), ran("12\n<N:~13;within;;=>"))


def test_a_reading_is_kept_out_of_sorts_and_digests():
    rules = [rule(match=r"\d+", mask="<N>", retain="magnitude"), Rule("s", Selector(("body",)), "sort")]
    golden, candidate = (normalize(ran(body), rules) for body in ("9 b\n11 a\n5000 a", "4900 a\n12 b\n8 a"))
    assert not compare(golden, candidate).differences
    rules.append(Rule("d", Selector(("body",)), "digest"))
    assert normalize(ran("9 a"), rules).body == normalize(ran("11 a"), rules).body


def test_a_token_is_opened_without_its_signature():
    opened = normalize(ran(f'{{"t": "{JWT}", "u": "eyJub3Q.eyJh.b"}}'), [rule(decode="jwt")]).body
    claims = "JWT(alg='HS256'; iat=1950603432 role='user'; signature: 9 bytes)"
    assert opened == f'{{"t": "{claims}", "u": "eyJub3Q.eyJh.b"}}'


@pytest.mark.parametrize(
    ("fields", "text", "expected"),
    [
        ({"sort": {"ties": r"\d+"}}, "c 9\nb 5\na 5\nd 9", "c 9\na 5\nb 5\nd 9"),
        ({"sort": {"streams": r"^\w"}}, "b 2\na 9\nb 1\na 1", "a 9\na 1\nb 2\nb 1"),
        ({"sort": {"separator": "&"}, "match": r"\?(?P<value>\S+)"}, "/?b=2&a=9&a=1 x", "/?a=9&a=1&b=2 x"),
        (
            {"sort": {"attributes": "a"}},
            """<a z="1"  y='>'/><b z="1" y="2"/>""",
            """<a y='>'  z="1"/><b z="1" y="2"/>""",
        ),
        ({"sort": {"children": "l"}}, "<l><b><z/><y/></b> <a><br></a></l>", "<l><a><br></a> <b><z/><y/></b></l>"),
    ],
)
def test_a_sort_frees_only_what_it_names(fields, text, expected):
    one = rule(**fields, **{"in": "body"})
    assert normalize(ran(text), [one]).body == expected
    assert "order" in {place.mutation for place in prove_capture(CellInfo("c", "c"), ran(expected), [one]).blind}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"match": "a", "drop": True, "retain": "time"}, "goes with `mask` or `intern`"),
        ({"match": "a", "mask": "two words", "retain": "time"}, "a placeholder is one word"),
        ({"match": "a", "mask": "<A>", "retain": ["time", "zero"]}, "write a rule for each"),
        ({"match": "a", "mask": "<A>", "retain": "magnitud"}, "magnitude"),
        ({"match": "a", "mask": "<A>", "floor": 3}, "does nothing without"),
        ({"match": "a", "intern": True, "retain": "time"}, "use `mask`"),
        ({"sort": {"separator": "&"}}, "a `match` for the whole list"),
    ],
)
def test_a_rule_that_cannot_work_says_why(fields, message):
    with pytest.raises(ShadowError, match=message):
        rule(**fields)


@pytest.mark.parametrize(
    ("value", "regression", "fields"),
    [
        ("2031-10-24T10:17:12Z", "time moved", {"retain": "time"}),
        ("1950603432", "time moved", {"retain": "time"}),
        ("11.5ms", "far more", {"retain": ["zero", "magnitude"]}),
        ("3f2b8c1e-9d4a-4b7c-8e21-5a6f0c9d1b34", "nil id", {"retain": "randomness"}),
        (JWT, "claim added", None),
    ],
)
def test_mutate_tries_a_regression_on_each_masked_value(value, regression, fields):
    def blind(one):
        return {place.mutation for place in prove_capture(CellInfo("c", "c"), ran(f"at {value} ok"), [one]).blind}

    mask = {"match": r"at (?P<value>\S+)", "mask": "<X>"}
    assert blind(rule(**mask)) == {regression}
    assert blind(rule(**mask, **fields) if fields else rule(decode="jwt")) <= {"digit", "word"}


def test_looking_rules_up_by_cell_gives_what_trying_each_would():
    ids = ["a", "a|b", "a|b.c", "a|", "ab", "b", "a$", "a\\"]
    scopes = [r"^a$", r"^a\|b$", r"^a\|(?:b|b\.c|)$", r"^(?:a\|(?:b)$|ab$|(?:b|a\$)$)", r"^a\\$"]
    loose = [None, r"^a\|", "^a|b$", r"^(?:a\||b$)", "^a.$", r"^\w$"]
    assert all(map(listed_ids, scopes)) and not any(map(listed_ids, loose[1:]))
    rules = [Rule(str(n), Selector(), "drop", cells=scope) for n, scope in enumerate([*loose[:3], *scopes, *loose[3:]])]
    for cell_id in ids:
        in_scope = tuple(one for one in rules if compiled(one.cells or "").search(cell_id))
        assert RuleIndex(rules).of(cell_id) == in_scope


def test_a_large_document_gets_the_same_as_a_small_one():
    rules = [rule(match="^x$", mask="y"), rule(match="^y$", mask="<Y>")._replace(id="next"), rule(match="z", drop=True)]
    small, large = (normalize(ran({"json": ["x", *["a"] * count]}), rules) for count in (1, 3000))
    assert large.body["json"][:2] == small.body["json"] == ["<Y>", "a"] and large.applied == small.applied
