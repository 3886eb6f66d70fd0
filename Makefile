PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench

demo: .venv/with-engine
	$(BIN)/grader demo

test: .venv/with-dev
	$(BIN)/pytest -n auto --dist loadfile
	$(BIN)/grader audit

lint: .venv/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/with-engine: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
