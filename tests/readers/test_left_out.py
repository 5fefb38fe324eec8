"""What a reader leaves out passes, and the report says so where the two sides differ in it."""

import gzip
from types import SimpleNamespace

import pytest

from samples import database_of, tar_of, zip_of
from shadow_oracle.gate import left_out
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.text import decode

AB, BA = {"a": b"1", "b": b"2"}, {"b": b"2", "a": b"1"}
KEYED = "CREATE TABLE t(k TEXT PRIMARY KEY) %s; INSERT INTO t VALUES ('%s'), ('%s')"
PLAIN = "CREATE TABLE t(v); INSERT INTO t(rowid, v) VALUES (%d, 'x')"
DECLARED = "CREATE TABLE t(id INTEGER PRIMARY KEY); INSERT INTO t VALUES (%d), (%d)"


def written(data, name="out"):
    return Capture(0, effects={"files": {name: {"content": decode(data)}}})


def warnings(old, new, read=b'"$read:zip" "$read:tar" "$read:sqlite"'):
    sides = (SimpleNamespace(raw=lambda _, raw=raw: raw, as_written=lambda _: read) for raw in (old, new))
    return list(left_out.warnings(*sides, ["one", "two"]))


@pytest.mark.parametrize(
    ("old", "new", "place"),
    [
        (written(zip_of(AB)), written(zip_of(BA)), "out"),
        (written(zip_of(AB), "app-1.jar"), written(zip_of(BA), "app-2.jar"), "app-2.jar"),
        (written(zip_of({"x.jar": zip_of(AB)})), written(zip_of({"x.jar": zip_of(BA)})), "x.jar in out"),
        (written(gzip.compress(tar_of(AB)), "x.tar.gz"), written(gzip.compress(tar_of(BA)), "x.tar.gz"), "x.tar.gz"),
        (Capture(0, body=decode(zip_of(AB))), Capture(0, body=decode(zip_of(BA))), "the body"),
        (written(database_of(PLAIN % 1)), written(database_of(PLAIN % 7)), 'the table "t" in out'),
        (
            written(database_of(KEYED % ("", "a", "b"))),
            written(database_of(KEYED % ("", "b", "a"))),
            'the table "t" in out',
        ),
    ],
)
def test_it_is_said_once_with_its_place(old, new, place):
    [warning] = warnings(old, new)
    assert warning.startswith("In one, two, ") and f"differs, and `read` does not compare it: see {place}. " in warning


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (zip_of(AB), zip_of(AB, 2024)),
        (zip_of(AB), zip_of({"accepted": b"3", **AB})),
        (tar_of(AB), tar_of(AB, mtime=5)),
        (database_of(PLAIN % 1), database_of(f"PRAGMA page_size = 512; {PLAIN % 1}")),
        (database_of(DECLARED % (1, 2)), database_of(DECLARED % (2, 1))),
        (database_of(KEYED % ("WITHOUT ROWID", "a", "b")), database_of(KEYED % ("WITHOUT ROWID", "b", "a"))),
    ],
    ids=["times", "a new member", "tar", "pages", "declared", "without rowid"],
)
def test_nothing_is_said_where_they_agree(old, new):
    assert warnings(written(old), written(new)) == []


def test_without_the_raw_bytes_it_may_differ():
    content = Capture(0, body={"$read:zip": {}})
    for old in (None, content):
        [warning] = warnings(old, written(zip_of(AB)), b'"$read:zip"')
        assert "the order of an archive's members may differ" in warning


def test_a_jar_in_another_order_passes_with_a_warning(project):
    project.cells({"id": "a", "exec": {}})
    project.write("oracle/rules.yaml", {"packs": ["contents"]})
    for name, members in (("old", AB), ("new", BA)):
        project.write(f"{name}.jar", zip_of(members))
    old, new = (project.program(name, f"cp '{project.path}/{name}.jar' app.jar") for name in ("old", "new"))
    project.replay(old, new).exits(0, "In a, the order of an archive's members differs", "see app.jar")
