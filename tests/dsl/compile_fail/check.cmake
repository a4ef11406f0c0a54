# Compiles mistakes.cpp.in. Each line that ends in "// error: TEXT" must be named in the output and
# give exactly one error, which holds TEXT; no other error may appear.
cmake_minimum_required(VERSION 3.22)
set(source ${CMAKE_CURRENT_LIST_DIR}/mistakes.cpp.in)
execute_process(
  COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C ${COMPILER} -std=c++20 -fsyntax-only -w
          -I${ROOT}/runtime/include -I${ROOT}/dsl/include -I${ROOT}/jit/include -x c++ ${source}
  ERROR_VARIABLE output)

# Semicolons and brackets would upset CMake's lists.
function(split_lines text result)
  string(REGEX REPLACE "[][;]" " " text "${text}")
  string(REPLACE "\n" " ;" text "${text}")
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

file(READ ${source} text)
split_lines("${text}" lines)
split_lines("${output}" errors)
list(FILTER errors INCLUDE REGEX "^[^ ].*:[0-9]+: error: ")

set(number 0)
foreach(line IN LISTS lines)
  math(EXPR number "${number} + 1")
  if(NOT line MATCHES "// error: (.*) $")
    continue()
  endif()
  set(expected "${CMAKE_MATCH_1}")
  set(matching "${errors}")
  list(FILTER matching INCLUDE REGEX "${expected}")
  if(NOT matching OR NOT output MATCHES "mistakes.cpp.in:${number}:")
    message(FATAL_ERROR "line ${number} did not give \"${expected}\":\n${output}")
  endif()
  list(GET matching 0 error)
  list(FIND errors "${error}" position)
  list(REMOVE_AT errors ${position})
endforeach()
if(errors)
  message(FATAL_ERROR "errors that no line expects: ${errors}\n${output}")
endif()
