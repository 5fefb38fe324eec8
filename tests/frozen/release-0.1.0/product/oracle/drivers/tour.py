"""Uses what the manual promises to a driver, and records what it was given."""

import os

from shadow_oracle.driver import Capture, Record, Text

SCHEMA = Record({"note": Text("A data file."), "greeting": Text("Filled in by the driver.")}, required=("note",))
REVISION = 2
SERVICE = True
FILLS_BLOCK = True


def prepare(block, loading):
    loading.file(block["note"])
    loading.declare("who")
    assert loading.definition["id"] == "driver|tour" and loading.settings.data == loading.data


def run(block, context):
    service, settings = context.service, context.settings
    context.variables["who"] = "world"
    context.defer(lambda: None)
    context.count("tours", 2)
    finished = context.run(["sh", "-c", "cat; echo $WORD >&2"], stdin="in", env={"WORD": "err"}, cwd=str(context.work))
    context.start(["sleep", "60"])
    response = service.request({"path": "/"})
    service.restart()
    connection = service.connect()
    connection.send(b"GET / HTTP/1.0\r\n\r\n", context.deadline)
    with open(os.path.join(settings.data, block["note"])) as note:
        given = {
            "note": note.read(),
            "filled": context.fill(block["greeting"]),
            "cell": [context.cell.id, context.cell.definition["tour"]["note"]],
            "settings": [os.path.relpath(settings.data, settings.root), settings.config["env"]["GREETING"]],
            "absent setting": list(settings.config.get("secrets", ())),
            "environment": context.environment()["GREETING"],
            "command": context.command(["word"])[-1],
            "ran": [finished.status, finished.stdout.text(), finished.stderr.value()],
            "time is left": context.remaining() > 0,
            "ports differ": context.port("other") != service.port,
            "service": [service.host, service.prefix, service.title, service.tls],
            "authority": service.authority == f"{service.host}:{service.port}",
            "spec": [service.spec["args"][0], service.spec.get("url"), "args" in service.spec, "url" in service.spec],
            "first byte": connection.receive(context.deadline)[:1].decode(),
        }
    return Capture(response["status"], response["headers"], response["body"], {"given": given})
