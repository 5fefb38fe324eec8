"""Runs every benchmarks/bench_NAME.py, or those named: `python benchmarks/run.py [NAME...]`.

The exit code is 1 if a figure missed its limit.
"""

import argparse
import compileall
import importlib
import sys
import tempfile
from pathlib import Path

from harness import REPOSITORY, Bench


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    if unknown := set(args.names) - set(known):
        parser.error(f"no such benchmark: {', '.join(unknown)}")
    for package in ("shadow_oracle", "drivers"):  # as pip leaves an installed tool
        compileall.compile_dir(REPOSITORY / package, quiet=1)
    limits: list[tuple[str, bool]] = []
    for name in args.names or known:
        with tempfile.TemporaryDirectory(prefix="shadow-bench-") as folder:
            bench = Bench(Path(folder), args.rounds)
            importlib.import_module(f"bench_{name}").run(bench)
            limits += bench.limits
    missed = [title for title, is_met in limits if not is_met]
    print(
        f"\nLimits met: {len(limits) - len(missed)} of {len(limits)}.", *(f"MISSED {one}" for one in missed), sep="\n"
    )
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
