import json
import re
import shutil
import subprocess

import pytest

from shadow_oracle.config.product import load_product
from shadow_oracle.importers.curl import read_curl
from shadow_oracle.importers.har import read_har
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model.errors import ShadowError

ECHO_SERVER = """
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        answer = f"{self.path} {self.headers['Authorization']} ".encode() + body
        self.send_response(200 if self.headers["Authorization"] == "Bearer hunter2hunter2" else 401)
        self.end_headers()
        self.wfile.write(answer)

HTTPServer(("127.0.0.1", int(sys.argv[2])), Echo).serve_forever()
"""


@pytest.fixture
def started(project):
    project.shadow("init").exits(0)
    return project


def cells(project):
    return {cell.id: cell.definition for cell in load_product(str(project.data), None).cells}


def printed(project, binary, cell_id, **options):
    body = json.loads(project.shadow("capture", "--bin", binary, cell_id, **options).exits(0).out)["body"]
    return body if isinstance(body, str) else "".join(body["$lines"])


def test_init_never_overwrites(project):
    project.write("oracle/cells.json", {"cells": []})
    project.write("oracle/rules.yaml", "packs: [uuid]\n")
    project.write(".gitignore", "build/\n")
    before = project.tree(".")
    project.shadow("init").exits(0, "Kept    oracle/cells.json", "Created oracle/oracle.yaml")
    after = project.tree(".")
    assert before.items() <= after.items() and "oracle/cells.yaml" not in after
    assert "Created" not in project.shadow("init").exits(0).out
    assert project.tree(".") == after


def test_init_refuses_a_file_in_the_way(project):
    project.write("oracle", "x")
    project.shadow("init").exits(3, "oracle is not a directory")


def test_the_examples_in_the_starter_files_load(started):
    for name in ("oracle.yaml", "cells.yaml", "rules.yaml"):
        lines = (started.data / name).read_text().splitlines()
        examples = [line[2:] for line in lines if re.match(r"# ( |\w+:)", line)]
        keys = [line.removesuffix(" []") for line in lines if line.endswith("[]")]
        (started.data / name).write_text("\n".join([*keys, *examples]))
    product = load_product(str(started.data), None)
    assert (len(product.cells), len(product.rules.own), list(product.settings.services)) == (1, 1, ["default"])


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("has_ignores", [False, True])
def test_git_keeps_recordings_exact_and_leaves_out_reports(project, has_ignores):
    def git(*words):
        command = ["git", "-c", "core.autocrlf=true", *words]
        return subprocess.run(command, cwd=project.path, check=True, capture_output=True).stdout

    if has_ignores:
        project.write(".gitignore", "build/\n")
    project.shadow("init").exits(0)
    for name in ("oracle/fixtures/a.txt", "oracle/golden/g/cells/a.json", "oracle/golden/g/raw/a.json", ".shadow/r"):
        project.write(name, b"a\r\n")
    git("init")
    git("add", ".")
    assert b"raw/" in git("ls-files") and b".shadow" not in git("ls-files")
    assert git("show", ":oracle/fixtures/a.txt") == git("show", ":oracle/golden/g/cells/a.json") == b"a\r\n"


def test_arguments_reach_the_binary_as_typed_and_comments_stay(started):
    comments = [line for line in (started.data / "cells.yaml").read_text().splitlines() if line.startswith("#")]
    words = ["--help", "", "1.10", "no", "{{work}}", "a b\n", "é", "--", "--data", "."]
    started.shadow("add", "--id", "odd", "--", *words).exits(0, "Added 1 cell")
    tool = started.python_program("tool", "import sys; print(sys.argv[1:])")
    assert printed(started, tool, "odd") == f"{words}\n"
    assert (started.data / "cells.yaml").read_text().splitlines()[: len(comments)] == comments


def test_ids_are_made_unique_and_a_repeat_is_not_added(started):
    started.shadow("add", "--", "-n", "1").exits(0)
    started.shadow("add", "--", "--n", "1").exits(0)
    started.shadow("add", "--", "--n", "1").exits(0, "not added again: cli|n-1-2")
    started.shadow("add", "--no-args", "--family", "bare").exits(0)
    started.shadow("add", "--id", "cli|n-1", "--", "x").exits(3, "choose another --id")
    assert list(cells(started)) == ["cli|n-1", "cli|n-1-2", "bare|no-args"]


def test_files_and_input_go_with_the_cell(started, tmp_path):
    started.write("in/a.txt", b"a\r\n{{work}}")
    started.write("b.txt", "b")
    started.write("tree/c.txt", "c")
    started.write("unnamed", "u")
    (tmp_path / "a.txt").write_text("outside")
    words = ["in/a.txt", "--with=b.txt", "tree", tmp_path / "a.txt"]
    started.shadow("add", "--id", "f", "--file", "unnamed", "--stdin", "-", "--", *words, stdin=b"\xff\0").exits(0)
    for gone in ("in", "tree"):
        shutil.rmtree(started.path / gone)
    (tmp_path / "a.txt").unlink()
    tool = started.program("tool", 'cat "$1" "${2#*=}" "$3/c.txt" "$4" unnamed -')
    assert printed(started, tool, "f") == "a\r\n{{work}}bcoutsideu\udcff\0"


def test_input_that_was_not_taken_is_pointed_out(started):
    started.shadow("add", "--", "a", stdin=b"x").exits(0, "`--stdin -` takes it")
    assert "--stdin" not in started.shadow("add", "--", "b").exits(0).out


def test_a_refused_cell_leaves_nothing_behind(started):
    started.write("a.txt", "a")
    before = started.tree("oracle")
    started.shadow("add", "--service", "nope", "--", "a.txt").exits(3, 'no service "nope"')
    assert started.tree("oracle") == before


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "say what to add"),
        (["--curl", "curl", "http://h/"], "put a curl command in quotes"),
        (["--host", "h", "--", "a"], "only beside --har"),
        (["--env", "A", "--", "a"], "NAME=VALUE"),
        (["--file", "oracle", "--", "a"], "holds the data directory"),
        (["--har", "oracle/cells.yaml"], "cells.yaml:1: not JSON"),
        (["--har", "nope.har"], "nope.har"),
        (["--id", "x", "--curl", "curl h/a h/b"], "--id names one cell"),
    ],
)
def test_bad_usage_is_explained(started, words, message):
    started.shadow("add", *words).exits(3, message)


def test_a_request_is_added_without_its_secret_and_then_runs(started):
    command = "curl https://api.example.org/v1/a?q=1 -H 'Authorization: Bearer hunter2hunter2' -d '{{x}}'"
    said = started.shadow("add", "--curl", command).exits(0, "export API_TOKEN", "There is no service yet").out
    assert "hunter2" not in said
    with open(started.data / "oracle.yaml", "a") as file:
        file.write(said[said.index("services:") :])
    server = started.python_program("server", ECHO_SERVER)
    started.shadow("record", "--bin", server, env={"API_TOKEN": "hunter2hunter2"}).exits(0)
    stored = b"".join(started.tree("oracle").values())
    assert b"hunter2" not in stored
    assert b"/v1/a?q=1 Bearer <SECRET:API_TOKEN> {{x}}" in stored and b'"status": 200' in stored


FORM = ("Content-Type", "application/x-www-form-urlencoded")


@pytest.mark.parametrize(
    ("command", "method", "path", "headers", "body"),
    [
        ("curl -sSL example.org", "GET", "/", [], None),
        ("$ curl -sXPUT 'h:1?a=1#top' -o /dev/null 2>&1 | jq .", "PUT", "/?a=1", [], None),
        ("curl -I http://h/a?b=1&c=2", "HEAD", "/a?b=1&c=2", [], None),
        ("curl h/ \\\r\n  -d a=1 \\\n --data-urlencode 'b=x y&'", "POST", "/", [FORM], "a=1&b=x+y%26"),
        ("curl -G h/s?z -d a=1", "GET", "/s?z&a=1", [], None),
        (r"curl h --data-raw $'it\'s\n\u00e9\xff' -H Content-Type:", "POST", "/", [], "it's\né\udcff"),
        (r'curl h -H "A: \"b\" \$c" -H "A: 2" -H "E;"', "GET", "/", [("A", '"b" $c'), ("A", "2"), ("E", "")], None),
        (
            "curl h --json 1 -H 'accept: */*'",
            "POST",
            "/",
            [("accept", "*/*"), ("Content-Type", "application/json")],
            "1",
        ),
        ("curl http://a:b@h/ -r 0-4", "GET", "/", [("Authorization", "Basic YTpi"), ("Range", "bytes=0-4")], None),
        ("curl --request=DELETE --url $BASE/a -b x=1 -b y=2", "DELETE", "/a", [("Cookie", "x=1; y=2")], None),
    ],
)
def test_curl_commands(command, method, path, headers, body):
    (request,) = read_curl(command)
    assert (request.method, request.path, request.headers, request.body) == (method, path, headers, body)


def test_curl_reads_files_as_curl_does(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_bytes(b"1\r\n2\n")
    assert read_curl("curl h -d @a.txt")[0].body == "12"
    assert read_curl("curl h --data-binary @a.txt")[0].body == "1\r\n2\n"
    assert read_curl("curl h/up/ -T a.txt")[0][:3] == ("PUT", "h", "/up/a.txt")
    assert (
        'name="f"; filename="a.txt"\r\nContent-Type: text/plain\r\n\r\n1\r\n2\n\r\n--'
        in read_curl("curl h -F f=@a.txt")[0].body
    )


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("curl 'h", "not closed"),
        ("curl -s", "no URL"),
        ("curl h -H", "needs a value"),
        ("curl h --digest", "--digest is not an option"),
        ("curl ftp://h/", "no http URL"),
        ('curl h -d "$(date)"', "only a shell"),
        ("curl h/a && curl h/b", "one curl command"),
        ("curl h -d @nope", "cannot be read"),
    ],
)
def test_what_a_cell_cannot_keep_of_a_curl_command_is_refused(command, message):
    with pytest.raises(ShadowError, match=message):
        read_curl(command)


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("/a?page_token=abcd&api_key=s3cr3t&key=name", "/a?page_token=abcd&api_key={{env.API_KEY}}&key=name"),
        (
            '{"max_tokens": "4096", "clientSecret": "a\\"bc"}',
            '{"max_tokens": "4096", "clientSecret": "{{env.CLIENT_SECRET}}"}',
        ),
        ("user%5Bpassword%5D=abcd&x=1", "user%5Bpassword%5D={{env.PASSWORD}}&x=1"),
        ("--token=aaaa --token=bbbb", "--token={{env.TOKEN_2}} --token={{env.TOKEN_3}}"),
        ("postgres://me:abcd@db/x", "postgres://me:{{env.PASSWORD}}@db/x"),
        ("say declared-value {{x}}", "say {{env.MINE}} {{lbrace}}x}}"),
    ],
)
def test_secrets_become_placeholders(text, written):
    redactor = Redactor(["MINE"], {"MINE": "declared-value", "TOKEN": "another"})
    assert redactor.finished(redactor.text(text, "here")) == written


def test_each_url_of_a_curl_command_has_its_own_login():
    first, plain, again = (request.headers for request in read_curl("curl http://a:b@h/1 h/2 http://a:b@h/3"))
    assert (first, plain) == ([("Authorization", "Basic YTpi")], [])
    assert again == first and again is not first


def from_har(folder, *entries):
    """Each entry is a request's own keys, and `at`."""
    written = [
        {"startedDateTime": each.pop("at", None), "request": {"method": "POST", "url": "http://h/", **each}}
        for each in entries
    ]
    (folder / "a.har").write_text(json.dumps({"log": {"entries": written}}))
    return read_har(str(folder / "a.har"), None)


def test_har_entries_are_taken_in_the_order_of_their_start(tmp_path):
    times = {"b": "2020-01-01T10:00:00.000Z", "a": "2020-01-01T11:00:00.000+02:00", "c": "2020-01-01T10:00:00Z"}
    requests, _ = from_har(tmp_path, *({"url": f"http://h/{name}", "at": at} for name, at in times.items()))
    assert [request.path for request in requests] == ["/a", "/b", "/c"]


def test_har_headers_become_those_of_one_http_1_request(tmp_path):
    pairs = [("cookie", "a=1"), ("Connection", "Upgrade, X-Hop"), ("Upgrade", "h2c"), ("x-hop", "1"), ("cookie", "b=2")]
    (request,), _ = from_har(tmp_path, {"headers": [{"name": name, "value": value} for name, value in pairs]})
    assert request.headers == [("cookie", "a=1; b=2")]


def test_content_that_a_har_file_leaves_out_is_named(tmp_path):
    upload = {"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a.png"}]}
    form = {"params": [{"name": "a"}, {"name": "b", "value": None}]}
    entries = [{"url": "http://h/big?k=v", "bodySize": 9}, {"url": "http://h/up", "postData": upload}]
    requests, (note,) = from_har(tmp_path, *entries, {"bodySize": -1}, {"bodySize": 5, "postData": form})
    assert re.findall(r"POST [/\w?=]+", note) == ["POST /big", "POST /up"]
    assert requests[-1].body == "a=&b="


def test_a_har_file(started):
    def entry(url, method="GET", headers=(), **more):
        pairs = [{"name": name, "value": value} for name, value in headers]
        return {"request": {"method": method, "url": url, "headers": pairs, **more}}

    session = [(":authority", "app"), ("cookie", "sid=0123456789abcdef; dark=1"), ("content-length", "3")]
    form = {"mimeType": FORM[1], "params": [{"name": "password", "value": "opensesame"}]}
    entries = [
        entry("https://app/check/0123456789abcdef"),
        entry("https://app/login", "POST", session, postData=form),
        entry("https://app/login", "POST", session, postData=form),
        entry("https://cdn/font.woff"),
        entry("data:image/png;base64,AA"),
    ]
    started.write("a.har", b"\xef\xbb\xbf" + json.dumps({"log": {"entries": entries}}).encode())
    started.write("oracle/oracle.yaml", {"services": {"web": {"args": []}}})
    started.shadow("add", "--har", "a.har").exits(0, "Added 2 cells", "not those to cdn (1)", "Passed over 1")
    assert {cell_id: cell["http"] for cell_id, cell in cells(started).items()} == {
        "http|get-check": {"path": "/check/{{env.COOKIE_SID}}"},
        "http|post-login": {
            "method": "POST",
            "path": "/login",
            "headers": [["cookie", "sid={{env.COOKIE_SID}}; dark=1"], list(FORM)],
            "body": "password={{env.PASSWORD}}",
        },
    }
    started.shadow("add", "--har", "a.har", "--host", "cdn").exits(0, "http|get-font-woff")
    started.write("a.har", {"log": {"entries": [{"request": {"url": 1}}]}})
    started.shadow("add", "--har", "a.har").exits(3, "log.entries[0]")
