"""The `read` action, through the real command."""

import base64
import calendar
import subprocess
import sys

import pytest

from samples import picture_of, zip_of
from servers import server, service
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.contents import readers
from shadow_oracle.learn.evidence import Evidence
from shadow_oracle.learn.lines import Reader
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.text import decode
from shadow_oracle.normalize.engine import normalize
from support import environment

EXPORT = """
    import os, random, uuid, zipfile
    with zipfile.ZipFile("report.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        when = (2020, 1, 1, 0, random.randrange(60), random.randrange(60))
        archive.writestr(zipfile.ZipInfo("a.txt", when), f"total %d\\nid {%s}\\n", zipfile.ZIP_DEFLATED)
"""


def python(project, name, body):
    return project.program(name, body, f"{sys.executable} -S")


def printing(data):
    return f"echo {base64.b64encode(data).decode()} | base64 -d"


@pytest.fixture
def product(project):
    project.cells({"id": "a", "exec": {}})
    project.write("oracle/rules.yaml", {"packs": ["contents"]})
    return project


def test_init_turns_the_readers_on(project):
    project.shadow("init").exits(0)
    project.cells({"id": "a", "exec": {}})
    project.gate(printing(zip_of({"a": "1"})), printing(zip_of({"a": "1"}, 2024))).exits(0)


def test_the_command_that_a_report_offers_allows_another_container(project):
    project.cells({"id": "a", "exec": {}})
    project.shadow("record", "--bin", project.program("old", printing(zip_of({"a": "1"})))).exits(0)
    new = project.program("new", printing(zip_of({"a": "1"}, 2024)))
    run = project.shadow("replay", "--candidate", new).exits(2, "the same content; only the container differs")
    command = run.out.partition("To allow that: ")[2].partition("\n")[0]
    subprocess.run(command, shell=True, cwd=project.path, env=environment(), check=True, capture_output=True)
    project.shadow("replay", "--candidate", new).exits(0)


def test_learn_proposes_read_and_learns_inside(project):
    project.cells({"id": "a", "exec": {}})
    old, new = (python(project, f"v{total}", EXPORT % (total, "uuid.uuid4()")) for total in (5, 6))
    project.shadow("learn", "--bin", old, "--write").exits(0)
    assert "read: zip" in (project.data / "rules/learned.yaml").read_text()
    project.shadow("learn", "--bin", old, "--write").exits(0)
    project.replay(old, old).exits(0)
    project.replay(old, new).exits(2, "report.zip a.txt", "total 6")


def test_learn_proposes_read_for_a_zip_whose_time_did_not_happen_to_move():
    steady, dated = (Capture(0, body=decode(zip_of({"a": "1"}, year))) for year in (2020, 2031))
    window = Window(start := calendar.timegm((2031, 1, 1, 0, 0, 0)), start + 1)
    found = [readers(Evidence([each] * 3, normalize, Reader(window, ""))) for each in (steady, dated)]
    assert [[one.rule.argument for one in rules] for rules in found] == [[], ["zip"]]


def test_an_accepted_change_inside_forgives_no_other(product):
    old, new, worse = (python(product, f"v{total}", EXPORT % (total, "1")) for total in (5, 6, 7))
    product.replay(old, new).exits(2)
    product.shadow("accept", "--cell", "a", "--why", "It was wrong.", "--breaking", "It is right.").exits(0)
    product.replay(old, new).exits(0)
    product.replay(old, worse).exits(2)


def test_a_missing_extra_is_never_a_pass(product):
    same = printing(zip_of({"a.png": picture_of()}))
    without = "import sys; sys.modules['PIL'] = None"
    product.gate(same, same, prelude=without).exits(1, "missing-dependency", "shadow-oracle[images]")


def test_the_same_damaged_file_passes_with_a_warning(product):
    same = printing(zip_of({"a": "1"})[:40]) + " > out.zip"
    product.gate(same, same).exits(0, "out.zip is compared as bytes, since the zip reader cannot read it")


@pytest.mark.parametrize("rules", [{"packs": ["contents"]}, {}], ids=["read", "bytes"])
def test_a_secret_inside_an_archive_is_never_shown(product, rules):
    product.write("oracle/rules.yaml", rules)
    product.write("oracle/oracle.yaml", {"secrets": ["TOKEN"]})
    old, new = (python(product, f"v{n}", EXPORT.replace("\\nid", " ") % (n, "os.environ['TOKEN']")) for n in (5, 6))
    run = product.replay(old, new, env={"TOKEN": "hunter2-hunter2"}).exits(2, "report.zip a.txt")
    assert not any(b"hunter2" in data for data in (run.text.encode(), *product.tree(".shadow").values()))


@pytest.mark.parametrize("target", ["'big.tar'", "'/dev/stdout'"], ids=["file", "stdout"])
def test_what_is_too_large_to_store_is_still_read(product, target):
    code = f"""
        import io, random, tarfile
        with tarfile.open(fileobj=open({target}, "wb"), mode="w|") as archive:
            for name, data in (("zeros", bytes(17 << 20)), ("small", b"%d")):
                info = tarfile.TarInfo(name)
                info.size, info.mtime = len(data), random.randrange(1 << 30)
                archive.addfile(info, io.BytesIO(data))
    """
    old, new = (python(product, f"v{n}", code % n) for n in (1, 2))
    product.shadow("record", "--bin", old).exits(0)
    product.shadow("renormalize", "oracle/golden/v1").exits(0)
    product.shadow("replay", "--candidate", old).exits(0)
    product.shadow("replay", "--candidate", new).exits(2, "small  line 1")


def test_a_row_that_is_only_in_the_log_is_read(product):
    boot = """
        import sqlite3, uuid
        db = sqlite3.connect("app.db", isolation_level=None, check_same_thread=False)
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE invoices(id INTEGER PRIMARY KEY, tax)")
    """
    answer = 'db.execute("INSERT INTO invoices(tax) VALUES (%d)"); reply()'
    service(product, shared=True)
    product.cells({"id": "a", "http": {}}, {"id": "b", "http": {}})
    old, same, new = (server(product, name, answer % tax, boot) for name, tax in (("old", 1), ("same", 1), ("new", 2)))
    product.replay(old, same).exits(0)
    product.replay(old, new).exits(2, "app.db invoices row id=2 tax")


def test_the_page_shows_both_images_and_their_difference(product):
    product.gate(printing(picture_of()), printing(picture_of([((1, 1), (0, 0, 0, 255))]))).exits(2, "1 of 200 pixels")
    page = (product.path / ".shadow/last/report.html").read_text()
    assert "img-src data:" in page
    assert all(f'<img alt="{name}" src="data:image/png' in page for name in ("Golden", "Candidate", "Difference"))
    product.shadow("show", "a").exits(0, "within x 1-1, y 1-1")


def test_a_product_adds_a_reader_whose_code_is_among_the_inputs(product):
    reader = """
        def recognizes(name, head):
            return head.startswith(b"STAMPED")
        def read(data):
            return {"value": int(data.split()[2])}
    """
    product.write("oracle/readers/stamped.py", reader)
    product.gate("echo STAMPED 1 5", "echo STAMPED 2 6").exits(2, "value", "5  ->  6")
    product.gate("echo STAMPED 1 5", "echo STAMPED 2").exits(2)
    product.shadow("record", "--bin", "./old").exits(0)
    product.shadow("replay", "--candidate", product.program("new", "echo STAMPED 2 5")).exits(0)
    product.write("oracle/readers/stamped.py", reader.replace("[2]", "[1]"))
    product.shadow("replay", "--candidate", "./new").exits(3, "renormalize")


@pytest.mark.parametrize(
    ("rule", "message"),
    [({"read": "sqlight"}, 'did you mean "sqlite"'), ({"read": "auto", "match": "a"}, "takes whole files and bodies")],
)
def test_a_mistake_in_a_read_rule_is_located(product, rule, message):
    product.write("oracle/rules.yaml", {"rules": [{"id": "r", **rule}]})
    product.shadow("cells").exits(3, "rules.yaml:", message)
