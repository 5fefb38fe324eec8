"""One cell of busbar-oracle's `cells.json` as one of ours.

Much of what such a cell means is built into that tool's recorder: the keys that it mints, its two listeners, the
config that it writes. Here those belong to a service, so a converted cell only names them, as `{{token_ok}}` or
`port: admin`. A cell is converted whole or not at all. Where it would run but observe something else than it did, it
gets a remark.
"""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from shadow_oracle.model import placeholders
from shadow_oracle.model.exactjson import Json

Block = dict[str, Json]

ADAPTER = "busbar-script.py"
CONFIG_VARIABLE = "BUSBAR_CONFIG"
_TOOL_VARIABLE = "BUSBAR_ORACLE_TOOL_DIR"
_PLACEHOLDERS = {
    "KEY_OK": "{{key_ok}}",
    "KEY_BROKE": "{{key_broke}}",
    "KEY_NOSCOPE": "{{key_noscope}}",
    "WORK": "{{work}}",
    "TMP": "{{work}}/tmp",
    "LISTEN_ADDR": "127.0.0.1:{{port}}",
    "ADMIN_LISTEN_ADDR": "127.0.0.1:{{port.admin}}",
    "MOCK_URL": "{{mock}}",
}
_THEIR_PLACEHOLDER = re.compile(r"(?<!\$)\{([A-Z][A-Z0-9_]*)(?::([^{}]*))?\}")
_TOKENS = {"admin": "{{env.ORACLE_ADMIN_TOKEN}}"} | {key: f"{{{{token_{key}}}}}" for key in ("ok", "broke", "noscope")}
_DIALECTS = {"openai": "openai-chat", "responses": "openai-responses"}
# A model request's outcome -> the token that it is sent with.
_OUTCOME_TOKENS = {
    **dict.fromkeys(("ok", "ok_stream", "upstream_down", "malformed"), _TOKENS["ok"]),
    "unauthenticated": None,
    "out_of_scope": _TOKENS["noscope"],
    "over_budget": _TOKENS["broke"],
    "over_budget_total": "{{token_quota}}",
}
_MUTATION_KEYS = {"set", "value", "delete", "raw_yaml", "replace_yaml", "env", "args"}
_REMARKS = {
    "compare": "`compare` is dropped, so every class is compared; `shadow learn` finds rules for the noise",
    "keep": "`keep` is dropped; it switched off rules of busbar-oracle, which do not apply here",
    "body_lines": "`body_lines` is dropped, so the whole body is compared; a rule can drop the other lines",
}
# These only describe a cell, or ask for the fresh boot that every cell gets here.
_LABELS = {"fresh", "weight", "outcome", "bindings", "transport", "op", "cross_protocol", "method", "originator"}
_LABELS |= {"role", "obligation", "ingress_dialect", "egress_dialect"}
_COPIED = ("family", "plane", "why")
_READ = {"id", "driver", "needs_fixture", "mock_control", "config_variant", "request", "concurrent", "exec", "script"}


class NotConverted(Exception):
    """Its message is the reason, in the same words for all the cells that share it."""


class Converted(NamedTuple):
    cell: Block
    remarks: list[str]


class Source(NamedTuple):
    """What lies around `cells.json`."""

    folder: str
    root: str  # of the product
    mutations: Mapping[str, Json]  # by id


def labels(theirs: Block) -> Block:
    named = {key: theirs[key] if key == "why" else _literal(theirs[key]) for key in _COPIED if theirs.get(key)}
    return {"id": _literal(theirs["id"]), **named}


def convert(theirs: Block, source: Source) -> Converted:
    converted = Converted(labels(theirs), [])
    cell, remarks = converted
    driver = theirs.get("driver") or ("llm" if "ingress_dialect" in theirs else "rig")
    if driver not in _DRIVERS:
        raise NotConverted(f'there is no driver here for "{driver}"')
    if theirs.get("mock_control"):
        cell["mock_control"] = _mock_control(theirs["mock_control"])
    _DRIVERS[driver](theirs, converted, source)
    if theirs.get("needs_fixture"):
        cell["needs_fixture"] = theirs["needs_fixture"]
    if theirs.get("config_variant"):
        cell["service"] = _literal(theirs["config_variant"])
    for key in sorted(theirs.keys() - _READ - _LABELS - {*_COPIED, "ws"}):
        if not key.startswith("_"):
            remarks.append(_REMARKS.get(key, f"`{key}` is dropped, since its meaning is not known"))
    return converted


def _literal(value: Json) -> Json:
    """So that a `{{` of theirs is not taken for a placeholder of ours."""
    if isinstance(value, dict):
        return {placeholders.escape(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return placeholders.escape(value) if isinstance(value, str) else value


def _text(text: str, saved: dict[str, str] | None = None) -> str:
    """With their placeholders as ours. `saved` collects the pointers of `{RESP:/id}`, each under a variable."""

    def ours(found: re.Match[str]) -> str:
        if found[1] == "RESP" and saved is not None:
            name = "response" + re.sub(r"\W", "_", found[2])
            saved[name] = found[2]
            return f"{{{{{name}}}}}"
        if found[1] in ("TRIPLE", "TARBALL_B64"):
            raise NotConverted(f"there is no placeholder here for {{{found[1]}}}")
        return _PLACEHOLDERS.get(found[1], found[0])

    return _THEIR_PLACEHOLDER.sub(ours, placeholders.escape(text))


def _only_known(block: Block, name: str, *known: str) -> None:
    for key in block.keys() - set(known):
        raise NotConverted(f"the meaning of `{name}.{key}` is not known")


def _mock_control(control: Json) -> Json:
    """`{"cut": true}` is their way to give one verb for every request."""
    if isinstance(control, dict) and list(control.values()) == [True]:
        return next(iter(control))
    return control


def _request(theirs: Block, auth: str, listener: str, saved: dict[str, str] | None = None) -> Block:
    """`auth` and `listener` are the defaults, which differ between a cell's own request and those around it."""
    request: Block = {key: _text(theirs[key], saved) for key in ("method", "path") if key in theirs}
    headers = {name: _text(str(value)) for name, value in (theirs.get("headers") or {}).items()}
    if (auth := theirs.get("auth", auth)) != "none":
        if auth not in _TOKENS:
            raise NotConverted(f"there is no token here for `auth: {auth}`")
        if "authorization" in map(str.lower, headers):
            raise NotConverted("it sends two Authorization headers; write them as a list of pairs")
        headers["Authorization"] = f"Bearer {_TOKENS[auth]}"
    if body := theirs.get("body"):
        if body.startswith("@oversize:"):
            raise NotConverted("its body is generated by `@oversize`; keep one in a file, as `body: {from: PATH}`")
        request["body"] = _text(body)
        if "content-type" not in map(str.lower, headers):
            headers["Content-Type"] = "application/json"
    if theirs.get("listener", listener) == "admin":
        request["port"] = "admin"
    return {**request, "headers": headers} if headers else request


def _exchange(theirs: Block, converted: Converted) -> Block:
    written = theirs["request"]
    _only_known(written, "request", "method", "path", "headers", "body", "auth", "listener", "pre", "post", "repeat")
    block = _request(written, "ok", "data")
    if written.get("repeat", 1) != 1:
        block["repeat"] = written["repeat"]
    for step in (*(written.get("pre") or ()), *(written.get("post") or ())):
        _only_known(step, "pre or post", "method", "path", "headers", "body", "auth", "listener")
    if written.get("pre"):
        block["pre"] = [_request(step, "admin", "admin") for step in written["pre"]]
        if theirs.get("mock_control"):
            converted.remarks.append("`mock_control` now holds for the `pre` requests too")
    if written.get("post"):
        saved: dict[str, str] = {}
        block["post"] = [_request(step, "admin", "admin", saved) for step in written["post"]]
        block |= {"save": saved} if saved else {}
    return block


def _http(theirs: Block, converted: Converted, source: Source) -> None:
    converted.cell["http"] = _exchange(theirs, converted)


def _concurrent(theirs: Block, converted: Converted, source: Source) -> None:
    converted.cell["concurrent"] = {"method": "POST", **_exchange(theirs, converted), "n": theirs["concurrent"]["n"]}


def _ws(theirs: Block, converted: Converted, source: Source) -> None:
    session = theirs["ws"]
    rest = {
        key: _literal(value) for key, value in session.items() if key not in ("path", "headers", "auth", "listener")
    }
    converted.cell["ws"] = _request(session, "ok", "data") | rest


def _llm(theirs: Block, converted: Converted, source: Source) -> None:
    ingress, egress = (_DIALECTS.get(theirs[key], theirs[key]) for key in ("ingress_dialect", "egress_dialect"))
    outcome = theirs["outcome"]
    if ingress == "bedrock":
        raise NotConverted("a request in the bedrock dialect is signed with SigV4, which this tool does not do")
    if outcome not in _OUTCOME_TOKENS:
        raise NotConverted(f'the request for the outcome "{outcome}" is built into busbar-oracle')
    block: Block = {"dialect": {"name": ingress, "model": f"m-{egress}", "stream": outcome == "ok_stream"}}
    if token := _OUTCOME_TOKENS[outcome]:
        block["headers"] = {"Authorization": f"Bearer {token}"}
    if outcome == "malformed":
        block["body"] = "{"
    converted.cell["http"] = block
    if outcome == "upstream_down":
        converted.cell["mock_control"] = "down"
    if outcome in ("ok", "ok_stream"):
        converted.cell["expect"] = {"status": 200}


def _exec(theirs: Block, converted: Converted, source: Source) -> None:
    """A call that reads the config is a `boot` cell, since the service is what holds the config."""
    written, cell = theirs["exec"], converted.cell
    _only_known(written, "exec", "args", "mode", "config", "env")
    args = [_argument(word, source) for word in written.get("args") or ()]
    env = {name: _text(str(value)) for name, value in (written.get("env") or {}).items()}
    config, _, name = (written.get("config") or "baseline").partition(":")
    if config == "missing":
        env.setdefault(CONFIG_VARIABLE, "{{work}}/does-not-exist.yaml")
    if config in ("none", "missing"):
        cell["exec"] = {"args": args, "env": env} if env else {"args": args}
        return
    if config not in ("baseline", "mutation"):
        raise NotConverted(f"`config: {config}:…` runs the binary twice; write it as a `run` line")
    changes = _mutation(name, cell, source) if config == "mutation" else []
    changes += [{key: value} for key, value in (("env", env), ("args", args)) if value]
    cell |= {"boot": {}, "mutation": changes} if changes else {"boot": {}}


def _argument(word: str, source: Source) -> str:
    """Their cells run in the product root, and ours in a directory of their own."""
    is_product_file = "/" in word and not os.path.isabs(word) and os.path.exists(os.path.join(source.root, word))
    return "{{root}}/" + _text(word) if is_product_file else _text(word)


def _mutation(name: str, cell: Block, source: Source) -> list[Json]:
    mutation = source.mutations.get(name)
    if not mutation or not mutation.get("op"):
        raise NotConverted("fixtures/boot-mutations.json gives no changes for its mutation")
    if mutation.get("target", "config") != "config":
        raise NotConverted(f"its mutation changes the {mutation['target']} file; name that with `file`")
    for key in sorted({key for change in mutation["op"] for key in change} - _MUTATION_KEYS):
        raise NotConverted(f"there is no mutation here for `{key}`; stage what it makes with `files`")
    if (mutation.get("expect") or {}).get("exit"):
        cell["expect"] = {"status": mutation["expect"]["exit"]}
    return list(_literal(mutation["op"]))


def _script(theirs: Block, converted: Converted, source: Source) -> None:
    """The script stays where it is, since it finds its neighbours from its own path."""
    written = theirs["script"]
    _only_known(written, "script", "name", "args")
    path = os.path.join(source.folder, "scripts", written["name"])
    if not os.path.isfile(path):
        raise NotConverted("its script is not in scripts/")
    place = "{{root}}/" + placeholders.escape(os.path.relpath(path, source.root))
    block: Block = {"name": ADAPTER, "args": [place, *_literal(written.get("args") or [])]}
    converted.cell["script"] = block
    with open(path, "rb") as file:
        if _TOOL_VARIABLE.encode() in file.read():
            block["env"] = {_TOOL_VARIABLE: f"{{{{env.{_TOOL_VARIABLE}}}}}"}
            converted.cell["needs_fixture"] = _TOOL_VARIABLE
            converted.remarks.append(f"its script calls busbar-oracle's helpers, so it runs only with {_TOOL_VARIABLE}")


def _rig(theirs: Block, converted: Converted, source: Source) -> None:
    if not theirs.get("plane"):
        raise NotConverted("it has no driver and no plane")
    converted.remarks.append(
        f"it goes to the rig of its plane, so it is INCOMPLETE until there is a rigs/{theirs['plane']}"
    )


_DRIVERS = {
    "http": _http,
    "concurrent": _concurrent,
    "ws": _ws,
    "llm": _llm,
    "exec": _exec,
    "script": _script,
    "rig": _rig,
}
