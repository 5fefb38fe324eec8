"""Runs the user's test suite to its end, or until it hangs or is interrupted."""

import os
import select
import time
from collections.abc import Callable, Mapping

from shadow_oracle.disk import which
from shadow_oracle.importers.harvest.source import Job, SuiteEnd
from shadow_oracle.model import placeholders
from shadow_oracle.model.errors import Broken, ShadowError
from shadow_oracle.sandbox import process

_GRACE_SECONDS = 2.0
_TICK_MILLISECONDS = 100


def run_suite(job: Job, env: Mapping[str, str], values: Mapping[str, str], count: Callable[[], int]) -> SuiteEnd:
    """`env` is added to our own, `values` fill the command's placeholders, and `count` gives the calls seen so far."""
    environment = {**os.environ, **env}
    argv = [placeholders.fill_text(word, values.get) for word in job.command]
    program = argv[0] if os.sep in argv[0] else which(argv[0], environment.get("PATH"))
    if program is None:
        hint = "; for a shell line, write: -- sh -c 'LINE'" if " " in argv[0] else ""
        raise ShadowError(f'the suite\'s command "{argv[0]}" is not on PATH{hint}')
    (out, out_write), (err, err_write) = os.pipe(), os.pipe()
    try:
        try:
            child = process.Child(process.spawn(argv, environment, os.getcwd(), (0, out_write, err_write), program))
        except Broken as problem:
            raise ShadowError(f"the suite did not run: {problem}") from None
        finally:
            os.close(out_write)
            os.close(err_write)
        try:
            stopped = _attend(job, child, {out: 1, err: 2}, count)
        except KeyboardInterrupt:
            stopped = "it was interrupted"
        finally:
            status = child.end(_GRACE_SECONDS)
        return SuiteEnd(status, stopped)
    finally:
        os.close(out)
        os.close(err)


def _attend(job: Job, child: process.Child, streams: Mapping[int, int], count: Callable[[], int]) -> str | None:
    """Passes on the suite's output until it exits. If it hangs instead, says so."""
    options = job.options
    waiter = select.poll()
    for fd in (*streams, *([] if child.exit_fd is None else [child.exit_fd])):
        waiter.register(fd, select.POLLIN)
    seen, last_sign = 0, time.monotonic()
    while True:
        has_exited = child.poll() is not None
        for fd, _ in waiter.poll(0 if has_exited else _TICK_MILLISECONDS):
            chunk = os.read(fd, 1 << 20) if fd in streams else b""
            if not chunk:
                waiter.unregister(fd)
                continue
            last_sign = time.monotonic()
            if options.output:
                options.output(streams[fd], chunk)
        if has_exited:
            return None
        if count() != seen:
            seen, last_sign = count(), time.monotonic()
        if options.progress:
            options.progress("seen while the suite runs", seen, 0)
        if time.monotonic() - last_sign > options.quiet_seconds:
            return f"it made no call and printed nothing for {options.quiet_seconds:g} s (--timeout)"
