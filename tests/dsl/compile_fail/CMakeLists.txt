# Every mistake is in one file, so that one run of the compiler checks them all.
add_test(NAME compile_fail COMMAND ${CMAKE_COMMAND}
  -DCOMPILER=${CMAKE_CXX_COMPILER} -DROOT=${PROJECT_SOURCE_DIR}
  -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
