import json
import sys
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shadow_oracle.config.rules import harness_rules
from shadow_oracle.model import addresses
from shadow_oracle.model.capture import Capture
from shadow_oracle.normalize.engine import normalize

SERVER = """
import json, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(json.dumps({"self": f"http://{self.headers['Host']}{self.path}", "n": 1}).encode())
HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
"""


@pytest.fixture
def serve():
    """Starts a server that links to itself, and counts its requests. Gives its port."""

    def start(step=1, writes=None):
        class Handler(BaseHTTPRequestHandler):
            count = 0

            def do_POST(self):
                writes.append(self.path)
                self.do_GET()

            def do_GET(self):
                Handler.count += step
                self.send_response_only(200)
                self.end_headers()
                self.wfile.write(
                    json.dumps({"self": f"http://{self.headers['Host']}{self.path}", "n": self.count}).encode()
                )

        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        return server.server_port

    with ExitStack() as servers:
        yield start


def test_two_urls_need_no_oracle_yaml_and_their_cells_run_in_order(project, serve):
    project.cells({"id": "get|{{n}}", "matrix": {"n": list(range(8))}, "http": {"path": "/{{n}}"}})
    project.replay(f"http://127.0.0.1:{serve()}", f"http://localhost:{serve()}/v2/", "--jobs", 4).exits(0, "8 pass")
    project.replay(f"http://127.0.0.1:{serve()}", f"http://localhost:{serve(2)}").exits(2, "8 fail")
    project.replay("true", "false").exits(3, 'there is no service "default"')


def test_a_recording_of_a_url_can_be_mutated(project, serve):
    project.cells({"id": "get", "http": {"path": "/"}})
    project.shadow("record", "--bin", f"http://127.0.0.1:{serve()}").exits(0)
    project.shadow("mutate").exits(0, "only their captures were tried")


def test_a_recording_of_a_binary_is_a_golden_for_a_url(project, serve):
    project.write("oracle/oracle.yaml", {"services": {"default": {"args": ["{{port}}"]}}})
    project.cells(
        {"id": "get", "http": {"path": "/"}}, {"id": "run", "exec": {"args": ["no port"]}, "expect": {"status": 1}}
    )
    project.shadow("record", "--bin", project.python_program("server", SERVER)).exits(0)
    project.shadow("replay", "--candidate", f"http://localhost:{serve()}").exits(1, "it runs a program")
    assert project.verdicts() == {"get": "PASS", "run": "INCOMPLETE"}


@pytest.mark.parametrize("other", ["http://127.0.0.1:{}/", "HTTP://LocalHost:{}", "http://127.1:{}"])
def test_one_server_under_two_names_is_refused(project, serve, other):
    project.cells({"id": "get", "http": {"path": "/"}})
    port = serve()
    project.replay(f"http://127.0.0.1:{port}", other.format(port)).exits(3, "compared with itself")


def test_a_password_in_a_url_is_refused_and_not_shown(project):
    project.cells({"id": "get", "http": {"path": "/"}})
    assert "hunter2" not in project.shadow("record", "--bin", "http://me:hunter2@127.0.0.1:1").exits(3, "password").text


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("see https://shop.test/v2/a.", "see http://127.0.0.1:<PORT>/a."),
        (r"https:\/\/shop.test:443\/v2\/a", r"http:\/\/127.0.0.1:<PORT>\/a"),
        ("?to=https%3A%2F%2Fshop.test%2Fv2%2Fa", "?to=http%3A%2F%2F127.0.0.1%3A<PORT>%2Fa"),
        ("id=1; Domain=shop.test; Secure", "id=1; Domain=127.0.0.1; Secure"),
        ("shop.test", "127.0.0.1:<PORT>"),
        ("http://shop.test/v2/a", "http://<HOST>/v2/a"),
        ("https://shop.test/v20", "https://<HOST>/v20"),
        ("help@shop.test https://shop.test.evil/ https://my-shop.test:443 https://shop.test:8443/v2", None),
    ],
)
def test_only_its_own_address_is_masked(text, masked):
    draws = addresses.spellings("https://shop.test/v2", usually_tls=False)
    assert normalize(Capture(body=text, draws=draws), harness_rules()).body == (masked or text)


def test_a_search_from_no_cell_refuses_one_server_too(project, serve):
    port = serve()
    sides = ("--golden", f"http://127.0.0.1:{port}", "--candidate", f"http://localhost:{port}")
    project.shadow("explore", *sides, "--runs", 5, "--allow-network").exits(3, "compared with itself")


def test_harvesting_and_learning_repeat_no_write_at_a_url(project, serve):
    writes = []
    golden = f"http://127.0.0.1:{serve(0, writes)}"
    suite = "import sys, urllib.request as u; u.urlopen(sys.argv[1] + '/a'); u.urlopen(sys.argv[1] + '/b', b'')"
    project.shadow("harvest", "--bin", golden, "--", sys.executable, "-c", suite, "{{url}}").exits(0, "it may write")
    project.replay(golden, f"http://127.0.0.1:{serve()}").exits(2, "GET /a")
    project.cells({"id": "post", "http": {"method": "POST", "path": "/c"}})
    project.shadow("learn", "--bin", golden, "--cell", "post")
    assert writes == ["/b"]
