"""Targets for what is read of a product: its manual, its code and its makefile, and how a side is named.

A fuzzed input may name any file, and none outside the scratch folder is to be opened.
"""

import os
from contextlib import suppress
from itertools import islice
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from unittest import mock

from shadow_drivers.tty.keys import key_bytes
from shadow_oracle.builds import proposals, references, typed_commands, urls
from shadow_oracle.ci_checks import makefiles, shell_commands
from shadow_oracle.ci_checks.claims.file import read_claims
from shadow_oracle.model import addresses
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.text import decode
from shadow_oracle.observe.coverage.node import Node
from shadow_oracle.observe.coverage.source_text import c_statements, lines_of_code
from shadow_oracle.search.explore import manual, texts

_MOST_TRIED = 200


def help_text(data: bytes) -> None:
    for text in (decode(data), manual.man_text(decode(data))):
        manual.Manual().read(text, ("tool",))
        manual.quoted_words(text)


def explored_text(data: bytes) -> None:
    text, editor = decode(data), texts.Editor(Random(1), lambda: "a")
    editor.changed(text), editor.like(text), editor.changed_word(text)
    for simpler in (texts.with_less, texts.plainer):
        for is_data in (False, True):
            list(islice(simpler(text, is_data), _MOST_TRIED))


def script(data: bytes) -> None:
    lines_of_code(decode(data)), list(c_statements(decode(data)))
    with mock.patch.object(references, "_existing", lambda _: []):
        references.of_script("/product/tool", decode(data))


def makefile(scratch: Path, data: bytes) -> None:
    (path := scratch / "Makefile").write_bytes(data)
    with suppress(ShadowError), mock.patch.object(os.path, "isfile", str(path).__eq__):
        list(makefiles.recipe_lines("make test", str(scratch), {}))


def shell(data: bytes) -> None:
    list(shell_commands.simple_commands(shell_commands.without_comments(decode(data))))


def manifest(name: str, scratch: Path, data: bytes) -> None:
    (scratch / name).write_bytes(data)
    proposal = proposals.propose(str(scratch))
    assert proposal is None or isinstance(proposal.name, str)


def claims(scratch: Path, data: bytes) -> None:
    (path := scratch / "claims.yaml").write_bytes(data)
    with suppress(ShadowError):
        read_claims(str(path))


def key_name(data: bytes) -> None:
    with suppress(ValueError):
        assert key_bytes(decode(data))


def side(data: bytes) -> None:
    """Nothing is looked up or connected to."""
    given = decode(data.replace(b"\0", b""))  # which no argument can hold
    with suppress(ShadowError), mock.patch.object(os.path, "isfile", lambda _: False):
        if "://" in given:
            addresses.spans(given, list(addresses.spellings(str(urls.resolve(given).url), False)))
        elif typed_commands.is_command_line(given):
            typed_commands.spec_of(given)


def source_map(scratch: Path, data: bytes) -> None:
    """Node writes the file, but it copies the product's source map into it unread."""
    seed = (Path(__file__).parent / "seeds" / "sources" / "v8.json").read_bytes()
    with TemporaryDirectory(dir=scratch) as folder, mock.patch.object(os.path, "isfile", lambda _: False):
        node = Node(folder, ["/product"])
        Path(node.data, "a.json").write_bytes(seed.replace(b'"SOURCE MAP"', data))
        with suppress(ShadowError):
            node.counts()
