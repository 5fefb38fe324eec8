"""Learning from a candidate as well as from the golden.

A candidate's own rules are needed where its noise has a new form or a new place, or that change could never be
accepted. But one that also acts on the golden's output would hide what the golden holds steady, or loosen the golden's
own mask. It is left out, and if the candidate's runs then disagree, that noise is a finding.
"""

import os
from collections.abc import Iterator, Sequence

from shadow_oracle.config.nodes import shown_path
from shadow_oracle.learn.evidence import Evidence, Learned, disagreement, in_order
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.cell import Binary, Product
from shadow_oracle.model.errors import ShadowError
from shadow_oracle.store.opening import open_recording
from shadow_oracle.store.recording import Recording, recordings_in


def goldens(product: Product) -> Iterator[Recording]:
    for path in map(shown_path, recordings_in(os.path.join(product.settings.data, "golden"))):
        try:
            recording = open_recording(path)
        except ShadowError:
            continue  # `replay` says what is wrong with it
        if not recording.lacks_inputs:
            yield recording


def was_recorded(binary: Binary, recordings: Sequence[Recording]) -> bool:
    return any(recording.meta.get("binary_sha256") == binary.sha256 for recording in recordings)


def golden_first(binaries: Sequence[Binary], recordings: Sequence[Recording]) -> list[Binary]:
    """The golden is the one that was recorded, else the one called `golden`, else the first."""
    return sorted(binaries, key=lambda binary: (not was_recorded(binary, recordings), binary.name != "golden"))


def admitted(
    of_golden: Sequence[Learned], golden: Sequence[Capture], proposed: Sequence[Learned], candidate: Evidence
) -> tuple[list[Learned], str | None]:
    """The golden's rules with those of the candidate's that are safe, and a difference that they leave in its runs."""
    opening = [one for one in of_golden if one.rule.action in ("read", "decode")]
    reference = candidate._replace(captures=golden)
    rules = {one.rule.id: one for one in of_golden}
    for one in proposed:
        if one.rule.id in rules or any(_does_the_same(one, other) for other in of_golden):
            continue
        if not any(one.rule.id in capture.applied for capture in reference.under([*opening, one])):
            rules[one.rule.id] = one
    return in_order(rules.values()), disagreement(candidate.under(rules.values()))


def _does_the_same(one: Learned, other: Learned) -> bool:
    return one.rule.selector == other.rule.selector and one.rule.argument == other.rule.argument
