"""Each reader leaves out packaging and nothing else, and says where a change is."""

import base64
import bz2
import gzip
import hashlib
import io
import lzma
import random
import re
import struct
import tarfile
import zipfile
import zlib
from functools import reduce

import brotli
import pytest
import zstandard
from PIL import Image

from samples import database_of, parquet_of, pdf_of, picture_of, tar_of, workbook_of, zip_of
from shadow_oracle.compare.cell import judge_cell
from shadow_oracle.compare.explain import explained
from shadow_oracle.config.rules import pack
from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import CellInfo
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.text import decode
from shadow_oracle.model.verdict import as_shown
from shadow_oracle.mutate.proof import prove_capture
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.readers.captures import read_capture
from shadow_oracle.readers.recent import Recent
from shadow_oracle.report.wording import one_line
from shadow_oracle.store import cellfile

CONTENTS = pack("contents")
INFO = CellInfo("a", "a")
RED = (255, 0, 0, 255)
PRICES = "CREATE TABLE prices(id TEXT PRIMARY KEY, price); INSERT INTO prices VALUES "


@pytest.fixture(autouse=True)
def nothing_read_yet(monkeypatch):
    """Some tests lower a limit."""
    monkeypatch.setattr("shadow_oracle.readers.captures._recent", Recent(0))


def written(data, name="out"):
    entry = {"change": "created", "type": "file", "mode": "0644", "content": decode(data)}
    return Capture(0, effects={"files": {name: entry}})


def answered(data, media_type, **headers):
    return Capture(
        200, {"content-type": media_type, **{k.replace("_", "-"): v for k, v in headers.items()}}, decode(data)
    )


def shown(old, new, rules=CONTENTS, name="out"):
    """What a report says of two files or captures, each of which is first stored and opened again."""
    raw = [side if isinstance(side, Capture) else written(side, name) for side in (old, new)]
    sides = [cellfile.from_bytes(cellfile.to_bytes("a", normalize(side, rules)))[1] for side in raw]
    judged = judge_cell(INFO, *sides)
    result = explained(judged, *sides)
    assert [each._replace(parts=()) for each in result.differences] == list(judged.differences)
    return [" ".join(one_line(each).split()).removeprefix("effects.files ") for each in as_shown(result.differences)]


def wheel_of(code, generator, digest_of=None):
    members = {"a.py": code, "a-1.dist-info/WHEEL": f"Generator: {generator}\nTag: py3\n".encode()}
    hashed = {**members, "a.py": digest_of or code}
    digests = {name: base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode() for name, data in hashed.items()}
    record = "".join(f"{name},sha256={digests[name].rstrip('=')},{len(members[name])}\n" for name in members)
    return zip_of({**members, "a-1.dist-info/RECORD": record})


def with_chunk(png, kind, body):
    return png[:33] + struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4) + png[33:]


def with_webp_chunk(webp):
    return b"RIFF" + struct.pack("<I", len(webp) + 2) + webp[8:] + b"mine\2\0\0\0ab"


def with_comments(*texts):
    return reduce(lambda png, text: with_chunk(png, b"tEXt", b"Comment\0" + text), texts, picture_of())


def grey_png(transparent):
    Image.new("I;16", (2, 2), 5).save(data := io.BytesIO(), "PNG", transparency=transparent)
    return data.getvalue()


def zip_with(**fields):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        info = zipfile.ZipInfo("a")
        for field, value in fields.items():
            setattr(info, field, value)
        archive.writestr(info, "")
    return data.getvalue()


def unicode_name(name):
    return struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"a")) + name


def skippable_frame(magic, data):
    return struct.pack("<II", magic, len(data)) + data


def deep_png(low_byte):
    head = struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0)
    chunks = ((b"IHDR", head), (b"IDAT", zlib.compress(bytes([0, 9, low_byte, 9, 9, 9, 9]))), (b"IEND", b""))
    return b"\x89PNG\r\n\x1a\n" + b"".join(with_chunk(b"", kind, body) for kind, body in chunks)


def core(created, title):
    return {
        "docProps/core.xml": f'<p><dc:title>{title}</dc:title><dcterms:created a="b">{created}</dcterms:created></p>'
    }


def form_data(boundary, *fields):
    parts = [b'Content-Disposition: form-data; name="%s"\r\n\r\n%s\r\n' % field for field in fields]
    body = b"".join(b"--%s\r\n%s" % (boundary, part) for part in parts) + b"--%s--\r\n" % boundary
    return answered(body, f"multipart/form-data; boundary={boundary.decode()}")


def form(text):
    return answered(text, "application/x-www-form-urlencoded")


def sent(message):
    return Capture(0, effects={"egress": [{"method": "POST", "headers": message.headers, "body": message.body}]})


TEXT = b"one two three\n" * 40
SAME = {
    "zip": lambda: (zip_of({"a": "1", "b": "2"}), zip_of({"b": "2", "a": "1"}, 2024, zipfile.ZIP_STORED)),
    "zipapp": lambda: [b"#!/usr/bin/env python3\n" + zip_of({"a": "1"}, year) for year in (2020, 2021)],
    "zip fields": lambda: (zip_with(external_attr=0x20), zip_with(external_attr=0x80, extra=unicode_name(b"a"))),
    "zstd index": lambda: [zstandard.compress(TEXT) + skippable_frame(0x184D2A5E, index) for index in (b"1", b"22")],
    "tar": lambda: (tar_of({"a": b"1", "b": b""}), tar_of({"b": b"", "a": b"1"}, tarfile.GNU_FORMAT, mtime=9)),
    "gzip": lambda: (gzip.compress(TEXT, 1, mtime=1), gzip.compress(TEXT[:9]) + gzip.compress(TEXT[9:])),
    "bzip2": lambda: (bz2.compress(TEXT, 1), bz2.compress(TEXT[:9]) + bz2.compress(TEXT[9:])),
    "xz": lambda: (
        lzma.compress(TEXT, preset=0),
        lzma.compress(TEXT[:9], preset=1) + lzma.compress(TEXT[9:], preset=1),
    ),
    "zstd": lambda: (zstandard.compress(TEXT, 1), zstandard.compress(TEXT[:9]) + zstandard.compress(TEXT[9:])),
    "nested": lambda: [gzip.compress(tar_of({"a.zip": zip_of({"b": "1"}, year)})) for year in (2020, 2021)],
    "office": lambda: (zip_of(core("2020", "T")), zip_of(core("2021", "T"))),
    "wheel": lambda: (wheel_of(b"x = 1", "one"), wheel_of(b"x = 1", "another")),
    "sqlite": lambda: (
        database_of(PRICES + "('a', 1), ('b', 2)"),
        database_of(
            f"PRAGMA page_size = 512; {PRICES} ('b', 2), ('c', 3), ('a', 1); DELETE FROM prices WHERE id = 'c'"
        ),
    ),
    "png": lambda: (picture_of(texts={"Software": "one"}), picture_of(mode="L", compress_level=0)),
    "jpeg": lambda: (picture_of(kind="JPEG"), picture_of(kind="JPEG", progressive=True)),
    "gif": lambda: (picture_of(kind="GIF"), picture_of(kind="GIF", mode="L", optimize=False)),
    "webp": lambda: [picture_of([((1, 1), RED)], "WEBP", lossless=True, method=n, quality=n * 16) for n in (0, 6)],
    "pdf": lambda: (pdf_of(), pdf_of("BT\n/F1 9.0 Tf\n(Pay 100)Tj ET", producer="two", spare_objects=2)),
    "parquet": lambda: [parquet_of({"a": [1.5, float("nan"), None]}, row_group_size=size) for size in (1, 9)],
    "br": lambda: [answered(brotli.compress(TEXT, quality=n), "text/plain", content_encoding="br") for n in (0, 9)],
    "form": lambda: (form(b"a=x+y&b=2"), form(b"b=2&a=x%20y")),
    "multipart": lambda: (
        sent(form_data(b"A", (b"a", b"1"), (b"f", zip_of({"a": "1"})))),
        sent(form_data(b"BB", (b"f", zip_of({"a": "1"}, 2021)), (b"a", b"1"))),
    ),
}


@pytest.mark.parametrize("name", SAME)
def test_packaging_is_left_out_under_a_rule_and_explained_without_one(name):
    old, new = SAME[name]()
    assert shown(old, new) == []
    assert "the same content; only the container differs" in " ".join(shown(old, new, rules=()))


CHANGED = {
    "out d/a line 2 2⏎ -> 3⏎": lambda: [zip_of({"d/a": f"1\n{n}\n"}) for n in (2, 3)],
    'out a mode "0644" -> "0755"': lambda: [zip_of({"a": ""}, mode=mode) for mode in (0o100644, 0o100755)],
    "out b added": lambda: (zip_of({"a": ""}), zip_of({"a": "", "b": ""})),
    "out (unlisted bytes) added": lambda: (zip_of({"a": ""}), zip_of({"a": ""}) + b"more"),
    "out mimetype is first and stored true -> false": lambda: [
        zip_of({"mimetype": "x"}, method=method) for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    ],
    'out a unicode name added: "b"': lambda: [zip_with(extra=unicode_name(name)) for name in (b"a", b"b")],
    'out a flags added: "read-only, hidden"': lambda: [zip_with(external_attr=bits) for bits in (0x20, 0x23)],
    'out a type "file" -> "fifo"': lambda: [zip_of({"a": ""}, mode=mode) for mode in (0o100644, 0o010644)],
    "out a system added: 0": lambda: [zip_with(external_attr=0o755 << 16, create_system=system) for system in (3, 0)],
    "#!/bin/sh": lambda: [b"#!/bin/%s\n" % shell + zip_of({"a": ""}) for shell in (b"sh", b"bash")],
    "has a skippable frame": lambda: (
        zstandard.compress(TEXT),
        zstandard.compress(TEXT) + skippable_frame(0x184D2A50, b"a"),
    ),
    'out metadata version "1" -> "2"': lambda: [picture_of(texts={"version": number}) for number in "12"],
    "out metadata earlier text Comment": lambda: [with_comments(b"z", text) for text in (b"a", b"b")],
    'out metadata xmp "a" -> "b"': lambda: [picture_of(texts={"XML:com.adobe.xmp": text}) for text in "ab"],
    "out metadata transparency 5 -> 6": lambda: (grey_png(5), grey_png(6)),
    "<dc:title>U": lambda: (zip_of(core("2020", "T")), zip_of(core("2020", "U"))),
    "out a.py line 1 x = 1 -> x = 2": lambda: (wheel_of(b"x = 1", "one"), wheel_of(b"x = 2", "one")),
    "RECORD line 2 a.py (correct)": lambda: (wheel_of(b"x = 1", "one"), wheel_of(b"x = 1", "one", b"x = 2")),
    'out a target "b" -> "c"': lambda: [tar_of({"a": b""}, type=tarfile.SYMTYPE, linkname=to) for to in "bc"],
    "out a owner": lambda: (tar_of({"a": b""}), tar_of({"a": b""}, uid=7)),
    "out a attributes added": lambda: (tar_of({"a": b""}), tar_of({"a": b""}, pax_headers={"SCHILY.xattr.a": "b"})),
    "out a.zip b line 1 1 -> 2": lambda: [lzma.compress(tar_of({"a.zip": zip_of({"b": n})}), preset=0) for n in "12"],
    "gzip became bzip2": lambda: (gzip.compress(TEXT), bz2.compress(TEXT)),
    "out Prices & more!B2 value 2.5 -> 3.5": lambda: [workbook_of([["a", "b"], ["c", n]]) for n in (2.5, 3.5)],
    'out Prices & more!A1 value "a" -> "c"': lambda: [workbook_of([[text, "b"], ["c", 1]]) for text in "ac"],
    'out Prices & more!A1 value 1 -> "1"': lambda: [workbook_of([[value]]) for value in (1, "1")],
    'out Prices & more!A1 formula "B1" -> "B2"': lambda: [workbook_of([[text]]) for text in ("=B1", "=B2")],
    'out prices row id="b" price 2.5 -> 3.5': lambda: [
        database_of(f"{PRICES} ('a', 1), ('b', {n})") for n in (2.5, 3.5)
    ],
    "price 1 -> 1.0": lambda: [database_of(f"{PRICES} ('a', {n})") for n in ("1", "1.0")],
    'price "A" -> {"blob":"41"}': lambda: [database_of(f"{PRICES} ('a', {n})") for n in ("'A'", "x'41'")],
    "out schema index i added": lambda: [
        database_of(f"{PRICES} ('a', 1); {more}") for more in ("", "CREATE INDEX i ON prices(price)")
    ],
    "2 of 200 pixels differ, by up to 155 of 255, within x 3-5, y 1-2": lambda: (
        picture_of(mode="RGBA"),
        picture_of([((3, 1), RED), ((5, 2), RED)], mode="RGBA"),
    ),
    'out metadata Title "a" -> "b"': lambda: [picture_of(texts={"Title": title}) for title in "ab"],
    "chunk prIv added": lambda: (picture_of(), with_chunk(picture_of(), b"prIv", b"x")),
    "after the end added": lambda: (picture_of(kind="JPEG"), picture_of(kind="JPEG") * 2),
    'metadata comment "a" -> "b"': lambda: [picture_of(kind="JPEG", comment=text) for text in "ab"],
    "metadata extension added": lambda: ((gif := picture_of(kind="GIF")), gif[:-1] + b"!\xff\x01a\0;"),
    "chunk mine added": lambda: ((webp := picture_of(kind="WEBP")), with_webp_chunk(webp)),
    "16-bit samples": lambda: (deep_png(1), deep_png(2)),
    "out page 1 drawing line 1 1 w⏎ -> 2 w⏎": lambda: (pdf_of("1 w"), pdf_of("2 w")),
    "XObject Im (stream) 1 of 1 pixels differ": lambda: (pdf_of(), pdf_of(pixel=b"abd")),
    'URI "a" -> "b"': lambda: (pdf_of(), pdf_of(link="b")),
    'Title "T" -> "U"': lambda: (pdf_of(), pdf_of(title="U")),
    "out rows row 2 a 2 -> 3": lambda: [parquet_of({"a": [1, n]}) for n in (2, 3)],
    "body /sum 1 -> 2": lambda: [
        answered(zstandard.compress(b'{"sum": %d}' % n), "application/json", content_encoding="zstd") for n in (1, 2)
    ],
    'a [0] "1" -> "2"': lambda: (form(b"a=1&a=3"), form(b"a=2&a=3")),
    "body f a line 1 1 -> 2": lambda: [form_data(b"A", (b"f", zip_of({"a": n}))) for n in "12"],
}


@pytest.mark.parametrize("rules", [CONTENTS, ()], ids=["read", "bytes"])
@pytest.mark.parametrize("expected", CHANGED)
def test_one_change_is_one_line(expected, rules):
    lines = shown(*CHANGED[expected](), rules)
    assert len(lines) == 1 and expected in lines[0], lines


def test_the_text_of_a_page_comes_before_its_drawing():
    lines = shown(pdf_of(), pdf_of("BT /F1 9 Tf (Pay 900) Tj ET"))
    assert len(lines) == 2 and lines[0] == "out page 1 line 1 Pay 100 -> Pay 900"


@pytest.mark.parametrize("rules", [CONTENTS, ()], ids=["read", "bytes"])
def test_a_drawing_that_moved_as_a_whole_is_one_line(rules):
    (line,) = shown(*(pdf_of("".join(f"{n} {shift} l " for n in range(20))) for shift in (1, 2)), rules)
    assert "0 1 l⏎ -> 0 2 l⏎ (and at least 19 more in the drawing)" in line


def test_a_style_and_the_last_of_two_members_with_one_name_are_compared():
    assert any("A1 style added" in line for line in shown(workbook_of([[1]]), workbook_of([[1]], bold=True)))
    with pytest.warns(UserWarning):
        assert shown(zip_of([("a", "1"), ("a", "2")]), zip_of([("a", "2"), ("a", "1")]))


def test_plain_text_under_the_name_of_a_coding_does_not_pass_for_it():
    old, new = (answered(body, "text/plain", content_encoding="br") for body in (brotli.compress(TEXT), TEXT))
    assert shown(old, new) == ["headers content-encoding br (decoded) -> br"]


FILES = [name for name in SAME if name not in ("br", "form", "multipart")]


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_short_is_compared_as_bytes_with_a_note(name):
    whole = SAME[name]()[0]
    for size in (min(len(whole), 1400) * 3 // 4, len(whole.rstrip(b"\0\n")) - 1):
        if name == "tar":
            size = min(size, 1400)
        (line,) = shown(whole, whole[:size])
        assert "in the candidate, out is compared as bytes, since the" in line


@pytest.mark.parametrize("name", FILES)
def test_damage_never_raises_and_more_at_the_end_never_passes(name):
    whole, chance = SAME[name]()[0], random.Random(name)
    for _ in range(12):
        at = chance.randrange(min(len(whole), 600))
        normalize(written(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :]), CONTENTS)
    assert shown(whole, whole + b"appended")


@pytest.mark.parametrize(
    ("limit", "value", "data", "cause"),
    [
        ("READ_UNPACKED_BYTES", limits.MIB, gzip.compress(bytes(2 * limits.MIB)), "unpacks to more than 1 MiB"),
        ("READ_UNPACKED_BYTES", limits.MIB, zip_of({"a": bytes(2 * limits.MIB)}), "unpacks to more than 1 MiB"),
        ("READ_MEMBERS", 2, tar_of(dict.fromkeys("abc", b"")), "has more than 2 members"),
        ("READ_NESTING", 2, gzip.compress(gzip.compress(gzip.compress(b"a"))), "is nested more than 2 levels deep"),
        ("READ_PIXELS", 199, zip_of({"a": picture_of()}), "has a picture of more than 199 pixels"),
    ],
    ids=["stream", "index", "members", "nesting", "pixels"],
)
def test_past_a_limit_the_bytes_are_compared(monkeypatch, limit, value, data, cause):
    monkeypatch.setattr(limits, limit, value)
    read = read_capture(written(data), CONTENTS)
    assert read.capture == written(data) and read.notes == (f"out is compared as bytes, since it {cause}",)


def test_a_table_too_large_for_rows_still_locates_a_change(monkeypatch):
    monkeypatch.setattr(limits, "READ_VALUES", 10)
    rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5000) SELECT i, i FROM n"
    table = f"CREATE TABLE t(id INTEGER PRIMARY KEY, v); INSERT INTO t {rows}; "
    assert len(shown(database_of(table), database_of(table + "DELETE FROM t WHERE id = 2500"))) == 2
    changed = database_of(table + "UPDATE t SET v = 0 WHERE id = 2500")
    (line,) = shown(database_of(table), changed)
    first, rows = map(
        int, re.fullmatch(r"out t rows from id=(\d+) v differs within these (\d+) rows; .*", line).groups()
    )
    assert 2500 in range(first, first + rows) and rows < 2000
    for selector in (Selector(pointer="/t/*/v"), Selector(key="v")):
        assert shown(database_of(table), changed, [*CONTENTS, Rule("m", selector, "mask", "<V>")]) == []
    assert shown(database_of(table), changed, [*CONTENTS, Rule("m", Selector(match="[0-9a-f]{8,}"), "mask", "<HEX>")])


@pytest.mark.parametrize("archive_of", [zip_of, tar_of])
def test_the_order_of_members_does_not_decide_which_are_kept_as_text(monkeypatch, archive_of):
    monkeypatch.setattr(limits, "STORED_FILES_BYTES", 5)
    assert shown(archive_of({"a": b"one", "b": b"two"}), archive_of({"b": b"two", "a": b"one"})) == []


@pytest.mark.parametrize("archive_of", [zip_of, tar_of])
def test_a_member_that_grows_does_not_turn_another_into_a_digest(monkeypatch, archive_of):
    monkeypatch.setattr(limits, "STORED_FILES_BYTES", 12)
    old, new = (archive_of({"a": text, "b": b"two two 2", "c": b"three three"}) for text in (b"one", b"one!"))
    assert shown(old, new) == ["out a line 1 one -> one!"]


def test_what_was_read_is_kept_up_to_a_weight():
    recent, made = Recent(10), []
    for key in "abbaca":
        recent.get(key, lambda key=key: (made.append(key), 5))
    assert made == list("abca")


def test_a_named_reader_takes_only_its_format_under_any_compression():
    only_tar = [Rule("r", Selector(("*",)), "read", "tar")]
    assert shown(*SAME["nested"](), only_tar) == []
    assert shown(*SAME["gzip"](), only_tar) and shown(*SAME["zip"](), only_tar)


def test_rules_act_inside_wherever_they_stand_in_the_list():
    mask = Rule("m", Selector(match=r"\d+"), "mask", "<N>")
    assert shown(zip_of({"a": "took 1"}), zip_of({"a": "took 22"}), [mask, *CONTENTS]) == []
    on_stdout = [Capture(0, body=decode(tar_of({"a": b""}, mode=mode))) for mode in (0o644, 0o755)]
    assert shown(*on_stdout, [mask, *CONTENTS]) == ['body a mode "0644" -> "0755"']
    lines = Rule("s", Selector(("effects.files",)), "sort")
    assert shown(gzip.compress(b"a\nb\n"), gzip.compress(b"b\na\n"), [lines, *CONTENTS]) == []
    column = Rule("c", Selector(pointer="/prices/*/price"), "mask", "<P>")
    assert shown(*(database_of(f"{PRICES} ('a', {n})") for n in (1, 2)), [column, *CONTENTS]) == []


def test_a_tolerance_bounds_each_channel_of_each_pixel():
    rules = [*CONTENTS, Rule("t", Selector(), "tolerance", {"abs": "2"})]
    assert shown(picture_of(), picture_of([((0, 0), (102, 98, 100, 255))]), rules) == []
    assert shown(picture_of(), picture_of([((0, 0), (100, 100, 103, 255))]), rules)
    assert shown(picture_of(mode="RGBA"), picture_of([((0, 0), (100, 100, 100, 0))], mode="RGBA"), rules)


def test_mutation_finds_what_a_rule_hides_inside():
    raw = written(zip_of({"a": "took 12"}))
    proof = prove_capture(INFO, raw, [*CONTENTS, Rule("m", Selector(("effects.files",), r"\d+"), "mask", "<N>")])
    assert "effects.files" in proof.proven
    assert [(blind.path, blind.by) for blind in proof.blind] == [("/out/content/$read:zip/a/content", "m")]


PADDING = "<p>filler</p>" * 400


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            f'<d v="1">{PADDING}<p>Pay 100</p>{PADDING}</d>',
            f'<d v="2">{PADDING}<p>Pay 900</p>{PADDING}<br><b>!</b></d>',
            ['out /d/@v "1" -> "2"', 'out /d/p[401] "Pay 100" -> "Pay 900"', 'out /d/br added: "<br><b>!</b>"'],
        ),
        (
            f'{{"a":"{PADDING}","b":[1],"c":2}}',
            f'{{"a":"{PADDING}","c":2,"b":[3]}}',
            ["out /b/0 1 -> 3", "out the order of keys changed"],
        ),
        ("name,price\nfig,2.5\n", "name,price\nfig,3.5\n", ['out row 2 (fig), column price "2.5" -> "3.5"']),
        ("name,price\nfig,2.5\n", 'name,price\n"fig",3.5\n', ['out line 2 fig,2.5⏎ -> "fig",3.5⏎']),
    ],
    ids=["xml", "json", "csv", "csv quoting"],
)
def test_a_line_is_explained_by_path_or_by_column(old, new, expected):
    assert shown(old.encode(), new.encode(), rules=()) == expected
