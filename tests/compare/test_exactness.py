"""Forgiveness rests on an exact check, and not on the code that lists differences."""

from hypothesis import given
from hypothesis import strategies as st

from shadow_oracle.compare import align
from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.differ import compare
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.register import Entry

CELL = CellInfo("a", "a")
TEXTS = st.lists(st.sampled_from(["a\n", "b\n", "c\n", "\n", "d"]), max_size=8).map("".join)
VALUES = st.recursive(
    TEXTS | st.integers(0, 2) | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["0", "k", "a/b"]), inner),
    max_leaves=8,
)


def accepting(golden, candidate):
    marks = tuple(difference.fingerprint for difference in compare(golden, candidate).differences)
    return Entry("reviewed", "breaking", "a", 1, "why", change={"a": marks})


def use_alignment(alignment, monkeypatch):
    monkeypatch.setattr("shadow_oracle.compare.differ.ALIGNMENTS", [alignment, align.pairings])
    monkeypatch.setattr("shadow_oracle.compare.cell.ALIGNMENTS", [alignment, align.pairings])


def test_a_differ_that_drops_a_hunk_cannot_get_an_unreviewed_line_accepted(monkeypatch):
    golden, reviewed, worse = (Capture(0, body=text) for text in ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n"))
    entry = accepting(golden, reviewed)
    use_alignment(lambda old, new: iter(list(align.pairings(old, new))[:1]), monkeypatch)
    assert judge_cell(CELL, golden, reviewed, [entry]).verdict == "ACCEPTED"
    result = judge_cell(CELL, golden, worse, [entry])
    assert result.verdict == "FAIL"
    assert "could not be listed" in result.differences[-1].note


def test_an_entry_holds_after_the_alignment_has_changed(monkeypatch):
    def replacing_everything(old, new):
        yield from ((index, 0, "removed") for index in range(len(old)))
        yield from ((len(old), index, "added") for index in range(len(new)))

    golden, candidate = Capture(0, body="a\nb\nc\n"), Capture(0, body="A\nb\nC\n")
    entry = accepting(golden, candidate)
    use_alignment(replacing_everything, monkeypatch)
    assert accepting(golden, candidate) != entry
    assert judge_cell(CELL, golden, candidate, [entry]).verdict == "ACCEPTED"
    assert judge_cell(CELL, golden, Capture(0, body="A\nB\nC\n"), [entry]).verdict == "FAIL"


@given(VALUES, VALUES)
def test_the_check_finds_no_fault_in_a_true_listing(old, new):
    for make in (lambda value: Capture(body={"json": value}), lambda value: Capture(effects={"stderr": value})):
        assert "more" not in {difference.kind for difference in compare(make(old), make(new)).differences}
