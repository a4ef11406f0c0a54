tilewright_layer(runtime)
add_library(tilewright::runtime ALIAS tilewright_runtime)
target_link_libraries(tilewright_runtime PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
find_library(ZIP_LIBRARY zip REQUIRED)
target_include_directories(tilewright_runtime SYSTEM PRIVATE ${ZIP_INCLUDE_DIR})
target_link_libraries(tilewright_runtime PRIVATE ${ZIP_LIBRARY})
set_source_files_properties(launch/team.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)

# Helper threads run its code for a moment after a launch, so dlclose must leave it mapped.
target_link_options(tilewright_runtime PRIVATE LINKER:-z,nodelete)

# A launch passes through many small functions in many files, and should cost little more than a call.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  set_target_properties(tilewright_runtime PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ON)
endif()
target_compile_options(tilewright_runtime PRIVATE -fno-semantic-interposition)
