"""What the search does about inputs on which a program hangs, floods or crawls."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from shadow_oracle.search.explore.cases import Case, Part, Role
from shadow_oracle.search.explore.corpus import Corpus, Kept
from shadow_oracle.search.explore.crew import Crew
from shadow_oracle.search.explore.examples import _chosen
from shadow_oracle.search.explore.pairs import Trial
from shadow_oracle.search.explore.reuse import _emptied
from shadow_oracle.search.explore.searching import Budget, Search
from shadow_oracle.search.explore.stalls import HANG, Stalls


def case(line, stdin="a\n"):
    options = (word.partition("=") for word in line.split())
    parts = [Part(Role.OPTION, name, (value,) if value else ()) for name, _, value in options]
    return Case(0, (*parts, Part(Role.STDIN, values=(stdin,))))


def having_seen(finished, stalled):
    stalls = Stalls()
    for line in finished:
        stalls.finished(case(line))
    for line in stalled:
        stalls.stalled(case(line), HANG)
    return stalls


@pytest.mark.parametrize(
    ("finished", "stalled", "avoided", "tried", "culprit"),
    [
        (["", "-z", "-z -e"], ["-z -r"], "-r -e", "-z -e", "-r"),
        (["-w=1", "-w=1000"], ["-w=2147483648"], "-w=1e9 -z", "-w=5000", "-w of a million or more"),
        (["-w=1", "-w=2"], ["-w=fast"], "-w=fast -z", "-w=slow", "-w 'fast'"),
        (["-a", "-a -z", "-b", "-b -z"], ["-a -b"], "-a -b -z", "-b -e", "-a and -b"),
    ],
)
def test_a_hang_is_blamed_on_what_never_finished(finished, stalled, avoided, tried, culprit):
    stalls = having_seen(finished, stalled)
    assert stalls.avoids(case(avoided)) and not stalls.avoids(case(tried))
    assert stalls.culprits() == culprit and stalls.avoided == 1


def test_each_further_hang_is_rarer():
    stalls, hangs = having_seen([""], ["-r"]), 0
    for number in range(1000):
        if not stalls.avoids(new := case("-r", f"{number % 9 + 1}{'a' * (number // 9)}\n")):
            stalls.stalled(new, HANG)
            hangs += 1
    assert hangs == 2


def test_an_option_that_ends_the_hang_is_tried_freely():
    stalls = having_seen([""], ["-r"])
    stalls.finished(case("-r -n=3"))
    assert not any(stalls.avoids(case(f"-r -n={number}")) for number in range(5))
    assert stalls.avoids(case("-r -z"))


def test_a_blame_that_proves_wrong_is_lifted():
    stalls = having_seen([""], ["-r"])
    assert stalls.avoids(case("-r", "b\n"))
    stalls.finished(case("-r", "c\n"))
    assert not any(stalls.avoids(case("-r", letter)) for letter in "defg") and not stalls.culprits()


@pytest.mark.parametrize(("usual", "is_avoided"), [(0.01, True), (1.5, False)])
def test_only_an_input_that_is_slower_than_the_rest_is_avoided(usual, is_avoided):
    search = Search(SimpleNamespace(jobs=1, timeouts={0: 2}), Corpus(), Budget(seconds=30), 0, None)
    for line, seconds in (("", usual), ("-a", usual), ("-b", usual), ("-r", 1.5)):
        search._note_stall(Trial(case(line), is_taken=True, both_seconds=seconds))
    assert search.stalls.avoids(case("-r -a")) == is_avoided


@pytest.mark.parametrize(("seconds", "chosen"), [((1.5, 0.01, 0.02), ["-b", "-c"]), ((1.5, 1.0, 1.2), ["-b"])])
def test_a_slow_input_is_kept_as_an_example_only_if_there_is_no_other(seconds, chosen):
    search = Search(SimpleNamespace(jobs=1), Corpus(), Budget(seconds=30), 0, None)
    for line, each in zip(("-a", "-b", "-c"), seconds, strict=True):
        search.corpus.kept.append(Kept(Trial(case(line), is_taken=True, seconds=each), 1))
    assert [trial.case.parts[0].name for trial in _chosen(search)] == chosen


def test_other_batches_run_beside_a_slow_task_whose_result_is_still_read(tmp_path):
    def work(name):
        give_up = time.monotonic() + 20
        while name == "slow" and not (tmp_path / "last").exists() and time.monotonic() < give_up:
            time.sleep(0.01)
        (tmp_path / name).touch()
        return (tmp_path / "last").exists()

    read = {}
    with closing(Crew(2)) as crew:
        crew.run(["slow", "a", "b"], work, read.__setitem__, patience=0.01)
        assert list(read) == ["a", "b"]
        crew.run(["c", "last"], work, read.__setitem__, patience=0.01)
        crew.wait()
    assert read == {"a": False, "b": False, "c": False, "last": True, "slow": True}


def test_without_patience_a_batch_is_read_whole_and_in_order():
    read = []
    with closing(Crew(3)) as crew:
        crew.run([0.1, 0.0, 0.01], time.sleep, lambda task, _: read.append(task))
    assert read == [0.1, 0.0, 0.01]


def test_only_folders_that_hold_plain_entries_serve_again(tmp_path):
    site, outside = tmp_path / "site", tmp_path / "outside"
    for folder in (site, site / "work", site / "home", site / "tmp", outside):
        folder.mkdir()
        folder.chmod(0o755)
    (outside / "kept").touch(), (site / "home/.rc").touch(), (site / "work/link").symlink_to(outside)
    assert _emptied(str(site)) and not list(site.glob("*/*"))
    (site / "work").rmdir(), (site / "work").symlink_to(outside)
    assert not _emptied(str(site)) and (outside / "kept").exists()


PROGRAM = """
[ "$1" = --help ] && exec printf 'Usage: t\\n  -r, --repeat  again\\n  -u, --upper  big\\n  -z, --zero  nul\\n'
for word; do case $word in -r|--repeat) {repeat};; esac; done
case $1 in -u|--upper) {upper};; *) cat;; esac
"""


def test_a_golden_that_writes_without_end_is_cut_off_and_avoided_whatever_the_jobs(project):
    old, new = (project.program(f"{way}-tool", PROGRAM.format(repeat="exec yes", upper=way)) for way in ("cat", "tac"))
    seen = []
    for jobs in (1, 3):
        run = project.shadow("explore", "--golden", old, "--candidate", new, "--runs", 120, "--jobs", jobs)
        run.exits(2, "1 finding;", "wrote more than 16 MiB", "hung or was slow with --repeat.")
        seen.append([project.report()[key] for key in ("cells", "warnings", "evidence")])
    assert seen[0] == seen[1]


def test_a_candidate_that_alone_hangs_is_a_finding(project):
    old = project.program("old", PROGRAM.format(repeat="cat", upper="cat"))
    new = project.program("new", PROGRAM.format(repeat="sleep 60", upper="cat"))
    sooner = "from shadow_oracle.search.explore import searching; searching._LEAST_TIMEOUT = 0.4"
    run = project.shadow("explore", "--golden", old, "--candidate", new, "--seconds", 1, prelude=sooner)
    run.exits(2, "1 finding;", "the candidate hangs: timed out")
