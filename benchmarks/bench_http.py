"""Recording HTTP cells on real nginx, with its access log as a probe, against the least that does the same requests."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import REPOSITORY, SHADOW, Bench, Goal, program

from shadow_oracle.sandbox.ports import Lease

MANY_CELLS, SHARED_CELLS, FRESH_CELLS = 10_000, 1000, 300
EXAMPLE = REPOSITORY / "examples" / "nginx"
CONFIG = (EXAMPLE / "fixtures" / "nginx.conf").read_text()
ORACLE = """\
services:
  default:
    args: [-p, "{{work}}/", -c, nginx.conf, -e, error.log]
    files: {nginx.conf: {from: nginx.conf, template: true}, www/a.txt: "a\\n"}
    ignore_files: ["*.log", nginx.pid, tmp]
    effects: {logs: {file: access.log, as: appended}}
    shared: %s
"""


def request(port: int, number: int) -> None:
    with socket.socket() as connection:
        connection.connect(("127.0.0.1", port))
        connection.sendall(b"GET /a.txt?%d HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n" % number)
        answer = b""
        while data := connection.recv(1 << 16):
            answer += data
    if not answer.startswith(b"HTTP/1.1 200"):
        raise SystemExit(f"nginx answered {answer!r}")


@contextmanager
def booted(nginx: Path, folder: Path) -> Iterator[int]:
    lease = Lease()
    (folder / "nginx.conf").write_text(CONFIG.replace("{{port}}", str(lease.port)))
    server = subprocess.Popen([nginx, "-p", f"{folder}/", "-c", "nginx.conf", "-e", "error.log"])
    try:
        while server.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", lease.port)) == 0:
                    break
            time.sleep(0.0002)
        yield lease.port
    finally:
        server.kill()
        server.wait()
        lease.release()


def write_data(folder: Path, shared: str, cells: int) -> None:
    folder.mkdir()
    (folder / "nginx.conf").write_text(CONFIG)
    (folder / "oracle.yaml").write_text(ORACLE % shared)
    (folder / "rules.yaml").write_bytes((EXAMPLE / "rules.yaml").read_bytes().split(b"  - {id: request-id")[0])
    lines = (f"- {{id: http|{number}, http: {{path: '/a.txt?{number}'}}}}\n" for number in range(cells))
    (folder / "cells.yaml").write_text("".join(lines))


def run(bench: Bench) -> None:
    nginx = program("debian_package nginx-1.22 nginx", "nginx-1.22/usr/sbin/nginx")
    bare = bench.folder / "bare"
    (bare / "www").mkdir(parents=True)
    (bare / "www" / "a.txt").write_text("a\n")
    for shared, cells in (("true", SHARED_CELLS), ("stateless", SHARED_CELLS), ("false", FRESH_CELLS)):
        write_data(bench.folder / shared, shared, cells)
    write_data(bench.folder / "many", "stateless", MANY_CELLS)

    def socket_loop(requests: int = SHARED_CELLS) -> None:
        with booted(nginx, bare) as port:
            for number in range(requests):
                request(port, number)

    def boot_loop() -> None:
        for number in range(FRESH_CELLS):
            with booted(nginx, bare) as port:
                request(port, number)

    def record(data: str, *options: str):
        return bench.command(SHADOW, "--data", data, "record", "--bin", nginx, "--out", "out", *options)

    def reset() -> None:
        bench.remove("out")

    work = {"bare": socket_loop, "in order": record("true"), "stateless": record("stateless")}
    seconds = bench.medians(work, reset)
    for kind in ("in order", "stateless"):
        title = f"{SHARED_CELLS} cells on a shared nginx, {kind}"
        bench.ratio(title, seconds[kind], "a bare socket loop", seconds["bare"], Goal(6))

    seconds = bench.medians({"bare": lambda: socket_loop(MANY_CELLS), "stateless": record("many")}, reset)
    title = f"{MANY_CELLS} cells on a shared nginx, stateless"
    bench.ratio(title, seconds["stateless"], "a bare socket loop", seconds["bare"], Goal(3, 2))

    work = {"bare": boot_loop, "every core": record("false"), "one job": record("false", "--jobs", "1")}
    seconds = bench.medians(work, reset)
    for kind in ("every core", "one job"):
        title = f"{FRESH_CELLS} cells with a fresh nginx each, {kind}"
        bench.ratio(title, seconds[kind], "a bare boot, request and stop", seconds["bare"], Goal(2))
