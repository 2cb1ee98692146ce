# A few lines over the CMake presets. CMAKE_FLAGS goes to the configure step.
FLAGSHIP := configs/examples/llama3-70b-superpod.toml
MEASURED ?= ../shared/measured

.PHONY: all run test bench refit format configure clean

all: configure
	@cmake --build build --target rackcast

run: all
	@build/rackcast run $(FLAGSHIP)

test: configure
	@cmake --build build
	@ctest --test-dir build --output-on-failure --parallel 2

bench: configure
	@cmake --build build --target rackcast rackcast-bench
	@bench/run

refit: all
	build/rackcast refit $(MEASURED) --output configs/catalog/fitted.toml --docs docs

format:
	git ls-files -co --exclude-standard '*.cpp' '*.h' | xargs clang-format -i

configure:
	@scripts/install-dependencies
	@cmake --preset release --log-level=WARNING $(CMAKE_FLAGS) >/dev/null

clean:
	rm -rf build build-sanitize
