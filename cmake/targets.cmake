# How Tilewright's own targets are built.

# The flags of our own targets. None of them reaches a user's.
function(tilewright_own_target target)
  target_compile_features(${target} PUBLIC cxx_std_20)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF)
  if(PROJECT_IS_TOP_LEVEL)
    target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${TILEWRIGHT_WERROR}>:-Werror>)
    # Clang reports libstdc++ 12's own use of a deprecated function in std::stable_sort.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
  elseif(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    # A project that chose no build type still wants kernels to compile and launch quickly.
    target_compile_options(${target} PRIVATE -O2)
  endif()
endfunction()

# One layer: every source under the current folder, with its public headers in include/.
# EXCEPT matches the folders that are built apart.
function(tilewright_layer name)
  cmake_parse_arguments(layer "" EXCEPT "" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
  list(FILTER sources EXCLUDE REGEX "^(${layer_EXCEPT})/")
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(tilewright_${name} SHARED ${sources})
  tilewright_own_target(tilewright_${name})
  target_include_directories(tilewright_${name}
    PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(tilewright_${name} PRIVATE fmt::fmt)
  # Most sources take less time to compile than these do to parse.
  target_precompile_headers(tilewright_${name} PRIVATE <algorithm> <array> <functional> <map>
    <memory> <optional> <set> <span> <string> <unordered_map> <variant> <vector> <fmt/format.h>)
  add_custom_command(TARGET tilewright_${name} PRE_LINK VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLAYER=${name}
            -P ${PROJECT_SOURCE_DIR}/cmake/check_layer.cmake)
endfunction()

# A library of a folder's sources, but for main.cpp. As one unit they parse the headers only once.
function(tilewright_folder_library target kind folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(${target} ${kind} ${sources})
  tilewright_own_target(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()
