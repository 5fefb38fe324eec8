"""Holds a regex from the data to the rules' time limit. One that backtracks without end would hang the run."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError


@contextmanager
def regex_limit(regex: str, owner: str = "") -> Iterator[None]:
    """`owner` says where the regex stands. Processor time counts, so a busy machine makes no difference."""

    def stop(*_: object) -> None:
        raise ShadowError(
            f"the regex {regex!r}{f' of {owner}' if owner else ''} ran past its time limit of "
            f"{limits.RULE_SECONDS:g} s; rewrite it so that no repetition stands inside another, as in (a+)+"
        )

    try:
        earlier = signal.signal(signal.SIGVTALRM, stop)
    except ValueError:  # only the main thread can be given a signal
        yield
        return
    signal.setitimer(signal.ITIMER_VIRTUAL, limits.RULE_SECONDS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
