PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
NPM_INSTALL := npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error

# A sample of every layer that starts no server or framework, so that it ends within a minute.
QUICK := $(addprefix tests/, base checks conversations/test_gate.py formats ledger traces \
	agent/test_kernel.py app/test_snapshots.py cli/test_tool_commands.py \
	guardrails/test_facade.py guardrails/test_rescue.py hosts/hook \
	rbmem/test_reading.py rbmem/test_writing.py \
	sandbox/test_execute.py sandbox/test_granted_runs.py \
	security_sense/test_detection.py strand/test_engine.py strand/test_host.py \
	git/test_random_walk.py tools/test_forging.py tools/test_review.py tools/test_toolbox.py)

.PHONY: run quick test lint bench clean bytecode

run: $(VENV)/.run bytecode
	$(BIN)/rbforge demo

quick: $(VENV)/.dev bytecode
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 $(QUICK)

test: $(VENV)/.dev bytecode adapters/node_modules/.installed
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks

clean:
	rm -rf $(VENV) dist adapters/node_modules

# An editable install has none, and under PYTHONDONTWRITEBYTECODE every start would compile afresh.
bytecode: | $(BIN)/python
	@$(BIN)/python -m compileall -q core rbforge_tui screens widgets

# Without these the JavaScript tests skip, and say so.
adapters/node_modules/.installed: adapters/package.json
	-! command -v npm >/dev/null || { cd adapters && $(NPM_INSTALL) && touch node_modules/.installed; }

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "Python 3.11 or later is needed: try make PYTHON=python3.11")'
	@# Debian's Python comes without ensurepip; a half-made environment must not pass for a whole one.
	$(PYTHON) -m venv $(VENV) || { rm -rf $(VENV); exit 1; }

$(VENV)/.run: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.run
