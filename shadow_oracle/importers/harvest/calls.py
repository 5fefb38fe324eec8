"""Drafts from the calls that a suite makes of a command.

`listener` takes down each call with the files around it, and `probe` finds which of them it reads. `scene` then chooses
what a cell gets, `layout` where that goes, and `origin` what the cell has to do. This module writes the drafts.
"""

import os
import re
import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext

from shadow_oracle.importers.arguments import without_secrets
from shadow_oracle.importers.drafts import Draft
from shadow_oracle.importers.harvest import own_code, typed
from shadow_oracle.importers.harvest.layout import BIN, WORK
from shadow_oracle.importers.harvest.listener import Call, Listener
from shadow_oracle.importers.harvest.origin import Origin
from shadow_oracle.importers.harvest.places import Place
from shadow_oracle.importers.harvest.probe import Use, notes_reading, probe, timeout_of
from shadow_oracle.importers.harvest.scene import Scene, scenes
from shadow_oracle.importers.harvest.sought import with_sought_files
from shadow_oracle.importers.harvest.source import Gathered, Job, LeftOut, Sighting
from shadow_oracle.importers.harvest.suite import run_suite
from shadow_oracle.importers.harvest.surroundings import Blobs, Entry, Surroundings
from shadow_oracle.importers.redact import VARIABLE, holds_a_credential, names_a_secret
from shadow_oracle.model import limits
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, encode, fingerprint

_INLINE_CHARACTERS = 200  # a longer file or input is a fixture, which cells can share
_LABEL_CHARACTERS = 200
_STDIN_AS_FILE = 'cat >"$TMPDIR/stdin"; exec <"$TMPDIR/stdin"'
_PIPED_INSTEAD = (
    "Input that the suite gave as `<file` comes through a pipe, unless the golden then does something else. A change "
    "that shows only with a file would pass."
)
_NOT_TEXT = re.compile("[\x00\ud800-\udfff]")


def gather(job: Job) -> Gathered:
    name = _stand_in_name(job)
    off_limits = [job.scratch, os.path.realpath(job.product.settings.data)]
    place = Place(job.options.at, job.binary) if job.options.at else None
    off_limits += [place.path, place.aside] if place else []
    around = Surroundings(Blobs(f"{job.scratch}/blobs"), f"{job.scratch}/path/{name}", off_limits)
    listener = Listener(job, name, around, place.command if place else job.binary.command)
    with closing(listener), place.taken_by(around.stand_in) if place else nullcontext():
        suite = run_suite(job, listener.env, {"bin": around.stand_in}, lambda: len(listener.calls))
    calls = list(listener.calls)
    if not calls and place:
        job.drafter.notes.append(f"The suite never ran {job.options.at}. Check that path, and that its tests start.")
    elif not calls:
        job.drafter.notes.append(
            f'The suite never ran the "{name}" that was put first on its PATH. If it uses another name, give that with '
            "--as. If it runs the binary by a path, or puts its own folder first on PATH, give that path with --at. "
            "If it can be told what to run, pass it {{bin}}."
        )
    writer = _Writer(job, around, name)
    labels = [writer.label(call) for call in calls]  # which also finds every secret before any text is finished
    left_out = {LeftOut(label, call.flaw): None for label, call in zip(labels, calls, strict=True) if call.flaw}
    whole = [own_code.without_code_paths(call, around) for call in calls if call.flaw is None]
    sightings: dict[tuple[object, ...], Sighting] = {}
    uses = with_sought_files(whole, _uses(job, around, whole), around.blobs)
    for call, use in zip(whole, uses, strict=True):
        try:
            call, use = own_code.without_own_package(call, use) if use else (call, use)
            sighting = writer.sighting(scenes(call, use, around))
            sightings.setdefault((sighting.identity, fingerprint(sighting.origin.classes(), 32)), sighting)
        except ShadowError as problem:
            left_out[LeftOut(writer.label(call), str(problem))] = None
    return Gathered(suite, len(calls), list(sightings.values()), list(left_out))


def _stand_in_name(job: Job) -> str:
    binary = job.binary
    own_name = binary.argv0 or (binary.name if len(binary.command) > 1 else binary.command[0])
    name = job.options.name or os.path.basename(job.options.at or own_name)
    if "/" in name or name in (".", ".."):
        raise ShadowError(f'--as takes the name of a command, such as "{os.path.basename(name)}", and not a path')
    return name


def _uses(job: Job, around: Surroundings, calls: Sequence[Call]) -> list[Use | None]:
    """Calls that are alike in everything are probed once, and one with no file around it is not probed at all."""
    if not notes_reading(job.scratch):
        job.drafter.notes.append(
            "The temporary directory keeps no access times, so a cell has a file that its call does not name only if "
            "it does something else without it. Set TMPDIR to a file system that is not mounted with noatime."
        )
        return [None] * len(calls)

    def likeness(call: Call) -> tuple[object, ...]:
        files = tuple(call.before.named.items()), tuple(map(id, call.before.listings.values()))
        return tuple(call.args), call.cwd, tuple(call.env.items()), call.stdin, files

    piped = [call for call in calls if not call.typed]  # a probe has no terminal
    distinct = {likeness(call): call for call in piped if call.before.entries() or not call.before.listings}
    uses = dict(zip(distinct, probe(job, around, list(distinct.values())), strict=True))
    return [None if call.typed else uses.get(likeness(call), Use()) for call in calls]


class _Writer:
    def __init__(self, job: Job, around: Surroundings, name: str) -> None:
        self._job, self._blobs, self._name, self._redactor = job, around.blobs, name, job.drafter.redactor

    def _hidden(self, call: Call, env: dict[str, str]) -> tuple[list[str], dict[str, str]]:
        """The arguments and the variables, without their secrets."""
        paths = {each.spelled for each in call.mentions if each.path in call.before.named}
        args = without_secrets(call.args, self._redactor, paths.__contains__)
        return args, {
            name: self._redactor.hide(name, value, f"the variable {name}")
            if names_a_secret(name) and value not in paths
            else self._redactor.text(value, f"the variable {name}")
            for name, value in env.items()
        }

    def label(self, call: Call) -> str:
        if call.typed and call.stdout:
            typed.without_secrets(call.typed, self._blobs.get(call.stdout), self._redactor)
        args, _ = self._hidden(call, dict(call.env))
        line = shlex.join([self._name, *(VARIABLE.sub(r"$\1", self._redactor.marked(word)) for word in args)])
        return line if len(line) <= _LABEL_CHARACTERS else line[:_LABEL_CHARACTERS] + "…"

    def sighting(self, remaining: Iterator[Scene], identity: str | None = None) -> Sighting:
        """Of the next scene. Raises `StopIteration` if there is none."""
        scene = next(remaining)
        draft = self._draft(scene)
        drafts = self._on_a_terminal(draft, scene, talk) if (talk := scene.call.typed) else [draft]
        # What the golden did is no part of the id, so a call keeps its id when a later golden answers it differently.
        identity = identity or fingerprint(
            [draft.content.get("files"), drafts[-1].content["tty" if talk else "exec"]], 32
        )

        def with_more() -> Sighting | None:
            try:
                return self.sighting(remaining, identity)
            except StopIteration:
                return None

        def seen(draft: Draft, is_merged: bool) -> Sighting:
            origin = Origin(scene, self._blobs, self._job.binary, self._name, is_merged)
            label, hint = self.label(scene.call), own_code.hint(scene.call)
            return Sighting(label, [draft], origin.capture(), origin.comparable, identity, with_more, True, hint)

        if talk:
            exact = seen(draft, is_merged=False)._replace(drafts=drafts)
            loose = exact._replace(comparable=lambda capture: exact.comparable(typed.as_seen(talk, capture)))
            return exact._replace(otherwise=lambda: loose) if talk.events else exact
        if scene.call.stderr is not None:
            return seen(draft, is_merged=False)
        # Rules that are learned for stderr cannot mask it in the midst of stdout, so the cell may merge them too.
        return seen(draft, is_merged=True)._replace(otherwise=lambda: seen(_merged(draft), is_merged=False))

    def _draft(self, scene: Scene) -> Draft:
        call, layout = scene.call, scene.layout
        args, env = self._hidden(call, dict(scene.env))
        args = list(map(layout.spelled, args))
        block: dict[str, Json] = {"args": list(map(self._text, args))}
        preparing = [f"umask {call.umask:03o}"] if call.umask is not None else []
        preparing += [_STDIN_AS_FILE] if scene.stdin_is_file else []
        if preparing:
            block = {"run": "; ".join([*preparing, _shell_line(block["args"])])}
        if stdin := self._content(scene, call.stdin, "stdin"):
            block["stdin"] = stdin
            if call.stdin_is_file:
                self._job.drafter.note(_PIPED_INSTEAD)
        if env:
            block["env"] = {self._text(name): self._text(layout.spelled(value)) for name, value in sorted(env.items())}
            if "PATH" in env:
                block["env"]["PATH"] += ":{{env.PATH}}"
        if layout.cwd:
            block["cwd"] = self._text(layout.cwd)
        content: dict[str, Json] = {"files": files} if (files := self._files(scene)) else {}
        content |= {"exec": block, "expect": {"status": call.status}}
        if ignored := scene.bookkeeping():
            content["ignore_files"] = ignored
            for pattern in ignored:
                self._job.drafter.note(f"A cell that writes {pattern} does not compare it, since it always varies.")
        if timeout_of(call) != limits.CELL_SECONDS:
            content["timeout_secs"] = int(timeout_of(call))
        words = " ".join(re.sub(f"{WORK}[^ ]*/", "", word) for word in args)
        return Draft("cli", self._job.drafter.name(words) or ("args" if args else "no-args"), content)

    def _on_a_terminal(self, draft: Draft, scene: Scene, talk: typed.Typed) -> list[Draft]:
        def with_script(script: list[Json]) -> Draft:
            block = typed.block(talk, draft.content["exec"], script)
            members = (("tty", block) if key == "exec" else (key, value) for key, value in draft.content.items())
            return draft._replace(family="tty", content=dict(members))

        output = self._blobs.get(scene.call.stdout)
        hidden = typed.without_secrets(talk, output, self._redactor)
        scripts = typed.scripts(hidden, output, lambda text: self._text(scene.layout.spelled(text)))
        return list(map(with_script, scripts))

    def _text(self, text: str) -> str:
        return self._job.drafter.text(text).replace(WORK, "{{work}}").replace(BIN, "{{bin}}")

    def _content(self, scene: Scene, digest: str, name: str) -> Json:
        """Only text in the cell can hold a placeholder."""
        text = decode(self._blobs.get(digest))
        is_text = not _NOT_TEXT.search(text)
        spelled = scene.layout.spelled(text) if is_text else text
        holds_secret = VARIABLE.search(marked := self._redactor.marked(text)) is not None
        if is_text and holds_a_credential(marked):
            self._job.drafter.note(f"A call's {name} holds what looks like a key. Read it before you commit the cells.")
        if is_text and (len(spelled) <= _INLINE_CHARACTERS or holds_secret or WORK in spelled or BIN in spelled):
            return self._text(spelled)
        if holds_secret:
            raise ShadowError(f"{name} holds a secret among bytes that are not text")
        return {"from": self._job.drafter.fixtures.of_bytes(name, encode(spelled))}

    def _files(self, scene: Scene) -> dict[str, Json]:
        entries = {scene.layout.name(path) or "": (path, entry) for path, entry in scene.entries.items()}
        if scene.layout.cwd:
            entries.setdefault(scene.layout.cwd, (scene.call.cwd, Entry("dir", 0o755)))
        filled = {os.path.dirname(name) for name in entries}
        files: dict[str, Json] = {}
        for name, (path, entry) in sorted(entries.items()):
            if entry.kind == "file" and entry.content and not entry.is_fresh and "/." in f"/{name}":
                # No test wrote it, so it may be the developer's own, such as .env.
                self._redactor.text(decode(self._blobs.get(entry.content)), f"the file {name}")
            content = self._content(scene, entry.content, name) if entry.kind == "file" and entry.content else ""
            spec = content if isinstance(content, dict) else {"text": content}
            if entry.kind == "link":
                spec = {"link": self._text(scene.layout.link_target(path, entry.content or ""))}
            elif _has_telling_mode(entry) and path not in (scene.call.cwd, *scene.call.before.regions):
                spec["mode"] = f"{entry.mode:04o}"
            if scene.keeps_times:
                spec["mtime"] = _time(entry.mtime)
            if entry.kind != "dir" or name not in filled or spec.keys() != {"text"}:
                key = self._text("./" + name if name.startswith(("~", "_comment")) else name)
                files[key + "/" if entry.kind == "dir" else key] = content if spec.keys() == {"text"} else spec
        return files


def _has_telling_mode(entry: Entry) -> bool:
    """One that is more than the umask of whoever made the file."""
    return entry.mode & ~0o022 != (0o755 if entry.kind == "dir" else 0o644)


def _time(nanoseconds: int) -> str:
    seconds, fraction = divmod(nanoseconds, 10**9)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{fraction:09}".rstrip("0").rstrip(".") + "Z"


def _shell_line(args: Sequence[str]) -> str:
    return " ".join(["exec {{bin}}", *map(shlex.quote, args)])


def _merged(draft: Draft) -> Draft:
    block = dict(draft.content["exec"])
    line = (block.pop("run") if "run" in block else _shell_line(block.pop("args"))) + " 2>&1"
    return draft._replace(content={**draft.content, "exec": {"run": line, **block}})
