file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
tilewright_own_target(test_support)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC Catch2::Catch2 Eigen3::Eigen fmt::fmt tilewright_runtime)
# Tests spend their time in kernels, so optimising the tests themselves would only slow the build.
target_compile_options(test_support PUBLIC -O0)

set_source_files_properties(support/tensors.cpp PROPERTIES COMPILE_OPTIONS -O1)  # It fills tensors.

# What nearly every test includes is parsed once.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(test_headers OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
tilewright_own_target(test_headers)
set_target_properties(test_headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(test_headers PRIVATE test_support)
target_precompile_headers(test_headers PRIVATE support/catch.hpp <cmath> <filesystem>
  <fstream> <map> <numeric> <random> <set> <sstream> <thread> <fmt/format.h> <tilewright/runtime.hpp>)

# Builds <name>_test from the current folder's sources. ctest runs it twice: the second time HBM has
# 4 KiB pages, scattered in host memory, so that every kernel crosses edges all the time.
function(tilewright_test name)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  tilewright_own_target(${name}_test)
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  target_precompile_headers(${name}_test REUSE_FROM test_headers)
  add_test(NAME ${name} COMMAND ${name}_test)
  add_test(NAME ${name}.scattered COMMAND ${name}_test)
  set_tests_properties(${name}.scattered PROPERTIES
    LABELS scattered ENVIRONMENT "TILEWRIGHT_PAGE_BYTES=4096;TILEWRIGHT_SCATTER=1")
  # Tests leave the user's own cache of kernels alone.
  set_property(TEST ${name} ${name}.scattered APPEND PROPERTY
    ENVIRONMENT XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt */*/CMakeLists.txt)
foreach(suite IN LISTS suites)
  cmake_path(GET suite PARENT_PATH folder)
  if(NOT folder MATCHES "/consumer[^/]*$")
    add_subdirectory(${folder})
  endif()
endforeach()
