tilewright_test(llama tilewright_llama)
add_dependencies(llama_test tilewright-llama)
target_compile_definitions(llama_test PRIVATE LLAMA_PROGRAM="$<TARGET_FILE:tilewright-llama>"
  GGUF_BLOCKS="${PROJECT_SOURCE_DIR}/tests/jit/library/data/blocks.gguf")
set_target_properties(llama_test PROPERTIES UNITY_BUILD ON)
