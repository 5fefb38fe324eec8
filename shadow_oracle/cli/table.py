"""Every command, by task. `NAME` lives in `cli/commands/NAME.py`, and is imported only when it is run."""

# task -> name -> (what it does, an example)
COMMANDS: dict[str, dict[str, tuple[str, str]]] = {
    "Start": {
        "try": ("Find what differs between two builds, with nothing written.", "shadow try old/tool new/tool"),
        "init": ("Start a data directory.", "shadow init"),
        "harvest": ("Make cells from what a test suite does.", "shadow harvest --bin old/tool -- make check"),
        "add": ("Add cells from a command line, curl, HAR, docs or OpenAPI.", "shadow add -- --help"),
        "learn": ("Find what varies between runs, and write the rules.", "shadow learn --bin old/tool --write"),
    },
    "Gate a release": {
        "record": ("Run the cells and write a recording.", "shadow record --bin old/tool"),
        "replay": ("Judge a candidate against the golden.", "shadow replay --candidate build/tool"),
        "promote": ("After a passing gate, make the candidate the golden.", "shadow promote --candidate build/tool"),
        "bisect": ("Name the commit behind each failing cell.", "shadow bisect --golden git:v1.0 --candidate git:."),
        "diff": ("Judge two recordings, and run nothing.", "shadow diff --golden rec/old --candidate rec/new"),
        "explore": ("Search for inputs that tell two builds apart.", "shadow explore --golden old --candidate new"),
    },
    "Review": {
        "show": ("Print one cell's differences from a report.", "shadow show 'cli|help'"),
        "review": ("Walk a report's findings at a prompt.", "shadow review"),
        "accept": ("Forgive exactly the differences in a report.", "shadow accept --group 1 --why 'Clearer wording.'"),
    },
    "Look inside": {
        "cells": ("List and check the corpus and its baseline.", "shadow cells --check"),
        "capture": ("Run one cell and print its raw capture.", "shadow capture --bin old/tool 'cli|help'"),
        "normalize": ("Apply the rules to a capture.", "shadow normalize capture.json"),
        "harness-rev": ("Print the digest of all that decides a verdict.", "shadow harness-rev --files"),
        "schema": ("Print or write the data files' JSON Schemas.", "shadow schema cells"),
    },
    "Keep recordings": {
        "import-busbar": ("Convert busbar-oracle's cells and registers.", "shadow import-busbar testing/shadow-oracle"),
        "merge": ("Fold recordings into one.", "shadow merge shard-1 shard-2 --out rec/new"),
        "renormalize": ("Apply today's rules to a recording.", "shadow renormalize oracle/golden/tool"),
        "builds": ("List or remove the cached builds of revisions.", "shadow builds --clean"),
        "fetch-golden": ("Download the pinned golden binary.", "shadow fetch-golden --check"),
        "fetch-plugin": ("Download a pinned plugin.", "shadow fetch-plugin store-sqlite"),
        "keygen": ("Make an Ed25519 key pair.", "shadow keygen release.pem"),
        "sign": ("Sign a recording.", "shadow sign oracle/golden/tool --key release.pem"),
        "verify": ("Check a recording's signature.", "shadow verify oracle/golden/tool"),
    },
    "Prove that the gate can fail": {
        "mutate": ("Show that each cell can go red.", "shadow mutate --golden oracle/golden/tool"),
        "budget": ("Hold the ceilings and floors of budget.yaml.", "shadow budget --base origin/main"),
        "selftest": ("Show that this installation can go red.", "shadow selftest"),
        "run": ("Run a self-checking script against its floor.", "shadow run scripts/differential.py"),
        "evidence": ("Close out a job's evidence ledger.", "shadow evidence evidence.jsonl --min-oracles 15"),
        "wiring": ("Check that CI runs every script.", "shadow wiring --scripts scripts/repro"),
        "claims": ("Check documented numbers against the tree.", "shadow claims claims.yaml"),
        "rigs-ledger": ("Fold external suites' results into one ledger.", "shadow rigs-ledger --check"),
        "judge": (
            "Prove a claim, or find an input that breaks it.",
            "shadow judge spec.yaml --golden old --candidate new",
        ),
    },
    "For scripts": {
        "compare": ("Compare two corpus directories at a tolerance.", "shadow compare expected actual --abs 1e-9"),
        "mock": ("Run the mock upstream.", "shadow mock"),
        "apply-mutation": ("Apply a mutation to a config file.", "shadow apply-mutation config.yaml mutation.yaml"),
        "completion": ("Print a completion script, for your shell to source.", "shadow completion bash"),
    },
}
# `shadow --help` shows only these, in at most 35 lines. `shadow help --all` shows the rest.
EVERYDAY_TASKS = ("Start", "Gate a release", "Review")
BY_NAME = {name: described for commands in COMMANDS.values() for name, described in commands.items()}
