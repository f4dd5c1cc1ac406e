PYTHON ?= python3
BIN := .venv/bin
NPM := npm install --silent --no-audit --no-fund --prefix

.PHONY: demo test lint tools bench

demo: .venv/.installed
	$(BIN)/drifter demo

test: .venv/.installed .tools/git
	$(BIN)/pytest -q -n auto

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/mypy --strict --platform win32
	$(BIN)/lint-imports

bench: .venv/.installed tools
	$(BIN)/python benchmarks/all.py

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev$(EXTRAS)]'
	touch $@

# Other people's servers, clients and suites, for tests/real. All but the first two need npm, and the last micromamba.
tools: .tools/git .tools/sqlite .tools/npm .tools/playwright .tools/conformance-legacy .tools/conformance-modern .tools/node22

.tools/git:
	$(PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet mcp-server-git==2026.10.19 || (rm -rf $@; false)

.tools/sqlite:
	$(PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet mcp-server-sqlite==2025.4.25 'mcp<2' || (rm -rf $@; false)

# Three releases, of which the second stopped returning the page.
.tools/playwright:
	$(NPM) $@ pw68@npm:@playwright/mcp@0.0.68 pw70@npm:@playwright/mcp@0.0.70 pw71@npm:@playwright/mcp@0.0.71 \
		|| (rm -rf $@; false)

.tools/npm:
	$(NPM) $@ @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 \
		@modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-memory@2026.8.31 \
		@modelcontextprotocol/server-everything@2026.8.31 @playwright/mcp@0.0.88 \
		|| (rm -rf $@; false)

.tools/conformance-legacy:
	$(NPM) $@ @modelcontextprotocol/conformance@0.1.16 || (rm -rf $@; false)

.tools/conformance-modern:
	$(NPM) $@ @modelcontextprotocol/conformance@0.2.0-alpha.12 || (rm -rf $@; false)

.tools/node22:
	micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge nodejs=22
