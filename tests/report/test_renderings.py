import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from junitparser import Error, Failure, JUnitXml, Skipped

from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.groups import group
from shadow_oracle.model import tsv
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.verdict import CellResult, Report, Side, Totals, Verdict
from shadow_oracle.report import files, github, page, terminal
from shadow_oracle.report.machine import load_report

HOSTILE = "\x00\x12]]><b></script><!--\n::error::x\n##[error]y\n=cmd()\x1b[31m\udcff\ufffe\u202e%0A`"


def changed(cell_id, old, new):
    return judge_cell(CellInfo(cell_id, "f"), Capture(0, body=old), Capture(0, body=new))


def report_of(*results, name="tool", **fields):
    totals = Totals(len(results), *(sum(r.verdict is verdict for r in results) for verdict in Verdict))
    verdict = Verdict.FAIL if totals.failed else Verdict.INCOMPLETE if totals.incomplete else Verdict.PASS
    sides = Side(f"old {name}", "a" * 64), Side(f"new {name}", "b" * 64)
    return Report(verdict, totals, results, *sides, group(results))._replace(**fields)


def written(report, folder):
    files.write(report, str(folder))
    return {name: (folder / name).read_text() for name in files.NAMES}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        found = re.search(r'id="data">(.*?)</script>', html, re.DOTALL)
        self.data = found and json.loads(found[1])

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, [name for name, _ in attributes]))

    def handle_data(self, data):
        self.text += data if self.lasttag not in ("script", "style") else ""


def everywhere(text):
    entry = {"id": text, "kind": "breaking", "rationale": text, "by": text, "changelog": text, "cells": [text]}
    return report_of(
        changed(f"1{text}", "", f"x{text}")._replace(notes=(text,), applied=(text,)),
        CellResult(f"={text}", Verdict.PASS, applied=(text,)),
        CellResult(f"3{text}", Verdict.INCOMPLETE, reason="unstable", detail=text),
        name=text,
        entries=(entry,),
        warnings=(text,),
        command=("replay", text),
        selection={"cell": [text], "selected": 3, "corpus": 4},
    )


def test_hostile_text_is_shown_as_text(tmp_path):
    report = everywhere(HOSTILE)
    texts = written(report, tmp_path)
    spelled = r"\x00\x12]]><b></script><!--⏎"
    assert spelled in ElementTree.fromstring(texts["junit.xml"]).find(".//failure").text
    assert spelled in Page(texts["report.html"]).text
    assert "<b>" not in texts["report.md"] and "\n::" not in texts["report.md"]
    assert tsv.fields(texts["results.tsv"].split("\n")[2])[0] == f"'={HOSTILE}"
    for text in (*texts.values(), *terminal.report_lines(report), *github.annotations(report)):
        assert not re.search("[\x00-\x08\x0b-\x1f]", text)
    for line in github.annotations(report):
        assert re.fullmatch(r"::error title=[\w %]+::.*", line) and "##[" not in line
    assert load_report(str(tmp_path)).cells[0] == report.cells[0]


@settings(max_examples=40)
@given(st.lists(st.sampled_from([*HOSTILE, '"', "&", "</script>", "<img src=x>", '" onclick="']), min_size=1))
def test_no_text_adds_a_tag_or_breaks_a_parser(tmp_path, pieces):
    texts = written(everywhere("".join(pieces)), tmp_path)
    assert len(ElementTree.fromstring(texts["junit.xml"]).findall(".//testcase")) == 3
    assert len(json.loads(texts["report.json"])["cells"]) == 3 == texts["results.tsv"].count("\n") - 1
    whole = Page(texts["report.html"])
    tags = whole.tags + [tag for cell in whole.data["drawn"] for tag in Page(cell[4]).tags]
    assert [tag for tag, _ in tags].count("script") == 2
    assert not any(tag == "img" or "onclick" in names or "src" in names for tag, names in tags)
    assert all(link.startswith("#") for link in re.findall(r'<a href="([^"]*)', texts["report.html"]))
    assert all(names == ["class"] for tag, names in tags if tag == "b")


def test_every_report_names_the_binaries_and_a_partial_selection(tmp_path):
    report = report_of(CellResult("a", Verdict.PASS), selection={"shard": "1/2", "selected": 1, "corpus": 2})
    texts = {**written(report, tmp_path), "annotations": "".join(github.annotations(report))}
    for name, text in texts.items():
        assert ('"shard":"1/2"' if name == "report.json" else "Only part of the corpus was selected") in text, name
        assert name == "results.tsv" or all(fact in text for fact in ("old tool", "a" * 64, "new tool", "b" * 64))


def junit_results(report, folder):
    written(report, folder)
    (suite,) = JUnitXml.fromfile(str(folder / "junit.xml"))
    claimed = suite.tests, suite.failures, suite.errors, suite.skipped
    suite.update_statistics()
    assert claimed == (suite.tests, suite.failures, suite.errors, suite.skipped)
    return {case.name: [type(result) for result in case.result] for case in suite}


def test_junit_is_green_only_for_what_passed(tmp_path):
    unrun = [CellResult(v.lower(), v, reason="no-rig") for v in (Verdict.GAP, Verdict.INCOMPLETE)]
    report = report_of(
        CellResult("pass", Verdict.PASS), CellResult("ok", Verdict.ACCEPTED), changed("f", "", "x"), *unrun
    )
    expected = {"pass": [], "ok": [], "f": [Failure], "gap": [Skipped], "incomplete": [Error]}
    assert junit_results(report, tmp_path) == expected


@pytest.mark.parametrize(("verdict", "result"), [(Verdict.FAIL, Failure), (Verdict.INCOMPLETE, Error)])
def test_junit_is_red_when_the_gate_is_though_no_cell_is(tmp_path, verdict, result):
    report = report_of(CellResult("a", Verdict.GAP, reason="no-rig"), verdict=verdict, problems=("stale",))
    assert junit_results(report, tmp_path)["the gate as a whole"] == [result]


def test_junit_says_in_text_why_the_gate_is_red(tmp_path):
    report = report_of(CellResult("a", Verdict.PASS), verdict=Verdict.FAIL, problems=("a <stale> entry",))
    assert ElementTree.fromstring(written(report, tmp_path)["junit.xml"]).findtext(".//failure") == "a <stale> entry"


def test_junit_counts_skips_on_the_suite_alone(tmp_path):
    report = report_of(CellResult("a", Verdict.GAP, reason="no-rig"))
    root = ElementTree.fromstring(written(report, tmp_path)["junit.xml"])
    assert (root.get("skipped"), root[0].get("skipped")) == (None, "1")


@pytest.fixture(scope="module")
def crowded():
    alike = [changed(f"alike|{n}", "v1.0.0\n", "v2.0.0\n") for n in range(400)]
    passed = [CellResult(f"fine|{n}", Verdict.PASS) for n in range(2500)]
    unrun = CellResult("unrun", Verdict.INCOMPLETE, reason="no-rig")
    return report_of(*alike, *passed, changed("odd-one", "a", "b"), unrun)


def test_many_alike_do_not_crowd_out_the_odd_one(tmp_path, crowded):
    texts = written(crowded, tmp_path)
    for text in (texts["report.md"], "\n".join(terminal.report_lines(crowded)), Page(texts["report.html"]).text):
        assert "odd-one" in text and "unrun" in text and "alike|399" not in text
    ids = [result.id for result in crowded.cells]
    assert [line.split("\t")[0] for line in texts["results.tsv"].splitlines()] == ids
    assert [cell["id"] for cell in json.loads(texts["report.json"])["cells"]] == ids
    assert list(junit_results(crowded, tmp_path)) == ids


def test_past_its_room_the_page_still_lists_every_cell(tmp_path, crowded, monkeypatch):
    monkeypatch.setattr(page, "_DIFFS_CHARACTERS", 1000)
    data = Page(written(crowded, tmp_path)["report.html"]).data
    drawn = {cell[0]: bool(cell[4]) for cell in data["drawn"]}
    assert len(drawn) == 402 and drawn["odd-one"] and not drawn["alike|399"]
    assert len(data["passed"][0][1].split("\n")) == 2500


def test_github_gets_no_more_than_it_shows(tmp_path):
    report = report_of(*(changed(f"c{n}", "", f"<b{'.' * n}>{'&' * 400}\n" * 10) for n in range(300)))
    lines = list(github.annotations(report))
    assert len(lines) == 10 and "The first 9 of 300 findings" in lines[0]
    (summary := tmp_path / "summary.md").write_text("earlier")
    github.append_summary(report, str(summary))
    assert summary.stat().st_size <= 1 << 20
    assert summary.read_text().startswith("earlier\n# FAIL") and summary.read_text().strip().endswith("`report.md`.")


def test_in_github_actions_only_our_own_commands_reach_the_log(project):
    project.cells({"id": "::warning::id", "exec": {}})
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(project.path / "summary.md")}
    run = project.gate("true", "echo ::error::x", env=env).exits(2)
    commands = [line.partition("::")[2].partition("::")[0] for line in run.out.split("\n") if line.strip()[:2] == "::"]
    assert commands == ["error title=shadow%3A FAIL", "error title=Finding 1%2C in 1 cell"]
    assert "# FAIL: 1 cell" in (project.path / "summary.md").read_text()
    project.gate("true", "true", env={"GITHUB_STEP_SUMMARY": "/no/such/folder"}).exits(0, "cannot be written")


def test_the_page_and_show_say_what_each_rule_masked(project):
    project.cells({"id": "c", "exec": {}})
    rules = [{"id": "pid", "match": r"pid \d+", "mask": "<PID>"}, {"id": "ms", "match": r"\d+ms", "mask": "<MS>"}]
    project.write("oracle/rules.yaml", {"rules": rules})
    project.gate("echo pid 11; echo 5ms", "echo pid 22; echo 7ms; exit 1", "--out", "o").exits(2)
    shown = Page((project.path / "o/report.html").read_text()).text
    assert "pid on the goldenpid 11⏎<PID>⏎" in shown and "ms on the candidate7ms⏎<MS>⏎" in shown
    assert "shadow accept --report o --group f" in shown
    show = ("show", "c", "--report", "o")
    project.shadow(*show).exits(0, "status          0 -> 1", "candidate by pid: body  line 1  pid 22", "--cell c")
    project.write("oracle/rules.yaml", {"rules": rules[:1]})
    project.shadow(*show).exits(0, "golden by ms, pid: body  line 2  5ms")
    project.shadow("show", "d", "--report", "o").exits(3, 'no cell "d"')


def test_every_rendering_shows_the_input_also_when_it_comes_from_a_file(project):
    project.write("oracle/oracle.yaml", {"secrets": ["PASS"]})
    project.write("oracle/in.txt", "pears 12 hunter2hunter2\n")
    project.write("oracle/key.pem", "kept out of git")
    project.cells(
        {"id": "c", "exec": {"args": ["--sum"], "stdin": {"from": "in.txt"}}, "files": {"k": {"from": "key.pem"}}}
    )
    secret = {"PASS": "hunter2hunter2"}
    said = [project.gate("echo 1", "echo 2", env=secret).exits(2).out, project.shadow("show", "c", env=secret).out]
    said += [(project.path / ".shadow/last" / name).read_text() for name in ("report.md", "report.html", "junit.xml")]
    assert all("(from key.pem)" in text for text in said)
    project.shadow("accept", "--group", "1", "--why", "It is right.", env=secret).exits(0)
    for text in (*said, (project.data / "accepted-differences.yaml").read_text()):
        assert "new --sum" in text and "pears 12" in text and "hunter2" not in text and "kept out" not in text
