# Uses every public name as a user spells it, so that a change which would break a user's program
# fails here. Add to these tests; never edit one to fit a change. tests/jit/driver does the same for
# the command line, and the tests of each part go deeper.
tilewright_test(api tilewright::tilewright tilewright::kernels)
add_dependencies(api_test softmax_module)
set_source_files_properties(module_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SOFTMAX_MODULE="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/softmax_module.so")
set_source_files_properties(gguf_test.cpp
  PROPERTIES COMPILE_DEFINITIONS TEST_DATA="${PROJECT_SOURCE_DIR}/tests/runtime/data")
