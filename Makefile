PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# A file stays in one process, since its tests may share a server.
PYTEST := env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest --dist loadfile --no-loadscope-reorder
# One process more than there are cores, since the slow tests spend much of their time waiting.
SLOW_PROCESSES = $(shell $(BIN)/python -c "import os; print(min(os.cpu_count() + 1, 4))")
MODELS = "$$($(BIN)/python -m tests.support.models)"
LLAMA_SERVER ?= .venv/llama/bin/llama-server
FIGMA_PLUGIN := irp_site/integrations/figma_plugin
NODE_TOOLS := .venv/node
TSC := $(NODE_TOOLS)/node_modules/.bin/tsc
CHECK_JS := $(TSC) --noEmit --allowJs --checkJs --strict --target es2020

.PHONY: run test test-all test-postgres test-models test-llama refit lint lint-figma score bench screenshots

run: .venv/.run
	$(BIN)/irp-web serve $(ARGS)

test: .venv/.test
	$(PYTEST) -n auto --maxprocesses 4 -m 'not slow' $(ARGS)

test-all: .venv/.lint
	$(PYTEST) -n $(SLOW_PROCESSES) $(ARGS)

test-postgres: .venv/.test
	$(BIN)/python -m tests.support.postgres $(PYTEST) -n $(SLOW_PROCESSES) -m database $(ARGS)

# Without this, the tests of the check by meaning skip.
test-models: .venv/.test
	IRP_MODELS_DIR=$(MODELS) $(BIN)/irp-web install_models

# llama.cpp takes about 1 GB, so the other targets leave this test out.
test-llama: .venv/.test $(LLAMA_SERVER)
	LLAMA_SERVER=$(LLAMA_SERVER) $(BIN)/pytest tests/ml/test_llama_cpp.py $(ARGS)

.venv/llama/bin/llama-server:
	micromamba create -q -y -p $(CURDIR)/.venv/llama -c conda-forge 'llama.cpp=*=cpu*'

refit: test-models
	$(INSTALL) -e '.[train]'
	$(BIN)/python -m conflicts.engine.training.refit --models $(MODELS) $(ARGS)
	$(BIN)/python -m conflicts.sweeps.training.refit --models $(MODELS)
	$(BIN)/python -m conflicts.proposals.training.refit --models $(MODELS)

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The plugin has no build step: TypeScript only reads its JSDoc. Figma's sandbox has no DOM, and
# the panel has no `figma`, so each half is checked against its own globals.
lint-figma: $(TSC)
	$(CHECK_JS) --lib es2020 --typeRoots $(NODE_TOOLS)/node_modules/@figma --types plugin-typings \
		$(FIGMA_PLUGIN)/messages.d.ts $(FIGMA_PLUGIN)/code.js
	$(CHECK_JS) --lib es2022,dom,dom.iterable $(FIGMA_PLUGIN)/messages.d.ts $(FIGMA_PLUGIN)/ui.js

$(TSC):
	npm install --silent --no-save --no-audit --no-fund --ignore-scripts --prefix $(NODE_TOOLS) \
		typescript@5.9.3 @figma/plugin-typings@1.143.0

score: test-models
	$(BIN)/python -m benchmarks.score $(ARGS)

bench: .venv/.test
	$(INSTALL) -e '.[bench]'
	$(BIN)/python -m benchmarks.side_by_side $(ARGS)

screenshots: test-models
	$(BIN)/python -m tests.screenshots

$(BIN)/python:
	$(PYTHON) -m venv .venv

# The model runtime has no wheel for some systems, and markers cannot name them all (musl, an old
# macOS). So it is a second step, which may fail and compiles nothing.
.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@$(INSTALL) --only-binary :all: -e '.[meaning]' || echo \
		"The model runtime could not be installed, so the site runs without the check by meaning." \
		"See docs/models.md for the systems that have it. To try again, delete $@."
	touch $@

.venv/.test: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test]'
	touch $@

.venv/.lint: .venv/.test
	$(INSTALL) -e '.[lint]'
	touch $@
