"""The tcp driver, against a line server whose habits are set by its environment."""

from pathlib import Path

import pytest

from shadow_drivers.conversation.stream import Stream
from shadow_oracle.model.terminal import plain
from shadow_oracle.sandbox.mock import certificates
from shadow_oracle.store.opening import open_recording
from support import Project

SERVER = r"""
import os, socket, ssl, sys, threading, time

def serve(sock):
    def say(data):
        for piece in [data[at : at + 1] for at in range(len(data))] if HABIT == "dribble" else [data]:
            sock.sendall(piece)
            time.sleep(0.003 * (HABIT == "dribble"))
    if sock.recv(1, socket.MSG_PEEK) == b"\x16":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("chain.pem")
        sock = tls.wrap_socket(sock, server_side=True)
    with sock, sock.makefile("rb") as lines:
        for line in lines:
            word, _, rest = line.rstrip(b"\r\n").partition(b" ")
            print(word.decode(), flush=True)
            if word == b"PING":
                say(b"-ERR\r\n" if HABIT == "changed" else b"+PONG\r\n")
            elif word == b"ECHO":
                say(rest + b"\r\n" + b"more\r\n" * (HABIT == "changed"))
            elif word == b"SAVE":
                open("saved", "wb").write(rest)
                say(b"+OK\r\n")
                if HABIT == "changed":
                    return
            elif word == b"LOAD":
                say(open("saved", "rb").read() + b"\r\n")
            elif word == b"QUIT":
                return say(b"bye\r\n")
        say(b"eof\r\n")

def accept(listener):
    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()

threading.excepthook = lambda _: None
if os.path.exists("app.sock"):
    os.unlink("app.sock")
threading.Thread(target=accept, args=[socket.create_server("app.sock", family=socket.AF_UNIX)], daemon=True).start()
accept(socket.create_server(("127.0.0.1", int(sys.argv[1]))))
"""
LINE = {"await": r"\r\n"}
BLOCKS = {
    "ping": {"script": [{"send": "PING\r\n"}, {"await": "PONG$"}], "timeout_secs": 2},
    "unix": {"socket": "app.sock", "script": [{"send": "ECHO é\r\n"}, {"await": "é"}]},
    "tls": {"tls": True, "script": [{"send": "QUIT\r\n"}, {"await": "close"}]},
    "bytes": {"script": [{"send_base64": "RUNITyAA/w0K"}, {"await": r"\x00\xff"}]},
    "last-reply": {"script": [{"send": "SAVE 1\r\n"}]},
    "restart": {"script": [{"send": "SAVE 2\r\n"}, LINE, {"restart": True}, {"send": "LOAD\r\n"}, LINE]},
    "again": {"script": [{"send": "QUIT\r\n"}, {"await": "close"}, {"send": "ECHO x\n"}, "close"]},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("tcp"))
    for habit in ("plain", "dribble", "changed"):
        project.python_program(habit, f"HABIT = {habit!r}\n{SERVER}")
    chains = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ssl.SSLContext.load_cert_chain", lambda _, path: chains.append(Path(path).read_text()))
        certificates.issue("127.0.0.1")
    service = {"args": ["{{port}}"], "files": {"chain.pem": chains[0]}, "effects": {"logs": {"stream": "output"}}}
    project.write("oracle/oracle.yaml", {"services": {"default": service}})
    project.cells(*({"id": name, "tcp": block} for name, block in BLOCKS.items()))
    project.shadow("record", "--bin", "./plain", "--jobs", 4, "--out", "golden").exits(0)
    return project


def test_the_capture_is_all_that_the_service_sent_and_who_closed(project):
    recording = open_recording(str(project.path / "golden"))
    assert {name: (recording.capture(name).status, recording.capture(name).body) for name in BLOCKS} == {
        "ping": ("open", "+PONG\r\neof\r\n"),
        "unix": ("open", "é\r\neof\r\n"),
        "tls": ("closed", "bye\r\n"),
        "bytes": ("open", "\x00\udcff\r\neof\r\n"),
        "last-reply": ("open", "+OK\r\neof\r\n"),
        "restart": ("open, then open", "+OK\r\neof\r\n2\r\neof\r\n"),
        "again": ("closed, then open", "bye\r\nx\r\neof\r\n"),
    }
    assert "PING" in str(recording.capture("ping").effects["logs"])


def test_how_the_replies_are_split_makes_no_difference(project):
    project.replay("golden", "./dribble", "--jobs", 4).exits(0)


def test_a_changed_reply_an_extra_one_and_an_early_close_all_fail(project):
    run = project.replay("golden", "./changed", "--jobs", 4)
    run.exits(2, "-ERR", 'step 2 (await: "PONG$") was never met')
    classes = project.classes()
    assert (classes["ping"], classes["unix"], classes["last-reply"]) == (
        ["status", "body"],
        ["body"],
        ["status", "body"],
    )
    assert "tls" not in classes


def test_a_golden_that_does_not_meet_an_await_is_broken(project):
    project.shadow("record", "--bin", "./changed", "--cell", "ping", "--out", "bad").exits(2, "never met", "-ERR")


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("[{await: '('}]", "not a valid regex"),
        ("[{await: }]", "await is empty"),
        ("[{send: a, await: b}]", "cannot both be"),
        ("[{expect: b}]", 'unknown key "expect"'),
        ("[{close: false}]", "close must be true"),
        ("[{restart: false}]", "leave the step out"),
    ],
)
def test_a_wrong_step_is_refused_with_its_line(tmp_path, script, message):
    project = Project(tmp_path)
    project.write("oracle/oracle.yaml", "services: {default: {args: []}}")
    project.write("oracle/cells.yaml", f"- id: a\n  tcp: {{script: {script}}}")
    project.shadow("record", "--bin", "true").exits(3, "cells.yaml:2", message)


class Pieces:
    """A peer that gives its output in pieces of one size, and rests only at the end."""

    def __init__(self, stream, data, size):
        self.stream, self.left = stream, [data[at : at + size] for at in range(0, len(data), size)]

    def receive(self, until):
        if self.left:
            self.stream.add(self.left.pop(0))
            return True
        return False

    def settle(self):
        while self.receive(0):
            pass


@pytest.mark.parametrize("size", [1, 2, 7, 1000])
@pytest.mark.parametrize(
    ("output", "awaited", "met"),
    [
        ("12 34\r\n", [r"(?s).+", "34"], [True, True]),
        ("25\r\n", ["^2$"], [False]),
        ("done\r\nnext", ["^done$", "next"], [True, True]),
        ("ab\r\na\r\n", ["a$", "b"], [True, False]),
        ("\x1b[1mDelete\x1b[0m? é> ", [r"Delete\? ", "é> $"], [True, True]),
        ("> > ", ["> ", "> ", "> "], [True, True, False]),
    ],
)
def test_an_await_decides_alike_however_the_output_is_split(output, awaited, met, size):
    stream = Stream(plain)
    source = Pieces(stream, output.encode(), size)
    assert [stream.read_until(regex, source, float("inf")) for regex in awaited] == met
