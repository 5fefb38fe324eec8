"""Builds a command line with its stdin and files, and changes one at random."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from shadow_oracle.search.explore import texts, values
from shadow_oracle.search.explore.cases import ARGUMENTS, BUNDLED, DATA, Case, Origin, Part, Role
from shadow_oracle.search.explore.corpus import Choices, Corpus
from shadow_oracle.search.explore.inventor import Inventor
from shadow_oracle.search.explore.manual import Manual, Operand, Option
from shadow_oracle.search.explore.traits import ABOUT_ITSELF
from shadow_oracle.search.explore.vocabulary import Vocabulary

Path = tuple[str, ...]  # of subcommands

_MOST_OWN_SAMPLES = 30


class CommandMoves(Inventor):
    kind = "command"

    def __init__(
        self, origins: Sequence[Origin], corpus: Corpus, vocabulary: Vocabulary, random: Random, manual: Manual
    ) -> None:
        """The last origin is the empty one."""
        super().__init__(origins, corpus, vocabulary, random)
        self.manual, self.blank = manual, origins[-1].case
        self.paths = list(_paths(manual))
        own = dict.fromkeys(p.values[0] for each in origins for p in each.case.parts if p.role in DATA and p.values[0])
        own_samples = random.sample(list(own), min(len(own), _MOST_OWN_SAMPLES))
        self.samples = {**values.SAMPLES, **{f"in{n}.txt": text for n, text in enumerate(own_samples)}}
        self._shares = {name: 3.0 if n < 9 else 1.0 for n, name in enumerate(self.samples)}
        self._starts_made: Counter[Path] = Counter()
        documented = {name for path in self.paths for name in manual.below(path).by_name}
        self._unlisted = [Option((name,)) for name in vocabulary.options if name not in documented]
        self.moves = {
            "add an option": (self._add_option, 8),
            "change an option": (self._change_option, 3),
            "leave out an argument": (self._leave_out, 1.5),
            "edit the data": (self.edit_data, 7),
            "use other data": (self._other_data, 4),
            "use an output": (self._use_output, 1),
            "use a file": (self._use_file, 1),
            "edit an argument": (self._edit_word, 3),
            "use a word": (self._use_word, 2),
            "add an argument": (self._add_word, 5 if self._takes_values() else 1),
            "repeat an argument": (self._repeat, 1),
            "join two arguments": (self._join_words, 1),
            "borrow": (self._borrow, 1.5),
            "start anew": (lambda _: self._start(self.random.choice(self.paths), self._sample_name()), 1),
        }

    def _takes_values(self) -> bool:
        """As operands, and not only files."""
        manuals = [self.manual.below(path) for path in self.paths]
        kinds = (values.kind_of(operand.name) for each in manuals for operand in each.operands)
        return any(each.joiners for each in manuals) or any(kind not in (values.FILE, values.FOLDER) for kind in kinds)

    def _taken(self, path: Path) -> Choices[Case]:
        return self.corpus.cases(
            path,
            lambda trial: (
                trial.is_taken
                and trial.case.subcommands == path
                and trial.case.origin in self.origins
                and self.origins[trial.case.origin].takes_arguments
            ),
        )

    def _plainest(self, path: Path) -> Case:
        """An input that the golden took, with as few arguments as any."""
        taken = self._taken(path)
        if not taken:
            return self._start(path, self._sample_name())
        drawn = (taken.draw(self.random) for _ in range(6))
        return min(
            drawn, key=lambda case: sum(8 + len("".join(case.parts[at].values)) for at in case.places(*ARGUMENTS))
        )

    def _sample_weight(self, name: str) -> float:
        return self._shares[name] * self.corpus.promise(f"~{name}") ** 2

    def _sample_name(self) -> str:
        weighed = self.corpus.choices("samples", lambda: {name: self._sample_weight(name) for name in self.samples})
        name = weighed.draw(self.random)
        self.made_of.append(f"~{name}")
        return name

    def _start(self, path: Path, sample: str) -> Case:
        case = Case(self.blank.origin, tuple(Part(Role.SUBCOMMAND, name) for name in path))
        operands = [each for each in self.manual.below(path).operands if not each.is_optional]
        operands += self._file_in_place_of_stdin(path, operands)
        for operand in operands:
            case, value = self._value(case, operand.choices, sample, operand.about, operand.name)
            case = with_argument(case, Part(Role.WORD, values=(value,)))
        if not case.places(Role.FILE):
            case = Case(case.origin, (*case.parts, Part(Role.STDIN, values=(self.samples[sample],))))
        return case

    def _file_in_place_of_stdin(self, path: Path, required: Sequence[Operand]) -> list[Operand]:
        """A usage's [FILE] is not always optional. Until stdin is seen to do, every second start names a file."""
        files = [each for each in self.manual.below(path).operands if values.kind_of(each.name) == values.FILE]
        if not files or any(each in required for each in files):
            return []
        if any(case.places(Role.STDIN) and not case.places(Role.FILE) for case in self._taken(path).items):
            return []
        self._starts_made[path] += 1
        return files[: self._starts_made[path] % 2]

    def _value(
        self, case: Case, choices: Sequence[str], sample: str | None, about: str, *names: str
    ) -> tuple[Case, str]:
        """For an option or an operand with these names. The case gains the file, if the value is one."""
        random, kind = self.random, values.kind_of(*names) or values.kind_described(about)
        if re.search(r"\w>?=<?\w", names[0]) and random.random() < 0.8:
            return case, self._pair("=")
        if choices and random.random() < (0.3 if kind else 0.75):
            return case, random.choice(choices)
        if kind in (values.FILE, values.FOLDER):
            if re.search(r"(?i)out|dest", " ".join(names)) and random.random() < 0.8:
                return case, "out"
            sample = sample or self._sample_name()
            path = f"d/{sample}" if kind == values.FOLDER else sample
            return _with_file(case, path, self.samples[sample]), path.partition("/")[0]
        if kind is values.SEPARATORS and (data := case.places(*DATA)) and random.random() < 0.6:
            return case, texts.separator(case.parts[data[0]].values[0])
        if (aim := self.aim(kind is values.SMALL_NUMBERS)) is not None:
            return case, aim
        if isinstance(kind, tuple) and kind and random.random() < 0.8:
            is_edge = kind is values.SMALL_NUMBERS and random.random() < 0.2
            return case, self.editor.number() if is_edge else kind[int(len(kind) * random.random() ** 2)]
        roll = random.random()
        if roll < 0.2 and (
            words := re.findall(r"\w+", "".join(case.parts[at].values[0][:500] for at in case.places(*DATA)))
        ):
            return case, random.choice(words)
        return case, self.own_word() if roll < 0.35 else self.editor.number() if roll < 0.45 else values.anything(
            random
        )

    def _pair(self, joiner: str) -> str:
        random = self.random
        name = random.choice(values.NAMES) if random.random() < 0.8 else self.editor.word()
        return name + joiner + random.choice((self.editor.word, self.editor.number, self.editor.json_value))()

    def _with_option(self, case: Case, option: Option, *given: str) -> Case:
        random, chosen = self.random, list(given)
        name = random.choice(option.names) if random.random() < 0.1 else option.names[0]
        if not chosen and (accepted := self.corpus.accepted.get(option.name)) and random.random() < 0.35:
            chosen = list(random.choice(list(accepted)))
        if chosen or not option.is_value_optional or random.random() < 0.6:
            choices = (*option.choices, *self.corpus.said.get(option.name, ()))
            for takes in option.takes[len(chosen) :]:
                case, value = self._value(case, choices, None, option.about, takes, option.name)
                chosen.append(value)
        if option.is_value_optional and chosen:
            name = option.name
        is_joined = name.startswith("--") and len(chosen) == 1 and (option.is_joined or chosen[0].startswith("-"))
        glue = "=" if is_joined else "" if option.is_value_optional and len(name) == 2 else " "
        part = Part(Role.OPTION, name, tuple(chosen), glue, option.name)
        # Options go before the operands, where every parser takes them, and after the subcommand that they belong to.
        below = case.places(Role.SUBCOMMAND)
        is_global = bool(below) and option.name not in self.manual.below(case.subcommands).by_name
        first = 0 if is_global or not below else below[-1] + 1
        at = first
        while at < len(case.parts) and case.parts[at].role is Role.OPTION and case.parts[at].name != "--":
            at += 1
        at = first if random.random() < 0.3 else at
        return case.spliced(at, at, part)

    def _takes_arguments(self, case: Case) -> bool:
        return self.origins[case.origin].takes_arguments

    def _options(self, path: Path) -> dict[Option, float]:
        weights = dict.fromkeys(self._unlisted, min(0.3, 3 / max(1, len(self._unlisted))))
        for depth in range(len(path) + 1):
            weights.update(dict.fromkeys(self.manual.below(path[:depth]).options, 1.0 if depth == len(path) else 0.5))
        is_unchanged = self.vocabulary.changed.isdisjoint
        return {
            option: share * self.corpus.due(option.name) * (1 if is_unchanged(identifiers(option)) else 3)
            for option, share in weights.items()
            if not is_remote(option) and option.name not in ABOUT_ITSELF
        }

    def _add_option(self, case: Case) -> Case:
        options = self.corpus.choices(("options", case.subcommands), lambda: self._options(case.subcommands))
        if not self._takes_arguments(case):
            return case
        if not options or self.random.random() < 0.02:
            name = "-" + self.random.choice("abcdefghijklmnopqrstuvwxyz")
            option = self.manual.below(case.subcommands).by_name.get(name, Option((name,)))
            return case if is_remote(option) else self._with_option(case, option)
        option = options.draw(self.random)
        if option in self._unlisted and self.random.random() < 0.3:
            option = option._replace(takes=("VALUE",))
        return self._with_option(case, option)

    def _change_option(self, case: Case) -> Case:
        if not (places := [at for at in case.places(Role.OPTION) if case.parts[at].values]):
            return case
        at = self.random.choice(places)
        part = case.parts[at]
        option = self.manual.below(case.subcommands).by_name.get(part.name) or self.manual.by_name.get(part.name)
        if option is not None and is_remote(option):
            return case
        if option is None or self.random.random() < 0.4:
            which = self.random.randrange(len(part.values))
            return case.with_value(at, which, self.editor.changed_word(part.values[which]))
        return self._with_option(case.spliced(at, at + 1), option)

    def _repeat(self, case: Case) -> Case:
        """As it is or with another value, since programs differ in which of the two wins."""
        if not (places := case.places(Role.OPTION, Role.WORD)):
            return case
        part = case.parts[at := self.random.choice(places)]
        if part.values and self.random.random() < 0.6:
            part = part.holding(*part.values[:-1], self.editor.changed_word(part.values[-1]))
        return case.spliced(at + 1, at + 1, part)

    def _leave_out(self, case: Case) -> Case:
        if not (places := case.places(Role.OPTION, Role.OPTION, Role.WORD)):
            return case
        at = self.random.choice(places)
        return case.spliced(at, at + 1)

    def _other_data(self, case: Case, may_change: bool = True) -> Case:
        text = self.samples[self._sample_name()]
        if may_change and self.random.random() < 0.5:
            text = self.editor.like(text)
        if places := case.places(*DATA):
            return case.with_value(self.random.choice(places), 0, text)
        is_free = "stdin" not in self.origins[case.origin].block
        return Case(case.origin, (*case.parts, Part(Role.STDIN, values=(text,)))) if is_free else case

    def _use_output(self, case: Case) -> Case:
        """What a program writes is often the only sample of what it reads, as with a decoder."""
        printed = [each.trial.printed for each in self.corpus.kept if each.trial.printed]
        if not printed or not (places := case.places(*DATA)):
            return case
        return case.with_value(places[0], 0, self.random.choice(printed))

    def _use_file(self, case: Case) -> Case:
        """Gives the data as a file, or gives a second one."""
        if not self._takes_arguments(case):
            return case
        name, roll = self._sample_name(), self.random.random()
        text = self.samples[name]
        if roll < 0.1:
            return with_argument(case, Part(Role.WORD, values=(self.random.choice(("-", "nothere.txt", ".")),)))
        if roll < 0.7 and (stdin := case.places(Role.STDIN)):
            text, case = case.parts[stdin[0]].values[0], case.spliced(stdin[0], stdin[0] + 1)
        name = self.random.choice(("2" + name, "a b.txt", "é.txt")) if case.places(Role.FILE) or roll > 0.95 else name
        return with_argument(_with_file(case, name, text), Part(Role.WORD, values=(name,)))

    def _words(self, case: Case) -> list[int]:
        """The operands that name no file."""
        files = {case.parts[at].name.partition("/")[0] for at in case.places(Role.FILE)}
        return [at for at in case.places(Role.WORD) if case.parts[at].values[0] not in files]

    def _edit_word(self, case: Case) -> Case:
        if not (places := self._words(case)):
            return case
        at = self.random.choice(places)
        return case.with_value(at, 0, self.editor.changed_word(case.parts[at].values[0]))

    def _use_word(self, case: Case, word: str = "") -> Case:
        """One of the program's own words as an operand, called in the way that its manual shows."""
        random, word = self.random, word or self.own_word()
        if (forms := self.vocabulary.calls.get(word)) and random.random() < 0.8:
            word += f"({self._argument()}{''.join(f'{sign} {self._argument()}' for sign in random.choice(forms))})"
        if places := self._words(case):
            return case.with_value(places[0] if random.random() < 0.7 else random.choice(places), 0, word)
        if not self._takes_arguments(case):
            return case
        at = min(case.places(Role.WORD, *DATA), default=len(case.parts))
        return case.spliced(at, at, Part(Role.WORD, values=(word,)))

    def _argument(self) -> str:
        roll = self.random.random()
        if roll < 0.35:
            return self.random.choice(("0", "1", "-1", "2", '"a"', '"b"', '""', "null"))
        return self.editor.json_value() if roll < 0.6 else self._known_word()

    def _known_word(self) -> str:
        other = self.base()
        short = [word for at in self._words(other) if len(word := other.parts[at].values[0]) < 30]
        return self.random.choice(short if short and self.random.random() < 0.5 else values.EXPRESSIONS)

    def _add_word(self, case: Case) -> Case:
        if not self._takes_arguments(case):
            return case
        manual = self.manual.below(case.subcommands)
        if manual.joiners and self.random.random() < 0.6:
            for joiner in self.random.choices(sorted(manual.joiners), k=self.random.choice((1, 3, 6))):
                case = with_argument(case, Part(Role.WORD, values=(self._pair(joiner),)))
            return case
        operands = manual.operands or [Operand("")]
        operand = operands[min(len(case.places(Role.WORD)), len(operands) - 1)]
        if values.kind_of(operand.name) == values.REMOTE:
            return case
        case, value = self._value(case, operand.choices, None, operand.about, operand.name)
        return with_argument(case, Part(Role.WORD, values=(value,)))

    def _join_words(self, case: Case) -> Case:
        if not (places := self._words(case)):
            return case
        at = self.random.choice(places)
        own, other = case.parts[at].values[0], self._argument()
        sign = self.random.choice(("|", "|", ",", " + ", " - ", " * ", "%", " == ", " < ", ";", " "))
        return case.with_value(at, 0, self.random.choice((own + sign + other, other + sign + own, f"[{own}]")))

    def _borrow(self, case: Case) -> Case:
        """An option or the data of another input."""
        other = self.base()
        if not (places := other.places(Role.OPTION, *DATA)):
            return case
        part = other.parts[self.random.choice(places)]
        if part.role in DATA:
            return case.with_value(own[0], 0, part.values[0]) if (own := case.places(*DATA)) else case
        if other.subcommands != case.subcommands or not self._takes_arguments(case):
            return case
        at = max(case.places(Role.SUBCOMMAND), default=-1) + 1
        return case.spliced(at, at, part._replace(glue=" ") if part.glue == BUNDLED else part)


def _paths(manual: Manual, path: Path = ()) -> Iterator[Path]:
    yield path
    for name, below in manual.subcommands.items():
        yield from _paths(below, (*path, name))


def identifiers(option: Option) -> list[str]:
    """What a program's source would call it."""
    return [name.lstrip("-").replace("-", "_") for name in option.names if len(name) > 2]


def is_remote(option: Option) -> bool:
    return bool(option.takes) and values.REMOTE in map(values.kind_of, (*option.takes, option.name))


def with_argument(case: Case, part: Part) -> Case:
    at = max(case.places(*ARGUMENTS), default=-1) + 1
    return case.spliced(at, at, part)


def _with_file(case: Case, path: str, text: str) -> Case:
    is_there = any(case.parts[at].name == path for at in case.places(Role.FILE))
    return case if is_there else Case(case.origin, (*case.parts, Part(Role.FILE, path, (text,))))
