PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo test lint bench oldest newest

demo: .venv/with-engine
	$(BIN)/grader demo

test: .venv/with-dev
	$(BIN)/pytest -n auto --dist loadfile
	$(BIN)/grader audit

# Both ends of the supported range, on the tests that depend on Python, NumPy or the BLAS.
# The two audits are those whose answers depend on a choice of basis.
PORTABLE = confinement grading limits pool protocol sandbox source stability student versions
oldest newest: %: .venv/%/with-tests
	.venv/$@/bin/python -c "import numpy, sys; print('$@:', sys.version, 'NumPy', numpy.__version__)"
	.venv/$@/bin/pytest -q -p no:cacheprovider -k "not spawned" $(PORTABLE:%=tests/test_%.py)
	.venv/$@/bin/grader audit --seeds 2 implicit_regularization
	.venv/$@/bin/grader audit --seeds 2 pca_spectrum

lint: .venv/with-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/with-bench
	$(BIN)/python -m benchmarks

$(BIN)/pip:
	$(PYTHON) -m venv .venv

CREATE = micromamba create --quiet --yes --channel conda-forge --prefix "$(CURDIR)/$(@D)" pip
INSTALL = $(@D)/bin/python -m pip install --quiet --editable . hypothesis ipykernel nbclient pandas scikit-learn

# The reference BLAS rounds differently from the OpenBLAS in NumPy's wheels, on every CPU. Where
# conda-forge has no such build, the wheel brings an older OpenBLAS.
.venv/oldest/with-tests: pyproject.toml
	$(CREATE) python=3.11 numpy=1.26 "libblas=*=*netlib" || $(CREATE) python=3.11
	$(INSTALL) "numpy==1.26.*"
	touch $@

.venv/newest/with-tests: pyproject.toml
	$(CREATE) python
	$(INSTALL)
	touch $@

.venv/with-engine: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
