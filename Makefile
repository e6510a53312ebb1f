PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long lint

demo: .venv/installed
	$(BIN)/jigo fit examples/stores.py examples/stores.csv --seed 1

test: lint
	$(BIN)/pytest -n 2

test-long: .venv/installed
	$(BIN)/pytest -n 2 -m long

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
