"""Plays a script on a terminal, as a patient person would.

A terminal echoes what is typed into the program's own output, so the order of the bytes depends on when we type. To
take timing out of that, we type only when the program has nothing left to do and is waiting for a key (see
`sandbox.activity`), and never more than one line or one key at a time.

The surer we are that it waits for us, the sooner we type. A program that only a key can wake is typed to at once, and
one that may also be woken by a timer must first stay silent for a moment. Time counts only while the program sleeps, so
a busy machine makes a cell slower, and no different.
"""

import re
import time
from collections.abc import Mapping, Sequence

from shadow_drivers.conversation import CLOSE, bytes_to_send
from shadow_drivers.conversation.stream import Stream
from shadow_drivers.tty.keys import ESCAPE, key_bytes
from shadow_oracle.driver import Context, Json, decode
from shadow_oracle.driver.terminal import Activity, Pause, Terminal, plain

# For each activity, the seconds of silence after which the program is taken to be ready.
Patience = Mapping[Activity, float]
_FOR_A_KEY: Patience = {Activity.BLOCKED: 0, Activity.LISTENING: 0.12, Activity.UNKNOWN: 0.25, Activity.RESTING: 2.5}
_WITHOUT_ECHO: Patience = {**_FOR_A_KEY, Activity.RESTING: 0.35}  # a game looks for keys between its naps
_FOR_A_SIGNAL: Patience = {**_FOR_A_KEY, Activity.RESTING: 0.04}
_FOR_THE_WINDOW: Patience = {**_WITHOUT_ECHO}  # to resize or close it
_AFTER_ESCAPE: Patience = {**dict.fromkeys(_FOR_A_KEY, 1.2), Activity.BLOCKED: 0}  # curses waits 1 s for more of a key
_AT_THE_END: Patience = {Activity.BLOCKED: 1.2, Activity.LISTENING: 1.2}
_CHATTER_SECONDS = 1.0  # added to each of these for a program that is never silent, such as a clock
_WORK_SECONDS = 10.0  # for a program that never sleeps
_WORK_SECONDS_BEFORE_A_SIGNAL = 1.5
_LOOK_SECONDS = 0.02

_PIECE = re.compile(rb"[^\n\r\x03\x04\x1a\x1c]{1,1024}[\n\r\x04]?|(?s:.)")  # a line, or one control key
_REQUEST = re.compile(rb"\x1b\[(?:(?P<question>[56]n|0?c)|\?(?:\d+;)*1(?:;\d+)*(?P<cursor_keys>[hl]))")
_REQUEST_BYTES = 32


class Typist:
    def __init__(self, terminal: Terminal, size: Sequence[int], context: Context, deadline: float) -> None:
        self.stream = Stream(plain)
        self.pauses: list[Pause] = []
        self.signals: set[int] = set()  # that the script caused
        self.first_untyped: int | None = None  # the first step that found the program gone
        self.left_waiting: Activity | None = None  # what the program was doing, if the cell ended before it
        self._terminal, self._size, self._context, self._deadline = terminal, size, context, deadline
        self._step = self._pieces = 0
        self._last_typed = self._tail = b""
        self._answers: list[bytes] = []
        self._in_application_mode = self._has_hung_up = False

    def step(self, kind: str, value: Json) -> bool:
        self._step, self._pieces = self._step + 1, 0
        if kind == "await" and value != CLOSE:
            return self.stream.read_until(value, self, self._deadline)
        if kind == "await":
            self._wait({})
        elif kind == CLOSE:
            self._hang_up()
        elif kind == "resize":
            if self._pause(_FOR_THE_WINDOW, value):
                self._terminal.resize(value)
                self._size = value
        elif kind == "key":
            for name in value:
                if self._pause(self._patience_for(key_bytes(name))):
                    self._type(key_bytes(name, self._in_application_mode))
        else:
            for piece in _PIECE.findall(bytes_to_send(kind, value)):
                if self._pause(self._patience_for(piece)):
                    self._type(piece)
        return True

    def finish(self) -> None:
        self.left_waiting = self._wait({} if self._has_hung_up else _AT_THE_END)

    def receive(self, until: float) -> bool:
        if self._answers:
            self._wait(_FOR_A_SIGNAL)
            return True
        if time.monotonic() > until or (data := self._terminal.read(until)) is None:
            raise TimeoutError
        self._take(data)
        return bool(data)

    def settle(self) -> None:
        self._wait(_WITHOUT_ECHO, _WORK_SECONDS_BEFORE_A_SIGNAL)

    def _take(self, data: bytes) -> None:
        """Also notes what the program asks of its terminal, since some will not go on without an answer."""
        self.stream.add(data)
        recent = self._tail + data
        for found in _REQUEST.finditer(recent):
            if found.end() <= len(self._tail):
                continue
            if found["cursor_keys"]:
                self._in_application_mode = found["cursor_keys"] == b"h"
            else:
                self._answers.append(self._answer(found["question"], len(recent) - found.start()))
        self._tail = recent[-_REQUEST_BYTES:]

    def _answer(self, question: bytes, bytes_since: int) -> bytes:
        """The cursor's place is estimated from the lines written, which is enough for a prompt."""
        if question != b"6n":
            return b"\x1b[0n" if question == b"5n" else b"\x1b[?62;22c"
        before = self.stream.received.bytes()[:-bytes_since]
        column = len(plain(decode(before.rpartition(b"\n")[2])).rpartition("\n")[2]) % self._size[0]
        return b"\x1b[%d;%dR" % (min(before.count(b"\n") + 1, self._size[1]), column + 1)

    def _patience_for(self, keys: bytes) -> Patience:
        if self._has_hung_up or self._terminal.signal_of(keys):
            return _FOR_A_SIGNAL
        if self._last_typed == ESCAPE:
            return _AFTER_ESCAPE
        return _WITHOUT_ECHO if {"echo", "icanon"} <= set(self._terminal.modes_turned_off()) else _FOR_A_KEY

    def _pause(self, patience: Patience, new_size: Sequence[int] | None = None) -> bool:
        """Waits for the program's turn to end, and notes the screen. False if there is no program to type to."""
        is_a_signal = patience is _FOR_A_SIGNAL or patience is _FOR_THE_WINDOW  # which may be meant to interrupt work
        most = _WORK_SECONDS_BEFORE_A_SIGNAL if is_a_signal else _WORK_SECONDS
        if self._has_hung_up or (doing := self._wait(patience, most)) is None:
            self.first_untyped = self.first_untyped or self._step
            return False
        if doing is Activity.WORKING and not is_a_signal:
            self._context.caution("it was typed to while it was still at work, so its output may depend on timing")
        self._pieces += 1
        label = f"before step {self._step}" + (f", part {self._pieces}" if self._pieces > 1 else "")
        self.pauses.append(Pause(label, self.stream.characters, new_size))
        return True

    def _type(self, keys: bytes) -> None:
        if number := self._terminal.signal_of(keys):
            self.signals.add(number)
        self._last_typed = keys
        while keys := keys[self._terminal.type(keys) :]:
            if self._wait(_FOR_A_KEY, _WORK_SECONDS) is None:
                return

    def _hang_up(self) -> None:
        if self._pause(_FOR_THE_WINDOW):
            self.signals.add(self._terminal.signal_hang_up())
            self._wait(_WITHOUT_ECHO, _WORK_SECONDS)
            self._terminal.hang_up()
            self._has_hung_up = True

    def _wait(self, patience: Patience, most_work: float = float("inf")) -> Activity | None:
        """Takes output until the program is ready, and gives what it is doing then. None once it has exited."""
        looked = began = stirred = time.monotonic()
        silent = asleep = 0.0
        chatter = float("inf") if patience is _AT_THE_END else _CHATTER_SECONDS
        while looked < self._deadline:
            doing = self._terminal.activity()
            if (data := self._terminal.read(0)) is None:
                if self._answers and not self._has_hung_up and (doing is not Activity.WORKING or looked > began + 1):
                    self._terminal.type(self._answers.pop(0))
                    continue
                needed = patience.get(doing, float("inf"))
                if silent >= needed or asleep >= needed + chatter:
                    self._context.idle_seconds += looked - stirred
                    return doing
                data = self._terminal.read(time.monotonic() + min(_LOOK_SECONDS, 0.0005 + (looked - began) / 10))
            if data == b"":
                return None
            elapsed, looked = min(time.monotonic() - looked, _LOOK_SECONDS), time.monotonic()
            if data or doing is Activity.WORKING:
                stirred = looked
            if doing is not Activity.WORKING:
                silent, asleep = silent + elapsed, asleep + elapsed
            elif looked - began > most_work + asleep:
                patience = {**patience, Activity.WORKING: 0}
            if data:
                self._take(data)
                silent = 0
                if Activity.WORKING in patience:
                    return doing
        raise TimeoutError
