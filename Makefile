PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-cluster bench

demo: .venv/.has-base
	$(BIN)/howdah wordcount examples/sample.txt --tokenizer words --lower --top 10

test: .venv/.has-test
	$(BIN)/pytest

lint: .venv/.has-test .venv/.has-lint .venv/.has-spark
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-cluster: .venv/.has-test .venv/.has-spark
	$(BIN)/python tools/cluster run $(BIN)/pytest -m cluster

bench: .venv/.has-bench
	$(BIN)/python -m bench $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.has-base: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
