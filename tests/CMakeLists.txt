rackcast_program(rackcast-tests
  SOURCES support/*.cpp sim/*.cpp models/*.cpp studies/*.cpp io/*.cpp
  USES rackcast_io GTest::gmock_main nlohmann_json::nlohmann_json)
target_compile_definitions(rackcast-tests PRIVATE RACKCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(rackcast-tests PRIVATE -O0)  # they call optimised code, and build faster so
if(SimGrid_FOUND)
  add_dependencies(rackcast-tests rackcast-simgrid)
endif()

include(GoogleTest)
gtest_discover_tests(rackcast-tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

file(GLOB scripts CONFIGURE_DEPENDS cli/*.sh)
list(FILTER scripts EXCLUDE REGEX "/common.sh$")
foreach(path ${scripts})
  get_filename_component(script ${path} NAME_WE)
  add_test(NAME Cli.${script}
    COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/cli/${script}.sh $<TARGET_FILE:rackcast>
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()
