"""The mock upstream on its own, against the standard library's client and bare sockets."""

import gzip
import hashlib
import http.client
import json
import os
import socket
import ssl
import sys
import time

import pytest

from shadow_oracle.config import dialects
from shadow_oracle.config.mock import load_mock
from shadow_oracle.config.settings import load_settings
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import dumps
from shadow_oracle.sandbox.mock import scene as scenes
from shadow_oracle.sandbox.mock import session
from shadow_oracle.sandbox.mock.scene import Scene
from shadow_oracle.sandbox.mock.server import MockServer
from shadow_oracle.wire.websocket import BINARY, CLOSE, PING, PONG, TEXT, Frame, FrameParser, encode_frame

UPGRADE = "Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ=="
ITEMS = [{"json": {"n": n}} for n in range(4)]


class Mock:
    def __init__(self, upstream, control):
        self.server = MockServer(upstream, 0)
        self.server.scene = Scene(control)
        self.server.listener.start()
        self.port = self.server.listener.port

    def ask(self, path, body=None, headers=(), method=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request(method or ("GET" if body is None else "POST"), path, data, dict(headers))
        try:
            response = connection.getresponse()
            response.content = response.read()
        finally:
            connection.close()
        return response

    def connect(self, text=""):
        sock = socket.create_connection(("127.0.0.1", self.port), 30)
        sock.sendall(text if isinstance(text, bytes) else text.encode())
        return sock

    def raw(self, text):
        with self.connect(text) as sock, sock.makefile("rb") as file:
            sock.shutdown(socket.SHUT_WR)
            return file.read()

    def session(self, path, *sent):
        """The frames that come back for these, sent all at once."""
        frames = [item if isinstance(item, Frame) else Frame(TEXT, json.dumps(item).encode()) for item in sent]
        data = b"".join(encode_frame(frame._replace(mask=b"mask")) for frame in frames)
        head, _, rest = self.raw(f"GET {path} HTTP/1.1\r\n{UPGRADE}\r\n\r\n".encode() + data).partition(b"\r\n\r\n")
        assert b"s3pPLMBiTxaQ9kYGzzhZRbK+xOo=" in head
        parser = FrameParser()
        parser.feed(rest)
        return list(iter(parser.next, None))

    def egress(self):
        assert self.server.listener.settle(0, 0, 0, 30)
        return self.server.scene.egress()


@pytest.fixture
def start(project):
    started = []

    def start(control="ok", **config):
        project.write("oracle/oracle.yaml", {"mock": config})
        started.append(Mock(load_mock(load_settings(str(project.data), None)), control))
        return started[-1]

    yield start
    for mock in started:
        mock.server.listener.close()


def test_it_binds_loopback_only(start):
    with start().connect() as sock:
        assert sock.getpeername()[0] == "127.0.0.1"
    assert start().server.listener._socket.getsockname()[0] == "127.0.0.1"


def test_routes_match_in_order_and_fill_in_the_request(start):
    mock = start(
        routes=[
            {"path": "/u/{{id}}", "method": "post", "when": {"/n": 1}, "status": 201, "json": "{{request.tags}}"},
            {"path": "/u/{{id}}", "query": {"v": "2"}, "body": "v2 {{id}} {{lbrace}}"},
            {"path": "/u/*", "headers": {"content-type": "x/y"}, "base64": "AP8="},
            {"path": "/v1/messages", "status": 204},
        ]
    )
    created = mock.ask("/u/7", {"n": 1, "tags": ["a", 1.50]})
    assert (created.status, created.content) == (201, b'["a",1.5]')
    assert mock.ask("/u/a%20b?v=2").content == b"v2 a b {{"
    other = mock.ask("/u/7", {"n": True})
    assert (other.content, other.headers.get_all("content-type")) == (b"\x00\xff", ["x/y"])
    assert [mock.ask("/v1/messages", {}).status, mock.ask("/nowhere").status] == [204, 404]
    assert [entry["response"]["status"] for entry in mock.egress()] == [201, 200, 200, 204, 404]


def test_a_request_cannot_add_a_header_to_its_answer(start):
    mock = start(routes=[{"path": "/{{id}}", "headers": {"X-Id": "{{id}}"}}])
    assert dict(mock.ask("/a%0D%0AB:%20c").headers) == {"X-Id": "a  B: c", "Content-Length": "0"}


def test_egress_masks_credentials_and_nothing_else(start):
    mock = start(credentials={"headers": ["X-Own"]}, routes=[{"path": "/cache"}])
    headers = {"Authorization": "Bearer s1", "X-Api-Key": "s2", "X-Own": "s3", "Api-Key": "", "X-Request-Id": "r1"}
    mock.ask("/v1beta/models/m:generateContent?key=s4&alt=x", {}, headers)
    mock.ask("/cache?key=page", headers={"Authorization": "s5", "Proxy-Authorization": "Bearer "})
    first, second = mock.egress()
    assert first["path"] == "/v1beta/models/m:generateContent?key=<CRED>&alt=x"
    assert [first["headers"][name.lower()] for name in headers] == ["Bearer <CRED>", "<CRED>", "<CRED>", "", "r1"]
    assert second["path"] == "/cache?key=page"
    assert (second["headers"]["authorization"], second["headers"]["proxy-authorization"]) == ("<CRED>", "Bearer")


def test_a_compressed_request_is_routed_and_stored_by_its_content(start):
    mock = start()
    labels = {"Content-Type": "application/json", "Content-Encoding": "gzip"}
    assert b"message_start" in mock.ask("/v1/messages", gzip.compress(b'{"stream":true}'), labels).content
    assert mock.egress()[0]["body"] == {"json": {"stream": True}}


def test_pipelining_continue_and_http_1_0(start):
    mock = start(routes=[{"path": "/lines", "lines": ITEMS[:2]}, {"path": "*", "body": "hi"}])
    assert mock.raw("HEAD /a HTTP/1.1\r\n\r\n\r\nGET /b HTTP/1.1\r\n\r\n").count(b"hi") == 1
    assert mock.raw("GET /lines HTTP/1.0\r\n\r\n").endswith(b'\r\n\r\n{"n":0}\n{"n":1}\n')
    with mock.connect("PUT /c HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n") as sock:
        assert sock.recv(99) == b"HTTP/1.1 100 Continue\r\n\r\n"
        sock.sendall(b"x")
        assert sock.recv(999).endswith(b"hi")
    seen = [(entry["path"], entry["version"]) for entry in mock.egress()]
    assert seen == [("/a", "HTTP/1.1"), ("/b", "HTTP/1.1"), ("/lines", "HTTP/1.0"), ("/c", "HTTP/1.1")]


def test_what_is_not_a_whole_request_is_egress_too(start):
    mock = start()
    assert b" 400 " in mock.raw("POST /a HTTP/1.1\r\nContent-Length: 9\r\n\r\nabc")
    mock.raw("hello\r\n\r\n")
    mock.raw("")
    assert [entry["transport"] for entry in mock.egress()] == ["cut short before its Content-Length", "not HTTP"]


def test_a_request_that_nobody_waits_for_is_never_missed(start):
    mock = start()
    for count in range(1, 51):
        mock.connect("GET /fire HTTP/1.1\r\n\r\n").close()
        assert len(mock.egress()) == count


@pytest.mark.parametrize(("verb", "status"), [("down", 503), ("5xx", 500), ("401", 401), ("429", 429)])
def test_refusals_on_a_route_off_one_and_at_a_handshake(start, verb, status):
    mock = start(verb)
    answers = [mock.ask("/v1/messages", {}), mock.ask("/nowhere")]
    assert [(one.status, one.headers["Retry-After"]) for one in answers] == [(status, {429: "1"}.get(status))] * 2
    assert json.loads(answers[0].content)["type"] == "error"
    assert mock.raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\n\r\n").startswith(b"HTTP/1.1 %d " % status)
    assert [entry["response"]["fault"] for entry in mock.egress()] == [verb] * 3


def test_control_by_model_path_and_name_and_in_turn(start):
    control = {"m1": "401", "/own/*": ["down", "429", "ok"], "gemini": "5xx", "mine": "down"}
    mock = start(control, routes=[{"path": "/own/*"}, {"name": "mine", "path": "/named"}])
    asked = [("/v1/messages", {"model": "m1"}), ("/model/m1/converse", {}), ("/v1/messages", {"model": "m2"})]
    asked += [("/own/a", None)] * 4 + [("/v1beta/models/m2:generateContent", {}), ("/named", None)]
    assert [mock.ask(*request).status for request in asked] == [401, 401, 200, 503, 429, 200, 200, 500, 503]
    assert len(mock.egress()) == len(asked)


@pytest.mark.parametrize(
    ("control", "words"),
    [
        ("stream-error", "it needs a request for a streamed answer"),
        ("ws-close", "it needs a WebSocket session"),
        ({"typo": "down"}, r'"down" for "typo" never fired; the product called /v1/messages \(model m\)'),
        (["down", "5xx"], "number 2 of its list"),
    ],
)
def test_a_fault_that_never_fired_is_broken(start, control, words):
    mock = start(control)
    mock.ask("/v1/messages", {"model": "m"})
    with pytest.raises(Broken, match=f"the set-up had no effect.*{words}"):
        mock.egress()


@pytest.mark.parametrize(
    ("answer", "received"),
    [({"body": "abcd"}, b"ab"), ({"lines": ITEMS}, b'{"n":0}\n{"n":1}\n'), ({"lines": ITEMS[:1]}, b'{"n"')],
)
def test_cut_closes_halfway(start, answer, received):
    with pytest.raises(http.client.IncompleteRead) as raised:
        start("cut", routes=[{"path": "/", **answer}]).ask("/")
    assert raised.value.partial == received


def test_cut_with_no_body_cuts_the_head(start):
    assert b"\r\n\r\n" not in start("cut", routes=[{"path": "/"}]).raw("GET / HTTP/1.1\r\n\r\n")


def test_stream_error_follows_good_events(start):
    events = {"path": "/events", "events": [{"event": "a", "data": "1\n2"}, {"data": "3"}]}
    mock = start("stream-error", routes=[events, {"path": "/array", "array": ITEMS, "error": {"json": "oops"}}])
    assert mock.ask("/events").content.startswith(b"event: a\ndata: 1\ndata: 2\n\nevent: error\ndata: {")
    assert json.loads(mock.ask("/array").content) == [{"n": 0}, {"n": 1}, "oops"]


def test_slow_holds_the_answer_back(start):
    mock, began = start("slow", slow_ms=100), time.monotonic()
    assert mock.ask("/v1/messages", {}).status == 200
    assert time.monotonic() - began >= 0.1


def test_an_answer_that_was_not_waited_for_has_no_status(start):
    mock = start("slow", slow_ms=600_000)
    with mock.connect("GET /a HTTP/1.1\r\n\r\n"):
        waiting = mock.egress()
    assert waiting == mock.egress()
    assert waiting[0]["response"] == {"status": None, "fault": "slow"}


def test_a_session_and_its_egress(start):
    mock = start()
    sent = [Frame(PING, b"p"), Frame(BINARY, b"\xff", fin=False), Frame(0, b"!"), Frame(CLOSE, b"\x03\xe9bye")]
    assert mock.session("/echo", *sent) == [Frame(PONG, b"p"), Frame(BINARY, b"\xff!"), Frame(CLOSE, b"\x03\xe9")]
    (entry,) = mock.egress()
    assert entry["headers"]["sec-websocket-key"] == "<NONCE>"
    assert [frame["opcode"] for frame in entry["ws"]["frames"]] == ["ping", "binary", "continuation", "close"]
    assert entry["ws"]["close"] == {"by": "client", "code": 1001, "reason": "bye"}


SESSIONS = {
    "/v1/realtime": ([{"type": "session.update"}, {"type": "response.create"}], 12, 7),
    "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent": (
        [{"setup": {}}, {"clientContent": {"turnComplete": True}}], 5, 3,
    ),
    "/media-stream": ([{"event": "mark", "mark": {"name": "a"}}], 4, 3),
    "/echo": ([{"type": "a"}, {"type": "b"}], 2, 1),
}  # fmt: skip


@pytest.mark.parametrize("path", SESSIONS)
def test_session_faults_strike_in_the_first_turn(start, path):
    sent, whole, before = SESSIONS[path]
    good = start().session(path, *sent)
    assert len(good) == whole
    failed = Frame(CLOSE, b"\x03\xf3upstream failure")
    assert start("cut").session(path, *sent) == good[:before]
    assert start("ws-close").session(path, *sent) == [*good[:before], failed]
    *frames, error, close = start("ws-error").session(path, *sent)
    assert (frames, error.opcode, close) == (good[:before], TEXT, failed)
    assert error not in good


def test_a_fault_strikes_a_session_that_never_begins_a_turn(start, monkeypatch):
    monkeypatch.setattr(session, "SILENCE_SECONDS", 0.01)
    mock = start("cut")
    with mock.connect(f"GET /v1/realtime HTTP/1.1\r\n{UPGRADE}\r\n\r\n") as sock, sock.makefile("rb") as file:
        assert b"session.created" in file.read()
    assert mock.egress()[0]["response"]["fault"] == "cut"


def test_what_was_under_way_when_a_fault_struck_is_left_out(start):
    mock = start("ws-close")
    mock.session("/echo", {"n": 1}, {"n": 2}, Frame(CLOSE, b"\x03\xf3"))
    assert [frame.get("json", "close") for frame in mock.egress()[0]["ws"]["frames"]] == [{"n": 1}, "close"]


def test_a_session_from_before_the_cell_is_heard_and_can_fail(start):
    mock = start()
    with mock.connect(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\n\r\n") as sock:
        assert mock.egress()[0]["ws"] == {"frames": [], "close": None}
        mock.server.scene = Scene("cut")
        sock.sendall(encode_frame(Frame(TEXT, b"1", mask=b"mask")))
        (entry,) = mock.egress()
    assert (entry["continued"], entry["response"], len(entry["ws"]["frames"])) == (True, {"fault": "cut"}, 1)


def test_limits_break_the_cell(start, monkeypatch):
    mock = start()
    mock.raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\n\r\n".encode() + b"\x82\xff" + (2**40).to_bytes(8))
    with pytest.raises(Broken, match="a frame of 1099511627776 bytes"):
        mock.egress()
    monkeypatch.setattr(scenes, "REQUESTS", 2)
    mock = start()
    mock.raw("GET / HTTP/1.1\r\n\r\n" * 3)
    with pytest.raises(Broken, match="more than 2 requests"):
        mock.egress()


def test_tls_and_a_client_that_distrusts_it(start, tmp_path):
    mock = start(routes=[{"path": "/", "body": "hi"}])
    mock.server.offer_tls(str(tmp_path / "ca.pem"))
    trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    for name in ("127.0.0.1", "localhost"):
        with trust.wrap_socket(mock.connect(), server_hostname=name, suppress_ragged_eofs=False) as sock:
            sock.sendall(b"GET / HTTP/1.0\r\n\r\n")
            with sock.makefile("rb") as file:
                assert file.read().endswith(b"hi")
    with pytest.raises(ssl.SSLCertVerificationError):
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).wrap_socket(mock.connect(), server_hostname="localhost")
    assert [entry.get("transport") for entry in mock.egress()] == [None, None, "the TLS handshake failed"]
    assert b"PRIVATE" not in (tmp_path / "ca.pem").read_bytes()


def test_tls_without_the_extra_says_what_to_install(start, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "cryptography", None)
    with pytest.raises(Unrunnable, match=r"missing-dependency.*shadow-oracle\[crypto\]"):
        start().server.offer_tls(str(tmp_path / "ca.pem"))


def test_shipped_answers_change_only_with_their_revision():
    """Goldens depend on these answers. After editing one, raise SHIPPED_REVISION, so that they are skewed."""
    specs = {name: dialects.read_dialect(name, path).spec for name, path in dialects.dialect_files(None).items()}
    assert len(specs) == len(os.listdir(dialects.SHIPPED)) == 10
    assert (dialects.SHIPPED_REVISION, hashlib.sha256(dumps(specs).encode()).hexdigest()[:12]) == (1, "fbb164e2bb9c")


@pytest.mark.parametrize("end", ["\r\n\r\n", ""])
def test_a_head_that_cannot_be_read_is_kept_without_its_credentials(start, end):
    mock = start()
    mock.raw(f"GET /a b?key=s1&c HTTP/1.1\r\nAuthorization : Bearer s2\r\nX: y{end}")
    (entry,) = mock.egress()
    assert entry["path"] == "GET /a b?key=<CRED>&c HTTP/1.1"
    assert (entry["headers"], entry["body"]) == ({"authorization ": "Bearer <CRED>", "x": "y"}, "")


@pytest.mark.parametrize(
    ("rest", "status", "excess"),
    [
        ("1.1\r\nConnection: close\r\nContent-Length: 1\r\n\r\nabc", 404, "bc"),
        ("1.1\r\nContent-Length: three\r\n\r\nabc", 400, "abc"),
        ("1.1\r\nContent-Length : 3\r\n\r\nabc", 400, "abc"),
        ("1.1\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n", 400, "xyz\r\n"),
        ("1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400, None),
        (
            "1.0\r\n\r\nGET /?key=s1 HTTP/1.0\r\nX-Api-Key: s2\r\n",
            404,
            "GET /?key=<CRED> HTTP/1.0\r\nX-Api-Key: <CRED>\r\n",
        ),
    ],
)
def test_what_follows_the_last_request_is_kept(start, rest, status, excess):
    mock = start()
    mock.raw(f"POST /a HTTP/{rest}")
    (entry,) = mock.egress()
    assert (entry["response"]["status"], entry.get("excess")) == (status, excess)


def test_excess_is_kept_though_it_comes_after_the_answer(start):
    mock = start()
    with mock.connect("GET / HTTP/1.0\r\n\r\n") as sock, sock.makefile("rb") as file:
        file.read()
        sock.sendall(b"late")
        assert mock.egress()[0]["excess"] == "late"


@pytest.mark.parametrize(("status", "framing"), [(204, []), (304, []), (205, [b"Content-Length: 0"])])
def test_a_status_that_has_no_content_gets_none(start, status, framing):
    answer = start(routes=[{"path": "/", "status": status, "lines": ITEMS}]).raw("GET / HTTP/1.1\r\n\r\n")
    assert answer.split(b"\r\n")[2:] == [*framing, b"", b""]


def test_a_route_that_says_close_closes(start):
    mock = start(routes=[{"path": "/", "headers": {"connection": "Close"}}])
    assert mock.raw("GET / HTTP/1.1\r\n\r\n" * 2).count(b" 200 ") == 1


def test_no_tunnel_is_promised(start):
    assert start(routes=[{"path": "*"}]).raw("CONNECT a.test:443 HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 501 ")


def test_no_control_character_reaches_a_header(start):
    mock = start(routes=[{"path": "/{{id}}", "headers": {"X-Id": "{{id}}"}}])
    assert mock.ask("/a%01%7F%09b").headers["X-Id"] == "a  \tb"


def test_http_1_0_gets_no_1xx(start):
    mock = start()
    assert mock.raw("PUT / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n").startswith(b"HTTP/1.1 400 ")
    assert mock.raw(f"GET /echo HTTP/1.0\r\n{UPGRADE}\r\n\r\n").startswith(b"HTTP/1.1 400 ")


def test_another_websocket_version_is_told_ours(start):
    answer = start().raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\nSec-WebSocket-Version: 8\r\n\r\n")
    assert answer.startswith(b"HTTP/1.1 426 ") and b"\r\nSec-WebSocket-Version: 13\r\n" in answer


def test_the_subprotocol_is_the_first_that_is_a_token(start):
    answer = start().raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\nSec-WebSocket-Protocol: , a\rb, Chat, c\r\n\r\n")
    assert b"\r\nSec-WebSocket-Protocol: Chat\r\n" in answer


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        (Frame(CLOSE, b"\x03"), 1002),
        *((Frame(CLOSE, code.to_bytes(2)), 1002) for code in (999, 1004, 1005, 1006, 1015, 2999, 5000)),
        (Frame(CLOSE, b"\x03\xe8" + bytes(124)), 1002),
        (Frame(CLOSE, b"\x03\xe8\xff"), 1007),
        (Frame(PING, bytes(126)), 1002),
        (Frame(TEXT, b"\xff"), 1007),
    ],
)
def test_an_invalid_frame_is_recorded_and_never_sent_back(start, frame, code):
    mock = start()
    assert mock.session("/echo", frame) == [Frame(CLOSE, code.to_bytes(2))]
    assert len(mock.egress()[0]["ws"]["frames"]) == 1


def test_a_breach_that_can_be_answered_is_recorded_and_the_session_goes_on(start):
    mock = start()
    sent = [Frame(TEXT, b"a"), Frame(TEXT, b"b", rsv=4, mask=b"mask"), Frame(CLOSE, mask=b"mask")]
    answer = mock.raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\n\r\n".encode() + b"".join(map(encode_frame, sent)))
    assert answer.endswith(b"".join(map(encode_frame, [Frame(TEXT, b"a"), Frame(TEXT, b"b"), Frame(CLOSE)])))
    [entry] = mock.egress()
    assert "upgrade" in entry["headers"] and "sec-websocket-version" not in entry["headers"]
    unmasked, reserved, _ = entry["ws"]["frames"]
    assert (unmasked["masked"], reserved["rsv"]) == (False, 4)


def test_frames_at_the_edge_of_valid_are_sent_back(start):
    mock = start()
    for close in (Frame(CLOSE), Frame(CLOSE, (4999).to_bytes(2))):
        sent = [Frame(PING, bytes(125)), Frame(TEXT, b"\xc3", fin=False), Frame(0, b"\xa9"), close]
        assert mock.session("/echo", *sent) == [Frame(PONG, bytes(125)), Frame(TEXT, "é".encode()), close]


def test_a_text_frame_is_utf_8_whatever_the_request_put_in_it(start):
    mock = start(routes=[{"path": "/{{id}}", "session": {"open": "{{id}}"}}])
    assert mock.raw(b"GET /\xff HTTP/1.1\r\n%b\r\n\r\n" % UPGRADE.encode()).endswith(b"\x81\x03\xef\xbf\xbd")


def test_frames_after_the_products_close_are_recorded(start):
    mock = start()
    frames = b"".join(encode_frame(frame._replace(mask=b"mask")) for frame in (Frame(CLOSE), Frame(TEXT, b"late")))
    mock.raw(f"GET /echo HTTP/1.1\r\n{UPGRADE}\r\n\r\n".encode() + frames + b"\x01")
    assert mock.egress()[0]["ws"]["frames"][1:] == [
        {"dir": "out", "opcode": "text", "text": "late"},
        {"dir": "out", "cut_short": "\x01"},
    ]
