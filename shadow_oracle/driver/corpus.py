"""For a driver whose reference is a directory of expected files: the comparator of `shadow compare`."""

import os
import re
from contextlib import suppress

from shadow_oracle.compare.corpus.findings import Findings, Policy, Tolerance
from shadow_oracle.compare.corpus.folders import compare_paths, file_digest, files_in, policy_flaw
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import Broken, ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, fingerprint
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.site import remove_tree

__all__ = ["Policy", "Tolerance", "check_corpus", "files_in", "policy_flaw"]


def check_corpus(expected: str, actual: str, policy: Policy, context: Context) -> list[Json]:
    """What `Capture.reference` should hold. Counts `files`, `values` and `floats`, and keeps a corpus that differs."""
    try:
        found = compare_paths(expected, actual, policy)
    except ShadowError as problem:
        context.variable("data")  # so that the path in the message is masked
        raise Broken(str(problem)) from None
    for unit, count in (("files", found.compared_files), ("values", found.values), ("floats", found.floats)):
        context.count(unit, count)
    cell = context.cell  # under `shadow judge`, many cells have one id
    name = f"{re.sub(r'[^A-Za-z0-9_]+', '-', cell.id)[:60]}-{fingerprint(dict(cell.definition), 8)}"
    kept = os.path.join(".shadow", "corpus", name, context.binary.sha256[:12])
    remove_tree(os.path.join(context.settings.root, kept))
    if not found.count:
        return []
    mismatches = _as_reference(found, actual)
    whole = "; ".join([*found.summary(), _keep(actual, kept, context)])
    mismatches[0]["note"] = "; ".join(filter(None, (mismatches[0]["note"], whole)))
    return mismatches


def _as_reference(found: Findings, actual: str) -> list[Json]:
    listed: list[Json] = []
    for mismatch in found.listed():
        expected, got = exactjson.exact([mismatch.expected, mismatch.actual])
        if expected is None and got is None:  # a register entry is held to the values, and not to the note
            expected, got = "<as in the corpus>", f"<{mismatch.note}>"
            mismatch = mismatch._replace(note="")
        listed.append({"path": mismatch.where, "expected": expected, "actual": got, "note": mismatch.note})
    if unlisted := found.count - len(listed):
        paths = [os.path.join(actual, name) for name in found.differing_files]
        digest = fingerprint([file_digest(path) for path in paths if os.path.isfile(path)])
        more = f"and {unlisted} more"
        listed.append({"path": "", "expected": None, "actual": f"<digest {digest}>", "note": more, "count": unlisted})
    return listed


def _keep(actual: str, kept: str, context: Context) -> str:
    import shutil

    from shadow_oracle.model.secrets import Secrets

    secrets = Secrets({name: os.environ.get(name, "") for name in context.settings.secrets})
    withheld = 0
    with suppress(OSError):
        for name, path in files_in(actual).items():
            if not os.path.isfile(path):
                continue
            if secrets:
                with open(path, "rb") as file:
                    text = decode(file.read())
                if secrets.scrub_text(text) != text or secrets.scrub_text(name) != name:
                    withheld += 1
                    continue
            target = os.path.join(context.settings.root, kept, name)
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copyfile(path, target)
        return f"the regenerated corpus is kept in {kept}" + (f", but for {withheld} with a secret" if withheld else "")
    return f"the regenerated corpus could not be kept in {kept}"
