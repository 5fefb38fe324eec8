"""`oracle.yaml`: the product's binaries, environment and services."""

import os
import re

from shadow_oracle.config import locate, nodes, staging
from shadow_oracle.config.cost import COST
from shadow_oracle.config.helpers import with_helpers
from shadow_oracle.config.schema import Either, Fields, ListOf, MapOf, Name, Record, Scope, Shell, Text, Unread
from shadow_oracle.config.services import SERVICE, load_service
from shadow_oracle.model import exactjson
from shadow_oracle.model.settings import BinarySpec, BuildSpec, Settings, typed_fields

BINARY = Record(
    {
        "command": ListOf(Name(), "The program, and arguments that always come first.", single=True, least=1),
        "url": Name("Where to download it; held to golden-digests.tsv."),
        "member": Name("Its path inside the downloaded archive, if that holds several programs."),
        "version": Name("Its version, for `{{version}}`, reports and `expires.baseline`."),
        "env": staging.ENV,
        "pin": ListOf(Name(), "Files and folders that are part of it, and so of its sha256.", single=True),
        "argv0": Name("The name that it sees itself run under."),
    },
    one_of=("command", "url"),
)
BUILD = Record(
    {
        "run": Shell("Builds it. It runs in `{{src}}`, a fresh checkout, and may write to `{{out}}`."),
        "command": ListOf(Name(), "The program, and arguments that always come first.", single=True, least=1),
        "env": staging.ENV,
        "argv0": BINARY.fields["argv0"],
    },
    "How a revision (git:REV or git:.) becomes a binary.",
    required=("command",),
)
PLUGIN = Record(
    {
        "url": Name("Where to download it; held to plugin-digests.tsv."),
        "tag": Name("The release to fetch, for `{{tag}}`."),
        "member": Name("The path to print inside the downloaded archive."),
    },
    required=("url",),
)
MUTANT = Record(
    {
        "bin": Name("The broken binary: a name under `binaries`, or a path."),
        "build": Shell("A command that builds it first, run in the product root. It may write `{{out}}`."),
        "reds": ListOf(Name(), "Cell patterns. Every cell that they match must fail.", single=True, least=1),
        "why": Text("What is broken in it."),
    },
    required=("reds",),
)
ORACLE = Record(
    {
        "binaries": MapOf(Either(BINARY, Name()), "Binaries by name."),
        "build": BUILD,
        "ignore_unreached": ListOf(Name(), "Globs for files whose changed lines `--coverage` leaves out.", single=True),
        "env": staging.ENV,
        "pass_env": ListOf(Name(), "Variables that cells inherit, as they do PATH.", single=True),
        "secrets": ListOf(Name(), "Inherited variables whose values are never stored or shown.", single=True),
        "ignore_files": staging.IGNORE_FILES,
        "body_is_contract": ListOf(Name(), "Families whose body is critical.", single=True),
        "services": MapOf(Unread(like=SERVICE), "Ways to run the binary as a server, by name."),
        "cost": COST,
        "mock": Unread("The mock upstream's routes and answers."),
        "changelog": Name("The product's changelog, which must hold each entry's `changelog` line."),
        "trusted_keys": ListOf(Name(), "PEM public keys, one of which must have signed the golden.", single=True),
        "plugins": MapOf(PLUGIN, "Pinned downloads for `shadow fetch-plugin`."),
        "generate_cells": Shell("A command, run in the product root, that prints the cells of cells/generated."),
        "mutants": MapOf(MUTANT, "Broken binaries that `shadow mutate` must catch, by name."),
    }
)


def load_settings(data: str | None, root: str | None) -> Settings:
    data = locate.require_directory(
        locate.data_directory(data), "the data directory", "name it with --data, or start one with `shadow init`"
    )
    root = locate.require_directory(root or os.curdir, "the product root", "correct --product-root")
    path = locate.find(data, "oracle")
    if path is None:
        return Settings(data, root)
    node = nodes.read_file(path)
    config = ORACLE.read(node, None, os.path.basename(path))
    if "env" in config:
        scope = Scope()
        staging.ENV.read(node.value["env"], scope)
        staging.check_placeholders(scope)
    services = {name: load_service(name, service, data) for name, service in config.get("services", {}).items()}
    services = with_helpers(services)
    binaries = {
        name: BinarySpec([spec]) if isinstance(spec, str) else BinarySpec(**spec)
        for name, spec in config.get("binaries", {}).items()
    }
    typed = {
        "services": services,
        "binaries": binaries,
        "build": _build(config["build"]) if "build" in config else None,
    }
    return Settings(data, root, config, **typed_fields(Settings, {**config, **typed}))


def _build(written: Fields) -> BuildSpec:
    for key, value in written.items():
        if any(re.search(r"\{\{root\}\}(?!/[\w.-]*\w)", text) for text in exactjson.texts(value)):
            raise written.error(key, "build: {{root}} is the working tree, whichever revision is built; use {{src}}")
    return BuildSpec(**written)
