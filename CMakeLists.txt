cmake_minimum_required(VERSION 3.22)
project(rackcast VERSION 0.1.0 LANGUAGES CXX)

option(RACKCAST_TESTS "Build the tests and the benchmarks" ON)
option(RACKCAST_PYTHON "Build the Python package, in python/ of the build folder" OFF)
option(RACKCAST_WERROR "Treat warnings as errors" OFF)
option(RACKCAST_SANITIZE "Build with ASan and UBSan" OFF)
option(RACKCAST_FUZZ "Build the libFuzzer targets; needs Clang" OFF)
option(RACKCAST_SIMGRID "Build the SimGrid worker, if SimGrid is installed" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/targets.cmake)
include(cmake/embed.cmake)

# One target a layer, so that the linker keeps the arrows one way.
rackcast_layer(sim
  SOURCES sim/*.cpp sim/simgrid/client.cpp sim/simgrid/wire.cpp)
rackcast_layer(hardware SOURCES models/hardware/*.cpp USES rackcast_sim fmt::fmt PRIVATE Boost::headers)
rackcast_layer(workload SOURCES models/workload/*.cpp USES rackcast_sim)
rackcast_layer(parallel SOURCES models/parallel/*.cpp USES rackcast_hardware rackcast_workload)
rackcast_layer(facility SOURCES models/facility/*.cpp USES rackcast_hardware)
rackcast_layer(models
  SOURCES models/*.cpp models/serving/*.cpp models/apps/*.cpp
  USES rackcast_parallel rackcast_facility)
rackcast_layer(studies
  SOURCES studies/*.cpp studies/*/*.cpp
  USES rackcast_models Threads::Threads
  PRIVATE Eigen3::Eigen)
rackcast_layer(io
  SOURCES io/*.cpp io/*/*.cpp
  USES rackcast_studies
  PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json Mustache::Mustache)
embed_files(rackcast_io catalog_files io/catalog_files.h configs/catalog *.toml *.csv)
embed_files(rackcast_io html_templates io/html/templates.h io/html/templates *.mustache *.css)
target_compile_definitions(rackcast_io PUBLIC RACKCAST_VERSION="${PROJECT_VERSION}")

rackcast_program(rackcast SOURCES cli/*.cpp USES rackcast_io CLI11::CLI11)
embed_files(rackcast completion_scripts cli/completion.h cli *.bash *.zsh *.fish)
if(SimGrid_FOUND)
  # SimGrid's own library is not instrumented, so neither is its worker.
  add_executable(rackcast-simgrid sim/simgrid/worker.cpp sim/simgrid/wire.cpp sim/task_graph.cpp)
  target_link_libraries(rackcast-simgrid PRIVATE rackcast_warnings SimGrid::SimGrid)
  add_dependencies(rackcast rackcast-simgrid)
endif()

include(cmake/install.cmake)
if(RACKCAST_PYTHON)
  add_subdirectory(python)
endif()
if(RACKCAST_FUZZ)
  add_subdirectory(fuzz)
endif()
if(RACKCAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
