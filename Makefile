# A thin front for CMake. Each goal first installs the Debian packages that it lacks.
BUILD ?= build
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING
CHECKED = -DSONDE_TESTS=ON -DSONDE_WERROR=ON

.PHONY: all checked demo demo-cluster test lint bench clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@test -f $(BUILD)/build.ninja || $(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD)

checked:
	@scripts/install-packages build test
	@$(CONFIGURE) -B $(BUILD) $(CHECKED)
	@cmake --build $(BUILD)

demo: all
	@examples/demo $(BUILD)

demo-cluster: all
	@examples/demo-cluster $(BUILD)

test: checked
	@scripts/run-tests $(BUILD) -j 3

lint: checked
	@scripts/install-packages lint
	scripts/lint-c
	shellcheck scripts/* src/compat/mpe/compiler examples/demo* packaging/slurm/sonde-hook .ci/run
	flake8
	mypy
	npm --prefix web run --silent lint
	@$(CONFIGURE) -B $(BUILD)/sanitized $(CHECKED) -DSONDE_SANITIZE=address,undefined
	@cmake --build $(BUILD)/sanitized --target unit_tests
	@scripts/run-tests $(BUILD)/sanitized -L unit -j 2

bench: checked
	@scripts/install-packages bench
	@for script in $(filter-out bench/common.py,$(wildcard bench/*.py)); do \
	    SONDE_BUILD=$(abspath $(BUILD)) python3 -B $$script || exit; done

clean:
	rm -rf $(BUILD) web/node_modules
