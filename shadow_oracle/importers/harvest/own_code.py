"""Keeps the product's own code out of the cells. If a cell carried it, both sides would run it, and always agree."""

import os
import re

from shadow_oracle.importers.harvest.listener import Call
from shadow_oracle.importers.harvest.probe import Use
from shadow_oracle.importers.harvest.surroundings import Entry, Listing, Surroundings, View, is_below

_CODE_PATHS = re.compile(r"PYTHONPATH|NODE_PATH|PERL5?LIB|RUBYLIB|GEM_PATH|CLASSPATH|(DY)?LD_LIBRARY_PATH")


def without_code_paths(call: Call, around: Surroundings) -> Call:
    """A folder that a test made for itself, as for a plugin, stays in the variable."""

    def is_a_tests_own(folder: str) -> bool:
        entry = call.before.named.get(path := os.path.normpath(os.path.join(call.cwd, folder)))
        return entry is not None and entry.is_fresh and not is_below(path, around.project)

    env, withheld = dict(call.env), []
    for name in filter(_CODE_PATHS.fullmatch, call.env):
        if kept := ":".join(filter(is_a_tests_own, env.pop(name).split(":"))):
            env[name] = kept
        if kept != call.env[name]:
            withheld.append(name)
    if not withheld:
        return call
    words = [*call.args, *env.values()]
    gone = [each for each in call.mentions if any(each.spelled in call.env[name] for name in withheld)]
    mentions = [each for each in call.mentions if each not in gone or any(each.spelled in word for word in words)]
    return call._replace(env=env, mentions=mentions, withheld=[f"the suite's {name}" for name in withheld])


def without_own_package(call: Call, use: Use) -> tuple[Call, Use]:
    """`python -m NAME` prefers a package in the call's directory to the binary's. Importing one leaves a cache."""
    caches = [path for path in use.written if os.path.basename(path) == "__pycache__"]
    mains = [os.path.join(os.path.dirname(cache), "__main__.py") for cache in caches]
    entries = call.before.entries() if mains else {}
    packages = [os.path.dirname(main) for main in mains if main in use.read and not entries[main].is_fresh]
    if not (packages := [package for package in packages if package != call.cwd]):
        return call, use

    def stays(path: str) -> bool:
        return not any(is_below(path, package) for package in packages)

    def remaining(listing: Listing) -> dict[str, Entry]:
        return {path: entry for path, entry in listing.items() if stays(path)}

    listings = {folder: remaining(listing) for folder, listing in call.before.listings.items() if stays(folder)}
    call = call._replace(
        before=View(remaining(call.before.named), listings, call.before.regions),
        changes={path: entry for path, entry in call.changes.items() if stays(path)},
        withheld=[*call.withheld, *(f"the package {os.path.basename(package)}" for package in packages)],
    )
    # It listed its directory only to find the package.
    return call, Use(frozenset(filter(stays, use.read - {call.cwd})), frozenset(filter(stays, use.written)))


def hint(call: Call) -> str:
    """For a call that is left out."""
    if not call.withheld:
        return ""
    return (
        f" (a cell does not get {' or '.join(call.withheld)}, since both sides would run that code; "
        "a binary finds its own through its `env` in oracle.yaml)"
    )
