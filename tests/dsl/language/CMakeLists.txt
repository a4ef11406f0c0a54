tilewright_test(language tilewright_jit)
target_compile_definitions(language_test PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/golden")
