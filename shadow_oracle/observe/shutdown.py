"""Warns of what a service wrote as it shut down. Its files and probes are read before that, so none of it is compared.

Comparing it would outdate every recording of a service that saves its state at exit, and on a shared boot it belongs to
no one cell. A probe with `after_stop` asks for it.
"""

import re
from collections.abc import Iterable, Iterator

from shadow_oracle.observe.probes import Probe
from shadow_oracle.sandbox.filetree import Snapshot

_TIDIED_AWAY = r"(?i)(?:[./]|^)(?:pid|lock|lck|tmp)$|-(?:wal|shm|journal)$"
_NUMBERED = r"\b(?=[0-9a-f-]*\d\d)[0-9a-f][0-9a-f-]*\b|\d\d+"


def cautions(probes: Iterable[Probe], before: Snapshot, after: Snapshot, is_shared: bool) -> Iterator[str]:
    """`before` and `after` are its files around the stop, without those that a probe compares."""
    boot = ", on a service that is not shared" if is_shared else ""
    for probe in probes:
        if not probe.spec.after_stop and (probe.files or probe.spec.database) and probe.has_moved():
            yield (
                f'the probe "{probe.name}" did not compare what the service wrote as it shut down; '
                f"`after_stop: true` includes that{boot}"
            )
    # Each distinct sentence is one warning, so names that differ from cell to cell are made alike.
    for name in sorted({re.sub(_NUMBERED, "*", name) for name in _written(before, after)})[:3]:
        yield (
            f"the service changed {name} as it shut down, and that was not compared; "
            f"give it a probe with `after_stop: true`{boot}, or list it in `ignore_files`"
        )


def _written(before: Snapshot, after: Snapshot) -> Iterator[str]:
    yield from (name for name, entry in after.items() if entry["type"] != "dir" and entry != before.get(name))
    gone = (name for name, entry in before.items() if entry["type"] == "file" and name not in after)
    yield from (name for name in gone if not re.search(_TIDIED_AWAY, name))
