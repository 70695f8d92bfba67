PYTHON ?= python3
BIN := .venv/bin
JOBS ?= -1
PAPERS := gaussians pclda_faces pclda_classes pclda_blur rda_pca rda_lda
STUDIES := $(basename $(notdir $(wildcard configs/*.yaml)))

.PHONY: run test smoke lint papers figures bench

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

papers: .venv/.offline
	for study in $(PAPERS); do $(BIN)/facebench run configs/$$study.yaml || exit; done

figures: .venv/.offline
	for study in $(STUDIES); do $(BIN)/facebench run configs/$$study.yaml -j $(JOBS) || exit; done
	$(BIN)/python scripts/claims_page.py
	$(BIN)/python scripts/leaderboard_page.py

# YALE_B names a copy of YaleB_32x32.mat, for one more shape in the RDA benchmark.
bench: .venv/.offline .venv/.bench
	for script in estimators blur loading commands; do $(BIN)/python benchmarks/$$script.py || exit; done
	$(BIN)/python benchmarks/rda.py $(YALE_B)

# A stamp for each extra that is installed.
.venv/.%: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[$*]'
	touch $@
