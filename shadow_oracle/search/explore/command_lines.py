"""Invents command lines. The sweeps are here: each goes once through something that deserves a run apiece."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations, islice, repeat, zip_longest

from shadow_oracle.search.explore import texts, values
from shadow_oracle.search.explore.cases import ARGUMENTS, DATA, Case, Part, Role, arguments
from shadow_oracle.search.explore.command_moves import CommandMoves, Path, identifiers, is_remote, with_argument
from shadow_oracle.search.explore.inventor import Invented
from shadow_oracle.search.explore.manual import Option
from shadow_oracle.search.explore.traits import ABOUT_ITSELF

_MOST_SWEPT_WORDS = 400
_MOST_AROUND = 30
_MOST_TURNS = 20
_MOST_FRAMED = 400
_MOST_PAIRS, _PAIR_VALUES = 500, ("3", "0", "1")
_MOST_SAMPLED_LINES, _SAMPLES_A_LINE = 150, 8


class CommandLines(CommandMoves):
    def sweeps(self) -> list[Iterator[Invented]]:
        names_only_files = bool(self.manual.operands) and not self._takes_values()
        sweeps = [self._starts(), self._examples(), self._each_option(), self._each_sample(), self._each_edge()]
        sweeps += [self._each_pair(), self._each_framing()]
        return sweeps if names_only_files else [*sweeps, self._each_word()]

    def around(self, case: Case) -> Iterator[Invented]:
        if case.origin not in self.origins or not self._takes_arguments(case):
            return
        aimed = [
            (option, aim)
            for option in self._options(case.subcommands)
            for aim in (self.corpus.aims if option.takes else ())
            if aim.isdigit() or values.kind_of(*option.takes, option.name) is not values.SMALL_NUMBERS
        ]
        for option, aim in self.random.sample(aimed, min(len(aimed), _MOST_AROUND)):
            others = Case(case.origin, tuple(part for part in case.parts if part.known_as != option.name))
            yield Invented(self._with_option(others, option, aim), parent=case)

    def _starts(self) -> Iterator[Invented]:
        yield Invented(self.blank)
        for mistake in (Part(Role.OPTION, "--nosuchoption"), Part(Role.WORD, values=("nothere.txt",))):
            yield Invented(with_argument(self.blank, mistake))
        for name in values.SAMPLES:
            yield from (Invented(self._start(path, name), (f"~{name}",)) for path in self.paths)

    def _examples(self) -> Iterator[Invented]:
        """Those with a word that only one build has come first."""
        examples = list(dict.fromkeys(each for path in self.paths for each in self.manual.below(path).examples))
        self.random.shuffle(examples)
        examples.sort(key=lambda each: self.vocabulary.changed.isdisjoint(re.findall(r"\w+", " ".join(each.words))))
        for example in examples:
            stdin = Part(Role.STDIN, values=(example.stdin or self.samples[self._sample_name()],))
            yield Invented(Case(self.blank.origin, (*arguments(example.words, self.manual), stdin)))

    def _each_option(self) -> Iterator[Invented]:
        """With each of the values that suit it, and with other data each time."""
        by_path = ([(path, option) for option in self.manual.below(path).options] for path in self.paths)
        options = [each for row in zip_longest(*by_path) for each in row if each and not is_remote(each[1])]
        options.sort(key=lambda each: self.vocabulary.changed.isdisjoint(identifiers(each[1])))
        for turn in range(_MOST_TURNS):
            for path, option in options:
                if option.name in ABOUT_ITSELF:
                    alone = (*(Part(Role.SUBCOMMAND, name) for name in path), Part(Role.OPTION, option.name))
                    yield from [Invented(Case(self.blank.origin, alone))] if turn == 0 else ()
                    continue
                kind = values.kind_of(*option.takes[:1], option.name) if option.takes else ()
                usual = option.choices or (kind if isinstance(kind, tuple) else ())
                base = self._working_with(path, option)
                if turn < 3 or turn < len(option.choices) or (base is not None and turn < max(8, len(usual))):
                    self.made_of = []
                    # An option that has not worked yet may need another one, or may clash with it.
                    base = base or (self._start(path, self._sample_name()) if turn == 1 else self._plainest(path))
                    base = self._other_data(base, may_change=turn > 2)
                    base = self._use_output(base) if turn == 2 else base
                    value = () if kind is values.SEPARATORS and turn < 3 else usual[turn : turn + 1]
                    yield Invented(self._with_option(base, option, *value), tuple(self.made_of))

    def _waiting_for_options(self) -> Iterator[Invented]:
        """The empty input was run already, so this only holds a sweep back until it is known which options work."""
        return repeat(Invented(self.blank), 2 * sum(len(self.manual.below(path).options) for path in self.paths))

    def _each_framing(self) -> Iterator[Invented]:
        """Each command line that works, on its data with other ends and line breaks. The plainest come first."""
        yield from self._waiting_for_options()
        taken = (case for path in self.paths for case in self._taken(path).items if case.places(*DATA))
        lines = {_names(case): case for case in sorted(taken, key=lambda case: -case.size)}
        framed = (
            case.with_value(at, 0, text)
            for _, case in sorted(lines.items(), key=lambda line: len(line[0]))
            for at in case.places(*DATA)[:1]
            for text in texts.framings(case.parts[at].values[0])
        )
        yield from map(Invented, islice(framed, _MOST_FRAMED))

    def _each_pair(self) -> Iterator[Invented]:
        """Many bugs need two options at once. Each pair that works apart is tried, with a few small values."""
        yield from self._waiting_for_options()
        pairs = [
            (path, first, second)
            for path in self.paths
            for first, second in combinations([each for each in self._options(path) if each not in self._unlisted], 2)
        ]
        self.random.shuffle(pairs)
        made = 0
        for value in _PAIR_VALUES:
            for path, *both in pairs:
                if made == _MOST_PAIRS:
                    return
                base = self._working_with(path, both[0])
                if base is None or (value != _PAIR_VALUES[0] and not any(option.takes for option in both)):
                    continue
                made, self.made_of = made + 1, []
                case = self._other_data(base, may_change=False)
                for option in both:
                    is_numeric = option.takes and values.kind_of(option.takes[0], option.name) is values.SMALL_NUMBERS
                    case = self._with_option(case, option, *([value] if is_numeric else []))
                yield Invented(case, tuple(self.made_of))

    def _working_with(self, path: Path, option: Option) -> Case | None:
        """An input in which the golden took the option, without it."""
        taken, name = self._taken(path).items, option.name
        holding = [case for case in taken if name in _options_of(case)]
        if not holding:
            return None
        case = min(holding, key=lambda each: len(each.places(*ARGUMENTS)))
        return Case(case.origin, tuple(part for part in case.parts if part.known_as != option.name))

    def _each_sample(self) -> Iterator[Invented]:
        """Each command line that works, with the fewest options first, on each sample as it is."""
        done: set[tuple[str, ...]] = set()
        for _ in range(_MOST_SAMPLED_LINES):
            taken = (case for path in self.paths for case in self._taken(path).items if case.places(*DATA))
            fresh = [case for case in taken if _names(case) not in done]
            if not fresh:
                yield Invented(self.blank)  # it was run already, so this only waits for the other sweeps
                continue
            done.add(_names(case := min(fresh, key=lambda each: len(_names(each)))))
            for name in sorted(self.samples, key=lambda name: -self._sample_weight(name))[:_SAMPLES_A_LINE]:
                yield Invented(case.with_value(case.places(*DATA)[0], 0, self.samples[name]), (f"~{name}",))

    def _each_edge(self) -> Iterator[Invented]:
        """Each edge value by itself, so that none hides behind another."""
        words = (*values.EDGE_WORDS, *values.LONG_WORDS)
        for value in (*values.EDGE_NUMBERS, *words, *values.JSON_CONTAINERS, *values.JSON_ODDITIES):
            base = self._plainest(self.random.choice(self.paths))
            for at in base.places(*DATA)[:1]:
                text = base.parts[at].values[0]
                if texts.is_json(text):
                    written = json.dumps(value, ensure_ascii=False) if value in words else value
                    yield Invented(base.with_value(at, 0, written + "\n"))
                elif value[:1] not in ("[", "{"):
                    yield Invented(base.with_value(at, 0, text.removesuffix("\n") + f"\n{value}\n"))

    def _each_word(self) -> Iterator[Invented]:
        """For a program whose argument is a language of its own. It ends early if that seems not to be so."""
        ranked = sorted(self.vocabulary.words, key=lambda word: -self.vocabulary.words[word])
        for count, word in enumerate(ranked[:_MOST_SWEPT_WORDS]):
            if count > 30 and self.corpus.promise("~each word") < 0.12:
                return
            self.made_of = ["~each word"]
            base = self._plainest(self.random.choice(self.paths))
            yield Invented(self._use_word(base, word), tuple(self.made_of), base)


@lru_cache(maxsize=4096)
def _options_of(case: Case) -> frozenset[str]:
    return frozenset(part.known_as for part in case.parts)


@lru_cache(maxsize=4096)
def _names(case: Case) -> tuple[str, ...]:
    return tuple(sorted({part.known_as or part.name for part in case.parts if part.role in ARGUMENTS}))
