# The parsers alone, instrumented, so that the targets build without the simulator.
set(parsers diagnostic.cpp document.cpp files.cpp import/*.cpp tables/csv.cpp
  scenario/codecs.cpp scenario/numerals.cpp scenario/quantity.cpp)
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/io/)
file(GLOB sources CONFIGURE_DEPENDS ${parsers})
file(GLOB workload CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/models/workload/*.cpp)  # counts parameters
add_library(rackcast_parsers STATIC ${sources} ${workload})
target_link_libraries(rackcast_parsers
  PUBLIC rackcast_warnings fmt::fmt
  PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(rackcast_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
set_source_files_properties(${PROJECT_SOURCE_DIR}/io/import/slurm_topology.cpp
  PROPERTIES COMPILE_DEFINITIONS FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
target_link_options(rackcast_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer)

# One program holds every target, and is told which to run.
add_executable(rackcast-fuzz targets.cpp)
target_link_libraries(rackcast-fuzz PRIVATE rackcast_parsers)
