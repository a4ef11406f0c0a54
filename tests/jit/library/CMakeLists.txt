tilewright_test(library tilewright_registry)
set_target_properties(library_test PROPERTIES UNITY_BUILD ON)
target_compile_definitions(library_test
  PRIVATE GGUF_BLOCKS="${CMAKE_CURRENT_SOURCE_DIR}/data/blocks.gguf")
