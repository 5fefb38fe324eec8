"""What `add --curl` reads is what the real curl sends to a server on loopback."""

import re
import shlex
import shutil
import socket
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shadow_oracle.importers.curl import read_curl
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.wire import exchange
from shadow_oracle.wire.http import Parser

TEXT = st.text("ab=&%+ é;\"'/", max_size=5)
PATHS = st.lists(
    st.sampled_from(["a", "b%20c", ".", "..", "", "[1-2]", "[08-10:2]", "{x,y}", r"\[k\]", "[]", "[a-b]"]),
    max_size=3,
).map(lambda segments: "/" + "/".join(segments))
QUERIES = st.sampled_from(["", "?", "?q=1", r"?f\[n\]=../x&ids\[\]=1", "#top"])
FILES = st.sampled_from(["a.txt", "b.csv", "c.PNG"])


def option(name, values):
    return values.map(lambda value: [name, value])


def one_of(name, *values):
    return option(name, st.sampled_from(values))


DATA = st.one_of(
    *(option(name, TEXT) for name in ("-d", "--data-raw", "--data-urlencode", "--json")),
    *(option(name, FILES.map("@{}".format)) for name in ("-d", "--data-binary", "--data-urlencode", "--json")),
)
SETTINGS = st.sampled_from(["", ";type=text/x", ";filename=z.pdf", ";filename=z"])
FORM = st.one_of(
    option("-F", st.builds("f={}{}{}".format, st.sampled_from("@<"), FILES, SETTINGS)),
    option("-F", st.builds("g={}{}".format, st.sampled_from(["v", " v w ", '"v;w"', ""]), SETTINGS)),
    option("--form-string", TEXT.map("s={}".format)),
)
BODIES = st.one_of(
    st.lists(DATA, max_size=2), st.lists(FORM, min_size=1, max_size=2), option("-T", FILES).map(lambda o: [o])
)
OTHERS = st.one_of(
    one_of("-X", "PUT", "DELETE", "GET"),
    one_of("-H", "A: b", "A:  c ", "E;", "Accept: a/b", "Cookie: h=1", "Referer:", "Transfer-Encoding: chunked"),
    one_of("-H", "Content-Type: multipart/form-data", "Authorization: own"),
    one_of("-b", "x=1", "y=2; z=3"),
    one_of("-e", "http://from/", "http://from/;auto", ";auto"),
    one_of("-A", "agent", ""),
    one_of("-u", "ada:pw", "ada:"),
    one_of("-r", "0-4", "5"),
    one_of("--url-query", "k=a b", "+k=a%20b"),
    st.sampled_from([["-G"], ["-I"], ["-g"], ["--path-as-is"], ["-s"]]),
)


def essence(message):
    """Without what curl adds by itself, and with one boundary."""
    own = (("accept", "*/*"), ("expect", "100-continue"), ("connection", "close"))
    headers = sorted(pair for name, value in message.headers if (pair := (name.lower(), value)) not in own)
    headers = [pair for pair in headers if pair[0] != "content-length" and not pair[1].startswith("curl/")]
    text = repr((message.method, message.target, headers, message.body.bytes()))
    text = text.replace("; ", ";").replace("?'", "'")  # a space between cookies, and an empty query
    text = re.sub("%[0-9a-f]{2}", lambda escape: escape[0].upper(), text)
    return re.sub(r"-{24}[0-9A-Za-z]{16,22}", "shadow-oracle-boundary", text)


def sent_by_curl(listener, words):
    curl = subprocess.Popen(
        ["curl", "-q", "--noproxy", "*", *words], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    messages = []
    while curl.poll() is None:
        try:
            connection, _ = listener.accept()
        except TimeoutError:
            continue
        with connection:
            parser = Parser(None)
            while not parser.feed(connection.recv(65536)):
                if parser.message.header("expect") and not parser.message.body.size:
                    connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
            messages.append(parser.message)
    return messages


@pytest.mark.skipif(shutil.which("curl") is None, reason="needs curl")
def test_a_cell_sends_what_curl_sends(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "b.csv", "c.PNG"):
        (tmp_path / name).write_bytes(b"1 &\r\n2\xff\n")
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(0.005)
    authority = f"127.0.0.1:{listener.getsockname()[1]}"
    compared = []

    @settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(["", "", "bob:x%40@"]), PATHS, QUERIES, BODIES, st.lists(OTHERS, max_size=3))
    def check(user, path, query, body, others):
        words = [f"http://{user}{authority}{path}{query}", *(word for each in body + others for word in each)]
        try:
            requests = read_curl(shlex.join(["curl", *words]))
        except ShadowError:
            return
        if not (real := sent_by_curl(listener, words)):
            return
        ours = []
        for request in requests:
            keys = {
                "method": request.method,
                "path": request.path,
                "headers": request.headers,
                "body": request.body or "",
            }
            ours.append(parser := Parser(None))
            parser.feed(exchange.build(keys, authority).data)
        assert [essence(parser.message) for parser in ours] == list(map(essence, real))
        compared.append(words)

    with listener:
        check()
    assert len(compared) > 40


def test_what_is_dropped_is_said():
    notes = []
    (request,) = read_curl("curl -L --http2 -H 'Content-Length: 9' 'h/a?f[x]=1'", notes.append)
    assert request.follow and request.path == "/a?f[x]=1"
    for word in ("--http2", "Content-Length", "--globoff", "User-Agent"):
        assert any(word in note for note in notes)
