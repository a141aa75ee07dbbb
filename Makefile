# onnxruntime has no build for a later Python yet.
PYTHON ?= python$(shell cat .python-version)
# The folder of real images, for tests, benchmarks and retraining.
export IRIS_TEST_DATA ?= ../shared/data
BIN := .venv/bin

.PHONY: demo test test-fast lint bundle starter localizer docs constraints

demo: .venv/.demo .venv/.dashboard
	@$(BIN)/irisedge demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses 3 --dist worksteal

test-fast: .venv/.dev
	$(BIN)/pytest --numprocesses 2 -m fast

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

# One file that installs a kiosk with no checkout and no network.
bundle: $(BIN)/pip
	$(BIN)/python deploy/bundle.py

starter: .venv/.train
	$(BIN)/python -m irisedge_training.starter $(IRIS_TEST_DATA)

# Training goes on from the first release's weights.
localizer: .venv/.localizer
	mkdir -p .venv/start
	git archive 927c4cd:agent/irisedge/vision/weights | tar -x -C .venv/start
	$(BIN)/python -m irisedge_training.localizer $(IRIS_TEST_DATA) --start .venv/start

# The parts of docs/ that are made from the code.
docs: .venv/.dev
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/draw_pipeline.py
	$(BIN)/python docs/draw_dashboard.py

constraints:
	rm -rf .venv
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	sed -i '2,$$d' constraints.txt
	$(BIN)/pip freeze --exclude-editable >> constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

# One stamp for each extra that has been installed.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	@touch $@
