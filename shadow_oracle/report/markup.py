"""Users' text for HTML and XML."""

import html

from shadow_oracle.model.words import visible


def escaped(text: str) -> str:
    """Good in content and in a double-quoted attribute, with no character that XML forbids."""
    return html.escape(visible(text), quote=False).replace('"', "&quot;")


def all_escaped(texts: list[str]) -> list[str]:
    joined = "".join(texts)
    return texts if escaped(joined) == joined else [escaped(text) for text in texts]
