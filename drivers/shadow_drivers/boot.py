"""`boot`: start the service. `status` is "ready" or how it refused; its stdout and stderr are compared."""

from typing import Any

from shadow_oracle.driver import Broken, Capture, Context, Json, Node, Record, exit_alarm

SERVICE = "manual"
ONLY_BOOTS = True


class _Empty(Record):
    """`boot: {}`, `boot:` and `boot: true` are one thing."""

    def read(self, node: Node, scope: Any = None, name: str = "boot") -> Any:
        if isinstance(node.value, dict) and "mutation" in node.value:
            raise node.error('"mutation" is a key of the cell; put it beside `boot`')
        return super().read(node.holding({}) if node.value == "true" else node, scope, name)

    def describe(self) -> dict[str, Json]:
        return {"anyOf": [super().describe(), {"enum": [True, "true"]}]}


SCHEMA = _Empty({}, "Start the service, usually under a `mutation`.")


def run(block: Any, context: Context) -> Capture:
    service = context.service
    if service.settings.url is not None:
        raise Broken(f"{service.title} is already running at a url, so there is no boot to record")
    status = service.boot()
    stdout, stderr = service.streams()
    return Capture(status, {}, stdout, {"stderr": stderr}, alarm=_alarm(status, context))


def _alarm(status: int | str, context: Context) -> str | None:
    if status == "ready":
        return None
    if alarm := exit_alarm(status, context.service.settings.run is not None):
        return alarm
    provoked = context.cell.options.mutation is not None or context.cell.files
    return None if provoked else f"the service exited {status} before it was ready, though the cell changes nothing"
