"""The part of reading that cannot wait until a cell's directory is gone.

`read` rules are applied to the raw capture, with the other rules. But a cell whose reader is not installed must not be
recorded at all, a file that is too large to store must be read from disk, and so must a database whose log alone has
changed. And a secret inside an archive can be taken out only of the archive's content.
"""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING

from shadow_oracle.model import limits
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Broken, Overrun
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import is_sealed
from shadow_oracle.readers.captures import COMPANION_SUFFIXES, is_wanted, read_capture
from shadow_oracle.readers.unpacking import Source, Unpacking
from shadow_oracle.sandbox import pool
from shadow_oracle.sandbox.context import Context

if TYPE_CHECKING:
    from shadow_oracle.model.secrets import Secrets


def made_readable(capture: Capture, rules: Sequence[Rule], context: Context, secrets: "Secrets | None") -> Capture:
    """`rules` are the cell's `read` rules. Raises `Unrunnable` if one of them needs an extra that is not installed."""
    pool.limit_time(limits.READ_SECONDS)
    try:
        for rule in rules:
            if rule.selector.covers("effects.files") and capture.effects.get("files"):
                capture = _with_unpacked(capture, rule, context)
        content, fired, notes = read_capture(capture, rules)
    except Overrun:
        raise Broken(f"reading its output took more than {limits.READ_SECONDS:g} s") from None
    finally:
        pool.limit_time(0)
    context.remarks += [Remark(Kind.CAUTION, note) for note in dict.fromkeys(notes)]
    if secrets and fired and not same(secrets.scrub_capture(content).classes(), content.classes()):
        return content  # whose secrets the caller takes out
    return capture


def _with_unpacked(capture: Capture, rule: Rule, context: Context) -> Capture:
    files = capture.effects["files"]
    for name in sorted(set(_not_stored(files)) - capture.unpacked.keys()):
        site = context.site
        path = f"{site.home}/{name[2:]}" if name.startswith("~/") else f"{site.work}/{name}"
        if not _is_readable(path):
            continue
        unpacking = Unpacking(rule.own_readers)
        with ExitStack() as opened:
            beside = (suffix for suffix in COMPANION_SUFFIXES if _is_readable(path + suffix))
            companions = {suffix: opened.enter_context(open(path + suffix, "rb")) for suffix in beside}
            source = Source(opened.enter_context(open(path, "rb")), name, "", companions)
            content = unpacking.read(source, rule.argument)
        context.remarks += [Remark(Kind.CAUTION, note) for note in unpacking.notes]
        if is_wanted(content, rule.argument):
            mode = f"{stat.S_IMODE(os.stat(path).st_mode):04o}"
            entry = {"change": "changed", "type": "file", "mode": mode, **files.get(name, {}), "content": content}
            capture = capture._replace(
                unpacked={**capture.unpacked, name: entry}, pictures={**capture.pictures, **unpacking.pictures}
            )
    return capture


def _not_stored(files: Mapping[str, Json]) -> Iterator[str]:
    """The files whose bytes, with those of their companions, are not all in the capture."""
    for name, entry in files.items():
        is_too_large = is_sealed(entry.get("content"))
        if name.endswith(COMPANION_SUFFIXES) and (is_too_large or name.rpartition("-")[0] not in files):
            yield name.rpartition("-")[0]
        if is_too_large:
            yield name


def _is_readable(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path) and os.access(path, os.R_OK)
