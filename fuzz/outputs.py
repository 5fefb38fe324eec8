"""Targets for what rules and `learn` read inside a program's output, which may be any bytes."""

from functools import cache
from pathlib import Path

from fuzz.contents import compare_under
from shadow_oracle.config.rules import load_rules
from shadow_oracle.learn.clocks import Window
from shadow_oracle.learn.evidence import Evidence, disagreement, reader_for
from shadow_oracle.learn.propose import propose
from shadow_oracle.model.capture import Capture
from shadow_oracle.model.clock import OBSERVATION, Clock
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.text import decode
from shadow_oracle.normalize.engine import normalize
from shadow_oracle.normalize.stand_ins import may_hide_a_token, without_tokens

FOLDER = Path(__file__).parent / "seeds" / "outputs"
_NOW = 1_772_362_805  # the time that the seeds print


def _printed(data: bytes) -> Capture:
    return Capture(0, body=decode(data), measured={OBSERVATION: Clock(_NOW, _NOW + 1, _NOW).as_json()})


@cache
def _rules(kind: str) -> tuple[Rule, ...]:
    return tuple(rule for rule in load_rules(str(FOLDER), ()).own if rule.id.startswith(kind))


def under_rules(kind: str, seed: bytes, data: bytes) -> None:
    raw, rules = _printed(data), _rules(kind)
    compare_under(rules, _printed(seed), raw)
    if without_tokens(raw, stored := normalize(raw, rules), rules):
        assert may_hide_a_token(raw, stored, rules), "a token would have been committed"


def markup(seed: bytes, data: bytes) -> None:
    under_rules("markup", seed, data)
    assert sorted(normalize(_printed(data), _rules("markup")).body) == sorted(decode(data)), "sorting changed the text"


def runs(data: bytes) -> None:
    captures = list(map(_printed, data.split(b"--run--\n")[:3]))
    evidence = Evidence(captures, normalize, reader_for(captures, Window(_NOW, _NOW + 1), ""))
    if not isinstance(learned := propose({"a": evidence})["a"], str):
        assert disagreement(evidence.under(learned)) is None, "the rules do not steady the runs that they came from"
