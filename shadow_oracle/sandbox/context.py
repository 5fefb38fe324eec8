"""What a driver is given to run one cell.

A context joins a cell, the binary under test and a site. It gives placeholders their values, builds the cell's
environment, and starts processes under the cell's timeout and in sight of the witness. Drivers do all of that through
it, so that every driver gets the same isolation.
"""

import copy
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any, cast

from shadow_oracle.model import placeholders
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import Binary, Cell
from shadow_oracle.model.errors import Broken, Unrunnable
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.remarks import Kind, Remark
from shadow_oracle.model.settings import Settings
from shadow_oracle.model.text import encode
from shadow_oracle.sandbox import alarms, process
from shadow_oracle.sandbox.interpreters import is_python
from shadow_oracle.sandbox.process import Child, Finished
from shadow_oracle.sandbox.services.interface import RunningService
from shadow_oracle.sandbox.site import Site
from shadow_oracle.sandbox.witness.target import telling_variables

if TYPE_CHECKING:
    from pathlib import Path

Environment = Mapping[str, str | None] | None  # a value of None unsets a variable
_FIXED = {"TZ": "UTC", "LANG": "C.UTF-8", "LC_ALL": "C.UTF-8"}


def inherited_environment(settings: Settings) -> dict[str, str]:
    names = ("PATH", *settings.pass_env, *settings.secrets)
    return {"PATH": os.defpath, **_FIXED, **{name: os.environ[name] for name in names if name in os.environ}}


class Context:
    def __init__(self, cell: Cell, settings: Settings, binary: Binary, site: Site, inherited: dict[str, str]) -> None:
        self.cell = cell
        self.settings = settings
        self.binary = binary
        self.site = site
        self.variables: dict[str, str] = {}  # placeholders that the driver gives a value
        self.counts: dict[str, int] = {}
        self.service = cast(RunningService, None)  # set for a cell that has one, which a driver asks for with SERVICE
        self.mock: Any = None  # the mock upstream, if the cell uses it
        self.started = time.monotonic()
        self.deadline = self.started + cell.timeout
        self.remarks: list[Remark] = []
        self.idle_seconds = 0.0  # that the driver waited only to see that nothing more came, which is no cost
        self.left_running: list[Child] = []  # the last command, if some of what it started outlived it
        self.changed_files: Mapping[str, Json] = {}  # `effects.files`, for the observers
        self.left_site_empty = False  # if that is known, which spares them a look
        self.is_last_on_boot = not cell.shares_boot
        self.witness = site.scratch.witness
        self.own_port = ""  # the name of the port that `{{port}}` stands for, which is another for a helper
        self._program, self._launcher = site.scratch.program, site.scratch.launcher
        self._inherited = inherited
        self._cleanups: ExitStack | None = None

    @property
    def work(self) -> "Path":
        from pathlib import Path

        return Path(self.site.work)

    def remaining(self) -> float:
        """Seconds until the cell's timeout, for any wait. Once they are spent, the cell is broken."""
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise self.timed_out()
        return left

    def timed_out(self, last_output: str = "") -> Broken:
        tail = f"; its last output: {last_output.strip()}" if last_output.strip() else ""
        return Broken(f"timed out after {self.cell.timeout:g} s (timeout_secs){tail}")

    def count(self, unit: str, amount: int = 1) -> None:
        """Evidence that work was really done. A cell's `floor` holds it to a least count."""
        self.counts[unit] = self.counts.get(unit, 0) + amount

    def caution(self, why: str) -> None:
        """Tell the user that this cell may check less than it seems to. It changes no verdict."""
        self.remarks.append(Remark(Kind.CAUTION, why))

    def port(self, name: str = "") -> int:
        """A free loopback port, the same one for the same name. It is masked where it stands as a port."""
        return self.site.port(name or self.own_port)

    def defer(self, cleanup: Callable[[], object]) -> None:
        """Call this when the cell ends, however it ends."""
        self._cleanups = self._cleanups or ExitStack()
        self._cleanups.callback(cleanup)

    def _end_what_was_left(self) -> None:
        while self.left_running:
            self.left_running.pop().end()

    def note_if_site_is_empty(self) -> None:
        """For a cell that was given no files and has no service, once its driver has returned."""
        is_over = self.cell.driver.is_shipped and self._cleanups is None and not self.site.has_cleanups
        is_over = is_over and process.is_childless()
        self.left_site_empty = self.site.is_empty()
        self.site.stays_empty = is_over and self.left_site_empty

    def close(self) -> None:
        self._end_what_was_left()
        if self._cleanups is not None:
            self._cleanups.close()

    def variable(self, name: str) -> str:
        """One placeholder's value."""
        site = self.site
        if name in self.variables or name in site.variables:
            return self.variables[name] if name in self.variables else site.variables[name]
        if name in ("data", "root"):
            path: str = getattr(self.settings, name)
            # Masked only once it is handed out: the product root may be as common a text as /tmp.
            for spelling in (path, os.path.realpath(path)) if path != "/" else ():
                # One side may lie in it. It is the same folder for both, though, and must get the same mask.
                if site.generated_values.get(spelling) in (None, "install", "source"):
                    site.generated_values[spelling] = name
            return path
        kind, _, rest = name.partition(".")
        if kind == "port":
            return str(self.port(rest))
        if kind == "env":
            if rest not in os.environ:
                raise Unrunnable("unmet-precondition", f"the environment variable {rest} is not set")
            return os.environ[rest]
        if name == placeholders.GOLDEN:
            return self._golden_launcher()
        self.witness.was_handed_out |= name == "bin"
        fixed = {"bin": self._launcher, "work": site.work, "lbrace": "{{"}
        if name not in fixed:
            raise Broken(f"{{{{{name}}}}} has no value at this point of the cell")
        return fixed[name]

    def as_golden(self) -> "Context":
        """This context, with the golden's binary in the place of the one under test."""
        golden = copy.copy(self)
        golden.binary = self.binary.golden or self.binary
        golden._program, golden._launcher = self.site.scratch.golden_launchers
        return golden

    def _golden_launcher(self) -> str:
        from shadow_oracle.sandbox.golden import write_launcher

        golden = self.as_golden()
        path = f"{self.site.private('golden')}/{os.path.basename(golden._program)}"
        if not os.path.exists(path):
            own, theirs, added = (self.fill(dict(each.env)) for each in (golden.binary, self.binary, self.settings))
            write_launcher(path, [golden._program, *golden.binary.command[1:]], own, theirs, self._inherited | added)
        return path

    def for_helper(self, name: str) -> "Context":
        """For a service that is not under test. Its port is its own, and so is its `env` unless it runs the binary."""
        spec, helper = self.settings.services[name], copy.copy(self)
        helper.cell = self.cell._replace(
            service=name, upgrades=False, driver=self.cell.driver._replace(boots_service=False)
        )
        helper.own_port, helper.counts, helper.remarks = name, {}, []
        if spec.run is not None and "bin" not in spec.placeholders:
            helper.binary = self.binary._replace(env={})
        return helper

    def fill(self, value: Any) -> Any:
        """A text, list or map with its placeholders filled."""
        return placeholders.fill(value, self.variable)

    def path_of(self, name: str) -> str:
        """Where a file that the data names is: in the work directory, or in HOME if it begins with `~/`."""
        name = self.fill(name)
        base, relative = (self.site.home, name[2:]) if name.startswith("~/") else (self.site.work, name)
        return os.path.normpath(os.path.join(base, relative))

    def environment(self, extra: Environment = None) -> dict[str, str]:
        site = self.site
        env = {**self._inherited, "HOME": site.home, "TMPDIR": site.tmp, "PWD": site.work}
        for layer in (self.settings.env, self.binary.env):
            if layer:
                env.update(self.fill(dict(layer)))
        if extra and self.binary.env:
            self._check_binary_is_kept(extra)
        for name, value in (extra or {}).items():
            if value is None:
                env.pop(name, None)
            else:
                env[name] = value
        return env

    def _check_binary_is_kept(self, env: Mapping[str, str | None]) -> None:
        for other, names in telling_variables(self.settings, self.binary).items():
            if all(name in env for name in names):
                pair = " from ".join(sorted((self.binary.name, other)))
                why = f"its `env` replaces {', '.join(names)}, which is what tells {pair}; leave that to the binary"
                self.remarks.append(Remark(Kind.BYPASS, why))

    def command(self, args: Sequence[str] = ()) -> list[str]:
        """The binary under test with these arguments, for `run` or `start`."""
        self.witness.was_handed_out = True
        return [self._program, *self.binary.command[1:], *args]

    def _launch(self, argv: Sequence[str], env: Environment, cwd: str | None) -> tuple[list[str], dict[str, str], str]:
        self.count("processes")
        environment = self.environment(env)
        environment["PWD"] = directory = os.path.normpath(os.path.join(self.site.work, cwd)) if cwd else self.site.work
        renamed = self.binary.argv0 if argv[0] == self._program else None
        if renamed and is_python(self.binary.command[0]):  # it would look for its modules by the name that it is given
            environment["__PYVENV_LAUNCHER__"] = self.binary.command[0]
        return [renamed or argv[0], *argv[1:]], environment, directory

    def run(
        self, argv: Sequence[str], *, stdin: bytes | str = b"", env: Environment = None, cwd: str | None = None
    ) -> Finished:
        """Run a command in the cell's environment, to its exit. What it left running is ended before the next."""
        data = encode(stdin) if isinstance(stdin, str) else stdin
        self._end_what_was_left()
        words, environment, directory = self._launch(argv, env, cwd)
        thread, left = self.witness.thread_for(argv, environment), self.left_running
        try:
            return process.run(
                words, environment, directory, data, self.remaining(), argv[0], thread=thread, left_running=left
            )
        except TimeoutError as problem:
            raise self.timed_out(str(problem)) from None

    def start(
        self,
        argv: Sequence[str],
        *,
        env: Environment = None,
        cwd: str | None = None,
        output: str | None = None,
        errors: str | None = None,
        terminal: int | None = None,
    ) -> Child:
        """Start a command in the background, until the site closes.

        Its stdout is appended to the file `output`, and so is its stderr unless `errors` names another.
        With `terminal`, that pseudo-terminal is its controlling one, and all of its streams.
        """
        paths = (None, output, errors or output)
        fds = {path: os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644) for path in set(paths) if path}
        try:
            words, environment, directory = self._launch(argv, env, cwd)
            streams = [fds.get(path or "", terminal) for path in paths]
            thread, on_terminal = self.witness.thread_for(argv, environment), terminal is not None
            child = Child(process.spawn(words, environment, directory, streams, argv[0], False, thread, on_terminal))
        finally:
            for fd in fds.values():
                os.close(fd)
        self.site.defer(child.end)
        return child

    def run_block(self, block: Mapping[str, Any]) -> Capture:
        """Run a filled block's `args` or `run`, with its `stdin`, `env` and `cwd`, and capture what it did."""
        in_shell = "run" in block
        argv = ["/bin/sh", "-c", block["run"]] if in_shell else self.command(block.get("args", ()))
        status, stdout, stderr = self.run(
            argv, stdin=block.get("stdin", b""), env=block.get("env"), cwd=block.get("cwd")
        )
        said = stderr.value()
        alarm = self.alarm_of(block, status, said, has_output=stdout.size > 0)
        return Capture(status, {}, stdout.value(), {"stderr": said}, alarm=alarm)

    def alarm_of(self, block: Mapping[str, Any], status: int | str, said: Json, has_output: bool) -> str | None:
        """Why a block's `args` or `run` more likely never got to its work. `said` is its stderr."""
        in_shell = "run" in block
        alarm = alarms.exit_alarm(status, in_shell)
        if alarm is None and said and isinstance(said, str):
            alarm = alarms.start_alarm(said, self.binary, in_shell, failed=status != 0 and not has_output)
            if alarm is None and "/dev/full" not in repr(block):
                alarm = alarms.space_alarm(said)
        if alarm is None and (status != 0 or (said and in_shell)):
            given = [getattr(self.settings, name) for name in ("data", "root") if name in self.cell.placeholders]
            alarm = alarms.path_alarm(block["run"] if in_shell else block.get("args", ()), given, self.site.path)
        return alarm
