"""Each cell as a pytest item.

Every pytest run imports this file, whatever its version. So it only declares options until one is used, and its
annotations, which name classes that older versions lack, are never evaluated.
"""

from __future__ import annotations

import pytest

_OLDEST_PYTEST = 8

# Each is `--shadow-NAME`, or `shadow_NAME` in pytest's ini file.
_OPTIONS = {
    "candidate": ("C", "run the cells as tests, against this binary or recording"),
    "golden": ("G", "a binary or a recording (default: the one in <data>/golden/)"),
    "data": ("DIR", "the data directory (default: $SHADOW_DATA, else ./oracle)"),
    "product-root": ("DIR", "the product's tree (default: .)"),
    "out": ("DIR", "where the report goes (default: .shadow/last)"),
    "cell": ("REGEX", "only this id, or the ids that this regex is found in"),
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("shadow", "shadow-oracle")
    for name, (metavar, text) in _OPTIONS.items():
        group.addoption(f"--shadow-{name}", metavar=metavar, help=text)
        parser.addini(f"shadow_{name.replace('-', '_')}", text)


def pytest_configure(config: pytest.Config) -> None:
    typed = {name: value for name in _OPTIONS if (value := config.getoption(f"--shadow-{name}")) is not None}
    if empty := [name for name, value in typed.items() if not value]:
        raise pytest.UsageError(f"--shadow-{empty[0]} is empty; is a variable unset?")
    if "candidate" not in typed and not config.getini("shadow_candidate"):
        if typed:
            raise pytest.UsageError(f"--shadow-{next(iter(typed))} does nothing without --shadow-candidate")
        return
    if int(pytest.__version__.split(".")[0]) < _OLDEST_PYTEST:
        raise pytest.UsageError(
            f"running cells as tests needs pytest {_OLDEST_PYTEST} or later, and this is {pytest.__version__}; "
            "upgrade it, or run `shadow replay`"
        )
    from shadow_oracle.pytest_cells import Gate

    stored = {name: value for name in _OPTIONS if (value := config.getini(f"shadow_{name.replace('-', '_')}"))}
    config.addinivalue_line("markers", "shadow: a cell of shadow-oracle")
    config.pluginmanager.register(Gate(config, stored, typed), "shadow-gate")
