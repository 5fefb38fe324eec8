"""The `database` probe, helper services, and cells in which the golden writes and the candidate reads."""

import json
import sys

import pytest

from servers import capture, server, service

BOOT = """
    import sqlite3
    db = sqlite3.connect("app.db", isolation_level=None, check_same_thread=False)
    db.executescript('''
        PRAGMA journal_mode = WAL;
        CREATE TABLE users(id INTEGER PRIMARY KEY, role); INSERT INTO users VALUES (1, 'user'), (2, 'user');
        CREATE TABLE log(line); INSERT INTO log VALUES ('again'); %s
    ''')
"""
ROWS = {"rows": {"database": "sqlite:///app.db"}}


def app(project, name, statements, migration=""):
    return server(project, name, f"db.executescript({statements!r}); reply()", BOOT % migration)


def test_rows_added_changed_and_deleted(project):
    service(project, effects=ROWS)
    project.cells({"id": "a", "http": {}})
    work = (
        "UPDATE users SET role = 'admin' WHERE id = 2; DELETE FROM users WHERE id = 1; INSERT INTO log VALUES ('again')"
    )
    effects = capture(project, app(project, "app", work))["effects"]
    assert effects["files"] == {}
    assert effects["rows"]["$read:database"]["json"] == {
        "log": {"added": [{"line": "again"}]},
        "users": {
            "changed": [{"from": {"id": 2, "role": "user"}, "to": {"id": 2, "role": "admin"}}],
            "deleted": [{"id": 1, "role": "user"}],
        },
    }


def test_a_stray_update_and_a_change_of_schema_fail_and_are_located(project):
    service(project, effects=ROWS, shared=True)
    project.cells({"id": "a", "http": {}}, {"id": "b", "http": {}})
    old = app(project, "old", "")
    project.replay(old, app(project, "same", "UPDATE users SET role = role")).exits(0)
    stray = app(project, "stray", "UPDATE users SET role = 'admin' WHERE id = 2")
    project.replay(old, stray).exits(2, "users changed row id=2 role", '"user"  ->  "admin"')
    assert project.verdicts() == {"a": "FAIL", "b": "PASS"}
    project.replay(old, app(project, "indexed", "", "CREATE INDEX roles ON users(role)")).exits(2, "schema index roles")


def test_rows_from_the_boot_are_warned_of_until_a_boot_cell_compares_them(project):
    service(project, effects=ROWS)
    project.cells({"id": "a", "http": {}})
    old, emptied = app(project, "old", ""), app(project, "emptied", "", "DELETE FROM users; DELETE FROM log")
    project.replay(old, emptied).exits(0, 'The probe "rows" did not compare the rows that were there')
    project.cells({"id": "a", "http": {}}, {"id": "boot", "boot": {}})
    assert "did not compare" not in project.replay(old, emptied).exits(2, "users added row id=1").text


def test_what_only_the_golden_writes_at_shutdown_is_warned_of_until_it_is_compared(project):
    def stopping(name, work):
        handler = f"\n    signal.signal(signal.SIGTERM, lambda *_: ({work}, os.remove('app.pid'), os._exit(0)))"
        return server(project, name, boot=BOOT % "" + "    log('1', 'app.pid')" + handler)

    project.cells({"id": "a", "http": {}})
    old = stopping("old", "db.execute('DELETE FROM users'), log('saved', 'state-2024.txt')")
    new = stopping("new", "db.close()")
    service(project, effects=ROWS, ignore_files=["__pycache__"])
    project.replay(old, new).exits(0)
    assert [each.partition(";")[0] for each in project.report()["warnings"] if "shut down" in each] == [
        'In a, in the golden only: the probe "rows" did not compare what the service wrote as it shut down',
        "In a, in the golden only: the service changed state-*.txt as it shut down, and that was not compared",
    ]
    service(project, effects={"rows": {**ROWS["rows"], "after_stop": True}})
    assert "shut down" not in project.replay(old, new).exits(2, "users deleted row id=1").text


def test_a_rowid_that_the_service_chose_is_warned_of(project):
    service(project, effects=ROWS)
    project.cells({"id": "a", "http": {}})
    old = app(project, "old", "INSERT INTO log VALUES ('x'); INSERT INTO users VALUES (9, 'x')")
    new = app(project, "new", "INSERT INTO log(rowid, line) VALUES (9, 'x'); INSERT INTO users VALUES (9, 'x')")
    project.replay(old, new).exits(0)
    [warning] = [each for each in project.report()["warnings"] if "rowid" in each]
    assert warning.startswith('In a: the table "log" got rowids that do not follow from its rows')


def test_a_database_that_cannot_be_read_is_never_a_pass(project):
    project.cells({"id": "a", "http": {}})
    plain = server(project)
    service(project, effects=ROWS)
    project.replay(plain, plain).exits(2, 'the probe "rows" cannot read its database: it does not exist')
    service(project, effects={"rows": {"database": "postgresql://me:hunter2@127.0.0.1:{{port.nobody}}/db"}})
    assert "hunter2" not in project.replay(plain, plain).exits(2, "cannot read its database").text
    project.replay(plain, plain, prelude="import sys; sys.modules['psycopg'] = None").exits(1, "[postgres]")


COUNTER = 'state["n"] = state.get("n", 0) + 1; reply(str(state["n"]))'
RELAY = """
    with socket.create_connection(("127.0.0.1", int(sys.argv[2]))) as helper:
        helper.sendall(b"GET / HTTP/1.1\\r\\n\\r\\n")
        reply(helper.makefile("rb").read().split()[-1])
"""


def with_counter(project, boot="", **helper):
    server(project, "counter", COUNTER, boot)
    services = {
        "web": {"with": ["counter"], "args": ["{{port}}", "{{port.counter}}"]},
        "counter": {"run": "exec {{root}}/counter {{port}}", **helper},
    }
    project.write("oracle/oracle.yaml", {"services": services})
    return server(project, "relay", RELAY)


def test_a_helper_is_new_for_each_cell_and_outlives_a_restart(project):
    relay = with_counter(project, boot='os.mkdir("store"); log("booted", "store/log")')
    project.cells({"id": "a", "http": {"pre": [{}, {"restart": True}]}}, {"id": "b", "http": {}})
    project.shadow("record", "--bin", relay, "--out", "out").exits(0, 'the helper "counter" made the folder store')
    cells = [json.loads(data) for data in project.tree("out/cells").values()]
    assert [(cell["body"], cell["effects"]["files"]) for cell in cells] == [("2", {}), ("1", {})]
    with_counter(project, env={"OTHER": "1"})
    project.replay("out", relay).exits(3, "service")


def test_a_helper_that_cannot_boot_breaks_the_cell(project):
    relay = with_counter(project, boot='sys.exit("no disk")')
    project.cells({"id": "a", "http": {}})
    project.replay(relay, relay).exits(2, 'the service "counter" exited 1 before it was ready', "no disk")


@pytest.mark.parametrize(
    ("services", "message"),
    [
        ({"a": {"with": ["bd"]}, "db": {}}, 'there is no service "bd"'),
        ({"a": {"with": ["b"]}, "b": {"with": "a"}}, "wait for each other: a, b, a"),
        ({"a": {"with": ["b"]}, "b": {"effects": ROWS}}, 'move its `effects` to "a"'),
        ({"a": {"effects": {"rows": {"database": "app.db"}}}}, "sqlite:///FILE"),
    ],
)
def test_a_mistake_in_a_service_is_located(project, services, message):
    project.write("oracle/oracle.yaml", {"services": services})
    project.shadow("cells").exits(3, "oracle.yaml:", message)


def versioned(project, name, version):
    boot = f"""
        if os.path.exists("data") and open("data").read() != "{version}\\n":
            sys.exit("cannot open the data")
        open("data", "w").write("{version}\\n")
    """
    project.write("oracle/oracle.yaml", {"services": {"default": {"args": ["{{port}}"], "ignore_files": ["data"]}}})
    return server(project, name, boot=boot)


def test_an_upgrade_fails_a_release_that_cannot_open_the_old_data(project):
    project.cells(*({"id": str(how), "http": {"pre": [{"restart": how}]}} for how in (True, "upgrade")))
    old, same, new = (versioned(project, *each) for each in (("old", 1), ("same", 1), ("new", 2)))
    project.replay(old, same).exits(0)
    project.replay(old, new).exits(2, "cannot open the data")
    assert project.verdicts() == {"True": "PASS", "upgrade": "FAIL"}


def test_the_golden_runs_with_its_own_environment_on_both_sides(project):
    project.write("tool.py", "import os; print(os.environ['VERSION'], os.environ.get('ONLY_NEW'))")
    command = [sys.executable, "-S", "{{root}}/tool.py"]
    environments = {"old": {"VERSION": "1"}, "new": {"VERSION": "2", "ONLY_NEW": "x"}}
    project.write(
        "oracle/oracle.yaml", {"binaries": {k: {"command": command, "env": v} for k, v in environments.items()}}
    )
    project.cells(
        {"id": "both", "exec": {"run": "{{golden}}; {{bin}} > /dev/null; echo {{golden}}"}},
        {"id": "golden alone", "exec": {"run": "{{golden}}"}},
    )
    project.replay("old", "new").exits(1)
    assert project.verdicts() == {"both": "PASS", "golden alone": "INCOMPLETE"}


def test_without_the_goldens_binary_such_a_cell_is_incomplete(project):
    project.cells({"id": "a", "exec": {"run": "{{golden}} | {{bin}} read"}})
    tool = 'if [ "$1" ]; then grep -c %s; else echo %s; fi'
    old, new = project.program("old", tool % ("v1", "v1")), project.program("new", tool % ("v2", "v2"))
    project.shadow("record", "--bin", old).exits(0)
    project.shadow("replay", "--candidate", new).exits(2)
    project.shadow("record", "--bin", new, "--out", "alone").exits(0)
    project.shadow("diff", "--golden", "oracle/golden/old", "--candidate", "alone").exits(1, "golden's binary")
    project.program("old", "echo rebuilt")
    project.shadow("replay", "--candidate", new).exits(1, "golden's binary")


def test_a_variable_named_golden_keeps_its_meaning(project):
    project.cells({"id": "a", "vars": {"golden": "egg"}, "exec": {"args": ["{{golden}}"]}})
    assert capture(project, "/bin/echo")["body"] == "egg\n"
