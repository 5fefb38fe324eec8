import os
import select
import stat
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress

from shadow_oracle.cli import console, options
from shadow_oracle.config.editing import yaml_text
from shadow_oracle.config.nodes import shown_path
from shadow_oracle.config.settings import load_settings
from shadow_oracle.gate import checkout
from shadow_oracle.importers.adding import SERVICE_EXAMPLE, Added, Naming, add, service_of
from shadow_oracle.importers.curl import read_curl
from shadow_oracle.importers.drafts import Command, Draft, Drafter
from shadow_oracle.importers.flows.recording import draft_recording
from shadow_oracle.importers.har import read_har
from shadow_oracle.importers.inputs import read_input
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.words import plural, visible

_SHOWN_CELLS = 3


def configure(parser: options.Parser) -> None:
    parser.usage = "shadow add [options] (-- ARGS… | --docs FILE… --as NAME | --curl CMD | --har FILE | --openapi FILE)"
    command = parser.add_argument_group("a command line")
    command.add_argument("args", nargs="*", metavar="ARGS", help="after `--`: the arguments to the binary under test")
    command.add_argument("--no-args", action="store_true", help="run the binary with no arguments")
    stdin = command.add_mutually_exclusive_group()
    stdin.add_argument("--stdin", metavar="TEXT", help="its input; `-` takes what is piped in")
    stdin.add_argument("--stdin-file", metavar="FILE", help="its input, from a file")
    command.add_argument("--file", action="append", default=[], metavar="PATH", help="a file that ARGS do not name")
    command.add_argument("--env", action="append", default=[], metavar="NAME=VALUE", help="a variable for it")
    docs = parser.add_argument_group("the shell examples of a manual (they are read, never run)")
    docs.add_argument(
        "--docs", nargs="+", action="extend", metavar="FILE", help="Markdown, reStructuredText, man pages or cram files"
    )
    docs.add_argument("--as", dest="name", metavar="NAME", help="what the examples call the binary")
    requests = parser.add_argument_group("requests (they are read, never sent)")
    source = requests.add_mutually_exclusive_group()
    source.add_argument("--curl", action="append", metavar="CMD", help="a curl command in quotes; `-` reads it")
    source.add_argument("--har", metavar="FILE", help="a HAR file")
    source.add_argument("--openapi", metavar="FILE", help="an OpenAPI 3 document")
    requests.add_argument(
        "--auth", metavar="NAME", help="the saved value or variable for its security (default: token)"
    )
    requests.add_argument("--host", help="the host to take from the HAR file (default: the one most asked)")
    requests.add_argument("--service", metavar="NAME", help="the service that the cells run against")
    naming = parser.add_argument_group("names")
    naming.add_argument("--id", help="the cell's id (default: made from what it does)")
    naming.add_argument("--family", metavar="NAME", help="the first part of each id (default: cli or http)")
    naming.add_argument("--why", metavar="TEXT", help="what the cell is for")


def _check_usage(args: Namespace) -> None:
    of_a_command = args.args or args.no_args or args.stdin or args.stdin_file or args.file or args.env
    of_requests = args.curl or args.har or args.openapi
    if args.docs and (of_a_command or of_requests):
        raise ShadowError("shadow add: --docs is given with a command line or requests; add them one after the other")
    if bool(args.docs) != bool(args.name):
        raise ShadowError(
            "shadow add: --docs FILE… and --as NAME go together; NAME is what the examples call the binary"
        )
    if of_a_command and of_requests:
        raise ShadowError("shadow add: give a command line or requests, not both; put a curl command in quotes")
    if not (of_a_command or of_requests or args.docs):
        raise ShadowError("shadow add: say what to add, with `-- ARGS…`, --no-args, --docs, --curl, --har or --openapi")
    if args.args and args.no_args:
        raise ShadowError("shadow add: --no-args is given with arguments; keep one")
    if args.host and not args.har:
        raise ShadowError("shadow add: --host has a meaning only beside --har")
    if args.auth and not args.openapi:
        raise ShadowError("shadow add: --auth has a meaning only beside --openapi")
    if args.stdin and args.stdin != "-" and os.path.isfile(args.stdin):
        raise ShadowError(f"shadow add: --stdin takes text; for what is in the file, use --stdin-file {args.stdin}")


def _input_is_waiting() -> bool:
    with suppress(OSError, ValueError):
        status = os.fstat(0)
        if stat.S_ISFIFO(status.st_mode):
            poll = select.poll()
            poll.register(0, select.POLLIN)
            return any(events & select.POLLIN for _, events in poll.poll(0))
        return stat.S_ISREG(status.st_mode) and status.st_size > 0
    return False


def run(args: Namespace) -> int:
    _check_usage(args)

    def drafts(drafter: Drafter) -> Sequence[Draft]:
        if args.docs:
            from shadow_oracle.importers.docs.cells import draft_docs

            return draft_docs(args.docs, args.name, drafter)
        if args.har:
            requests, drafter.notes = read_har(args.har, args.host)
            return draft_recording(requests, drafter)
        if args.openapi:
            from shadow_oracle.importers.openapi.cells import draft_openapi

            return draft_openapi(args.openapi, drafter, service_of(settings, args.service), args.auth)
        if args.curl:
            commands = [read_input("-") if command == "-" else command for command in args.curl]
            return drafter.requests([request for command in commands for request in read_curl(command, drafter.note)])
        source = args.stdin_file or (args.stdin == "-" and "-")
        stdin = read_input(source) if source else args.stdin
        if stdin is None and _input_is_waiting():
            drafter.notes.append("What is piped in was not read, so the cell has no input; `--stdin -` takes it.")
        return [drafter.command(Command(args.args, stdin, args.file, args.env))]

    settings = load_settings(args.data, args.product_root)
    added = add(settings, drafts, Naming(args.id, args.family, args.why, args.service))
    console.say_all(visible(line) for text in _described(added, shown_path(settings.data)) for line in text.split("\n"))
    console.say_all(map(visible, checkout.prepare_for_git(settings.data, added.fixtures, added.fixtures)))
    return 0


def _described(added: Added, data: str) -> list[str]:
    lines = []
    if added.cells:
        lines.append(f"Added {plural(len(added.cells), 'cell')} to {shown_path(added.path)}:")
        few = len(added.cells) <= _SHOWN_CELLS
        lines += [yaml_text(added.cells).rstrip("\n")] if few else [f"  {cell['id']}" for cell in added.cells]
    if added.already:
        lines.append(f"There already, so not added again: {listing(added.already)}")
    lines += [f"Copied to {shown_path(path)}" for path in added.fixtures]
    lines += added.notes
    if added.new_secrets:
        lines.append(f"Declared under `secrets` in oracle.yaml: {listing(added.new_secrets, 50)}")
    for name, where in added.variables.items():
        lines.append(f"Before the cells run, export {name}" + (f" with what stood as {where}" if where else ""))
    if added.lacks_service:
        lines.append(f"There is no service yet. Say in {data}/oracle.yaml how to start the server:\n{SERVICE_EXAMPLE}")
    return lines
