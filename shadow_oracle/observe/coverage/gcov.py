"""C and C++, through GCC's `--coverage` and `gcov`."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from operator import index

from shadow_oracle.disk import which
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.model.placeholders import shell_word
from shadow_oracle.observe.coverage.source_text import c_statements
from shadow_oracle.observe.coverage.tool import HOOKS, Counts, Tool, add_counts, files_below, output_of

# They come last, so that they prevail. Optimizing would merge lines, and without it other warnings are given.
_FLAGS = "--coverage -O0 -U_FORTIFY_SOURCE -Wno-error"
_FILES_AT_ONCE = 200
HEADERS = (".h", ".hh", ".hpp", ".hxx")


class Gcov(Tool):
    suffixes = (".c", ".C", ".c++", ".cc", ".cpp", ".cxx", *HEADERS)
    is_compiled = True
    advice = (
        "C and C++ must be compiled by GCC: a revision with cc, gcc, c++, g++, $CC or $CXX, and another program with "
        "--coverage, its .gcno files left in place"
    )

    @staticmethod
    def prepare_build(src: str, spare: str) -> dict[str, str]:
        """Stands before the compilers on PATH, since a Makefile or a script need not heed CFLAGS."""
        os.mkdir(folder := os.path.join(spare, "compilers"))
        variables = {"PATH": os.pathsep.join((folder, os.environ.get("PATH", os.defpath))), "CCACHE_DISABLE": "1"}
        compilers = {name: which(name) for name in ("cc", "gcc", "c++", "g++")}
        for variable in ("CC", "CXX"):
            if (chosen := os.environ.get(variable)) and (path := which(chosen)):
                variables[variable] = os.path.basename(chosen)
                compilers[variables[variable]] = path
        for name, path in compilers.items():
            if path is not None:
                with open(os.open(os.path.join(folder, name), os.O_WRONLY | os.O_CREAT, 0o755), "wb") as file:
                    own_path = shell_word(os.environ.get("PATH", os.defpath))
                    file.write(os.fsencode(f'#!/bin/sh\nPATH={own_path} exec {shell_word(path)} "$@" {_FLAGS}\n'))
        return variables

    def variables(self, given: Mapping[str, str]) -> dict[str, str]:
        self._notes = self.own_files(".gcno")
        variables = {"GCOV_PREFIX": self.data, "GCOV_PREFIX_STRIP": "0"}
        if self._notes and (compiler := which("cc")):
            library = os.path.join(self.scratch, "stop.so")
            output_of([compiler, "-shared", "-fPIC", "-o", library, os.path.join(HOOKS, "stop.c")], self.scratch)
            variables["LD_PRELOAD"] = " ".join(filter(None, (given.get("LD_PRELOAD"), library)))
            variables["SHADOW_COVERAGE_FOLDERS"] = "".join(f"{folder}/\n" for folder in self.folders)
            variables["ASAN_OPTIONS"] = f"{given.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
        return variables

    def counts(self) -> Counts:
        written = [re.sub(r"gcda\Z", "gcno", path[len(self.data) :]) for path in files_below(self.data, ".gcda")]
        if not written:
            return {}
        if (gcov := which(os.environ.get("GCOV", "gcov"))) is None:
            raise ShadowError("--coverage needs gcov on PATH, or in $GCOV, to read what the product wrote")
        # gcov wants each file of notes beside its counts. One that has none stands for code that never ran.
        notes = sorted(filter(os.path.isfile, {*written, *self._notes}))
        for path in notes:
            os.makedirs(os.path.dirname(self.data + path), exist_ok=True)
            with suppress(FileExistsError):
                os.symlink(path, self.data + path)
        counts: Counts = {}
        for start in range(0, len(notes), _FILES_AT_ONCE):
            batch = [self.data + path for path in notes[start : start + _FILES_AT_ONCE]]
            for path, lines in read_report(output_of([gcov, "--json-format", "--stdout", *batch], self.scratch)):
                add_counts(counts, path, lines)
        return counts

    def counted_at(self, path: str, counts: Mapping[int, int]) -> Mapping[int, int]:
        """GCC counts only some lines of a long statement. The others did not run if the nearest of those did not."""
        places = {}
        for statement in c_statements(self.text(path)):
            nearest = next((line for line in statement if line in counts), None)
            for line in statement:
                if line in counts:
                    nearest = line
                elif nearest is not None and not counts[nearest]:
                    places[line] = nearest
        code = self.lines_of_code(self.text(path))
        return {line: place for line, place in places.items() if line in code}


def read_report(output: bytes) -> list[tuple[str, list[tuple[int, int]]]]:
    """Each file, with its lines and their counts."""
    try:
        # Not strictly, since gcov leaves most control characters in a file's name as they are.
        units = [json.loads(os.fsdecode(line), strict=False) for line in output.splitlines() if line.startswith(b"{")]
        return [
            (
                os.path.join(unit.get("current_working_directory", ""), file["file"]),
                [(index(each["line_number"]), index(each["count"])) for each in file["lines"]],
            )
            for unit in units
            for file in unit.get("files", ())
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise ShadowError("--coverage cannot read what gcov printed; set $GCOV to that of the GCC in use") from None
