"""Turns the secrets in a new cell into `{{env.NAME}}`, and keeps the rest of the user's text literal."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from urllib.parse import unquote

from shadow_oracle.config import nodes
from shadow_oracle.model import placeholders
from shadow_oracle.model.secrets import SHORTEST

# Until a text is finished, a variable in it stands between two noncharacters, which escaping leaves alone.
VARIABLE = re.compile("\ufdd0(\\w+)\ufdd1")
# Likewise one that the cell itself gives a value: what an earlier step saved, or the service's port.
SAVED_VARIABLE = re.compile("\ufdd2([\\w-]+)\ufdd3")
_TELLING = 8  # a value this long is no coincidence where it turns up again


def variable(name: str) -> str:
    return f"\ufdd0{name}\ufdd1"


def saved_variable(name: str) -> str:
    return f"\ufdd2{name}\ufdd3"


def is_vendor_key(value: str) -> bool:
    """Whether it has the shape of a key to some well-known service. A JSON Web Token may be anybody's."""
    return _signs("values").fullmatch(value) is not None and not value.startswith("eyJ")


def holds_a_credential(text: str) -> bool:
    return _signs("values").search(text) is not None


@cache
def _signs(name: str) -> re.Pattern[str]:
    return re.compile(nodes.read_file(os.path.join(os.path.dirname(__file__), "secrets.yaml")).value[name].value)


def names_a_secret(name: str) -> bool:
    return _signs("names").fullmatch(name) is not None and _signs("except").fullmatch(name) is None


class Redactor:
    def __init__(self, declared: Sequence[str], environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._names = {environment[name]: name for name in declared if len(environment.get(name, "")) >= SHORTEST}
        self._declared = set(self._names)
        self.secrets: dict[str, str] = {}  # variable -> where its value was
        self.used: dict[str, None] = {}  # every variable that a finished text needs

    def hide(self, label: str, value: str, where: str) -> str:
        if found := VARIABLE.findall(value):
            self.secrets.update((name, where) for name in found if name not in self.secrets)
            return value
        if len(value.strip()) < SHORTEST or SAVED_VARIABLE.search(value):
            return value
        if value not in self._names:
            self._names[value] = self._name_for(label, value)
        self.secrets.setdefault(self._names[value], where)
        return variable(self._names[value])

    def declare(self, name: str, value: str, where: str) -> None:
        """From now on this value is a secret wherever it stands."""
        self.secrets.setdefault(self._names.setdefault(value, name), where)
        self._declared.add(value)

    def values(self) -> dict[str, str]:
        """Each secret that is known, by the name of its variable."""
        return {name: value for value, name in self._names.items()}

    def _name_for(self, label: str, value: str) -> str:
        holders = (name for name, held in sorted(self._environment.items()) if held == value and names_a_secret(name))
        if holder := next(holders, None):
            return holder
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|[^A-Za-z0-9]+", "_", label).strip("_").upper().removeprefix("X_")
        name, count = words if words[:1].isalpha() else f"SECRET_{words}", 1
        stem = name
        while name in self._names.values() or self._environment.get(name, value) != value:
            count += 1
            name = f"{stem}_{count}"
        return name

    def header(self, name: str, value: str) -> str:
        where = f"the {name} header"
        if name.lower() == "cookie":
            cookies = re.compile(rf"([^=;\s]+)=([^;]{{{_TELLING},}})")
            return cookies.sub(lambda found: f"{found[1]}={self.hide(f'cookie_{found[1]}', found[2], where)}", value)
        if not names_a_secret(name):
            return self.text(value, where)
        if scheme := re.fullmatch(r"([A-Za-z][\w-]* +)(.+)", value):
            label = "basic_auth" if scheme[1].lower().startswith("basic") else "api_token"
            return scheme[1] + self.hide(label, scheme[2], where)
        return self.hide(name, value, where)

    def text(self, text: str, where: str) -> str:
        """A path, a body or an argument, with any fields in it that are named as secrets."""

        def field(found: re.Match[str]) -> str:
            name = unquote(found["name"]).rstrip("]").rpartition("[")[2]
            in_query = found.start() > 0 and text[found.start() - 1] in "?&" and _signs("in_a_query").fullmatch(name)
            if not (names_a_secret(name) or (in_query and len(found["value"]) >= 2 * _TELLING)):
                return found[0]
            return found[0].removesuffix(found["value"]) + self.hide(name, found["value"], f"{name} in {where}")

        for pattern in (
            r'"(?P<name>[\w.-]{1,80})"\s*:\s*"(?P<value>(?:[^"\\]|\\.)+)',
            r"(?<![^?&\s])(?P<name>[\w.%\[\]-]{1,80})=(?P<value>[^&\s#]+)",
            r'; name="(?P<name>[\w.-]{1,80})"\r\n\r\n(?P<value>[^\r\n]+)',
        ):
            text = re.sub(pattern, field, text)
        text = re.sub(r"(://[^/:@\s]*:)([^/@\s]+)(?=@)", lambda m: m[1] + self.hide("password", m[2], where), text)
        return _signs("values").sub(lambda found: self.hide("api_token", found[0], where), text)

    def marked(self, text: str) -> str:
        """With each known secret taken out, wherever else it stands."""
        known = [value for value in self._names if len(value) >= _TELLING or value in self._declared]
        if not known:
            return text
        anywhere = "|".join(
            [VARIABLE.pattern, SAVED_VARIABLE.pattern, *map(re.escape, sorted(known, key=len, reverse=True))]
        )
        return re.sub(anywhere, lambda found: found[0] if found.lastindex else variable(self._names[found[0]]), text)

    def finished(self, text: str) -> str:
        text = self.marked(text)
        self.used.update(dict.fromkeys(VARIABLE.findall(text)))
        return SAVED_VARIABLE.sub(r"{{\1}}", VARIABLE.sub(r"{{env.\1}}", placeholders.escape(text)))
