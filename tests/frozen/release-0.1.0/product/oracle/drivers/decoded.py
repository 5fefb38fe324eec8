"""Gives what the product prints as a JSON value, as the `http` driver does with a response."""

from shadow_oracle.driver import Capture, json_body


def run(block, context):
    finished = context.run(context.command(["print", block]))
    return Capture(status=finished.status, body=json_body(finished.stdout.bytes()))
