"""Pinned downloads. The cache is never trusted: on each use a download is hashed, and what was unpacked from it is
compared with it. An entry appears whole or not at all."""

import os
import shutil
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from shadow_oracle.builds import archives, pinfiles
from shadow_oracle.builds.variables import host_triple, variables
from shadow_oracle.config.digests import file_sha256
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.schema import Fields
from shadow_oracle.disk import locked
from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import ShadowError, listing, suggest
from shadow_oracle.model.settings import Settings


class NotCached(ShadowError):
    pass


class Altered(ShadowError):
    """The cache holds something other than what was pinned."""


class Pin(NamedTuple):
    name: str
    url: str
    asset: str
    sha256: str
    member: str | None
    is_program: bool
    data: str

    @property
    def entry(self) -> str:
        return os.path.join(cache_directory(), f"{self.sha256}-{self.asset[:40]}")


def cache_directory() -> str:
    shared = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.environ.get("SHADOW_CACHE") or os.path.join(shared, "shadow-oracle"))


def downloadable(settings: Settings) -> list[str]:
    """The binaries that have a `url`."""
    return [name for name, spec in settings.binaries.items() if spec.url is not None]


def binary_pin(settings: Settings, name: str | None) -> Pin:
    """With no name: the binary called `golden`, else the only one that has a `url`."""
    names = downloadable(settings)
    if not names:
        raise ShadowError("no binary in oracle.yaml has a `url`; give the golden one, and pin it in " + pinfiles.GOLDEN)
    if name is None and "golden" not in names and len(names) > 1:
        raise ShadowError(f"several binaries have a `url` ({listing(names)}); name one")
    name = name or ("golden" if "golden" in names else names[0])
    if name not in names:
        raise ShadowError(f'no binary "{name}" in oracle.yaml has a `url`{suggest(name, names)}')
    spec = settings.config["binaries"][name]
    return _pin(settings, name, spec, pinfiles.GOLDEN, {"version": spec.get("version")})


def plugin_pin(settings: Settings, name: str) -> Pin:
    plugins = settings.config.get("plugins", {})
    if name not in plugins:
        raise ShadowError(f'there is no plugin "{name}" under `plugins` in oracle.yaml{suggest(name, plugins)}')
    return _pin(settings, name, plugins[name], pinfiles.PLUGINS, {"plugin": name, "tag": plugins[name].get("tag")})


def _pin(settings: Settings, name: str, spec: Fields, table: str, release: Mapping[str, str | None]) -> Pin:
    """`release` gives the table's columns before `asset`. One that oracle.yaml leaves out matches any row."""
    lookup = variables({"root": settings.root, "data": settings.data, "triple": host_triple(), **release})
    url, member = (placeholders.fill_text(spec.get(key, ""), lookup) for key in ("url", "member"))
    try:
        asset = unquote(urlsplit(url).path if url.startswith("http") else url).rpartition("/")[2].removeprefix("file:")
    except ValueError as problem:
        raise ShadowError(f"its url is not valid: {problem}") from None
    if asset in ("", ".", "..") or "\0" in asset:
        raise ShadowError("its url must end with the name of a file, which is the asset that the pin names")
    wanted = (*release.values(), asset)
    found = {
        sha256
        for key, sha256 in (pinfiles.read_digests(settings.data, table) or {}).items()
        if all(ours in (None, theirs) for ours, theirs in zip(wanted, key, strict=True))
    }
    path = shown_path(os.path.join(settings.data, table))
    if len(found) > 1:
        raise ShadowError(f"{path} pins {asset} for several releases; give its `{[*release][-1]}` in oracle.yaml")
    if not found:
        row = "  ".join(value or column.upper() for column, value in [*release.items(), ("", asset), ("sha256", None)])
        raise ShadowError(f"{asset} is not pinned, so it is not downloaded; add this row to {path}: {row}")
    return Pin(name, url, asset, found.pop(), member or None, table == pinfiles.GOLDEN, settings.data)


def cached(pin: Pin) -> str:
    """The path of the verified program or plugin, with no use of the network."""
    if not os.path.isdir(pin.entry):
        raise NotCached(f"{pin.asset} is not in the cache ({cache_directory()}); fetch it without --check")
    with locked(cache_directory()):
        return _verified(pin)


def fetch(pin: Pin) -> str:
    """As `cached`, downloading or unpacking again whatever is missing or altered."""
    os.makedirs(cache_directory(), exist_ok=True)
    staging = os.path.join(cache_directory(), ".partial")
    with locked(cache_directory()):
        try:
            return _verified(pin)
        except Altered:
            shutil.rmtree(staging, ignore_errors=True)
        try:
            os.mkdir(staging)
            file = _obtain(pin, staging)
            if _is_unpacked(pin, file):
                archives.unpack(file, f"{file}.unpacked")
            os.rename(staging, pin.entry)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        return _chosen(pin, os.path.join(pin.entry, pin.asset))


def _obtain(pin: Pin, staging: str) -> str:
    file, earlier = os.path.join(staging, pin.asset), os.path.join(pin.entry, pin.asset)
    if os.path.isfile(earlier) and file_sha256(earlier) == pin.sha256:
        os.rename(earlier, file)
    shutil.rmtree(pin.entry, ignore_errors=True)
    if not os.path.exists(file):
        from shadow_oracle.builds.download import download, shown_url

        if (sha256 := download(pin.url, pin.data, file)) != pin.sha256:
            raise ShadowError(
                f"{shown_url(pin.url)} has the sha256 {sha256}, but the pin is {pin.sha256}; it was discarded"
            )
    return file


def _is_unpacked(pin: Pin, file: str) -> bool:
    if pin.member is not None and not archives.is_archive(file):
        raise ShadowError(f"{pin.asset} is not a tar or zip archive, so it has no `member`; remove that key")
    return pin.member is not None or (pin.is_program and archives.is_archive(file))


def _verified(pin: Pin) -> str:
    file = os.path.join(pin.entry, pin.asset)
    again = "fetch it again without --check"
    if not os.path.isfile(file) or file_sha256(file) != pin.sha256:
        raise Altered(f"{file} does not have the pinned sha256 {pin.sha256}; {again}")
    if _is_unpacked(pin, file):
        if not os.path.isdir(folder := f"{file}.unpacked"):
            raise Altered(f"{folder} is gone; {again}")
        if (name := archives.first_change(file, folder)) is not None:
            raise Altered(f"{folder}/{name} is not as the pinned archive has it; {again}")
    return _chosen(pin, file)


def _chosen(pin: Pin, file: str) -> str:
    path = _member(pin, f"{file}.unpacked") if _is_unpacked(pin, file) else file
    if pin.is_program and os.path.isfile(path) and not os.access(path, os.X_OK):
        os.chmod(path, 0o755)  # a bare download has no mode, and a zip often has none
    return path


def _member(pin: Pin, folder: str) -> str:
    files = {name: path for name, path in archives.entries(folder) if os.path.isfile(path)}
    if pin.member is not None:
        member = os.path.normpath(pin.member)
        if member in files or member == "." or any(name.startswith(f"{member}/") for name in files):
            return os.path.normpath(os.path.join(folder, member))
        found = [name for name in files if name.endswith(f"/{member}")]
        if len(found) != 1:
            raise ShadowError(f'{pin.asset} has no one member "{pin.member}"{suggest(member, found or files)}')
        return files[found[0]]
    programs = [name for name, path in files.items() if os.access(path, os.X_OK) and not os.path.islink(path)]
    found = programs or list(files)
    if len(found) != 1:
        raise ShadowError(f"{pin.asset} holds {listing(found) or 'no file'}; say which is the program with `member`")
    return files[found[0]]
