# Usage: cmake -DROOT=CHECKOUT -DLAYER=NAME -P check_layer.cmake
# Fails if a layer includes what it may not use. Linking already hides the public headers of later
# layers, but internal headers are all found from the root.

set(banned_runtime "dsl|jit|examples|tests|benchmarks|llvm")
set(banned_dsl "jit|examples|tests|benchmarks|llvm|tbb|oneapi")
set(banned_jit "examples|tests|benchmarks|tbb|oneapi")
set(banned_examples "runtime|dsl|jit|tests|benchmarks|llvm")

file(GLOB_RECURSE files RELATIVE ${ROOT} ${ROOT}/${LAYER}/*.cpp ${ROOT}/${LAYER}/*.hpp)
foreach(file IN LISTS files)
  set(banned ${banned_${LAYER}})
  if(file MATCHES "^[a-z]+/include/")
    string(APPEND banned "|runtime|dsl|jit|llvm|tbb|oneapi|fmt|nlohmann")
  elseif(NOT file MATCHES "^jit/llvm/")
    string(APPEND banned "|llvm")
  endif()
  file(STRINGS ${ROOT}/${file} lines REGEX "^ *# *include *[<\"](\\.\\./)*(${banned})/")
  if(lines)
    message(SEND_ERROR "${file} reaches outside what ${LAYER}/ may use: ${lines}")
  endif()
endforeach()
