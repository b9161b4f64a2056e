# Each target first sets up what it needs in .venv. Choose another Python with `make PYTHON=python3.12 ...`.
PYTHON ?= $(shell python3.11 -c '' 2>/dev/null && echo python3.11 || echo python3)
BIN := .venv/bin

.PHONY: demo app test test-oldest lint bench

demo: .venv/has-shadowcat
	$(BIN)/shadowcat demo

# ARGS="--port 8000" fixes the port.
app: .venv/has-app
	$(BIN)/shadowcat app shadowcat-workbench --example discrete $(ARGS)

test: .venv/has-dev-tools
	$(BIN)/pytest -q -n auto $(ARGS)

# A short test on the lowest version of each dependency that pyproject.toml allows.
test-oldest: .venv/has-dev-tools
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python .venv/oldest
	$(BIN)/uv pip install --quiet --python .venv/oldest --resolution lowest-direct --editable . \
		'pytest>=8' 'hypothesis>=6.100'
	.venv/oldest/bin/python -m pytest -q tests/test_smoke.py

lint: .venv/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/has-dev-tools
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("shadowcat needs Python 3.11 or later")'
	$(PYTHON) -m venv .venv

.venv/has-shadowcat: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	touch $@

.venv/has-app: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[app]'
	touch $@ .venv/has-shadowcat

.venv/has-dev-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ .venv/has-shadowcat
