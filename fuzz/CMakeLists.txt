# The parsers alone, instrumented, so that the targets build without the simulator.
set(parsers text/*.cpp import/*.cpp workloads/codecs.cpp models/quantization.cpp
  models/layers/*.cpp models/hardware/mig.cpp)  # they count parameters and name MIG profiles
list(TRANSFORM parsers PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(rackcast_parsers STATIC)
rackcast_sources(rackcast_parsers ${parsers})
target_compile_definitions(rackcast_parsers
  PRIVATE RACKCAST_VERSION="${PROJECT_VERSION}" FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
target_link_libraries(rackcast_parsers
  PUBLIC rackcast_warnings fmt::fmt
  PRIVATE tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json ICU::i18n ICU::uc ICU::data
          ZLIB::ZLIB Protozero::Protozero ${YamlCpp_LIBRARY})
target_include_directories(rackcast_parsers SYSTEM PRIVATE ${YamlCpp_INCLUDE_DIR})
set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
target_compile_options(rackcast_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer-no-link -D_GLIBCXX_ASSERTIONS)
target_link_options(rackcast_parsers PUBLIC ${sanitizers} -fsanitize=fuzzer)

# One program holds every target, and is told which to run.
add_executable(rackcast-fuzz targets.cpp)
target_link_libraries(rackcast-fuzz PRIVATE rackcast_parsers)
