# Every target does its own set-up, without root. docs/development.md describes them.
SHELL := bash
.DEFAULT_GOAL := build
.NOTPARALLEL:
.PHONY: setup build connectors package demo test test-full fuzz lint format bench bench-scale bench-writers bench-upkeep bench-ingest bench-serving \
  bench-lookups bench-flink bench-spark bench-views bench-catalog

export TARN_CACHE := $(shell source tools/cache.sh && echo "$$TARN_CACHE")
export JOBS ?= $(shell nproc)
export AWS_EC2_METADATA_DISABLED := true
# Packages in the user's own Python folders must not replace the pinned ones.
export PYTHONNOUSERSITE := 1
unexport PYTHONPATH PYTHONHOME

PYTHON := build/venv/bin/python
REPORTS := $(CURDIR)/build/reports

# $(call run_tests,PRESET,PYTEST ARGUMENTS)
define run_tests
rm -rf "$(REPORTS)/$(1)"
GTEST_OUTPUT="xml:$(REPORTS)/$(1)/" build/env/bin/ctest --test-dir build/$(1) --parallel $(JOBS) --output-on-failure --no-tests=error
TARN_BIN="$(CURDIR)/build/$(1)/bin/tarn" $(PYTHON) -m pytest -n 2 --dist loadgroup --junitxml="$(REPORTS)/$(1)/pytest.xml" $(2)
endef

setup:
	@tools/setup.sh

build:
	@tools/setup.sh python
	@tools/build.sh release all

connectors: connectors/flink/target/tarn-flink.jar connectors/hudi-lock/target/tarn-hudi-lock.jar

connectors/flink/target/tarn-flink.jar: connectors/flink/pom.xml $(shell find connectors/flink/src)
connectors/hudi-lock/target/tarn-hudi-lock.jar: connectors/hudi-lock/pom.xml $(shell find connectors/hudi-lock/src)
connectors/%.jar:
	@tools/setup.sh java
	JAVA_HOME="$$(realpath build/jdk)" build/mvn --batch-mode --quiet --file $(@D:/target=) clean package

package: connectors
	@tools/package.sh

demo:
	@tools/build.sh release tarn
	build/release/bin/tarn demo

test: setup build connectors
	$(call run_tests,release,-m "not long")

test-full: export TARN_TEST_SEEDS ?= 300
test-full: test package fuzz
	$(PYTHON) -m pytest -n 2 --dist loadgroup -m long
	TARN_TEST_SECONDS=600 $(PYTHON) -m pytest -s tests/server -k "fifty_tables or flat_memory"
	@tools/build.sh sanitize all
	$(call run_tests,sanitize,-m "not spark and not long" --ignore tests/python --ignore tests/spark --ignore tests/views)
	@tools/build.sh threads tarn_tests
	@# ThreadSanitizer cannot see Arrow's own allocator reuse a block, nor the atomics inside prebuilt libraries.
	ARROW_DEFAULT_MEMORY_POOL=system TARN_TEST_SEEDS=1 \
	  TSAN_OPTIONS="ignore_noninstrumented_modules=1 suppressions=$(CURDIR)/tools/thread_suppressions.txt" \
	  build/threads/bin/tarn_tests --gtest_brief=1

fuzz: build
	PYTHONPATH=tools $(PYTHON) tests/fuzz/fuzz.py $(TARGETS) --seconds $(or $(SECONDS_EACH),600)

lint:
	@tools/lint.sh

format:
	@tools/lint.sh format

# ROWS, PEERS and PARTS reach the script through the environment, also when given as `make bench ROWS=...`.
bench: setup build
	JAVA_HOME="$$(realpath build/jdk)" PATH="$$(realpath build/jdk)/bin:$$PATH:$$(dirname "$$(readlink build/mvn)")" \
	  $(PYTHON) bench/run.py

bench-scale: setup build
	$(PYTHON) bench/scale.py

bench-writers: setup build
	$(PYTHON) bench/writers.py

bench-ingest: setup build
	PYTHONPATH=tests:build/release/python $(PYTHON) bench/ingest.py

bench-serving: setup build
	PYTHONPATH=tests:build/release/python $(PYTHON) bench/serving.py

bench-lookups: setup build
	PYTHONPATH=tests:build/release/python $(PYTHON) bench/lookups.py

bench-catalog: setup build
	PYTHONPATH=tests $(PYTHON) bench/catalog.py

bench-views: setup build
	PYTHONPATH=build/release/python $(PYTHON) bench/views.py

bench-flink: setup build connectors
	@tools/setup.sh paimon
	PYTHONPATH=tests:tools:build/release/python $(PYTHON) bench/flink_join.py

bench-spark: setup build
	PYTHONPATH="tools:$(CURDIR)/build/release/python" $(PYTHON) bench/spark_writes.py

bench-upkeep: setup build
	for keys in fixed growing; do \
	  rm -rf build/upkeep && build/release/bin/bench_upkeep build/upkeep $$keys 20000 || exit; \
	done
	rm -rf build/upkeep
	$(PYTHON) bench/file_sizes.py
