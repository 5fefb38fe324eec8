"""Mistakes in the data that make both sides do the same, for a reason that is not the product's."""

import base64

import pytest

from servers import server, service

ONE_COMMAND = {name: {"command": ["sh"], "env": {"RELEASE": name, "COLOR": "0"}} for name in ("old", "new")}


def test_a_cell_that_replaces_what_tells_two_binaries_apart_cannot_pass(project):
    project.write("oracle/oracle.yaml", {"binaries": ONE_COMMAND})
    project.cells(*({"id": n, "exec": {"args": ["-c", "echo $COLOR"], "env": {n: "x"}}} for n in ("RELEASE", "COLOR")))
    project.replay("old", "new").exits(1, "replaces RELEASE, which is what tells new from old")
    assert project.verdicts() == {"RELEASE": "INCOMPLETE", "COLOR": "PASS"}
    project.replay("old", "old").exits(1)


@pytest.mark.parametrize("line", ["echo b >{{data}}/in/a", "rm {{data}}/in/a", "cd {{data}}/in && touch new"])
def test_a_run_that_changes_its_own_fixture_is_refused_and_stores_nothing(project, line):
    project.write("oracle/in/a", "a\n")
    project.cells({"id": "c", "exec": {"run": "{{bin}}; " + line}})
    project.shadow("record", "--bin", "true", "--out", "out").exits(3, "oracle/in/", "changed while the cells ran")
    assert not (project.path / "out").exists()


@pytest.mark.parametrize(
    "block",
    [{"args": ["{{data}}/gone"]}, {"args": ["--file={{root}}/gone"]}, {"run": "{{bin}} {{data}}/gone|sort"}],
)
def test_a_complaint_about_a_mistyped_fixture_is_no_behaviour(project, block):
    project.cells({"id": "c", "exec": block})
    project.replay("cat", "cat").exits(2, "/gone, which does not exist")


def test_a_missing_file_is_behaviour_when_it_is_expected_or_the_cells_own(project):
    project.write("oracle/here", "")
    project.write("temporary/.keep", "")
    project.cells(
        {"id": "said", "exec": {"args": ["{{data}}/gone"]}, "expect": {"status": 1}},
        {"id": "own", "exec": {"args": ["{{root}}/oracle/here", "{{work}}/gone"]}},
    )
    project.replay("cat", "cat", env={"TMPDIR": str(project.path / "temporary")}).exits(0)


def test_a_module_path_counts_from_the_data_directory_and_must_lead_somewhere(project):
    project.write("oracle/lib/tool.py", "print('ours')")
    paths = {"right": "gone:lib", "wrong": "{{root}}/lib"}
    binaries = {name: {"command": ["python3", "-B"], "env": {"PYTHONPATH": path}} for name, path in paths.items()}
    project.write("oracle/oracle.yaml", {"binaries": binaries})
    project.cells({"id": "c", "exec": {"args": ["-m", "tool"]}, "expect": {"body_contains": "ours"}})
    project.replay("right", "right").exits(0)
    project.replay("wrong", "wrong").exits(3, "oracle.yaml:", "nothing in its PYTHONPATH exists")


def test_what_a_python_service_prints_without_flushing_is_seen(project):
    service(project, effects={"logs": {"stream": "output"}})
    project.cells({"id": "c", "http": {}})
    project.replay(*(server(project, name, f'print("{name}"); reply()') for name in ("old", "new"))).exits(2)
    assert project.classes() == {"c": ["effects.logs"]}


def test_a_probe_that_saw_nothing_in_any_cell_is_reported(project):
    probes = {name: {"file": f"{name}.log", "as": "appended"} for name in ("held", "app")}
    service(project, effects=probes)
    project.cells({"id": "logs", "http": {"path": "/log"}}, {"id": "quiet", "http": {}})
    answer = 'print(path, file=held); log("") if path == "/log" else open("app.log", "a"); reply()'
    app = server(project, answer=answer, boot='held = open("held.log", "a")')
    for run in (project.shadow("record", "--bin", app), project.shadow("replay", "--candidate", app)):
        assert '"app"' not in run.exits(0, 'The probe "held" saw nothing in any cell').text
    assert "saw nothing" not in project.replay(app, app, "--cell", "quiet").exits(0).text


def test_a_probe_whose_pipeline_hides_a_missing_command_cannot_be_read(project):
    service(project, effects={"rows": {"run": "no-such-command | sort"}})
    project.cells({"id": "c", "http": {}})
    project.replay(server(project), server(project)).exits(2, 'the probe "rows" cannot read', "could not start")


OWN_BOOT_DRIVER = """
    from shadow_oracle.driver import Capture, Record

    SERVICE = "manual"
    SCHEMA = Record({})

    def run(block, context):
        status = context.service.boot()
        return Capture(status, effects={"stderr": context.service.streams()[1]})
"""


@pytest.mark.parametrize("driver", ["boot", "own"])
@pytest.mark.parametrize(
    ("boot", "code"), [("sys.exit('no licence')", 2), ("sys.exit('bad') if sys.argv[2:] else 0", 0)]
)
def test_a_refusal_must_be_the_mutations_doing(project, driver, boot, code):
    service(project)
    project.write("oracle/drivers/own.py", OWN_BOOT_DRIVER)
    project.cells({"id": "c", driver: {}, "mutation": [{"args": ["--bad"]}], "expect": {"status": 1}})
    app = server(project, boot=boot)
    project.replay(app, app).exits(code, *["its mutation had no effect", "no licence"] * bool(code))


def test_a_refused_set_up_request_or_upgrade_is_reported_unless_it_is_expected(project):
    service(project)
    project.cells(
        {"id": "pre", "http": {"pre": [{"path": "/a"}]}},
        {"id": "said-pre", "http": {"pre": [{"path": "/a", "expect": {"status": 500}}]}},
        {"id": "ws", "ws": {"script": [{"send_text": "hi"}, "close"]}},
        {"id": "said-ws", "ws": {"script": [{"send_text": "hi"}]}, "expect": {"status": 500}},
    )
    app = server(project, answer='reply("no", "500 Internal Server Error")')
    for run in (project.shadow("record", "--bin", app), project.shadow("replay", "--candidate", app)):
        run.exits(0, "In pre: a `pre` request was answered 500", "In ws: the upgrade was refused with 500")
        assert "In said" not in run.text and ", said-pre:" not in run.text and "said-ws" not in run.text


@pytest.mark.parametrize(("printed", "code"), [("$1", 0), ("$2", 2), ("$3", 2), ("$4", 2), ("'<PORT:a>'", 2)])
def test_one_port_does_not_pass_for_another(project, printed, code):
    project.cells({"id": "c", "exec": {"args": ["{{port.a}}", "{{port.b}}", "{{port}}", "{{mock.port}}"]}})
    project.gate("echo localhost:$1", f"echo localhost:{printed}").exits(code)


def test_a_secret_does_not_pass_for_its_encoding(project):
    secret = "correct-horse"
    project.write("oracle/oracle.yaml", {"secrets": ["TOKEN"]})
    project.cells({"id": "c", "exec": {}})
    encoded = base64.b64encode(secret.encode()).decode()
    run = project.gate(f"echo {encoded}", "echo $TOKEN", env={"TOKEN": secret}).exits(2, "<SECRET:TOKEN:base64>")
    assert encoded not in run.text


def test_a_series_may_not_exist_yet_but_a_filter_must_match_in_some_cell(project):
    answer = """
        state.update(used=1) if path == "/use" else None
        reply("up 1\\n" + 'app_uses{by="a"} 1\\n' * len(state))
    """
    app = server(project, answer=answer)
    project.cells({"id": "uses", "http": {"path": "/use"}}, {"id": "idle", "http": {}})
    service(project, effects={"metrics": {"get": "/", "as": "prometheus", "only": "^app_"}})
    assert "saw nothing" not in project.replay(app, app).exits(0).text
    project.replay(app, app, "--cell", "idle").exits(0, 'The probe "metrics" saw nothing')
    service(project, effects={"metrics": {"get": "/", "as": "prometheus", "only": "^ap_"}})
    project.replay(app, app).exits(1, "leave the probe metrics nothing to compare in any cell")


def test_two_virtual_environments_are_two_binaries(project):
    for name, version in (("old", "1.0"), ("new", "2.0")):
        project.write(f"{name}/pyvenv.cfg", "")
        project.write(f"{name}/lib/python3/site-packages/tool-{version}.dist-info/METADATA", "")
        project.program(f"{name}/bin/python", "echo")
    binaries = {name: {"command": [f"../{name}/bin/python"]} for name in ("old", "new")}
    project.write("oracle/oracle.yaml", {"binaries": binaries})
    project.cells({"id": "c", "exec": {}})
    project.shadow("record", "--bin", "old", "--out", "g").exits(0)
    project.shadow("record", "--bin", "new", "--out", "g", "--update").exits(3, "needs the same binary")


MISTYPED = {"metrics": {"get": "/", "as": "prometheus", "only": "^ap_"}}


def test_an_updated_golden_does_not_excuse_a_filter_that_matches_nothing(project):
    app = server(project, answer='reply("app_up 1\\n")')
    service(project, effects=MISTYPED)
    project.cells({"id": "first", "http": {}})
    project.shadow("record", "--bin", app).exits(0)
    project.cells({"id": "first", "http": {}}, {"id": "second", "http": {}})
    project.shadow("record", "--bin", app, "--update").exits(0)
    project.shadow("replay", "--candidate", app).exits(1, "leave the probe metrics nothing to compare")


def test_a_namesake_in_another_service_does_not_excuse_a_filter_that_matches_nothing(project):
    answer = """
        state.update(used=1) if path == "/use" else None
        reply("app_uses %d\\n" % len(state))
    """
    app = server(project, answer=answer)
    probes = {"right": {"metrics": {"get": "/", "as": "prometheus"}}, "wrong": MISTYPED}
    services = {name: {"args": ["{{port}}"], "effects": effects} for name, effects in probes.items()}
    project.write("oracle/oracle.yaml", {"services": services})
    project.cells(*({"id": name, "service": name, "http": {"path": "/use"}} for name in services))
    project.replay(app, app).exits(1, "leave the probe metrics nothing to compare")


def test_a_series_that_only_the_golden_has_is_a_difference_and_no_idle_filter(project):
    old = server(project, "old", 'state.update(n=1) if path == "/use" else None; reply("app_n %d\\n" % len(state))')
    new = server(project, "new", 'reply("other 1\\n")')
    service(project, effects={"metrics": {"get": "/", "as": "prometheus", "only": "^app_"}})
    project.cells({"id": "c", "http": {"path": "/use"}})
    assert "saw nothing" not in project.replay(old, new).exits(2).text
    assert "effects.metrics" in project.classes()["c"]
