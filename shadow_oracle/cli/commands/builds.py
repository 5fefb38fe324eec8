import time
from argparse import Namespace

from shadow_oracle.builds import cache
from shadow_oracle.cli import console, options
from shadow_oracle.model.words import plural, visible


def configure(parser: options.Parser) -> None:
    parser.add_argument("--clean", action="store_true", help="remove them all, apart from those that a run is using")


def run(args: Namespace) -> int:
    entries = cache.entries()
    if args.clean:
        in_use = cache.remove(entries)
        left = f"; {len(in_use)} in use and left" if in_use else ""
        console.say(f"{plural(len(entries) - len(in_use), 'build')} removed{left}")
        return 0
    for entry in entries:
        used = time.strftime("%Y-%m-%d", time.localtime(entry.used_at))
        what = f"{entry.facts['root']}  {entry.facts['title']}" if entry.facts else "unfinished, or failed"
        console.say(visible(f"{entry.path}  used {used}  {what}"))
    console.say(visible(f"{plural(len(entries), 'build')} in {cache.builds_directory()}"))
    return 0
