"""Copies what a URL names into a file: over https, from this machine's disk, or over plain http from loopback."""

import hashlib
import http.client
import ipaddress
import os
import time
import urllib.error
import urllib.request
from typing import IO, Any
from urllib.parse import quote, unquote, urlsplit

from shadow_oracle import __version__
from shadow_oracle.model.errors import ShadowError

MOST_BYTES = 8 << 30
SILENT_SECONDS = 60.0
TOTAL_SECONDS = 3600.0


def shown_url(url: str) -> str:
    """Without the parts that may hold a token."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if parts.netloc else url


def check_url(url: str, came_from: str | None = None) -> None:
    """A redirect may keep to https, or to loopback. It never leads to a file, or from https to plain http."""
    parts = urlsplit(url)
    if "@" in parts.netloc:
        raise ShadowError("a user name or password in a URL is not supported; download it first, and use a file: URL")
    if parts.scheme == "https" and parts.hostname:
        return
    is_plain_loopback = parts.scheme == "http" and _is_loopback(parts.hostname)
    if came_from is not None and not (is_plain_loopback and urlsplit(came_from).scheme == "http"):
        raise ShadowError(f"it redirects to {shown_url(url)}, which is not https")
    if not is_plain_loopback:
        raise ShadowError("a URL must be https or file; plain http is for loopback only")


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class _CheckedRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, req: Any, fp: Any, code: int, msg: str, headers: Any, newurl: str) -> Any:
        check_url(newurl, req.full_url)
        return super().redirect_request(req, fp, code, msg, headers, newurl)


def download(url: str, folder: str, target: str) -> str:
    """Gives the sha256 of what was written. A relative path counts from `folder`."""
    try:
        if not urlsplit(url).scheme or url.startswith("file:"):
            with open(_local_path(url, folder), "rb") as source:
                return _copy(source, None, target)
        check_url(url)
        proxies: dict[str, str] | None = {} if _is_loopback(urlsplit(url).hostname) else None
        opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies), _CheckedRedirects)
        opener.addheaders = [("User-Agent", f"shadow-oracle/{__version__}")]
        with opener.open(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), timeout=SILENT_SECONDS) as response:
            return _copy(response, response.length, target)
    except urllib.error.HTTPError as answer:
        answer.close()
        cause = "its redirects lead nowhere usable" if answer.code < 400 else f"the server answered {answer.code}"
    except urllib.error.URLError as problem:
        cause = str(problem.reason)
    except http.client.IncompleteRead:
        cause = "the transfer was cut short"
    except TimeoutError:
        cause = f"the server was silent for {SILENT_SECONDS:g} s"
    except (ShadowError, OSError, ValueError, http.client.HTTPException) as problem:
        cause = getattr(problem, "strerror", None) or str(problem)
    raise ShadowError(f"cannot download {shown_url(url)}: {cause}")


def _local_path(url: str, folder: str) -> str:
    """A placeholder puts a path into a URL as it is, so that reading comes before the percent-decoded one."""
    written = url.removeprefix("file://localhost") if url.startswith("file://localhost/") else url
    written = written.removeprefix("file:").removeprefix("//")
    for path in (os.path.join(folder, written), os.path.join(folder, unquote(written))):
        if os.path.isfile(path):
            return path
    raise ShadowError("there is no such file")


def _copy(source: IO[bytes], promised: int | None, target: str) -> str:
    digest, size, deadline = hashlib.sha256(), 0, time.monotonic() + TOTAL_SECONDS
    read = getattr(source, "read1", source.read)  # returns on any data, so that a trickle meets the deadline
    with open(target, "wb") as file:
        while chunk := read(1 << 20):
            size += len(chunk)
            if max(size, promised or 0) > MOST_BYTES:
                raise ShadowError(f"it is larger than {MOST_BYTES >> 30} GiB")
            if time.monotonic() > deadline:
                raise ShadowError(f"it took more than {TOTAL_SECONDS:g} s")
            digest.update(chunk)
            file.write(chunk)
    if promised is not None and size != promised:
        raise ShadowError(f"the transfer was cut short, at {size} of {promised} bytes")
    return digest.hexdigest()
