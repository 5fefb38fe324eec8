import json

import pytest
import yaml

from shadow_oracle.config.product import load_product
from shadow_oracle.importers.busbar.directory import import_directory
from shadow_oracle.model.errors import ShadowError

GATEWAY = """
import http.server, json, os, socketserver, sys, yaml

price = yaml.safe_load(open(os.environ["BUSBAR_CONFIG"]))["price"] if "BUSBAR_CONFIG" in os.environ else None
if "--version" in sys.argv:
    sys.exit(print("gateway"))
if price < 0:
    sys.exit("a price cannot be negative")
if "--validate" in sys.argv:
    sys.exit(print("valid"))


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.send_response_only(200)
        self.end_headers()
        seen = {"path": self.path, "as": self.headers["Authorization"], "sent": sent, "price": price * FACTOR}
        self.wfile.write(json.dumps({"token": "minted", "id": "k1", **seen}).encode())

    do_POST = do_GET


socketserver.TCPServer(("127.0.0.1", yaml.safe_load(open("config.yaml"))["port"]), Handler).serve_forever()
"""
SCRIPT = """
printf '{"status": %s, "body": "%s", "effects": {%s}}' "$1" "$("$BUSBAR_BIN" --version)" "$2" >"$RAW/captured.json"
"""


def http(name, **request):
    return {"id": name, "plane": "core", "driver": "http", "request": {"method": "GET", "path": "/", **request}}


def call(name, config, *args):
    return {"id": name, "driver": "exec", "exec": {"args": args, "mode": "cli", "config": config, "env": {}}}


def script(name, *args):
    return {"id": name, "driver": "script", "script": {"name": "s.sh", "args": args}}


def llm(ingress, outcome):
    dialects = {"ingress_dialect": ingress, "egress_dialect": "responses"}
    return {"id": f"llm|{ingress}|{outcome}", "plane": "llm", "outcome": outcome, **dialects}


def old_directory(project, *cells):
    project.write("old/cells.json", {"cells": cells})
    project.write("old/scripts/s.sh", SCRIPT)
    negative = {"id": "NEG", "op": [{"set": "price", "value": -1}], "expect": {"exit": 1}}
    overlay = {"id": "OVER", "op": [{"overlay": {}}]}
    project.write("old/fixtures/boot-mutations.json", {"mutations": [negative, overlay]})


def imported(project, *cells):
    old_directory(project, *cells)
    return import_directory(str(project.path / "old"), str(project.data), str(project.path))


def test_converted_cells_run_and_find_a_change(project):
    read_back = {"path": "/keys/{RESP:/id}", "listener": "data"}
    old_directory(
        project,
        http("http|buy", method="POST", path="/buy/{KEY_OK}", body='{"a":"{{x}}"}', post=[read_back]),
        call("cli|version", "none", "--version"),
        call("cli|validate", "baseline", "--validate"),
        call("boot|negative", "mutation:NEG", "--validate"),
        script("script|fine", "0", ""),
        script("script|unable", "-1", '"error": "no store"'),
        script("script|gave-up", "0", '"harness_error": "port busy"'),
        http("http|huge", body="@oversize:1MiB"),
    )
    project.write(
        "old/accepted-gaps.json", {"accepted": [{"cells": "unable", "owner": "me", "rationale": "No store."}]}
    )
    project.shadow("import-busbar", "old/cells.json").exits(0, "8 cells: 7 converted, 1 not converted", "http|huge")
    project.shadow("cells").exits(3, "fixtures/config.yaml")

    project.write("oracle/fixtures/config.yaml", "price: 5\nport: {{port}}\n")
    settings = yaml.safe_load((project.data / "oracle.yaml").read_text())
    del settings["services"]["default"]["setup"][0]["port"]
    project.write("oracle/oracle.yaml", settings)
    sides = [project.python_program(name, GATEWAY.replace("FACTOR", n)) for name, n in (("a", "1"), ("b", "2"))]
    project.replay(*sides, env={"ORACLE_ADMIN_TOKEN": "admin-secret"}).exits(2, "port busy")
    assert project.verdicts() == {
        "http|buy": "FAIL",
        **dict.fromkeys(("cli|version", "cli|validate", "boot|negative", "script|fine"), "PASS"),
        "script|unable": "GAP",
        "script|gave-up": "FAIL",
        "http|huge": "INCOMPLETE",
    }
    run = project.shadow("capture", "--bin", sides[0], "http|buy", env={"ORACLE_ADMIN_TOKEN": "admin-secret"}).exits(0)
    capture = json.loads(run.out)
    answer = json.loads(capture["body"])
    assert (answer["path"], answer["as"], answer["sent"]) == ("/buy/k1", "Bearer minted", '{"a":"{{x}}"}')
    assert "/keys/k1" in capture["effects"]["readback"][0]["body"]


def test_every_other_driver_loads_and_no_id_is_lost(project):
    session = {"dialect": "echo", "path": "/echo", "auth": "none", "script": [{"send_text": "hi"}]}
    cells = [
        *(llm("openai", outcome) for outcome in ("ok_stream", "upstream_down", "malformed", "over_budget_total")),
        http("many") | {"driver": "concurrent", "concurrent": {"n": 3}, "mock_control": {"cut": True}},
        {"id": "session", "driver": "ws", "ws": session},
        http("hooked", auth="admin", listener="admin") | {"config_variant": "hooks", "compare": ["status"]},
        {"id": "mcp|list", "plane": "mcp", "method": "tools/list"},
    ]
    result = imported(project, *cells)
    assert not result.not_converted and sorted(result.remarks.values()) == [["hooked"], ["mcp|list"]]
    for name in ("config", "config-hooks"):
        project.write(f"oracle/fixtures/{name}.yaml", "{}")
    loaded = {cell.id: cell.definition for cell in load_product(str(project.data), str(project.path)).cells}
    assert list(loaded) == [cell["id"] for cell in cells]
    dialect = {"name": "openai-chat", "model": "m-openai-responses", "stream": True}
    assert loaded["llm|openai|ok_stream"]["http"]["dialect"] == dialect


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        (llm("bedrock", "ok"), "SigV4"),
        (llm("openai", "ok_citation"), "built into busbar-oracle"),
        (call("a", "mutation:OVER"), "no mutation here for `overlay`"),
        (call("a", "migrated:old.yaml"), "runs the binary twice"),
        (http("a", body="{TARBALL_B64:hook}"), "no placeholder here"),
        (http("a", chunked=True), "`request.chunked` is not known"),
        (http("a") | {"mock_control": {"citation": True}}, "citation"),
        ({"id": "a", "driver": "capture"}, "no driver here"),
        ({"id": "a", "driver": "http", "request": 3}, "does not have the keys"),
    ],
)
def test_what_cannot_be_carried_over_is_listed_and_stays_owed(project, cell, reason):
    ((why, ids),) = imported(project, cell).not_converted.items()
    assert reason in why and ids == [cell["id"]]
    assert [each.id for each in load_product(str(project.data), str(project.path)).cells] == ids


def test_no_file_is_replaced(project):
    project.write("oracle/oracle.yml", "env: {}")
    with pytest.raises(ShadowError, match="would replace a file"):
        imported(project, http("a"))
    assert list(project.tree("oracle")) == ["oracle.yml"]
