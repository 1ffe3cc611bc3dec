# `make` runs the workflow, `make test` the tests and `make bench` the benchmarks. Each builds what it needs.
PYTHON ?= python$(shell cat .python-version)
CORES ?= all
BIN := .venv/bin
LOCAL := $(if $(WORKBOOKS),--config "published={folder: '$(WORKBOOKS)'}")
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: all figures published headlines test lint check-install bench bench-petab venv

all: venv
	$(BIN)/snakemake --cores $(CORES) --rerun-incomplete

figures: venv
	$(BIN)/snakemake --cores $(CORES) --rerun-incomplete figures

# These two download ten workbooks, unless WORKBOOKS names a folder that holds them.
published: venv
	$(BIN)/snakemake published --cores $(CORES) --rerun-incomplete $(LOCAL)

headlines: venv
	$(BIN)/snakemake all published --cores $(CORES) --rerun-incomplete --configfile config/headlines.yaml $(LOCAL)

test: venv
	$(BIN)/python -m pytest -n auto --dist loadfile

lint: venv
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

# Other platforms, the lowest versions, and a wheel; CHECKS picks among `platforms lowest package`.
check-install:
	PYTHON=$(PYTHON) envs/check $(CHECKS)

bench: .venv-peers/installed
	.venv-peers/bin/python benchmarks/run.py $(ONLY)

bench-petab: .venv-petab/installed
	PATH=$(CURDIR)/.venv-petab/bin:$(PATH) python benchmarks/petab_problems.py $(PROBLEMS)

venv: .venv/installed

# An environment cannot change its Python, so a new one starts it afresh.
%/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear $*

.venv/installed: .venv/pyvenv.cfg envs/requirements.txt pyproject.toml
	$(BIN)/python -m pip install --quiet --requirement envs/requirements.txt
	$(BIN)/python -m pip install --quiet --no-deps --editable .
	touch $@

.venv-peers/installed: .venv-peers/pyvenv.cfg envs/peers.txt pyproject.toml
	.venv-peers/bin/python -m pip install --quiet --requirement envs/peers.txt --editable .
	touch $@

.venv-petab/installed: .venv-petab/pyvenv.cfg envs/petab-peers.txt pyproject.toml
	.venv-petab/bin/python -m pip install --quiet --requirement envs/petab-peers.txt --editable .
	touch $@
