from decimal import Decimal
from types import SimpleNamespace

import pytest

from shadow_oracle.model.errors import Broken
from shadow_oracle.model.exactjson import Number
from shadow_oracle.model.settings import ProbeSpec
from shadow_oracle.observe import views
from shadow_oracle.observe.counters import Counters
from shadow_oracle.wire.prometheus import parse


def change(before, after):
    old, new = ({(series,): value for series, value in parse(text).samples.items()} for text in (before, after))
    return views.nested(views.changes(old, new))


def test_label_order_spacing_timestamps_and_exemplars_are_free():
    spellings = ['a{x="1",y="2"} 3', 'a { y = "2" , x="1", }\t3.0 1700000000\r', 'a{y="2",x="1"} 0.3e1 # {id="z"} 1']
    assert [parse(text).samples for text in spellings] == [{'a{x="1",y="2"}': 3}] * 3
    assert parse('a{} 1\n{"my.name",b="c"} 0x1p2\n# EOF\n').samples == {"a": 1, 'my.name{b="c"}': 4}


def test_a_label_may_hold_anything():
    series = r'a{p="} 1 # ,q=\"\\",r="\n é"}'
    assert parse(series + " 2").samples == {series: 2}


def test_a_histogram_changes_bucket_by_bucket_with_no_float_error():
    text = '# TYPE t histogram\nt_bucket{le="0.1"} 1\nt_bucket{le="+Inf"} %d\nt_sum %s\nt_count %d\n'
    moved = change(text % (1, "0.1", 1), text % (2, "0.3", 2))
    assert moved == {'t_bucket{le="+Inf"}': 1, "t_count": 1, "t_sum": Number("0.2")}


def test_nan_and_infinities_change_in_words():
    assert change("a NaN\nb +Inf\nc 1\nd 5\n", "a nan\nb -Inf\nc NaN\ne 0\n") == {
        "b": "+Inf -> -Inf",
        "c": "1 -> NaN",
        "d": -5,
    }


@pytest.mark.parametrize(
    "text", ["<html>", "a", "a one", "a{b=c} 1", 'a{b="1",b="2"} 1', "a 1\na 2", '{"a": 1}', "a 1_0"]
)
def test_other_text_is_refused(text):
    with pytest.raises(ValueError, match="line"):
        parse(text)


def test_counters_keep_every_digit_and_their_shape():
    before = dict(views.numbers_in_json({"n": 2**64, "by": {"a": "0.10", "b": 1}, "ok": True}))
    after = dict(views.numbers_in_json({"n": 2**64 + 1, "by": {"a": "0.35", "b": Number("1.0")}, "new": [3]}))
    assert views.nested(views.changes(before, after)) == {"by": {"a": Number("0.25")}, "n": 1, "new": {"0": 3}}


def test_numbers_in_text_are_named_by_their_words_or_their_place():
    assert views.numbers_in_text("Active connections: 1\n 7 8\nv2 hits=3, rate 0.5\n") == {
        ("Active connections",): 1,
        ("(line 2, number 1)",): 7,
        ("(line 2, number 2)",): 8,
        ("v2 hits",): 3,
        ("rate",): Decimal("0.5"),
    }


def test_items_may_be_added_at_either_end_and_a_loss_shows():
    assert views.appended([1, 1], [1, 1, 1, 2]) == ([1, 2], [])
    assert views.appended([1], [3, 2, 1]) == ([3, 2], [])
    assert views.appended([1, 2], [2, True]) == ([True], [1])


def test_a_quoted_name_keeps_a_quote_at_its_end():
    assert list(parse(r'{"a\""} 1').samples) == [r"a\""]


def test_a_declared_name_in_quotes_is_read_whole():
    text = '# TYPE "queue depth" gauge\n# HELP "a\\"b" Some "words".\n# TYPE plain counter\n'
    assert parse(text).names() == {"queue depth", r"a\"b", "plain"}


def flaw(text, view="prometheus", **spec):
    """What a probe that reads this has against it."""
    service = SimpleNamespace(output=SimpleNamespace(paths=[]))
    probe = Counters("p", ProbeSpec(view, **spec), service)
    probe._source = lambda: text
    probe.read()
    try:
        probe.check()
    except Broken as problem:
        return str(problem)
    return "unmatched" * probe.is_unmatched


def test_a_familys_name_does_not_pass_for_series_that_it_does_not_match():
    declared = "# TYPE t histogram\n# TYPE n counter\n"
    sampled = declared + 't_bucket{le="+Inf"} 1\nt_sum 1\nt_count 1\nn_total 1\n'
    assert flaw(sampled, only="^(t|n)$") == "unmatched"
    assert flaw(sampled, only="^t_") == flaw(declared, only="^t$") == ""


def test_a_counter_is_matched_by_its_pointer():
    assert flaw({"json": {"by": {"/a": 1}}}, only="^/by/~1a$", view="counters") == ""
