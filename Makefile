PYTHON ?= python3.15
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: demo test lint bench

demo: .venv/.installed
	$(BIN)/mojiscope demo

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs MOJISCOPE_TEST_DATA and Python 3.11 for the peers: see docs/performance.md.
# ROWS names the groups of benchmarks/run.py to run, instead of the rows that have a target.
bench: .venv/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python benchmarks/run.py $(ROWS)

.venv/.installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	@echo "Installing. PyTorch is large, so the first time takes a few minutes."
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --editable ".[cluster,transformers]" --group dev
	touch $@
