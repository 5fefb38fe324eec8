"""Which requests become one flow, and which of their values become variables."""

import base64
import json

import pytest

from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.flows.linking import link
from shadow_oracle.importers.flows.recording import draft_recording
from shadow_oracle.importers.har import read_har
from shadow_oracle.importers.inputs import Fixtures
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.importers.request import Request
from shadow_oracle.sandbox.services.steps import saved_value

FORM = {"Content-Type": "application/x-www-form-urlencoded"}


def seen(title, answer="", status=200, body=None, sent=(), **headers):
    method, path = title.split()
    response = {
        "status": status,
        "headers": {name.replace("_", "-"): value for name, value in headers.items()},
        "body": answer if isinstance(answer, str) else {"json": answer},
    }
    text = body if isinstance(body, str | None) else json.dumps(body)
    return Request(method, "app", path, list(dict(sent).items()), text, response=response)


def drafted(requests, tmp_path):
    drafter = Drafter(Redactor((), {}), Fixtures(str(tmp_path)))
    return [draft.content for draft in draft_recording(requests, drafter)], drafter.notes


@pytest.mark.parametrize(
    ("answer", "use"),
    [
        (lambda v: {"answer": {"a": [{"b": v}]}}, {"sent": {"Authorization": "Bearer tok3n+tok3n"}}),
        (lambda v: {"x_token": v}, {"body": {"anything": "tok3n+tok3n"}}),
        (lambda v: {"set_cookie": f"xsrf={v.replace('+', '%2B')}; Path=/"}, {"sent": {"X-Xsrf": "tok3n+tok3n"}}),
        (lambda v: {"link": f"</a?after={v.replace('+', '%2B')}>; rel=next"}, {"body": {"a": "tok3n+tok3n"}}),
        (
            lambda v: {"answer": f'<input value="x" name="a"><input value="{v.replace("+", "&#43;")}" name="csrf">'},
            {"body": "a=1&csrf=tok3n%2Btok3n", "sent": FORM},
        ),
        (lambda v: {"answer": f"<r><t>first</t><t>{v}</t></r>"}, {"body": "tok3n+tok3n"}),
        (lambda v: {"answer": f"{v}\n"}, {"sent": {"X-Key": "tok3n+tok3n"}}),
    ],
)
def test_a_value_is_found_again_in_another_runs_response(answer, use):
    (one,) = link([seen("POST /a", **answer("tok3n+tok3n")), seen("POST /b", **use)]).links[1]
    fresh = saved_value(one.source, seen("POST /a", **answer("An0ther+longer+1")).response)
    assert fresh == ("An0ther%2Blonger%2B1" if use.get("sent") is FORM else "An0ther+longer+1")


def test_a_short_id_is_linked_only_with_its_noun():
    linked = link(
        [
            seen("POST /orders", {"id": 1, "count": 2}, 201),
            seen("POST /users", "", 303, location="/users/1/"),
            seen("GET /orders/1?page=1&limit=2"),
            seen("POST /notes", body={"user_id": 1, "quantity": 1}),
            seen("GET /orders/2", status=404),
        ]
    )
    assert [[(one.giver, one.name) for one in links] for links in linked.links[2:]] == [
        [(0, "order_id")],
        [(1, "user_id")],
        [],
    ]
    assert linked.flows() == [(0, 2), (1, 3), (4,)]


def test_what_the_client_chose_joins_requests_and_stays_as_it_is():
    def user(name):
        given = {"name": name, "password": "same-4-everyone"}
        return seen("POST /register", given, 201, given), seen("POST /login", body=given)

    (ada, ada_in), (bob, bob_in) = user("ada"), user("bob")
    basic = {"Authorization": "Basic " + base64.b64encode(b"ada:same-4-everyone").decode()}
    others = [seen("GET /users/bob"), seen("GET /me", sent=basic), seen("PUT /kv/k"), seen("GET /kv/k"), seen("GET /")]
    linked = link([ada, bob, ada_in, bob_in, *others])
    assert linked.flows() == [(0, 2, 5), (1, 3, 4), (6, 7), (8,)]
    assert not any(linked.links)


def test_a_second_user_in_a_flow_names_its_own_cookies(tmp_path):
    requests = [
        seen("POST /login", set_cookie="sid=first; Path=/"),
        seen("POST /login", set_cookie="sid=second; Path=/"),
        seen("POST /login/again", sent={"Cookie": "sid=first"}),
        seen("POST /login/again", sent={"Cookie": "sid=second"}),
    ]
    (cell,), _ = drafted(requests, tmp_path)
    _, second, with_jar, by_name = cell["http"]["steps"]
    assert (second["cookies"], second["save"]) == (False, {"sid": {"cookie": "sid"}})
    assert "headers" not in with_jar and by_name["headers"] == {"Cookie": "sid={{sid}}"}


def test_an_upload_with_a_token_is_written_in_pieces(tmp_path):
    body = '--b\r\nContent-Disposition: form-data; name="csrf"\r\n\r\nt0ken-t0ken\r\n--b\r\n\r\n\udcff\r\n--b--'
    upload = seen("POST /up", body=body, sent={"Content-Type": "multipart/form-data; boundary=b"})
    (cell,), _ = drafted([seen("GET /form", {"csrf": "t0ken-t0ken"}), upload], tmp_path)
    assert cell["http"]["steps"][1]["body"][1:] == ["{{csrf}}", {"from": "fixtures/body"}]


def entry(method, url, status=200, sent=(), headers=(), content=None, request=(), **more):
    def pairs(given):
        return [{"name": name, "value": value} for name, value in dict(given).items()]

    return {
        "request": {"method": method, "url": url, "headers": pairs(sent), **dict(request)},
        "response": {"status": status, "headers": pairs(headers), "content": content or {}},
        **more,
    }


def from_har(tmp_path, *entries):
    (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": entries}}))
    requests, notes = read_har(str(tmp_path / "a.har"), None)
    cells, more = drafted(requests, tmp_path)
    return cells, " ".join(notes + more)


def test_a_har_file_in_chromes_manner(tmp_path):
    site = {"sec-fetch-site": "same-origin", "origin": "https://app", "accept-encoding": "br"}
    upload = (
        '--b\r\nContent-Disposition: form-data; name="f"; filename="a.png"\r\nContent-Type: image/png\r\n\r\n\r\n--b--'
    )
    messages = [{"type": "send", "opcode": 1, "data": "hi"}, {"type": "receive", "opcode": 2, "data": "AA=="}]
    (cell,), said = from_har(
        tmp_path,
        entry("POST", "https://app/login", 302, site),
        entry("GET", "https://app/app.js", 304, {"if-none-match": '"cached"'}),
        entry("POST", "https://app/up", 0, request={"postData": {"mimeType": "multipart/form-data", "text": upload}}),
        entry("GET", "wss://app/chat", 101, {"Sec-WebSocket-Key": "k"}, _webSocketMessages=messages),
    )
    login, script, _, chat = steps = cell["http"]["steps"]
    assert login["headers"]["origin"] == "http://127.0.0.1:{{port}}" and "headers" not in script
    assert chat["ws"] == {"script": [{"send_text": "hi"}, {"await_opcode": "binary"}]}
    assert [step.get("expect", {}).get("status") for step in steps] == [302, 200, None, 101]
    for words in ("with sensitive data", "If-None-Match", "accept-encoding", "an upload of POST /up", "Origin and"):
        assert words in said


def test_a_har_file_in_the_manner_of_firefox_and_mitmproxy(tmp_path):
    content = {"mimeType": "application/json", "encoding": "base64", "text": base64.b64encode(b'{"id": 7}').decode()}
    listed = {"queryString": [{"name": "q[]", "value": "a b"}]}
    (cell,), _ = from_har(
        tmp_path,
        entry("POST", "http://app/orders", 201, headers={"Set-Cookie": "a=11111111\nb=22222222"}, content=content),
        entry("GET", "http://app/orders/7?q%5B%5D=a+b", sent={"Cookie": "a=11111111; b=22222222"}, request=listed),
    )
    assert cell["http"]["steps"][1] == {"path": "/orders/{{order_id}}?q%5B%5D=a+b"}
    assert cell["expect"] == {"status": [201, 200]}


@pytest.mark.parametrize(("length", "sent"), [("2", b"\xe9a"), ("3", "éa".encode()), ("9", None)])
def test_a_body_in_a_har_file_is_held_to_its_length(tmp_path, length, sent):
    posted = entry("POST", "http://app/up", sent={"Content-Length": length}, request={"postData": {"text": "éa"}})
    (tmp_path / "a.har").write_text(json.dumps({"log": {"entries": [posted]}}))
    (request,), notes = read_har(str(tmp_path / "a.har"), None)
    assert request.body.encode(errors="surrogateescape") == (sent or "éa".encode())
    assert any("POST /up is not as long" in note for note in notes) == (sent is None)


def test_a_short_code_is_linked_soon_after_the_write_that_gave_it():
    made = seen("POST /shorten", {"short": "nofvqp", "pin": 102602, "status": "fresh"})
    uses = [seen("GET /s/nofvqp"), seen("POST /verify", body={"answer": 102602}), seen("GET /links?only=fresh")]
    assert [[one.name for one in links] for links in link([made, *uses]).links] == [[], ["short"], ["pin"], []]
    assert not link([made, *[seen("GET /")] * 30, uses[0]]).links[-1]


def test_an_id_inside_a_graphql_query_is_linked(tmp_path):
    made = seen(
        "POST /graphql", {"data": {"createCart": {"id": "2"}}}, body={"query": "mutation { createCart { id } }"}
    )
    (cell,), _ = drafted([made, seen("POST /graphql", body={"query": '{ cart(id: "2", first: 2) { n } }'})], tmp_path)
    assert cell["http"]["steps"][1]["body"] == r'{"query": "{ cart(id: \"{{cart_id}}\", first: 2) { n } }"}'


def test_a_common_word_in_an_answer_does_not_join_two_users():
    ada, bob = ({"Authorization": name} for name in ("ada", "bob"))
    requests = [seen("PATCH /tasks/1", body={"state": "done"}, sent=ada), seen("GET /jobs/1", {"is": "done"}, sent=bob)]
    assert link(requests).flows() == [(0,), (1,)]


def test_a_session_takes_its_place_around_the_write_that_it_hears_of(tmp_path):
    def message(second, kind, data):
        return {"type": kind, "opcode": 1, "data": data, "time": second}

    def at(second):
        return {"startedDateTime": f"1970-01-01T00:00:{second:02}Z"}

    messages = [
        message(2, "receive", '{"ticket": "t1cket-t1cket"}'),
        message(3, "send", "join t1cket-t1cket"),
        message(4, "receive", "joined"),
        message(6, "receive", "a note was made"),
    ]
    (cell,), _ = from_har(
        tmp_path,
        entry("GET", "ws://app/live", 101, {"Sec-WebSocket-Key": "k"}, _webSocketMessages=messages, **at(1)),
        entry("POST", "http://app/notes", 201, **at(5)),
    )
    heard, session = {"await_opcode": "text"}, {"connection": "session-1"}
    assert cell["http"]["steps"] == [
        {"path": "/live", "ws": {"script": [heard]}, "save": {"ticket": "/ticket"}, **session},
        {"ws": {"script": [{"send_text": "join {{ticket}}"}, heard]}, **session},
        {"method": "POST", "path": "/notes"},
        {"ws": {"script": [heard]}, **session},
    ]
