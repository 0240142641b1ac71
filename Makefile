PYTHON ?= python3
BIN := .venv/bin
KERNELS := app/wordmeter/kernels.py $(shell grep -rlE --include='*.py' '^@(kernel|inlined|borrowing|summing|intrinsic)' app)

.PHONY: run test compile lint lock

run: .venv/current
	$(BIN)/wordmeter serve --demo

# Tests of faults mostly wait, so three processes fill two cores.
test: compile
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder

compile: .venv/current
	$(BIN)/wordmeter compile

lint: .venv/current
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Versions that are already pinned stay as they are.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--output-file constraints.txt pyproject.toml

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("wordmeter needs Python 3.11 or later. Try: make PYTHON=python3.12" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[all,dev]'
	touch $@

# numba does not notice when a cached kernel calls one in another file that has changed.
.venv/current: .venv/installed $(KERNELS)
	find app -name '*.nb[ic]' -delete
	touch $@
