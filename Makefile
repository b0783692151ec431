PYTHON ?= python3
BIN := .venv/bin
# A strict editable install links each source file, so a new file needs a new install.
SOURCES := $(shell find api cli fleet models parsers public record reports -type f -not -name '*.pyc')
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict --editable

# Some tests mostly wait, for a stand-in phone or a browser, so there is one process over.
TEST_PROCESSES = $(shell $(PYTHON) -c "import os; print(min(os.cpu_count(), 8) + 1)")
# Each core has a test process already, and their child processes should not compile the source anew.
TEST_ENV := POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTHONDONTWRITEBYTECODE=

.PHONY: demo test lint unity windows

demo: .venv/installed
	@echo "== A synthetic headset log: when it ran badly, and why"
	$(BIN)/framecast analyze samples/synthetic-headset.log --by stretch
	@echo; echo "== A synthetic capture: what each unit does"
	$(BIN)/framecast analyze samples/synthetic-capture.csv --device "Snapdragon 865" --fps-cap 60
	@echo; echo "== Its heavy scene on other GPUs (synthetic, so no evidence of accuracy)"
	$(BIN)/framecast predict samples/synthetic-capture.csv --device "Snapdragon 865" \
		--start 13 --end 40 --to "Adreno 7*" --target-fps 60
	@echo; echo "== Three presets on one phone, to a preset for each player's phone (synthetic)"
	$(BIN)/framecast tiers samples/presets.csv --target-fps 60 --to-file samples/players.csv \
		--lookup .venv/tiers.json
	@head -n 14 .venv/tiers.json
	@echo; echo "== Real published GFXBench figures (Notebookcheck, 2024), each predicted from the rest"
	$(BIN)/framecast validate samples/gfxbench-trex.csv --split leave-one-out

test: .venv/installed-dev
	$(TEST_ENV) $(BIN)/pytest -n $(TEST_PROCESSES) --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The C# in samples/, compiled with Mono and run against stand-ins for Unity's classes.
unity: .venv/installed-dev
	@command -v mcs >/dev/null && test -d /usr/lib/cli/Newtonsoft.Json-5.0 || \
		{ echo "It needs Debian's Mono: apt-get install mono-mcs libnewtonsoft-json5.0-cil"; exit 1; }
	$(TEST_ENV) $(BIN)/pytest tests/unity/check_samples.py

# The main commands on Windows Python, under Wine. It takes minutes, so CI leaves it out.
windows: .venv/installed-dev
	.ci/windows

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml $(SOURCES) | $(BIN)/pip
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml $(SOURCES) | $(BIN)/pip
	$(INSTALL) ".[dev]"
	touch .venv/installed $@
