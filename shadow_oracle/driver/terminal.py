"""A terminal, for drivers: a command on one, what it is doing, and the form in which a capture holds its pauses."""

from shadow_oracle.model.terminal import MEASURED, USUAL_SIZE, Pause, pauses_as_json, plain
from shadow_oracle.sandbox.activity import Activity
from shadow_oracle.sandbox.terminal import Terminal

__all__ = ["MEASURED", "USUAL_SIZE", "Activity", "Pause", "Terminal", "pauses_as_json", "plain"]
