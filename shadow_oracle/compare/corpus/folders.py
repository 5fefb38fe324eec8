"""Pairs the files of two corpus directories, and compares each pair by its format. It only ever reads."""

import gc
import os
from collections.abc import Callable, Collection
from functools import partial

from shadow_oracle.compare.corpus import values
from shadow_oracle.compare.corpus.findings import Findings, Mismatch, Policy, Tolerance, matches
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.text import decode_file

BY_VALUE_BYTES = 1024 * limits.MIB  # both sides of such a file are held in memory
FILES = 1_000_000
_Comparer = Callable[[str, str, str, Tolerance], Findings]
_FORMATS: dict[str, _Comparer] = {
    ".json": values.compare_json,
    ".jsonl": values.compare_json_lines,
    ".ndjson": values.compare_json_lines,
    ".csv": partial(values.compare_table, delimiter=","),
    ".tsv": partial(values.compare_table, delimiter="\t"),
}


def files_in(top: str) -> dict[str, str]:
    """Name -> path, through links. An empty folder is nothing, as it is to git."""
    found = {}
    pending: list[tuple[str, str, tuple[str, ...]]] = [(top, "", (os.path.realpath(top),))]
    while pending:
        folder, prefix, above = pending.pop()
        for entry in list(os.scandir(folder)):
            if not os.path.isdir(entry.path) or (real := os.path.realpath(entry.path)) in above:
                found[prefix + entry.name] = entry.path
            else:
                pending.append((entry.path, f"{prefix}{entry.name}/", (*above, real)))
        if len(found) + len(pending) > FILES:
            raise ShadowError(f"{top} holds more than {FILES} files; compare its folders one by one")
    return dict(sorted(found.items()))


def compare_paths(expected: str, actual: str, policy: Policy) -> Findings:
    """Two directories, or two files. A fault of the expected side is a `ShadowError`."""
    for path in (expected, actual):
        if not os.path.exists(path):
            raise ShadowError(f"{path} does not exist; name two corpus directories")
    if os.path.isdir(expected) != os.path.isdir(actual):
        raise ShadowError(f"one of {expected} and {actual} is a directory and one is not; name two of a kind")
    if os.path.isdir(expected):
        old, new = files_in(expected), files_in(actual)
    else:
        old, new = ({os.path.basename(expected): path} for path in (expected, actual))
    if not old and not new:
        raise ShadowError(f"{expected} and {actual} hold no files, so there is nothing to compare")
    if old and (flaw := policy_flaw(policy, old, expected)):
        raise ShadowError(flaw)

    found = Findings()
    found.files = list(new)
    for name in sorted(old.keys() ^ new.keys()):
        found.add(found.of_files, Mismatch(name, "", None, None, "file missing" if name in old else "file added"))
    collecting = gc.isenabled()
    gc.disable()  # parsing makes millions of objects and no cycles
    try:
        for name in (name for name in old if name in new):
            found.compared_files += 1
            found.absorb(_compare_files(name, old[name], new[name], policy))
    finally:
        if collecting:
            gc.enable()
    return found


def _by_value(name: str, policy: Policy) -> _Comparer | None:
    if any(matches(name, glob) for glob in policy.as_bytes):
        return None
    return _FORMATS.get(os.path.splitext(name)[1].lower())


def policy_flaw(policy: Policy, names: Collection[str], folder: str) -> str | None:
    """A pattern that would do nothing. A tight tolerance behind a loose one would pass what it was meant to catch."""
    if unused := policy.unused_globs(names):
        return f'no file in {folder} matches "{unused[0]}"; correct or remove the pattern'
    used = {policy.glob_of(name) for name in names if policy.by_file and _by_value(name, policy)}
    if idle := [glob for glob in policy.by_file if glob not in used]:
        return (
            f"the tolerance for {listing(idle)} would be ignored: each file that it matches is compared by bytes, "
            "or taken by an earlier pattern; move it up, or remove it"
        )
    return None


def _compare_files(name: str, expected: str, actual: str, policy: Policy) -> Findings:
    found = Findings()
    if not os.path.isfile(expected):
        raise ShadowError(f"{expected} is neither a file nor a link to one; remove it from the corpus")
    if not os.path.isfile(actual):
        found.add(found.of_structure, Mismatch(name, "", None, None, "neither a file nor a link to one"))
        return found
    if (by_value := _by_value(name, policy)) is None:
        found.values = 1
        if mismatch := _first_other_byte(name, expected, actual):
            found.add(found.of_values, mismatch)
        return found
    try:
        return by_value(name, _text("expected", expected), _text("actual", actual), policy.tolerance_of(name))
    except values.Malformed as problem:
        if problem.side == "expected":
            fix = "repair it, or have it compared by bytes (`--bytes GLOB`, or `bytes` in a cell)"
            raise ShadowError(f"{expected}: {problem}; {fix}") from None
        found.add(found.of_structure, Mismatch(name, "", None, None, str(problem)))
        return found


def _text(side: str, path: str) -> str:
    if os.path.getsize(path) > BY_VALUE_BYTES:
        raise values.Malformed(side, f"larger than {BY_VALUE_BYTES >> 20} MiB, the most that is compared by value")
    with open(path, "rb") as file:
        data = file.read()
    try:
        return decode_file(data, "surrogateescape")
    except UnicodeDecodeError:
        raise values.Malformed(side, "it starts as UTF-16 and is not") from None


def file_digest(path: str) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _first_other_byte(name: str, expected: str, actual: str) -> Mismatch | None:
    offset = 0
    with open(expected, "rb") as old_file, open(actual, "rb") as new_file:
        while (old := old_file.read(1 << 16)) == (new := new_file.read(1 << 16)):
            if not old:
                return None
            offset += len(old)
    offset += next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    before, after = (f"<{os.path.getsize(p)} bytes, sha256 {file_digest(p)[:16]}>" for p in (expected, actual))
    return Mismatch(name, "", before, after, f"compared by bytes, and first different at offset {offset}")
