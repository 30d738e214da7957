PYTHON ?= python3
BIN := .venv/bin
SHELL_FILES = $(shell find shell completions -type f) scripts/install-test-programs .ci/run
COVERAGE_VENV := .tools/coverage
COVERAGE_DATA := $(CURDIR)/$(COVERAGE_VENV)/data/coverage
TESTS_WITH_OWN_DAEMON := tests/daemon tests/setup/test_installed.py

# Runs a linter that pip does not install, if it is installed.
if_installed = @PATH="$$PATH:.tools/bin"; \
	if command -v $(1) >/dev/null; then echo $(1); $(1) $(2); else echo "$(1) is not installed: skipped"; $(3) fi

.PHONY: run test test-fast coverage lint test-real bench generate picture

run: .venv/installed
	@$(BIN)/q shell || true

test: lint
	$(BIN)/pytest -q -n auto
	$(BIN)/pytest -q -n auto --daemon $(addprefix --ignore=,$(TESTS_WITH_OWN_DAEMON))

test-fast: .venv/installed-dev
	$(BIN)/pytest -q -n auto --fast

# Tests start q with a minimal environment, so no variable can switch measurement on. Instead, a separate virtual
# environment measures every one of its processes. Tests that limit q's imports, memory or files see coverage's too
# and can fail, so the report is printed whatever their result.
coverage: $(COVERAGE_VENV)/installed
	rm -rf $(COVERAGE_VENV)/data
	-$(COVERAGE_VENV)/bin/pytest -q -n auto $(ONLY)
	$(COVERAGE_VENV)/bin/coverage combine -q --data-file=$(COVERAGE_DATA)
	$(COVERAGE_VENV)/bin/coverage report --data-file=$(COVERAGE_DATA)

lint: .venv/installed-dev
	scripts/install-test-programs
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(call if_installed,shellcheck,$(SHELL_FILES),test "$$CI" != true;)
	$(call if_installed,actionlint,.github/workflows/*.yml)

test-real: .venv/installed-dev
	$(BIN)/pytest -q -m real tests/test_real_model.py

# Measures an installed wheel, as users have it. Peers (llm, aichat, thebleep) are taken from PATH.
# pip is upgraded, as pipx does, because the launcher that an old pip writes imports `re`, which takes 7 ms.
# ONLY=answers selects benchmarks, RUNS=3 sets the repeat count, and BASELINE=/path/to/bin/q adds another installed q.
bench:
	test -d .tools/bench || $(PYTHON) -m venv .tools/bench
	.tools/bench/bin/pip install -q --upgrade pip
	.tools/bench/bin/pip install -q '.[mcp]' pexpect pyte pytest trustme
	.tools/bench/bin/python -m benchmarks $(ONLY)

generate: .venv/installed-dev
	$(BIN)/python scripts/generate.py

picture: .venv/installed-dev
	$(BIN)/python -m scripts.picture docs/key.svg

# The target is pip, not python: where Debian's python3-venv is missing, venv fails only after it has created python.
$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("q needs Python 3.11 or later. Name one: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/installed

$(COVERAGE_VENV)/installed: pyproject.toml tests/support/enable_coverage.py
	$(PYTHON) -m venv --clear $(COVERAGE_VENV)
	$(COVERAGE_VENV)/bin/pip install -q --disable-pip-version-check -e '.[dev]'
	$(COVERAGE_VENV)/bin/python -P tests/support/enable_coverage.py $(COVERAGE_DATA)
	@touch $@
