"""A config mutation outside any cell, for scripts."""

import os

from shadow_oracle.config import nodes
from shadow_oracle.config.mutations import MUTATION
from shadow_oracle.disk import replace_file
from shadow_oracle.model import exactjson
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import encode
from shadow_oracle.sandbox import mutation


def apply_mutation(config: str, changes_file: str, out: str | None, launch_file: str | None) -> bytes:
    """Gives the changed configuration. Nothing is written unless every change had an effect (`NoEffect`)."""
    changes = MUTATION.read(nodes.read_file(changes_file), None, "a mutation")
    original = text = nodes.read_text(config)
    launch = mutation.Launch(os.environ)
    for change in changes:
        if change["op"] in mutation.LAUNCH_OPERATIONS:
            if launch_file is None:
                raise ShadowError(f"{changes_file}: `{change['op']}` changes no file; add --launch FILE to receive it")
            launch.apply(change)
        elif os.path.basename(change.get("file", config)) != os.path.basename(config):
            raise ShadowError(f'{changes_file}: a change is for "{change["file"]}", not for {config}')
        else:
            try:
                text = mutation.edit(text, config, change)
            except ValueError as problem:
                raise ShadowError(str(problem)) from None
    mutation.require_effect({config: original}, {config: text}, launch)
    if launch_file is not None:
        replace_file(launch_file, exactjson.to_bytes(exactjson.dumps({"env": launch.env, "args": launch.args}) + "\n"))
    if out is not None:
        replace_file(out, encode(text))
    return encode(text)
