"""The mock upstream as data: `mock` in `oracle.yaml`, and a cell's `mock_control`."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from shadow_oracle.config.nodes import Node, parse_yaml, read_text, shown_path
from shadow_oracle.config.schema import Choice, Either, Integer, ListOf, MapOf, Record, Shape
from shadow_oracle.model.cell import Cell
from shadow_oracle.model.dialect import ADDRESSES, OK, VERBS, Route, Upstream, path_pattern, scripts
from shadow_oracle.model.errors import ShadowError, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.settings import Settings

if TYPE_CHECKING:
    from shadow_oracle.config.dialects import Dialect

_VERB = Choice(VERBS)
_SCRIPT = (_VERB, ListOf(_VERB, least=1))
MOCK_CONTROL: Shape = Either(
    *_SCRIPT,
    MapOf(Either(*_SCRIPT), verbatim=True),
    doc="A fault for the mock upstream to play: a verb, a list of one for each request, or a map from model or route.",
)


@cache
def _mock_shape() -> Record:
    from shadow_oracle.config.dialects import UPSTREAM_FIELDS

    slow = Integer("How long `slow` holds an answer back. Default: 2000.", least=0, most=3_600_000)
    return Record({**UPSTREAM_FIELDS, "slow_ms": slow}, "The mock upstream's own routes and answers.")


def __getattr__(name: str) -> Shape:
    """`MOCK` and `DIALECT`, built on first use: every command imports this module, and few need them."""
    if name == "MOCK":
        return _mock_shape()
    if name == "DIALECT":
        from shadow_oracle.config.dialects import DIALECT

        return DIALECT
    raise AttributeError(name)


_last: list[tuple[Settings, Upstream, Json]] = []


def _loaded(settings: Settings) -> tuple[Settings, Upstream, Json]:
    if not _last or _last[0][0] is not settings:
        from shadow_oracle.config.dialects import SHIPPED_REVISION

        config, dialects = _config(settings.config.get("mock")), _dialects(settings.data)
        answering = {dialect.name: dialect.spec for dialect in dialects if not dialect.shipped}
        deciding = {name: _answers(spec) for name, spec in answering.items() if spec.keys() & {"routes", "credentials"}}
        inputs = {"shipped": SHIPPED_REVISION, "own": _answers(config), "dialects": deciding}
        _last[:] = [(settings, _upstream(config, dialects), inputs)]
    return _last[0]


def _config(node: Node | None) -> Mapping[str, Any]:
    from shadow_oracle.config.dialects import check_upstream

    config: Mapping[str, Any] = {} if node is None else _mock_shape().read(node, None, "mock")
    check_upstream(config)
    return config


def _dialects(data: str | None) -> list["Dialect"]:
    from shadow_oracle.config.dialects import dialect_files, read_dialect

    return [read_dialect(name, path) for name, path in dialect_files(data).items()]


def _answers(spec: Mapping[str, Any]) -> Json:
    """As text, because the order of an answer's members and headers decides the bytes that are sent."""
    from shadow_oracle.model.exactjson import dumps

    routes = [{key: value for key, value in route.items() if key != "why"} for route in spec.get("routes", ())]
    others = {key: spec[key] for key in sorted(spec) if key not in ("format", "why", "request", "routes")}
    return dumps([routes, others])


def _upstream(config: Mapping[str, Any], dialects: list["Dialect"]) -> Upstream:
    sources = [(None, config), *((dialect.name, dialect.spec) for dialect in dialects)]
    routes = tuple(
        Route(path_pattern(route["path"]), route, spec, tuple(filter(None, (route.get("name"), name))))
        for name, spec in sources
        for route in spec.get("routes", ())
    )
    headers = (header.lower() for _, spec in sources for header in spec.get("credentials", {}).get("headers", ()))
    return Upstream(routes, config, frozenset(headers))


def load_mock(settings: Settings | None) -> Upstream:
    """The product's routes, then its dialects', then the shipped ones. With no product, only the last."""
    return _upstream({}, _dialects(None)) if settings is None else _loaded(settings)[1]


def mock_inputs(settings: Settings) -> Json:
    """Validates the product's mock, and gives all of its data that decides an answer, for the skew check."""
    return _loaded(settings)[2]


def check_cell(settings: Settings, cell: Cell) -> None:
    """Called at load for each cell that uses the mock."""
    load_mock(settings)
    for name in sorted(cell.placeholders):
        if name.startswith("mock.") and name not in ADDRESSES:
            raise cell.where.error(f"unknown placeholder {{{{{name}}}}}{suggest(name, ADDRESSES)}")
    if cell.options.mock_control is not None:
        _check_control(cell.options.mock_control, cell.where.error)


def _check_control(control: Json, error: Callable[[str], ShadowError]) -> None:
    if not scripts(control):
        raise error("mock_control is empty; name a verb, or use `ok` for a mock with no fault")
    for key in scripts(control):
        if "{{" in key or (key.startswith("/") and "?" in key):
            raise error(f'mock_control cannot match "{key}"; give a model, a name, or a path with * and no query')


def parse_control(text: str, source: str) -> Json:
    """`mock_control` as typed on a command line."""
    control = MOCK_CONTROL.read(parse_yaml(text, source), None, "the control")
    _check_control(control, ShadowError)
    return control


def read_control(path: str) -> Json:
    """From a file that a script rewrites. While it is empty or absent, there is no fault."""
    text = read_text(path) if os.path.exists(path) else ""
    return parse_control(text, shown_path(path)) if text.strip() else OK
