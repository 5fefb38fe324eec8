"""Says what a slow step is doing, such as a build. The command line listens; a program that imports us need not."""

from collections.abc import Callable

listeners: set[Callable[[str], None]] = set()


def announce(text: str) -> None:
    for listener in listeners:
        listener(text)
