if(TILEWRIGHT_INSTALL)
  add_test(NAME moved_prefix
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/consume.sh prefix ${PROJECT_BINARY_DIR})
  set_tests_properties(moved_prefix PROPERTIES
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS}")
endif()

add_test(NAME missing_dependencies
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${CMAKE_CURRENT_BINARY_DIR}/missing
          -DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON -DLLVM_DIR=${CMAKE_CURRENT_BINARY_DIR}/old-llvm)
file(CONFIGURE OUTPUT old-llvm/LLVMConfig.cmake CONTENT "set(LLVM_VERSION 14.0.6)\n")
set_tests_properties(missing_dependencies PROPERTIES PASS_REGULAR_EXPRESSION
  "LLVM 14.0.6 in .* is older than 19 .*TBB 2021.5 or newer was not found \\(libtbb-dev\\)")

add_test(NAME llvm_without_rtti
  COMMAND ${CMAKE_COMMAND} -S ${PROJECT_SOURCE_DIR} -B ${CMAKE_CURRENT_BINARY_DIR}/no-rtti
          -DLLVM_DIR=${CMAKE_CURRENT_BINARY_DIR}/llvm-no-rtti)
file(CONFIGURE OUTPUT llvm-no-rtti/LLVMConfig.cmake CONTENT
  "set(LLVM_VERSION 22.1.0)\nset(LLVM_ENABLE_RTTI OFF)\nadd_library(LLVM SHARED IMPORTED)\n")
set_tests_properties(llvm_without_rtti PROPERTIES PASS_REGULAR_EXPRESSION
  "cannot be built:.*llvm-no-rtti was built without LLVM_ENABLE_RTTI")

set(check_layer -P ${PROJECT_SOURCE_DIR}/cmake/check_layer.cmake)
add_test(NAME examples_use_the_public_api
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DLAYER=examples ${check_layer})
file(CONFIGURE OUTPUT backwards/runtime/wrong.cpp CONTENT "#include \"dsl/graph/graph.hpp\"\n")
add_test(NAME backward_use_is_refused
  COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_BINARY_DIR}/backwards -DLAYER=runtime
          ${check_layer})
set_tests_properties(backward_use_is_refused PROPERTIES
  PASS_REGULAR_EXPRESSION "runtime/wrong.cpp reaches outside")

# In a tree of one file, jit/FROM includes a header of jit/TO.
function(check_jit_include from to)
  set(name jit_${from}_includes_${to})
  file(CONFIGURE OUTPUT ${name}/jit/${from}/one.cpp CONTENT "#include \"jit/${to}/other.hpp\"\n")
  add_test(NAME ${name}
    COMMAND ${CMAKE_COMMAND} -DROOT=${CMAKE_CURRENT_BINARY_DIR}/${name} -DLAYER=jit ${check_layer})
  if(ARGN)
    set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "jit/${from}/one.cpp ${ARGN}")
  endif()
endfunction()
check_jit_include(loops schedule)
check_jit_include(schedule loops "reaches outside")
check_jit_include(machine tools "reaches outside")
check_jit_include(interpreter rewrite "reaches outside")
check_jit_include(library kernel "reaches outside")
check_jit_include(unlisted machine "is in a folder that has no place")

# Never built here. It only gives clang-tidy the flags for the consumer's own sources.
add_library(consumer_lint OBJECT EXCLUDE_FROM_ALL
  consumer/negate.cpp consumer/own_program.cpp consumer/runtime_only.cpp)
tilewright_own_target(consumer_lint)
target_link_libraries(consumer_lint PRIVATE tilewright::kernels)
