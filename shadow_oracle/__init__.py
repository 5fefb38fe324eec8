"""Record what a golden binary does, replay it against a candidate, and judge every difference."""

__version__ = "0.2.0"
__all__ = ["CellResult", "Difference", "RecordResult", "Report", "ShadowError", "Verdict", "record", "replay"]

# `shadow --version` imports this file, so nothing loads until it is asked for, not even `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from shadow_oracle.api import CellResult, Difference, RecordResult, Report, ShadowError, Verdict, record, replay
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'shadow_oracle' has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module("shadow_oracle.api"), name)
