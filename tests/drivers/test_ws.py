"""The ws driver, against a server that plays back bytes that the cell's path spells out."""

import hashlib
import json
from pathlib import Path
from urllib.parse import quote

import pytest

from shadow_oracle.sandbox.mock import certificates
from support import Project

# A path is steps joined by "/": hex to send, "read" for one frame, "close" for frames up to a close frame, "echo" to
# send frames back, "flood", "nap", "wait" for the end of input, and "tell" to print what came. $SAY replaces "say".
SERVER = r"""
import base64, hashlib, os, re, socket, ssl, sys, threading, time, urllib.parse

def serve(sock):
    heard = bytearray()
    def take(count):
        data = file.read(count)
        heard.extend(data)
        return data
    def frame():
        first, second = take(2)
        size = second & 127
        wide = take({126: 2, 127: 8}.get(size, 0))
        key = take(4 if second & 128 else 0) or bytes(4)
        size = int.from_bytes(wide) if wide else size
        clear = int.from_bytes(take(size)) ^ int.from_bytes((key * (size // 4 + 1))[:size])
        return bytes([first, second & 127]) + wide + clear.to_bytes(size)
    if sock.recv(1, socket.MSG_PEEK) == b"\x16":
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain("chain.pem")
        sock = tls.wrap_socket(sock, server_side=True)
    with sock, sock.makefile("rb") as file:
        while not heard.endswith(b"\r\n\r\n"):
            if not take(1):
                return
        path = heard.split()[1].decode()
        if path == "/refuse":
            return sock.sendall(b'HTTP/1.1 403 Forbidden\r\nContent-Type: application/json\r\n\r\n{"no": 1}')
        key = re.search(rb"Key: (\S+)", heard)[1] + b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11" * ("wrong" not in path)
        accept = base64.b64encode(hashlib.sha1(key).digest())
        sock.sendall(b"HTTP/1.1 101 Switching Protocols\r\nSec-WebSocket-Accept: %b\r\n\r\n" % accept)
        for step in path.replace("say", os.environ.get("SAY", "")).split("/"):
            step = urllib.parse.unquote(step).replace("RANDOM", os.urandom(3).hex())
            if step.startswith("{"):
                sock.sendall(b"\x81" + bytes([len(step)]) + step.encode())
            elif step == "read":
                frame()
            elif step in ("close", "echo"):
                while (data := frame())[0] != 0x88:
                    sock.sendall(data * (step == "echo"))
                sock.sendall(data)
            elif step == "flood":
                sock.sendall(b"\x81\x7f" + (8_000_000).to_bytes(8) + b"x" * 8_000_000)
            elif step == "nap":
                time.sleep(0.1)
            elif step == "wait":
                take(-1)
            elif step == "tell":
                print(heard.partition(b"\r\n")[2].replace(sys.argv[1].encode(), b"PORT").hex(), flush=True)
            elif step != "wrong":
                sock.sendall(bytes.fromhex(step))

def quietly(sock):
    try:
        serve(sock)
    except (OSError, ValueError):
        pass

listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    threading.Thread(target=quietly, args=(listener.accept()[0],)).start()
"""
SERVICE = {"args": ["{{port}}"], "shared": "stateless", "effects": {"logs": {"stream": "output"}}}
BYE = [{"code": 1000, "dir": side, "opcode": "close", "reason": ""} for side in ("out", "in")]


def says(*messages):
    return "/".join(quote(json.dumps(message, separators=(",", ":")), safe="") for message in messages)


def set_up(project, cells, **service):
    project.python_program("server", SERVER)
    project.write("oracle/oracle.yaml", {"services": {"default": {**SERVICE, **service}}})
    project.cells(*({"id": name, "ws": block} for name, block in cells.items()))


def recorded(project, code=0):
    project.shadow("record", "--bin", "./server", "--out", "rec", "--force").exits(code)
    rows = [line.split("\t") for line in (project.path / "rec/ledger.tsv").read_text().splitlines()]
    cells = {cell["id"]: cell for cell in map(json.loads, project.tree("rec/cells").values())}
    return {**{row[0]: row[-1] for row in rows}, **cells}


ASK = [{"send_text": "a"}, {"send_text": "b"}, {"await_opcode": "text"}, {"send_text": "c"}]
CELLS = {
    "bytes": {
        "path": "/read/read/read/read/read/read/tell/close",
        "headers": {"X-B": "1", "sec-websocket-version": "12"},
        "script": [
            {"send_text": "Hello"},
            {"send": {"b": 1.50, "a": "é"}},
            {"send_binary_base64": "AP8="},
            {"ping": ""},
            {"pong": "p"},
            {"send_frame": {"opcode": 3, "fin": False, "rsv": 4, "mask": False, "hex": "ff"}},
        ],
    },
    "early": {"path": "/810131/810132/close", "script": ASK},
    "late": {"path": "/read/read/nap/810131/read/nap/810132/close", "script": ASK},
    "odd": {"path": "/010161/890170/800162/c1017a/8300/8101ff/81810000000061/817e000162/close"},
    "split-json": {"path": "/01037b2261/8004223a317d/close", "script": [{"await": {"/a": 1}}, {"send_text": "x"}]},
    "server-closes": {"path": "/88040fa16e6f/810178", "script": [{"await": "close"}]},
    "gone": {"path": "/810131/8105ab", "script": [{"await": "close"}, {"send_text": "x"}]},
    "sends-to-the-gone": {"path": "/810131", "script": [*[{"ping": ""}] * 200, {"await_opcode": "text"}]},
    "no-echo": {"path": "/wait", "timeout_secs": 3},
    "vanishes": {"path": "/wait/810131", "close": False},
    "close-step": {"path": "/close", "script": [{"close": {"code": 4000, "reason": "r"}}, {"await": "close"}]},
    "refused": {"path": "/refuse", "script": [{"await": {"/never": 1}}]},
    "spaced-key": {"path": "/close", "headers": {"Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA== "}},
    "stalls": {"path": "/read/88008105ab/" + "nap/" * 50, "timeout_secs": 3},
    "wrong-accept": {"path": "/wrong/close"},
    "flood": {"path": "/flood/close", "script": [{"send_text": "x" * 8_000_000}]},
    "pre-post": {"path": "/close", "pre": {"path": "/refuse"}, "post": {"path": "/refuse"}},
    "timeout": {"path": "/810131/wait", "timeout_secs": 0.3, "script": [{"await_opcode": "pong"}]},
    "closed-first": {"path": "/880203f3", "script": [{"await": {"/a": 1}}]},
    "ended-first": {"path": "/", "script": [{"await_opcode": "text"}]},
    "one-is-not-true": {"path": f"/{says({'a': 1})}", "script": [{"await": {"/a": True}}]},
    "oversized": {"path": "/827f0000010000000000/wait"},
    "dialect": {
        "dialect": "openai-realtime",
        "path": "/{}/close".format(
            says(
                {"type": "a", "event_id": "zRANDOM", "response": {"id": "r", "created_at": 5}, "item_id": None},
                {"type": "response.output_audio.delta", "response_id": "r", "delta": "AAEC"},
                {"type": "response.output_audio.delta", "delta": "AAE"},
                {"type": "response.output_text.delta", "event_id": "aRANDOM", "delta": "AAEC"},
            )
        ),
        "script": [{"await": "response.output_text.delta"}],
    },
}


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("ws"))
    set_up(project, CELLS)
    return recorded(project, 2)


def story(cell):
    return " ".join(f"{frame['dir']}:{frame.get('text', frame.get('code'))}" for frame in cell["ws"]["frames"])


def test_the_clients_bytes_follow_from_the_cell(cells):
    head, _, frames = bytes.fromhex(cells["bytes"]["effects"]["logs"][0]).partition(b"\r\n\r\n")
    assert head.split(b"\r\n") == [
        b"Host: 127.0.0.1:PORT", b"Upgrade: websocket", b"Connection: Upgrade",
        b"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==", b"X-B: 1", b"sec-websocket-version: 12",
    ]  # fmt: skip
    assert frames.hex().startswith("818537fa213d7f9f4d5158")
    assert frames.hex().endswith("828237fa213d3705 898037fa213d 8a8137fa213d47 4301ff".replace(" ", ""))
    assert cells["bytes"]["ws"]["frames"][1]["text"] == '{"b":1.5,"a":"é"}'


def test_the_order_does_not_depend_on_when_frames_arrive(cells):
    assert story(cells["early"]) == story(cells["late"]) == "out:a out:b in:1 out:c out:1000 in:2 in:1000"


def test_fragments_pings_and_invalid_frames_are_kept_and_no_ping_is_answered(cells):
    received = [
        {"opcode": "text", "fin": False, "text": "a"},
        {"opcode": "ping", "text": "p"},
        {"opcode": "continuation", "text": "b"},
        {"opcode": "text", "rsv": 4, "text": "z"},
        {"opcode": 3, "text": ""},
        {"opcode": "text", "text": "\udcff"},
        {"opcode": "text", "masked": True, "text": "a"},
        {"opcode": "text", "length_bytes": 2, "text": "b"},
    ]
    assert cells["odd"]["ws"]["frames"] == [BYE[0], *({"dir": "in", **frame} for frame in received), BYE[1]]


def test_await_sees_a_fragmented_message_whole(cells):
    assert story(cells["split-json"]) == 'in:{"a in:":1} out:x out:1000 in:1000'


@pytest.mark.parametrize(
    ("name", "frames", "close"),
    [
        ("close-step", "out:4000 in:4000", {"by": "client", "code": 4000, "reason": "r", "echoed": True}),
        ("no-echo", "out:1000", {"by": "client", "code": 1000, "reason": "", "echoed": False}),
        ("vanishes", "in:1", {"by": "client", "code": None, "reason": "", "echoed": False}),
        ("server-closes", "in:4001 out:1000 in:x", {"by": "server", "code": 4001, "reason": "no"}),
        ("gone", "in:1 in:None out:x", {"by": "eof", "code": None, "reason": ""}),
    ],
)
def test_how_it_closed(cells, name, frames, close):
    assert (story(cells[name]), cells[name]["ws"]["close"]) == (frames, close)


def test_a_frame_that_was_cut_short_is_kept(cells):
    assert cells["gone"]["ws"]["frames"][1] == {"dir": "in", "cut_short": "\udc81\x05\udcab"}


def test_a_frame_that_stalls_after_the_close_is_kept(cells):
    assert cells["stalls"]["ws"]["frames"][-1] == {"dir": "in", "cut_short": "\udc81\x05\udcab"}


def test_space_around_the_key_is_no_part_of_it(cells):
    assert cells["spaced-key"]["ws"]["accept_ok"]


def test_sending_to_a_server_that_has_gone_loses_nothing(cells):
    assert story(cells["sends-to-the-gone"]) == "out: " * 200 + "in:1 out:1000"


def test_a_server_that_writes_while_we_do_is_no_deadlock(cells):
    assert [frame["dir"] for frame in cells["flood"]["ws"]["frames"]] == ["out", "out", "in", "in"]


def test_the_handshake(cells):
    refused = cells["refused"]
    assert (refused["status"], refused["body"], refused["ws"]["frames"]) == (403, {"json": {"no": 1}}, [])
    assert [cells[name]["ws"]["accept_ok"] for name in ("early", "wrong-accept", "refused")] == [True, False, False]


def test_pre_and_post(cells):
    effects = cells["pre-post"]["effects"]
    assert (effects["pre"], effects["readback"][0]["body"]) == ([403], {"json": {"no": 1}})


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("timeout", 'step 1 (await_opcode: "pong") was never met: timed out'),
        ("closed-first", "the server closed the session first (1011)"),
        ("ended-first", "the connection ended first; no frame was received"),
        ("one-is-not-true", "was never met"),
        ("oversized", "a frame of 1099511627776 bytes; the limit is 16777216"),
    ],
)
def test_what_breaks_a_cell_is_never_stored(cells, name, words):
    assert isinstance(cells[name], str) and words in cells[name]


def test_a_dialect_interns_ids_masks_times_and_seals_audio(cells):
    first, sound, not_base64, words = (frame["json"] for frame in cells["dialect"]["ws"]["frames"][:4])
    assert (first["event_id"], first["response"]["id"], first["item_id"]) == ("<ID:1>", "<ID:2>", None)
    assert (sound["response_id"], words["event_id"]) == ("<ID:2>", "<ID:3>")
    assert first["response"]["created_at"] == {"$masked": "<TS>", "type": "number"}
    assert sound["delta"] == {"$sha256": hashlib.sha256(b"\0\1\2").hexdigest(), "bytes": 3}
    assert (not_base64["delta"], words["delta"]) == ("AAE", "AAEC")


def test_a_products_own_dialect_judges_and_is_among_the_inputs(project):
    set_up(project, {"own": {"dialect": "chat", "path": "/say/close"}})
    project.write("oracle/dialects/chat.yml", "frames: {ids: [/refs/*], times: at, audio: /clips/*/pcm}")

    def saying(name, *refs, pcm="AAEC"):
        message = says({"refs": refs, "at": "RANDOM", "clips": [{"pcm": pcm}]})
        return project.program(name, f"SAY='{message}' exec '{project.path}/server' \"$@\"")

    project.shadow("record", "--bin", saying("old", "a", "b")).exits(0)
    project.shadow("replay", "--candidate", saying("renamed", "x", "y")).exits(0)
    project.shadow("replay", "--candidate", saying("reuses", "x", "x")).exits(2, "/refs/1")
    project.shadow("replay", "--candidate", saying("other-sound", "a", "b", pcm="AAED")).exits(2, "/pcm")
    project.write("oracle/dialects/chat.yml", "frames: {ids: [/refs/*], times: at}")
    project.shadow("replay", "--candidate", "./old").exits(3, "the files that it uses")


def test_wss(project, monkeypatch):
    chains = []
    monkeypatch.setattr("ssl.SSLContext.load_cert_chain", lambda _, path: chains.append(Path(path).read_text()))
    _, authority = certificates.issue("127.0.0.1")
    project.write("oracle/ca.pem", authority)
    block = {"path": "/echo", "script": [{"send_text": "hi"}, {"await": "^h.$"}]}
    set_up(project, {"wss": block}, tls={"ca": "ca.pem"}, files={"chain.pem": chains[0]})
    assert story(recorded(project)["wss"]) == "out:hi in:hi out:1000 in:1000"


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ("{dialect: openai-realtim}", 'unknown dialect "openai-realtim"; did you mean "openai-realtime"?'),
        ("{dialect: anthropic}", "says nothing of a session"),
        ("{script: [{await: '(done'}]}", "not a valid regex"),
        ("{script: [{await: {type: done}}]}", 'as in "/type"'),
        ("{script: [{await_opcode: txt}]}", "await_opcode must be"),
        ("{script: [{send_txt: a}]}", 'did you mean "send_text"?'),
        ("{script: [{send_text: a, ping: b}]}", "keep one"),
        ("{script: [{send_frame: {opcode: 16}}]}", "at most 15"),
        ("{script: [{send_frame: {opcode: 1, hex: f}}]}", "two hex digits"),
        ("{close: {code: 70000}}", "at most 65535"),
    ],
)
def test_a_bad_block_is_an_error_at_load(project, block, words):
    set_up(project, {})
    project.write("oracle/cells.yaml", f"cells:\n- id: a\n  ws: {block}\n")
    project.shadow("record", "--bin", "./server").exits(3, "cells.yaml:3", words)
