set(RACKCAST_TEST_CASES "" CACHE FILEPATH "Another build's librackcast-test-cases.a, to link and not compile them")
add_executable(rackcast-tests)
if(RACKCAST_TEST_CASES)
  # Of an inline function the linker keeps the first copy, so this build's own come first.
  get_property(layers GLOBAL PROPERTY rackcast_layers)
  foreach(layer ${layers})
    target_sources(rackcast-tests PRIVATE $<TARGET_OBJECTS:rackcast-${layer}>)
  endforeach()
  set_target_properties(rackcast-tests PROPERTIES LINKER_LANGUAGE CXX LINK_DEPENDS ${RACKCAST_TEST_CASES})
  target_link_libraries(rackcast-tests PRIVATE -Wl,--whole-archive ${RACKCAST_TEST_CASES} -Wl,--no-whole-archive)
else()
  # Not as one file, since each names its own helpers.
  file(GLOB sources CONFIGURE_DEPENDS support/*.cpp sim/*.cpp text/*.cpp models/*.cpp import/*.cpp
    workloads/*.cpp scenario/*.cpp studies/*.cpp report/*.cpp)
  add_library(rackcast-test-cases STATIC ${sources})
  target_link_libraries(rackcast-test-cases PRIVATE rackcast-commands GTest::gmock nlohmann_json::nlohmann_json)
  target_compile_definitions(rackcast-test-cases PRIVATE RACKCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(rackcast-test-cases PRIVATE -O0)  # they call optimised code, and build faster so
  target_precompile_headers(rackcast-test-cases PRIVATE <gmock/gmock.h> <nlohmann/json.hpp> <fmt/format.h>)
  target_sources(rackcast-tests PRIVATE $<TARGET_OBJECTS:rackcast-test-cases>)
endif()
target_link_libraries(rackcast-tests PRIVATE rackcast-commands GTest::gmock_main)
if(SimGrid_FOUND)
  add_dependencies(rackcast-tests rackcast-simgrid)
endif()

# The command again, with one more workload.
rackcast_program(rackcast-toy SOURCES toy/*.cpp USES rackcast-cli)
target_compile_options(rackcast-toy PRIVATE -O0)

# This links only while every report can do without the engine and the workloads.
rackcast_program(rackcast-reports-alone SOURCES linking/reports_alone.cpp USES rackcast-report)
target_link_options(rackcast-reports-alone PRIVATE
  "$<$<PLATFORM_ID:Linux>:LINKER:--whole-archive,$<TARGET_FILE:rackcast-report>,--no-whole-archive>")
add_test(NAME Architecture.ReportsLinkWithoutTheSimulator COMMAND rackcast-reports-alone)

set(time_limit 900)  # seconds for each test; the slowest take a third of it under the sanitizers

include(GoogleTest)
gtest_discover_tests(rackcast-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES TIMEOUT ${time_limit})

file(GLOB scripts CONFIGURE_DEPENDS cli/*.sh)
list(FILTER scripts EXCLUDE REGEX "/common.sh$")
foreach(path ${scripts})
  get_filename_component(script ${path} NAME_WE)
  add_test(NAME Cli.${script}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/cli/${script}.sh $<TARGET_FILE:rackcast>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

if(NOT RACKCAST_SANITIZE)  # its library links only into programs that are built as it is
  add_test(NAME Install.AnotherProjectFindsTheLibrary
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/install/install.sh $<TARGET_FILE:rackcast>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endif()

get_directory_property(tests TESTS)
set_tests_properties(${tests} PROPERTIES TIMEOUT ${time_limit})
