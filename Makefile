# A thin front for CMake. Each goal first installs the Debian packages that it lacks.
BUILD ?= build
PREFIX ?= /usr/local
FUZZ_SECONDS ?= 60
MACHINE ?= $(shell uname -m)
CONFIGURE = cmake -S . -G Ninja --log-level=WARNING
CHECKED = -DSONDE_TESTS=ON -DSONDE_WERROR=ON
RELEASE_TESTS = SONDE_BUILD=$(abspath $(BUILD)) \
    PYTHONPATH=$(CURDIR)/tests/e2e:$(CURDIR)/tests/release:$(CURDIR)/packaging/archive \
    python3 -B -m unittest -v

.PHONY: all checked install deb dist archive demo demo-cluster test test-lean test-release lint \
        fuzz bench docs clean
.NOTPARALLEL:

# A source archive has its web bundles, and needs no Node.
all:
	@scripts/install-packages build $(if $(wildcard web/bundled),,web)
	@test -f $(BUILD)/build.ninja || $(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD)

checked:
	@scripts/install-packages build web package test
	@$(CONFIGURE) -B $(BUILD) $(CHECKED)
	@cmake --build $(BUILD)

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

# These three write to $(BUILD)/dist: see docs/installing.md.
deb: all
	@scripts/install-packages package
	@cd $(BUILD) && cpack

dist:
	@scripts/install-packages build web package
	@test -f $(BUILD)/build.ninja || $(CONFIGURE) -B $(BUILD)
	@cmake --build $(BUILD) --target source_archive

archive:
	@scripts/install-packages build package $(if $(wildcard web/bundled),,web)
	@python3 -B packaging/archive/build.py --machine $(MACHINE) $(BUILD)/archive/$(MACHINE) $(BUILD)/dist

docs: all
	@scripts/install-packages package
	@python3 -B packaging/manual/reference.py $(BUILD)/sonde docs

demo: all
	@examples/demo $(BUILD)

demo-cluster: all
	@examples/demo-cluster $(BUILD)

test: checked
	@cmake --build $(BUILD) --target sonde-site-threads program_races
	@scripts/run-tests $(BUILD) -j 3

test-lean:
	@scripts/install-packages build web package test
	@$(RELEASE_TESTS) test_lean

test-release: test-lean
	@$(RELEASE_TESTS) test_clone test_archives

lint: checked
	@scripts/install-packages lint
	scripts/lint-c
	shellcheck scripts/* src/compat/mpe/compiler examples/demo* packaging/slurm/sonde-hook .ci/run \
	    packaging/source-archive packaging/manual/generate packaging/archive/as-arm \
	    $(wildcard tests/fuzz/seeds/*)
	flake8
	mypy
	npm --prefix web run --silent lint
	@$(CONFIGURE) -B $(BUILD)/sanitized $(CHECKED) -DSONDE_SANITIZE=address,undefined
	@cmake --build $(BUILD)/sanitized --target unit_tests
	@scripts/run-tests $(BUILD)/sanitized -L unit -j 2

fuzz:
	@scripts/install-packages build web package test fuzz
	@scripts/fuzz $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

bench: checked
	@scripts/install-packages bench
	@for script in $(filter-out bench/common.py,$(wildcard bench/*.py)); do \
	    SONDE_BUILD=$(abspath $(BUILD)) python3 -B $$script || exit; done

clean:
	rm -rf $(BUILD) web/node_modules
