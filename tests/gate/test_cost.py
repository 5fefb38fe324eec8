"""`replay --cost`. What is decided from given runs is tested in-process; real runs use differences far beyond noise."""

import http.server
import random
import sys
import threading

import pytest

from shadow_oracle.compare.cost import warnings, with_cost
from shadow_oracle.model.cost import CPU, MEMORY, WALL, Cost, Measurement, _pairings_beyond
from shadow_oracle.model.register import Entry
from shadow_oracle.model.verdict import CellResult, Verdict

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="cost is measured on Linux only")


def runs(*milliseconds):
    return tuple(round(each * 1000) for each in milliseconds)


def steady(ratio, rounds=7, base=100, name=WALL):
    return Measurement(name, runs(*[base] * rounds), runs(*[base * ratio] * rounds))


def judged(measurement, entries=()):
    return with_cost(CellResult("a", Verdict.PASS), Cost((measurement,)), entries)


def test_the_critical_values_are_those_of_the_published_tables():
    assert [_pairings_beyond(rounds, 0.005) for rounds in (4, 5, 6, 10, 15, 20, 30)] == [-1, 0, 2, 16, 51, 105, 275]
    assert [_pairings_beyond(rounds, 0.0005) for rounds in (6, 7)] == [-1, 0]


@pytest.mark.parametrize(
    ("measurement", "result"),
    [
        (steady(1.5, 5), "within"),
        (steady(1.0, 4), "unclear"),
        (steady(1.6), "over"),
        (steady(9, 6), "unclear"),
        (steady(3, base=0.5), "within"),
        (Measurement(MEMORY, (3000,) * 7, (4900,) * 7), "within"),
        (Measurement(WALL, runs(*[100] * 12), runs(*[100] * 11, 9000)), "within"),
    ],
)
def test_a_result_needs_enough_runs_and_more_than_noise(measurement, result):
    assert measurement.against(1.5) == result


def test_wild_noise_raises_no_alarm_though_the_test_is_repeated_after_every_round():
    chance = random.Random(1)
    for _ in range(200):
        golden, candidate = ([chance.choice([10, 40]) * chance.uniform(1, 1.2) for _ in range(20)] for _ in range(2))
        assert all(
            Measurement(WALL, runs(*golden[:n]), runs(*candidate[:n])).against(1.5) != "over" for n in range(7, 21)
        )


def test_an_unclear_result_is_incomplete_if_it_leans_over_and_a_warning_if_not():
    leans_over = Measurement(WALL, runs(*[100] * 7), runs(110, 120, *[200] * 5))
    leans_within = Measurement(WALL, runs(*[100] * 7), runs(200, 200, *[110] * 5))
    assert (judged(leans_over).verdict, judged(steady(1, 3)).verdict) == (Verdict.INCOMPLETE, Verdict.INCOMPLETE)
    assert "wall time is unclear after 7 runs" in judged(leans_over).detail
    assert judged(leans_within).verdict is Verdict.PASS
    assert "is unclear" in next(warnings({"a": Cost((leans_within,))}, lambda _: ()))


def test_an_entry_accepts_one_kind_of_cost_up_to_its_ratio():
    entry = Entry("slower", "improvement", "a", 1, "why", ("cost",), cost={"time": 3})
    verdicts = [judged(each, [entry]).verdict for each in (steady(2.9, name=CPU), steady(3.1), steady(2, name=MEMORY))]
    assert verdicts == [Verdict.ACCEPTED, Verdict.FAIL, Verdict.FAIL]
    assert judged(steady(2), [entry._replace(kind="breaking", classes=(), cost={})]).verdict is Verdict.FAIL


def measures(project):
    return {cell["id"]: {each["name"]: each for each in cell["measures"]} for cell in project.report()["cost"]}


def holding(megabytes):
    return f"dd if=/dev/zero of=/dev/null bs={megabytes}M count=1 2>/dev/null"


@on_linux
def test_more_memory_fails_and_is_accepted_only_up_to_a_ratio(project):
    project.write("oracle/oracle.yaml", "cost: {time: 1000}")
    project.cells({"id": "a", "exec": {}})
    project.gate(holding(6), holding(18)).exits(0)
    project.gate(holding(6), holding(18), "--cost").exits(2, "more peak memory", "MiB -> ")
    assert project.classes() == {"a": ["cost"]}
    assert max(measures(project)["a"][MEMORY]["golden"]) < 10 << 10, "the worker's own memory must not count"
    assert '<path class="interval"' in (project.path / ".shadow/last/report.html").read_text()

    project.shadow("accept", "--cell", "a", "--why", "It keeps an index.").exits(0)
    project.shadow("accept", "--cell", "a", "--why", "Again.").exits(3, "already accepted")
    project.gate(holding(6), holding(18), "--cost", "--refuse-stale-entries").exits(0, "1 accepted")
    project.gate(holding(6), holding(18), "--refuse-stale-entries").exits(0, "1 pass")
    project.gate(holding(6), holding(40), "--cost").exits(2, 'that the entry "a" accepts')


@on_linux
def test_a_change_of_output_and_a_cost_are_accepted_together(project):
    project.cells({"id": "a", "exec": {}, "cost": {"time": 1000}})
    project.gate("echo a", f"echo b; {holding(18)}", "--cost").exits(2)
    assert project.classes() == {"a": ["body", "cost"]}
    project.shadow("accept", "--cell", "a", "--why", "It is meant.").exits(0)
    project.gate("echo a", f"echo b; {holding(18)}", "--cost").exits(0)
    project.gate("echo a", "echo b").exits(0)
    project.gate("echo a", "echo c").exits(2)


@on_linux
def test_waiting_and_the_memory_of_processes_side_by_side_count(project):
    project.cells({"id": "a", "exec": {}}, {"id": "left-out", "exec": {}, "cost": False})
    hold = "dd if=/dev/zero bs=8M count=1 2>/dev/null | sleep 0.3"
    project.gate(holding(8), f"{hold} & {hold} & {hold}; wait", "--cost").exits(2)
    [(cell_id, found)] = measures(project).items()
    assert (cell_id, found[WALL]["result"], found[MEMORY]["result"]) == ("a", "over", "over")


SERVER = """
import socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
len(b"x" * (AT_BOOT << 20))
while True:
    with listener.accept()[0] as client:
        if request := client.recv(99):
            client.sendall(b"%d\\n" % bool(b"x" * (1 + (FOR_BIG << 20) * (request == b"big"))))
"""


@on_linux
def test_a_service_is_measured_during_the_cell_and_not_at_its_boot(project):
    project.write("oracle/oracle.yaml", "services: {default: {args: ['{{port}}'], shared: true}}\ncost: {time: 1000}")
    project.cells(*({"id": word, "tcp": {"script": [{"send": word}, {"await": "close"}]}} for word in ("big", "small")))
    old = project.program("old", f"AT_BOOT = FOR_BIG = 0\n{SERVER}", f"{sys.executable} -S")
    new = project.program("new", f"AT_BOOT = FOR_BIG = 34\n{SERVER}", f"{sys.executable} -S")
    project.replay(old, new, "--cost").exits(2)
    assert project.classes() == {"big": ["cost"]}


@on_linux
def test_a_spent_budget_and_a_run_that_breaks_are_incomplete(project):
    project.cells({"id": "a", "exec": {}, "cost": {"seconds": 0.001}})
    project.gate(":", "true", "--cost").exits(1, "unclear after 1 run of each binary")
    project.cells({"id": "a", "exec": {}})
    for ending, message in (("kill -SEGV $$", "SIGSEGV"), ("exit 4", "ended with 4")):
        count = project.write("count", "")
        later = f'echo >> "{count}"; [ "$(wc -l < "{count}")" -lt 4 ] || {ending}'
        project.gate(":", later, "--cost").exits(1, "run again for its cost, the candidate", message)


def test_it_needs_both_binaries_and_its_limits_outdate_no_recording(project):
    project.cells({"id": "a", "exec": {}})
    project.shadow("record", "--bin", "true").exits(0)
    project.cells({"id": "a", "exec": {}, "cost": {"time": 2}})
    project.shadow("replay", "--candidate", "true").exits(0)
    if sys.platform == "linux":
        project.shadow("replay", "--candidate", "true", "--cost").exits(3, "needs both binaries", "--golden BIN")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("oracle.yaml", "cost: {time: 0.5}", "at least 1"),
        ("oracle.yaml", "cost: {memry: 2}", 'did you mean "memory"'),
        ("accepted-differences.yaml", "[{id: a, cells: a, expected_cells: 1, rationale: r, classes: cost}]", "a ratio"),
    ],
)
def test_a_wrong_limit_is_refused(project, name, text, message):
    project.cells({"id": "a", "exec": {}})
    project.write(f"oracle/{name}", text)
    project.replay("true", "true").exits(3, f"{name}:1", message)


@on_linux
def test_a_running_server_is_not_measured_and_that_is_said(project):
    project.cells({"id": "a", "http": {"path": "/"}})
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), http.server.BaseHTTPRequestHandler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        project.replay(url, "true", "--cost").exits(3, "is a running server")
        project.write("oracle/oracle.yaml", {"services": {"default": {"url": url}}})
        project.write("oracle/rules.yaml", "packs: [timestamps]")
        project.replay("true", "true", "--cost").exits(1, "cannot be measured", "cost: false")
        server.shutdown()


@on_linux
def test_the_peak_of_a_process_that_nobody_waited_for_counts(project):
    project.cells({"id": "a", "exec": {}, "cost": {"seconds": 0.001}})
    project.gate(":", f"(({holding(18)}; :) &) | cat; sleep 0.05", "--cost").exits(1)
    assert min(measures(project)["a"][MEMORY]["candidate"]) > 18 << 10


def test_a_promotion_retires_an_accepted_cost(project):
    project.cells({"id": "a", "exec": {}})
    entry = {"id": "slower", "cells": "a", "expected_cells": 1, "rationale": "An index.", "cost": {"time": 3}}
    register = project.write("oracle/accepted-differences.yaml", {"accepted": [entry]})
    project.shadow("record", "--bin", "true").exits(0)
    project.shadow("promote", "--candidate", project.program("new", ":")).exits(0, "An index.")
    assert not register.exists() or "slower" not in register.read_text()
