# Usage: cmake -DROOT=CHECKOUT -DLAYER=NAME -P check_layer.cmake
# Fails if a layer includes what it may not use. Linking already hides the public headers of later
# layers, but internal headers are all found from the root.
cmake_minimum_required(VERSION 3.22)

set(banned_runtime "dsl|jit|examples|tests|benchmarks|llvm")
set(banned_dsl "jit|examples|tests|benchmarks|llvm|tbb|oneapi")
set(banned_jit "examples|tests|benchmarks|tbb|oneapi")
set(banned_examples "runtime|dsl|jit|tests|benchmarks|llvm")

# Each folder of jit/ may use only those before it. The interpreter is the oracle for the four before
# it, so it uses none of them, and the library is written as a user would write it.
set(jit_folders machine rewrite schedule loops llvm interpreter kernel library tools python)
set(later ${jit_folders})
foreach(folder IN LISTS jit_folders)
  list(POP_FRONT later)
  list(JOIN later "|" banned_in_${folder})
endforeach()
set(banned_in_interpreter "machine|rewrite|schedule|loops|llvm|kernel|library|tools|python")

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${LAYER}/*.cpp ${ROOT}/${LAYER}/*.hpp)
foreach(file IN LISTS files)
  set(banned ${banned_${LAYER}})
  if(file MATCHES "^jit/([a-z]+)/" AND NOT CMAKE_MATCH_1 STREQUAL include)
    if(NOT CMAKE_MATCH_1 IN_LIST jit_folders)
      message(SEND_ERROR "${file} is in a folder that has no place in the order of jit/")
    elseif(banned_in_${CMAKE_MATCH_1})
      string(APPEND banned "|jit/(${banned_in_${CMAKE_MATCH_1}})")
    endif()
  endif()
  if(file MATCHES "^([a-z]+/include|jit/library)/")
    string(APPEND banned "|runtime|dsl|jit|llvm|tbb|oneapi|fmt|nlohmann")
  elseif(NOT file MATCHES "^jit/llvm/")
    string(APPEND banned "|llvm")
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include *[<\"](\\.\\./)*(${banned})/")
  if(lines)
    message(SEND_ERROR "${file} reaches outside what its folder may use: ${lines}")
  endif()
endforeach()
