PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
export PATH := $(BIN):$(PATH)

.PHONY: demo test lint package-check examples bench docs fuzz

$(VENV)/.runtime: pyproject.toml
	$(PYTHON) -m venv "$(VENV)"
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -e .
	touch "$@"

$(VENV)/.dev: $(VENV)/.runtime requirements-dev.txt
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	touch "$@"

demo: $(VENV)/.runtime
	shadow try base64 'python3 -m base64' --seconds 5 --out .shadow/demo; test $$? = 2
	sh tests/fixture-product/demo.sh

test: $(VENV)/.dev
	"$(BIN)/python" -m pytest -q -n auto

lint: $(VENV)/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

package-check: $(VENV)/.dev
	bash .ci/package-check

examples: $(VENV)/.dev
	@set -e; for example in examples/*/run.sh; do echo "== $$example"; bash "$$example"; done

bench: $(VENV)/.dev
	"$(BIN)/python" benchmarks/run.py $(ONLY)

docs: $(VENV)/.dev
	"$(BIN)/python" docs/generate.py

fuzz: $(VENV)/.dev
	"$(BIN)/python" -m pip install --quiet --disable-pip-version-check atheris
	"$(BIN)/python" fuzz/run.py $(ONLY)
