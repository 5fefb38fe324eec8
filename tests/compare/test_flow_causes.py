from shadow_oracle.compare.causes import causes
from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.config.product import load_product
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.invocation import Invocation, invocation


def flow(*answers):
    events = [{"status": status, "body": {"json": {"said": said}}} for status, said in answers]
    return Capture([status for status, _ in answers], body={"events": events})


def test_a_new_status_takes_its_own_steps_error_and_no_earlier_steps_change():
    old, new = flow((422, "too short"), (201, "made")), flow((422, "far too short"), (422, "not a string"))
    given = Invocation("POST /a", "request", steps=("step 1", "step 2"))
    turned, earlier = causes(judge_cell(CellInfo("c", "c"), old, new), given)
    assert turned.summary == "status 201 -> 422, with the error: not a string"
    assert [each.path for each in earlier.differences] == ["/0/body/json/said"]


def test_a_request_that_a_flow_repeats_is_named_once(project):
    project.write("oracle/oracle.yaml", "services: {default: {args: []}}")
    project.cells({"id": "c", "http": {"steps": [{"path": path} for path in ("/a", "/a", "/a", "/b")]}})
    [cell] = load_product(str(project.data), None).cells
    assert invocation(cell, "tool").line == "GET /a (repeated), then GET /b"


def test_the_number_of_a_masked_id_is_not_told_as_an_amount():
    old, new = (Capture(0, body=f"at /projects/<UUID-V4:{number}>\n") for number in (1, 2))
    [cause] = causes(judge_cell(CellInfo("c", "c"), old, new))
    assert cause.summary == "body: the masked ids no longer match up with each other as they did"
