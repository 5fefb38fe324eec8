"""Dialects, for drivers: one can build its own request, and say what is noise in a session's frames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from shadow_oracle.config.cells import Loading
from shadow_oracle.config.schema import Either, Flag, Name, Record, Text
from shadow_oracle.model.errors import Where
from shadow_oracle.model.exactjson import Json

if TYPE_CHECKING:
    from shadow_oracle.config.dialects import Dialect

DIALECT_REQUEST = Either(
    Name(),
    Record(
        {
            "name": Name("The dialect."),
            "model": Name("The model to ask for. Default: `m-` and the dialect's name."),
            "prompt": Text("What to say. Default: ping."),
            "stream": Flag("Ask for a streamed answer."),
        },
        required=("name",),
    ),
    doc="A dialect that builds the request: its name, or a map.",
)


def use_dialect(name: str, loading: Loading, where: Where | None = None) -> "Dialect":
    """A dialect by name. A product's own file is from now on among the cell's inputs."""
    from shadow_oracle.config.dialects import load_dialect

    dialect = load_dialect(loading.data, name, where or loading.where)
    if not dialect.shipped:
        loading.file(dialect.path)
    return dialect


def build_request(spec: str | Mapping[str, Json], loading: Loading) -> dict[str, Json]:
    """`method`, `path`, `headers` (a map) and, if the dialect sends a body, `json`."""
    from urllib.parse import quote

    from shadow_oracle.model.dialect import render, render_text

    asked = {"name": spec} if isinstance(spec, str) else spec
    name = asked["name"]
    request = use_dialect(name, loading).spec.get("request")
    if request is None:
        raise loading.error(f'the dialect "{name}" has no `request`, so it cannot build one; write the request out')
    if asked.get("stream"):
        if "stream" not in request:
            raise loading.error(f'the dialect "{name}" has no `request.stream`; remove `stream`')
        request = {**request, **{key: _merged(request.get(key), value) for key, value in request["stream"].items()}}
    variables = {"model": asked.get("model", f"m-{name}"), "prompt": asked.get("prompt", "ping")}
    # Braces are spared, for the placeholders that are filled at run time.
    in_path = {key: quote(value, safe=":@{}", errors="surrogateescape") for key, value in variables.items()}
    return {
        "method": request.get("method", "POST" if "json" in request else "GET"),
        "path": render_text(request["path"], in_path),
        "headers": {key: render_text(value, variables) for key, value in request.get("headers", {}).items()},
        **({"json": render(request["json"], variables)} if "json" in request else {}),
    }


def _merged(base: Json, change: Json) -> Json:
    return {**base, **change} if isinstance(base, dict) and isinstance(change, dict) else change
