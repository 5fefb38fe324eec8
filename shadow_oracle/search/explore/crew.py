"""Hands batches of work to the workers, and need not wait for the last of a batch.

Each batch has workers of its own, which are forked from the search as it then stands. Without `patience` a batch is
waited for and read in order, so the clock decides nothing. With it, a task that keeps the other workers idle for that
long is left running. The next batches get the other workers, and its result is read once it is there.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from shadow_oracle.sandbox.pool import Pool

Task = TypeVar("Task")
Result = TypeVar("Result")


class _Batch(Pool[tuple[int, Any] | None]):
    """A pool that is driven a step at a time, and can be given more workers on the way."""

    def __init__(self, size: int, work: Callable[[int], Any], jobs: int, take: Callable[[int, Any], object]) -> None:
        super().__init__(size, work, lambda *_: ())
        self.take, self.hired, self.is_over = take, min(jobs, size), False
        self.done: dict[int, Any] = {}
        self.steps = self.run(jobs)

    def _collect(self) -> Iterator[tuple[int, Any] | None]:
        yield from super()._collect()
        yield None

    def step(self) -> None:
        for result in self.steps:
            if result is None:
                return
            self.done[result[0]] = result[1]
        self.is_over = True

    @property
    def is_handed_out(self) -> bool:
        """A worker ends only when it finds no task left."""
        return len(self.workers) < self.hired or self.hired == self.tasks

    def grow(self) -> None:
        self.hired += 1
        self._hire()


class Crew:
    def __init__(self, jobs: int) -> None:
        self.jobs = jobs
        self._batches: list[_Batch] = []

    def run(
        self,
        tasks: Sequence[Task],
        work: Callable[[Task], Result],
        take: Callable[[Task, Result], object],
        deadline: float | None = None,
        patience: float | None = None,
    ) -> None:
        """`take` runs in this process. A task is left out if its worker died, or had not begun by the deadline."""

        def in_worker(number: int) -> Iterator[tuple[int, Result]]:
            if deadline is None or time.monotonic() < deadline:
                yield number, work(tasks[number])

        batch = _Batch(len(tasks), in_worker, max(1, self._free), lambda number, result: take(tasks[number], result))
        self._batches.append(batch)
        busy_at = time.monotonic()
        while self._step() and not batch.is_over:
            if self._free <= 0:
                busy_at = time.monotonic()
            elif not batch.is_handed_out:
                batch.grow()
            elif patience is not None and time.monotonic() > busy_at + patience:
                break
        self._read()

    @property
    def _free(self) -> int:
        return self.jobs - sum(len(batch.workers) for batch in self._batches)

    def _step(self) -> bool:
        """Whether any is still running."""
        for batch in self._batches:
            batch.step()
        return not all(batch.is_over for batch in self._batches)

    def _read(self) -> None:
        for batch in self._batches:
            for number in sorted(batch.done):
                batch.take(number, batch.done.pop(number))
        self._batches = [batch for batch in self._batches if not batch.is_over]

    def wait(self) -> None:
        """For all that was left running."""
        while self._step():
            pass
        self._read()

    def close(self) -> None:
        while self._batches:
            self._batches.pop().steps.close()
