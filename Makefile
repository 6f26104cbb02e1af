PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt

.PHONY: demo test test-quick test-all lint services chaos bench sources constraints

demo: .venv/.core
	$(BIN)/f1stream demo

test: lint
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/pytest -m "not slow and not exhaustive"

test-all: lint
	$(BIN)/pytest -m ""

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/sqlfluff lint dbt/models dbt/tests examples

services: .venv/.dev
	$(BIN)/python -m tests.services

chaos: .venv/.dev
	$(BIN)/python -m tests.chaos $(ARGS)

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

sources: .venv/.core
	$(BIN)/python -c "from loaders.build.sources import *; print(sources_yaml(Catalogue.load()), end='')" > dbt/models/bronze.yml

constraints: $(BIN)/uv
	$(BIN)/uv pip compile --quiet --universal --upgrade --python-version 3.14 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml -o constraints.txt

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt uv

.venv/.core: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) -e ".[all]" --group dev
	touch $@
