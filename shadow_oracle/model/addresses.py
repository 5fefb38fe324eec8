"""Masks a URL side's own address in what it answers.

The address becomes that of a service which the tool started, as the `port` rule leaves it. A URL can thus be compared
with another URL, with a binary, or with a recording of either. The right scheme and path are a part of the address: a
link to the same host without them gets another mask, so an https site that starts to link to http still fails.
"""

import re
from collections.abc import Mapping

from shadow_oracle.model.patterns import compiled

KIND = "address"
_STARTED = "127.0.0.1:<PORT>"


def spellings(url: str, usually_tls: bool) -> dict[str, str]:
    """Each spelling of the address, with `address:` and what it becomes. `usually_tls` is of a started service."""
    from urllib.parse import quote, urlsplit

    parts = urlsplit(url)
    is_tls = parts.scheme == "https"
    name = str(parts.hostname)
    host, usual_port = f"[{name}]" if ":" in name else name, 443 if is_tls else 80
    port = parts.port or usual_port
    masks = {}
    for authority in (f"{host}:{port}", *([host] if port == usual_port else [])):
        masks[authority] = _STARTED
        for scheme in ("http", "ws"):
            masks |= {f"{each}://{authority}": f"{each}://<HOST>" for each in (scheme, scheme + "s")}
            masks[f"{scheme}{'s' * is_tls}://{authority}{parts.path}"] = f"{scheme}{'s' * usually_tls}://{_STARTED}"
            if is_tls == usually_tls:
                other = scheme + "s" * (not is_tls)
                masks[f"{other}://{authority}{parts.path}"] = f"{other}://{_STARTED}"
    masks.setdefault(host, "127.0.0.1")
    masks |= {f"{key}={host}": f"{key}=127.0.0.1" for key in ("Domain", "domain")}
    masks |= {quote(text, safe=""): quote(mask, safe="<>") for text, mask in masks.items() if ":" in text}
    return {text: f"{KIND}:{mask}" for text, mask in masks.items()}


def spans(text: str, found: list[str]) -> list[tuple[int, int]]:
    """A host's name alone counts only as a whole text or a cookie's domain, since it may be a plain word."""
    choices = []
    for spelling in sorted(found, key=len, reverse=True):
        word = re.escape(spelling)
        is_bare = not re.search(r":|%3A|=", spelling) or spelling.endswith("]")
        choices.append(rf"\A{word}\Z" if is_bare else word)
    regex = compiled(rf"(?:(?<![\w.-])|(?<=%[0-9A-F]{{2}}))(?:{'|'.join(choices)})(?![\w-]|[.:]\w)")
    return [match.span() for match in regex.finditer(text)]


def mask_of(spelling: str, kinds: Mapping[str, str]) -> str:
    for slash in ("/", "\\/", "%2F"):
        if kind := kinds.get(spelling.replace(slash, "/")):
            return kind.partition(":")[2].replace("/", slash)
    return spelling
