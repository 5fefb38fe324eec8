"""`service.exit`: how the cell's service ended when it was told to stop.

A shared service is stopped once, so its ending belongs to the last of its cells.
"""

from collections.abc import Callable

from shadow_oracle.model.exactjson import Json
from shadow_oracle.sandbox.context import Context


def watch(context: Context) -> Callable[[], Json]:
    return lambda: _ending(context) if context.cell.service and context.is_last_on_boot else None


def _ending(context: Context) -> Json:
    if (ending := context.service.finish()) is not None:
        context.site.kept["service"].note_shutdown()
    return ending
