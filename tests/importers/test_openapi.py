"""`shadow add --openapi`."""

import json
import random
import re

import pytest
import yaml
from jsonschema import Draft202012Validator

from servers import server, service
from shadow_oracle.importers.drafts import Drafter
from shadow_oracle.importers.inputs import Fixtures
from shadow_oracle.importers.openapi.cells import draft_openapi
from shadow_oracle.importers.openapi.document import Document
from shadow_oracle.importers.openapi.patterns import matching
from shadow_oracle.importers.openapi.values import Values
from shadow_oracle.importers.redact import Redactor
from shadow_oracle.model import exactjson

PETS = """
openapi: 3.0.3
servers: [{url: "https://pets.example/{v}", variables: {v: {default: v1}}}]
security: [{bearer: []}]
paths:
  /pets:
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "pet.yaml#/Pet"}}}}
      responses:
        201: {content: {application/json: {schema: {properties: {data: {$ref: "pet.yaml#/Pet"}}}}}}
  /pets/{petId}:
    parameters: [{name: petId, in: path, schema: {type: string, format: uuid}}]
    get: {responses: {200: {}}}
    delete: {responses: {204: {}}}
  /visits:
    post:
      requestBody: {content: {application/json: {schema: {required: [pet_id], properties: {pet_id: {type: string}}}}}}
  /search:
    get: {parameters: [{name: tag, in: query, required: true, schema: {type: array, items: {enum: [a b, c]}}}]}
components: {securitySchemes: {bearer: {type: http, scheme: bearer}}}
"""
PET = """
Pet:
  type: object
  required: [id, name]
  properties:
    id: {type: string, readOnly: true}
    name: {type: string, example: "Rex {{x}}"}
    age: {type: integer, minimum: 0, maximum: 30, exclusiveMaximum: true}
    mother: {$ref: "#/Pet"}
"""
APP = """
body = read_body()
key = path.rpartition("/")[2]
if path == "/login":
    reply({"token": "t0ken"})
elif headers.get("authorization") != "Bearer t0ken":
    reply("", "401 Unauthorized")
elif path == "/v1/pets":
    try:
        pet = json.loads(body)
        assert pet["name"] and pet.get("age", 0) <= %d
    except Exception:
        return reply("", "400 Bad Request")
    state[key := "pet-%%d" %% len(state)] = pet
    reply({"data": {"id": key}}, "201 Created")
elif path == "/v1/visits":
    reply("", "200 OK" if any(key.encode() in body for key in state) else "400 Bad Request")
elif not state.get(key):
    reply("", "404 Not Found")
else:
    reply(state[key])
    if method == "DELETE":
        %s
"""


def test_a_document_gives_cells_that_see_a_lazy_delete_and_a_moved_bound(project):
    project.write("api/pets.yaml", PETS)
    project.write("api/pet.yaml", PET)
    service(project, setup=[{"path": "/login", "save": {"token": "/token"}}])
    project.shadow("add", "--openapi", "api/pets.yaml").exits(0, "api|life-of-pets-pet-id", "api|post-pets-invalid")
    written = (project.data / "cells.yaml").read_text()
    assert "/v1/search?tag=a%20b" in written
    project.shadow("add", "--openapi", "api/pets.yaml").exits(0, "There already")
    assert (project.data / "cells.yaml").read_text() == written

    old = server(project, "old", APP % (29, "state[key] = None"))
    said = project.shadow("record", "--bin", old).exits(0).out
    assert re.findall(r"(\w+ \S+) never got a 2xx", said) == ["GET /search"]
    project.shadow("replay", "--candidate", server(project, "new", APP % (30, "pass"))).exits(2)
    assert sorted(project.classes()) == ["api|delete-pets-pet-id", "api|life-of-pets-pet-id", "api|post-pets-invalid"]


def test_credentials_are_named_or_said_to_be_missing(project):
    project.write("pets.yaml", PETS)
    project.write("pet.yaml", PET)
    service(project)
    project.shadow("add", "--openapi", "pets.yaml", "--auth", "jwt").exits(3, 'saves no "jwt"')
    project.shadow("add", "--openapi", "pets.yaml", "--auth", "PET_KEY").exits(0, "export PET_KEY")
    assert "Bearer {{env.PET_KEY}}" in (project.data / "cells.yaml").read_text()
    project.shadow("add", "--openapi", "pets.yaml").exits(0, "No credentials are sent to POST /pets")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"swagger": "2.0"}, "convert it to OpenAPI 3"),
        ([], "not an OpenAPI document"),
        ({"openapi": "3.1.0"}, "no operation"),
        ({"openapi": "3.1.0", "paths": {"/a": {"$ref": "#/nowhere"}}}, "nothing is there"),
        ({"openapi": "3.1.0", "paths": {"/a": {"$ref": "#/paths/~1a"}}}, "in a circle"),
        ({"openapi": "3.1.0", "paths": {"/a": {"$ref": "https://example.org/a"}}}, "is not fetched"),
        ({"openapi": "3.1.0", "paths": {"/a": {"get": {"parameters": [{"name": "a"}]}}}}, "GET /a is not written"),
    ],
)
def test_a_document_that_cannot_be_used_is_explained(project, document, message):
    service(project)
    project.write("api.json", document)
    project.shadow("add", "--openapi", "api.json").exits(3, message)


SCHEMA = """
type: object
additionalProperties: false
required: [count, code, lines]
properties:
  count: {type: integer, exclusiveMinimum: 3, maximum: 20, multipleOf: 3}
  price: {type: number, minimum: 0.5, exclusiveMaximum: 0.9}
  debt: {type: integer, maximum: -4}
  code: {type: string, pattern: '^[A-Z]{2}-\\d+$', maxLength: 6}
  note: {type: [string, "null"], minLength: 2, maxLength: 4}
  size: {anyOf: [{type: "null"}, {type: string, enum: [s, m]}]}
  lines:
    type: array
    minItems: 2
    maxItems: 3
    items: {allOf: [{type: object, required: [a], properties: {a: {type: boolean}}}, {properties: {b: {const: 1}}}]}
"""


def test_a_validator_agrees_on_which_values_are_valid(tmp_path):
    (tmp_path / "api.yaml").write_text("openapi: 3.1.0")
    schema = yaml.safe_load(SCHEMA)
    validator = Draft202012Validator(schema)
    values = Values(Document(str(tmp_path / "api.yaml")), "seed")
    cases = [(case, case.value, case.is_valid) for case in values.cases(schema)]
    assert len(cases) > 45
    for case, value, is_valid in [*cases, *((full, values.usual(schema, full), True) for full in (False, True))]:
        assert validator.is_valid(json.loads(exactjson.dumps(value))) == is_valid, case


@pytest.mark.parametrize("pattern", [r"^\+?[1-9]\d{6,14}$", r"^(cat|dog)s?-[^a-y\s]+$", r"^[\w.]+@\w+\.org$", "x.y"])
def test_a_text_is_made_for_a_pattern(pattern):
    assert re.search(pattern, matching(pattern, 1, 30, random.Random(1)))


ORDERS = """
openapi: 3.1.0
paths:
  /orders:
    post:
      requestBody: {content: {application/json: {schema: {required: [id], properties: {id: {const: mine}}}}}}
  /orders/{order}: {get: {}}
  /orders/{order}/pay:
    post:
      requestBody: {content: {application/json: {schema: {oneOf: [{const: card}, {const: cash}]}}}}
  /events: {get: {responses: {200: {content: {text/event-stream: {}}}}}}
"""


def test_an_action_is_read_back_and_each_choice_is_sent(tmp_path):
    (tmp_path / "api.yaml").write_text(ORDERS)
    drafter = Drafter(Redactor((), {}), Fixtures(str(tmp_path)))
    drafts = draft_openapi(str(tmp_path / "api.yaml"), drafter, None, None)
    cells = {draft.name: draft.content["http"]["steps"] for draft in drafts}
    create, pay, read, *others = cells["post-orders-order-pay"]
    assert create["save"]["order_id"]["default"] == "mine"
    assert (pay["body"], read["path"], others[-1]["body"]) == ('"card"', "/orders/{{order_id}}", '"cash"')
    assert cells["get-events"][0]["events"] == 1 and "first event of GET /events" in drafter.notes[0]


def drafted(project, paths):
    service(project)
    project.write("api.json", {"openapi": "3.1.0", "paths": paths})
    project.shadow("add", "--openapi", "api.json").exits(0)
    cells = yaml.safe_load((project.data / "cells.yaml").read_text())["cells"]
    return {cell["id"]: cell["http"]["steps"] for cell in cells}


def lines(steps):
    return [f"{step.get('method', 'GET')} {step['path']}" for step in steps]


def test_a_thing_that_is_made_below_its_owner_is_made_first_and_read_once_the_owner_is_gone(project):
    paths = {"/projects": {"post": {}}, "/projects/{p}": {"delete": {}}, "/projects/{p}/tasks": {"post": {}, "get": {}}}
    cells = drafted(project, {**paths, "/tasks/{t}": {"get": {}, "delete": {}}})
    tasks, task = "/projects/{{project_id}}/tasks", "/tasks/{{task_id}}"
    made, reads = ["POST /projects", f"POST {tasks}"], [f"GET {tasks}", f"GET {task}"]
    assert lines(cells["api|life-of-tasks-t"]) == [*made, *reads, f"DELETE {task}", *reads]
    assert lines(cells["api|life-of-projects-p"])[-4:] == [*made, "DELETE /projects/{{project_id}}", f"GET {task}"]


def test_a_list_is_asked_for_when_it_has_something_to_sort_page_and_filter(project):
    state = {"enum": ["open", "held", "done"]}
    schema = {"required": ["name"], "properties": {"name": {"type": "string"}, "state": state}}
    query = [
        {"name": name, "in": "query", "schema": of} for name, of in (("state", state), ("skip", {"type": "integer"}))
    ]
    post = {"requestBody": {"content": {"application/json": {"schema": schema}}}}
    steps = drafted(project, {"/tasks": {"post": post, "get": {"parameters": query}}})["api|get-tasks"]
    made = [json.loads(step["body"]) for step in steps[: lines(steps).index("GET /tasks")]]
    assert len({each["name"] for each in made}) == len(made) >= 3
    assert {"held", "done"} <= {each.get("state") for each in made}
    assert {"GET /tasks?skip=2", "GET /tasks?state=held"} <= set(lines(steps))
