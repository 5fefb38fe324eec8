"""The workers that run cells."""

import signal
import time

from shadow_oracle.model.errors import Overrun
from shadow_oracle.sandbox import pool, process


def in_a_worker(work):
    [result] = pool.Pool(1, lambda _: [work()], lambda _, sent, why: [why]).run(1)
    return result


def test_a_time_limit_holds_until_it_is_lifted():
    def overruns(is_lifted):
        try:
            pool.limit_time(0.2)
            if is_lifted:
                pool.limit_time(0)
            time.sleep(0.4 if is_lifted else 60)
        except Overrun:
            return True
        return False

    assert in_a_worker(lambda: (overruns(True), overruns(False))) == (False, True)


def test_a_program_does_not_inherit_a_signal_that_our_caller_ignores():
    def status():
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)
        return process.run_command("kill -USR1 $$", "/", 30).status

    assert in_a_worker(status) == "SIGUSR1"
