rackcast_program(rackcast-bench SOURCES *.cpp USES rackcast_io benchmark::benchmark)
target_compile_definitions(rackcast-bench PRIVATE RACKCAST_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
