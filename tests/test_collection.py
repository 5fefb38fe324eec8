import os
import subprocess
import sys
import time

from support import REPOSITORY

COLLECTED_AT = time.monotonic()


def collected(hash_seed):
    listing = subprocess.run(
        [sys.executable, "-m", "pytest", "--collect-only", "-q"],
        cwd=REPOSITORY,
        env={**os.environ, "PYTHONHASHSEED": hash_seed, "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    return [line for line in listing.stdout.splitlines() if "::" in line]


def test_test_ids_depend_on_no_clock_process_or_hash_order(request):
    """Each parallel worker collects for itself, and the whole run is refused if two lists differ."""
    ours = [item.nodeid for item in request.session.items]
    time.sleep(max(0, COLLECTED_AT + 1 - time.monotonic()))
    again = collected(hash_seed="2" if os.environ.get("PYTHONHASHSEED") == "1" else "1")
    assert request.node.nodeid in again
    assert set(ours) <= set(again)
    if len(ours) == len(again):  # a part of the suite may have been asked for in any order
        assert ours == again
