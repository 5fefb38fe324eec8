"""Reads a service's probes before and after a cell, each time once they are still.

Asking the service leaves traces, such as a line in its access log. So the probes that ask are read outside those that
only look: first before the cell, and last after it.
"""

import time
from collections.abc import Callable, Sequence

from shadow_oracle.model.errors import Broken, listing
from shadow_oracle.model.exactjson import Json, same
from shadow_oracle.model.settings import ProbeSpec
from shadow_oracle.observe.probes import Items, Probe, Tail
from shadow_oracle.sandbox.services.service import PATIENCE_SECONDS, Service

BOUND_SECONDS = 3.0  # or ten times `settle_ms`, if that is longer
Readings = dict[str, Json]


def make_probe(name: str, spec: ProbeSpec, service: Service) -> Probe:
    view = spec.view
    if view == "value":
        return Probe(name, spec, service)
    if view == "rows":
        from shadow_oracle.observe.databases import Rows

        return Rows(name, spec, service)
    if view == "appended":
        is_text = spec.stream is not None or not (spec.file or ".json").endswith(".json")
        return (Tail if is_text and spec.pointer is None else Items)(name, spec, service)
    from shadow_oracle.observe.counters import Counters

    return Counters(name, spec, service)


class Effects:
    def __init__(self, service: Service) -> None:
        self.service = service
        every = [make_probe(name, spec, service) for name, spec in service.settings.probes.items()]
        self.every = every
        self._last = [probe for probe in every if probe.spec.after_stop]
        self._asking = [probe for probe in every if probe.asks and probe not in self._last]
        self._looking = [probe for probe in every if not probe.asks and probe not in self._last]
        self._settle: float | None = None if service.settings.settle_ms is None else service.settings.settle_ms / 1000
        self.is_current = False  # the baselines are the readings that the last cell ended with
        # The present cell's own: its rules, and a view of its files.
        self.under_rules: Callable[[Readings], Json] = lambda readings: readings
        self.files: Callable[[], Json] = dict

    def before(self, with_boot: bool = False) -> None:
        """Takes the baselines. `with_boot` counts what the boot wrote to files as the cell's own doing."""
        service = self.service
        asking = [*self._asking, *(probe for probe in self._last if probe.asks)]
        if not self.is_current and any(probe.has_baseline for probe in asking):
            service.rest()
            self._take_baselines(asking, settle=bool(self._settle))
            service.asked = True
        looking = [
            p for p in self.every if not p.asks and p.has_baseline and not (with_boot and (p.files or p.spec.database))
        ]
        if looking and (service.asked or not self.is_current):
            service.rest()
            self._take_baselines(looking, settle=service.asked or bool(self._settle))
        service.asked = self.is_current = False

    def _take_baselines(self, group: Sequence[Probe], settle: bool) -> None:
        if settle:
            self._still(group, self.service.rest(), with_files=False)
        else:
            _read(group)
        for probe in group:
            if probe.has_baseline:
                probe.check(as_baseline=True)
            probe.advance()

    def after(self) -> Readings:
        service = self.service
        rests = service.rest()
        if self._asking or self._settle or not rests:  # before anything waits on a service that is dead
            service.check_alive()
        found = self._still(self._looking, rests, with_files=bool(self._settle))
        if self._asking and service.is_up:
            service.asked = True
            found |= self._still(self._asking, rests, with_files=False)
        service.check_alive()
        if self._last:
            if service.is_up:
                service.stop()
            found |= _read(self._last)
        owes_no_file = not service.boots or service.context.cell.driver.only_boots
        for probe in self.every:
            if probe.name in found:
                probe.check(as_baseline=owes_no_file)
                probe.advance()
        self.is_current = True
        return {probe.name: found[probe.name] for probe in self.every if probe.name in found}

    def _wait_for(self, group: Sequence[Probe], rests: bool) -> float:
        """How much longer these readings must hold. A service at rest that has already left its mark is done."""
        if self._settle is not None:
            return self._settle
        done = (rests and not probe.asks and probe.has_baseline and probe.has_seen_something() for probe in group)
        return 0 if all(done) else PATIENCE_SECONDS

    def _still(self, group: Sequence[Probe], rests: bool, with_files: bool) -> Readings:
        allowed = max(BOUND_SECONDS, 10 * (self._settle or 0))
        bound = time.monotonic() + allowed
        found, files = _read(group), self.files() if with_files else None
        tries = 0
        while wait := self._wait_for(group, rests):
            time.sleep(wait)
            rests = self.service.rest()
            earlier, earlier_files = found, files
            found, files = _read(group), self.files() if with_files else None
            moving = self._moving(earlier, found) + (["its files"] if files != earlier_files else [])
            if not moving:
                break
            tries += 1
            if time.monotonic() > bound and tries > 3:  # on a slow machine, the time alone may be one reading
                self.service.check_alive()
                raise Broken(
                    f"the effects of {self.service.title} did not stay still within {allowed:g} s: {listing(moving)} "
                    "kept changing; leave that out with `only`, `except`, `ignore_files` or a rule"
                )
            if any(probe.asks for probe in group):
                found = self._calibrated(group)
        return found

    def _moving(self, earlier: Readings, later: Readings) -> list[str]:
        """What still changes among the data that will be recorded: noise that a rule hides does not count."""
        if same(earlier, later):
            return []
        earlier, later = self.under_rules(earlier), self.under_rules(later)
        names = []
        for name, new in later.items():
            old = earlier[name]
            if isinstance(old, dict) and isinstance(new, dict):
                keys = sorted(old.keys() | new.keys())
                names += [f"{name} ({key})" for key in keys if not same(old.get(key), new.get(key))]
            elif not same(old, new):
                names.append(name)
        return names

    def _calibrated(self, group: Sequence[Probe]) -> Readings:
        rounds = []
        for _ in range(3):
            self.service.rest()
            _read(group)
            rounds.append([probe.latest for probe in group])
        for probe, readings in zip(group, zip(*rounds, strict=True), strict=True):
            probe.calibrate(list(readings))
        return {probe.name: probe.change() for probe in group}


def _read(group: Sequence[Probe]) -> Readings:
    for probe in group:
        probe.read()
    return {probe.name: probe.change() for probe in group}
