# A few lines over the CMake presets. CMAKE_FLAGS goes to the configure step.
FLAGSHIP := configs/examples/llama3-70b-superpod.toml
MEASURED ?= ../shared/measured
CONFIGURE = cmake --preset release --log-level=WARNING $(CMAKE_FLAGS)

.PHONY: all run test python wheel bench refit docs format configure clean

all: configure
	@cmake --build build --target rackcast

run: all
	@build/rackcast run $(FLAGSHIP)

test: python
	@scripts/install-dependencies chromium chromium-driver fonts-dejavu-core libreoffice-calc-nogui
	@cmake --build build
	@ctest --test-dir build --output-on-failure --parallel 2
	@PYTHONPATH="$(CURDIR)/build/python" .venv/bin/pytest

# The package in build/python, for .venv. `pip install .` is the way to use it elsewhere.
python:
	@scripts/install-dependencies python3-dev python3-venv pybind11-dev
	@scripts/make-venv
	@$(CONFIGURE) -DRACKCAST_PYTHON=ON -DPython_EXECUTABLE="$(CURDIR)/.venv/bin/python" >/dev/null
	@cmake --build build --target rackcast rackcast-python

# Into dist/, for machines with no compiler.
wheel:
	@scripts/build-wheel

bench: configure
	@cmake --build build --target rackcast rackcast-bench
	@bench/run

refit: all
	build/rackcast refit $(MEASURED) --output configs/catalog/fitted.toml --docs docs

# What is generated from the declarations of settings and metrics.
docs: all
	build/rackcast reference > docs/scenario.md
	build/rackcast reference --of json > docs/json.md
	build/rackcast reference --of python > python/rackcast/_parts.py

format:
	git ls-files -co --exclude-standard '*.cpp' '*.h' | xargs clang-format -i
	@scripts/make-venv
	.venv/bin/ruff format .

configure:
	@scripts/install-dependencies
	@$(CONFIGURE) >/dev/null

clean:
	rm -rf build build-sanitize build-wheel
