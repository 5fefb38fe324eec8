"""`shadow harvest` for a command line: what its cells get, what it leaves out, and what the suite notices."""

import json
import re
import signal
import subprocess
import sys

import pytest
import yaml

from shadow_oracle.importers.harvest.ids import inherited_ids
from support import SHADOW, Project, environment, is_running, wait_until

FEW_RUNS = "from shadow_oracle.importers.harvest import checking; checking._MOST_RUNS = 2"
SHELL = '[ -f .toolrc ] && . ./.toolrc; eval "$1"'


def harvest(project, suite, *options, tool=SHELL, **more):
    """The binary evaluates its first argument, so that a suite can have it do anything."""
    project.program("bin/tool", tool)
    project.write("suite.sh", suite)
    return project.shadow("harvest", "--bin", "bin/tool", *options, "--", "sh", "suite.sh", prelude=FEW_RUNS, **more)


def cells_of(project):
    return yaml.safe_load((project.data / "cells/harvested.yaml").read_text())["cells"]


FILES_SUITE = r"""
    export PYTEST_CURRENT_TEST=$$
    top=$(mktemp -d); far=$(mktemp -d); lone=$(mktemp); trap 'rm -rf $top $far $lone' EXIT
    new() { cd "$(mktemp -d "$top/t$$.XXXXXX")"; echo private >unrelated.txt; }
    new; echo before >in.txt; tool 'echo after >>$2; cat $2 #edits' in.txt
    new; echo 'quiet=1' >.toolrc; tool ': #implicit'
    new; mkdir home; echo rc >home/rc; cd "$(mktemp -d "$top/t$$.XXXXXX")"
    HOME=$OLDPWD/home tool 'cat ~/r"c" #configured'; HOME=$OLDPWD/home tool ': #unconfigured'
    new; echo 1 | tool 'cat #twice'; new; echo 1 | tool 'cat #twice'; echo 2 | tool 'cat #twice'
    new; GREETING=hello TZ=Asia/Tokyo tool 'echo $GREETING #variables; exit 3'
    new; seq 500 >a; cp a b; tool 'wc -l $2 #shared' a; tool 'wc -c $2 #also-shared' b
    new; echo far >$far/x.txt; echo "$far/x.txt" >list; ln -s $far/x.txt link
    tool 'echo $2; cat $2; echo new >${2}2 #outside' $far/x.txt
    tool 'cat $(cat $2) #listed' list
    tool 'cat link #link'
    mkdir real; echo deep >real/y; ln -s real via; tool 'cat $2 #through' via/y
    echo lone >$lone; tool 'cat $2; basename $2 #lone' $lone
    new; mkdir -p sub/deep; echo above >up.txt; cd sub/deep; tool 'cat ../../up.txt #above'
    new; touch marker; tool 'test -e marker && echo marked #marker'
    new; mkdir -p tree/empty; echo leaf >tree/leaf; chmod 700 tree/leaf; tool 'ls -RF $2 #tree' tree
    new; mkdir $top/fakes; echo 'echo fake' >$top/fakes/helper; chmod +x $top/fakes/helper
    PATH=$top/fakes:$PATH tool 'helper #faked'; PATH=$top/fakes:$PATH tool ': #unfaked'
    new; tool 'echo out; echo err >&2; echo out #merged' >both.txt 2>&1
    (umask 027; tool 'umask #masked')
    tool 'echo $3 #secret' --token hunter2hunter2
"""


@pytest.fixture(scope="module")
def harvested(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("harvested"))
    project.first = harvest(project, FILES_SUITE)
    return project


def cell(project, tag):
    [found] = [each for each in cells_of(project) if re.search(f"#{tag}\\b", json.dumps(each["exec"]))]
    return found


def test_every_distinct_call_is_a_cell_that_passes_on_the_golden_and_can_fail(harvested):
    harvested.first.exits(0, "23 calls, 22 distinct, 22 cells, 0 left out")
    secret = {"TOKEN": "another-value"}
    harvested.replay("bin/tool", "bin/tool", env=secret).exits(0, "22 cells: 22 pass")
    harvested.replay("bin/tool", harvested.program("new", 'eval "$1"; echo $quiet'), env=secret).exits(2)
    assert "contents" in (harvested.data / "rules.yaml").read_text()


def test_a_cell_has_the_files_that_its_call_read_as_they_were_before_it(harvested):
    assert cell(harvested, "edits")["files"] == {"in.txt": "before\n"}
    assert cell(harvested, "implicit")["files"] == {".toolrc": "quiet=1\n"}, "though it changes nothing in the golden"
    assert cell(harvested, "marker")["files"]["marker"] == ""
    assert cell(harvested, "tree")["files"] == {"tree/empty/": "", "tree/leaf": {"text": "leaf\n", "mode": "0700"}}
    assert (cell(harvested, "above")["files"]["up.txt"], cell(harvested, "above")["exec"]["cwd"]) == (
        "above\n",
        "sub/deep",
    )
    assert not any(b"private" in content for content in harvested.tree("oracle").values())


def test_a_file_that_another_call_read_unasked_is_there_for_a_build_that_reads_it_here_too(harvested):
    assert cell(harvested, "unconfigured")["files"] == {"outside/home/rc": "rc\n"}
    assert cell(harvested, "unconfigured")["exec"]["env"] == {"HOME": "{{work}}/outside/home"}


def test_a_call_keeps_its_id_though_its_files_have_other_made_up_names_or_contents():
    def call(word, name, content):
        return {"files": {name: content}, "exec": {"args": [word, name]}}

    gone = {
        "a": call("x", "k3j2", "1"),
        "b": call("x", "q9z1", "2"),
        "c": call("y", "db", "09:00"),
        "d": call("z", "f", ""),
    }
    new = {
        "1": call("x", "mm4a", "2"),
        "2": call("x", "pp7b", "1"),
        "3": call("y", "db", "09:05"),
        "4": call("w", "f", ""),
    }
    assert inherited_ids(gone, new) == {"1": "b", "2": "a", "3": "c"}


def test_paths_outside_the_directory_are_brought_in(harvested):
    assert cell(harvested, "outside")["exec"]["args"][1] == "{{work}}/outside/x.txt"
    assert cell(harvested, "listed")["files"] == {"list": "{{work}}/outside/x.txt\n", "outside/x.txt": "far\n"}
    assert cell(harvested, "link")["files"]["link"] == {"link": "{{work}}/outside/x.txt"}
    assert cell(harvested, "through")["files"] == {"real/y": "deep\n", "via": {"link": "real"}}
    assert cell(harvested, "lone")["files"] == {"outside/temp1": {"text": "lone\n", "mode": "0600"}}


def test_a_cell_has_the_variables_that_the_suite_set_but_not_those_of_its_harness(harvested):
    assert cell(harvested, "variables")["exec"]["env"] == {"GREETING": "hello", "TZ": "Asia/Tokyo"}
    assert cell(harvested, "faked")["exec"]["env"] == {"PATH": "{{work}}/fakes:{{env.PATH}}"}
    assert cell(harvested, "masked")["exec"] == {"run": "umask 027; exec {{bin}} 'umask #masked'"}
    assert "env" not in cell(harvested, "unfaked")["exec"]


def test_a_fixture_is_stored_once_and_a_secret_not_at_all(harvested):
    assert len(harvested.tree("oracle/fixtures")) == 1
    assert cell(harvested, "shared")["files"]["a"] == cell(harvested, "also-shared")["files"]["b"]
    harvested.first.exits(0, "Before the cells run, export TOKEN")
    assert not any(b"hunter2" in content for content in harvested.tree("oracle").values())


def test_the_same_suite_gives_the_same_files_again(harvested):
    before = harvested.tree("oracle")
    harvest(harvested, FILES_SUITE).exits(0)
    assert harvested.tree("oracle") == before


def test_a_later_harvest_keeps_ids_and_drops_what_is_gone_only_if_the_suite_succeeded(project):
    harvest(project, "tool 'echo a'; seq 500 | tool cat").exits(0)
    gone, kept = (each["id"] for each in cells_of(project))
    harvest(project, "tool 'echo a'; exit 4").exits(0, "The suite failed (exit 4)", "Kept 1 earlier cell")
    harvest(project, "true").exits(1, "never ran", "nothing was written")
    assert [each["id"] for each in cells_of(project)] == [gone, kept]
    harvest(project, "tool 'echo A'; tool 'echo a'").exits(0, "Removed 1 cell")
    assert kept in [each["id"] for each in cells_of(project)] and not project.tree("oracle/fixtures")


def test_noise_is_learned_and_a_call_that_a_cell_cannot_repeat_is_left_out_with_the_reason(project):
    suite = """
        tool 'echo "pid $$ on $(date +%F)"'; tool 'echo "pid $$ on $(date +%F)"'
        echo x | tool 'cat <&7' 7<&0
        tool 'head -c 9 /dev/urandom | od -An -tx1 | tr "0-9 " "g-p\\n" | head -$(($$ % 5 + 1))'
        tool 'head -c 17000000 /dev/zero' >/dev/null
        truncate -s 70M big; tool 'wc -c $2' big; rm big
        tool yes | head -1
    """
    harvest(project, suite).exits(
        0,
        "alone, expected status 0, got 2",
        "in a way that no rule can mask",
        "its output is too large to keep",
        "its file big is too large to keep",
        "7 calls, 6 distinct, 1 cell, 5 left out",
    )
    project.replay("bin/tool", "bin/tool").exits(0)
    project.replay("bin/tool", project.program("new", 'echo "PID $$ on $(date +%F)"')).exits(2)


TRANSPARENT_SUITE = r"""
import faulthandler, os, pty, signal, socket, subprocess, time
from concurrent.futures import ThreadPoolExecutor

faulthandler.dump_traceback_later(60, exit=True)

def sh(line, **more):
    return subprocess.run(line, shell=True, capture_output=True, text=True, **more)

assert sh("seq 3 | while read n; do tool : ; echo $n; done").stdout == "1\n2\n3\n"
assert sh("seq 3 | { tool 'read first'; cat; }").stdout == "2\n3\n"
assert sh("seq 100000 | tool cat | tail -1").stdout == "100000\n"
assert sh("tool 'echo a; echo b >&2; echo c' 2>&1").stdout == "a\nb\nc\n"
assert sh("tool '(sleep 0.2; echo late) &'").stdout == "late\n"
assert sh("tool 'echo x' >/dev/full").returncode != 0
assert sh("tool : <&- >&-").returncode == 0
assert subprocess.run(["tool", "kill -SEGV $$"]).returncode == -signal.SIGSEGV
assert sh("tool env", env={"PATH": os.environ["PATH"]}).stdout.count("LC_") == 0

never_written, _ = os.pipe()
assert subprocess.run(["tool", "exit 5"], stdin=never_written).returncode == 5
ours, theirs = socket.socketpair()
ours.sendall(b"by socket\n")
assert subprocess.check_output(["tool", "read a; echo $a"], stdin=theirs) == b"by socket\n"
_, terminal = pty.openpty()
assert subprocess.run(["tool", "test -t 0 && test -t 1"], stdin=terminal, stdout=terminal).returncode == 0

pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
talker = subprocess.Popen(["tool", "trap 'exit 7' TERM; while read a; do echo $a; done"], **pipes)
talker.stdin.write(b"ping\n")
assert talker.stdout.readline() == b"ping\n"
talker.terminate()
assert talker.wait() == 7
sleeper = subprocess.Popen(["tool", "echo $$; exec sleep 100"], **pipes)
pid = int(sleeper.stdout.readline())
sleeper.kill()
while sh(f"ps -o stat= -p {pid}").stdout.strip()[:1] not in ("", "Z"):
    time.sleep(0.01)

with ThreadPoolExecutor(6) as pool:
    assert list(pool.map(lambda n: sh("tool cat", input=str(n)).stdout, range(6))) == list("012345")
"""


def test_the_suite_does_not_notice_the_stand_in(project):
    project.write("suite.py", TRANSPARENT_SUITE)
    run = harvest(project, f"{sys.executable} suite.py && echo the suite passed")
    run.exits(0, "the suite passed", "a terminal that was not all three", "it was sent SIGTERM")
    assert {each["exec"].get("stdin") for each in cells_of(project) if each["exec"]["args"] == [":"]} == {None}
    assert {"status": "SIGSEGV"} in [each["expect"] for each in cells_of(project)]


def test_a_suite_that_hangs_is_ended_and_what_it_did_is_kept(project):
    suite = "tool 'echo a'; tool 'echo $$ >pid; exec sleep 100'"
    harvest(project, suite, "--timeout", "3").exits(0, "ended early", "--timeout", "1 cell, 1 left out")
    assert not is_running(int((project.path / "pid").read_text()))


def test_an_interrupted_suite_is_ended_and_what_it_did_is_kept(project):
    command = ["harvest", "--bin", "echo", "--as", "say", "--", "sh", "-c", "{{bin}} a; say b; : >done; sleep 100"]
    running = subprocess.Popen([*SHADOW, *command], cwd=project.path, env=environment(), stdout=subprocess.PIPE)
    wait_until((project.path / "done").exists)
    running.send_signal(signal.SIGINT)
    assert b"since it was interrupted" in running.communicate(timeout=60)[0]
    assert (running.returncode, len(cells_of(project))) == (0, 2)


def test_a_suite_that_cannot_start_is_an_error(project):
    project.shadow("harvest", "--bin", "echo", "--", "make check").exits(3, "is not on PATH", "sh -c")
    project.shadow("harvest", "--bin", "echo").exits(3, "give the command that runs the test suite")


def test_the_stand_in_takes_the_place_that_the_suite_runs_the_binary_from_and_gives_it_back(project):
    project.program("build/tool", "echo built")
    suite = "cp build/tool left-behind; seq 2 >n; bash -c 'build/tool \"cat \\$2\" <(cat n)'"
    harvest(project, suite, "--at", "build/tool").exits(0, "1 cell, 0 left out")
    assert list(cells_of(project)[0]["files"].values()) == ["1\n2\n"]
    assert project.tree("build") == {"tool": b"#!/bin/sh\necho built\n"}
    harvest(project, "true", "--at", "left-behind").exits(3, "If it was killed, undo that: rm left-behind")


def test_a_cell_never_carries_the_products_own_code(project):
    project.write("src/product.sh", "echo of the checkout")
    run = harvest(project, "PYTHONPATH=$PWD/src tool '. $PYTHONPATH/product.sh'")
    run.exits(1, "a cell does not get the suite's PYTHONPATH", "0 cells, 1 left out")


def test_a_call_that_gave_two_results_in_the_suite_is_not_kept_on_two_runs_that_happen_to_agree(project):
    # The suite makes two runs and one more finds the files, so the seventh is the fourth that checks the cell.
    count = project.write("count", "")
    project.program("tool", f"echo >>'{count}'; case $(($(wc -l <'{count}'))) in 2 | 7) echo odd;; esac")
    no_time = "from shadow_oracle.importers.harvest import checking as c; c._CHEAP_SECONDS = c._CHEAP_SHARE = 0"
    run = project.shadow("harvest", "--bin", "./tool", "--", "sh", "-c", "tool; tool", prelude=no_time)
    run.exits(1, "too seldom for a rule to be learned", "0 cells, 1 left out")


def test_a_binary_in_the_calls_directory_may_print_the_paths_of_its_own_files(project):
    harvest(project, """tool 'echo "$0: at ${0%/*}/library.sh" >&2'""").exits(0, "1 cell, 0 left out")


def test_a_developers_own_file_is_kept_without_its_secrets_and_a_key_in_test_data_is_pointed_out(project):
    project.write(".env", "DB_PASSWORD=of-the-developer\n")
    run = harvest(project, f"tool 'cat .env'; echo ghp_{'a' * 30} | tool cat")
    run.exits(0, "export DB_PASSWORD", "A call's stdin holds what looks like a key", "2 cells")
    assert not any(b"of-the-developer" in content for content in project.tree("oracle").values())


def test_a_call_that_needs_its_input_to_be_a_file_gets_one(project):
    asks = "tool 'test -f /dev/stdin && echo file || echo pipe; cat'"
    suite = f"echo text >in; {asks} <in; cat in | {asks}; tool cat <in"
    harvest(project, suite).exits(0, "3 cells, 0 left out", "comes through a pipe")
    assert sorted("run" in each["exec"] for each in cells_of(project)) == [False, False, True]
    blind = project.program("blind", 'eval "${1#*||}"')
    project.replay("bin/tool", blind).exits(2, "2 pass, 1 fail", "file⏎  ->  pipe⏎")


def test_calls_that_are_left_out_alike_are_listed_once(project):
    suite = "for n in 1 2 3; do echo $n | tool 'cat; cat <&7' 7<suite.sh; done"
    assert harvest(project, suite).exits(1, "(3 calls)", "3 left out").out.count("LEFT OUT") == 1
