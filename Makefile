PYTHON ?= python3
BIN := .venv/bin
PROTOS := $(shell find protos -name '*.proto')
PROTOC = $(BIN)/python -m grpc_tools.protoc -Iprotos --python_out=$(1) --pyi_out=$(1) $(PROTOS)

# A cluster is some twenty Python processes; each would compile our source anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint protos reference bench bench-quick bench-peers bench-publish chaos

demo: .venv/installed
	$(BIN)/python -m cluster.demo

# More workers than cores, since tests of faults mostly wait. A file stays on one worker, so that its cluster
# starts once, and files go in order, so that the long ones in tests/chaos come first.
test: .venv/installed-dev
	$(BIN)/pytest -n 5 --dist loadfile --no-loadscope-reorder $(PYTEST)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	@fresh=$$(mktemp -d) && trap 'rm -r $$fresh' EXIT && $(call PROTOC,$$fresh) && \
	for package in dfs mapred; do diff -r -x __init__.py -x __pycache__ $$fresh/$$package/proto $$package/proto \
	|| { echo "The generated protobuf code is stale: run 'make protos'."; exit 1; }; done

protos: .venv/installed-dev
	$(call PROTOC,.)

reference: .venv/installed-dev
	$(BIN)/python -m tests.manual.reference

chaos: .venv/installed-dev
	$(BIN)/python -m tests.chaos.campaign --seed $(or $(SEED),1) --minutes $(or $(MINUTES),1) $(CHAOS)

bench: .venv/installed-dev
	$(BIN)/python -m tests.bench $(BENCH)

bench-quick: .venv/installed-dev
	$(BIN)/python -m tests.bench --quick $(BENCH)

# The peers have an environment of their own: none is a dependency of Rackwise.
bench-peers:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet pyspark 'dask[complete]' duckdb mrjob polars setuptools

bench-publish: .venv/installed-dev
	$(BIN)/python -m tests.bench.publish

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch .venv/installed $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
