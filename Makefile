PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
LOWEST := .cache/lowest

# Prints each `name>=version` of pyproject.toml as `name==version`.
define PIN_LOWEST
import tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
for group in (project["dependencies"], *project["optional-dependencies"].values()):
    for requirement in group:
        if ">=" in requirement:
            print(requirement.replace(">=", "=="))
endef

# Any Python has to be able to run this.
define REFUSE_OLD_PYTHON
import sys
if sys.version_info < (3, 11):
    sys.exit("machoscope needs Python 3.11 or later, and $(PYTHON) is %d.%d.\n"
             "Name a newer one, as in: make demo PYTHON=python3.13" % sys.version_info[:2])
endef
export REFUSE_OLD_PYTHON

.PHONY: demo test test-lowest lint wheels benchmark samples

demo: $(VENV)/.installed
	$(BIN)/machoscope classes samples/app.bin
	$(BIN)/machoscope resolve samples/app.bin LGTeacher sayHello

test: $(VENV)/.installed-test
	$(BIN)/python -m pytest -q -n auto --maxprocesses 8

test-lowest: $(LOWEST)/.installed
	$(LOWEST)/bin/python -m pytest -q

lint: $(VENV)/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheels: $(VENV)/.installed-lint
	$(BIN)/python .ci/resolve_wheels.py

benchmark: $(VENV)/.installed-test
	$(BIN)/python benchmarks/run.py

samples: $(VENV)/.installed
	$(BIN)/python samples/build.py

$(VENV)/.installed: pyproject.toml
	@$(PYTHON) -c "$$REFUSE_OLD_PYTHON"
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e '.[dsym]'
	touch $@

$(LOWEST)/.installed: export PIN_LOWEST := $(PIN_LOWEST)
$(LOWEST)/.installed: pyproject.toml
	@$(PYTHON) -c "$$REFUSE_OLD_PYTHON"
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/python -c "$$PIN_LOWEST" > $(LOWEST)/pins.txt
	$(LOWEST)/bin/python -m pip install -q -c $(LOWEST)/pins.txt -e '.[all,test]'
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/python -m pip install -q -e '.[all,$*]'
	touch $@
