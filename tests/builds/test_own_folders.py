import json

from shadow_oracle.builds.folders import own_folders
from shadow_oracle.model.cell import Binary


def two_installs(project, says='"$(dirname "$(dirname "$0")")/share/data"'):
    project.cells({"id": "a", "exec": {}})
    return [project.program(f"{side}/bin/tool", f"echo {says}") for side in ("old", "new-1.2")]


def test_each_sides_own_folder_is_masked_and_the_rest_of_a_path_is_not(project):
    old, new = two_installs(project)
    project.replay(old, new).exits(0)
    project.program(new, 'echo "$(dirname "$(dirname "$0")")/lib/data"')
    project.replay(old, new).exits(2, "<INSTALL>/share/data⏎  ->  <INSTALL>/lib/data")


def test_a_candidate_that_names_the_goldens_folder_fails(project):
    project.replay(*two_installs(project, f"'{project.path}/old/share'")).exits(2)


def test_a_file_in_the_product_root_is_the_same_for_a_side_that_lies_there(project):
    project.cells({"id": "a", "exec": {"args": ["{{root}}/oracle/cells.yaml"]}})
    project.replay(project.program("old/tool", 'echo "$1"'), project.program("tool", 'echo "$1" # new')).exits(0)


def test_a_golden_from_before_these_masks_still_passes(project):
    old, _ = two_installs(project)
    unmasked = "import shadow_oracle.builds.folders as f; f.own_folders = lambda _: {}"
    project.shadow("record", "--bin", old, fresh=True, prelude=unmasked).exits(0)
    meta = json.loads((project.data / "golden/tool/meta.json").read_text())
    del meta["masks_own_folders"]
    project.write("oracle/golden/tool/meta.json", meta)
    project.shadow("replay", "--candidate", old).exits(0)
    project.shadow("record", "--bin", old, "--update", "--cell", "a").exits(0)
    project.shadow("record", "--bin", old, "--as-candidate", "--out", "shard").exits(0)
    project.shadow("replay", "--candidate", "shard").exits(0)


def test_the_systems_folders_are_nobodys_own():
    assert own_folders(Binary("sh", ("/bin/sh",), "", env={"A": "/usr/lib:/etc:/usr/local/bin", "B": "/"})) == {}


def test_a_folder_is_masked_in_a_file_url_and_in_json(project):
    project.cells({"id": "a", "exec": {}})
    code = "import json, pathlib\nhere = pathlib.Path(__file__).parent\nprint(here.as_uri(), json.dumps(str(here)))"
    project.replay(*(project.python_program(f"{side}/tool", code) for side in ("öld one", "nëw@2"))).exits(0)
