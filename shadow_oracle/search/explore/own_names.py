"""Two builds in files called `old` and `new` would differ in every message in which a program names itself."""

import os
import re

from shadow_oracle.model.cell import Binary, Product
from shadow_oracle.model.exactjson import Json
from shadow_oracle.model.rule import OWN_NAME_RULE, Rule, Selector


def _file_name(binary: Binary) -> str:
    script = [word for word in binary.command[1:] if os.path.isabs(word)][:1]
    return os.path.basename(binary.argv0 or (script or binary.command)[0])


def own_name_rule(golden: Binary, candidate: Binary) -> dict[str, Json] | None:
    """As it is written in a rules file. It masks a name only where a program would put its own."""
    names = {_file_name(golden), _file_name(candidate)}
    if len(names) == 1:
        return None
    name = "|".join(map(re.escape, sorted(names, key=lambda each: (-len(each), each))))
    places = (
        r"[Uu]sage: +|or: +",
        rf"^ +(?=(?:{name}) +[\[<-])",  # a further line of the usage
        rf"^(?=(?:{name})(?:: | \(| v?\d+\.\d| version))",  # before an error, or the version
        rf"(?<![\w-])(?=(?:{name}) -)",  # as in "Try 'sort --help'"
    )
    after = f"(?:{'|'.join(places)})"
    return {"id": OWN_NAME_RULE, "match": rf"(?m){after}(?P<value>{name})(?![\w.-])", "mask": "<BIN>", "optional": True}


def with_own_names_masked(product: Product, golden: Binary, candidate: Binary) -> Product:
    written = own_name_rule(golden, candidate)
    if written is None or any(rule.id == OWN_NAME_RULE for rule in product.rules.own):
        return product
    rule = Rule(OWN_NAME_RULE, Selector(match=written["match"]), "mask", written["mask"], optional=True, shipped=True)
    return product._replace(rules=product.rules._replace(own=(rule, *product.rules.own)))
