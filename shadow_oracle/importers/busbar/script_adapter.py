"""Runs a script that was written for busbar-oracle, and hands on the capture that it leaves in $RAW."""

import json
import os
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack


def free_ports(count: int) -> list[str]:
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [str(server.getsockname()[1]) for server in servers]


def main(script: list[str]) -> int:
    raw = tempfile.mkdtemp(dir=os.environ["TMPDIR"])
    names = ("SCRIPT_LISTEN_PORT", "SCRIPT_ADMIN_PORT", "SCRIPT_MOCK_PORT")
    env = {**os.environ, **dict(zip(names, free_ports(3), strict=True))}
    env.update(BUSBAR_BIN=env["SHADOW_BIN"], RAW=raw, WORK=raw)
    if code := subprocess.call(["bash", *script], env=env):
        return code
    with open(os.path.join(raw, "captured.json"), "rb") as file:
        captured = file.read()
    capture = json.loads(captured)
    effects = capture.get("effects") or {}
    if capture.get("status") == -1 and "harness_error" not in effects:  # how such a script says that it cannot run
        unrunnable = {"reason": "absent-fixture", "detail": str(effects.get("error", ""))}
        captured = json.dumps({"unrunnable": unrunnable}).encode()
    with open(os.environ["SHADOW_CAPTURE"], "wb") as file:
        file.write(captured)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
