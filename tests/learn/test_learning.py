import pytest

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config.product import load_product
from shadow_oracle.learn import learning
from shadow_oracle.learn.stored import cell_pattern
from shadow_oracle.model import patterns

# `count` numbers a cell's runs, so that what varies does so on cue.
TOOL = """
count() { echo >> "$(dirname "$0")/count-$1"; n=$(wc -l < "$(dirname "$0")/count-$1"); }
case $1 in
  pid) echo "pid $$" ;;
  other) echo "pid $$ too" ;;
  fixed) echo "pid 1234" ;;
  coin) count coin; [ $((n % 2)) = 0 ] && echo heads || echo tails ;;
  late) count late; echo "waited $((n > 6 ? n : 5))ms" ;;
  flaky) count flaky; [ $n != 3 ] || kill -9 $$ ;;
  crash) kill -9 $$ ;;
esac
"""


def with_cells(project, *names, tool=TOOL):
    project.cells(*({"id": f"cli|{name}", "exec": {"args": [name]}} for name in names))
    return project.program("tool", tool)


@pytest.fixture
def learn(project, monkeypatch):
    """Learns and writes in this process, without waiting for the clock."""
    monkeypatch.setattr(learning, "_SPREAD_SECONDS", 0)
    monkeypatch.setattr(learning, "_MORE_RUNS", 0)

    def run(*only):
        product = load_product(str(project.data), None)
        cells = [cell for cell in product.cells if not only or cell.id in only]
        lesson = learning.learn(product, [resolve_binary(product.settings, str(project.path / "tool"))], cells, jobs=1)
        return lesson, learning.write(product, lesson)

    return run


def ruled(product):
    return {cell.id: [rule.id for rule in product.rules.of(cell)] for cell in product.cells}


def test_from_nothing_to_a_gate(project):
    old = project.program("old", 'echo "$(date +%H:%M:%S) [$$] $(wc -l < "$1") lines"')
    same = project.program("same", 'echo "$(date +%T) [7$$] $(wc -l < "$1") lines"')
    broken = project.program("broken", 'echo "$(date +%H:%M:)%S [$$] $(wc -l < "$1") lines"')
    project.write("in.txt", "a\nb\n")
    project.shadow("init").exits(0)
    project.shadow("add", "--", "in.txt").exits(0)
    project.shadow("learn", "--bin", old, "--write").exits(0, "1 cell varies from run to run; 2 rules now mask that")
    project.replay(old, same).exits(0)
    project.replay(old, broken).exits(2)


@pytest.mark.parametrize("golden_is_stored", [True, False])
def test_a_change_in_the_form_of_noise_can_be_learned_and_accepted(project, golden_is_stored):
    project.cells({"id": "t", "exec": {}})
    old, new = project.program("old", "date '+%F %T +0000'"), project.program("new", "date +%FT%TZ")
    if golden_is_stored:
        project.shadow("learn", "--bin", old, "--write", "--runs", 2).exits(0)
        project.shadow("record", "--bin", old).exits(0)
    also = () if golden_is_stored else ("--bin", old)
    project.shadow("learn", "--bin", new, *also, "--write", "--runs", 2).exits(0, "2 rules now mask")
    project.replay(old, old).exits(0)
    project.replay(old, new).exits(2)
    assert project.classes() == {"t": ["norm.rules"]}
    project.shadow("accept", "--cell", "t", "--why", "ISO 8601").exits(0)
    project.replay(old, new).exits(0, "ACCEPTED")


def test_a_noisy_binary_file_is_named_with_its_cure(project):
    write = 'mkdir ~/.cache; (head -c 40 /dev/zero; echo $$) >~/.cache/x; [ "$1" = silent ] || echo done'
    tool = with_cells(project, "cache", "silent", tool=write)
    said = project.shadow("learn", "--bin", tool, "--runs", 2).exits(1, "effects.files ~/.cache/x content").text
    of_cache, of_silent = said.split("UNSTABLE")[1:]
    assert "`ignore_files`" in of_cache
    assert "`ignore_files`" not in of_silent, "without its only output, the cell would check nothing"


def test_a_clock_in_whole_seconds_is_seen_in_two_quick_runs_and_nothing_is_written_unasked(project):
    tool = with_cells(project, "now", tool="date +%s")
    project.shadow("learn", "--bin", tool, "--runs", "2").exits(0, "<EPOCH>", "add --write")
    assert list(project.tree("oracle")) == ["cells.yaml"]


def test_an_unstable_cell_is_incomplete_and_the_golden_is_told_how_to_catch_up(project):
    tool = with_cells(project, "pid", "coin", "fixed")
    project.shadow("record", "--bin", tool).exits(0)
    mend = "shadow renormalize oracle/golden/tool"
    project.shadow("learn", "--bin", tool, "--write").exits(1, "UNSTABLE cli|coin", '"heads", then "tails"', mend)
    project.shadow(*mend.split()[1:]).exits(0)
    project.shadow("replay", "--candidate", tool).exits(1)
    assert project.verdicts() == {"cli|pid": "PASS", "cli|coin": "INCOMPLETE", "cli|fixed": "PASS"}


def test_a_binary_that_breaks_every_cell_teaches_nothing(project):
    tool = with_cells(project, "crash")
    project.shadow("learn", "--bin", tool, "--write").exits(2, "FAIL cli|crash", "nothing was learned")
    assert list(project.tree("oracle")) == ["cells.yaml"]


def test_cells_that_cannot_run_are_no_success(project):
    project.cells({"id": "a", "exec": {}, "needs": ["no-such-command"]})
    project.shadow("learn", "--bin", "true").exits(1, "missing-dependency")
    project.shadow("learn", "--bin", "true", "--runs", "1").exits(3, "from 2 to")
    project.shadow("learn", "--bin", "true", "--cell", "b").exits(3)


def test_noise_that_only_the_fresh_runs_show_is_learned_too(project, learn):
    with_cells(project, "late", "flaky")
    lesson, product = learn()
    assert [rule.argument for rule in product.rules.own] == ["<DURATION>"]
    assert "only some of the time" in lesson.unstable["cli|flaky"] and lesson.exit_code == 1


def test_learning_again_changes_only_what_has_changed(project, learn):
    with_cells(project, "pid", "coin", "fixed")
    _, first = learn()
    written = project.tree("oracle")
    assert ruled(first)["cli|pid"] and not ruled(first)["cli|fixed"] and list(first.rules.unstable) == ["cli|coin"]
    learn()
    learn("cli|fixed")
    assert project.tree("oracle") == written

    with_cells(project, "pid", "coin", "fixed", tool='echo "pid $$"')
    lesson, product = learn("cli|coin")
    assert lesson.exit_code == 0 and not product.rules.unstable
    assert ruled(product) == {**ruled(first), "cli|coin": ruled(first)["cli|pid"]}

    project.program("tool", "echo steady")
    assert ruled(learn("cli|pid")[1]) == {"cli|pid": [], "cli|coin": ruled(first)["cli|pid"], "cli|fixed": []}


def test_what_people_wrote_is_kept_and_not_learned_twice(project, learn):
    with_cells(project, "pid", "other", "coin")
    own = {"id": "mine", "cells": "cli|pid", "match": r"\d+", "mask": "<N>"}
    project.write("oracle/rules/learned.json", {"packs": ["uuid"], "rules": [own]})
    project.write("oracle/rules.yaml", {"unstable": {"cli|coin": "by design"}})
    lesson, product = learn()
    assert ruled(product)["cli|pid"] == ["mine", "uuid/uuid"] and len(ruled(product)["cli|other"]) == 2
    assert lesson.unrunnable == {"cli|coin": "unstable: by design"}


def test_a_pattern_takes_exactly_its_cells():
    corpus = [*(f"a|{n}" for n in range(12)), *(f"b|{n}" for n in range(12)), "a", "a.(x", "c|d|e", "c|d"]
    for ids in (corpus[:12], corpus[:11], corpus[1:2], corpus[5:], ["a", "a.(x", "c|d"]):
        assert patterns.matching(cell_pattern(ids, corpus), corpus) == ids
    assert (cell_pattern(corpus[:12], corpus), cell_pattern(corpus, corpus)) == (r"^a\|", None)


def test_learned_blocks_are_stored_proven_and_taken_off_when_they_stop_moving(project):
    def users(name, roles):
        blocks = f'["%s\\n  %s" % pair for pair in zip("abcd", "{roles}")]'
        return project.python_program(name, f"import random; print(*random.sample({blocks}, 4), sep='\\n')")

    project.cells({"id": "c", "exec": {}})
    project.shadow("learn", "--bin", users("old", "wxyz"), "--write").exits(0, "blocks")
    project.replay("./old", users("swapped", "xwyz")).exits(2)
    project.replay("./old", "./old").exits(0)
    project.shadow("mutate", "--golden", ".shadow/last/recorded/golden").exits(0, "1 proven")
    project.shadow("learn", "--bin", "echo").exits(0, "is no longer needed for c;")


def test_where_one_order_moves_the_steady_cells_are_run_on(project):
    count = project.path / "count"
    program = f"""
        [ $1 = rare ] && echo >>'{count}' && [ $(wc -l <'{count}') != 9 ] && exec seq 9
        seq 9 | sort -R
    """
    project.cells(*({"id": name, "exec": {"args": [name]}} for name in ("often", "rare")))
    project.shadow("learn", "--bin", project.program("tool", program)).exits(0, "2 cells vary from run to run")
