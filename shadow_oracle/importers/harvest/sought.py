"""Files that the binary looks for by itself, such as `.toolrc` or `$HOME/.config/tool`.

A test of `--no-config` writes such a file, and the golden rightly leaves it unread. A cell without the file would pass
a build that has stopped heeding the option. So once any call has read a file unasked, every call that has a file in
that same place gets it.
"""

import os
import re
from collections.abc import Iterator, Sequence

from shadow_oracle.importers.harvest.listener import Call
from shadow_oracle.importers.harvest.probe import Use
from shadow_oracle.importers.harvest.surroundings import Blobs, Entry, is_below

_Place = tuple[str, str]  # a variable that names a folder, or "" for the call's directory; and the path from there


def with_sought_files(calls: Sequence[Call], uses: Sequence[Use | None], blobs: Blobs) -> list[Use | None]:
    places = {place for call, use in zip(calls, uses, strict=True) if use for place in _read_unasked(call, use, blobs)}

    def completed(call: Call, use: Use) -> Use:
        folders = _folders(call)
        paths = (os.path.normpath(os.path.join(folders[name], rest)) for name, rest in places if name in folders)
        return use._replace(read=use.read | {path for path in paths if _is_a_kept_file(call, path)})

    return [completed(call, use) if use and places else use for call, use in zip(calls, uses, strict=True)]


def _folders(call: Call) -> dict[str, str]:
    paths = dict(call.mentions)
    return {"": call.cwd, **{name: paths[value] for name, value in call.env.items() if value in paths}}


def _is_a_kept_file(call: Call, path: str) -> bool:
    listing = call.before.listings.get(os.path.dirname(path), {})
    entry = call.before.named.get(path) or listing.get(path, Entry("special"))
    return entry.kind == "file" and entry.content is not None


def _read_unasked(call: Call, use: Use, blobs: Blobs) -> Iterator[_Place]:
    """Not what it found by listing a folder, nor what its arguments, its input or a file that they name led it to."""
    named = {each.path for each in call.mentions}
    files = [path for path in use.read - named if _is_a_kept_file(call, path) and os.path.dirname(path) not in use.read]
    if not files:
        return
    digests = [call.stdin, *(entry.content for entry in call.before.named.values() if entry.kind == "file")]
    given = [*map(os.fsencode, call.args), *(blobs.get(digest) for digest in digests if digest)]
    for path in files:
        if not any(os.fsencode(os.path.basename(path)) in text for text in given):
            holders = {name: folder for name, folder in _folders(call).items() if is_below(path, folder)}
            if not holders and re.match(r"(\.\./)+(\.[^./]|[^/]+$)", os.path.relpath(path, call.cwd)):
                holders = {"": call.cwd}  # in a folder above, or in a hidden folder there
            for name, folder in holders.items():
                yield name, os.path.relpath(path, folder)
