"""For a driver that runs self-checking scripts: counts their work against their floor."""

from shadow_oracle.ci_checks.floors import UNITS, Measurement, Meter, NotRun, check_command

__all__ = ["UNITS", "Measurement", "Meter", "NotRun", "check_command"]
