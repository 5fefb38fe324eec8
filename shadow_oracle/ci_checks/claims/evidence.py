"""A check for each kind of evidence. It raises `Unmet` to say why the evidence does not hold."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from typing import NamedTuple

from shadow_oracle.ci_checks.claims import measurements
from shadow_oracle.ci_checks.claims.tree import Tree, Unmet
from shadow_oracle.config.schema import Fields
from shadow_oracle.model.errors import suggest


class Facts(NamedTuple):
    """What the evidence of one claim is held to."""

    tree: Tree
    doc: str
    values: Mapping[str, str | None]  # of each declared measurement; None if it failed
    unmeasured: list[str]  # a check adds what it took on trust

    def value(self, name: str) -> str:
        if name not in self.values:
            raise Unmet(f'status_fields has no measurement "{name}"{suggest(name, self.values)}')
        if (value := self.values[name]) is None:
            raise Unmet(f'the measurement "{name}" failed')
        return value

    def count(self, evidence: Fields) -> int:
        """Every glob must match, so that a folder which was renamed cannot drop out of a ceiling unseen."""
        measured = measurements.count(evidence, self.tree)
        if measured.unmeasured:
            raise Unmet(f"{measured.unmeasured[0]}, so it measures nothing")
        return int(measured.text)


def _subject(count: Fields) -> str:
    return str(count.get("name") or f"/{count['pattern']}/ in {', '.join(count['glob'])}")


def verbatim(evidence: Fields, facts: Facts) -> None:
    text, doc = (unicodedata.normalize("NFC", each) for each in (evidence.get("text", ""), facts.tree.text(facts.doc)))
    # "12 scripts" is no part of "112 scripts", nor "1.2" of "1.25".
    before = r"(?<!\d)(?<!\d[.,])" if text[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if text[-1:].isdigit() else ""
    if not re.search(before + re.escape(text) + after, doc):
        raise Unmet(f'{facts.doc} does not say "{text}"; change the document and the claim together')


def _file_exists(evidence: Fields, facts: Facts) -> None:
    if not facts.tree.exists(evidence["path"]):
        raise Unmet(f"{evidence['path']} does not exist")


def _bounded_count(evidence: Fields, facts: Facts) -> None:
    count = facts.count(evidence)
    counted = f"{_subject(evidence)} counts {count}"
    if count != evidence.get("expect", count):
        raise Unmet(f"{counted}, not the claimed {evidence['expect']}")
    if count < evidence.get("min", count):
        raise Unmet(f"{counted}, below the floor of {evidence['min']}")
    if count > evidence.get("max", count):
        raise Unmet(f"{counted}, above the ceiling of {evidence['max']}")


def _no_new(evidence: Fields, facts: Facts) -> None:
    measured, recorded = measurements.count(evidence, facts.tree), evidence.get("recorded", 0)
    facts.unmeasured.extend(f"{evidence.where()}: {part}" for part in measured.unmeasured)
    if int(measured.text) > recorded:
        raise Unmet(f"{_subject(evidence)} counts {measured.text}, above the recorded {recorded}")


def _count_same(evidence: Fields, facts: Facts) -> None:
    counts = [(leg, facts.count(leg)) for leg in evidence["legs"]]
    if len({count for _, count in counts}) > 1:
        raise Unmet("the counts disagree: " + "; ".join(f"{_subject(leg)} counts {count}" for leg, count in counts))
    if not counts[0][1]:
        raise Unmet("every leg counts 0, so they agree on nothing; for a count of none, use count-eq")


def _yaml_field(evidence: Fields, facts: Facts) -> None:
    name, field = evidence["path"], evidence["field"]
    maps = facts.tree.maps_in_list(name, evidence.get("list"))
    items = [item for item in maps if "id" in item and item["id"].value == evidence["id"]]
    if len(items) != 1:
        raise Unmet(f'{name} has {len(items)} items with the id "{evidence["id"]}", and needs exactly one')
    if field not in items[0]:
        raise Unmet(f'"{evidence["id"]}" in {name} has no field "{field}"')
    found, claimed = measurements.canonical(items[0][field]), measurements.canonical(evidence["equals"])
    if found != claimed:
        raise Unmet(f'the {field} of "{evidence["id"]}" in {name} is {found}, not the claimed {claimed}')


def _status_field(evidence: Fields, facts: Facts) -> None:
    facts.value(evidence["name"])


def _fields_equal(evidence: Fields, facts: Facts) -> None:
    values = {name: facts.value(name) for name in evidence["names"]}
    if len(set(values.values())) > 1:
        raise Unmet("the measurements disagree: " + "; ".join(f"{name} is {value}" for name, value in values.items()))


def _ratchet(evidence: Fields, facts: Facts) -> None:
    value = evidence["value"]
    names_a_measurement = "name" in evidence and "pattern" not in evidence
    if "pattern" in evidence:
        _require_current(evidence, facts.count(evidence))
    elif names_a_measurement and (facts.values or evidence["direction"] == "track"):
        measured = facts.value(evidence["name"])
        if not re.fullmatch("[0-9]{1,18}", measured):
            raise Unmet(f'{evidence["name"]} is "{measured[:60]}", and a ratchet needs a whole number')
        _require_current(evidence, int(measured))
        _refuse_spent_waivers(evidence)
    else:
        ratchet = f'the ratchet "{evidence["name"]}"' if "name" in evidence else "a ratchet"
        facts.unmeasured.append(
            f"{evidence.where()}: the value {value} of {ratchet} is taken as stated; "
            'give it "pattern" and "glob", or the name of a measurement in status_fields'
        )
    if evidence["direction"] != "track":
        _hold_to_baseline(evidence)


def _require_current(ratchet: Fields, count: int) -> None:
    if count != ratchet["value"]:
        stated = f"the ratchet's value is {ratchet['value']}"
        raise Unmet(f"{_subject(ratchet)} counts {count}, and {stated}; bring it up to date")


def _gain(ratchet: Fields, value: int) -> int:
    """How much better than the baseline a value is."""
    return int(value - ratchet["baseline"] if ratchet["direction"] == "up" else ratchet["baseline"] - value)


def _refuse_spent_waivers(ratchet: Fields) -> None:
    for waiver in ratchet.get("waivers", ()):
        if _gain(ratchet, waiver["to"]) >= 0:
            raise Unmet(f"the waiver to {waiver['to']} is no worse than the baseline {ratchet['baseline']}; remove it")


def _hold_to_baseline(ratchet: Fields) -> None:
    value, baseline = ratchet["value"], ratchet["baseline"]
    if _gain(ratchet, value) > 0:
        raise Unmet(f"the value {value} is better than the baseline {baseline}; set the baseline to {value} to keep it")
    if value != baseline and all(waiver["to"] != value for waiver in ratchet.get("waivers", ())):
        raise Unmet(
            f"the value may only go {ratchet['direction']} from {baseline}, and it is {value}; "
            f"undo that, or add a waiver with `to: {value}` and a reason"
        )


CHECKS: dict[str, Callable[[Fields, Facts], None]] = {
    "verbatim": verbatim,
    "file-exists": _file_exists,
    **dict.fromkeys(("count-eq", "count-min", "count-max"), _bounded_count),
    "no-new": _no_new,
    "count-same": _count_same,
    "yaml-field": _yaml_field,
    "status-field": _status_field,
    "fields-equal": _fields_equal,
    "ratchet": _ratchet,
}
