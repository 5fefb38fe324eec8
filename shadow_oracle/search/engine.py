"""The one verdict engine. A role proposes rounds of candidates, and only its checker accepts one.

In a round, duplicates are dropped, the shortest is tried first with ties in sampling order, and the first that is
accepted ends it. The refuter starts only when the prover is exhausted.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from typing import NamedTuple, Protocol

from shadow_oracle.search import journal as words
from shadow_oracle.search.journal import Candidate, Journal, Round


class Budget(NamedTuple):
    samples: int  # in each round
    rounds: int  # for each role
    seed: int = 0
    jobs: int | None = None


class Proposal(NamedTuple):
    step: str
    candidates: list[Candidate]  # `not_tried`, but for those that failed before any check


class Check(NamedTuple):
    accepted: bool
    output: str


class Role(Protocol):
    name: str

    def propose(self) -> Generator[Proposal, Candidate | None, None]:
        """Is sent what came of each round: its accepted candidate, else its last failure, if it had one."""

    def check(self, artifacts: Sequence[str]) -> Iterator[Check]:
        """One result for each, in order. It is left unfinished at the first that is accepted."""


def search(roles: Iterable[Role], journal: Journal) -> str:
    for role in roles:
        _exhaust(role, journal)
        if journal.accepted():
            return words.SETTLES[role.name]
    return words.UNDETERMINED


def _exhaust(role: Role, journal: Journal) -> None:
    tried: dict[str, Candidate] = {}  # by hash, over all the role's rounds
    proposals = role.propose()
    proposal = next(proposals, None)
    while proposal is not None:
        journal.rounds.append(Round(role.name, proposal.step, proposal.candidates))
        result = _best_of(proposal.candidates, role, tried, journal)
        try:
            proposal = proposals.send(result)
        except StopIteration:
            return


def _best_of(
    candidates: list[Candidate], role: Role, tried: dict[str, Candidate], journal: Journal
) -> Candidate | None:
    fresh: dict[str, int] = {}
    result = None
    for index, candidate in enumerate(candidates):
        if candidate.status == words.PATCH_REJECTED:
            result = candidate
        elif candidate.status == words.NOT_TRIED:
            key = words.digest(candidate.artifact)
            if key in tried or key in fresh:
                twin = f"candidate {fresh[key]}" if key in fresh else "one in an earlier round"
                candidates[index] = candidate._replace(status=words.DUPLICATE, output=f"the same as {twin}")
                result = tried[key] if key in tried and tried[key].status != words.ACCEPTED else result
            else:
                fresh[key] = index
    order = sorted(fresh.items(), key=lambda pair: len(candidates[pair[1]].artifact))
    journal.checkpoint()
    checks = role.check([candidates[index].artifact for _, index in order])
    for (key, index), check in zip(order, checks, strict=False):
        status = words.ACCEPTED if check.accepted else words.BUILD_FAILED
        result = tried[key] = candidates[index] = candidates[index]._replace(status=status, output=check.output)
        journal.checkpoint()
        if check.accepted:
            break
    return result
