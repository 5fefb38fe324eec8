import json

import pytest

from wasm_support import ADD, assemble

ECHO = 'echo "$1"'
SMALL, LARGE = {"n": {"int": [0, 5]}}, {"n": {"int": [0, 10**9]}}
FEW = ("--samples-per-iter", 8, "--max-iters", 2)


def judged(project, golden, candidate, inputs=SMALL, *flags, cell=None, **spec):
    cell = cell or {"exec": {"args": [f"{{{{{name}}}}}" for name in inputs]}}
    project.write("spec.yaml", {"statement": "They agree.", "cell": cell, "inputs": inputs, **spec})
    binaries = ("--golden", project.program("old", golden), "--candidate", project.program("new", candidate))
    return project.shadow("judge", "spec.yaml", *binaries, *flags)


def journal(project):
    return json.loads((project.path / ".shadow/judge.json").read_text())


def artifact(project):
    return json.loads(journal(project)["artifact"])


def replayed(project):
    return project.shadow("judge", "--replay", ".shadow/judge.json")


def test_sound_means_that_every_input_ran_on_both_sides(project):
    log = f'echo "$0 $*" >> "{project.path}/ran"; echo "$@"'
    judged(project, log, log + " # again", {"n": {"int": [-1, 1]}, "d": {"one_of": ["1.10", "no"]}}).exits(0, "SOUND")
    ran = sorted(line.rpartition("/")[2] for line in (project.path / "ran").read_text().splitlines())
    assert ran == sorted(f"{side} {n} {d}" for side in ("old", "new") for n in (-1, 0, 1) for d in ("1.10", "no"))
    assert artifact(project)["inputs"] == 6 and artifact(project)["covered"]["n"] == "every integer from -1 to 1"
    replayed(project).exits(0, "agreed on all 6 inputs")
    project.program("new", "false")
    replayed(project).exits(3, "its sha256 differs")


def test_a_cell_that_runs_neither_binary_proves_nothing(project):
    judged(project, ECHO, "false", cell={"exec": {"run": "echo {{n}}"}}).exits(3, "never runs old")
    project.write("oracle/oracle.yaml", {"services": {"default": {"url": "http://127.0.0.1:{{port}}"}}})
    judged(project, ECHO, "false", cell={"http": {"path": "/{{n}}"}}).exits(3, "compared with itself")


def test_samples_never_give_sound_and_one_seed_gives_one_journal(project):
    journals = []
    for flags in (("--seed", 1, "--jobs", 1), ("--seed", 1, "--jobs", 3), ("--seed", 2)):
        judged(project, ECHO, ECHO, LARGE, *FEW, *flags).exits(1, "UNDETERMINED", "1000000001 inputs", "same binary")
        journals.append(journal(project))
    assert journals[0] == journals[1] and journals[0]["rounds"] != journals[2]["rounds"]
    assert [each["step"] for each in journals[0]["rounds"]] == ["boundaries", "sample", "sample"]
    replayed(project).exits(1)
    judged(project, ECHO, ECHO, SMALL, *FEW, enumerate_up_to=5).exits(1)


def test_a_hit_is_shrunk_saved_as_a_cell_and_replayed(project):
    flags = ("--save-cell", "oracle/cells/found.yaml")
    judged(project, ECHO, '[ $1 -lt 1234 ] && echo "$1"', LARGE, *flags).exits(2, '{"n":1234}', "status  0 -> 1")
    replayed(project).exits(2)
    project.replay("./old", "./new").exits(2, "judge|spec|", "1234")
    judged(project, ECHO, "false", LARGE, *flags).exits(3, "found.yaml exists")


def test_boundaries_come_first_whatever_the_budget(project):
    wraps = '[ $1 = 2147483648 ] || echo "$1"'
    judged(project, ECHO, wraps, {"n": {"int": ["0", "2^40"]}}, "--samples-per-iter", 1, "--max-iters", 1).exits(2)
    assert artifact(project) == {"n": 2**31}


def test_a_seed_of_text_is_shrunk_and_stays_text(project):
    project.write("seeds/one", "it's {{bin}} $(exit 1) \x7f")
    hides = 'case "$1" in *"{{bin}}"*) ;; *) echo "$1";; esac'
    flags = ("--save-cell", "oracle/cells.yaml")
    judged(project, ECHO, hides, {"t": {"corpus": "seeds"}}, *flags, cell={"exec": {"run": "{{bin}} {{t}}"}}).exits(2)
    assert artifact(project) == {"t": "{{bin}}"}
    project.replay("./old", "./new").exits(2, "{{bin}}")
    replayed(project).exits(2)


def test_random_json_is_shrunk(project):
    blind = "sed 's/\\[\\[[0-9]/x/'"
    judged(project, "cat", blind, {"doc": "json"}, cell={"exec": {"stdin": "{{doc}}"}}).exits(2)
    assert artifact(project) == {"doc": [[0]]}


@pytest.mark.parametrize(("golden", "candidate"), [("echo $$", "echo $$"), ("echo $$", "echo steady")])
def test_noise_is_neither_a_counterexample_nor_covered(project, golden, candidate):
    judged(project, golden, candidate, {"n": [1, 2]}, *FEW).exits(1, "2 inputs not covered", "noise: body")


def test_a_difference_that_does_not_come_back_is_noise(project):
    once = f'[ $1 = 3 ] && mkdir "{project.path}/once" 2>/dev/null || echo "$1"'
    judged(project, ECHO, once, SMALL, *FEW).exits(1, "1 input not covered", '{"n":3}')


def test_a_steady_difference_shows_through_noise(project):
    judged(project, "echo $$", "echo $$; exit $1").exits(2, '{"n":1}', "status")


def test_the_products_rules_and_binaries_are_used(project):
    project.write("oracle/rules.yaml", {"rules": [{"id": "pid", "match": r"pid \d+", "mask": "<PID>"}]})
    project.write("oracle/oracle.yaml", {"binaries": {"release": "{{root}}/old"}})
    judged(project, "echo pid $$ $1", "echo pid $$ $1").exits(0)
    project.shadow("judge", "spec.yaml", "--golden", "release", "--candidate", "./new").exits(0, "golden release")


@pytest.mark.parametrize(
    ("body", "keys", "why"),
    [
        ("exit 127", {}, "exited 127"),
        ("exit 127", {"expect": {"status": 127}}, "both sides exited 127"),
        ("kill -SEGV $$", {}, "died by SIGSEGV"),
        ("true", {"needs": "no-such-command"}, "missing-dependency"),
    ],
)
def test_sides_that_broke_alike_judged_nothing(project, body, keys, why):
    cell = {"exec": {"args": ["{{n}}"]}, **keys}
    judged(project, body, body, cell=cell).exits(3, "no input could be compared", why)


def test_one_input_that_broke_denies_sound(project):
    crashes = '[ $1 = 4 ] && kill -SEGV $$; echo "$1"'
    judged(project, crashes, crashes).exits(1, "1 input not covered", '{"n":4}: the golden broke')
    judged(project, ECHO, crashes).exits(2, '{"n":4}', "SIGSEGV")
    cell = {"exec": {"args": ["{{n}}"]}, "timeout_secs": 2}
    judged(project, ECHO, '[ $1 = 4 ] && sleep 600; echo "$1"', cell=cell).exits(1, "the candidate broke: timed out")


def test_a_forged_certificate_or_counterexample_is_rejected(project):
    judged(project, ECHO, '[ $1 = 5 -o $1 = 9 ] || echo "$1"').exits(2)
    stored = journal(project)
    certificate = stored["rounds"][0]["candidates"][0]["artifact"]
    for role, forged, why in (
        ("prover", certificate, '{"n":5} differs'),
        ("prover", certificate.replace("to 5", "to 4"), "not of this input space"),
        ("refuter", '{"n":4}', "no difference"),
        ("refuter", '{"n":9}', "not an input of this spec"),
    ):
        rounds = [{"role": role, "candidates": [{"status": "accepted", "artifact": forged}]}]
        project.write(".shadow/judge.json", {**stored, "verdict": None, "artifact": None, "rounds": rounds})
        replayed(project).exits(3, why)


def test_a_driver_with_a_reference_needs_no_golden(project):
    project.write("expected/a.json", [1.0])
    cell = {"corpus": {"args": ["{{out}}", "{{n}}"], "expected": "expected"}}
    project.write("spec.yaml", {"statement": "Close.", "cell": cell, "inputs": {"n": {"int": [1, 20]}}})
    candidate = project.program("new", 'echo "[1.000000000$2]" | sed "s/0*13/5/" > "$1/a.json"')
    project.shadow("judge", "spec.yaml", "--candidate", candidate).exits(2, '{"n":13}', "off by 0.5")


def test_the_other_side_of_a_wasm_cell_is_wasmtime(project):
    output = assemble(project.path / "or.o", "orr r0, r1; bx lr")
    block = {"wat": ADD, "compile": [output, "{{elf}}"], "target": "cortex-m3"}
    cell = {"wasm": {**block, "calls": [{"export": "f", "args": [[2, "{{n}}"]]}]}}
    for most, code, message in ((1, 0, "all 2 inputs"), (3, 2, '{"n":2}')):
        project.write("spec.yaml", {"statement": "It adds.", "cell": cell, "inputs": {"n": {"int": [0, most]}}})
        project.shadow("judge", "spec.yaml", "--candidate", "cp").exits(code, message)


def test_each_input_gets_its_own_boot_of_a_shared_service(project):
    config = project.with_fixture_product().data / "oracle.yaml"
    config.write_text(config.read_text().replace("    ready:", "    shared: true\n    ready:", 1))
    request = {"method": "POST", "path": "/count", "headers": {"Authorization": "Bearer key-demo"}, "body": "{{t}}"}
    cell = {"id": "http|judged", "service": "default", "http": request, "expect": {"status": 200}}
    project.write("spec.yaml", {"statement": "Same bill.", "cell": cell, "inputs": {"t": ["a", "b", "c d", "e f"]}})
    sides = ("judge", "spec.yaml", "--golden", "tally-1.0", "--candidate")
    project.shadow(*sides, "tally-1.0").exits(0, "all 4 inputs")
    project.shadow(*sides, "broken-billing").exits(2, '{"t":"a"}', "effects.usage")


@pytest.mark.parametrize(
    ("inputs", "cell", "message"),
    [
        ({"n": {"int": [5, 4]}}, None, "is empty, so there is no input"),
        ({"n": {"one_of": []}}, None, "is empty, so there is no input"),
        ({"n": {"int": [1]}}, None, "[least, greatest]"),
        ({"n": {}}, None, "it has no values"),
        ({"n": {"ints": [1, 2]}}, None, 'did you mean "int"'),
        ({"n": {"corpus": "absent"}}, None, "does not exist"),
        ({"bin": [1]}, None, "cannot name an input"),
        ({}, None, "at least one of `inputs`"),
        (SMALL, {"id": "x|{{n}}", "exec": {"args": ["n"]}}, "never uses {{n}}"),
        (SMALL, {"exec": {"args": ["{{n}}", "{{m}}"]}}, "unknown placeholder {{m}}"),
        (SMALL, {"exec": {"args": ["{{n}}"]}, "matrix": {"m": [1]}}, "has no matrix"),
    ],
)
def test_a_bad_spec_is_an_error_before_any_work(project, inputs, cell, message):
    work = f'touch "{project.path}/worked"'
    judged(project, work, work, inputs, cell=cell).exits(3, "spec.yaml:", message)
    assert not (project.path / "worked").exists()


def test_both_binaries_are_needed(project):
    judged(project, ECHO, ECHO).exits(0)
    project.shadow("judge", "spec.yaml", "--candidate", "./new").exits(3, "needs --golden BIN and --candidate BIN")
    project.shadow("judge", "spec.yaml", "--golden", "./old", "--candidate", "./gone").exits(3, "does not exist")
