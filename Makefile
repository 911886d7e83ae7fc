PYTHON ?= python3
BIN := .venv/bin
OPCUA_CLIENT := tests/monitor/outputs/opcua/client

.PHONY: demo test lint bench

demo: .venv/has-product
	$(BIN)/elucut demo

# Without npm, the tests that need an OPC UA client skip.
test: .venv/has-dev $(if $(shell command -v npm),$(OPCUA_CLIENT)/node_modules)
	$(BIN)/pytest -n auto --dist loadfile

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/ruff check --preview --select PLW1514 config drivers elucut models monitor
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports --no-cache

# make bench [TOPICS="accuracy cuts"] [DATA=folder]
# The source is compiled first, as an installed copy would be and as the peers are.
bench: .venv/has-dev .venv/has-bench
	$(BIN)/python -m compileall -q config drivers elucut models monitor
	$(BIN)/python -m benchmarks $(TOPICS) $(if $(DATA),--data $(DATA))

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "elucut needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[$*]'
	@touch $@

$(OPCUA_CLIENT)/node_modules: $(OPCUA_CLIENT)/package-lock.json
	cd $(OPCUA_CLIENT) && npm ci --no-audit --no-fund --loglevel=error
	@touch $@
