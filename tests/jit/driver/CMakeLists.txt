# A user's own program, driven from Python so that NumPy writes and reads its files.
add_executable(my_kernels my_kernels.cpp odd_kernels.cpp)
tilewright_own_target(my_kernels)
target_compile_options(my_kernels PRIVATE -O0)
target_link_libraries(my_kernels PRIVATE tilewright::main)

# The first Python on the path may not be the one that the system's NumPy is for.
foreach(python python3 /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import numpy" RESULT_VARIABLE lacks OUTPUT_QUIET ERROR_QUIET)
  if(lacks EQUAL 0)
    set(numpy_python ${python})
    break()
  endif()
endforeach()
if(NOT numpy_python)
  message(STATUS "No python3 has NumPy, so the command line's tests will fail; run ./dev deps")
  set(numpy_python python3)
endif()

foreach(name run inputs tools report)
  add_test(NAME command_line_${name}
    COMMAND ${numpy_python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(command_line_${name} PROPERTIES
    ENVIRONMENT "PROGRAM=$<TARGET_FILE:my_kernels>;TILEWRIGHT_CACHE=off;TILEWRIGHT_VERIFY=1" SKIP_RETURN_CODE 77)
endforeach()

add_dependencies(my_kernels swish_module)
foreach(name kernel_files module_cache)
  add_test(NAME command_line_${name}
    COMMAND ${CMAKE_COMMAND} -E env PROGRAM=$<TARGET_FILE:my_kernels> TILEWRIGHT_VERIFY=1
            MODULE=$<TARGET_FILE:swish_module> XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache
            CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}"
            ${numpy_python} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
