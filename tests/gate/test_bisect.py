import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repositories import Repository
from shadow_oracle.gate.history import Graph, State, Trail


def search(parents, state_of, golden=0):
    """Commits are numbers, and the last is the candidate. Gives the steps, and the commits that were tried."""

    def ancestors(commit):
        return {commit}.union(*map(ancestors, parents[commit]))

    def graph(tip, without):
        return Graph({str(c): list(map(str, parents[c])) for c in sorted(ancestors(tip) - ancestors(without))})

    tip, tried, state = len(parents) - 1, [], None
    steps = Trail(graph(tip, golden), graph(golden, tip), str(golden), str(tip), state_of(ancestors(tip))).steps()
    try:
        while True:
            tried.append(int(steps.send(state)))
            state = state_of(ancestors(tried[-1]))
    except StopIteration as end:
        return [tuple(map(int, step.commits)) for step in end.value], tried


def line(length):
    return [[n - 1] if n else [] for n in range(length)]


def marks(*names, stops=False):
    return State(frozenset(map(str, names)), stops)


@st.composite
def histories(draw):
    parents = [[]] + [
        sorted(draw(st.sets(st.integers(max(0, n - 4), n - 1), min_size=1, max_size=2))) for n in range(1, 14)
    ]
    return [*parents, [n for n in range(14) if not any(n in each for each in parents)]]


@given(histories(), st.sets(st.integers(1, 13), min_size=1, max_size=2))
def test_each_culprit_is_found_in_any_history(parents, culprits):
    steps, _ = search(parents, lambda has: marks(*has & culprits))
    assert steps[0][0] in culprits and {(culprit,) for culprit in culprits} <= set(steps)


@given(histories(), st.integers(1, 13), st.sets(st.integers(1, 13), max_size=5))
def test_commits_that_do_not_build_never_hide_the_culprit(parents, culprit, broken):
    [commits], _ = search(parents, lambda has: None if max(has) in broken else marks(*has & {culprit}))
    assert culprit in commits and set(commits[:-1]) <= broken


def test_a_long_history_takes_few_builds():
    steps, tried = search(line(256), lambda has: marks(*has & {77}))
    assert steps == [(77,)] and len(tried) <= 8


@pytest.mark.parametrize("culprit", [2, 9, 10, 14])
def test_a_breakage_that_was_mended_is_not_blamed(culprit):
    steps, _ = search(
        line(16), lambda has: marks("crash", stops=True) if 6 <= max(has) <= 8 else marks(*has & {culprit})
    )
    assert steps == [(culprit,)]


def test_two_branches_that_break_only_together_blame_their_merge():
    assert search([[], [0], [0], [1, 2], [3]], lambda has: marks(*["x"] * ({1, 2} <= has)))[0] == [(3,)]


def test_a_commit_that_only_the_golden_has_is_named():
    assert search([[], [0], [1], [2], [0], [4]], lambda has: marks(*{2} - has), golden=3)[0] == [(2,)]


def test_a_cell_that_changes_in_every_commit_does_not_build_them_all():
    steps, tried = search(line(200), lambda has: marks(*[max(has)] * (max(has) >= 20)))
    assert steps[0] == (20,) and len(tried) < 45


def test_each_cell_is_followed_to_its_own_commit(project):
    repo = Repository(project.path, {"run": "test ! -e broken", "command": ["sh", "{{src}}/tool.sh"]})
    log = repo.path.parent / "runs.log"
    repo.cells({"id": "{{w}}", "matrix": {"w": ["a", "b", "c", "d", "noisy", "same"]}, "exec": {"args": ["{{w}}"]}})
    tool = f'echo $1 >>\'{log}\'; cd "$(dirname "$0")"; [ $1 = noisy ] && echo $$ || cat $1'
    first = repo.commit("start", tool_sh=tool, a="1", b="1", c="1", d="1", same="1")
    repo.git("checkout", "-b", "side")
    of_a = repo.commit("Change a ::on a branch", a="2")
    repo.git("checkout", "main")
    unbuilt = repo.commit("Break the build", broken="", b="2")
    (repo.path / "broken").unlink()
    mended = repo.commit("Mend the build")
    repo.git("merge", "side", "-m", "Merge")
    unloadable = repo.commit("Mistype", tool_sh="if then")
    of_c = repo.commit("Change c", tool_sh=tool, c="2")
    repo.write("d", "2")
    run = repo.shadow("bisect", "--golden", f"git:{first}", "--candidate", "git:.", "--out", "found")
    run.exits(2, f"{of_a[:12]} Change a ::on a branch", "The uncommitted changes", "noisy: it varies from run to run")
    found = {cell["id"]: cell["commits"] for cell in json.loads((repo.path / "found/bisect.json").read_text())["cells"]}
    assert found == {"a": [of_a], "b": [unbuilt, mended], "c": [unloadable, of_c], "d": [], "noisy": []}
    assert log.read_text().split().count("same") == 2
    repo.shadow(
        "bisect", "--golden", f"git:{first}", "--candidate", "git:side", "--cell", "same", "--out", "found"
    ).exits(0)
    assert json.loads((repo.path / "found/bisect.json").read_text())["cells"] == []
    repo.shadow("bisect", "--golden", "true", "--candidate", "git:.", "--out", "found").exits(3, "two revisions")
    assert not (repo.path / "found/bisect.json").exists()
