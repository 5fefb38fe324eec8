"""`shadow harvest` for calls that had a terminal."""

import sys

import pytest
import yaml

from support import Project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the order of a terminal's bytes is known for Linux")

FEW_RUNS = "from shadow_oracle.importers.harvest import checking; checking._MOST_RUNS = 2"
TOOL = r"""
case $1 in
    ask) [ -t 0 ] && printf 'Delete? '; read answer; [ "${answer:-n}" = y ] && rm "$2"; echo "in $(stty size) $TERM" ;;
    login) stty -echo; printf 'Who goes? '; read word; stty echo; echo "${#word} letters" ;;
    work) trap 'echo stopped; exit 3' INT; sleep 0.1; echo working; while sleep 5; do :; done ;;
    serve) trap 'echo bye 2>/dev/null; exit 0' HUP; echo ready; while :; do read line; done ;;
    *) echo plain ;;
esac
"""
SUITE = r"""
import os, pty, termios, time

def talk(argv, *steps, size=(24, 80)):
    "Bytes are typed, a string is waited for, and None closes the terminal. Gives the exit code and all that was shown."
    pid, fd = pty.fork()
    if not pid:
        termios.tcsetwinsize(0, size)
        os.execvpe(argv[0], argv, {**os.environ, "TERM": "vt100"})
    shown = b""
    for step in steps:
        while isinstance(step, str) and step.encode() not in shown:
            shown += os.read(fd, 999)
        if isinstance(step, bytes):
            os.write(fd, step)
        elif isinstance(step, tuple):
            termios.tcsetwinsize(fd, step)
            time.sleep(0.2)
        elif step is None:
            os.close(fd)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), shown

os.mkdir("work"), os.chdir("work")
open("notes", "w").close()
asked = talk(["tool", "ask", "notes"], "Delete? ", (9, 40), b"\r", "vt100\r\n", size=(7, 30))
assert asked == (0, b"Delete? \r\nin 9 40 vt100\r\n"), asked
ahead = talk(["tool", "ask", "notes"], b"y\r", "vt100")
assert ahead[1].count(b"y\r\n") == 1 and not os.path.exists("notes"), ahead
assert b"hunter" not in talk(["tool", "login"], "goes? ", b"hunter2\r", "letters")[1]
assert talk(["tool", "work"], "working", b"\x03", "stopped")[0] == 3
assert talk(["tool", "serve"], "ready\r\n", None)[0] == 0
talk(["sh", "-c", "tool piped </dev/null"], "plain")
talk(["sh", "-c", "read a; tool beside; read b; echo got $b"], b"one\rtwo\r", "got two")
"""


@pytest.fixture(scope="module")
def harvested(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("terminal"))
    project.program("bin/tool", TOOL)
    project.write("suite.py", SUITE)
    project.first = project.shadow("harvest", "--bin", "bin/tool", "--", sys.executable, "suite.py", prelude=FEW_RUNS)
    return project


def blocks(project, word):
    cells = yaml.safe_load((project.data / "cells/harvested.yaml").read_text())["cells"]
    return [cell["tty"] for cell in cells if cell["tty"]["args"][0] == word]


def test_the_suite_passes_and_each_call_is_a_cell_or_has_a_reason(harvested):
    harvested.first.exits(0, "7 calls, 7 distinct, 5 cells, 2 left out", "not all three", "keys were already waiting")
    assert "Traceback" not in harvested.first.text


def test_a_cell_types_what_the_suite_typed(harvested):
    asked, ahead = sorted(blocks(harvested, "ask"), key=lambda block: "size" not in block)
    assert (asked["size"], asked["script"]) == ([30, 7], [{"resize": [40, 9]}, {"key": "enter"}])
    assert ahead["script"][0]["send"].strip() == "y"
    assert blocks(harvested, "work")[0]["script"] == [{"await": "working"}, {"key": "ctrl-c"}]
    assert blocks(harvested, "serve")[0]["script"] == [{"await": "ready"}, "close"]


def test_a_password_stays_out_of_the_data(harvested):
    assert blocks(harvested, "login")[0]["script"] == [{"send": "{{env.PASSWORD}}\r"}]
    assert not any(b"hunter2" in path.read_bytes() for path in harvested.data.rglob("*") if path.is_file())


def test_a_default_that_flips_fails(harvested):
    flipped = harvested.program("new", TOOL.replace(":-n", ":-y"))
    harvested.replay("bin/tool", flipped, env={"PASSWORD": "another-word"}).exits(2, "4 pass, 1 fail")
