# What release 0.1 offered and has since moved. Nothing else links or includes this.
rackcast_layer(compat SOURCES *.cpp USES commands PRIVATE nlohmann_json::nlohmann_json)
if(NOT RACKCAST_SANITIZE)
  add_dependencies(rackcast rackcast-compat)  # so that whatever builds the command can be installed
endif()

# For a project that has Rackcast as a subdirectory. `cmake --install` writes its own.
set(headers ${PROJECT_BINARY_DIR}/include/rackcast)
add_custom_target(rackcast-released-headers
  COMMAND ${CMAKE_COMMAND} -DDESTINATION=${headers} -P ${CMAKE_CURRENT_SOURCE_DIR}/write_headers.cmake)
add_library(rackcast-released INTERFACE)
target_include_directories(rackcast-released INTERFACE ${headers})
target_compile_features(rackcast-released INTERFACE cxx_std_20)
target_link_libraries(rackcast-released INTERFACE rackcast-compat)
add_dependencies(rackcast-released rackcast-released-headers)

set(released_targets sim hardware workload parallel facility models studies io)
foreach(name ${released_targets})
  add_library(rackcast_${name} ALIAS rackcast-released)
endforeach()
set(released_targets ${released_targets} PARENT_SCOPE)
