"""Counts a script's work from inside each Python process that it starts. See `shadow_oracle.ci_checks.floors`.

This folder is put on PYTHONPATH, so the file runs in any interpreter, which may be old and may not have the tool.
Each process counts into a mapped file of its own, so no count waits for an orderly exit.
"""

from __future__ import annotations

import os
import sys
from _thread import RLock  # type: ignore[attr-defined, unused-ignore]

TYPE_CHECKING = False  # importing `typing` would slow the start of every process
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_EMULATIONS, _WASMTIME_CALLS, _COMPILES = range(3)
_TALLY_BYTES = 3 * 8
_FOLDER = os.environ.get("SHADOW_COUNTS", "")
_COMPILE_PATTERN = os.environ.get("SHADOW_COUNTS_COMPILE", "")


class _Tally:
    def __init__(self) -> None:
        self.start_anew()

    def start_anew(self) -> None:
        self.lock = RLock()
        self.counts: Any = None

    def add(self, unit: int) -> None:
        with self.lock:
            if self.counts is None:
                self.counts = self._mapped()
            self.counts[unit] += 1

    def _mapped(self) -> Any:
        import mmap

        try:
            with open(os.path.join(_FOLDER, f"{os.getpid()}-{os.urandom(6).hex()}.tally"), "x+b", buffering=0) as file:
                file.write(bytes(_TALLY_BYTES))
                return memoryview(mmap.mmap(file.fileno(), _TALLY_BYTES)).cast("q")
        except OSError:  # the run is over, or this process may not write there: it counts for nothing
            return [0, 0, 0]


_tally = _Tally()


def _wrap(owner: Any, name: str, make: Callable[[Any], Any]) -> None:
    original = getattr(owner, name, None)
    if owner is None or original is None or getattr(original, "_counted", False):
        return
    wrapper = make(original)
    for attribute in ("__name__", "__qualname__", "__doc__", "__module__"):
        setattr(wrapper, attribute, getattr(original, attribute, name))
    wrapper.__wrapped__, wrapper._counted = original, True
    setattr(owner, name, wrapper)


def _counting(unit: int) -> Callable[[Any], Any]:
    def make(original: Any) -> Any:
        def counted(*args: Any, **keywords: Any) -> Any:
            _tally.add(unit)  # first, because a trap is an outcome too
            return original(*args, **keywords)

        return counted

    return make


def _note_launch(command: Any) -> None:
    """`command` is a shell line, or a list of words."""
    is_line = isinstance(command, (str, bytes, os.PathLike))
    words = [os.fsdecode(word) for word in ([command] if is_line else command)]
    if _COMPILE_PATTERN:
        import re

        compiles = re.search(_COMPILE_PATTERN, " ".join(words)) is not None
    else:
        compiles = "compile" in (words[0].split() if is_line else words)[1:]
    if compiles:
        _tally.add(_COMPILES)


def _counting_popen(original: Any) -> Any:
    def counted(self: Any, *args: Any, **keywords: Any) -> None:
        original(self, *args, **keywords)  # first, because a program that is missing compiled nothing
        _note_launch(self.args)

    return counted


def _counting_system(original: Any) -> Any:
    def counted(command: Any) -> Any:
        status = original(command)
        if status >> 8 not in (126, 127):
            _note_launch(command)
        return status

    return counted


def _counting_spawn(original: Any) -> Any:
    def counted(path: Any, argv: Any, *args: Any, **keywords: Any) -> Any:
        pid = original(path, argv, *args, **keywords)
        if sys._getframe(1).f_globals.get("__name__") != "subprocess":  # which is counted already
            _note_launch(argv)
        return pid

    return counted


def _counting_exec(original: Any) -> Any:
    def counted(path: Any, argv: Any, *args: Any, **keywords: Any) -> Any:
        if isinstance(path, int) or os.access(path, os.X_OK):  # `execvp` tries each folder of PATH in turn
            _note_launch(argv)
        return original(path, argv, *args, **keywords)

    return counted


# module -> class, method, wrapper
_WATCHED = {
    "unicorn": ("Uc", "emu_start", _counting(_EMULATIONS)),
    "wasmtime": ("Func", "__call__", _counting(_WASMTIME_CALLS)),
    "subprocess": ("Popen", "__init__", _counting_popen),
}


def _watch(name: str, module: Any) -> None:
    owner, method, make = _WATCHED[name]
    _wrap(getattr(module, owner, None), method, make)


class _WatchingLoader:
    """Stands in for a module's loader until the module has run."""

    def __init__(self, spec: Any) -> None:
        self._spec, self._loader = spec, spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        _watch(self._spec.name, module)


class _WatchingFinder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in _WATCHED:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _WatchingLoader(spec)  # type: ignore[assignment]
                return spec
        return None


def _install() -> None:
    os.register_at_fork(after_in_child=_tally.start_anew)
    sys.meta_path.insert(0, _WatchingFinder())
    for name in _WATCHED.keys() & sys.modules.keys():
        _watch(name, sys.modules[name])
    _wrap(os, "system", _counting_system)
    for name in ("posix_spawn", "posix_spawnp"):
        _wrap(os, name, _counting_spawn)
    for name in ("execv", "execve"):
        _wrap(os, name, _counting_exec)


def _hand_over() -> None:
    """Leave `sys.path` as the script would find it, and run the sitecustomize that this one hid."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as problem:
        if problem.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    if _FOLDER:
        _install()
    _hand_over()
