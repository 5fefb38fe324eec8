"""URL-encoded forms, by field. Left out: the order of different fields, and which characters are escaped."""

from urllib.parse import parse_qs

from shadow_oracle.model import limits
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode
from shadow_oracle.readers.unpacking import Source, Unpacking


def read(source: Source, unpacking: Unpacking) -> Json:
    text = decode(source.whole())
    if not all("=" in field for field in text.split("&")):  # as when `curl -d` sends JSON under its default label
        return {"content": text}
    fields = parse_qs(text, keep_blank_values=True, errors="surrogateescape", max_num_fields=limits.READ_MEMBERS)
    if any(not name.isprintable() or '"' in name for name in fields):
        return {"content": text}
    return {"json": {name: values[0] if len(values) == 1 else values for name, values in fields.items()}}
