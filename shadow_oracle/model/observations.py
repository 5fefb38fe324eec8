"""All that the tool observes of a cell, declared in one table.

Each observation is a class of difference. Its row says how much a difference in it weighs, what reports call it, and
which of its keys are structure that a driver put around the product's own content. Rules, `learn`, `mutate`, the differ
and the reports all read the row, and none of them keeps a list of its own.

Drivers fill in the first observations. Any other is made by an observer: a module with a function `watch(context)`,
which is called before the driver runs, and gives a function that is called afterwards for the value. So a new
observation is one such module and one row here.

An observation that is added must not outdate what users have recorded. Each capture carries the `VERSION` of this table
under which it was made, and two captures are compared only on the rows that both were made with.
"""

from typing import NamedTuple

CRITICAL = 10
VERSION = 2
# In a frame, a file's entry or a response, these keys describe the item. The product's text is in the others.
STRUCTURE_KEYS = frozenset({"status", "mode", "type", "change", "dir", "opcode", "code", "fin"})
# A rule for times in general leaves these alone, as it does all structure. But they can be noise, and be learned.
FILE_TIMES = frozenset({"modified", "accessed"})


class Observation(NamedTuple):
    name: str  # the class, as registers and rules spell it
    weight: int = CRITICAL
    structure: frozenset[str] = frozenset()  # keys that rules and `learn` leave alone
    item: str = ""  # what one of its parts is called
    has_named_items: bool = False  # its top-level keys are names, such as those of headers or files
    has_facts: bool = False  # each item is a map that holds only the facts that are out of the ordinary
    ruled_by_default: bool = True  # whether a rule with no `in` reaches it
    ruled_with: str = ""  # a class whose rules reach it too, since it has the same names in it
    is_captured: bool = True  # false for a class that only comparing two sides can give
    is_forgivable: bool = True
    observer: str = ""  # the module that makes it, if no driver does
    since: int = 1  # the `VERSION` that added it
    is_optional: bool = False  # its absence means that it could not be observed, so it is compared only if both have it
    is_compared: bool = True  # false if it is only measured: kept beside the recording's cells, and never judged


# In the order in which reports list them.
_TABLE = (
    Observation("broken", is_captured=False, is_forgivable=False),
    Observation("missing.golden", is_captured=False),
    Observation("missing.candidate", is_captured=False),
    Observation("extra.candidate", is_captured=False, is_forgivable=False),
    Observation("status", ruled_by_default=False),
    Observation("headers", 1, item="header", has_named_items=True),
    Observation("body", 3),
    Observation("ws", structure=STRUCTURE_KEYS, item="frame"),
    Observation("reference", is_captured=False),
    Observation("effects.stderr", 3),
    Observation("effects.files", structure=STRUCTURE_KEYS, item="file", has_named_items=True),
    Observation("effects.egress", structure=STRUCTURE_KEYS, ruled_by_default=False),
    Observation("effects.readback", structure=STRUCTURE_KEYS),
    Observation("effects.script"),
    # A service's probe is a class of its own, and critical, unless it has one of these three names.
    Observation("effects.audit", 3),
    Observation("effects.logs", 3),
    Observation("effects.metrics", 1),
    Observation(
        "files.metadata",
        3,
        FILE_TIMES | {"owner"},
        "file",
        has_named_items=True,
        has_facts=True,
        ruled_with="effects.files",
        observer="shadow_oracle.observe.file_metadata",
        since=2,
    ),
    Observation(
        "directories",
        structure=STRUCTURE_KEYS,
        item="path",
        has_named_items=True,
        observer="shadow_oracle.observe.directories",
        since=2,
    ),
    Observation("processes", 3, item="process", observer="shadow_oracle.observe.processes", since=2),
    Observation(
        "service.exit", ruled_by_default=False, observer="shadow_oracle.observe.service_exit", since=2, is_optional=True
    ),
    Observation("cost", 3, item="measure", has_named_items=True, ruled_by_default=False, is_captured=False),
    Observation("clock", is_captured=False, observer="shadow_oracle.observe.clock", is_compared=False),
    Observation("norm.rules", 1, item="rule", has_named_items=True, is_captured=False),
)
OBSERVATIONS = {observation.name: observation for observation in _TABLE}
BODY_WEIGHT = OBSERVATIONS["body"].weight
# Keys of `effects` that are a class without a probe to declare them.
BUILT_IN_EFFECTS = frozenset({"stderr", "files", "egress", "readback"})

_A_PROBE = Observation("effects.NAME")
_RANKS = {name: rank for rank, name in enumerate(OBSERVATIONS)}


def declared(name: str) -> Observation:
    """The row of a class. A probe's class has no row of its own, and gets the usual one."""
    return OBSERVATIONS.get(name, _A_PROBE)


def weight(name: str, body_weight: int = BODY_WEIGHT) -> int:
    return body_weight if name == "body" else declared(name).weight


def is_class(name: str) -> bool:
    return name in OBSERVATIONS or (name.startswith("effects.") and name != "effects.")


def listing_order(name: str) -> tuple[int, str]:
    return _RANKS.get(name, _RANKS["effects.script"]), name
