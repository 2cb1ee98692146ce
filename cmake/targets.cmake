add_library(rackcast_warnings INTERFACE)
target_include_directories(rackcast_warnings INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(rackcast_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
  -ffp-contract=off  # the same bytes out on every processor
  # These change no result. They make a square root or a rounding one instruction.
  -fno-math-errno -fno-trapping-math $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},x86_64>:-msse4.1>
  $<$<BOOL:${RACKCAST_WERROR}>:-Werror>
  # GCC 12 warns falsely inside std::string and std::optional (its bugs 105329 and 80635).
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>)

add_library(rackcast_options INTERFACE)
target_link_libraries(rackcast_options INTERFACE rackcast_warnings)
if(RACKCAST_SANITIZE)
  # UBSan's checks of each pointer take a quarter of the compile time, and ASan stops at a bad one.
  set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-sanitize=null,alignment,vptr,pointer-overflow,object-size)
  target_compile_options(rackcast_options INTERFACE ${sanitizers} -D_GLIBCXX_ASSERTIONS)
  target_link_options(rackcast_options INTERFACE ${sanitizers})
  target_precompile_headers(rackcast_options INTERFACE ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
endif()

# Most of a file's compile time goes on the standard library's templates, and a target's files use the
# same ones. They are compiled as one, so no two can give the same name to things of their own.
function(rackcast_sources target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${RACKCAST_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# USES names other layers; PUBLIC and PRIVATE name libraries.
function(rackcast_layer name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PUBLIC;PRIVATE" ${ARGN})
  set(target rackcast-${name})
  add_library(${target} STATIC)
  rackcast_sources(${target} ${ARG_SOURCES})
  list(TRANSFORM ARG_USES PREPEND rackcast-)
  # An installed layer imposes neither our warnings nor the libraries that are only headers.
  target_link_libraries(${target} PUBLIC $<BUILD_INTERFACE:rackcast_options> ${ARG_USES} ${ARG_PUBLIC})
  foreach(library ${ARG_PRIVATE})
    get_target_property(type ${library} TYPE)
    if(type STREQUAL INTERFACE_LIBRARY)
      set(library $<BUILD_INTERFACE:${library}>)
    endif()
    target_link_libraries(${target} PRIVATE ${library})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY rackcast_layers ${name})
  # The Python module links the same objects as the command, and neither pays for it in speed.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
endfunction()

function(rackcast_program name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name})
  rackcast_sources(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_USES})
endfunction()
