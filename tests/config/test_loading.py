import codecs

import pytest

from shadow_oracle.config.inputs import InputDigests
from shadow_oracle.config.product import load_product
from shadow_oracle.model.errors import ShadowError

CELL = "cells:\n  - id: a\n    exec: {args: [x]}\n"


def load(project, **files):
    for name, content in files.items():
        project.write(f"oracle/{name.replace('_', '-')}.yaml", content)
    return load_product(str(project.data), str(project.path))


def blocks(project, cells):
    return {cell.id: cell.block for cell in load(project, cells=cells).cells}


def test_scalars_are_taken_as_typed(project):
    written = "cells: [{id: 1.10, exec: {args: [1.10, no, 010, null, 1e3, 0x1F, 12:30, 2020-01-01, ~, '']}}]"
    expected = ["1.10", "no", "010", "null", "1e3", "0x1F", "12:30", "2020-01-01", "~", ""]
    assert blocks(project, written) == {"1.10": {"args": expected}}


@pytest.mark.parametrize("suffix", ["yaml", "yml", "json"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
    ],
)
def test_files_as_editors_save_them(project, suffix, saved):
    project.write(f"oracle/cells.{suffix}", saved('{"cells": [\n {"id": "é", "exec": {"stdin": "a\\nb"}}\n]}\n'))
    assert [(cell.id, cell.block, cell.where.line) for cell in load(project).cells] == [("é", {"stdin": "a\nb"}, 2)]


def test_anchors_merge_keys_comments_and_empty_files(project):
    project.write("oracle/rules.yaml", "")
    project.write("oracle/oracle.yaml", "# nothing yet\n---\n")
    project.write("oracle/accepted-gaps.json", "\n")
    found = blocks(
        project,
        """
        _base: &base {args: [a], env: {_JAVA_OPTIONS: x}}
        cells:
          - {id: one, _note: ignored, exec: *base}
          - {id: two, exec: {args: [b], <<: *base}}
        """,
    )
    assert found == {name: {"args": [arg], "env": {"_JAVA_OPTIONS": "x"}} for name, arg in (("one", "a"), ("two", "b"))}


def test_defaults_merge_into_blocks_of_their_own_driver_only(project):
    project.write("oracle/scripts/s.sh", "")
    product = load(
        project,
        cells="""
        defaults: {family: f, exec: {env: {A: "1"}, args: [d]}, files: {x: one}}
        cells:
          - {id: plain}
          - {id: own, family: g, exec: {env: {B: "2"}}, files: {y: two}}
          - {id: other, script: {name: s.sh}}
        """,
    )
    plain, own, other = product.cells
    assert (plain.info.family, plain.block) == ("f", {"env": {"A": "1"}, "args": ["d"]})
    assert (own.info.family, own.block["env"], [file.path for file in own.files]) == (
        "g",
        {"A": "1", "B": "2"},
        ["x", "y"],
    )
    assert other.driver.name == "script"


def test_a_matrix_gives_one_cell_per_combination(project):
    found = blocks(
        project,
        """
        cells:
          - id: "m|{{n}}|{{mode.name}}"
            matrix: {n: [1, 02], mode: [{name: both, flags: [-a, -b]}, {name: none, flags: []}]}
            exec: {args: ["{{mode.flags}}", "n={{n}}", "{{work}}"]}
        """,
    )
    assert list(found) == ["m|1|both", "m|1|none", "m|02|both", "m|02|none"]
    assert found["m|02|both"] == {"args": ["-a", "-b", "n=02", "{{work}}"]}
    assert found["m|1|none"] == {"args": ["n=1", "{{work}}"]}


ENTRY = "accepted:\n  - {id: e, cells: a, expected_cells: 1, rationale: r,\n     %s}\n"
LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "cells",
            "cells:\n  - id: a\n    exec:\n      arg: [x]\n",
            ':4: unknown key "arg" in exec; did you mean "args"?',
        ),
        ("cells", "cells:\n  - id: a\n    exce: {}\n", ':3: unknown key "exce" in a cell; did you mean "exec"?'),
        ("cells", "cell: []\n", ':1: unknown key "cell" in a cells file; did you mean "cells"?'),
        ("cells", "cells:\n  - id: a\n    id: b\n", ':3: repeated key "id" (first on line 2)'),
        ("cells", CELL + "  - {id: a, exec: {}}\n", ':4: repeated id "a"'),
        ("cells", CELL + "    matrix: {n: [1, 2]}\n", "put each matrix variable in the id"),
        ("cells", CELL + "    matrix: {n: []}\n", ":4: n needs at least 1 item"),
        ("cells", CELL + "    matrix: {bin: [1]}\n", '"bin" cannot name a variable'),
        ("cells", CELL + "    matrix:\n" + "".join(f"      v{n}: [0, 1]\n" for n in range(40)), "the limit is 1000000"),
        ("cells", "cells:\n  - id: a\n", ":2: this cell has no driver block"),
        ("cells", CELL + "    script: {name: x}\n", "a cell has one driver"),
        ("cells", "cells:\n  - {id: a, exec: {args: [x], run: y}}", '"args" and "run" cannot both be in exec'),
        ("cells", "cells:\n  - {id: a, exec: {args: -a -b}}", 'args must be a list, not "-a -b"'),
        (
            "cells",
            "cells:\n  - {id: a, exec: {args: ['{{wrok}}']}}",
            ':2: unknown placeholder {{wrok}}; did you mean "work"',
        ),
        (
            "cells",
            "cells:\n  - id: a\n    exec:\n      run: {{bin}}\n",
            ':4: a key must be text; a value that starts with "{{"',
        ),
        ("cells", CELL + "    files: {../x: y}\n", ':4: "../x" is not inside the work directory'),
        ("cells", CELL + "    files: {x: {from: gone.txt}}\n", "gone.txt does not exist"),
        ("cells", CELL + "    files: {x: {base64: '!'}}\n", ":4: base64: not valid base64"),
        ("cells", CELL + "    timeout_secs: soon\n", ":4: timeout_secs must be a number"),
        ("cells", CELL + "    files: {x: a, x/y: b}\n", '"x" is staged as a file'),
        ("cells", 'cells: [{id: a, exec: {args: ["a\\0"]}}]', "NUL character"),
        ("cells", "cells: [{id: a, exec: {env: {A=B: c}}}]", "cannot name an environment variable"),
        ("cells", CELL + "    keep: [nope]\n", 'keep names "nope"'),
        ("cells", CELL + "    service: web\n", ':4: there is no service "web"'),
        ("cells", "cells:\n\t- id: a\n", "indent with spaces, not tabs"),
        ("cells", f"```yaml\n{CELL}```\n", "remove the Markdown fence"),
        ("cells", CELL.replace("id: ", "id:\u00a0"), "replace the no-break space"),
        ("cells", CELL + "---\n" + CELL, ":5: a second YAML document"),
        ("cells", "cells: !!python/object/apply:os.system [x]", "is not supported"),
        ("cells", "cells: &x [*x]", "names no anchor"),
        ("cells", LAUGHS, "aliases expand this file past"),
        ("cells", "[" * 250 + "]" * 250, "nested more than 200 levels"),
        ("cells", b"cells:\n  - id: caf\xe9\n", ":2: byte 0xE9 is not valid UTF-8; save the file as UTF-8"),
        ("cells", b"cells:\n  - id: a\x01\n", ":2: a control character"),
        ("rules", "packs: [timestmps]", 'unknown pack "timestmps"; did you mean "timestamps"?'),
        ("rules", "rules: [{id: r, match: '(', mask: x}]", "match: not a valid regex"),
        ("rules", 'rules: [{id: r, match: "\\bx", mask: x}]', "put the regex in single quotes"),
        ("rules", "rules: [{id: r, match: x}]", "needs one of mask, intern"),
        ("rules", "rules: [{id: r, match: x, mask: y, drop: true}]", '"mask" and "drop" cannot both'),
        ("rules", "rules: [{id: r, mask: y}]", "say what to mask"),
        ("rules", "rules: [{id: r, pointer: id, mask: y}]", 'a JSON pointer starts with "/"'),
        ("rules", "rules: [{id: r, in: [bdy], match: x, mask: y}]", 'did you mean "body"?'),
        ("oracle", "binarys: {}", 'did you mean "binaries"?'),
        ("accepted_differences", ENTRY % "classes: [status]", ':3: "status" is critical'),
        ("accepted_differences", ENTRY % "kind: breaking", "breaking entries need `changelog`"),
        ("accepted_differences", ENTRY % "kind: additive", "additive entries need `changelog`"),
        (
            "accepted_differences",
            ENTRY % "kind: breaking, changelog: c, classes: [broken]",
            'nothing forgives "broken"',
        ),
        ("accepted_differences", ENTRY % "kind: additive, changelog: c, classes: [status]", "without new_route"),
        ("accepted_differences", ENTRY % "kind: additive, changelog: c, classes: [effects.script]", "cannot be proved"),
        ("accepted_differences", ENTRY % "new_route: true", "belongs to `kind: additive`"),
        ("accepted_differences", ENTRY % "transform: {candidate: [['x*', '']]}", "matches the empty string"),
        ("accepted_differences", ENTRY % "transform: {candidate: [['.+', '']]}", "has no literal text"),
        ("accepted_differences", ENTRY % "transform: {candidate: [['x|\\d+', '']]}", "has no literal text"),
        ("accepted_differences", ENTRY % "transform: {candidate: [['x', '\\9']]}", "replacement is not valid"),
        ("accepted_differences", ENTRY % "premise: {cell: a}", "a premise tests status"),
        ("accepted_differences", ENTRY % "expires: {by: tomorrow}", "YYYY-MM-DD"),
        ("accepted_differences", "accepted: [{id: e, cells: a, rationale: r}]", 'needs "expected_cells"'),
        ("accepted_gaps", "accepted: [{cells: a, expected_cells: 1, reason: flaky}]", 'reason cannot be "flaky"'),
    ],
    ids=lambda value: value[:28] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_data_says_where_and_how_to_fix_it(project, name, content, message):
    with pytest.raises(ShadowError) as refused:
        load(project, **{"cells": CELL, name: content})
    assert f"{name.replace('_', '-')}.yaml:" in str(refused.value)
    assert message in str(refused.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"cells": [\n{"id": "a",}]}', "cells.json:2: not valid JSON: a comma before"),
        ('{\n// note\n"cells": []}', "cells.json:2: not valid JSON: JSON has no comments"),
        ('{"cells": [],\n"cells": []}', 'cells.json:2: repeated key "cells"'),
    ],
)
def test_bad_json_names_its_line(project, content, message):
    project.write("oracle/cells.json", content)
    with pytest.raises(ShadowError, match=message):
        load(project)


def test_two_spellings_of_one_file_are_refused(project):
    project.write("oracle/cells.json", "{}")
    with pytest.raises(ShadowError, match="two spellings of one file"):
        load(project, cells=CELL)


def test_a_suffix_in_capitals_is_not_passed_over(project):
    project.write("oracle/cells/more.YAML", CELL)
    with pytest.raises(ShadowError, match="suffix in lower case"):
        load(project)


def test_a_cells_inputs_do_not_depend_on_layout_comments_or_its_neighbours(project):
    def inputs(cells):
        product = load(project, cells=cells)
        return InputDigests(product).of(product.cells[0])

    relaid = "cells: [{exec: {args: ['x']}, driver: exec, why: reworded, _note: n, id: a}, {id: b, exec: {}}]"
    assert inputs(CELL) == inputs(relaid)
    assert inputs(CELL).moved(inputs(CELL.replace("[x]", "[y]"))) == ["its definition"]
