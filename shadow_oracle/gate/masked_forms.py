"""Says what changed where each side's value was masked by a rule of its own, so that the report shows neither."""

from itertools import product as pairs_of

from shadow_oracle.model.cell import Product
from shadow_oracle.model.rule import Rule
from shadow_oracle.model.verdict import Report, Verdict


def with_changed_forms(report: Report, product: Product) -> Report:
    rules = {rule.id: rule for rule in product.rules.own if rule.selector.match}
    swapped: dict[tuple[str, str], None] = {}
    for cell in (cell for cell in report.cells if cell.verdict is Verdict.FAIL):
        lone = [each for each in cell.differences if each.class_ == "norm.rules" and each.forgiven_by is None]
        old, new = [each.golden for each in lone], [each.candidate for each in lone]
        swapped |= {(a, b): None for a, b in pairs_of(old, new) if a in rules and b in rules}
    said = [
        f'A masked value changed its form, from {_form(rules[a])} to {_form(rules[b])}. The rule "{a}" masks the '
        f'first, and "{b}" the second.'
        for a, b in swapped
        if rules[a].selector._replace(match=None) == rules[b].selector._replace(match=None)
        and rules[a].argument == rules[b].argument
    ]
    return report._replace(warnings=(*report.warnings, *said))


def _form(rule: Rule) -> str:
    """Of an id, `learn` keeps only the length, in brackets."""
    has_sample = rule.sample and not rule.sample.startswith("(")
    return f'one like "{rule.sample}"' if has_sample else f"a match of {rule.selector.match}"
