"""A cell's `keep` names whole rules and whole packs, never the first letters of one."""

import pytest

from shadow_oracle import ShadowError
from shadow_oracle.config.product import load_product

RULES = {"packs": ["timestamps"], "rules": [{"id": name, "match": "x", "mask": "<X>"} for name in ("pid", "pid-file")]}


def left_off(project, keep):
    project.write("oracle/rules.yaml", RULES)
    project.cells({"id": "plain", "exec": {}}, {"id": "keeps", "exec": {}, "keep": keep})
    product = load_product(str(project.data), str(project.path))
    plain, keeps = ({rule.id for rule in product.rules.of(cell)} for cell in product.cells)
    return plain - keeps


@pytest.mark.parametrize("name", ["pid", "pid-file", "timestamps/iso"])
def test_keeping_a_rule_leaves_only_that_rule_off(project, name):
    assert left_off(project, [name]) == {name}


def test_keeping_a_pack_leaves_all_its_rules_off(project):
    off = left_off(project, ["timestamps"])
    assert {"timestamps/iso", "timestamps/epoch"} <= off and not {"pid", "pid-file"} & off


@pytest.mark.parametrize("name", ["pi", "time", "timestamps/is"])
def test_the_first_letters_of_a_name_are_refused(project, name):
    with pytest.raises(ShadowError, match=f'keep names "{name}", which is no rule or pack'):
        left_off(project, [name])
