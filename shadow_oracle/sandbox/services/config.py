"""Applies a cell's `mutation` to the files that were staged for its service."""

import os
from collections.abc import Mapping

from shadow_oracle.model import exactjson, placeholders
from shadow_oracle.model.errors import Broken, listing
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, encode
from shadow_oracle.sandbox import mutation
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.filetree import STAGED_AT


def mutate_staged(context: Context) -> tuple[list[str], dict[str, str | None]]:
    """Gives the arguments and variables that the mutation adds."""
    spec = context.settings.services[context.cell.service or ""]
    if spec.url is not None:
        raise Broken("a service at a url is already configured, so the mutation would have no effect")
    originals: dict[str, str] = {}
    texts: dict[str, str] = {}
    launch = mutation.Launch(context.environment(context.fill(spec.env)))
    try:
        for written in context.cell.options.mutation or ():
            change = _filled(written, context)
            if change["op"] in mutation.LAUNCH_OPERATIONS:
                launch.apply(change)
                continue
            name = change.get("file") or spec.config or _only_candidate(context, change["op"])
            path = _staged_path(context, name)
            if path not in texts:
                with open(path, "rb") as file:
                    originals[path] = texts[path] = decode(file.read())
            texts[path] = mutation.edit(texts[path], name, change)
        mutation.require_effect(originals, texts, launch)
    except (mutation.NoEffect, ValueError) as problem:
        raise Broken(str(problem)) from None
    for path, text in texts.items():
        mode = os.stat(path).st_mode
        os.chmod(path, mode | 0o200)
        with open(path, "wb") as output:
            output.write(encode(text))
        os.chmod(path, mode)
        os.utime(path, STAGED_AT)
    return launch.args, launch.env


def _filled(change: Mapping[str, Json], context: Context) -> dict[str, Json]:
    filled: dict[str, Json] = context.fill(change)
    if change["op"] == "set":
        # A placeholder must be quoted in YAML, but a port on its own is a number.
        for (_, written), pair in zip(change["argument"], filled["argument"], strict=True):
            found = placeholders.PLACEHOLDER.fullmatch(written) if isinstance(written, str) else None
            if found and found[1].partition(".")[0] == "port":
                pair[1] = exactjson.number(pair[1])
    return filled


def _only_candidate(context: Context, operation: str) -> str:
    service = context.settings.services[context.cell.service or ""]
    files = [file for file in (*service.files, *context.cell.files) if not file.path.endswith("/")]
    documents = [file for file in files if file.path.endswith((".yaml", ".yml", ".json"))]
    arguments = " ".join(exactjson.texts([service.args, service.run, service.env]))
    pool = documents or files
    named = [file for file in pool if os.path.basename(file.path) in arguments]
    for group in (pool, named, [file for file in named or pool if file.template]):
        if len(paths := {file.path for file in group}) == 1:
            return paths.pop()
    choices = listing(sorted({file.path for file in pool})) or "it stages none"
    raise Broken(f"say which file `{operation}` changes, with `file` or the service's `config` ({choices})")


def _staged_path(context: Context, name: str) -> str:
    path = os.path.realpath(context.path_of(name))
    if not path.startswith(context.site.path + "/") or not os.path.isfile(path):
        raise Broken(f'the mutation names "{name}", which is not one of the staged files')
    return path
