# The system's copy of each library, or else a pinned release.
include(FetchContent)

# Further arguments go to FetchContent_Declare.
macro(find_or_fetch package target repository tag)
  find_package(${package} QUIET)
  if(NOT TARGET ${target})
    message(STATUS "${package} is not installed: fetching ${tag} from ${repository}")
    FetchContent_Declare(${package} GIT_REPOSITORY ${repository} GIT_TAG ${tag} GIT_SHALLOW TRUE ${ARGN})
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)  # Boost 1.70 and later bring their own CMake package
endif()
find_package(Boost 1.74 QUIET)
if(NOT Boost_FOUND)
  message(FATAL_ERROR "Boost.Graph's headers (1.74 or later) are missing: install libboost-graph-dev, "
                      "or your system's Boost package. On Debian and Ubuntu, "
                      "scripts/install-dependencies installs all that the build needs.")
endif()
find_package(ICU 60 QUIET COMPONENTS uc i18n data)
if(NOT ICU_FOUND)
  message(FATAL_ERROR "ICU is missing: install libicu-dev, or your system's ICU package.")
endif()
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND)
  message(FATAL_ERROR "zlib is missing: install zlib1g-dev, or your system's zlib package.")
endif()
set(FMT_INSTALL ON)  # a fetched copy is installed with the library, and linked into the Python module
find_or_fetch(fmt fmt::fmt https://github.com/fmtlib/fmt.git 9.1.0)
if(TARGET fmt)
  set_target_properties(fmt PROPERTIES POSITION_INDEPENDENT_CODE ON)
endif()
find_or_fetch(tomlplusplus tomlplusplus::tomlplusplus https://github.com/marzer/tomlplusplus.git v3.3.0)
find_or_fetch(nlohmann_json nlohmann_json::nlohmann_json https://github.com/nlohmann/json.git v3.11.3)
find_or_fetch(CLI11 CLI11::CLI11 https://github.com/CLIUtils/CLI11.git v2.4.2)

# Only Eigen's headers: its own project would add its tests and its installation to ours.
find_or_fetch(Eigen3 Eigen3::Eigen https://gitlab.com/libeigen/eigen.git 3.4.0 SOURCE_SUBDIR no-project)
if(NOT TARGET Eigen3::Eigen)
  add_library(Eigen3::Eigen INTERFACE IMPORTED)
  target_include_directories(Eigen3::Eigen INTERFACE ${eigen3_SOURCE_DIR})
endif()

# One header, with no CMake package.
find_path(Mustache_INCLUDE_DIR kainjow/mustache.hpp)
if(NOT Mustache_INCLUDE_DIR)
  set(Mustache_INCLUDE_DIR ${PROJECT_BINARY_DIR}/_deps/mustache)
  FetchContent_Declare(Mustache GIT_REPOSITORY https://github.com/kainjow/Mustache.git GIT_TAG v4.1
    GIT_SHALLOW TRUE SOURCE_DIR ${Mustache_INCLUDE_DIR}/kainjow SOURCE_SUBDIR no-project)
  FetchContent_MakeAvailable(Mustache)
endif()
add_library(Mustache::Mustache INTERFACE IMPORTED)
target_include_directories(Mustache::Mustache INTERFACE ${Mustache_INCLUDE_DIR})

find_path(Protozero_INCLUDE_DIR protozero/pbf_reader.hpp)
if(NOT Protozero_INCLUDE_DIR)
  FetchContent_Declare(Protozero GIT_REPOSITORY https://github.com/mapbox/protozero.git GIT_TAG v1.7.1
    GIT_SHALLOW TRUE SOURCE_SUBDIR no-project)
  FetchContent_MakeAvailable(Protozero)
  set(Protozero_INCLUDE_DIR ${protozero_SOURCE_DIR}/include)
endif()
add_library(Protozero::Protozero INTERFACE IMPORTED)
target_include_directories(Protozero::Protozero INTERFACE ${Protozero_INCLUDE_DIR})

# Before 0.8 its package names no namespace, so it is found as a plain library.
find_path(YamlCpp_INCLUDE_DIR yaml-cpp/yaml.h)
find_library(YamlCpp_LIBRARY yaml-cpp)
if(NOT YamlCpp_INCLUDE_DIR OR NOT YamlCpp_LIBRARY)
  message(FATAL_ERROR "yaml-cpp is missing: install libyaml-cpp-dev, or your system's yaml-cpp package.")
endif()

find_path(XlsxWriter_INCLUDE_DIR xlsxwriter.h)
find_library(XlsxWriter_LIBRARY xlsxwriter)
if(NOT XlsxWriter_INCLUDE_DIR OR NOT XlsxWriter_LIBRARY)
  message(FATAL_ERROR "libxlsxwriter is missing: install libxlsxwriter-dev, or your system's package of it.")
endif()

if(RACKCAST_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  set(PYBIND11_FINDPYTHON ON)  # or a fetched copy looks for a Python of its own
  find_or_fetch(pybind11 pybind11::module https://github.com/pybind/pybind11.git v2.13.6)
endif()

if(RACKCAST_TESTS)
  set(BENCHMARK_ENABLE_TESTING OFF)
  set(BENCHMARK_ENABLE_INSTALL OFF)
  set(INSTALL_GTEST OFF)
  find_or_fetch(GTest GTest::gtest_main https://github.com/google/googletest.git release-1.12.1)
  find_or_fetch(benchmark benchmark::benchmark https://github.com/google/benchmark.git v1.7.1)
endif()

if(RACKCAST_SIMGRID)
  find_path(SimGrid_INCLUDE_DIR simgrid/s4u.hpp)
  find_library(SimGrid_LIBRARY simgrid)
  # SimGrid's interface changes from release to release, and the worker must never stop the build.
  if(SimGrid_INCLUDE_DIR AND SimGrid_LIBRARY AND NOT SimGrid_BUILDS_WORKER)
    set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
    try_compile(SimGrid_BUILDS_WORKER ${PROJECT_BINARY_DIR}/simgrid-check
      ${PROJECT_SOURCE_DIR}/sim/simgrid/worker.cpp
      CMAKE_FLAGS "-DINCLUDE_DIRECTORIES=${PROJECT_SOURCE_DIR};${SimGrid_INCLUDE_DIR}")
    unset(CMAKE_TRY_COMPILE_TARGET_TYPE)
  endif()
  if(SimGrid_BUILDS_WORKER)
    set(SimGrid_FOUND TRUE)
    add_library(SimGrid::SimGrid UNKNOWN IMPORTED)
    set_target_properties(SimGrid::SimGrid PROPERTIES
      IMPORTED_LOCATION ${SimGrid_LIBRARY} INTERFACE_INCLUDE_DIRECTORIES ${SimGrid_INCLUDE_DIR})
  else()
    message(STATUS "No SimGrid 3.32 or later that compiles the worker: building without --engine simgrid")
  endif()
endif()
