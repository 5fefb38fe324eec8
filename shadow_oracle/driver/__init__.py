"""All that a cell driver may import. Shipped drivers and a product's own use the same interface.

A driver is a module:

    def run(block, context: Context) -> Capture    required; raises Broken or Unrunnable when it has no capture
    SCHEMA = Record({...})         the block's shape; default: any JSON
    def prepare(block, loading)    called at load, to check the block or replace it
    REVISION = 1                   raise it when what the driver captures changes
    SERVICE = False                True: the cell's service runs around it; "manual": the driver boots it
    ONLY_BOOTS = False             True: it asks nothing of the service, so a probe's file need not exist
    CHECKS_ITSELF = False          True: it runs the self-checking script whose path is its block's `script`
    REFERENCE = False              True: it fills `Capture.reference`, and its cells need no golden
    FILLS_BLOCK = False            True: it calls `context.fill` itself, once its own variables are set
"""

from shadow_oracle.config.cells import Loading
from shadow_oracle.config.nodes import Node, read_file
from shadow_oracle.config.schema import (
    AnyJson,
    Checked,
    Choice,
    Either,
    Fields,
    Flag,
    Integer,
    ListOf,
    MapOf,
    Name,
    Pointer,
    Prose,
    Real,
    Record,
    Regex,
    Shape,
    Shell,
    Text,
    Unread,
)
from shadow_oracle.config.staging import ENV, WORD, decode_base64
from shadow_oracle.disk import which
from shadow_oracle.driver.scripts import read_reported_capture, script_environment
from shadow_oracle.model import exactjson, pointer
from shadow_oracle.model.capture import Capture, body_text, header_map, json_body
from shadow_oracle.model.errors import Broken, ShadowError, Unrunnable, suggest
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import Rule, Selector
from shadow_oracle.model.text import Spool, decode, decode_file, encode, sealed
from shadow_oracle.sandbox.alarms import exit_alarm
from shadow_oracle.sandbox.context import Context
from shadow_oracle.sandbox.filetree import read_content
from shadow_oracle.sandbox.interpreters import script_command
from shadow_oracle.sandbox.process import Child, Finished, spare

__all__ = [
    "ENV", "WORD",
    "AnyJson", "Broken", "Capture", "Checked", "Child", "Choice", "Context", "Either", "Fields", "Finished",
    "Flag", "Integer", "Json", "ListOf", "Loading", "MapOf", "Name", "Node", "Pointer", "Prose", "Real", "Record",
    "Regex", "Rule", "Selector", "ShadowError", "Shape", "Shell", "Spool", "Text", "Unread", "Unrunnable", "body_text",
    "decode", "decode_base64", "decode_file",
    "encode", "exactjson", "exit_alarm", "header_map", "json_body", "pointer",
    "read_content", "read_file", "read_reported_capture", "script_command", "script_environment", "sealed", "spare",
    "suggest", "which",
]  # fmt: skip
