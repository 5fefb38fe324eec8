"""What a terminal or a socket has given so far, and how `await` searches it.

The capture is the whole stream, with nothing in it to say where a read or a step ended. An `await` only decides when
the next step may go, and it must decide alike however the stream was split into reads:

- It consumes the shortest text that satisfies it, so a greedy regex cannot swallow what the next step waits for.
- A match that the next byte could undo, such as `> $` at the end of what has come, counts only once the peer rests.
"""

import codecs
import re
import time
from bisect import bisect_left
from collections.abc import Callable
from typing import Protocol

from shadow_oracle.driver import Broken, Spool, decode, encode, exactjson

MOST_BYTES = 64 << 20
_NEXT_CHARACTER = "_"  # stands for whatever comes next, to undo a `$` or a `\b`


class Source(Protocol):
    def receive(self, until: float) -> bool:
        """Waits for more, and adds it to the stream. False at its end. Raises `TimeoutError` at `until`."""

    def settle(self) -> None:
        """Receives until the peer has nothing more to say for now."""


class Stream:
    def __init__(self, plain: Callable[[str], str], is_binary: bool = False) -> None:
        """A regex may match the text as it came, or what `plain` leaves of it. In binary, a character is a byte."""
        self.received = Spool()
        self.characters = 0
        self._plain, self._is_binary = plain, is_binary
        self._decoder = codecs.getincrementaldecoder("latin-1" if is_binary else "utf-8")("surrogateescape")
        self._unread: list[str] = []
        self._tail = b""

    def add(self, data: bytes) -> None:
        self.received.write(data)
        if self.received.size > MOST_BYTES:
            raise Broken(f"the conversation carried more than its limit of {MOST_BYTES >> 20} MiB")
        self._unread.append(self._decoder.decode(data))
        self.characters += len(self._unread[-1])
        self._tail = (self._tail + data)[-200:]

    def forget_unread(self) -> None:
        self._unread.clear()

    def heard(self) -> str:
        """For the message of a broken cell."""
        return f"the last that came: {exactjson.dumps(decode(self._tail))}" if self._tail else "nothing came"

    def read_until(self, regex: str, source: Source, deadline: float) -> bool:
        """False if the stream ends first."""
        if self._is_binary:
            regex = encode(regex).decode("latin-1")
        pattern = re.compile(regex, re.MULTILINE | (re.ASCII if self._is_binary else 0))
        is_open, settled_at = True, -1
        while True:
            began, text = time.monotonic(), "".join(self._unread)
            if self._holds(pattern, text):
                if not is_open or settled_at == self.received.size or self._holds(pattern, text, _NEXT_CHARACTER):
                    self._unread = [text[self._shortest(pattern, text) :]]
                    return True
                source.settle()
                settled_at = self.received.size
                continue
            if not is_open:
                return False
            searching = time.monotonic() - began
            is_open = source.receive(deadline) and _receive_for(source, searching)

    def _holds(self, pattern: re.Pattern[str], text: str, then: str = "") -> bool:
        return bool(pattern.search(text + then) or pattern.search(self._plain(text) + then))

    def _shortest(self, pattern: re.Pattern[str], text: str) -> int:
        def is_enough(length: int) -> bool:
            return self._holds(pattern, text[:length]) and self._holds(pattern, text[:length], _NEXT_CHARACTER)

        return bisect_left(range(len(text)), True, key=is_enough)


def _receive_for(source: Source, seconds: float) -> bool:
    """Reading for as long as the last search took keeps a long stream from being searched once for each read."""
    until = time.monotonic() + seconds
    try:
        while source.receive(until):
            pass
    except TimeoutError:
        return True
    return False
