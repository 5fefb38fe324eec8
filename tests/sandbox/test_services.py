"""A service's life: boot, readiness, sharing, and its end."""

import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import shadow_oracle
from servers import capture, is_running, ledger, recorded, server, service
from shadow_oracle.sandbox.ports import Lease
from shadow_oracle.sandbox.services import readiness
from support import SHADOW, environment

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux says which processes a service has")
COUNTING = 'state["n"] = state.get("n", 0) + 1; reply(str(state["n"]))'


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def noting_pids(project):
    """A server's line that notes its process id, and a function that gives all so noted."""
    path = project.path / "pids"
    return (
        f"log(str(os.getpid()), {str(path)!r})",
        lambda: [*map(int, path.read_text().split())] if path.exists() else [],
    )


def test_each_cell_gets_a_fresh_boot_unless_the_service_is_shared(project):
    app = server(project, answer=COUNTING)
    project.cells(*({"id": name, "http": {}} for name in "abc"))
    for shared, bodies in ((False, ["1", "1", "1"]), (True, ["1", "2", "3"])):
        service(project, shared=shared)
        project.shadow("record", "--bin", app, "--out", "out", "--force", "--jobs", 3).exits(0)
        assert [cell["body"] for cell in recorded(project, "out").values()] == bodies
    assert capture(project, app, "c")["body"] == "3"


@pytest.mark.parametrize("shared", [True, "stateless"])
def test_the_number_of_jobs_changes_no_byte(project, shared):
    app = server(project, answer='log(path); reply(headers["host"])', boot='log("at boot", "boot.txt")')
    service(project, shared=shared, effects={"logs": {"file": "app.log", "as": "appended"}})
    project.cells({"id": "c{{n}}", "matrix": {"n": list(range(60))}, "http": {"path": "/{{n}}"}})
    for jobs in (1, 3):
        project.shadow("record", "--bin", app, "--out", jobs, "--jobs", jobs).exits(0)
    assert (
        project.tree("1/cells") == project.tree("3/cells")
        and project.tree("1")["ledger.tsv"] == project.tree("3")["ledger.tsv"]
    )
    effects = recorded(project, "3")["c59"]["effects"]
    assert (effects["logs"], list(effects["files"])) == (["/59"], [] if shared is True else ["boot.txt"])


def test_what_a_stateless_service_writes_at_boot_is_compared_in_each_cell_that_does_not_ignore_it(project):
    service(project, shared="stateless")
    project.cells({"id": "a", "http": {}, "ignore_files": ["db"]}, {"id": "b", "http": {}}, {"id": "c", "http": {}})
    writes = server(project, "writes", boot='os.mkdir("db"); log("x", "db/boot")')
    project.replay(server(project), writes, "--jobs", 1).exits(2)
    assert project.classes() == {"b": ["effects.files"], "c": ["effects.files"]}


def test_a_shared_service_shows_each_cells_own_files(project):
    answer = 'path == "/wait" and time.sleep(0.1); path.startswith("/v") and open("row", "w").write(path); reply()'
    service(project, shared=True, files={"row": "/v0"})
    project.cells(
        *({"id": f"c{n}", "http": {"path": path}} for n, path in enumerate(["/wait", "/", "/v1", "/v2", "/"]))
    )
    project.shadow("record", "--bin", server(project, answer=answer), "--out", "out").exits(0)
    files = [cell["effects"]["files"] for cell in recorded(project, "out").values()]
    assert [changed["row"]["content"] if changed else None for changed in files] == [None, None, "/v1", "/v2", None]


def test_a_shared_services_cell_is_not_charged_with_files_that_it_staged_or_the_last_one_ignored(project):
    service(project, shared=True)
    project.cells(
        {"id": "ignores", "http": {"path": "/write"}, "ignore_files": ["row"]},
        {"id": "after", "http": {}},
        {"id": "stages", "http": {}, "files": {"given": "x"}},
    )
    app = server(project, answer='path == "/write" and open("row", "w").write("x"); reply()')
    project.shadow("record", "--bin", app, "--out", "out").exits(0)
    assert [cell["effects"]["files"] for cell in recorded(project, "out").values()] == [{}, {}, {}]


def test_each_kind_of_readiness_is_waited_for(project):
    boot = 'later(0.2, lambda: (state.update(up=1), print("warm", flush=True), log("up", "up.txt")))'
    app = server(project, answer='reply("", "200 OK" if state else "503 Service Unavailable")', boot=boot)
    kinds = {"get": "/health", "log": "^warm$", "file": "up.txt", "run": "test -e up.txt"}
    services = {kind: {"args": ["{{port}}"], "ready": {kind: value}} for kind, value in kinds.items()}
    project.write("oracle/oracle.yaml", {"services": services})
    project.cells(*({"id": kind, "service": kind, "http": {}, "expect": {"status": 200}} for kind in kinds))
    project.shadow("record", "--bin", app, "--out", "out").exits(0, "4 cells")


def test_a_service_that_dies_or_is_never_ready_fails_with_its_last_output(project):
    app = server(
        project,
        answer='path == "/answer" and reply(); print("going down", flush=True); os._exit(7)',
        boot="""
        if "exits" in sys.argv: sys.exit("bad config")
        if "hangs" in sys.argv: print("still warming", flush=True); time.sleep(600)
        """,
    )
    services = {name: {"args": ["{{port}}", name]} for name in ("exits", "hangs", "dies")}
    services["hangs"]["ready"] = {"timeout_secs": 1.5}
    services["untold"] = {"args": ["0"], "ready": {"timeout_secs": 0.2}}
    project.write("oracle/oracle.yaml", {"services": services})
    cells = [{"id": name, "service": name, "http": {}} for name in services]
    project.cells(*cells, {"id": "after", "service": "dies", "http": {"path": "/answer"}})
    project.shadow("record", "--bin", app, "--out", "out", "--jobs", 4).exits(2)
    rows = ledger(project)
    assert "exited 1 before it was ready; its last output: bad config" in rows["exits"]
    assert "not ready after 1.5 s: nothing listens on its port" in rows["hangs"]
    assert all(
        "exited 7 while it was in use" in rows[cell] and "going down" in rows[cell] for cell in ("dies", "after")
    )
    assert "it was never told one" in rows["untold"]
    assert not recorded(project, "out")


@pytest.mark.parametrize(("shared", "after"), [(True, "FAIL broken"), ("stateless", "PASS")])
def test_after_a_crash_only_a_stateless_service_boots_again(project, shared, after):
    service(project, shared=shared)
    project.cells({"id": "crash", "http": {"path": "/crash"}}, {"id": "after", "http": {}})
    app = server(project, answer='os._exit(1) if path == "/crash" else reply()')
    project.shadow("record", "--bin", app, "--out", "out", "--jobs", 1).exits(2)
    assert ledger(project)["after"].startswith(after)


@linux_only
def test_a_daemon_that_ignores_sigterm_serves_restarts_and_is_ended(project):
    note, pids = noting_pids(project)
    boot = f"""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for _ in range(2):
            os.fork() and os._exit(0)
            os.setsid()
        {note}
    """
    service(project, stop_secs=0.1)
    project.cells({"id": "a", "http": {"pre": [{}, {"restart": True}]}})
    assert capture(project, server(project, answer=COUNTING, boot=boot))["body"] == "1"
    assert len(pids()) == 2 and not any(map(is_running, pids()))


@pytest.mark.parametrize(("number", "cells"), [(signal.SIGINT, 1), (signal.SIGINT, 60), (signal.SIGKILL, 60)])
def test_no_process_outlives_an_interrupted_run(project, number, cells):
    if number == signal.SIGKILL and sys.platform != "linux":
        pytest.skip("only Linux tells a worker that its parent was killed")
    note, pids = noting_pids(project)
    boot = f"signal.signal(signal.SIGTERM, signal.SIG_IGN)\nif not os.fork(): {note}; time.sleep(600)"
    app = server(project, answer=f"{note}; time.sleep(600)", boot=boot)
    service(project, shared=True)
    project.cells({"id": "c{{n}}", "matrix": {"n": list(range(cells))}, "http": {}, "timeout_secs": 600})
    command = [*SHADOW, "record", "--bin", app, "--out", "out", "--jobs", "2"]
    with subprocess.Popen(command, cwd=project.path, env=environment()) as run:
        try:
            wait_until(lambda: len(pids()) == 2)
        finally:
            run.send_signal(number)
    if number == signal.SIGKILL:
        wait_until(lambda: not any(map(is_running, pids())))
    assert run.returncode != 0 and not any(map(is_running, pids()))


@linux_only
def test_another_process_on_the_port_is_never_taken_for_the_service(project):
    told, taken = project.path / "port", project.path / "taken"
    boot = f"""
        log(sys.argv[1], {str(told)!r})
        while not os.path.exists({str(taken)!r}): time.sleep(0.01)
    """
    app = server(project, boot=boot)
    service(project)
    project.cells({"id": "a", "http": {}})
    command = [*SHADOW, "record", "--bin", app, "--out", "out"]
    with subprocess.Popen(command, cwd=project.path, env=environment()), socket.socket() as squatter:
        squatter.bind(("127.0.0.1", int(wait_until(lambda: told.exists() and told.read_text()))))
        squatter.listen()
        squatter.settimeout(60)
        try:
            for _ in range(2):  # a second look means that the first did not count as ready
                with squatter.accept()[0] as looked:
                    assert looked.recv(100) == b""
        finally:
            taken.touch()
        wait_until((project.path / "out").exists)
    assert "Address already in use" in ledger(project)["a"]


def test_set_up_requests_give_variables_to_cells_and_probes(project):
    answer = """
        if path == "/login": reply({"token": "t0k"})
        else: reply(headers.get("x-token", ""), "200 OK" if path != "/gone" else "404 Not Found")
    """
    app = server(project, answer=answer)
    effects = {"who": {"get": "/", "headers": {"X-Token": "{{token}}"}}}
    service(project, setup=[{"path": "/login", "save": {"token": "/token"}}], effects=effects)
    project.cells({"id": "a", "http": {"headers": {"X-Token": "my {{token}}"}}})
    seen = capture(project, app)
    assert (seen["body"], seen["effects"]["who"]) == ("my t0k", "t0k")
    service(project, setup=[{"path": "/gone"}])
    project.cells({"id": "a", "http": {}})
    project.replay(app, app).exits(2, "set-up", "GET /gone answered 404")


def test_commands_and_a_products_own_driver_run_against_the_service(project):
    app = server(project, answer="log(path); reply(path)")
    service(project, effects={"logs": {"file": "app.log", "as": "appended"}})
    project.write(
        "oracle/drivers/own.py",
        r"""
        from shadow_oracle.driver import Capture
        SERVICE = True
        def run(block, context):
            connection = context.service.connect()
            connection.send(b"GET /own HTTP/1.1\r\n\r\n", context.deadline)
            return Capture(body=connection.receive(context.deadline)[-4:])
        """,
    )
    client = (
        "import socket; s = socket.create_connection(('127.0.0.1', {{port}})); s.send(b'GET /exec x\\n\\n'); s.recv(9)"
    )
    project.cells(
        {"id": "own", "own": {}}, {"id": "exec", "service": "default", "exec": {"run": f'python3 -S -c "{client}"'}}
    )
    project.shadow("record", "--bin", app, "--out", "out").exits(0)
    cells = recorded(project, "out")
    assert [cells[name]["effects"]["logs"] for name in ("own", "exec")] == [["/own"], ["/exec"]]
    assert cells["own"]["body"] == "/own"


def test_each_side_may_be_running_already_at_its_own_url(project):
    leases = {name: Lease() for name in ("old", "new", "down")}
    binaries = {
        name: {"command": [sys.executable], "env": {"AT": f"http://127.0.0.1:{lease.port}/api"}}
        for name, lease in leases.items()
    }
    project.write("oracle/oracle.yaml", {"binaries": binaries, "services": {"default": {"url": "{{env.AT}}"}}})
    project.cells({"id": "same", "http": {"path": "/same"}}, {"id": "differs", "http": {"path": "/name"}})
    running = []
    try:
        for name in ("old", "new"):
            app = server(project, name, f'reply("{name}" if path == "/api/name" else headers["host"])')
            running.append(subprocess.Popen([app, str(leases[name].port)], cwd=project.path, stdout=subprocess.PIPE))
            running[-1].stdout.readline()
        project.replay("old", "new").exits(2)
        assert project.classes() == {"differs": ["body"]}
        project.shadow("record", "--bin", "down", "--out", "out").exits(1, "unavailable-endpoint")
    finally:
        for process in running:
            process.kill()
            process.communicate()
        for lease in leases.values():
            lease.release()


def test_the_fixture_products_billing_change_shows_only_in_its_usage(project):
    project.with_fixture_product()
    project.replay("tally-1.0", "broken-billing", "--cell", "http|count").exits(2, "cents")
    assert project.classes() == {"http|count": ["effects.usage"]}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"effects": {"files": {"file": "a"}}}, '"files" cannot name a probe'),
        ({"effects": {"a": {"file": "a", "get": "/"}}}, "cannot both be"),
        ({"effects": {"a": {"file": "a", "only": "x"}}}, "does not apply to a value"),
        ({"effects": {"a": {"file": "a", "after_stop": True}}, "shared": True}, "needs a fresh boot"),
        ({"ready": {"log": "x", "status": 200}}, 'only beside "get"'),
        ({"url": "localhost:80"}, "write the url as"),
        ({"url": "http://127.0.0.1:1", "shared": False}, "cannot boot afresh"),
        ({"args": ["{{token}}"]}, "unknown placeholder"),
    ],
)
def test_a_bad_service_is_refused_at_load(project, keys, message):
    from shadow_oracle.config.settings import load_settings
    from shadow_oracle.model.errors import ShadowError

    project.write("oracle/oracle.yaml", {"services": {"default": keys}})
    with pytest.raises(ShadowError, match=r"oracle\.yaml:\d+: ") as refusal:
        load_settings(os.fspath(project.data), None)
    assert message in str(refusal.value)


def test_a_service_is_not_polled_while_it_is_busy_booting(project, monkeypatch):
    boot = """
        def warm_up(until=time.monotonic() + 0.3):
            while time.monotonic() < until:
                zlib.compress(bytes(1 << 20))
            state["warm"] = True
        threading.Thread(target=warm_up).start()
    """
    answer = """
        state["asked"] = state.get("asked", 0) + 1
        reply(str(state["asked"]), "200 OK" if "warm" in state else "503 Service Unavailable")
    """
    service(project, ready={"get": "/"})
    project.cells({"id": "c", "http": {}})
    monkeypatch.setattr(readiness, "_BOOTING_SECONDS", 4)
    monkeypatch.chdir(project.path)
    shadow_oracle.record(server(project, answer=answer, boot=boot), out="out")
    assert int(recorded(project, "out")["c"]["body"]) <= 10  # its threads may all sleep for a moment
