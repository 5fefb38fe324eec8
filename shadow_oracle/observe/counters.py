"""The views `counters` and `prometheus`: the change of each number."""

import time
from collections.abc import Mapping
from decimal import Decimal
from functools import reduce

from shadow_oracle.model import pointer
from shadow_oracle.model.capture import body_text
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import is_sealed
from shadow_oracle.observe import views
from shadow_oracle.observe.probes import TOO_MUCH, Probe
from shadow_oracle.observe.views import EXACT, Numbers, Path
from shadow_oracle.wire import prometheus

_RECENT_SECONDS = 600


class Counters(Probe):
    """A service may count the probes' own requests. That footprint is measured, and taken out."""

    has_baseline = True
    _before: Numbers = {}
    _footprint: Numbers = {}
    _reads = 0  # since the baseline

    def read(self) -> None:
        self._reads += 1
        super().read()

    def _take(self, body: Json) -> None:
        if is_sealed(body):
            raise ValueError(TOO_MUCH)
        numbers, declared = ({}, set()) if body is None else self._numbers(body)
        self.latest = {path: number for path, number in numbers.items() if self._keeps(_names(path))}
        matched = self.latest or any(self._keeps([name]) for name in declared)
        self.is_unmatched = bool(numbers or declared) and not matched and not self.spec.optional

    def _numbers(self, body: Json) -> tuple[Numbers, set[str]]:
        if self.spec.view == "prometheus":
            exposition = prometheus.parse(body_text(body))
            return {(series,): number for series, number in exposition.samples.items()}, exposition.names()
        try:
            document = self._part(body)
        except LookupError:
            if self.spec.pointer is not None or not isinstance(body, str) or body.lstrip().startswith(("{", "[", "<")):
                raise
            numbers, is_empty = views.numbers_in_text(body), not body.strip()
        else:
            numbers, is_empty = dict(views.numbers_in_json(document)), _is_hollow(document)
        if not numbers and not is_empty:
            raise ValueError("it holds no number")
        return numbers, set()

    def change(self) -> Json:
        before = dict(self._before)
        for path, step in self._footprint.items():
            before[path] = EXACT.fma(step, self._reads, before.get(path, Decimal(0)))
        changes = views.changes(before, self.latest or {})
        if self.spec.view == "prometheus":
            self._note_creation_times(changes)
        return views.nested(changes)

    def _note_creation_times(self, changes: Mapping[Path, Decimal | str]) -> None:
        """In OpenMetrics, NAME_created is when the series began. It is masked like the other values of this run."""
        for (series,), change in changes.items():
            is_time = series.partition("{")[0].endswith("_created") and isinstance(change, Decimal)
            if is_time and abs(float(change) - time.time()) < _RECENT_SECONDS:
                self.service.context.site.generated_values[views.spelled(Decimal(change))] = "created"

    def advance(self) -> None:
        self._before, self._reads = self.latest or {}, 0

    def calibrate(self, readings: list[Json]) -> None:
        first, second, third = (reading or {} for reading in readings)
        again = views.changes(second, third)
        steps = views.changes(first, second).items()
        self._footprint = {path: step for path, step in steps if isinstance(step, Decimal) and again.get(path) == step}


def _names(path: Path) -> list[str]:
    """What `only` may match: a series with or without its labels, and a counter by its key or its whole path."""
    whole = [".".join(path), "/" + "/".join(path), reduce(pointer.child, path, "")]
    return [path[-1].partition("{")[0], path[-1], *whole]


def _is_hollow(document: Json) -> bool:
    """Containers with nothing counted in them yet."""
    if isinstance(document, dict | list):
        return all(map(_is_hollow, document.values() if isinstance(document, dict) else document))
    return document is None
