PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready
HOSTS := .hosts/.ready
NODE := $(CURDIR)/.hosts/node

.PHONY: demo test test-newest test-hosts lint wheel-check docs bench

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt -e '.[dev]'
	touch $@

$(HOSTS): Makefile scripts/node.sh
	sh scripts/node.sh '$(NODE)'
	PATH='$(NODE)/bin':"$$PATH" npm install --prefix .hosts --no-package-lock --no-audit --no-fund \
		@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @earendil-works/pi-coding-agent@1.10.0 \
		@github/copilot@1.0.102 opencode-ai@1.19.5 @google/gemini-cli@0.72.0
	PATH='$(NODE)/bin':"$$PATH" npm install --prefix .hosts/second --no-package-lock --no-audit \
		--no-fund @opencode/cli@2.2.5
	touch $@

demo: $(READY)
	$(BIN)/sca demo

test: $(READY)
	$(BIN)/pytest -q -n auto --dist worksteal

# The same tests on the newest Python that can be found or installed.
test-newest:
	python="$$(sh scripts/newest-python.sh .newest)" && version="$$("$$python" -V)" && \
		echo "$$version" && $(MAKE) test PYTHON="'$$python'" VENV=".newest/venv-$${version#* }"

test-hosts: $(READY) $(HOSTS)
	$(BIN)/pytest -q -n auto --dist worksteal -m real_hosts tests/real_hosts

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m scripts.reference --check

wheel-check: $(READY)
	sh scripts/wheel-check.sh

docs: $(READY)
	$(BIN)/python -m scripts.reference
	$(BIN)/python -m scripts.inbox_picture

# TRANSCRIPTS=DIR measures the readers on your own history instead of the tests' recordings.
bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(if $(TRANSCRIPTS),--transcripts '$(TRANSCRIPTS)')
