"""What a source of drafts is given, and what it gives back.

A source runs the suite and watches it: `calls` with a stand-in for a command, and another with a proxy before a
service. It only drafts. Checking the drafts, naming them and storing them is the same for every source.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from shadow_oracle.gate.record import Progress
from shadow_oracle.importers.drafts import Draft, Drafter
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import Binary, Product

QUIET_SECONDS = 300

Output = Callable[[int, bytes], object]  # 1 for stdout or 2 for stderr, and what the suite wrote there


class HarvestOptions(NamedTuple):
    name: str | None = None  # of the stand-in; by default the binary's file name
    service: str | None = None
    jobs: int | None = None
    quiet_seconds: float = QUIET_SECONDS  # a suite that makes no call and prints nothing for this long has hung
    progress: Progress | None = None  # its total is 0 while the suite runs
    output: Output | None = None  # by default the suite's output is dropped
    at: str | None = None  # a path at which the suite runs the binary, for the stand-in to take


class Job(NamedTuple):
    product: Product
    binary: Binary
    command: Sequence[str]
    options: HarvestOptions
    drafter: Drafter  # hides secrets and stores fixtures; its notes reach the summary
    scratch: str  # a private directory that lasts until the drafts are checked


class SuiteEnd(NamedTuple):
    status: int | str  # the exit code, or the name of a signal
    stopped: str | None = None  # why the suite was ended early, as a clause: "it was interrupted"

    @property
    def succeeded(self) -> bool:
        return self.status == 0 and self.stopped is None


class Sighting(NamedTuple):
    """One distinct thing that the suite did."""

    label: str  # how a person would know it, such as the command line; free of secrets
    # Ways to write it as a cell, the plainest first. The next is taken only if this one does not match the origin.
    drafts: Iterable[Draft]
    # What was seen in the suite, as the driver's raw capture. Its `draws` name the paths and ports to mask.
    origin: Capture
    # Applied to the origin and to each raw run of a draft: keeps only what can be compared between the two.
    comparable: Callable[[Capture], Capture] = lambda capture: capture
    # What the id is a digest of, where a draft holds values that change each time the suite runs.
    identity: str | None = None
    # Gives what to try once all the drafts have failed, for a fuller draft whose origin has to be told differently.
    otherwise: "Callable[[], Sighting | None]" = lambda: None
    # Whether `otherwise` only gives the cell more, which is no help to one that varies or breaks.
    only_adds: bool = False
    hint: str = ""  # follows the reason, if it is left out


class LeftOut(NamedTuple):
    label: str
    reason: str


class Gathered(NamedTuple):
    suite: SuiteEnd
    total: int  # of all calls or requests, repeats included
    sightings: Sequence[Sighting]
    left_out: Sequence[LeftOut] = ()  # distinct ones for which no draft could be made
    unit: str = "call"


Source = Callable[[Job], Gathered]
