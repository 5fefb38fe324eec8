"""Made-up runs of a program, each with its own clock and draws, and the rules that `learn` proposes for them."""

import random
import string
import uuid
from datetime import UTC, datetime, timedelta

from shadow_oracle.config.rules import harness_rules
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Evidence, disagreement, reader_for
from shadow_oracle.learn.propose import propose
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.clock import Clock
from shadow_oracle.normalize.engine import normalize

TODAY = datetime(2031, 10, 24, 10, 17, 12, tzinfo=UTC)
BASE62 = string.ascii_letters + string.digits


class World(random.Random):
    """One run's draws. Later runs come at any time of any year, and their numbers have other lengths."""

    def __init__(self, seed, later=False, seconds=None, host="atlas-build", user="mara"):
        super().__init__(seed)
        self.later = later
        self.now = TODAY + timedelta(seconds=self.uniform(0, 2e8 if later else 3))
        self.pid = self.randrange(100, 10 ** self.randint(3, 6)) if later else 20000 + seed % 1000 * 37 % 9000
        self.pid += self.randrange(30)
        self.seconds = seconds or 0.005  # that the cell takes
        self.host, self.user = host, user

    def ran(self, program):
        """The capture of a program's run here."""
        output = program(self)
        started = self.now.timestamp() - self.seconds / 2
        clock = Clock(started, started + self.seconds, started, 0, self.host, self.user)
        return captured(output)._replace(measured={"clock": clock.as_json()})

    def elapsed(self, seconds):
        """A time that the run really takes."""
        self.seconds += seconds
        return seconds

    def spent(self, unit):
        """A count of these seconds, which the run really takes."""
        self.elapsed(self.pid * unit)
        return self.pid

    def at(self, layout, **later):
        return (self.now + timedelta(**later)).strftime(layout)

    def text(self, alphabet, length):
        return "".join(self.choices(alphabet, k=length))

    def hex(self, length):
        return self.text("0123456789abcdef", length)

    def uuid(self):
        return str(uuid.UUID(int=self.getrandbits(128), version=4))

    def mixed(self, items):
        return self.sample(list(items), len(items))

    def go_duration(self):
        unit, seconds = self.choice([("ms", 1e-3), ("µs", 1e-6), ("s", 1)]) if self.later else ("ms", 1e-3)
        return f"{self.elapsed(self.uniform(1, 999) * seconds) / seconds:.3f}{unit}"


def captured(output):
    return (output if isinstance(output, Capture) else Capture(status=0, body=output)).tidied()


def evidence(captures, own=()):
    window = Window(TODAY.timestamp(), TODAY.timestamp() + 3)
    return Evidence(
        captures,
        lambda raw, rules: normalize(raw, [*harness_rules(), *rules, *own]),
        reader_for(captures, window, ""),
    )


def runs(program, count=12, seed=0):
    return [World(seed * 1000 + run).ran(program) for run in range(count)]


def learned(program, own=(), seed=0, count=12):
    return propose({"cell": evidence(runs(program, count, seed), own)})["cell"]


def difference(rules, golden, *candidates, own=()):
    assert not isinstance(rules, str), rules
    return disagreement(evidence([captured(one) for one in (golden, *candidates)], own).under(rules))
