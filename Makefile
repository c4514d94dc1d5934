PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
MKDOCS := NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs
CHECK_INSTALL := PYTHON=$(PYTHON) UV=$(abspath $(BIN))/uv scripts/check_install.sh

.PHONY: demo test test-slow test-engines test-lowest test-wheel test-install test-random lint bench
.PHONY: docs docs-serve reference pictures

demo: $(VENV)/.credo
	$(BIN)/credo demo demo

test: $(VENV)/.test $(VENV)/.mozanalysis
	$(BIN)/pytest -q -rs -n auto --dist loadfile -m "not slow and not engines"

test-slow: $(VENV)/.test $(VENV)/.mozanalysis
	$(BIN)/pytest -q -rs -n auto --dist loadfile -m slow

test-engines: $(VENV)/.engines
	$(BIN)/pytest -q -rs -m engines

test-lowest: $(VENV)/.uv
	$(BIN)/uv venv -q --clear --python $(PYTHON) $(VENV)/lowest
	$(BIN)/uv pip install -q --python $(VENV)/lowest --resolution lowest-direct -e ".[test]"
	$(VENV)/lowest/bin/pytest -q -rs -n auto --dist loadfile -m "not slow and not engines"

test-wheel: $(VENV)/.uv
	$(CHECK_INSTALL) wheel

test-install: $(VENV)/.uv
	$(CHECK_INSTALL) wheel git

# For example: make test-random ARGS="--calls 200 --verb plan"
test-random: $(VENV)/.test
	$(BIN)/python -m tests.random_calls $(ARGS)

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.peers $(VENV)/.mozanalysis $(VENV)/.lifelines
	$(BIN)/python -W ignore -m benchmarks

docs: $(VENV)/.docs
	$(MKDOCS) build
	@echo "Open site/index.html to read the manual."

docs-serve: $(VENV)/.docs
	$(MKDOCS) serve

reference: $(VENV)/.docs
	$(BIN)/python -m scripts.make_reference

pictures: $(VENV)/.test
	$(BIN)/python -m scripts.make_pictures

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.credo: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e .
	touch $@

# Only its statistics are compared, so its warehouse clients are left out.
$(VENV)/.mozanalysis: | $(BIN)/python
	$(BIN)/pip install -q --no-deps mozanalysis
	touch $@

# It would hold pandas back, so what it needs is in the peers extra instead.
$(VENV)/.lifelines: | $(BIN)/python
	$(BIN)/pip install -q --no-deps lifelines
	touch $@

$(VENV)/.uv: | $(BIN)/python
	$(BIN)/pip install -q uv
	touch $@

# Installs the extra of the same name.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
