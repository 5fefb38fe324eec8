"""Runs a cell's service around it."""

import os
import re
import stat
import time
from collections.abc import Callable, Sequence

from shadow_oracle.model.capture import Capture
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.observe import shutdown
from shadow_oracle.observe.effects import BOUND_SECONDS, Effects, Readings
from shadow_oracle.observe.file_watch import FileWatch
from shadow_oracle.sandbox import filetree
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.services.helpers import Helpers
from shadow_oracle.sandbox.services.service import Service

_USUAL_MODE = 0o644  # under the cells' umask


class _Kept:
    """What a site keeps of its service from cell to cell."""

    def __init__(self, context: Context) -> None:
        self.helpers = Helpers(context)
        if context.cell.options.mutation is not None:
            from shadow_oracle.sandbox.services.config import mutate_staged

            self.service = Service(context, *mutate_staged(context))
        else:
            self.service = Service(context)
        self.effects = Effects(self.service)
        self.failure: Broken | Unrunnable | None = None
        self.boot_files: dict[str, Json] | None = None  # what a stateless service's first boot wrote
        self.ended_with: tuple[list[str], filetree.Snapshot] | None = None  # the last cell's `ignore`, and its files
        self.probed = {  # by their names in effects.files
            prefix + os.path.relpath(path, base): probe.files[0]
            for probe in self.effects.every
            for path in probe.files
            for base, prefix in ((context.site.work, ""), (context.site.home, "~/"))
            if path.startswith(base + "/")
        }
        self._watches: dict[tuple[str, ...], FileWatch] = {}

    def watch(self, ignore: Sequence[str]) -> FileWatch:
        """A probed file's content is compared by its probe, and not a second time as a file."""
        if (key := tuple(ignore)) not in self._watches:
            context = self.service.context
            names = ["./" + re.sub(r"[*?\[]", r"[\g<0>]", name) for name in self.probed]
            self._watches[key] = FileWatch(context.site, [*ignore, *names], context.cell.shares_boot)
        return self._watches[key]

    def note_shutdown(self) -> None:
        """After the last cell of a boot, once the service has stopped."""
        context = self.service.context
        context.deadline = time.monotonic() + context.cell.timeout
        ignore, before = self.ended_with or ([], {})
        for why in shutdown.cautions(
            self.effects.every, before, self.watch(ignore).snapshot(), context.cell.shares_boot
        ):
            context.caution(why)

    def unusual_modes(self) -> dict[str, Json]:
        """Of the probed files. It is their state and not a change, since any cell may be the first to make one."""
        found: dict[str, Json] = {}
        for name, path in self.probed.items():
            try:
                mode = stat.S_IMODE(os.stat(path).st_mode)
            except OSError:
                continue
            if mode != _USUAL_MODE and path.endswith(os.path.basename(name)):  # a database's log comes and goes
                found[name] = {"change": "probed", "type": "file", "mode": f"{mode:04o}"}
        return found


class Attachment:
    """One cell's use of its service. Making it sets `context.service`, booted unless the driver does that itself."""

    def __init__(self, context: Context, under_rules: Callable[[Readings], Json]) -> None:
        self._context = context
        if "service" not in context.site.kept:
            context.site.kept["service"] = _Kept(context)
        kept: _Kept = context.site.kept["service"]
        service = context.service = kept.service
        service.context = context
        self._kept, effects = kept, kept.effects
        common = [*context.settings.ignore_files, *service.settings.ignore_files, *kept.helpers.ignore_files]
        for warning in kept.helpers.warnings:
            context.caution(warning)
        self._ignore = [*common, *context.cell.options.ignore_files]
        self._snapshot = kept.watch(self._ignore).snapshot
        effects.under_rules, effects.files = under_rules, self._snapshot
        is_stateless = context.cell.shares_boot and service.settings.shared == "stateless"
        ended_with, kept.ended_with = kept.ended_with, None
        known = ended_with[1] if ended_with and ended_with[0] == self._ignore and not context.cell.files else None
        self._before = known if known is not None else {} if is_stateless else self._snapshot()
        if context.cell.driver.boots_service:
            service.after_boot = lambda: effects.before(with_boot=True)
            return
        unbooted = kept.watch(common).snapshot() if is_stateless and kept.boot_files is None else None
        _bring_up(kept, is_stateless)
        self._allow_probes_their_time()
        if unbooted is not None:
            service.rest()
            kept.boot_files = self._changes(unbooted, kept.watch(common).snapshot())
        is_as_left = known is not None and effects.is_current  # which it is not after a new boot
        effects.before()
        if is_stateless and not is_as_left:
            self._before = self._snapshot()

    def _changes(self, before: filetree.Snapshot, after: filetree.Snapshot) -> dict[str, Json]:
        site = self._context.site
        return {} if after is before else filetree.changes(before, after, site.work, site.home)

    def changed_files(self) -> dict[str, Json]:
        """Which cell meets a stateless service's boot depends on the number of jobs, so its files are every cell's."""
        besides = {**(self._kept.boot_files or {}), **self._kept.unusual_modes()}
        self._kept.ended_with = self._ignore, (after := self._snapshot())
        return {**(besides and filetree.without(besides, self._ignore)), **self._changes(self._before, after)}

    def _allow_probes_their_time(self) -> None:
        context = self._context
        settling = BOUND_SECONDS + (context.service.settings.settle_ms or 0) / 100
        context.deadline = time.monotonic() + context.cell.timeout + 2 * settling

    def finish(self, capture: Capture) -> Capture:
        """Adds the service's effects."""
        self._kept.service.hang_up()  # what it logs of a close belongs to this cell
        self._allow_probes_their_time()
        self._kept.helpers.check_alive()
        if not (found := self._kept.effects.after()):
            return capture
        self._context.remarks += [remark for probe in self._kept.effects.every for remark in probe.remarks()]
        own = {f"{key} (reported)" if key in found else key: value for key, value in capture.effects.items()}
        return capture._replace(effects={**own, **found}, probes=(*capture.probes, *found))


def _bring_up(kept: _Kept, is_stateless: bool) -> None:
    service = kept.service
    context = service.context
    if kept.failure is not None:
        raise kept.failure.with_traceback(None)
    if service.is_up:
        if service.processes is None or service.processes.ending() is None:
            return
        if not is_stateless:
            raise Broken(f"{service.title} is shared, and died in an earlier cell{service.output.last_words()}")
        service.forget()
        kept.effects.is_current = False
    try:
        service.boot_or_break(service.settings.ready.timeout_secs or context.cell.timeout)
    except (Broken, Unrunnable) as problem:
        kept.failure = problem  # or each of its cells would wait for the same failure
        raise
    if context.cell.shares_boot:
        context.counts.clear()
