# CMake does the building; this gives the short commands.
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
CMAKE_FLAGS ?=
# With STRICT=1 the tests are built with sanitizers and with warnings as errors, the linters run first, and a
# test fails where the machine lacks what it needs.
STRICT ?= 0
# With FULL=1 the tests take every case, not a sample, and about an hour and a half.
FULL ?= 0
# Chooses the sample. It follows from the commit, so the same commit takes the same cases.
SEED = $(or $(HONE_TEST_SEED),$(shell printf %d 0x$$({ git rev-parse HEAD 2>/dev/null || echo 0; } | cut -c 1-6)))
TESTS = build-test
# The arguments of `make bench` and `make benchmarks`, as in BENCH="'softmax*' --budget 10s".
BENCH ?=
# The parts of check-gpu to run, as in PARTS="optimize speed-*"; with STAND_IN=1, on the stand-in driver.
PARTS ?=
STAND_IN ?= 0

.PHONY: all demo test bench benchmarks lint format install deb wheel check-gpu clean

all:
	@command -v cmake >/dev/null || { echo "cmake is missing; on Debian or Ubuntu, scripts/install-packages build brings all that is needed." >&2; exit 3; }
	@cmake -S . -B build $(CMAKE_FLAGS) --log-level=WARNING
	@cmake --build build -j $(JOBS) -- --no-print-directory

demo:
	@scripts/install-packages build
	@$(MAKE) --no-print-directory all
	build/hone optimize examples/softmax.yaml --budget 20s

test:
	@scripts/install-packages build projects test $(if $(filter 1,$(FULL)),hip)
	@cmake -S . -B $(TESTS) -DHONE_TESTS=ON -DHONE_STRICT=$(STRICT) -DHONE_PYTHON="$$(scripts/test-python --path)" \
	$(if $(filter 1,$(FULL)),-DHONE_SYCL="$$(scripts/test-sycl)") $(CMAKE_FLAGS) --log-level=WARNING
	@scripts/test-python >/dev/null & cmake --build $(TESTS) -j $(JOBS) -- --no-print-directory && wait $$!
	@[ $(STRICT) = 0 ] || $(MAKE) --no-print-directory lint
	@echo "The seed is $(SEED)."
	cd $(TESTS) && HONE_TEST_SEED=$(SEED) $(if $(filter 1,$(FULL)),HONE_TEST_SEEDS=2 ctest,ctest -LE long) -j $(JOBS) --output-on-failure || \
	{ echo "To take the same cases again, add SEED=$(SEED)." >&2; exit 1; }

bench:
	@scripts/install-packages build bench
	@$(MAKE) --no-print-directory all >&2
	@python=$$(scripts/test-python) && "$$python" -m pip install --quiet -r benchmarks/requirements.txt >&2 && \
	"$$python" benchmarks/peers.py $(BENCH)

benchmarks:
	@scripts/install-packages build test bench
	@$(MAKE) --no-print-directory all >&2
	@cmake --build build --target benchmark_selection benchmark_simulated_worker -- --no-print-directory >&2
	@python=$$(scripts/benchmark-python) && PYTHONPATH="$$PWD/python" "$$python" benchmarks/all.py $(BENCH)

lint:
	@scripts/install-packages lint
	@scripts/lint $(TESTS)

format:
	@scripts/lint --fix

install: all
	cmake --install build --prefix "$(PREFIX)"

# Against the system's shared libraries, so that their fixes reach it.
deb:
	@scripts/install-packages build deb
	@cmake -S . -B build-deb -DCMAKE_INSTALL_PREFIX=/usr -DHONE_STATIC=OFF $(CMAKE_FLAGS) --log-level=WARNING
	@cmake --build build-deb -j $(JOBS) -- --no-print-directory
	cd build-deb && cpack

# auditwheel checks which Linux systems can run it, and names it for them.
wheel:
	@scripts/install-packages build wheel
	@python3 -m venv build-wheel && build-wheel/bin/pip install --quiet auditwheel patchelf
	@rm -f build-wheel/*.whl
	build-wheel/bin/pip wheel --quiet --no-deps --wheel-dir build-wheel .
	PATH="$$PWD/build-wheel/bin:$$PATH" auditwheel repair --wheel-dir dist build-wheel/*.whl

# Builds build/check-gpu, which can be copied to a machine with a GPU, and runs it. Its status 3 means that there is none.
check-gpu:
	@scripts/install-packages build projects check-gpu
	@cmake -S . -B build-gpu -DHONE_TESTS=ON $(CMAKE_FLAGS) --log-level=WARNING
	@cmake --build build-gpu -j $(JOBS) --target check-gpu -- --no-print-directory
	@set -f; build/check-gpu/run $(if $(filter 1,$(STAND_IN)),--stand-in) $(PARTS) || \
	{ [ $$? = 3 ] && echo "Copy build/check-gpu to a machine with a GPU, and start its \`run\`."; }

clean:
	rm -rf build build-deb build-gpu build-wheel dist $(TESTS)
