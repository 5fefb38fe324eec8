"""Every target, with the good inputs that it starts from.

A target may raise nothing: it catches its parser's documented exception itself. Inputs are parsed and never run.
"""

import gzip
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzz import compiled, contents, files, importers, outputs, revisions, sources, texts
from shadow_oracle.observe.coverage.gcov import Gcov
from shadow_oracle.observe.coverage.node import Node
from shadow_oracle.observe.coverage.python import Python
from shadow_oracle.wire.eventstream import encode_event
from shadow_oracle.wire.websocket import Frame, encode_frame


class Target(NamedTuple):
    check: Callable[[Path, bytes], None]  # given a scratch folder of its own
    seeds: list[bytes]
    is_tree: bool = False  # JSON or YAML


def _read(*patterns: str) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(files.SEEDS.glob(pattern))]


def _text(check: Callable[[bytes], None], *seeds: bytes, is_tree: bool = False) -> Target:
    return Target(lambda _, data: check(data), list(seeds), is_tree)


def _file(check: Callable[[str, Path, bytes], None], name: str, *seeds: str) -> Target:
    return Target(partial(check, name), _read(*seeds or [name]), name.endswith((".json", ".yaml")))


def _contents(check: Callable[[list[bytes], bytes], None], seeds: list[bytes]) -> Target:
    return _text(partial(check, seeds), *seeds)


def _output(kind: str) -> Target:
    [seed] = _read(f"outputs/{kind}.txt")
    return _text(partial(outputs.under_rules, kind, seed), seed)


def _response(headers: bytes, body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\n%b\r\n\r\n%b" % (headers, body)


_JSON = b'{"a": [1, -0, 2.50e3, true, null, {"$lines": "\\u00e9\\n"}], "b": {"c/~": ""}}'
_EVENTS = b': hi\r\nevent: a\nid: 1\ndata: {"a":\ndata: 1}\n\nretry: 5\rdata\r\rdata: [DONE]\n\n'
_STREAM = encode_event("a", _JSON) + encode_event("b", b"x", "exception")
_TYPED_HEADERS = b"\x01a\x00\x01b\x04\0\0\0\1\x01c\x06\0\1x\x01d\x09" + bytes(16)
_CHUNKS = b'3;a="b"\r\n{"a\r\n4\r\n":1}\r\n0\r\nX-Sum: 1\r\n\r\n'
_LINES = [b'<d v="1">%b<br></d>' % (b"<p>text</p>" * 12), _JSON * 2, b'name,price\n"fig",2.5\npear,1\n']
_FRAMES = [Frame(1, _JSON), Frame(2, b"a" * 130, False, 4, b"mask"), Frame(0, b"b", long_length=8), Frame(8, b"\3\xe8")]
_SOURCE_MAP = b'{"sources": ["file:///product/a.ts"], "mappings": "AAAA,IAAI,gBACD;AACA,E"}'
_V8_REPORT = _read("sources/v8.json")[0].replace(b'"SOURCE MAP"', _SOURCE_MAP)
_LIKE_A_DIFF = b"a\n@@ -1 +1,2 @@\n+b\r\n\n@ -3,0 +4 @@\n\\ No newline at end of file"
_PACKAGE = b'{"name": "@a/b", "bin": {"b": "./b.js"}, "scripts": {"build": "tsc"}, "dependencies": {"c": "1"}}'
_RELOCATIONS = b"".join(bytes([kind, 0, 5, 128, 16, 0, 0, 0, 0, 0, 0, 0xEB]) for kind in range(3))
_CONNECTIONS = [
    [
        b"POST /orders HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + _CHUNKS,
        _response(b"Location: /orders/7\r\nSet-Cookie: s=a%2Bb\r\nContent-Length: 20", b'<i value="a1b2c3d4">'),
        b"PUT /orders/7?t=a1b2c3d4 HTTP/1.1\r\nCookie: s=a%2Bb\r\nAuthorization: Basic YTpi\r\n\r\n",
        _response(b"Content-Type: text/event-stream", _EVENTS),
    ],
    [
        b"GET /live HTTP/1.1\r\nUpgrade: websocket\r\n\r\n",
        b"HTTP/1.1 101 OK\r\n\r\n" + encode_frame(Frame(1, b'{"id": "a1b2c3d4"}')),
        b"".join(map(encode_frame, [Frame(1, b"a1b2c3d4"), Frame(1, b"\xcb\xc8\4\0", rsv=4), *_FRAMES])),
    ],
]

TARGETS = {
    "http-request": _text(
        texts.http_request,
        b"POST /a?b=c HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}GET",
        b"\r\nPUT * HTTP/1.1\nA: b\n c\nTransfer-Encoding: chunked\n\n" + _CHUNKS,
    ),
    "http-response": _text(
        texts.http_response,
        b"HTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\nHTTP/1.0 404 \r\nA: b\r\n\tc\r\nContent-Length: 1, 1\r\n\r\nab",
        _response(b"Content-Type: application/json\r\nTransfer-Encoding: chunked", _CHUNKS),
        _response(b"Content-Type: text/event-stream\r\nContent-Encoding: gzip", gzip.compress(_EVENTS, mtime=0) * 2),
        _response(b"Content-Type: application/x-ndjson\r\nContent-Encoding: deflate", zlib.compress(_JSON)),
        _response(b"Content-Type: application/vnd.amazon.eventstream", _STREAM),
        _response(b"Content-Type: application/problem+json", _JSON),
    ),
    "websocket": _text(texts.websocket_frames, b"".join(map(encode_frame, _FRAMES))),
    "server-sent-events": _text(texts.server_sent_events, _EVENTS, _JSON + b"\n" + _JSON),
    "aws-event-stream": _text(texts.aws_event_stream, _STREAM, bytes([len(_TYPED_HEADERS)]) + _TYPED_HEADERS + _JSON),
    "prometheus": _text(texts.prometheus_text, *_read("metrics.txt")),
    "wast": _text(texts.wast_script, *_read("script.wast")),
    "elf": _text(compiled.elf_file, *_read("compiled/*")),
    "relocations": _text(compiled.linked, *(bytes([processor]) + _RELOCATIONS for processor in range(4))),
    "script-headers": _text(
        texts.script_headers,
        b"# ci-status: manual (slow) - it takes an hour on one core\n# ci-checks: stdout /ran (\\d+)/ >= 1,000\n",
        b"#!/bin/sh\n# ci-status: wired\n# ci-checks: none - it only prints the versions\n",
    ),
    "json": _text(texts.json_spans, _JSON, b'log\n[1, <ID:1>]\n  {"a": "b"}\n'),
    "curl": _text(texts.curl_command, *_read("curl.txt")[0].splitlines()),
    "suite-results": _text(texts.suite_results, *_read("results.*")),
    "read-archive": _contents(contents.file, _read("contents/archive.*")),
    "read-rows": _contents(contents.file, _read("contents/rows.*")),
    "read-image": _contents(contents.file, _read("contents/image.*")),
    "read-pdf": _contents(contents.file, _read("contents/page.pdf")),
    "read-workbook": _contents(contents.workbook, _read("contents/sheet.xml")),
    "read-body": _contents(contents.body, _read("contents/body.*")),
    "explained-line": _contents(contents.file, _LINES),
    "screen": _output("screen"),
    "times": _output("times"),
    "amounts": _output("amounts"),
    "tokens": _output("tokens"),
    "markup": _text(partial(outputs.markup, *_read("outputs/markup.txt")), *_read("outputs/markup.txt")),
    "learned-runs": _text(outputs.runs, *_read("outputs/runs.txt")),
    "help-text": _text(sources.help_text, *_read("sources/help.*")),
    "explored-text": _text(sources.explored_text, *_LINES, b'.a | map(select(.b > 1 and "x")), [{c: 2}]'),
    "script-code": _text(sources.script, *_read("sources/script.txt")),
    "makefile": Target(sources.makefile, _read("sources/makefile.txt")),
    "shell": _text(sources.shell, b'a \'b #\' "c\\"" $(d) ${{ e.f }} && (g | h) \\\n i # j\n'),
    "package-json": Target(partial(sources.manifest, "package.json"), [_PACKAGE], True),
    "pyproject": Target(
        partial(sources.manifest, "pyproject.toml"), [b'[project]\nname = "a"\n', b'project = {name = "a"}']
    ),
    "cargo": Target(partial(sources.manifest, "Cargo.toml"), [b'[package]\nname = "a"\n', b'package = {name = "a"}']),
    "claims": Target(sources.claims, _read("sources/claims.yaml"), True),
    "key-name": _text(sources.key_name, b"alt-Ctrl+x", b"shift-up", b"^[", b"PageDown"),
    "side": _text(sources.side, b"https://a.test:8443/v1/", b"http://[::1]:80", b"PYTHONPATH=a:~/b python3 -m 'a b'"),
    "source-map": Target(sources.source_map, [_SOURCE_MAP], True),
    "v8-report": Target(revisions.v8_report, [_V8_REPORT], True),
    "gcov-report": _text(revisions.gcov_report, *_read("coverage/gcov.json"), is_tree=True),
    "go-profile": Target(revisions.go_profile, _read("coverage/go.txt")),
    "python-coverage": Target(revisions.python_data, _read("coverage/python.sqlite")),
    "changed-python": Target(partial(revisions.changed_source, Python), _read("coverage/python.txt")),
    "changed-javascript": Target(partial(revisions.changed_source, Node), _read("coverage/c-like.txt")),
    "changed-c": Target(partial(revisions.changed_source, Gcov), _read("coverage/c-like.txt")),
    "git-diff": _contents(lambda seeds, data: revisions.git_diff(seeds[0], data), [_LIKE_A_DIFF]),
    "git-names": _text(revisions.git_names, b'a b\0:1 "c"\n\0\xc3\xa9\t\xe9\0R100'),
    "history": _text(revisions.history, b"\0\0\0\0\0\3\1\1\4\0\1\0\0\2\2\0\0\1"),
    "har": Target(files.har_file, _read("requests.har"), True),
    "har-flows": Target(importers.har_flows, _read("importers/flows.har"), True),
    "openapi": Target(importers.openapi, _read("importers/api.yaml"), True),
    "docs-markdown": Target(partial(importers.manual, "a.md"), _read("importers/manual.md")),
    "docs-rst": Target(partial(importers.manual, "a.rst"), _read("importers/manual.rst")),
    "docs-man": Target(partial(importers.manual, "tool.1"), _read("importers/manual.1")),
    "docs-cram": Target(partial(importers.manual, "a.t"), _read("importers/manual.t")),
    "proxied-connection": Target(importers.connection, [importers.TURN.join(turns) for turns in _CONNECTIONS]),
    "cookies": _text(
        importers.cookies,
        b"Fri, 01 Jan 2010 00:00:00 GMT\na=1; Path=/a; Max-Age=5\nb=; Expires=Sat, 02-Jan-2010 00:00:00 +0100\n",
    ),
    "journal": Target(files.journal_file, _read("journal.json"), True),
    "report": Target(files.report_file, _read("report.json"), True),
    "cells-yaml": _file(files.data_file, "product/cells/more.yaml", "cells/*.yaml"),
    "cells-json": _file(files.data_file, "product/cells/more.json", "cells/*.json"),
    "rules": _file(files.data_file, "product/rules.yaml", "product/rules.yaml", "outputs/rules.yaml"),
    "register": _file(files.data_file, "product/accepted-differences.yaml"),
    "gaps": _file(files.data_file, "product/accepted-gaps.json"),
    "settings": _file(files.data_file, "product/oracle.yaml"),
    "cell-file": _file(files.recording_file, "recording/cells/a__one.json"),
    "ledger": _file(files.recording_file, "recording/ledger.tsv"),
    "corpus-table": _file(files.recording_file, "recording/corpus.tsv"),
    "meta": _file(files.recording_file, "recording/meta.json"),
    "update": _file(files.recording_file, "recording/updates/1.json", "sources/update.json"),
    "busbar-corpus": _file(files.busbar_file, "old-cells/cells.json"),
    "busbar-mutations": _file(files.busbar_file, "old-cells/fixtures/boot-mutations.json"),
    "busbar-cell": _file(files.recording_file, "busbar/cells/a__one.json"),
    "busbar-ledger": _file(files.recording_file, "busbar/ledger.tsv"),
}
