"""`exec`: run the binary once. Its exit code is `status`, its stdout `body`, and its stderr `effects.stderr`."""

from typing import Any

from shadow_oracle.driver import (
    ENV,
    WORD,
    Capture,
    Checked,
    Context,
    Either,
    Fields,
    ListOf,
    Loading,
    Name,
    Record,
    Shell,
    Text,
    decode_base64,
)

_STDIN_SOURCE = Record(
    {"from": Name("A file in the data directory."), "base64": Checked(decode_base64, "Bytes that are not text.")},
    one_of=("from", "base64"),
)
SCHEMA = Record(
    {
        "args": ListOf(WORD, "Arguments after the binary."),
        "run": Shell("A shell line that uses {{bin}}."),
        "stdin": Either(Text(), _STDIN_SOURCE, doc="Its input. Default: none."),
        "env": ENV,
        "cwd": Name("Where to run it, inside the work directory."),
    },
    "Run the binary once.",
    exclusive=[("args", "run")],
)


def prepare(block: Fields, loading: Loading) -> dict[str, Any] | None:
    source = block.get("stdin")
    if not isinstance(source, dict):
        return None
    if "from" in source:
        return {**block, "stdin": {"path": loading.file(source["from"], block.where("stdin"))}}
    return {**block, "stdin": decode_base64(source["base64"])}


def run(block: dict[str, Any], context: Context) -> Capture:
    if isinstance(block.get("stdin"), dict):
        with open(block["stdin"]["path"], "rb") as file:
            block = {**block, "stdin": file.read()}
    return context.run_block(block)
