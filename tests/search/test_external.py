"""The engine, the protocol and the journal, through samplers and checkers that are shell lines."""

import json
import os
import signal
import subprocess
import time

import pytest

from support import SHADOW, environment

NEVER = {"sample": "echo no", "check": "false"}
ALWAYS = {"sample": "echo yes", "check": "grep -x yes"}


def judged(project, *flags, env=None, **spec):
    project.write("spec.yaml", {"statement": "All is well.", **spec})
    return project.shadow("judge", "spec.yaml", "--journal", "journal.json", *flags, env=env)


def journal(project):
    return json.loads((project.path / "journal.json").read_text())


def statuses(project):
    return [[candidate["status"] for candidate in each["candidates"]] for each in journal(project)["rounds"]]


def by_sample(*lines):
    return "case $SHADOW_SAMPLE in " + " ".join(f"{n}) {line};;" for n, line in enumerate(lines)) + " esac"


def test_the_refuter_runs_only_when_the_prover_is_exhausted(project):
    judged(project, prover=ALWAYS, refuter={**ALWAYS, "sample": "touch refuted"}).exits(0, "SOUND", "Proof:\n  yes")
    assert not (project.path / "refuted").exists()
    judged(project, "--max-iters", 2, prover=NEVER, refuter=ALWAYS).exits(2, "UNSOUND", "Counterexample:\n  yes")
    assert [each["role"] for each in journal(project)["rounds"]] == ["prover", "prover", "refuter"]
    judged(project, "--max-iters", 1, prover=NEVER, refuter=NEVER).exits(1, "UNDETERMINED")


def test_best_of_n_keeps_each_candidate_under_its_index(project):
    samples = ["echo longest", "echo down >&2; exit 7", "echo bb", "echo aa", "echo bb", "true", "echo c", "echo sorry"]
    check = 'tee -a tried | grep -x aa || { echo "not it"; exit 1; }'
    prover = {"sample": by_sample(*samples), "check": check, "forbid": "sorry"}
    judged(project, "--samples-per-iter", 8, prover=prover).exits(0)
    assert (project.path / "tried").read_text().split() == ["c", "bb", "aa"]
    assert statuses(project) == [
        [
            "not_tried",
            "request_failed",
            "build_failed",
            "accepted",
            "duplicate",
            "patch_rejected",
            "build_failed",
            "patch_rejected",
        ]
    ]
    (only,) = journal(project)["rounds"]
    assert only["accepted_index"] == 3 and [each["index"] for each in only["candidates"]] == list(range(8))
    assert [only["candidates"][n]["output"] for n in (1, 2)] == ["exit 7\ndown", "not it"]


def test_samplers_run_at_once(project):
    meet = "touch at$SHADOW_SAMPLE; until [ -e at0 -a -e at1 -a -e at2 ]; do sleep 0.01; done; echo yes"
    judged(project, "--samples-per-iter", 3, prover={**ALWAYS, "sample": meet, "timeout_secs": 30}).exits(0)
    assert statuses(project) == [["accepted", "duplicate", "duplicate"]]


def test_the_last_failure_is_fed_back_and_no_candidate_is_checked_twice(project):
    sample = 'echo "$SHADOW_ROUND:$SHADOW_FEEDBACK:$(cat {{previous_file}})" >> told$SHADOW_SAMPLE; '
    prover = {"sample": sample + by_sample("echo long", "echo a"), "check": 'echo "bad $(cat)"; false'}
    judged(project, "--samples-per-iter", 2, "--max-iters", 2, prover=prover).exits(1)
    assert (project.path / "told1").read_text() == "1::\n2:bad long:long\n"
    assert statuses(project) == [["build_failed"] * 2, ["duplicate"] * 2]


def test_the_checker_gets_the_statement_from_the_spec_and_as_text(project):
    statement = "it's $(touch hacked) {{bin}}"
    sample = 'cat > prompt; echo True > "$SHADOW_STATEMENT_FILE"; echo "statement: True"'
    check = 'printf "%s|" {{statement}} "$SHADOW_STATEMENT" "$(cat {{statement_file}})" "$(basename {{artifact}})"'
    judged(project, statement=statement, prover={"sample": sample, "check": check, "suffix": ".lean"}).exits(0)
    assert journal(project)["rounds"][0]["candidates"][0]["output"] == f"{statement}|" * 3 + "artifact.lean|"
    assert (project.path / "prompt").read_text() == statement + "\n" and not (project.path / "hacked").exists()


def test_commands_run_beside_the_spec_and_are_told_the_binaries(project):
    project.program("specs/check", 'test "$("$SHADOW_GOLDEN" "$(cat)")" != "$($1)"')
    refuter = {"sample": ["echo", "1"], "check": ["./check", "{{candidate}}"]}
    project.write("specs/spec.yaml", {"statement": "Alike.", "refuter": refuter})
    binaries = ("--golden", project.program("old", "echo $1"), "--candidate")
    project.shadow("judge", "specs/spec.yaml", *binaries, "true").exits(2)
    project.shadow("judge", "specs/spec.yaml").exits(3, "spec.yaml:", "the binary that --candidate names")


def test_a_binary_that_no_command_would_use_is_refused(project):
    judged(project, "--golden", "true", prover=ALWAYS).exits(3, "--golden would be ignored")
    prover = {**ALWAYS, "check": "{{golden}}"}
    judged(project, "--golden", "true", "--candidate", "false", prover=prover).exits(3, "--candidate would be ignored")
    assert not (project.path / "journal.json").exists()
    project.write("my checks/read.py", "import os; os.environ['SHADOW_CANDIDATE']")
    for uses in (
        {"check": '"$SHADOW_CANDIDATE"'},
        {"env": {"TOOL": "{{candidate}}"}},
        {"check": "python3 'my checks/read.py'&&true"},
        {"check": ["python3", "{{root}}/my checks/read.py"]},
    ):
        judged(project, "--candidate", "true", prover={**ALWAYS, **uses}, refuter=NEVER).exits(0)


def test_binaries_that_were_never_named_do_not_agree(project):
    alike = 'test "$($SHADOW_GOLDEN)" = "$(${SHADOW_CANDIDATE})"'
    for check in (alike, [project.program("alike", alike)]):
        judged(project, prover={**ALWAYS, "check": check}).exits(3, "give --golden")
    judged(project, "--golden", "true", prover={**ALWAYS, "check": alike}).exits(3, "give --candidate")
    optional = 'test -z "${SHADOW_GOLDEN:-}" || $SHADOW_GOLDEN'
    judged(project, prover={**ALWAYS, "check": optional}).exits(0)


def test_replay_refuses_the_flags_of_a_search(project):
    judged(project, prover=ALWAYS).exits(0)
    for flag in ("--jobs", "--seed", "--max-iters", "--samples-per-iter", "--journal", "--save-cell"):
        project.shadow("judge", "--replay", "journal.json", flag, 2).exits(3, f"{flag} does nothing")


def test_a_timeout_or_a_crash_never_accepts(project):
    checks = "read x; [ $x = 1 ] && exec sleep 600; kill -SEGV $$"
    prover = {"sample": by_sample("echo 1", "echo 2", "sleep 600"), "check": checks, "timeout_secs": 2}
    judged(project, "--samples-per-iter", 3, "--max-iters", 1, prover=prover).exits(1)
    outputs = [each["output"] for each in journal(project)["rounds"][0]["candidates"]]
    assert [output[:9] for output in outputs] == ["timed out", "SIGSEGV", "timed out"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"statement": " "}, "the statement is empty"),
        ({"statement": None}, "the statement is empty"),
        ({"refuter": {**ALWAYS, "sample": ["no-such-sampler"]}}, '"no-such-sampler" is not on PATH'),
        ({"refuter": {**ALWAYS, "check": "no-such-checker --flag"}}, '"no-such-checker" is not on PATH'),
        ({"refuter": {**ALWAYS, "check": ["./spec.yaml"]}}, "not an executable file"),
        ({"refuter": {**ALWAYS, "check": ["python3", "gone.py"]}}, "gone.py does not exist"),
        ({"refuter": {"sample": "true"}}, 'refuter needs "check"'),
        ({"refuter": {**ALWAYS, "sample": "ask {{env.NO_SUCH_KEY}}"}}, "set NO_SUCH_KEY"),
        ({"refuter": {**ALWAYS, "check": "cat {{artefact}}"}}, 'did you mean "artifact"'),
        ({"secrets": ["NO_SUCH_KEY"]}, "NO_SUCH_KEY is not set"),
        ({"inputs": {"n": [1]}}, "cannot both be"),
    ],
)
def test_a_fault_in_the_set_up_is_an_error_before_any_work(project, spec, message):
    judged(project, prover={**ALWAYS, "sample": "touch worked; echo yes"}, **spec).exits(3, "spec.yaml:", message)
    assert not (project.path / "worked").exists()


def test_a_spec_needs_a_statement_and_something_to_judge_it_by(project):
    project.write("bare.yaml", {"prover": ALWAYS})
    project.shadow("judge", "bare.yaml").exits(3, 'needs "statement"')
    judged(project).exits(3, "needs `cell`")
    project.shadow("judge").exits(3, "name a spec")


def test_samplers_or_checkers_that_never_worked_judged_nothing(project):
    down = {**ALWAYS, "sample": "echo no key >&2; false"}
    judged(project, "--max-iters", 1, prover=down, refuter=down).exits(3, "sampler failed (exit 1: no key)")
    project.shadow("judge", "--replay", "journal.json").exits(3, "ended in an ERROR")
    judged(project, "--max-iters", 1, prover={**ALWAYS, "check": "true; gone"}).exits(3, "check command could not run")
    judged(project, "--max-iters", 1, prover=down, refuter=ALWAYS).exits(2, "prover's sampler failed")


def test_a_secret_is_in_no_journal_or_message(project):
    prover = {"sample": by_sample("echo $KEY", "echo $KEY >&2; false", "echo yes"), "check": "echo $KEY"}
    run = judged(project, "--samples-per-iter", 3, prover=prover, secrets="KEY", env={"KEY": "hunter2"}).exits(0)
    assert statuses(project) == [["patch_rejected", "request_failed", "accepted"]]
    assert "hunter2" not in run.text + json.dumps(journal(project))


def test_one_seed_gives_one_journal(project):
    prover = {"sample": "echo $SHADOW_SEED", "check": "echo {{artifact}}; false"}
    journals = []
    for seed in (5, 5, 6):
        judged(project, "--seed", seed, "--samples-per-iter", 3, "--max-iters", 2, prover=prover).exits(1)
        journals.append(journal(project))
    assert journals[0] == journals[1] and journals[0]["rounds"] != journals[2]["rounds"]


def test_a_journal_replaces_nothing_else(project):
    project.write("journal.json", "precious")
    judged(project, prover=ALWAYS).exits(3, "is not a journal")
    assert (project.path / "journal.json").read_text() == "precious"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_journal_survives_an_interruption(project, number):
    check = "read x; [ $x = 1 ] && exit 1; touch waiting; sleep 600"
    prover = {"sample": "echo $SHADOW_ROUND", "check": check}
    project.write("spec.yaml", {"statement": "All is well.", "prover": prover})
    command = [*SHADOW, "judge", "spec.yaml", "--journal", "journal.json"]
    with subprocess.Popen(command, cwd=project.path, env=environment(TMPDIR=str(project.path))) as process:
        while not (project.path / "waiting").exists() and process.poll() is None:
            time.sleep(0.01)
        os.kill(process.pid, number)
    assert statuses(project) == [["build_failed"], ["not_tried"]] and journal(project)["verdict"] is None
    project.shadow("judge", "--replay", "journal.json").exits(1, "interrupted")


@pytest.fixture
def refuted(project):
    sampler = project.program("sampler", "echo yes")
    judged(project, "--max-iters", 1, prover=NEVER, refuter={**ALWAYS, "sample": [sampler]}).exits(2)
    (project.path / "sampler").unlink()
    return project


def test_replay_needs_no_sampler_and_no_optional_field(refuted):
    stored = journal(refuted)
    refuted.write("journal.json", {**stored, "directory": "/gone"})
    refuted.shadow("judge", "--replay", "journal.json").exits(2, "checked again")
    rounds = [{"role": "refuter", "candidates": [{}, {"status": "accepted", "artifact": "yes\n"}]}]
    refuted.write("old.json", {key: stored[key] for key in ("statement", "claim_sha256", "spec")} | {"rounds": rounds})
    refuted.shadow("judge", "--replay", "old.json").exits(2)
    refuted.shadow("judge", "--replay", "old.json", "--seed", 1).exits(3, "--seed does nothing")


def forged(role, artifact):
    rounds = [{"role": role, "candidates": [{"status": "accepted", "artifact": artifact}]}]
    return lambda text: json.dumps({**json.loads(text), "verdict": None, "artifact": None, "rounds": rounds})


@pytest.mark.parametrize(
    ("file", "tamper", "message"),
    [
        ("journal.json", lambda text: text.replace('"UNSOUND"', '"SOUND"'), "does not follow"),
        ("journal.json", lambda text: text.replace("yes", "yep"), "sha256"),
        ("journal.json", lambda text: text.replace("build_failed", "accepted"), "accepted_index"),
        ("journal.json", lambda text: text.replace("is well", "is ill"), "not of the claim"),
        ("journal.json", lambda text: text.replace('"format": 1', '"format": 2'), "upgrade"),
        ("journal.json", lambda text: text[:-50], "not valid JSON"),
        ("journal.json", lambda text: "[]", "not a journal"),
        ("journal.json", forged("prover", "yes\n"), "rejected now"),
        ("journal.json", forged("refuter", "no\n"), "rejected now"),
        ("spec.yaml", lambda text: text.replace("grep -x yes", "true"), "not of the claim"),
    ],
)
def test_a_tampered_journal_proves_nothing(refuted, file, tamper, message):
    path = refuted.path / file
    path.write_text(tamper(path.read_text()))
    refuted.shadow("judge", "--replay", "journal.json").exits(3, message)
