"""The options that several commands share, each defined once."""

import argparse
import re
from typing import TYPE_CHECKING, Any, NoReturn

from shadow_oracle.model.errors import ShadowError, suggest

if TYPE_CHECKING:
    from shadow_oracle.model.cell import Product
    from shadow_oracle.model.selection import Selection


class _StoreOnce(argparse.Action):
    """argparse would keep the last of two values, and silently ignore the first."""

    def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option_string: Any = None) -> None:
        seen = namespace.__dict__.setdefault("given", set())
        if option_string is not None and self.dest in seen:
            parser.error(f"{option_string} is given twice; keep one")
        if option_string is not None and values == "":
            parser.error(f"{option_string} is empty; is a variable unset?")
        if option_string is not None:
            seen.add(self.dest)
        setattr(namespace, self.dest, values)


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30, width=110)  # asking the terminal would import shutil


class Parser(argparse.ArgumentParser):
    """After parsing, `args.given` holds the `dest` of each option with a value that the user typed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=_Formatter, **settings)
        self.register("action", None, _StoreOnce)
        self.set_defaults(given=set())
        self.rest: str | None = None  # where the words after `--` go, in a command with other positional arguments

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.rest is None:
            return super().parse_known_args(args, namespace)
        end = [*args, "--"].index("--")
        parsed, unknown = super().parse_known_args(args[:end], namespace)
        setattr(parsed, self.rest, args[end + 1 :])
        return parsed, unknown

    def error(self, message: str) -> NoReturn:
        unknown = re.match(r"unrecognized arguments: (--[\w-]+)", message)
        hint = suggest(unknown[1], self._option_string_actions) if unknown else ""
        raise ShadowError(f"{self.prog}: {message}{hint if 'mean' in hint else f'; see `{self.prog} --help`'}")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'"{text}" is not a whole number of at least 1')
    return int(text)


def _shard(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)/(\d+)", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise argparse.ArgumentTypeError(f'"{text}" is not I/N with I from 1 to N, such as 2/4')
    return int(found[1]), int(found[2])


def add_locations(parser: Parser) -> None:
    group = parser.add_argument_group("where the product is")
    group.add_argument("--data", metavar="DIR", help="the data directory (default: $SHADOW_DATA, else ./oracle)")
    group.add_argument("--product-root", metavar="DIR", help="the product's tree, for {{root}} (default: .)")


def add_selection(parser: Parser, *, jobs: bool = True) -> None:
    group = parser.add_argument_group("which cells")
    group.add_argument("--cell", action="append", default=[], metavar="REGEX", help="an id, or a regex searched in ids")
    group.add_argument("--family", action="append", default=[], metavar="NAME", help="the cells of a family")
    group.add_argument("--plane", action="append", default=[], metavar="NAME", help="the cells of a plane, or `all`")
    group.add_argument("--shard", type=_shard, metavar="I/N", help="part I of N, counting from 1")
    if jobs:
        group.add_argument("--jobs", type=positive, metavar="N", help="cells at a time (default: the usable cores)")


def add_report(parser: Parser) -> None:
    parser.add_argument("--report", metavar="DIR", default=".shadow/last", help="the report (default: .shadow/last)")


def selection(args: argparse.Namespace) -> "Selection":
    from shadow_oracle.model.selection import Selection

    return Selection(tuple(args.cell), tuple(args.family), tuple(args.plane), args.shard)


def product(args: argparse.Namespace) -> "Product":
    from shadow_oracle.config.locate import find
    from shadow_oracle.config.product import load_product

    loaded = load_product(args.data, args.product_root)
    if find(loaded.settings.data, "budget"):  # a corrupt floor file is never passed over
        from shadow_oracle.mutate.budget import load_budget

        load_budget(loaded.settings.data)
    return loaded
