"""What `learn` and its masks must not do: hide a candidate's noise, pass a constant id, or write to a live server."""

import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from shadow_oracle.builds.binaries import resolve_binary
from shadow_oracle.config.product import load_product
from shadow_oracle.learn import learning

RANDOM_ID = "rules: [{id: id, match: '[0-9a-f-]{36}', intern: true, retain: randomness}]"


@pytest.fixture
def learned(project, monkeypatch):
    monkeypatch.setattr(learning, "_SPREAD_SECONDS", 0)
    monkeypatch.setattr(learning, "_CHEAP_SECONDS", 0)

    def learn(*binaries, only=None, **options):
        product = load_product(str(project.data), None)
        cells = [cell for cell in product.cells if only in (None, cell.id)]
        return product, learning.learn(
            product, [resolve_binary(product.settings, str(each)) for each in binaries], cells, jobs=1, **options
        )

    return learn


@pytest.fixture
def server():
    """Its URL, and the paths that were written to."""
    writes = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.command == "POST" or self.headers["Content-Length"]:
                writes.append(self.path)
                self.rfile.read(int(self.headers["Content-Length"] or 0))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(str(uuid.uuid4()).encode())

        do_POST = do_GET

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", writes
        running.shutdown()


def test_noise_that_only_the_candidate_has_is_a_finding_and_gets_no_rule(project, learned):
    project.cells({"id": "c", "exec": {}})
    project.program("old", 'echo "pid $$, total 1234"')
    # Not the process id again: on a quiet machine that rises in even steps, and is taken for a count of the runs.
    project.program("new", 'echo "pid $$, total $((1000 + $(od -An -N2 -tu2 /dev/urandom) % 900))"')
    _, lesson = learned(project.path / "old", project.path / "new")
    assert "where the golden does not" in lesson.findings["c"] and lesson.exit_code == 2
    assert [one.rule.id.split("-")[1] for one in lesson.found["c"]] == ["pid"]


def test_two_lessons_that_began_from_one_file_both_land(project, learned):
    project.cells(*({"id": name, "exec": {"args": [name]}} for name in ("ant", "bee")))
    project.program("tool", 'echo "$1 $$"')
    for product, lesson in [learned(project.path / "tool", only=name) for name in ("ant", "bee")]:
        written = learning.write(product, lesson)
    assert [len(written.rules.of(cell)) for cell in written.cells] == [1, 1]


def test_an_id_that_became_a_constant_fails(project):
    project.cells({"id": "c", "exec": {}})
    project.write("oracle/rules.yaml", RANDOM_ID)
    old = project.program("old", "printf '3f2b8c1e-9d47-4a65-b1f0-7c5e%08x\\n' $$")
    project.replay(old, project.program("new", "echo 3f2b8c1e-9d47-4a65-b1f0-7c5e2a9d8e34")).exits(2, "<ID:constant>")


def test_a_running_server_is_written_to_only_when_that_is_allowed(project, server):
    url, writes = server
    requests = {"read": {}, "post": {"method": "POST"}, "json": {"json": {"a": 1}}}
    project.cells(*({"id": name, "http": {"path": f"/{name}", **more}} for name, more in requests.items()))
    project.shadow("learn", "--bin", url, "--runs", 2).exits(1, "--repeat-writes", "2 cells were not able to run")
    assert writes == []
    project.shadow("learn", "--bin", url, "--runs", 2, "--repeat-writes", "--cell", "post").exits(0)
    assert set(writes) == {"/post"}


def test_the_output_says_that_a_running_servers_ids_were_not_drawn_twice(project, server):
    project.cells({"id": "c", "http": {"path": "/"}})
    project.write("oracle/rules.yaml", RANDOM_ID)
    project.shadow("record", "--bin", server[0]).exits(0, "an id that has become a constant would pass")


def test_expect_binds_only_the_golden_so_a_candidates_new_noise_is_learned(project, learned):
    project.cells({"id": "c", "exec": {}, "expect": {"status": 1}})
    old, new = project.path / project.program("old", "exit 1"), project.path / project.program("new", 'echo "pid $$"')
    _, lesson = learned(old, new)
    assert lesson.exit_code == 0 and [one.rule.id.split("-")[1] for one in lesson.found["c"]] == ["pid"]
    assert learned(new, old)[1].broken == {"c": "expected status 1, got 0"}


def test_a_change_between_two_masked_forms_is_shown_by_the_rules_samples(project):
    project.cells({"id": "c", "exec": {}})
    forms = {"zoned": "12:00+00:00", "zulu": "12:00Z"}
    rules = [{"id": name, "match": re.escape(form), "mask": "<TS>", "samples": [form]} for name, form in forms.items()]
    project.write("oracle/rules.yaml", {"rules": rules})
    project.gate("echo 12:00+00:00", "echo 12:00Z").exits(2, 'from one like "12:00+00:00" to one like "12:00Z"')
