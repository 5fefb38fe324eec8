"""The readers that a product adds: `readers/NAME.py` in its data directory, or an installed package's."""

import os
from collections.abc import Iterator

from shadow_oracle.config.digests import path_sha256
from shadow_oracle.config.drivers import import_file, own_modules
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.model.content import AUTO, OwnReader
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.rule import Rule

ENTRY_POINT_GROUP = "shadow_oracle.readers"


def with_readers(rule: Rule, data: str) -> Rule:
    """A `read` rule with the readers that it may use. Raises `ValueError` if it names none that exists."""
    if rule.action != "read":
        return rule
    own = tuple(_own(os.path.join(data, "readers")))
    if rule.argument in (AUTO, *(reader.name for reader in own)):
        return rule._replace(own_readers=own)
    from shadow_oracle.readers.table import READERS, SPELLINGS

    if (name := str(SPELLINGS.get(rule.argument, rule.argument))) in READERS:
        return rule._replace(argument=name, own_readers=own)
    from importlib.metadata import entry_points

    for entry_point in entry_points(group=ENTRY_POINT_GROUP, name=name):
        try:
            module = entry_point.load()
        except Exception as problem:
            raise ShadowError(f'the installed reader "{name}" cannot be loaded: {problem!r}') from None
        return rule._replace(own_readers=(*own, _described(name, module, str(getattr(module, "REVISION", 1)))))
    raise ValueError(f'unknown reader "{name}"{suggest(name, [AUTO, *READERS, *(reader.name for reader in own)])}')


def _own(folder: str) -> Iterator[OwnReader]:
    for name in own_modules(folder):
        path = os.path.join(folder, f"{name}.py")
        yield _described(name, import_file("reader", name, path), path_sha256(path, any_line_ending=True))


def _described(name: str, module: object, revision: str) -> OwnReader:
    if not callable(read := getattr(module, "read", None)):
        origin = shown_path(getattr(module, "__file__", None) or name)
        raise ShadowError(f"{origin}: a reader needs a function `read(data)` that returns text or JSON values")
    return OwnReader(name, revision, read, getattr(module, "recognizes", None))
