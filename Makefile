PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
READY := $(VENV)/.ready
OLDEST := .cache/python-3.11
NEWEST := .cache/python-3.15
PYTEST := -m pytest $(if $(RETRY),--reruns 1 -rfER)

.PHONY: try test lint test-newest test-install test-browser test-hosts test-windows bench docs lock pythons

try: $(READY) ## A cut-off session, carried on in a scratch repository; REPO=path shows an existing project's briefing
	@$(BIN)/python scripts/try.py $(if $(REPO),"$(REPO)")

test: $(READY) ## Everything that needs only Python and git; COVERAGE=1 also reports coverage, with a floor
	$(BIN)/python $(PYTEST) -q -n auto $(if $(COVERAGE),--cov)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-newest: $(NEWEST) ## Needs micromamba; the same tests on the newest Python
	$(MAKE) test VENV=.venv-newest PYTHON=$(NEWEST)/bin/python

test-install: $(READY) ## Install with uv, pipx and pip, and upgrade from each earlier release
	$(BIN)/python $(PYTEST) -q -m install

test-browser: $(READY) ## Needs chromium on PATH
	$(BIN)/python $(PYTEST) -q -m browser

test-hosts: $(READY) ## Needs npm; installs the pinned hosts into .cache/
	$(BIN)/python $(PYTEST) -v -m hosts tests/real_hosts

test-windows: $(READY) ## Needs wine and micromamba; installs Python for Windows and PowerShell into .cache/
	$(BIN)/python scripts/wine.py $(PYTEST) -q -p tests.windows.lacking -p no:cacheprovider
	$(BIN)/python $(PYTEST) -q -m windows tests/windows

bench: $(READY) ## ONLY=name runs one benchmark; DATA=folder holds the public data sets
	$(BIN)/python -m benchmarks $(if $(DATA),--data "$(DATA)") $(ONLY)

docs: $(READY) ## Regenerate the command reference
	$(BIN)/python scripts/command_reference.py > docs/commands.md

lock: $(READY)
	$(BIN)/uv pip compile -q --universal --generate-hashes --no-header --no-annotate \
		--python-version 3.11 --group dev pyproject.toml -o requirements.lock

pythons: $(OLDEST) $(NEWEST) ## Needs micromamba; the Pythons on which test-hosts installs the wheel

$(OLDEST) $(NEWEST):
	micromamba create -qy --root-prefix .cache/mamba --override-channels -c conda-forge \
		--prefix $(abspath $@) $(subst -,=,$(notdir $@))

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --disable-pip-version-check "$$(grep -o '^uv==[0-9.]*' requirements.lock)"
	$(BIN)/uv pip install -q --python $(VENV) --compile-bytecode -r requirements.lock
	$(BIN)/uv pip install -q --python $(VENV) --no-deps -e .
	@touch $@
