"""The `services` of `oracle.yaml`."""

import re

from shadow_oracle.config import requests, staging
from shadow_oracle.config.locate import require_file
from shadow_oracle.config.mutations import MUTATION
from shadow_oracle.config.nodes import Node
from shadow_oracle.config.schema import (
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Pointer,
    Real,
    Record,
    Regex,
    Scope,
    Shell,
    Text,
)
from shadow_oracle.model.observations import BUILT_IN_EFFECTS
from shadow_oracle.model.placeholders import GOLDEN, PLACEHOLDER
from shadow_oracle.model.settings import ProbeSpec, Ready, ServiceSpec, typed_fields

__all__ = ["MUTATION", "SERVICE", "load_service", "service_variables"]


def _check_database(url: str) -> None:
    if not re.match(r"sqlite:///.|postgres(?:ql)?://|\{\{", url):
        raise ValueError("write it as sqlite:///FILE, or as postgresql://USER@HOST:PORT/NAME")


_COMMAND = Either(Shell(), ListOf(Text(), least=1), doc="A shell line, or a command's words.")
_READY = Record(
    {
        "get": requests.PATH,
        "headers": requests.HEADERS,
        "status": Integer("The status that `get` waits for. Default: any below 400.", least=100, most=999),
        "log": Regex("Searched in the service's output."),
        "file": Name("A file that must exist. With `log`, the file to search."),
        "run": _COMMAND,
        "port": requests.PORT,
        "timeout_secs": Real(
            "How long the boot before a cell may take. Default: as the cell.", least=0.001, most=86400
        ),
        "any_listener": Flag(
            "Let a process that the service did not start hold its port, as a container's proxy does."
        ),
    },
    "When it is ready. Default: once {{port}} accepts a connection.",
)
_PROBE = Record(
    {
        "get": requests.PATH,
        "file": Name("A file, from the work directory."),
        "run": _COMMAND,
        "stream": Choice(["output"], "The service's own stdout and stderr."),
        "database": Checked(_check_database, "sqlite:///FILE or postgresql://…: the rows that the cell changed."),
        "as": Choice(["appended", "prometheus", "counters", "value"], "Default: value, or appended for a stream."),
        "headers": requests.HEADERS,
        "port": requests.PORT,
        "tls": requests.REQUEST_FIELDS["tls"],
        "pointer": Pointer("The part of a JSON document to look at."),
        "only": Regex("Keep the series, counters, lines or tables that match."),
        "except": Regex("Leave out those that match."),
        "optional": Flag("The file may be absent, and `only` may match no series or counter."),
        "after_stop": Flag("Read it once the service has stopped, for what is flushed only then."),
    },
    one_of=("get", "file", "run", "stream", "database"),
    exclusive=[("database", "as"), ("database", "pointer")],
)
_TLS = Record(
    {
        "verify": Flag("Check its certificate. Default: true with `ca` or `url`."),
        "ca": Name("A PEM file in the data directory to trust."),
        "server_name": Name("The name to ask for and to verify."),
        "cert": Name("A client certificate in the data directory."),
        "key": Name("Its key."),
    }
)
SERVICE = Record(
    {
        "args": ListOf(Text(), "Arguments after the binary."),
        "run": Shell("A shell line that uses {{bin}}."),
        "url": Name("Where it is already running. Nothing is started."),
        "with": ListOf(Name(), "Services that are not under test, to boot first.", single=True),
        "env": staging.ENV,
        "cwd": Name("Where to run it. Default: the work directory."),
        "files": staging.FILES,
        "config": Name("The staged file that mutations change. Default: the only one that fits."),
        "ignore_files": staging.IGNORE_FILES,
        "uses": staging.USES,
        "ready": _READY,
        "tls": Either(Flag(), _TLS, doc="It speaks TLS."),
        "setup": ListOf(Record(requests.STEP_FIELDS, exclusive=requests.EXCLUSIVE), "Requests to send after a boot."),
        "shared": Either(Flag(), Choice(["stateless"]), doc="One boot for all of its cells."),
        "settle_ms": Real("How long its effects must stay still.", least=0, most=600_000),
        "effects": MapOf(_PROBE, "Its probes by name. Each is a class, effects.<name>."),
        "stop_signal": Choice(["TERM", "INT", "QUIT", "HUP", "USR1", "USR2", "KILL"], "Default: TERM."),
        "stop_secs": Real("How long it has to stop, before it is killed. Default: 5.", least=0, most=3600),
    },
    exclusive=[
        ("args", "run", "url"),
        *(("url", key) for key in ("with", "env", "cwd", "config", "stop_signal", "stop_secs")),
    ],
)


def load_service(name: str, node: Node, data: str) -> ServiceSpec:
    scope = Scope()
    definition = SERVICE.read(node, scope, f"service {name}")
    files = staging.staged_files(definition["files"], data, scope) if "files" in definition else ()
    if "url" in definition:
        _check_remote(definition)
    if "ready" in definition:
        _need_get(definition["ready"], ("headers", "status"))
    for probe_name in definition.get("effects", ()):
        _check_probe(probe_name, definition)
    uses = staging.used_paths(definition, files, data, scope) + _named_files(definition, data)
    pending = staging.check_placeholders(scope, [*requests.saved_names(definition.get("setup", ())), GOLDEN])
    if "url" in definition:
        # A binary's own `env` may give these, which is how each side gets an address of its own.
        pending -= {name for name in PLACEHOLDER.findall(definition["url"]) if name.startswith("env.")}
    derived = {
        "files": files,
        "uses": uses,
        "placeholders": pending,
        "ready": Ready(**definition.get("ready", {})),
        "probes": {probe_name: _probe_spec(probe) for probe_name, probe in definition.get("effects", {}).items()},
    }
    return ServiceSpec(name, definition, **typed_fields(ServiceSpec, {**definition, **derived}))


def _probe_spec(probe: Fields) -> ProbeSpec:
    view = probe.get("as", "appended" if "stream" in probe else "rows" if "database" in probe else "value")
    return ProbeSpec(view, leave_out=probe.get("except"), **typed_fields(ProbeSpec, probe))


def service_variables(service: ServiceSpec | None) -> list[str]:
    """What its `setup` saves, for its cells to use."""
    return requests.saved_names(service.setup) if service else []


def _check_remote(definition: Fields) -> None:
    if "{{" not in definition["url"] and not re.match(r"(https?|wss?|tcp)://[^/?#@]+(/[^?#]*)?\Z", definition["url"]):
        raise definition.error("url", "write the url as http://HOST:PORT, with https or a path if need be")
    if not definition.setdefault("shared", True):
        raise definition.error("shared", "a service at a url cannot boot afresh; make it shared, or stateless")
    if "log" in definition.get("ready", ()) and "file" not in definition["ready"]:
        raise definition["ready"].error("log", "the output of a service at a url cannot be read; use `get`")


def _need_get(fields: Fields, keys: tuple[str, ...]) -> None:
    for key in keys:
        if key in fields and "get" not in fields:
            raise fields.error(key, f'"{key}" has a meaning only beside "get"')


def _check_probe(name: str, service: Fields) -> None:
    probe: Fields = service["effects"][name]
    if name in BUILT_IN_EFFECTS or name == "script" or not re.fullmatch(r"[\w.-]+", name):
        raise service["effects"].error(name, f'"{name}" cannot name a probe; use a word that is not a class already')
    _need_get(probe, ("headers", "port", "tls"))
    view = _probe_spec(probe).view
    if view == "value" and (filters := [key for key in ("only", "except") if key in probe]):
        raise probe.error(filters[0], f'"{filters[0]}" does not apply to a value; use `pointer`, or another view')
    if view == "prometheus" and "pointer" in probe:
        raise probe.error("pointer", "Prometheus text is not JSON; choose series with `only`")
    if "stream" in probe and "url" in service:
        raise probe.error("stream", "the output of a service at a url cannot be read")
    if probe.get("after_stop") and ("get" in probe or service.get("shared")):
        raise probe.error("after_stop", "after_stop needs a fresh boot per cell, and a source other than `get`")


def _named_files(definition: Fields, data: str) -> tuple[str, ...]:
    named = []
    for step in definition.get("setup", ()):
        requests.check_saved_names(step)
        named += [(path, step.where()) for path in requests.source_files(step)]
    if isinstance(tls := definition.get("tls"), Fields):
        named += [(tls[key], tls.where(key)) for key in ("ca", "cert", "key") if key in tls]
    relative = ((path.removeprefix("{{data}}/"), where) for path, where in named)
    return tuple(require_file(data, path, where) for path, where in relative if "{{" not in path)
