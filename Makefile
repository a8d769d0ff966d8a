PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: install demo test test-services lint bench

install: .venv/installed

# pyradiomics, the test oracle, builds only against a NumPy that is already there.
# The tests open hcc.duckdb with the oldest stock client, which lives in a folder of its own.
.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --upgrade pip setuptools wheel
	$(PIP) --editable '.[dask,dev,postgres]'
	$(PIP) --no-build-isolation pyradiomics==3.0.1
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/duckdb1 duckdb==1.0.0
	touch $@

demo: install
	$(BIN)/hccdata demo demo-workspace

test: install
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The crash test is left out: it compares two workspaces, and each test is given one database.
test-services: install
	$(BIN)/python -m tests.services.start $(BIN)/pytest tests/services tests/store tests/steps/test_forgetting.py \
		--ignore tests/store/test_crashes.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks
