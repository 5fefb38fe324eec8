"""What inventing command lines and inventing requests have in common.

New inputs come from two places. *Sweeps* go once through something that deserves a run each, such as the options.
*Moves* change an input of the corpus at random, and are drawn by how well they have done.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple

from shadow_oracle.search.explore import values
from shadow_oracle.search.explore.cases import DATA, Case, Origin
from shadow_oracle.search.explore.corpus import Corpus
from shadow_oracle.search.explore.texts import Editor
from shadow_oracle.search.explore.vocabulary import Vocabulary

Move = Callable[[Case], Case]
_MOST_PARTS = 60


class Invented(NamedTuple):
    case: Case
    made_of: tuple[str, ...] = ()
    parent: Case | None = None


class Inventor:
    kind = ""

    def __init__(self, origins: Sequence[Origin], corpus: Corpus, vocabulary: Vocabulary, random: Random) -> None:
        self.origins = {origin.case.origin: origin for origin in origins}
        self.corpus, self.vocabulary, self.random = corpus, vocabulary, random
        self.editor = Editor(random, self.own_word, vocabulary.numbers)
        self.moves: Mapping[str, tuple[Move, float]] = {}  # each with how often it is drawn at first
        self.made_of: list[str] = []

    def sweeps(self) -> list[Iterator[Invented]]:
        return []

    def around(self, case: Case) -> Iterator[Invented]:
        """A sweep from an input that came close to changed code, with the values that stand there."""
        return iter(())

    def base(self) -> Case:
        """An input to build on. The cells stay among them, since a person chose those."""
        kept = self.corpus.cases(self.kind, lambda trial: trial.case.origin in self.origins)
        cells = self.corpus.choices(
            self.kind, lambda: {each.case: 1 if each.cell else 0.01 for each in self.origins.values()}
        )
        has_cells = len(self.origins) > 1
        return (cells if not kept or (has_cells and self.random.random() < 0.15) else kept).draw(self.random)

    def moved(self) -> Invented:
        case = parent = self.base()
        self.made_of = []
        moves = self.corpus.choices(
            ("moves", self.kind),
            lambda: {name: share * (0.05 + self.corpus.promise(f"~{name}")) for name, (_, share) in self.moves.items()},
        )
        for _ in range(self.random.choice((1, 1, 1, 2, 2, 3))):
            name = moves.draw(self.random)
            changed = self.moves[name][0](case)
            if changed != case and len(changed.parts) <= max(_MOST_PARTS, len(case.parts)):
                case = changed
                self.made_of.append(f"~{name}")
        return Invented(case, tuple(self.made_of), parent)

    def aim(self, is_number: bool = False) -> str | None:
        """Now and then, a value that stands near changed code. The fewer there are, the more each is worth."""
        aims = self.corpus.aims
        if not aims or self.random.random() > (0.3 if len(aims) < 100 else 0.1):
            return None
        aim = self.random.choice((is_number and [each for each in aims if each.isdigit()]) or aims)
        return str(int(aim) + self.random.choice((0, 0, -1, 1))) if aim.isascii() and aim.isdigit() else aim

    def own_word(self) -> str:
        if (aim := self.aim()) is not None:
            return aim
        said, known = self.corpus.said[""], self.vocabulary.words
        if said and (not known or self.random.random() < 0.15):
            return self.random.choice(list(said))
        words = self.corpus.choices("words", lambda: {w: n * self.corpus.due(w) ** 2 for w, n in known.items()})
        return words.draw(self.random) if words else self.random.choice(values.PLAIN_WORDS)

    def edit_data(self, case: Case) -> Case:
        if not (places := case.places(*DATA)):
            return case
        at = self.random.choice(places)
        text = case.parts[at].values[0]
        return case.with_value(
            at, 0, self.editor.changed(text) if self.random.random() < 0.7 else self.editor.like(text)
        )
