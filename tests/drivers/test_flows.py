"""`http` cells with `steps`, a cookie jar and redirects."""

import pytest

from servers import capture, server, service
from shadow_oracle.wire.cookies import CookieJar

SHOP = """
body = read_body().decode()
if path == "/login":
    reply("", "303 See Other", "Set-Cookie: sid=a+b; Path=/", "Location: me?from=login")
elif path.startswith("/me"):
    reply([method, path, headers.get("cookie"), headers.get("x-shared"), body])
elif path == "/away":
    reply("", "302 Found", "Location: http://elsewhere.invalid/")
elif path == "/loop":
    reply("", "307 Temporary Redirect", "Location: /loop")
elif method == "POST":
    state["7"] = body
    reply({%r: 7}, "201 Created")
elif method == "DELETE":
    %s
    reply("")
else:
    reply(state.get("7", ""), "200 OK" if "7" in state else "404 Not Found")
"""
ORDER = [
    {"method": "POST", "path": "/orders", "body": "tea", "save": {"id": "/id"}},
    {"method": "DELETE", "path": "/orders/{{id}}"},
    {"path": "/orders/{{id}}"},
    {"path": "/me"},
]


@pytest.fixture
def shop(project):
    service(project)
    return server(project, "old", SHOP % ("id", "state.clear()"))


def test_every_response_of_a_flow_is_compared(project, shop):
    project.cells({"id": "order", "http": {"steps": ORDER}, "expect": {"status": [201, 200, 404, 200]}})
    project.replay(shop, server(project, "lazy", SHOP % ("id", "pass"))).exits(2, "404", "tea")
    assert project.classes() == {"order": ["status", "body"]}
    project.replay(shop, server(project, "renamed", SHOP % ("key", "state.clear()"))).exits(2, "not sent")
    assert project.classes() == {"order": ["status", "body"]}


def test_a_golden_must_answer_each_step_as_expected_and_in_order(project, shop):
    project.cells(
        {"id": "order", "http": {"steps": ORDER}, "expect": {"status": [201, 404, 200, 200]}},
        {"id": "save", "http": {"steps": [{"path": "/me", "save": {"id": "/id"}}]}},
        {"id": "refused", "http": {"path": "/orders/1"}, "expect": {"status_not": [401, 404]}},
    )
    run = project.replay(shop, shop)
    assert run.code != 0
    for message in ("step 2 (DELETE /orders/{{id}}) was expected to answer 404", 'cannot save "id"', "rules out"):
        assert message in run.text


def test_cookies_and_redirects(project, shop):
    login = {"method": "POST", "path": "/login", "body": "pw", "save": {"sid": {"cookie": "sid", "encode": "url"}}}
    steps = [
        {**login, "follow": True},
        {"path": "/me?{{sid}}", "cookies": False},
        {"path": "/me", "headers": {"Cookie": "own=1", "X-Shared": "own"}},
        {"path": "/away", "follow": True},
    ]
    project.cells({"id": "login", "http": {"headers": {"X-Shared": "all"}, "steps": steps}})
    *answers, away = capture(project, shop)["body"]["events"]
    assert [answer["body"]["json"] for answer in answers] == [
        ["GET", "/me?from=login", "sid=a+b", "all", ""],
        ["GET", "/me?a%2Bb", None, "all", ""],
        ["GET", "/me", "own=1", "own", ""],
    ]
    assert [hop["status"] for hop in answers[0]["redirects"]] == [303]
    assert away["status"] == 302


def test_a_single_request_has_no_jar_unless_it_asks_and_a_loop_ends(project, shop):
    block = {"pre": {"path": "/login"}, "path": "/me"}
    project.cells(
        {"id": "plain", "http": block},
        {"id": "jar", "http": {**block, "cookies": True}},
        {"id": "loop", "http": {"path": "/loop", "follow": True}},
    )
    assert [capture(project, shop, cell)["body"]["json"][2] for cell in ("plain", "jar")] == [None, "sid=a+b"]
    assert "more than 20 times" in project.shadow("capture", "--bin", shop, "loop").text


def test_a_key_of_one_request_is_refused_beside_steps(project, shop):
    project.cells({"id": "a", "http": {"path": "/", "steps": [{}]}})
    project.shadow("cells").exits(3, "move it into one of the `steps`")


def test_the_jar_heeds_paths_and_removals():
    jar = CookieJar()
    jar.take("/a/b?x=/y", ["here=1", "all=2; Path=/", "gone=3; Path=/", "old=4; Path=/", "nonsense"])
    jar.take("/", ["gone=; Max-Age=0", "old=; expires=Thu, 01-Jan-1970 00:00:00 GMT"])
    jar.take("/", ["then=5; Expires=Sat, 02 Jan 2010 00:00:00 GMT"], "Fri, 01 Jan 2010 00:00:00 GMT")
    assert jar.pairs("/a/c") == [("here", "1"), ("all", "2"), ("then", "5")]
    assert jar.pairs("/ab") == [("all", "2"), ("then", "5")]


PUSHING = """
if path == "/events":
    send(b"HTTP/1.1 200 OK\\r\\nContent-Type: text/event-stream\\r\\n\\r\\n")
    state["stream"] = send
    reader.read()
elif path == "/live":
    send(b"HTTP/1.1 101 Switching Protocols\\r\\n\\r\\n\\x81\\x0b" + b'{"key":"k"}')
    state["session"] = send
    reader.read(8)
    send(b"\\x88\\x00")
elif path == "/job":
    reply({"done": "done" in state})
else:
    later(0.2, state.update, {"done": True})
    %s
    reply(path)
"""
PUSH = """state["stream"](b"data: new\\n\\n"), state["session"](b"\\x81\\x03%s")"""


def test_a_session_and_a_stream_stay_open_while_other_steps_are_sent(project):
    service(project)
    steps = [
        {"path": "/events", "connection": "feed"},
        {"path": "/live", "connection": "chat", "ws": {"script": [{"await_opcode": "text"}]}, "save": {"key": "/key"}},
        {"method": "POST", "path": "/say/{{key}}"},
        {"connection": "feed", "events": 1},
        {"connection": "chat", "ws": {"script": [{"await_opcode": "text"}], "timeout_secs": 2}},
    ]
    project.cells({"id": "push", "http": {"steps": steps}})
    old = server(project, "old", PUSHING % (PUSH % "new"))
    _, _, said, feed, chat = capture(project, old)["body"]["events"]
    assert (said["body"], feed["request"], feed["body"]) == ("/say/k", "GET /events", {"events": [{"data": "new"}]})
    assert [frame.get("text") for frame in chat["ws"]["frames"]] == ["new", None, None]
    project.replay(old, server(project, "new", PUSHING % (PUSH % "odd"))).exits(2, "odd")


def test_a_step_waits_for_its_until_and_a_golden_must_meet_it(project):
    service(project)
    project.cells(
        {"id": "waits", "http": {"steps": [{"path": "/start"}, {"path": "/job", "until": {"json": {"/done": True}}}]}},
        {"id": "never", "http": {"steps": [{"path": "/job", "until": {"status": 404, "timeout_secs": 0.1}}]}},
    )
    old = server(project, "old", PUSHING % "pass")
    assert capture(project, old, "waits")["body"]["events"][1]["body"] == {"json": {"done": True}}
    run = project.replay(old, old)
    assert run.code != 0 and "step 1 (GET /job) never answered" in run.text


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([{"connection": "a"}, {"connection": "a"}], "so it needs `events`"),
        (
            [{"connection": "a", "ws": {}}, {"connection": "a", "ws": {}, "path": "/b"}],
            "belongs to the step that opens",
        ),
        ([{"connection": "a", "ws": {"close": 1001}}, {"connection": "a", "ws": {}}], "move `close` to the last one"),
        ([{"until": {}}], "until needs a `status` or `json`"),
    ],
)
def test_a_step_that_cannot_do_as_it_says_is_refused(project, shop, steps, message):
    project.cells({"id": "a", "http": {"steps": steps}})
    project.shadow("cells").exits(3, message)


def test_a_report_names_the_step_that_differs_however_late_it_comes(project, shop):
    new = server(project, "new", SHOP % ("id", "pass"))
    project.cells({"id": "long", "http": {"steps": [{"restart": True}, *[{"path": "/me"}] * 25, *ORDER]}})
    done = project.shadow("replay", "--golden", shop, "--candidate", new)
    done.exits(2, "/27 answers step 29: GET /orders/{{id}}")
    assert "step 2:" not in done.out


NOTES = """
from datetime import datetime, timezone
now = datetime.now(timezone.utc).isoformat(timespec="microseconds")
if method == "POST" or (method == "PATCH" and %r):
    state["created"] = now
reply({"created": state["created"], "seen": now})
"""


def test_a_time_that_an_update_resets_is_warned_of_though_its_mask_hides_it(project):
    service(project)
    project.write("oracle/rules.yaml", {"packs": ["timestamps"]})
    project.cells(
        {"id": "edit", "http": {"steps": [{"method": "POST", "path": "/"}, {"method": "PATCH", "path": "/"}]}}
    )
    keeps, resets = server(project, "old", NOTES % False), server(project, "new", NOTES % True)
    said = "In step 2 of edit, the time at /created keeps an earlier step's value in the golden, but not"
    project.replay(keeps, resets).exits(0, said)
    assert "earlier step" not in project.replay(keeps, keeps).exits(0).out
