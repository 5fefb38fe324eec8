"""Writes commands.md and keys.md from the tables that the tool itself reads. Run it with `make docs`."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from shadow_oracle import schemas
from shadow_oracle.cli import options
from shadow_oracle.cli.main import build_parser
from shadow_oracle.cli.table import COMMANDS

NOTICE = "<!-- Written by `make docs` from the tool's own tables. Change the text there, and not here. -->"
Schema = dict[str, Any]


def in_table(text: str) -> str:
    """Outside code, Markdown would take `<data>` for a tag."""
    parts = " ".join(text.split()).replace("|", "\\|").split("`")
    return "`".join(part if index % 2 else part.replace("<", "&lt;") for index, part in enumerate(parts))


def option_row(action: argparse.Action) -> str:
    value = "" if action.nargs == 0 else str(action.metavar or action.dest.upper())
    written = " ".join(filter(None, (", ".join(action.option_strings), value)))
    return f"| {in_table(f'`{written}`')} | {in_table((action.help or '') % vars(action))} |"


def option_rows(parser: argparse.ArgumentParser) -> list[str]:
    shown = (action for action in parser._actions if action.dest != "help" and action.help != argparse.SUPPRESS)
    return list(map(option_row, shown))


def commands_page() -> Iterator[str]:
    locations, selection = options.Parser(), options.Parser()
    options.add_locations(locations)
    options.add_selection(selection)
    everywhere, filters = option_rows(locations), option_rows(selection)
    head = ["| Option | Meaning |", "|---|---|"]
    yield from ("# Commands", "", NOTICE, "")
    yield "Every command exits 0 for a pass, 1 if something could not be checked, 2 for a failure and 3 for an error."
    yield from ("Every command takes these options:", "", *head, *everywhere, "")
    yield from ("Those that run or judge cells also take these *filters*:", "", *head, *filters)
    for task, commands in COMMANDS.items():
        yield from ("", f"## {task}")
        for name, (summary, example) in commands.items():
            rows = [row for row in option_rows(build_parser(name)) if row not in everywhere]
            if takes_filters := set(filters) <= set(rows):
                rows = [row for row in rows if row not in filters]
            yield from ("", f"### shadow {name}", "", summary + (" It takes the filters." if takes_filters else ""))
            yield from ("", f"    {example}", *(["", *head, *rows] if rows else []))


def forms(schema: Schema) -> Iterator[tuple[str, Schema]]:
    """Each map that a value may be or hold, with the path from the value to it."""
    if "properties" in schema:
        yield "", schema
    for alternative in schema.get("anyOf", ()):
        yield from forms(alternative)
    for keyword, step in (("items", "[]"), ("additionalProperties", ".NAME")):
        if isinstance(inner := schema.get(keyword), dict):
            yield from ((step + path, form) for path, form in forms(inner))


def key_rows(schema: Schema, prefix: str, seen: dict[str, str]) -> Iterator[str]:
    """`seen` names the place where each set of keys was listed, so that it is listed once."""
    for path, form in forms(schema):
        place, keys = (prefix + path).lstrip("."), repr(form["properties"])
        if keys in seen:
            if seen[keys].removesuffix("[]") != place.removesuffix("[]") and form["properties"]:
                yield f"| `{place}.…` | The same keys as `{seen[keys]}`. |"
            continue
        seen[keys] = place
        for key, value in form["properties"].items():
            name = f"{place}.{key}".lstrip(".")
            choices = next((each["enum"] for each in value.get("anyOf", ()) if "enum" in each), ())
            notes = [value.get("description", ""), "Required." if key in form.get("required", ()) else ""]
            notes += [f"One of {', '.join(dict.fromkeys(f'`{choice}`' for choice in choices))}."] if choices else []
            yield f"| `{name}` | {in_table(' '.join(notes))} |"
            yield from key_rows(value, name, seen)


def keys_page() -> Iterator[str]:
    yield from ("# Keys of the data files", "", NOTICE, "")
    yield "`a.b` is the key `b` inside `a`, `[]` is each item of a list, and `NAME` is a name that you choose."
    yield "`shadow schema` writes the same as JSON Schemas, so that an editor can complete and check your files."
    for name, (files, _) in schemas.FILES.items():
        schema = schemas.schema(name, "no data directory")
        yield from ("", f"## {files[0].upper() + files[1:] if ' for ' in files else files}", "")
        if name == "cells":
            schema = schema["definitions"]["cell"]
            yield from ("A file has a list under `cells`, and may have `defaults` for them. A cell has these keys:", "")
        yield from ("| Key | Meaning |", "|---|---|", *dict.fromkeys(key_rows(schema, "", {})))


def pages() -> dict[Path, str]:
    made = {"commands.md": commands_page(), "keys.md": keys_page()}
    return {Path(__file__).with_name(name): "\n".join(lines) + "\n" for name, lines in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
