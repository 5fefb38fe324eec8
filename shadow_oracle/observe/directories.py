"""`directories`: what became of the work directory, HOME and TMPDIR themselves, and what was written beside them."""

import os
import stat
from collections.abc import Callable

from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.filetree import read_content
from shadow_oracle.sandbox.site import Site

_USUAL_MODE = 0o755


def watch(context: Context) -> Callable[[], Json]:
    site = context.site
    if context.cell.shares_boot and context.service.settings.shared == "stateless":
        return dict  # which cell met a change first would depend on --jobs
    return lambda: None if context.left_site_empty or site.is_untouched() else {**_own_folders(site), **_beside(site)}


def _own_folders(site: Site) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for name, path in {"..": site.path, ".": site.work, "HOME": site.home, "TMPDIR": site.tmp}.items():
        try:
            mode = os.lstat(path).st_mode
        except OSError:
            found[name] = {"change": "deleted"}
            continue
        if not stat.S_ISDIR(mode):
            found[name] = {"change": "replaced"}
        elif stat.S_IMODE(mode) & ~stat.S_ISGID != _USUAL_MODE:
            found[name] = {"mode": f"{stat.S_IMODE(mode):04o}"}
    return found


def _beside(site: Site) -> dict[str, Json]:
    own = tuple(name for name in site.own_names if name.startswith("."))  # a driver may add a suffix to one
    found: dict[str, Json] = {}
    for entry in os.scandir(site.path) if os.access(site.path, os.R_OK) else ():
        if entry.name not in site.own_names and not entry.name.startswith(own):
            content = {"content": read_content(entry.path)} if entry.is_file(follow_symlinks=False) else {}
            found[f"../{entry.name}"] = {"change": "created", **content}
    return found
