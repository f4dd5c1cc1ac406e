PYTHON ?= python3
BIN := .venv/bin
NPM := npm install --silent --no-audit --no-fund --prefix

.PHONY: demo test test-versions lint tools bench

demo: .venv/.installed
	$(BIN)/drifter demo

test: .venv/.installed .tools/git
	$(BIN)/pytest -q -n auto

CORE := $(addprefix tests/,agents config evaluate mutate privacy replay sandbox upgrade)
test-versions: .tools/oldest .tools/newest
	.tools/oldest/bin/python -m pytest -q -n auto $(CORE)
	.tools/newest/bin/python -m pytest -q -n auto $(CORE)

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

# Other people's servers, clients and suites, for tests/real. Some need Node.js 26.
tools: .tools/git .tools/sqlite .tools/npm .tools/playwright .tools/conformance-legacy .tools/conformance-modern \
	.tools/frameworks .tools/langchain .tools/typescript

# $(call environment,PACKAGES) makes the target a Python environment that holds them.
environment = $(PYTHON) -m venv $@ && $@/bin/python -m pip install --quiet $(1) || (rm -rf $@; false)

# Later releases of GitPython need a newer git than Debian 12 has.
.tools/git:
	$(call environment,mcp-server-git==2026.10.19 gitpython==3.2.1)

.tools/sqlite:
	$(call environment,mcp-server-sqlite==2025.4.25 'mcp<2')

FRAMEWORKS := openai-agents==0.33.1 'pydantic-ai-slim[anthropic,mcp]==2.86.0' claude-agent-sdk==0.2.207
.tools/frameworks:
	$(call environment,$(FRAMEWORKS))

# These hold version 1 of the MCP SDK, and Drifter is installed beside them.
.tools/langchain:
	$(call environment,langchain==1.7.2 langchain-anthropic==1.9.4 langchain-mcp-adapters==0.3.2 pytest --editable .)

# $(call on_python,VERSION,CONSTRAINTS) makes the target an environment that can run the tests on that Python.
on_python = micromamba create --quiet --yes --prefix $(abspath $@) --channel conda-forge python=$(1) pip \
	&& $@/bin/python -m pip install --quiet --constraint $(2) --editable . hypothesis pytest pytest-xdist || (rm -rf $@; false)

# The lowest version of Python, and of each dependency, that pyproject.toml allows.
.tools/oldest:
	$(call on_python,3.13,constraints-lowest.txt)

.tools/newest:
	$(call on_python,3.15,constraints.txt)

.tools/typescript:
	$(NPM) $@ ai@7.1.30 @ai-sdk/anthropic@4.0.135 @ai-sdk/mcp@2.0.126 zod@4.7.4 || (rm -rf $@; false)

# Three releases, of which the second stopped returning the page.
.tools/playwright:
	$(NPM) $@ pw68@npm:@playwright/mcp@0.0.68 pw70@npm:@playwright/mcp@0.0.70 pw71@npm:@playwright/mcp@0.0.71 \
		|| (rm -rf $@; false)

.tools/npm:
	$(NPM) $@ @anthropic-ai/claude-code@2.1.361 @openai/codex@0.183.0 @google/gemini-cli@0.74.1 \
		@modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-memory@2026.8.31 \
		@modelcontextprotocol/server-everything@2026.8.31 @playwright/mcp@0.0.88 \
		|| (rm -rf $@; false)

.tools/conformance-legacy:
	$(NPM) $@ @modelcontextprotocol/conformance@0.1.16 || (rm -rf $@; false)

.tools/conformance-modern:
	$(NPM) $@ @modelcontextprotocol/conformance@0.2.0-alpha.12 || (rm -rf $@; false)
