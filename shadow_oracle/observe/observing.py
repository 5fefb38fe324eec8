"""Runs the observers that the table in `model.observations` names."""

from collections.abc import Callable, Iterable
from importlib import import_module

from shadow_oracle.model import observations
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.exactjson import Json, exact
from shadow_oracle.model.observations import Observation
from shadow_oracle.sandbox.context import Context

Result = Callable[[], Json]  # gives None, or an empty value, if there is nothing to record
Watch = Callable[[Context], Result]


def observers() -> list[tuple[Observation, Watch]]:
    return [(row, import_module(row.observer).watch) for row in observations.OBSERVATIONS.values() if row.observer]


def results(capture: Capture, watching: Iterable[tuple[Observation, Result]]) -> dict[str, Json]:
    """The fields of the capture that the observers fill in."""
    observed: dict[str, Json] = {}
    measured = dict(capture.measured)
    for row, result in watching:
        if value := result():
            (observed if row.is_compared else measured)[row.name] = exact(value)
    return {"observed": observed, "measured": measured, "observations_version": observations.VERSION}
