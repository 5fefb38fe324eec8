"""What a call did in the suite, in the terms of a scene, so that a run of its cell can be compared with it."""

import os
import re
from collections.abc import Callable

from shadow_oracle.importers.harvest.layout import BIN, WORK
from shadow_oracle.importers.harvest.scene import Scene
from shadow_oracle.importers.harvest.surroundings import MOST_NEARBY_BYTES, Blobs, parents
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import Binary
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.text import decode, lines
from shadow_oracle.sandbox.filetree import without

# The origin's own directories get these paths, which are then masked as a cell's are.
_SITE = {f"/site-of-the-origin/{kind}": kind for kind in ("work", "home", "tmp")}
_WORK, _HOME, _TMP = _SITE


class Origin:
    def __init__(self, scene: Scene, blobs: Blobs, binary: Binary, name: str, is_merged: bool) -> None:
        """With `is_merged`, the suite saw stdout and stderr as one stream and the cell keeps them apart."""
        self._scene, self._blobs, self._name, self._is_merged = scene, blobs, name, is_merged
        program = binary.command[0]
        self._own_names = [program, os.path.realpath(program), *([] if binary.argv0 else [os.path.basename(program)])]
        self._given = "\0".join(map(scene.layout.spelled, [*scene.call.args, decode(blobs.get(scene.call.stdin))]))
        self._stdout = self._text(scene.call.stdout)
        self._is_compared = self._files_compared()

    def _placed(self, text: str) -> str:
        call = self._scene.call
        if "/" in call.called_as:
            text = re.sub(rf"(?<![\w./-]){re.escape(call.called_as)}(?![\w/-])", BIN, text)
        for path in self._own_names[:2]:
            text = re.sub(rf"{re.escape(path)}(?![\w./-])", BIN, text) if path in text else text
        text = self._scene.layout.spelled(text)
        temporary = call.background.get("TMPDIR") or os.environ.get("TMPDIR", "/tmp")
        for folder, own in ((call.env.get("HOME") or os.path.expanduser("~"), _HOME), (temporary, _TMP)):
            prefix = folder.rstrip("/") + "/"
            if prefix != "/" and prefix in text and prefix not in self._given:
                for name in self._own_names[:2]:
                    text = text.replace(name, self._name)
                text = text.replace(prefix, own + "/")
        return text.replace(WORK, _WORK).replace(BIN, self._name)

    def _text(self, digest: str | None) -> str:
        return "" if digest is None else self._placed(decode(self._blobs.get(digest)))

    def capture(self) -> Capture:
        call, files = self._scene.call, {}
        before = call.before.entries() if call.changes else {}
        for path, entry in call.changes.items():
            change: dict[str, Json] = {"change": "changed" if path in before else "created"}
            if entry is None:
                change = {"change": "deleted"}
            elif entry.kind == "file":
                change["content"] = entry.content and self._text(entry.content)
            elif entry.kind == "link":
                change["target"] = self._placed(entry.content or "")
            if name := self._scene.layout.name(path):
                files[name] = change
        files = without(files, self._scene.bookkeeping())
        return Capture(call.status, {}, self._stdout, {"stderr": self._text(call.stderr), "files": files}, draws=_SITE)

    def _files_compared(self) -> Callable[[str], bool]:
        """Not those in a folder that was not watched, nor those that the suite or another call may have written."""
        call, use, layout = self._scene.call, self._scene.use, self._scene.layout
        ours = use.written | {each.path for each in call.mentions if each.path not in call.before.listings}
        before = call.before.entries() if call.changes else {}
        watched = {layout.name(folder) for folder in (*call.before.listings, *(call.changes.keys() - before.keys()))}
        named = {layout.name(each.path) for each in call.mentions}
        doubtful = {
            layout.name(path)
            for path in call.changes
            if (call.overlapped or path in before) and ours.isdisjoint([path, *parents(path)])
        }
        return lambda name: (name in named or os.path.dirname(name) in watched) and name not in doubtful

    def _by_one_name(self, text: Json) -> Json:
        """The suite ran the binary by the stand-in's name, and a cell runs it by its path."""
        for name in self._own_names if isinstance(text, str) else ():
            text = text.replace(name, self._name)
        return text

    def _as_in_the_origin(self, text: Json, capture: Capture) -> Json:
        """A binary that lies in the call's directory may name its own files, as in a traceback. They did not move."""
        text, layout = self._by_one_name(text), self._scene.layout
        work = next((path for path, kind in capture.draws.items() if kind == "work"), None)
        if work is None or work == _WORK or not isinstance(text, str) or layout.name(work) is not None:
            return text
        return layout.spelled(text).replace(WORK, work)

    def comparable(self, capture: Capture) -> Capture:
        streams = capture.body, capture.effects.get("stderr", "")
        stdout, stderr = (self._as_in_the_origin(text, capture) for text in streams)
        if self._is_merged and isinstance(stdout, str) and isinstance(stderr, str):
            whole = stderr + stdout if self._by_one_name(self._stdout).startswith(stderr) else stdout + stderr
            stdout, stderr = "".join(sorted(lines(whole))), ""
        files = {}
        for name, change in capture.effects.get("files", {}).items():
            if self._is_compared(name):
                files[name] = {key: change[key] for key in ("change", "target") if key in change}
                content = change.get("content")
                if isinstance(content, str) and len(content.encode(errors="replace")) <= MOST_NEARBY_BYTES:
                    files[name]["content"] = self._by_one_name(content)
        return Capture(capture.status, {}, stdout, {"stderr": stderr, "files": files}, draws=capture.draws)
