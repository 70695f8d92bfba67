PYTHON ?= python3
BIN := .venv/bin
BENCHMARKS := commands estimators rda leave_one_out loading protocols photographs camera \
	galleries measures reporting

.PHONY: run test smoke lint lowest papers yeom pima figures calibration bench

run: .venv/.offline
	$(BIN)/facebench run configs/pclda_blur.yaml

test: .venv/.offline .venv/.dev
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

# Needs no data, and leaves the committed results alone.
smoke: .venv/.offline
	$(BIN)/facebench run configs/gaussians.yaml --no-cache --out build/smoke

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The lowest version of each dependency that pyproject.toml allows, in an environment of its own.
lowest:
	$(PYTHON) -m venv build/lowest
	sed -n '/^dependencies/,/^]/s/.*"\(.*\)>=\(.*\)".*/\1==\2/p' pyproject.toml > build/lowest.txt
	build/lowest/bin/pip install --quiet --disable-pip-version-check \
		--requirement build/lowest.txt --editable '.[offline]' hypothesis pytest
	build/lowest/bin/facebench run pclda_blur rda_lda biometrics --no-cache --out build/lowest/results
	build/lowest/bin/pytest -q tests/runner/test_engine.py tests/commands/test_evaluate.py tests/config

# Each paper has a process of its own.
papers: .venv/.offline
	TQDM_DISABLE=1 $(MAKE) --jobs 2 yeom pima

yeom: .venv/.offline
	$(BIN)/facebench run gaussians pclda_faces pclda_classes pclda_blur

pima: .venv/.offline
	$(BIN)/facebench run rda_pca rda_lda

figures: .venv/.offline .venv/.photos
	$(BIN)/facebench run configs/*.yaml
	$(BIN)/python scripts/claims_page.py
	$(BIN)/python scripts/leaderboard_page.py

calibration: .venv/.offline .venv/.photos
	$(BIN)/python scripts/calibrate_statistics.py $(DATA)
	$(BIN)/python scripts/calibrate_thresholds.py $(DATA)

# The two builds of OpenCV share their files, and the peers need the larger. bob.measure asks for
# a NumPy that is older than ours, but runs without it.
bench: .venv/.offline .venv/.dev .venv/.bench
	$(BIN)/pip install --quiet --disable-pip-version-check --force-reinstall --no-deps \
		opencv-contrib-python-headless bob.measure==6.1.1
	mkdir -p build
	for script in $(BENCHMARKS); do $(BIN)/python benchmarks/$$script.py || exit; done \
		> build/results.md
	mv build/results.md benchmarks/results.md

# A stamp for each extra that is installed.
.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
