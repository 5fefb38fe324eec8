"""Runs the shipped CI files' own commands, as their runners would, apart from installing the tool."""

import shutil
import subprocess

import pytest
import yaml

from repositories import Repository
from support import REPOSITORY, environment


def github_jobs():
    workflow = yaml.safe_load((REPOSITORY / "ci/github-actions.yml").read_text())
    scripts = {
        name: "\n".join(step["run"] for step in job["steps"] if "run" in step and step["name"] != "Install")
        for name, job in workflow["jobs"].items()
    }
    shards = [{"SHARD": shard} for shard in workflow["jobs"]["record"]["strategy"]["matrix"]["shard"]]
    return workflow["env"], scripts, shards


def gitlab_jobs():
    pipeline = yaml.safe_load((REPOSITORY / "ci/gitlab-ci.yml").read_text())
    scripts = {name: "\n".join(pipeline[name]["script"]) for name in pipeline["stages"]}
    total = pipeline["record"]["parallel"]
    return pipeline["variables"], scripts, [{"CI_NODE_INDEX": n + 1, "CI_NODE_TOTAL": total} for n in range(total)]


@pytest.mark.parametrize("jobs", [github_jobs, gitlab_jobs])
@pytest.mark.parametrize("built", ["echo $1", "echo $1 | tr 4 X"], ids=["good", "regressed"])
def test_a_sharded_gate(project, jobs, built):
    variables, scripts, shards = jobs()

    def job(name, **extra):
        env = environment(**{key: str(value) for key, value in {**variables, **extra}.items()})
        return subprocess.run(["bash", "-e", "-c", scripts[name]], cwd=project.path, env=env).returncode

    project.cells({"id": "n|{{n}}", "matrix": {"n": list(range(7))}, "exec": {"args": ["{{n}}"]}})
    project.shadow("record", "--bin", project.program("old", "echo $1")).exits(0)
    project.program("source", built)
    assert job("build", BUILD="mkdir build && cp source build/tool") == 0
    assert [job("record", **shard) for shard in shards] == [0, 0, 0]
    assert job("gate") == (0 if built == "echo $1" else 2)
    assert project.report("report")["totals"]["registered"] == 7
    for lost in ("shards/1", "recorded"):
        shutil.rmtree(project.path / lost)
    assert job("gate") == 2
    assert project.classes("report")["n|0"] == ["missing.candidate"]


def test_a_pull_request_is_judged_against_its_merge_base(project):
    workflow = yaml.safe_load((REPOSITORY / "ci/github-pull-request.yml").read_text())
    scripts = {step["name"]: step["run"] for step in workflow["jobs"]["gate"]["steps"] if "run" in step}
    repo = Repository(project.path, {"command": ["python3", "{{src}}/tool.py"]})
    repo.cells({"id": "a", "exec": {}})
    repo.commit("start", tool_py="print(1)\n")
    repo.git("branch", "work")
    base = repo.commit("Go on without the pull request", tool_py="print(3)\n")
    repo.git("checkout", "work")
    culprit = repo.commit("Print <b>two</b> ```", tool_py="print(2)\nif not print:\n    exit()\n")
    summary, output = repo.path.parent / "summary", repo.path.parent / "output"
    env = {**workflow["env"], "SHADOW_CACHE": repo.cache, "GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": output}
    env["GOLDEN"] = env["GOLDEN"].replace("${{ github.event.pull_request.base.sha }}", base)
    for step, code in (("Judge", 2), ("Find the commits", 0)):
        assert subprocess.run(["bash", "-ec", scripts[step]], cwd=repo.path, env=environment(**env)).returncode == code
    assert output.read_text() == "code=2\n"
    for text in ("1⏎  ->  2⏎", "2 of 3 changed lines ran", f"\n    {culprit[:12]} Print <b>two</b> ```"):
        assert text in summary.read_text()
