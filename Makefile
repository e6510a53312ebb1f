PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-long test-arm test-windows test-oldest lint docs

demo: .venv/installed
	$(BIN)/jigo fit examples/stores.py examples/stores.csv --seed 1

test: lint
	$(BIN)/pytest -n 2

test-long: .venv/installed
	$(BIN)/pytest -n 2 -m long

test-arm test-windows test-oldest:
	platforms/$(@:test-%=%).sh

docs: .venv/installed
	$(BIN)/pip install --quiet --editable ".[test,docs]"
	$(BIN)/python website/stage.py
	$(BIN)/zensical build --clean --strict --config-file website/mkdocs.yml

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
