"""The tty driver, against one program that behaves as its first argument says."""

import sys

import pytest

from shadow_drivers.tty.keys import key_bytes
from shadow_oracle.store.opening import open_recording
from support import Project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a program waits for")

PROGRAM = r"""
import os, signal, sys, termios, time, tty

def say(text):
    for piece in text if HABIT == "slow" else [text]:
        os.write(1, piece.encode())
        time.sleep(0.003 * (HABIT == "slow"))

def set_echo(is_on):
    modes = termios.tcgetattr(0)
    modes[3] = modes[3] | termios.ECHO if is_on else modes[3] & ~termios.ECHO
    termios.tcsetattr(0, termios.TCSAFLUSH, modes)

changed, what = HABIT == "changed", sys.argv[1]
if what == "about":
    say(f"{os.environ['TERM']} {tuple(os.get_terminal_size())} {os.tcgetpgrp(os.open('/dev/tty', 0)) == os.getpgrp()}")
elif what == "delete":
    say("Delete? (keeps by default) ")
    say("deleted\n" if (input() or "ny"[changed]) == "y" else "kept\n")
elif what == "password":
    say("Password: ")
    time.sleep(0.3 * (HABIT == "slow"))
    set_echo(changed)
    say(f"\n{len(input())}\n")
    set_echo(True)
elif what == "interrupt":
    set_echo(True)
    try:
        say("working\n")
        time.sleep(60)
    except KeyboardInterrupt:
        say("stopped\n")
        set_echo(not changed)
elif what == "lines":
    for line in sys.stdin:
        say(line.upper())
elif what == "keys":
    tty.setraw(0)
    say("\x1b[?1h\x1b[6n")
    say(" ".join(repr(os.read(0, 99)) for _ in range(3)))
elif what == "resize":
    signal.signal(signal.SIGWINCH, lambda *_: say(f"{tuple(os.get_terminal_size())}"))
    signal.signal(signal.SIGHUP, lambda *_: sys.exit("saved"))
    input()
elif what == "ask":
    say("Sure? " if changed else "Really? ")
    input()
"""
BLOCKS = {
    "about": {"args": ["about"], "size": [100, 30]},
    "delete": {"args": ["delete"], "script": [{"await": r"Delete\? "}, {"key": "enter"}]},
    "password": {"args": ["password"], "script": [{"await": "Password: "}, {"send": "hunter2\n"}]},
    "interrupt": {"run": "{{bin}} interrupt; echo $?", "script": [{"await": "working$"}, {"key": "ctrl-c"}]},
    "lines": {"args": ["lines"], "script": [{"send": "a\nb\n"}, {"key": "ctrl-d"}]},
    "killed": {"run": "exec {{bin}} lines 2>/dev/null", "script": [{"key": "ctrl-c"}]},
    "waiting": {"args": ["lines"], "script": [{"send": "a\n"}]},
    "keys": {"args": ["keys"], "script": [{"key": ["up", "ctrl-c"]}]},
    "resize": {"args": ["resize"], "script": [{"resize": [40, 10]}, "close"]},
    "ask": {"args": ["ask"], "script": [{"await": "Really"}, {"send": "\n"}], "timeout_secs": 4},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tty"))
    for habit in ("plain", "slow", "changed"):
        project.python_program(habit, f"HABIT = {habit!r}\n{PROGRAM}")
    project.cells(*({"id": name, "tty": block} for name, block in BLOCKS.items()))
    project.shadow("record", "--bin", "./plain", "--jobs", 3, "--out", "golden").exits(0)
    return project


def test_the_capture_is_what_the_terminal_showed(project):
    recording = open_recording(str(project.path / "golden"))
    assert {name: (recording.capture(name).status, recording.capture(name).body) for name in BLOCKS} == {
        "about": (0, "xterm-256color (100, 30) True"),
        "delete": (0, "Delete? (keeps by default) \r\nkept\r\n"),
        "password": (0, "Password: \r\n7\r\n"),
        "interrupt": (0, "working\r\n^Cstopped\r\n0\r\n"),
        "lines": (0, "a\r\nA\r\nb\r\nB\r\n"),
        "killed": ("SIGINT", "^C"),
        "waiting": ("waiting for input", "a\r\nA\r\n"),
        "keys": (0, "\x1b[?1h\x1b[6nb'\\x1b[1;1R' b'\\x1bOA' b'\\x03'"),
        "resize": (1, "(40, 10)saved\r\n"),
        "ask": (0, "Really? \r\n"),
    }


def test_a_program_that_writes_slowly_and_turns_the_echo_off_late_gives_the_same(project):
    project.replay("golden", "./slow", "--jobs", 3).exits(0)


def test_a_flipped_default_an_echoed_password_a_broken_terminal_and_a_new_prompt_fail(project):
    project.replay("golden", "./changed", "--jobs", 3).exits(2, "deleted", "hunter2", "left with -echo", "Sure?")
    assert project.classes() == {
        "delete": ["body"],
        "password": ["body"],
        "interrupt": ["effects.script"],
        "ask": ["status", "body"],
    }


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"run": "{{bin}} no", "script": [{"await": "yes"}]}, 'step 1 (await: "yes") was never met: it exited 0 first'),
        ({"run": "{{bin}}; sleep 60", "timeout_secs": 0.3}, "it did not end"),
        ({"run": "{{bin}}; no-such-command"}, "exited 127"),
    ],
)
def test_a_golden_that_falls_short_is_broken(tmp_path, block, message):
    project = Project(tmp_path)
    project.cells({"id": "a", "tty": block})
    project.replay("/bin/echo", "/bin/echo").exits(2, message)
    assert project.classes() == {"a": ["broken"]}


def test_a_cell_that_never_starts_the_binary_cannot_pass(tmp_path):
    project = Project(tmp_path)
    project.cells({"id": "a", "tty": {"run": "echo hello"}})
    project.gate("echo a", "echo b").exits(1, "never started the binary")


@pytest.mark.parametrize(
    ("name", "sent"),
    [("Ctrl+C", b"\x03"), ("^D", b"\x04"), ("Enter", b"\r"), ("up", b"\x1b[A"), ("alt-B", b"\x1bB"), ("Q", b"Q")],
)
def test_keys_are_named_as_people_write_them(name, sent):
    assert key_bytes(name) == sent


@pytest.mark.parametrize(
    ("block", "message"),
    [("{script: [{key: entr}]}", 'did you mean "enter"'), ("{size: [80]}", "as in [80, 24]")],
)
def test_a_wrong_block_is_refused_with_its_line(tmp_path, block, message):
    project = Project(tmp_path)
    project.write("oracle/cells.yaml", f"- id: a\n  tty: {block}")
    project.shadow("record", "--bin", "true").exits(3, "cells.yaml:2", message)


@pytest.mark.parametrize("rules", ["[]", "[{id: screens, read: screen}]"])
def test_the_page_draws_both_screens_and_the_program_cannot_add_markup(project, rules):
    pytest.importorskip("pyte")
    project.write("oracle/rules.yaml", f"rules: {rules}")
    project.cells({"id": "a", "tty": {}})
    project.gate(r"printf '\033[31m<b>Delete\033[0m\n'", r"printf '\033[32m<b>Delete\033[0m\n'").exits(2)
    page = (project.path / ".shadow/last/report.html").read_text()
    assert '<span style="color:#e5484d">&lt;b&gt;Delete</span>' in page
    assert '<span style="color:#3fb950">&lt;b&gt;Delete</span>' in page
    project.shadow("accept", "--cell", "a", "--why", "It is meant.").exits(0)
