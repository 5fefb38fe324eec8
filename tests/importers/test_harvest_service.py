"""`shadow harvest --service`."""

import sys
import zlib

import pytest
import yaml

from servers import server, service
from shadow_oracle.importers.harvest import outlines
from shadow_oracle.importers.harvest.ids import inherited_ids
from shadow_oracle.importers.harvest.tape import Tape, Unusable
from shadow_oracle.wire.websocket import TEXT, Frame, encode_frame

APP = r"""
import base64, hashlib, http.server, json, os, socketserver, sys, time
orders = {}
class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    def log_message(self, *args): pass
    def say(self, status, document, **headers):
        body = json.dumps(document).encode()
        self.send_response_only(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
    def do_POST(self):
        body = b""
        while "Transfer-Encoding" in self.headers and (size := int(self.rfile.readline(), 16)):
            body += self.rfile.read(size + 2)[:-2]
        body += self.rfile.read(int(self.headers.get("Content-Length", 2)))
        if self.headers.get("X-Api-Key") != "from-the-environment":
            return self.say(401, {})
        orders[number := str(len(orders) + 1)] = body.hex()
        self.say(201, {}, Location=f"http://{self.headers['Host']}/orders/{number}")
    def do_GET(self):
        if self.path == "/events":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\ndata: a\n\ndata: b\n\n")
            self.rfile.read()
        elif self.path == "/chat":
            key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
            self.wfile.write(b"HTTP/1.1 101 Switching Protocols\r\nSec-WebSocket-Accept: %b\r\n\r\n"
                             % base64.b64encode(hashlib.sha1(key.encode()).digest()))
            self.rfile.read(8)
            self.wfile.write(b"\x81\x02" + (b"ho" if VERSION == "old" else b"no") + b"\x88\x00")
            self.close_connection = True
        elif self.path == "/stats":
            self.say(200, {"orders": len(orders)})
        elif self.path == "/planted":
            self.say(200 if os.path.exists(sys.argv[2]) else 404, {})
        else:
            found = orders.get(self.path.rpartition("/")[2])
            self.say(200 if found else 404, {"content": found})
    def do_DELETE(self):
        if VERSION == "old":
            orders[self.path.rpartition("/")[2]] = None
        self.say(200, {})
socketserver.ThreadingTCPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""
SUITE = r"""
import http.client, os, pathlib, socket, sys
address = sys.argv[1].removeprefix("http://")
connection = http.client.HTTPConnection(address)
def ask(method, path, body=None):
    connection.request(method, path, body, {"X-Api-Key": os.environ["SHOP_KEY"]})
    answer = connection.getresponse()
    answer.read()
    return answer
def hold(request, until):
    with socket.create_connection(address.split(":")) as raw:
        heard = b""
        for data, end in zip(request, until):
            raw.sendall(data)
            while end not in heard:
                heard += raw.recv(999)

ask("GET", ask("POST", "/orders", b"tea").headers["Location"].removeprefix(os.environ["SHADOW_URL"]))
kept_alive = connection.sock
upload = ask("POST", "/orders", iter([b"\xff\x00", b"rest"])).headers["Location"].removeprefix(sys.argv[1])
assert [ask(method, upload).status for method in ("GET", "DELETE", "GET")] == [200, 200, 404]
ask("GET", "/stats")
pathlib.Path("planted").touch()
assert ask("GET", "/planted").status == 200 and connection.sock is kept_alive
os.unlink("planted")
hold([b"GET /events HTTP/1.1\r\n\r\n"], [b"data: b\n\n"])
handshake = b"GET /chat HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Key: a2V5\r\n\r\n"
hold([handshake, b"\x81\x82\0\0\0\0hi"], [b"\r\n\r\n", b"\x88\x00"])
"""


def test_a_suites_traffic_becomes_flows_that_stand_alone(project):
    old, new = (project.program(name, f"VERSION = {name!r}{APP}", f"{sys.executable} -S") for name in ("old", "new"))
    service(project, args=["{{port}}", str(project.path / "planted")])
    project.write("suite.py", SUITE)
    env = {"SHOP_KEY": "from-the-environment"}
    run = project.shadow(
        "harvest", "--bin", old, "--service", "default", "--", "python3", "suite.py", "{{url}}", env=env
    )
    run.exits(0, "10 requests", "5 cells, 1 left out", "LEFT OUT GET /planted", "it answered 404, and in the suite 200")
    assert "suite failed" not in run.text
    assert not any(b"from-the-environment" in content for content in project.tree("oracle").values())
    cells = yaml.safe_load((project.data / "cells/harvested.yaml").read_text())["cells"]
    flows = {tuple(cell["expect"]["status"]): cell for cell in cells if "steps" in cell.get("http", ())}
    assert sorted(flows) == [(201, 200), (201, 200, 200, 404), (201, 201, 200, 200)]
    upload = flows[201, 200, 200, 404]
    assert upload["http"]["steps"][0]["headers"]["Transfer-Encoding"] == "chunked"
    assert upload["http"]["steps"][1]["path"] == "/orders/{{order_id}}"
    assert [cell["http"]["events"] for cell in cells if "events" in cell.get("http", ())] == [2]

    project.replay(old, new, env=env).exits(2)
    assert sorted(project.classes()) == [upload["id"], *(cell["id"] for cell in cells if "ws" in cell)]


def test_no_service_and_no_request_are_explained(project):
    old = project.program("old", f"VERSION = 'old'{APP}", f"{sys.executable} -S")
    project.shadow("harvest", "--bin", old, "--service", "default", "--", "true").exits(3, "how to start it")
    service(project)
    project.shadow("harvest", "--bin", old, "--service", "default", "--", "true").exits(1, "sent no request")
    project.shadow("harvest", "--bin", "false", "--service", "default", "--", "true").exits(3, "before it was ready")


def taped(*turns):
    """The suite and the service speak in turn, a byte at a time."""
    exchanges = []
    tape = Tape(exchanges.append)
    for number, data in enumerate(turns):
        for byte in data:
            (tape.from_service if number % 2 else tape.from_suite)(bytes([byte]))
    return exchanges


def test_pipelined_requests_get_their_own_answers():
    answers = (
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"
    )
    head, put, unanswered = taped(
        b"HEAD /a HTTP/1.1\r\n\r\nPUT /b HTTP/1.1\r\nContent-Length: 1\r\n\r\nxGET /c HTTP/1.1\r\n\r\n", answers
    )
    assert [(one.request().status, one.request().body) for one in (head, put)] == [(200, None), (204, "x")]
    with pytest.raises(Unusable, match="no answer"):
        unanswered.request()


def test_a_compressed_session_is_kept_as_its_messages():
    packer = zlib.compressobj(wbits=-15)
    payloads = [(packer.compress(b"hello") + packer.flush(zlib.Z_SYNC_FLUSH))[:-4] for _ in range(2)]
    frames = b"".join(encode_frame(Frame(TEXT, payload, rsv=4, mask=b"abcd")) for payload in payloads)
    (one,) = taped(b"GET / HTTP/1.1\r\nUpgrade: websocket\r\n\r\n", b"HTTP/1.1 101 OK\r\n\r\n", frames)
    assert one.request().session == ([("send_text", "hello")] * 2, False)


@pytest.mark.parametrize(
    ("seen", "run", "rerun", "difference"),
    [
        ({"id": 7, "url": "/a/7", "tags": ["a", "b"]}, {"id": 1, "url": "/a/1", "tags": ["b", "a"]}, None, None),
        ({"word": "red"}, {"word": "blue"}, {"word": "green"}, None),
        ({"word": "red"}, {"word": "blue"}, None, '/word is "blue", and in the suite "red"'),
        ({"all": [{"id": 1}]}, {"all": []}, None, "/all has a length of 0, and in the suite of 1"),
    ],
)
def test_outlines_leave_noise_aside(seen, run, rerun, difference):
    forms = ({"status": 200, "headers": {}, "body": {"json": body}} for body in (seen, run, rerun or run))
    assert outlines.difference(*forms) == difference


JOBS = """
if path == "/events":
    send(b"HTTP/1.1 200 OK\\r\\nContent-Type: text/event-stream\\r\\n\\r\\n")
    state["stream"] = send
    reader.read()
elif path == "/jobs":
    later(0.5, state.update, {"state": "done"})
    reply({"job": "j-12345678"}, "202 Accepted")
elif path == "/jobs/j-12345678":
    reply({"state": state.get("state", "running")})
elif path == "/notes":
    state.get("stream", len)(b"data: %b\\n\\n" % read_body())
    reply("")
else:
    reply({"planted": os.path.exists(sys.argv[2])})
"""
JOBS_SUITE = """
import os, time
from urllib.request import ProxyHandler, build_opener
def ask(path, body=None): return build_opener(ProxyHandler({})).open(os.environ["SHADOW_URL"] + path, body)
with ask("/events") as stream:
    ask("/notes", b"tea").read()
    stream.readline()
ask("/jobs", b"")
while b"done" not in ask("/jobs/j-12345678").read():
    time.sleep(0.05)
open("planted", "w").close()
ask("/audit", b"").read()
os.unlink("planted")
"""


def test_what_the_suite_waited_for_is_waited_for_and_a_hollow_write_is_left_out(project):
    old = server(project, "old", JOBS)
    service(project, args=["{{port}}", str(project.path / "planted")])
    project.write("suite.py", JOBS_SUITE)
    run = project.shadow("harvest", "--bin", old, "--service", "default", "--", "python3", "suite.py")
    run.exits(0, "2 cells, 1 left out", "LEFT OUT POST /audit", "/planted is false, and in the suite true")
    job, push = (
        cell["http"]["steps"] for cell in yaml.safe_load((project.data / "cells/harvested.yaml").read_text())["cells"]
    )
    assert [step.get("until") for step in job] == [None, {"json": {"/state": "done"}}]
    assert [step.get("connection") for step in push] == ["stream-1", None, "stream-1"]


def test_a_flow_keeps_its_id_when_its_test_makes_up_another_name():
    def flow(name, path="/users"):
        return {"service": "default", "http": {"method": "POST", "path": path, "body": name}, "expect": {"status": 201}}

    new = {"1": flow("cyd", "/teams"), "2": flow("dan"), "3": flow("ada"), "4": flow("eve")}
    assert inherited_ids({name: flow(name) for name in ("ada", "bob")}, new) == {"2": "bob", "3": "ada"}
