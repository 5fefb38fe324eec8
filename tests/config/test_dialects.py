import pytest

from shadow_oracle.config.dialects import load_dialect
from shadow_oracle.config.product import load_product
from shadow_oracle.model.errors import ShadowError, Where


def load(project, name):
    return load_dialect(str(project.data), name, Where("cells.yaml", 1))


def request_of(project, dialect):
    project.write("oracle/oracle.yaml", {"services": {"default": {"args": []}}})
    project.cells({"id": "a", "http": {"dialect": dialect}})
    return load_product(str(project.data), None).cells[0].block["request"]


def test_a_products_own_replaces_a_shipped_one(project):
    assert load(project, "echo").shipped
    project.write("oracle/dialects/echo.json", {"frames": {"ids": "id"}})
    assert load(project, "echo").spec == {"frames": {"ids": ["id"]}}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "needs frames, request or routes"),
        ("format: 2", 'format cannot be "2"'),
        ("frames: {id: [a]}", 'did you mean "ids"'),
        ("frames: {event: type}", 'as in "/type"'),
        ("frames: {audio: {at: pcm, when: voice}}", "no `frames.event`"),
        ("frames: {audio: {at: pcm, when: null}}", "at least 1 item"),
        ("routes: [{path: /, session: {replies: [{when: hello, send: a}]}}]", "no `frames.event`"),
        ("routes: [{path: /, headers: {Content-Length: 1}}]", "follows from the body"),
        ("request: {path: '/{{modle}}'}", 'did you mean "model"'),
    ],
)
def test_a_bad_file_says_where_and_what(project, text, words):
    project.write("oracle/dialects/own.yaml", text)
    with pytest.raises(ShadowError, match=rf"own\.yaml:1: .*{words}"):
        load(project, "own")


def test_two_files_of_one_name_are_refused(project):
    for folder in "ab":
        project.write(f"oracle/dialects/{folder}/own.yaml", "frames: {}")
    with pytest.raises(ShadowError, match='are both "own"'):
        load(project, "own")


def test_a_dialect_builds_its_request(project):
    streamed = request_of(project, {"name": "anthropic", "stream": True, "prompt": "7"})
    assert (streamed["method"], streamed["headers"]) == ("POST", [["anthropic-version", "2023-06-01"]])
    messages = [{"role": "user", "content": "7"}]
    assert streamed["json"] == {"model": "m-anthropic", "max_tokens": 64, "messages": messages, "stream": True}
    assert request_of(project, {"name": "bedrock", "model": "arn:a/b c"})["path"] == "/model/arn:a%2Fb%20c/converse"
    with pytest.raises(ShadowError, match=r"no `request\.stream`"):
        request_of(project, {"name": "echo", "stream": True})
