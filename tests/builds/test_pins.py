"""Pinned downloads, against a server of our own on loopback."""

import hashlib
import io
import json
import shutil
import stat
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest

from shadow_oracle.builds import archives, download
from shadow_oracle.builds.binaries import host_triple
from shadow_oracle.model.errors import ShadowError

PROGRAM = b"#!/bin/sh\necho pinned\n"
LINK, HARD_LINK = tarfile.SYMTYPE, tarfile.LNKTYPE


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tar(*members, compression="gz"):
    """Each is (name, content), or (name, type, link target)."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for name, *rest in members:
            info = tarfile.TarInfo(name)
            if len(rest) == 2:
                info.type, info.linkname = rest
                archive.addfile(info)
            else:
                info.size, info.mode = len(rest[0]), 0o4755 if rest[0].startswith(b"#!") else 0o644
                archive.addfile(info, io.BytesIO(rest[0]))
    return buffer.getvalue()


def zipped(*members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, *rest in members:
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK | 0o777) << 16 if len(rest) == 2 else 0
            archive.writestr(info, rest[-1])
    return buffer.getvalue()


RELEASE = tar(("./t-1/README", b"notes"), ("./t-1/bin/tool", PROGRAM), ("./t-1/bin/t", LINK, "tool"))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, body = self.server.answers.get(self.path.partition("?")[0], (404, {}, b""))
        self.send_response(status)
        for name, value in (headers or {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Site:
    def __init__(self, project, server, cache):
        self.project, self.answers, self.requests, self.cache = project, server.answers, server.requests, cache
        self.url = f"http://127.0.0.1:{server.server_port}"

    def publish(self, content, asset="tool.tar.gz", pinned=None, **binary):
        self.answers[f"/1.0/{asset}"] = 200, {}, content
        spec = {"version": "1.0", "url": f"{self.url}/{{{{version}}}}/{asset}", **binary}
        self.project.write("oracle/oracle.yaml", {"binaries": {"golden": spec}})
        self.project.write("oracle/golden-digests.tsv", f"# pins\n1.0\t{asset}\t{pinned or sha256(content)}\n")

    def fetch(self, *args):
        return Path(self.project.shadow("fetch-golden", *args).exits(0).out.rstrip("\n"))

    def refuses(self, *messages):
        run = self.project.shadow("fetch-golden").exits(3, *messages)
        assert not list(self.cache.glob("*")) and not run.out
        return run


@pytest.fixture
def site(project, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    project.cells({"id": "cli|run", "exec": {"args": []}})
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.answers, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield Site(project, server, tmp_path / "my cache/shadow-oracle")
        server.shutdown()


@pytest.mark.parametrize(
    ("asset", "content"),
    [
        ("tool", PROGRAM),
        ("tool.tar.gz", RELEASE),
        ("tool.tar.xz", tar(("tool", PROGRAM), compression="xz")),
        ("tool.tar", tar(("tool", PROGRAM), compression="")),
        ("tool.zip", zipped(("bin/tool", PROGRAM))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_form_is_fetched_once_and_can_be_run(site, asset, content):
    site.publish(content, asset)
    path = site.fetch()
    assert path.read_bytes() == PROGRAM and stat.S_IMODE(path.stat().st_mode) == 0o755
    assert site.fetch("--check") == path and site.requests == [f"/1.0/{asset}"]


@pytest.mark.parametrize(("problem", "libc"), [(None, "gnu"), (OSError(22, "Invalid"), "musl"), (ValueError(), "musl")])
def test_the_triple_names_the_c_library_that_answers(monkeypatch, problem, libc):
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("os.confstr", Mock(return_value="glibc 2.36", side_effect=problem))
    assert host_triple().endswith(f"-unknown-linux-{libc}")


def test_a_file_url_and_its_placeholders(site):
    asset = f"tool-{host_triple()}.tar.gz"
    site.project.write(f"dist/{asset}", RELEASE)
    for url in ("file://{{root}}/dist/tool-{{triple}}.tar.gz", (site.project.path / "dist" / asset).as_uri()):
        site.publish(RELEASE, asset, url=url)
        assert site.fetch().read_bytes() == PROGRAM and not site.requests
        shutil.rmtree(site.cache)


def test_a_wrong_digest_is_refused_and_a_token_is_not_shown(site):
    site.publish(RELEASE, pinned="0" * 64, url=f"{site.url}/1.0/tool.tar.gz?token=hunter2")
    assert "hunter2" not in site.refuses(f"has the sha256 {sha256(RELEASE)}, but the pin is 000").text


def test_a_cut_transfer_is_refused(site):
    site.publish(RELEASE)
    site.answers["/1.0/tool.tar.gz"] = 200, {"Content-Length": len(RELEASE)}, RELEASE[:50]
    site.refuses(f"cut short, at 50 of {len(RELEASE)} bytes")
    site.answers["/1.0/tool.tar.gz"] = 200, {"Transfer-Encoding": "chunked"}, b"5\r\nhello\r\n"
    site.refuses("cut short")
    del site.answers["/1.0/tool.tar.gz"]
    site.refuses("the server answered 404")


def test_a_redirect_is_followed_and_still_held_to_the_pin(site):
    site.publish(RELEASE)
    local = site.project.write("local.tar.gz", RELEASE)
    site.answers["/moved"], site.answers["/other"] = (200, {}, RELEASE), (200, {}, b"other")
    for location, message in (("/other", "but the pin is"), (local.as_uri(), "redirect"), ("tool.tar.gz", "redirect")):
        site.answers["/1.0/tool.tar.gz"] = 302, {"Location": location}, b""
        site.refuses(message)
    site.answers["/1.0/tool.tar.gz"] = 302, {"Location": "/moved"}, b""
    assert site.fetch().read_bytes() == PROGRAM


def test_plain_http_is_for_loopback_only():
    """`check_url` only reads the text: nothing is contacted."""
    for url in ("https://example.org/t", "http://localhost:1/t", "http://127.0.0.1/t", "http://[::1]/t"):
        download.check_url(url)
    for url in (
        "http://example.org/t",
        "http://localhost.example.org/t",
        "ftp://localhost/t",
        "https://a:b@localhost/",
    ):
        with pytest.raises(ShadowError, match=r"loopback only|password"):
            download.check_url(url)
    for url, came_from in (("http://localhost/t", "https://example.org/t"), ("http://example.org", "http://localhost")):
        with pytest.raises(ShadowError, match="which is not https"):
            download.check_url(url, came_from)


def test_the_url_is_checked_before_any_request(site):
    site.publish(RELEASE, url=site.url.replace("//", "//user:hunter2@") + "/1.0/tool.tar.gz")
    assert "hunter2" not in site.refuses("password").text and not site.requests


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_that_climbs_out_is_refused(site, pack):
    site.publish(pack(("tool", PROGRAM), ("../../../escaped", b"x")))
    site.refuses("would land outside its folder")
    assert not list(site.cache.parent.parent.rglob("escaped"))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ([("{outside}/escaped", b"x")], "would land outside"),
        ([("up", LINK, "../outside")], "leads outside"),
        ([("up", LINK, "{outside}")], "leads outside"),
        ([("up", LINK, "{outside}"), ("up/escaped", b"x")], "also puts files"),
        ([("up", LINK, "{outside}"), ("up/escaped", LINK, "x")], "also puts files"),
        ([("here", LINK, "."), ("up", LINK, "here/..")], "leads outside"),
        ([("copy", HARD_LINK, "../outside/kept")], "would land outside"),
        ([("pipe", tarfile.FIFOTYPE, "")], "is not a file"),
    ],
)
def test_nothing_in_an_archive_reaches_outside(tmp_path, members, message):
    (outside := tmp_path / "outside").mkdir()
    (outside / "kept").write_text("kept")
    filled = [[p.format(outside=outside) if isinstance(p, str) else p for p in member] for member in members]
    (archive := tmp_path / "a.tar.gz").write_bytes(tar(*filled))
    with pytest.raises(ShadowError, match=message):
        archives.unpack(str(archive), str(tmp_path / "into"))
    assert [path.name for path in outside.iterdir()] == ["kept"]


def test_damaged_and_oversized_archives_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "MOST_BYTES", 100)
    cases = [RELEASE[:60], zipped(("a", b"b"))[:40], b"\x28\xb5\x2f\xfd zstd", tar(("big", bytes(101)))]
    for number, content in enumerate(cases):
        (archive := tmp_path / "a").write_bytes(content)
        with pytest.raises(ShadowError, match="cannot unpack a: "):
            archives.unpack(str(archive), str(tmp_path / str(number)))


def test_the_cache_is_hashed_on_every_use(site):
    site.publish(RELEASE)
    site.project.shadow("fetch-golden", "--check").exits(3, "is not in the cache")
    assert not site.requests
    program = site.fetch()
    (archive,) = site.cache.glob("*/tool.tar.gz")
    for path, downloads in ((program, 1), (program.with_name("planted.so"), 1), (archive, 2)):
        path.write_bytes(b"#!/bin/sh\necho altered\n")
        site.project.shadow("fetch-golden", "--check").exits(2, path.name)
        site.project.shadow("capture", "--bin", "golden", "cli|run").exits(0, "pinned")
        assert len(site.requests) == downloads


def test_several_programs_need_a_member(site):
    content = tar(("t/bin/one", PROGRAM), ("t/bin/two", HARD_LINK, "t/bin/one"))
    site.publish(content)
    site.project.shadow("fetch-golden").exits(3, "t/bin/one, t/bin/two", "`member`")
    site.publish(content, member="bin/two")
    assert site.fetch().name == "two"
    site.publish(content, member="../../tool.tar.gz")
    site.project.shadow("fetch-golden").exits(3, "has no one member")


def test_a_plugin_is_its_download_or_a_member_of_it(site):
    site.answers["/v2/store.tar.gz"] = 200, {}, RELEASE
    url = site.url + "/{{tag}}/store.tar.gz"
    plugins = {"whole": {"url": url, "tag": "v2"}, "part": {"url": url, "tag": "v2", "member": "t-1/README"}}
    site.project.write("oracle/oracle.yaml", {"plugins": {**plugins, "loose": plugins["whole"]}})
    site.project.write(
        "oracle/plugin-digests.tsv", "".join(f"{p}\tv2\tstore.tar.gz\t{sha256(RELEASE)}\n" for p in plugins)
    )
    for name, content in (("whole", RELEASE), ("part", b"notes")):
        assert Path(site.project.shadow("fetch-plugin", name).exits(0).out.strip()).read_bytes() == content
    site.project.shadow("fetch-plugin", "loose").exits(3, "is not pinned", "loose  v2  store.tar.gz  SHA256")
    site.project.shadow("fetch-plugin", "prat").exits(3, 'did you mean "part"')


@pytest.mark.parametrize("binary", [{}, {"env": {"MODE": "old"}}])
def test_a_golden_from_a_pinned_archive_is_accepted_offline_and_no_other_is(site, binary):
    site.publish(RELEASE, **binary)
    project = site.project
    project.shadow("record", "--bin", "golden").exits(0)
    same = project.program("same", "echo pinned # but another build")
    project.replay("golden", same).exits(0)
    project.replay(same, same).exits(3, "is not pinned in golden-digests.tsv")
    project.shadow("record", "--bin", same, "--out", "foreign").exits(0)

    shutil.rmtree(site.cache)
    site.answers.clear()
    site.requests.clear()
    project.shadow("replay", "--candidate", same).exits(0)
    assert not site.requests
    project.replay("./foreign", same).exits(3, "was made by same", "is not pinned")
    meta = project.data / "golden/golden/meta.json"
    meta.write_text(json.dumps({**json.loads(meta.read_text()), "binary_sha256": "1" * 64}))
    project.shadow("replay", "--candidate", same).exits(3, "is not pinned")


def test_the_unpacked_program_is_accepted_by_its_path_too(site):
    site.publish(RELEASE)
    site.project.shadow("record", "--bin", site.fetch()).exits(0)
    site.project.shadow("replay", "--candidate", "golden").exits(0)


def test_a_pin_needs_no_url(project):
    project.cells({"id": "cli|run", "exec": {"args": []}})
    old = project.program("old", "echo hi")
    digest = sha256((project.path / "old").read_bytes())
    project.write("oracle/golden-digests.tsv", f"version asset sha256\r\n1.0  old  {digest.upper()}  # built here\r\n")
    project.replay(old, old).exits(0)
    project.replay(project.program("other", "echo hi #"), old).exits(3, "is not pinned")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("golden-digests.tsv", "", "pins nothing"),
        ("golden-digests.tsv", "# later\n", "pins nothing"),
        ("golden-digests.tsv", "1.0\ttool\tabc\n", ':1: "abc" is not a sha256'),
        ("golden-digests.tsv", "#\n<<<<<<< HEAD\n", ":2: a row is version, asset, sha256"),
        ("golden-digests.tsv", f"1\tt\t{'0' * 64}\n1\tt\t{'1' * 64}\n", "pinned twice"),
        ("oracle.pin", "", "pins nothing"),
        ("oracle.pin", "tag=v1\n", "pins nothing"),
        ("oracle.pin", "tag=v1\nsha256=xyz\n", ':2: "xyz" is not a sha256'),
        ("oracle.pin", f"sha265={'0' * 64}\n", 'did you mean "sha256"'),
    ],
)
def test_a_corrupt_or_empty_pin_file_is_an_error(project, name, text, message):
    project.cells({"id": "cli|run", "exec": {"args": []}})
    project.write(f"oracle/{name}", text)
    project.gate("echo hi", "echo hi").exits(3, name, message)


def test_oracle_pin_holds_the_tool(project):
    project.cells({"id": "cli|run", "exec": {"args": []}})
    project.write("oracle/oracle.pin", f"# the judge\ntag=v1\nsha256={'a' * 64}\n")
    project.gate("echo hi", "echo hi", env={"SHADOW_TOOL_DIGEST": f"v1@{'a' * 64}"}).exits(0)
    project.gate("echo hi", "echo hi", env={"SHADOW_TOOL_DIGEST": f"v2@{'b' * 64}"}).exits(3, "oracle.pin holds")
    project.gate("echo hi", "echo hi").exits(3, "oracle.pin holds the tool to v1", "this one is sha256:")
    project.gate("echo hi", "echo hi", "--allow-harness-skew").exits(0, "Allowed by --allow-harness-skew")
