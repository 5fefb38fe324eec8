import os
import pty
import select
import subprocess
import termios

import pytest
import yaml

from support import SHADOW, environment


class Terminal:
    def __init__(self, project):
        self.fd, self.theirs = pty.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        self.process = subprocess.Popen([*SHADOW, "review"], cwd=project.path, env=environment(), **streams)
        self.unread = b""

    def sees(self, text):
        while text.encode() not in self.unread:
            assert select.select([self.fd], [], [], 60)[0], f"{text!r} is not in {self.unread.decode()}"
            self.unread += os.read(self.fd, 4096)
        self.unread = self.unread.partition(text.encode())[2]
        return self

    def types(self, keys):
        os.write(self.fd, keys.encode())
        return self


@pytest.fixture
def terminal(project):
    project.cells(*({"id": f"cli|{name}", "exec": {"args": [name]}} for name in "abcde"))
    project.gate("echo v1.0.0; [ $1 != e ] || exit 127", "echo v2.0.0; [ $1 != a ]").exits(2)
    opened = Terminal(project)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.fd)
    os.close(opened.theirs)


def test_one_key_settles_each_finding(project, terminal):
    terminal.sees("cannot be accepted").sees("[q]uit? ").types("as")
    terminal.sees("exit code 0 -> 1").sees("[q]uit? ").types("a").sees("Why").types("Clearer.\n")
    terminal.sees("Changelog line: ").types("\n").sees("[q]uit? ").types("\x1b[Aa").sees("Why").types("Clearer é.\n")
    terminal.sees("Changelog line: ").types("It exits 1.\n").sees("Added the breaking entry")
    terminal.sees("(4 cells)").sees("1 more cell").sees("[q]uit? ").types("d").sees("cli|d")
    terminal.sees("[q]uit? ").types("a").sees("Why").types("New version.\n").sees("2 accepted, 1 finding left")
    assert terminal.process.wait(60) == 0
    written = yaml.safe_load((project.data / "accepted-differences.yaml").read_text())["accepted"]
    assert [(e["kind"], e["rationale"]) for e in written] == [
        ("breaking", "Clearer é."),
        ("improvement", "New version."),
    ]
    project.replay("./old", "./new").exits(2, "4 accepted, 1 fail")


@pytest.mark.parametrize("leave", ["q", "\x04", None])
def test_leaving_writes_nothing_and_restores_the_terminal(project, terminal, leave):
    terminal.sees("[q]uit? ")
    if leave:
        terminal.types(leave)
    else:
        terminal.process.terminate()
    terminal.sees("0 accepted, 3 findings left")
    assert termios.tcgetattr(terminal.theirs)[3] & termios.ECHO
    assert not (project.data / "accepted-differences.yaml").exists()


def test_without_a_terminal_it_names_accept(project):
    project.shadow("review", stdin=b"a\nyes\n").exits(3, "not a terminal", "shadow accept --group ID")
