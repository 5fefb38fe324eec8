import os
from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence

from shadow_oracle.cli import console, options
from shadow_oracle.config import locate
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.importers.busbar.directory import NOT_CONVERTED, import_directory
from shadow_oracle.model.errors import listing
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("source", metavar="PATH", help="busbar-oracle's data directory, or the cells.json in it")


def _grouped(heading: str, groups: Mapping[str, Sequence[str]]) -> Iterator[str]:
    yield from [heading] if groups else ()
    for words, ids in sorted(groups.items(), key=lambda group: -len(group[1])):
        yield f"  {plural(len(ids), 'cell')}: {words}"
        yield f"    {listing(ids, 3)}"


def run(args: Namespace) -> int:
    data = locate.data_directory(args.data)
    imported = import_directory(args.source, data, args.product_root or os.curdir)
    left = sum(map(len, imported.not_converted.values()))
    lines = [
        *_grouped(f"Not converted, and INCOMPLETE until they are written in {NOT_CONVERTED}:", imported.not_converted),
        *_grouped("Converted, with a remark:", imported.remarks),
        f"Written to {shown_path(data)}: {', '.join(imported.files)}",
        *imported.to_do,
        f"{plural(imported.total, 'cell')}: {imported.total - left} converted, {left} not converted",
    ]
    console.say_all(map(visible, lines))
    return 0
