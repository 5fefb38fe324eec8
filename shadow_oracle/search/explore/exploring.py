"""`shadow explore`: sets the search up under confinement, and says how far its result can be trusted."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from shadow_oracle.gate import golden_binary
from shadow_oracle.gate.record import Progress
from shadow_oracle.gate.remote import why_not_at_url
from shadow_oracle.gate.replay import refuse_one_server
from shadow_oracle.model.cell import Binary, Cell, Product
from shadow_oracle.model.errors import ShadowError, listing
from shadow_oracle.model.invocation import invocation
from shadow_oracle.model.settings import IMPLIED_SERVICE
from shadow_oracle.model.words import plural
from shadow_oracle.sandbox import confinement
from shadow_oracle.sandbox.confinement import Confinement
from shadow_oracle.search.explore import vocabulary
from shadow_oracle.search.explore.cases import Case, Origin, Part, Role, origin_of
from shadow_oracle.search.explore.command_lines import CommandLines
from shadow_oracle.search.explore.corpus import Corpus
from shadow_oracle.search.explore.drafting import Draft, drafts_of
from shadow_oracle.search.explore.examples import examples
from shadow_oracle.search.explore.inventor import Inventor
from shadow_oracle.search.explore.manual import Manual
from shadow_oracle.search.explore.own_names import with_own_names_masked
from shadow_oracle.search.explore.pairs import Pairs
from shadow_oracle.search.explore.reach import reach_between
from shadow_oracle.search.explore.requests import Requests
from shadow_oracle.search.explore.safety import reaches_outside
from shadow_oracle.search.explore.searching import MOST_WORDINGS, Budget, Search, timeout_for
from shadow_oracle.search.explore.survey import Survey, program_name, survey
from shadow_oracle.search.explore.traits import asked, traits

_LEAST_TAKEN = 0.03  # of the inputs, for "no difference" to mean something
_KEEPS_STATE = "A running server keeps what earlier requests did, so a finding may need those too."
_SURVEY_SHARE = 0.25
_SANITIZERS = {"__asan_init", "__tsan_init", "__msan_init"}


class ExploreOptions(NamedTuple):
    budget: Budget
    jobs: int | None = None
    allows_network: bool = False
    progress: Progress | None = None
    warn: Callable[[str], object] | None = None  # is told what the system cannot confine, before anything runs
    wants_examples: bool = False


class Exploration(NamedTuple):
    search: Search
    product: Product  # with the rule for the binaries' own names
    golden: Binary
    candidate: Binary
    confinement: Confinement
    drafts: Sequence[Draft]  # one for each finding, in order
    examples: Sequence[Draft]  # on which both agree
    warnings: tuple[str, ...]
    problem: str | None  # why finding nothing would mean nothing
    seconds: float

    @property
    def evidence(self) -> Mapping[str, int]:
        counts = self.search.counts
        return {
            "inputs": counts["inputs"],
            "inputs that the golden took": counts["taken"],
            "runs a side": counts["runs"],
        }


def explore(
    product: Product, golden: Binary, candidate: Binary, cells: Sequence[Cell], options: ExploreOptions
) -> Exploration:
    """`cells` are those to start from."""
    product = with_own_names_masked(product, golden, candidate)
    candidate = golden_binary.against(candidate, golden, product.settings, cells)
    if not options.allows_network and (refusal := why_not_explored(product, (golden, candidate), cells)):
        raise ShadowError(refusal)
    if (golden.url or candidate.url) and not product.settings.services:
        product = product._replace(settings=product.settings._replace(services={"default": IMPLIED_SERVICE}))
    services = _services(product, cells)
    is_live = why_not_explored(product, (golden, candidate), cells) is not None
    if golden.url or candidate.url:
        cells = [cell for cell in cells if not why_not_at_url(product.settings, cell)]
    notes = (*refuse_one_server(product, cells, golden, candidate), *golden.notes, *candidate.notes)
    notes += (_KEEPS_STATE,) if is_live else ()
    reach = reach_between(product, golden, candidate)
    started = time.monotonic()
    files = [vocabulary.files_of(binary) for binary in (golden, candidate)]
    is_sanitized = any(_SANITIZERS.intersection(side.symbols) for side in files)
    held = confinement.available()._replace(allows_network=options.allows_network, limits_memory=not is_sanitized)
    for warning in held.warnings():
        if options.warn:
            options.warn(warning)
    with confinement.confined(held):
        # Two servers that keep their state stay alike only if they get the same requests in the same order.
        pairs, corpus = Pairs(product, golden, candidate, 1 if is_live else options.jobs), Corpus()
        search = Search(pairs, corpus, options.budget, started, options.progress)
        search.reach = reach
        found = Survey(Manual(), ("", ""), 0, 0)
        commands: list[Origin] = []
        if not services or any(not cell.service for cell in cells):
            pairs.add(blank := Origin(Case(0, ())))
            found = survey(pairs, blank.case, (golden, candidate), search.deadline(_SURVEY_SHARE))
            pairs.timeouts[0], search.counts["runs"], commands = timeout_for(found.seconds), found.runs, [blank]
        left_out = _add_cells(pairs, cells, found.manual, held)
        own = [origin for origin in pairs.origins if origin.cell is not None]
        words = vocabulary.vocabulary(files, found.texts)
        corpus.aims = list(words.aims)
        inventors: list[tuple[Inventor, float]] = []
        if commands:
            origins = [*(each for each in own if not each.is_request), *commands]
            inventors.append((CommandLines(origins, corpus, words, search.random, found.manual), len(origins)))
        for name in services:
            case = Case(len(pairs.origins), (Part(Role.STEP, "GET"),))
            pairs.add(blank := Origin(case, None, {} if name == "default" else {"service": name}, {}, ({},), "http"))
            origins = [*(each for each in own if each.is_request and each.cell and each.cell.service == name), blank]
            inventors.append((Requests(origins, corpus, words, search.random), len(origins)))
        pairs.warm_up(pairs.origins[-1].case)
        reviewed = [each.case for each in own if pairs.entries_of(each.cell)]
        others = _most_varied_first([each.case for each in own if not pairs.entries_of(each.cell)])
        search.run([*reviewed, *others], len(reviewed), inventors)
        seconds = time.monotonic() - started
        agreed = examples(search) if options.wants_examples else []
    drafts = drafts_of(search.findings.in_order(), pairs)
    warnings = (*notes, *held.warnings(), *left_out, *_doubts(search, program_name(golden)))
    return Exploration(search, product, golden, candidate, held, drafts, agreed, warnings, _problem(search), seconds)


def _services(product: Product, cells: Sequence[Cell]) -> list[str]:
    """Those to send requests to: the ones that the cells ask, or with no cells the usual one."""
    known = product.settings.services
    if not cells and known:
        return ["default" if "default" in known else next(iter(known))]
    return list(dict.fromkeys(cell.service for cell in cells if cell.service and cell.driver.name == "http"))


def why_not_explored(product: Product, sides: Sequence[Binary], cells: Sequence[Cell]) -> str | None:
    """Unless the network is allowed."""
    urls = [*(side.url for side in sides), *(product.settings.services[n].url for n in _services(product, cells))]
    return (url := next(filter(None, urls), None)) and (
        f"{url} is a server that is already running, and the search would send it invented requests, PUT and "
        "DELETE among them; if it is yours and holds nothing that you need, pass --allow-network"
    )


def _add_cells(pairs: Pairs, cells: Sequence[Cell], manual: Manual, held: Confinement) -> list[str]:
    """Gives a warning for each kind of cell that the search cannot start from."""
    left_out: dict[str, list[str]] = {}
    product = pairs.product
    for cell in cells:
        origin = origin_of(cell, len(pairs.origins), product.settings.data, manual)
        if origin is None:
            why = "it changes only the arguments, stdin and files of `exec` cells, and the requests of `http` cells"
        elif cell.id in product.rules.unstable:
            why = "they are marked unstable"
        elif not held.holds_writes and reaches_outside(origin.case):
            why = "they name something outside the work directory, which an invented option could change"
        else:
            pairs.add(origin)
            continue
        left_out.setdefault(why, []).append(cell.id)
    return [f"The search left out {listing(ids, 4)}, since {why}." for why, ids in left_out.items()]


def _most_varied_first(cases: Sequence[Case]) -> list[Case]:
    """A short search may not get through a large suite, so each cell that asks for something new comes early."""
    seen: set[str] = set()
    new: list[Case] = []
    rest: list[Case] = []
    for case in sorted(cases, key=lambda case: case.size):
        wanted = asked(traits(case))
        (rest if wanted <= seen else new).append(case)
        seen |= wanted
    return [*new, *rest]


def _problem(search: Search) -> str | None:
    inputs, taken = search.counts["inputs"], search.counts["taken"]
    if search.gave_up or (inputs and search.not_compared.total() == inputs):
        why, count = search.not_compared.most_common(1)[0]
        return f"{count} of {plural(inputs, 'input')} could not be compared, since {why}"
    if search.stalls.avoided > inputs and (culprits := search.stalls.culprits()):
        return f"most inputs were left out, since the program hung or was slow with {culprits}"
    if taken and taken >= _LEAST_TAKEN * inputs:
        return None
    advice = "give the search a cell that works, with `shadow add`, or give `shadow try` a test suite after `--`"
    if search.only_error:
        advice = f"if it needs a variable to start, name it as 'NAME=value program', and otherwise {advice}"
    if search.counts["blocked"] * 2 > inputs:
        advice = "it needs the network or to write elsewhere, so give --allow-network, or rely on cells and `replay`"
    error, count = (search.errors.most_common(1) or [("", 0)])[0]
    how = "so little but its errors was compared"
    if error and count > 1:
        how = f'and answered {"each" if search.only_error else count} with "{error}"'
    return f"the golden took only {taken} of {plural(inputs, 'input')}, {how}; {advice}"


def _doubts(search: Search, name: str) -> Iterator[str]:
    counts = search.counts
    if search.noisy:
        example = ""
        with suppress(ShadowError):
            example = f", as with `{invocation(search.pairs.cell(search.noisy[0]), name).line[:100]}`"
        yield (
            f"The output varied from run to run{example}. What varies was not compared, and a change that shows only "
            "there would be missed; rules from `shadow learn` narrow that."
        )
    yield from search.reach.warnings() if search.reach else ()
    if (lost := search.not_compared.total()) and not search.gave_up:
        yield f"{plural(lost, 'input')} could not be compared, mostly since {search.not_compared.most_common(1)[0][0]}."
    if culprits := search.stalls.culprits():
        yield (
            f"The program hung or was slow with {culprits}. The search left out "
            f"{plural(search.stalls.avoided, 'more input')} of that kind, and may have missed a change there."
        )
    if counts["blocked"]:
        yield f"On {plural(counts['blocked'], 'input')} the golden was kept from the network or from writing elsewhere."
    if counts["forgiven"]:
        yield f"{plural(counts['forgiven'], 'difference')} had a cause that the register forgives in a cell."
    if counts["left over"]:
        yield f"{plural(counts['left over'], 'more input')} differed, and the search ended before it shrank them."
    if counts["wordings left over"]:
        yield f"Other messages changed too. The most common are listed, as time allows and at most {MOST_WORDINGS}."
