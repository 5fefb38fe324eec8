"""`directories`: what became of the work directory, HOME and TMPDIR themselves, and what was written beside them."""

import os
import stat
from collections.abc import Callable

from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.filetree import read_content
from shadow_oracle.sandbox.site import USUAL_MODES, Site


def watch(context: Context) -> Callable[[], Json]:
    site = context.site
    if context.cell.shares_boot and context.service.settings.shared == "stateless":
        return dict  # which cell met a change first would depend on --jobs
    return lambda: None if context.left_site_empty else {**_own_folders(site), **_beside(site)}


def _own_folders(site: Site) -> dict[str, Json]:
    found: dict[str, Json] = {}
    for name, path in {"..": site.path, ".": site.work, "HOME": site.home, "TMPDIR": site.tmp}.items():
        try:
            mode = os.lstat(path).st_mode
        except OSError:
            found[name] = {"change": "deleted"}
            continue
        if mode in USUAL_MODES:
            continue
        if not stat.S_ISDIR(mode):
            found[name] = {"change": "replaced"}
        else:
            found[name] = {"mode": f"{stat.S_IMODE(mode):04o}"}
    return found


def _beside(site: Site) -> dict[str, Json]:
    try:
        names = [name for name in os.listdir(site.path) if name not in site.own_names]
    except OSError:  # `_own_folders` says what became of it
        return {}
    found: dict[str, Json] = {}
    for name in names:
        # A driver may add a suffix to one of its own names.
        if not any(name.startswith(own) for own in site.own_names if own.startswith(".")):
            path = f"{site.path}/{name}"
            content = {"content": read_content(path)} if os.path.isfile(path) and not os.path.islink(path) else {}
            found[f"../{name}"] = {"change": "created", **content}
    return found
