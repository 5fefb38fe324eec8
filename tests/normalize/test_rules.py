import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from shadow_oracle.compare.differ import compare
from shadow_oracle.config import nodes
from shadow_oracle.config.rules import RULE, harness_rules, pack, pack_names, to_rule
from shadow_oracle.model.capture import Capture, header_map, json_body
from shadow_oracle.normalize.engine import normalize


def rules(*written):
    read = (RULE.read(nodes.from_value({"id": f"r{n}", **rule}, "rules")) for n, rule in enumerate(written))
    return [*harness_rules(), *map(to_rule, read)]


def classes(under, golden, candidate):
    sides = [side if isinstance(side, Capture) else Capture(body=side) for side in (golden, candidate)]
    return list(compare(*(normalize(side, under) for side in sides)).classes)


def body(under, text, **fields):
    return normalize(Capture(body=text, **fields), under).body


@pytest.mark.parametrize("as_body", [json_body, str], ids=["decoded", "printed"])
class TestPointers:
    def test_a_rule_on_id_hides_nothing_else(self, as_body):
        under = rules({"pointer": "/id", "match": r"^\d+$", "mask": "<ID>"})
        golden = as_body('{"id": "12", "price": 5}')
        assert classes(under, golden, as_body('{"id": "345", "price": 5}')) == []
        assert classes(under, golden, as_body('{"id": "345", "price": 6}')) == ["body"]
        assert classes(under, golden, as_body('{"id": "oops", "price": 5}')) == ["body", "norm.rules"]

    @pytest.mark.parametrize(
        "action", [{"mask": "<X>"}, {"intern": True}, {"digest": True}, {"mask": "<X>", "match": "1"}]
    )
    @pytest.mark.parametrize("other", ['"1"', "null", "true", "[1]", '{"a":1}'])
    def test_no_action_hides_a_change_of_type(self, as_body, action, other):
        under = rules({"pointer": "/v", **action}, {"pointer": "/v", "mask": "<AGAIN>"})
        assert "body" in classes(under, as_body('{"v": 1}'), as_body(f'{{"v": {other}}}'))

    def test_wildcards_and_escapes(self, as_body):
        under = rules({"pointer": "/a~1b/*/m~0n", "mask": "<X>"})
        assert classes(under, as_body('{"a/b":[{"m~n":1},{"m~n":2}]}'), as_body('{"a/b":[{"m~n":3},{"m~n":4}]}')) == []

    def test_drop_makes_a_member_optional(self, as_body):
        under = rules({"pointer": "/debug", "drop": True})
        for other in ('{"debug": 1, "a": 1, "b": 2}', '{"a": 1, "debug": [], "b": 2}', '{"a": 1, "b": 2, "debug": 1}'):
            assert classes(under, as_body('{"a": 1, "b": 2}'), as_body(other)) == []

    def test_sort_keeps_repeats(self, as_body):
        under = rules({"pointer": "/tags", "sort": True})
        assert classes(under, as_body('{"tags": [1, 1, "b"]}'), as_body('{"tags": ["b", 1, 1]}')) == []
        assert classes(under, as_body('{"tags": [1, 1, "b"]}'), as_body('{"tags": ["b", "b", 1]}')) == ["body"]

    def test_key_reaches_any_depth(self, as_body):
        under = rules({"key": ".*_at", "mask": "<T>"})
        assert classes(under, as_body('{"a":[{"made_at":1,"n":1}]}'), as_body('{"a":[{"made_at":2,"n":1}]}')) == []
        assert classes(under, as_body('{"made_at_x":1}'), as_body('{"made_at_x":2}')) == ["body"]

    @pytest.mark.parametrize(
        ("candidate", "differs"),
        [
            ('{"t": [100.9], "n": 1}', False),
            ('{"t": [101.01], "n": 1}', True),
            ('{"t": [100], "n": 1.001}', True),
            ('{"t": ["100"], "n": 1}', True),
            ('{"t": [1e999999999999], "n": 1}', True),
        ],
    )
    def test_tolerance_is_the_larger_of_abs_and_rel(self, as_body, candidate, differs):
        under = rules({"pointer": "/t", "tolerance": {"abs": 0.5, "rel": 0.01}})
        assert bool(classes(under, as_body('{"t": [100], "n": 1}'), as_body(candidate))) == differs


def test_a_pointer_in_printed_json_keeps_every_other_byte():
    under = rules({"pointer": "/id", "mask": "<ID>"})
    assert body(under, 'log\n{ "id" :7,\t"n":1.50 }\n{"id":"x"}\n') == 'log\n{ "id" :<ID>,\t"n":1.50 }\n{"id":"<ID>"}\n'


def test_a_pointer_does_not_reach_into_a_string_or_a_nested_json_key():
    under = rules({"pointer": "/id", "mask": "<ID>"})
    for template in ('{"json": {"id": %d}}', '{"meta": "{\\"id\\": %d}"}'):
        assert classes(under, json_body(template % 1), json_body(template % 2)) == ["body"]


def test_sort_orders_the_members_of_a_printed_object():
    under = rules({"pointer": "", "sort": True})
    assert body(under, '{"b": 1, "a": [2, 1]}\n') == '{"a": [2, 1], "b": 1}\n'
    assert body(under, '{"a": 2, "a": 1}') == '{"a": 2, "a": 1}'


def test_sorted_lines_are_a_multiset():
    under = rules({"sort": True, "in": ["body"]})
    assert classes(under, "a\na\nb\n", "b\na\na\n") == []
    assert classes(under, "a\na\nb\n", "a\nb\nb\n") == ["body"]
    assert classes(under, "a\nb\n", "b\na") == ["body"]


def test_sort_with_match_moves_only_matching_lines():
    assert body(rules({"sort": True, "match": "^job"}), "z\njob 2\nm\njob 1\na\n") == "z\njob 1\nm\njob 2\na\n"


def test_interned_ids_keep_their_identity_across_classes_and_sorting():
    under = rules({"match": r"id-\d+", "intern": True}, {"match": r"\d+", "mask": "<N>"})
    golden = Capture(body="id-5 id-6 id-5", effects={"stderr": "id-6"})
    assert normalize(golden, under).effects == {"stderr": "<ID:2>"}
    assert classes(under, golden, Capture(body="id-9 id-1 id-9", effects={"stderr": "id-1"})) == []
    assert classes(under, golden, Capture(body="id-9 id-1 id-1", effects={"stderr": "id-1"})) == ["body"]
    shuffled = rules({"sort": True}, {"match": r"id-\d+", "intern": True})
    assert classes(shuffled, "id-1 b\nid-2 a\n", "id-3 a\nid-9 b\n") == []


def test_keys_that_become_equal_are_both_kept():
    under = rules({"match": r"tmp\d", "mask": "<T>"})
    assert classes(under, {"json": {"tmp1": 1, "tmp2": 2}}, {"json": {"tmp7": 2, "tmp8": 1}}) == []
    assert classes(under, {"json": {"tmp1": 1, "tmp2": 2}}, {"json": {"tmp7": 2}}) == ["body"]


def test_drop_takes_a_whole_line_with_its_newline():
    assert body(rules({"match": "^DEBUG.*$", "drop": True}), "a\nDEBUG 1\nDEBUG 2\nb DEBUG\n") == "a\nb DEBUG\n"


def test_bucket_by_edges_and_by_width():
    assert body(rules({"match": r"\d+ms", "bucket": [10, 100]}), "5ms 10ms 250ms 7") == (
        "<BUCKET:..10>ms <BUCKET:10..100>ms <BUCKET:100..>ms 7"
    )
    assert body(rules({"match": r"[\d.]+", "bucket": 0.1}), "0.3 0.39") == "<BUCKET:0.3..0.4> <BUCKET:0.3..0.4>"


def test_a_digest_is_out_of_reach_of_other_rules():
    under = [*rules({"match": "blob=.*", "digest": True}), *pack("hex-ids")]
    assert classes(under, "blob=aaaa", "blob=aaab") == ["body"]
    sealed = [{"$sha256": digit * 64, "bytes": 1} for digit in "ab"]
    assert classes(rules({"match": r"\w+", "mask": "<W>"}), *sealed) == ["body"]


def test_tolerance_in_text_touches_only_numbers_in_its_match():
    under = rules({"match": r"mean \S+", "tolerance": {"abs": 0.1}})
    assert classes(under, "mean 1.50 of 20", "mean 1.6 of 20") == []
    assert classes(under, "mean 1.50 of 20", "mean 1.61 of 20") == ["body"]
    assert classes(under, "mean 1.50 of 20.0", "mean 1.50 of 20.01") == ["body"]


def test_a_wide_rule_leaves_status_egress_and_file_modes_alone():
    under = rules({"match": r"\d+", "mask": "<N>"})

    def side(n):
        return Capture(n, effects={"egress": [f"/v{n}"], "files": {"f": {"mode": f"060{n}"}}})

    assert classes(under, side(0), side(1)) == ["status", "effects.files", "effects.egress"]


def test_output_that_spells_a_placeholder_does_not_pass_for_the_value():
    under = rules({"match": r"\d{4}", "mask": "<YEAR>"})
    assert classes(under, "2020 2021", "2020 <YEAR>") == ["norm.rules"]
    assert classes(under, Capture(body="/w/x", draws={"/w": "work"}), "<WORK>/x") == ["norm.rules"]


def test_bytes_that_are_not_text_still_differ_under_a_text_rule():
    assert classes(rules({"match": r"\d+", "mask": "<N>"}), "1 \udcff", "2 \udcfe") == ["body"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("http://127.0.0.1:8080/x", True),
        ("listening on 8080", True),
        ("port=8080", True),
        ('{"port": 8080}', True),
        ("('127.0.0.1', 8080)", True),
        ("8080\n", True),
        ("180801", False),
        ("host:80801", False),
        ("8079\n8080\n8081\n", False),
        ('{"total":8080}', False),
        ("sold 8080 units", False),
    ],
)
def test_a_port_is_masked_only_where_it_stands_as_one(text, masked):
    assert body(rules(), text, draws={"8080": "port"}) == (text.replace("8080", "<PORT>") if masked else text)


def test_a_path_is_masked_only_as_itself():
    draws = {"/bin/sh": "bin"}
    assert (
        body(rules(), "/bin/sh: x /usr/bin/sh /bin/shasum /bin/sh.", draws=draws)
        == "<BIN>: x /usr/bin/sh /bin/shasum <BIN>."
    )


@given(st.lists(st.sampled_from(["/s/x/work", "/s/x/work/a", "/bin/t"]), min_size=1), st.sampled_from(" \n:\0\t,"))
def test_every_path_in_a_list_is_masked(paths, separator):
    text = separator.join(paths)
    masked = body(rules(), text, draws={"/s": "scratch", "/s/x/work": "work", "/bin/t": "bin"})
    assert masked == text.replace("/s/x/work", "<WORK>").replace("/bin/t", "<BIN>")
    assert body(rules(), "/s/x/work/out/s/x/work", draws={"/s/x/work": "work"}) == "<WORK>/out<WORK>"


def test_content_length_is_masked_only_when_correct():
    def side(stated, actual):
        return Capture(headers=header_map([("Content-Length", str(stated)), ("Date", str(actual))], actual))

    assert classes(rules(), side(8, 8), side(9, 9)) == []
    assert classes(rules(), side(8, 8), side(8, 9)) == ["headers"]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("timestamps", "2026-01-02T03:04:05.678+01:00 Fri, 02 Jan 2026 03:04:05 GMT", "<TS> <HTTP-TS>"),
        ("timestamps", "[02/Jan/2026:03:04:05 +0000] Fri Jan  2 03:04:05 UTC 2026", "[<LOG-TS>] <CTIME>"),
        ("timestamps", "1767323045.25 1767323045250 2026-01-02 42", "<EPOCH> <EPOCH> 2026-01-02 42"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "<UUID:1>"),
        ("hex-ids", "00ff00ff00ff00ff 1234567890123456 cafe", "<HEX:1> 1234567890123456 cafe"),
        ("durations", "998ms 1.0s 2m3.5s 5 seconds 3 songs", "<DURATION> <DURATION> <DURATION> <DURATION> 3 songs"),
        ("versions", "v1.2.3-rc.1 jq-1.6 10.0.0.1 HTTP/1.1 3.14", "v<VERSION> jq-<VERSION> 10.0.0.1 HTTP/1.1 3.14"),
        ("ansi", "\x1b[1;31mred\x1b[0m", "red"),
    ],
)
def test_packs(name, text, expected):
    assert body(pack(name), text) == expected


NOISE = ["2026-01-02T03:04:05Z", "123e4567-e89b-12d3-a456-426614174000", "00ff00ff00ff00ff", "12ms", "1.2.3", "\x1b[0m"]
noisy_text = st.lists(st.sampled_from([*NOISE, "n=17", "n=250", "k=abc", "DEBUG x", "word", "\n"])).map(" ".join)
EVERYTHING = [
    *rules(
        {"match": r"n=\d+", "bucket": [100]},
        {"match": r"k=\w+", "digest": True},
        {"match": "DEBUG x", "drop": True},
        {"sort": True},
    ),
    *(rule for name in pack_names() for rule in pack(name)),
]


@given(noisy_text, noisy_text)
def test_normalizing_twice_changes_nothing(out, err):
    once = normalize(Capture(0, {"x": err}, out, {"stderr": err}), EVERYTHING)
    assert normalize(once, EVERYTHING)._replace(applied=(), optional=()) == once._replace(applied=(), optional=())


@given(st.binary(max_size=20), st.binary(max_size=20), st.data())
def test_any_changed_byte_outside_a_match_changes_the_verdict(before, after, data):
    under = rules({"match": r"@\d{4}@", "mask": "<N>"})
    outside = before + after
    at = data.draw(st.integers(0, len(outside)))
    changed = outside[:at] + data.draw(st.binary(max_size=1)) + outside[at + data.draw(st.integers(0, 1)) :]
    assume(changed != outside and b"@" not in outside + changed)
    cut = len(before) + (len(changed) - len(outside) if at < len(before) else 0)
    golden = Capture(body=before + b"@1234@" + after).tidied()
    assert classes(under, golden, Capture(body=before + b"@9876@" + after).tidied()) == []
    assert "body" in classes(under, golden, Capture(body=changed[:cut] + b"@9876@" + changed[cut:]).tidied())
