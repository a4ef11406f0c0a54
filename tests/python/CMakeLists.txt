if(NOT TILEWRIGHT_PYTHON)
  return()
endif()

function(tilewright_python_test name script)
  add_test(NAME python_${name}
    COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${PROJECT_BINARY_DIR}/python
            XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache BUILD=${PROJECT_BINARY_DIR}
            CXX=${CMAKE_CXX_COMPILER} "CXXFLAGS=${CMAKE_CXX_FLAGS}"
            ${Python_EXECUTABLE} -B ${script} ${ARGN})
endfunction()

# test_torch.py is left to `./dev torch`, and installed.py to `./dev wheel`.
find_package(Python REQUIRED COMPONENTS Interpreter)
foreach(name calls modules library processes packaging)
  tilewright_python_test(${name} ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
endforeach()
tilewright_python_test(lesson ${PROJECT_SOURCE_DIR}/examples/python/lesson.py)
tilewright_python_test(dask ${PROJECT_SOURCE_DIR}/examples/dask/heat_dask.py
  --rows 301 --columns 77 --steps 5 --blocks 3)

# Never built here. It only gives clang-tidy the flags for the tests' kernel file.
add_library(python_kernels_lint OBJECT EXCLUDE_FROM_ALL kernels.cpp)
tilewright_own_target(python_kernels_lint)
target_link_libraries(python_kernels_lint PRIVATE tilewright::tilewright)
