PYTHON ?= python3
EXTRAS ?= test
BIN := .venv/bin
INSTALLED := .venv/installed-$(EXTRAS)
is_new_enough = $(1) -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>/dev/null
export AWS_EC2_METADATA_DISABLED := true

.PHONY: compare install test test-slow sweep coverage lint docs benchmarks

compare: $(INSTALLED)
	@$(BIN)/strands-patterns compare

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(call is_new_enough,$(BIN)/python) && test -x $(BIN)/pip || $(call is_new_enough,$(PYTHON)) || \
		{ echo "This needs Python 3.11 or later, and $(PYTHON) is not. Install one, then run: make PYTHON=python3.12" >&2; exit 1; }
	@$(call is_new_enough,$(BIN)/python) && test -x $(BIN)/pip || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt -e ".[$(EXTRAS)]"
	@touch $@

test: $(INSTALLED)
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The targets below need EXTRAS=dev.

test-slow: $(INSTALLED)
	$(BIN)/pytest -q -m slow --timeout 3000 -n 2 --dist loadgroup --durations 15

sweep: $(INSTALLED)
	$(BIN)/pytest -q -m sweep --timeout 3000
	$(BIN)/strands-patterns faults --scenario refunds --check

coverage: $(INSTALLED)
	$(BIN)/coverage run -m pytest -q tests/testkit tests/lab/test_view.py tests/lab/test_watch.py
	$(BIN)/coverage report

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/notebook.py

benchmarks: $(INSTALLED)
	$(BIN)/pip install --quiet --disable-pip-version-check -c constraints.txt openai-agents
	status=0; for name in startup context kit scaling growth view library journal conversations rules sweep services temporal; do \
		PYTHONPATH=tests $(BIN)/python benchmarks/$$name.py || status=1; \
	done; exit $$status
