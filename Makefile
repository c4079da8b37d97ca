PYTHON ?= python3
BIN := .venv/bin
NPM := npm --prefix frontend
PAGES := backend/pathal/static/index.html
PAGE_SOURCES := $(shell find frontend -name node_modules -prune -o -type f \
	! -name '*.gen.ts' ! -name openapi.json ! -name '*.tsbuildinfo' -print)
# In the order of their names, which begins with the slow files and so leaves no core idle at the end.
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder
COMPOSITES := benchmarks/out/composites
ONLY_ON_A_GPU = $(shell nvidia-smi >/dev/null 2>&1 && echo finetune)

.PHONY: demo setup test test-all test-firefox lint client pins faults bench

demo: setup  ## Serve a ready project of synthetic biopsies
	$(BIN)/pathal demo $(if $(PORT),--port $(PORT))

setup: .venv/installed $(PAGES)  ## Install into .venv and build the pages

test: setup lint  ## The usual checks, on throwaway PostgreSQL, Redis and Chromium
	scripts/test-programs.sh
	$(PYTEST) --one-database -m "not long"

test-all: setup  ## The long tests too, and each of the service's on both databases
	scripts/test-programs.sh
	$(PYTEST)

# Playwright 1.65 and 1.66 send a command that Firefox, up to 157 at least, does not know.
test-firefox: setup  ## The reader's and reviewer's browser tests, in Firefox
	scripts/test-programs.sh --firefox
	$(BIN)/pip install --quiet --upgrade --target .venv/for-firefox playwright==1.63.0
	PYTHONPATH=.venv/for-firefox $(BIN)/pytest --firefox tests/browser/workstation

faults: setup  ## Kill processes 100 times while 20 readers grade, in each way of running
	scripts/test-programs.sh
	$(BIN)/python -m tests.faults.storm
	$(BIN)/python -m tests.faults.storm --one-machine

bench: setup  ## Every benchmark, beside its peers
	$(if $(PATHAL_TEST_DATA),,$(error Set PATHAL_TEST_DATA to the public data: see docs/results.md))
	scripts/test-programs.sh
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev,bench]'
	for name in tiles next-slide api encode import tissue round scaling finish stain $(ONLY_ON_A_GPU); do \
		$(BIN)/python -m benchmarks $$name || exit; \
	done
	test -f $(COMPOSITES)/manifest.csv || $(BIN)/pathal compose \
		"$$PATHAL_TEST_DATA/prostate-patches/manifest.csv" --out $(COMPOSITES) --count 500
	for name in focus noise labels; do \
		$(BIN)/python -m benchmarks $$name --composites $(COMPOSITES) || exit; \
	done

lint: .venv/installed client
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(NPM) run check

client: .venv/installed frontend/node_modules/.package-lock.json  ## The API's types, for tsc
	$(BIN)/python -m pathal.api.openapi > frontend/openapi.json
	$(NPM) run generate

pins:  ## Record the versions in .venv as the ones to install
	$(BIN)/pip freeze --exclude-editable > constraints.txt

.venv/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("pathal needs Python 3.11 or later." if sys.version_info < (3, 11) else 0)'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[dev]'
	touch $@

frontend/node_modules/.package-lock.json: frontend/package-lock.json
	$(NPM) ci --no-audit --no-fund

$(PAGES): frontend/node_modules/.package-lock.json $(PAGE_SOURCES)
	$(NPM) run build
