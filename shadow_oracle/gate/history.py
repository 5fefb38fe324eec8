"""Finds in a graph of commits where a cell changed. It builds and runs nothing itself.

A search is a generator: it yields the commit that it wants tried, and is sent the cell's `State` there. So the caller
can move many cells' searches along together, and build each commit once for all that ask for it.

`git bisect` asks whether a commit fails, and so may blame an unrelated breakage that was mended later. This asks
whether a commit shows the very differences that the candidate does. The commit that it finds is then checked against
its parents. If one of those fails too, in another way, the cell changed more than once, and the search goes on from
there until it reaches a parent that passes.
"""

from collections.abc import Callable, Generator, Mapping, Sequence
from typing import NamedTuple, TypeVar

_EXACT_STEPS = 4  # a cell that prints its commit changes in every one, so after these any failure counts


class State(NamedTuple):
    """What a cell does at one commit, compared with the golden."""

    marks: frozenset[str] = frozenset()  # of its differences; none if it passes
    stops: bool = False  # it ends otherwise than on the golden, or broke


class Step(NamedTuple):
    """A commit at which the cell changed."""

    commits: tuple[str, ...]  # several if some could not be tried; the newest, which was, comes last
    state: State
    is_missing: bool = False  # the golden has this commit and the candidate lacks it


Result = TypeVar("Result")
Search = Generator[str, State | None, Result]  # None is sent for a commit that cannot be tried


class Graph:
    def __init__(self, parents: Mapping[str, Sequence[str]]) -> None:
        """A commit's parents come before it, or are outside the graph."""
        self.parents = parents
        self.commits = list(parents)
        self.position = {commit: index for index, commit in enumerate(parents)}
        self._reach: dict[str, int] = {}  # a bit for the commit, and for each of its ancestors
        for index, commit in enumerate(parents):
            bits = 1 << index
            for parent in parents[commit]:
                bits |= self._reach.get(parent, 0)
            self._reach[commit] = bits

    def reach(self, commit: str) -> int:
        return self._reach.get(commit, 0)

    def members(self, bits: int) -> list[str]:
        return [commit for commit, bit in zip(self.commits, bin(bits)[:1:-1], strict=False) if bit == "1"]

    def nearest_middle(self, suspects: int, choices: Sequence[str]) -> str:
        total = suspects.bit_count()
        return min(choices, key=lambda commit: abs(2 * (self._reach[commit] & suspects).bit_count() - total))


class Trail:
    """The search for one cell."""

    def __init__(self, own: Graph, lacked: Graph, golden: str, candidate: str, final: State) -> None:
        """`own` has the commits that only the candidate has, and `lacked` those that only the golden has."""
        self.own, self.lacked, self.golden, self.candidate, self.final = own, lacked, golden, candidate, final
        self.known: dict[str, State | None] = {golden: State(), candidate: final}

    def steps(self) -> Search[list[Step]]:
        """The oldest first. Empty if no commit accounts for the failure."""
        found: list[Step] = []
        pending, seen = [self.candidate], set()
        while pending:
            tip = pending.pop()
            if tip in seen or tip not in self.own.position or not (state := self.known[tip]) or not state.marks:
                continue
            seen.add(tip)
            wanted = state.marks if len(found) < _EXACT_STEPS else frozenset()
            commits, before = yield from self._first(self.own, tip, lambda each: _shows(each, wanted))  # noqa: B023
            if commits and all(commits != step.commits for step in found):
                found.append(Step(commits, self.known[commits[-1]] or state))
            pending += before
        found.sort(key=lambda step: self.own.position[step.commits[-1]])
        if not (lasting := self._lasting(found)) and self.golden in self.lacked.position:
            commits, _ = yield from self._first(
                self.lacked, self.golden, lambda each: not each.marks & self.final.marks
            )
            return [Step(commits, self.final, is_missing=True)] if commits else []
        return lasting

    def _lasting(self, steps: Sequence[Step]) -> list[Step]:
        """Without a breakage that was mended again, and the commit that only mended it."""
        lasting: list[Step] = []
        for step in steps:
            if (self.final.stops or not step.state.stops) and all(step.state != other.state for other in lasting):
                lasting.append(step)
        return lasting

    def _state(self, commit: str) -> Search[State | None]:
        if commit not in self.known:
            self.known[commit] = yield commit
        return self.known[commit]

    def _first(
        self, graph: Graph, tip: str, holds: Callable[[State], bool]
    ) -> Search[tuple[tuple[str, ...], list[str]]]:
        """The commit from which on something `holds` that does at `tip`, and its nearest ancestors that were tried.

        There is no such commit if it holds before the graph begins.
        """
        while True:
            tip = yield from self._narrowed(graph, tip, holds)
            untried, before, pending = [], [], list(graph.parents[tip])
            while pending:
                if (commit := pending.pop()) in untried or commit in before:
                    continue
                if (yield from self._state(commit)) is not None:
                    before.append(commit)
                elif commit in graph.position:
                    untried.append(commit)
                    pending += graph.parents[commit]
            earlier = [commit for commit in before if (state := self.known[commit]) and holds(state)]
            if not earlier:
                return (*sorted(untried, key=graph.position.__getitem__), tip), before
            if (tip := max(earlier, key=lambda commit: commit in graph.position)) not in graph.position:
                return (), []

    def _narrowed(self, graph: Graph, tip: str, holds: Callable[[State], bool]) -> Search[str]:
        while True:
            suspects = graph.reach(tip)
            for commit, state in self.known.items():
                if state is not None and not holds(state) and not graph.reach(commit) >> graph.position[tip] & 1:
                    suspects &= ~graph.reach(commit)
            left = [commit for commit in graph.members(suspects) if commit != tip]
            if bad := next((commit for commit in left if (state := self.known.get(commit)) and holds(state)), None):
                tip = bad
            elif choices := [commit for commit in left if commit not in self.known]:
                yield from self._state(graph.nearest_middle(suspects, choices))
            else:
                return tip


def _shows(state: State, marks: frozenset[str]) -> bool:
    return bool(state.marks) and marks <= state.marks
