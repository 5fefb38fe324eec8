"""The `http` and `concurrent` drivers, against real servers."""

import datetime
import subprocess
import sys

import pytest

from servers import capture, ledger, recorded, server, service
from support import SHADOW, Project, environment

# path -> what the golden does, and what the candidate does.
CHUNKED = r'send(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"); '
GZIP = 'reply(packed(b"hi")[:4] + b"%s" + packed(b"hi")[8:], "200 OK", "Content-Encoding: gzip")'
NO_BODY = r'send(b"HTTP/1.1 %s\r\nContent-Encoding: gzip\r\nContent-Length: 20\r\n\r\n"); time.sleep(600)'
WHOLE = CHUNKED + r'send(b"2\r\nab\r\n0\r\n\r\n")'
TRAILER = CHUNKED + r'send(b"2\r\nab\r\n0\r\nX-Sum: %d\r\n\r\n")'
LENGTH = r'send(b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n{} ")'
EVENTS = 'reply(%r, "200 OK", "Content-Type: text/event-stream")'
WIRE = {
    "gzip-times": (GZIP % "aaaa", GZIP % "bbbb"),
    "gzip-or-plain": (GZIP % "aaaa", 'reply("hi")'),
    "head": (NO_BODY % "200 OK",) * 2,
    "not-modified": (NO_BODY % "304 Not Modified",) * 2,
    "rechunked": (WHOLE, CHUNKED + r'send(b"1\r\na\r\n"); time.sleep(0.05); send(b"1\r\nb\r\n0\r\n\r\n")'),
    "cut": (WHOLE, CHUNKED + r'send(b"2\r\nab\r\n")'),
    "trailer": (TRAILER % 1, TRAILER % 2),
    "continue": (r'send(b"HTTP/1.1 100 Continue\r\n\r\n"); reply("hi")', 'reply("hi")'),
    "no-length": (r'send(b"HTTP/1.0 200 OK\r\n\r\nhi")',) * 2,
    "cookies": (
        'reply("", "200 OK", "Set-Cookie: a=1; Expires=Wed, 01 Jan", "Set-Cookie: b=2")',
        'reply("", "200 OK", "Set-Cookie: b=2")',
    ),
    "header-order": (
        'reply("", "200 OK", "A: 1", "B: 2", "Date: x")',
        'reply("", "200 OK", "b: 2", "date: y", "a: 1")',
    ),
    "masked-length": ('reply({"ms": 9})', 'reply({"ms": 10})'),
    "length-too-small": (LENGTH % 3, LENGTH % 2),
    "length-too-large": (LENGTH % 3, LENGTH % 4),
    "excess": ('reply("hi")', 'reply("hi"); send(b"more")'),
    "accepted": ('reply("short")', 'reply("much longer")'),
    "reason": ('reply("", "404 Not Found")', 'reply("", "404 Nothing Here")'),
    "status": ('reply("", "200 OK")', 'reply("", "500 Oops")'),
    "dropped": ('reply("")', "pass"),
    "events": (EVENTS % 'data: {"a":1,"b":2}\n\n', EVENTS % ': ping\r\n\r\ndata:{"b":2,"a":1}\r\n\r\n'),
    "event-lost": (EVENTS % "data: 1\n\ndata: 2\n\n", EVENTS % "data: 2\n\n"),
}


@pytest.fixture(scope="module")
def wire(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("wire"))
    service(project, shared="stateless")
    methods = {"head": "HEAD"}
    project.cells(*({"id": path, "http": {"path": f"/{path}", "method": methods.get(path, "GET")}} for path in WIRE))
    project.write("oracle/rules.yaml", {"rules": [{"id": "ms", "pointer": "/ms", "mask": "<MS>"}]})
    entry = {"id": "longer", "cells": "accepted", "expected_cells": 1, "classes": ["body"], "rationale": "More words."}
    project.write("oracle/accepted-differences.yaml", {"accepted": [entry]})
    sides = [
        server(project, name, "\n".join(f"if path == '/{path}': {does[side]}" for path, does in WIRE.items()))
        for side, name in enumerate(("old", "new"))
    ]
    project.run = project.replay(*sides).exits(2)
    project.golden = recorded(project, ".shadow/last/recorded/golden")
    return project


def test_what_is_free_on_the_wire_passes(wire):
    passed = {cell for cell, verdict in wire.verdicts().items() if verdict == "PASS"}
    free = {"gzip-times", "head", "not-modified", "rechunked", "no-length", "header-order", "masked-length", "events"}
    assert passed == free


def test_each_other_difference_is_in_its_class(wire):
    assert wire.classes() == {
        "gzip-or-plain": ["headers"],
        "cut": ["effects.script"],
        "trailer": ["effects.script"],
        "continue": ["effects.script"],
        "cookies": ["headers"],
        "length-too-small": ["effects.script"],
        "length-too-large": ["headers", "effects.script"],
        "excess": ["effects.script"],
        "accepted": ["body"],
        "reason": ["headers"],
        "status": ["status"],
        "dropped": ["status", "headers"],
        "event-lost": ["body"],
    }
    assert "cut short" in wire.run.out
    assert wire.verdicts()["accepted"] == "ACCEPTED"


def test_the_wire_is_stored_readably(wire):
    golden = wire.golden
    assert [golden[cell]["body"] for cell in ("gzip-times", "head", "not-modified", "no-length")] == [
        "hi",
        "",
        "",
        "hi",
    ]
    assert golden["head"]["headers"]["content-length"] == "20"
    assert golden["cookies"]["headers"]["set-cookie"] == ["a=1; Expires=Wed, 01 Jan", "b=2"]
    assert golden["trailer"]["effects"]["trailers"] == {"x-sum": "1"}
    assert golden["continue"]["effects"]["interim"] == [{"status": 100, "headers": {}}]


PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss >> (20 if sys.platform == "darwin" else 10))
"""


def test_an_endless_server_meets_a_limit_in_bounded_memory(project):
    app = server(
        project,
        answer=r"""
        if path == "/bomb":
            reply(packed(bytes(1 << 20)) * 2000, "200 OK", "Content-Encoding: gzip")
        send(b"HTTP/1.1 200 OK\r\n" + (b"" if path == "/headers" else b"\r\n"))
        while path != "/bomb":
            send(b"A: b\r\n" * (1 if path == "/slow" else 100_000))
            time.sleep(0.01 if path == "/slow" else 0)
        """,
    )
    service(project)
    cells = [{"id": path, "http": {"path": f"/{path}"}, "timeout_secs": 100} for path in ("body", "bomb", "headers")]
    project.cells(*cells, {"id": "slow", "http": {"path": "/slow"}, "timeout_secs": 1})
    project.write("oracle/oracle.yaml", 'services: {default: {args: ["{{port}}"], ready: {timeout_secs: 60}}}')
    command = [sys.executable, "-c", PEAK, *SHADOW, "record", "--bin", app, "--out", "out"]
    printed = subprocess.run(command, cwd=project.path, env=environment(), capture_output=True, text=True).stdout
    rows = ledger(project)
    assert "a body of more than 256 MiB" in rows["body"]
    assert "expands to more than 256 MiB" in rows["bomb"]
    assert "more than 1 MiB of headers" in rows["headers"]
    assert "timed out after 1 s" in rows["slow"]
    assert int(printed.split()[-1]) < 150


def test_an_endless_event_stream_can_be_sampled(project):
    answer = r"""
        send(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
        for n in range(10**9): send(b"data: %d\n\n" % n)
    """
    service(project)
    project.cells({"id": "a", "http": {"events": 2}})
    assert capture(project, server(project, answer=answer))["body"] == {"events": [{"data": "0"}, {"data": "1"}]}


def test_saved_values_readback_repeat_and_restart(project):
    answer = """
        state["n"] = state.get("n", 0) + 1
        if path == "/mint":
            log("t0k", "token")
            reply({"a": {"token": "t0k"}}, "201 Created", "Location: /rows/7")
        elif path.startswith("/rows/"):
            reply(f"{path} {state['n']} {open('token').read()}")
        else:
            reply({"n": state["n"], "sent": headers["authorization"] + read_body().decode()})
    """
    service(project)
    save = {"token": "/a/token", "row": {"header": "Location", "match": r"(\d+)$"}}
    block = {
        "pre": [{"method": "POST", "path": "/mint", "save": save}],
        "headers": {"Authorization": "{{token}}"},
        "body": {"base64": "IQ=="},
        "repeat": 2,
        "save": {"n": "/n"},
        "post": [{"path": "/rows/{{row}}/{{n}}"}, {"restart": True}, {"path": "/rows/"}, {"restart": "kill"}],
    }
    project.cells({"id": "a", "http": block, "floor": {"requests": 5, "restarts": 2}})
    seen = capture(project, server(project, answer=answer))
    assert seen["body"] == {"json": {"n": 3, "sent": "t0k!"}}
    assert seen["effects"]["pre"] == [201]
    assert [form["body"]["json"]["n"] for form in seen["effects"]["earlier"]] == [2]
    assert [form["body"] for form in seen["effects"]["readback"]] == ["/rows/7/3 4 t0k\n", "/rows/ 1 t0k\n"]


def test_a_set_up_that_fails_alike_on_both_sides_is_no_pass(project):
    service(project, shared="stateless")
    project.cells(
        {"id": "save", "http": {"pre": {"save": {"token": "/token"}}}},
        {"id": "expect", "http": {"pre": {"expect": {"status": 201}}}},
        {"id": "pre", "http": {"pre": {"path": "/drop"}}},
        {"id": "main", "http": {"path": "/drop"}},
        {"id": "meant", "http": {"path": "/drop"}, "expect": {"status": "closed"}},
    )
    app = server(project, answer='if path != "/drop": reply({"error": 1})')
    messages = ('cannot save "token"', "expected to answer 201, not 200", "the set-up request GET /drop", "no answer")
    project.replay(app, app).exits(2, *messages)
    assert [cell for cell, verdict in project.verdicts().items() if verdict == "PASS"] == ["meant"]


def test_raw_requests_large_bodies_and_expect_continue(project):
    answer = r"""
        if path == "/two":
            reply("one"); reader.readline(); reader.readline(); send(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n")
            time.sleep(600)
        elif path == "/early":
            reply("no", "413 Too Large"); time.sleep(600)
        elif path == "/continue":
            send(b"HTTP/1.1 100 Continue\r\n\r\n"); reply(read_body())
        else:
            reply(head + reader.read())
    """
    service(project, shared="stateless")
    project.write("oracle/big", bytes(30 << 20))
    project.cells(
        {"id": "two", "http": {"raw": "GET /two HTTP/1.1\r\n\r\nHEAD / HTTP/1.1\r\n\r\n"}},
        {"id": "exact", "http": {"raw": "GET / HTTP/9.9\nodd\n\nrest", "half_close": True}},
        {"id": "early", "http": {"method": "POST", "path": "/early", "body": {"from": "big"}}},
        {"id": "continue", "http": {"path": "/continue", "headers": {"Expect": "100-continue"}, "body": "b"}},
    )
    project.shadow("record", "--bin", server(project, answer=answer), "--out", "out").exits(0)
    cells = recorded(project, "out")
    assert cells["two"]["effects"]["pipelined"] == [{"status": 200, "headers": {"content-length": "9"}, "body": ""}]
    assert cells["exact"]["body"] == {"$lines": ["GET / HTTP/9.9\n", "odd\n", "rest"]}
    assert (cells["early"]["status"], cells["continue"]["body"]) == (413, "b")


def test_concurrent_requests_overlap_and_are_sorted_once_masked(project):
    answer = """
        turn = barrier.wait()
        reply({"id": os.urandom(8).hex(), "turn": turn}, "200 OK" if turn < %d else "429 Too Many Requests")
    """
    old, new = (server(project, f"v{n}", answer % n, "barrier = threading.Barrier(6)") for n in (4, 5))
    service(project)
    project.write("oracle/rules.yaml", {"rules": [{"id": "id", "pointer": "/id", "mask": "<ID>"}]})
    project.cells({"id": "a", "concurrent": {"n": 6}, "expect": {"status": [200, 200, 200, 200, 429, 429]}})
    project.replay(old, old).exits(0)
    project.replay(old, new).exits(2)
    assert project.classes() == {"a": ["status", "body"]}


def test_tls(project):
    x509 = pytest.importorskip("cryptography.x509")
    from cryptography.hazmat.primitives import serialization as pem
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key, name = Ed25519PrivateKey.generate(), x509.Name.from_rfc4514_string("CN=app.test")
    dates = datetime.datetime(2020, 1, 1), datetime.datetime(2120, 1, 1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *dates)
    certificate = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("app.test")]), False).sign(key, None)
    private = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    project.write("oracle/app.pem", certificate.public_bytes(pem.Encoding.PEM) + private)
    boot = """
        import ssl
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain("app.pem")
        listener = context.wrap_socket(listener, server_side=True)
    """
    app = server(project, answer='reply(headers["host"].partition(":")[0] + " %d" % len(read_body()))', boot=boot)
    common = {"args": ["{{port}}"], "files": {"app.pem": {"from": "app.pem"}}}
    kinds = {
        "any": True,
        "named": {"ca": "app.pem", "server_name": "app.test"},
        "wrong": {"ca": "app.pem"},
        "off": False,
    }
    project.write("oracle/oracle.yaml", {"services": {kind: {**common, "tls": tls} for kind, tls in kinds.items()}})
    project.cells(*({"id": kind, "service": kind, "http": {"body": "x" * 500_000}} for kind in kinds))
    project.shadow("record", "--bin", app, "--out", "out").exits(2)
    cells, rows = recorded(project, "out"), ledger(project)
    assert (cells["any"]["body"], cells["named"]["body"]) == ("127.0.0.1 500000", "app.test 500000")
    assert "certificate verify failed" in rows["wrong"] and rows["off"].startswith("FAIL")


def test_a_dialect_builds_the_request_beneath_the_cells_own_keys(project):
    service(project)
    project.cells({"id": "a", "http": {"dialect": "anthropic", "headers": {"X-Own": "1"}, "json": {"model": "mine"}}})
    app = server(project, answer='reply([method, path, headers["x-own"], json.loads(read_body())])')
    *start, sent = capture(project, app)["body"]["json"]
    assert start == ["POST", "/v1/messages", "1"] and sent["model"] == "mine" and sent["messages"]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"path": "index.html"}, 'a path starts with "/"'),
        ({"raw": "x", "path": "/"}, '"path" and "raw" cannot both'),
        ({"headers": {"A": "b\nc"}}, "cannot hold a line break"),
        ({"headers": [["A"]]}, "must be a pair"),
        ({"path": "/{{token}}"}, "unknown placeholder {{token}}"),
        ({"pre": [{"restart": True, "path": "/"}]}, "a restart is a step of its own"),
        ({"save": {"port": "/a"}}, '"port" cannot name a variable'),
        ({"body": {"from": "absent.bin"}}, "absent.bin"),
    ],
)
def test_a_bad_request_is_refused_at_load(project, block, message):
    from shadow_oracle.config.product import load_product
    from shadow_oracle.model.errors import ShadowError

    service(project)
    project.cells({"id": "a", "http": block})
    with pytest.raises(ShadowError, match=r"cells\.yaml:\d+: ") as refusal:
        load_product(str(project.data), None)
    assert message in str(refusal.value)
