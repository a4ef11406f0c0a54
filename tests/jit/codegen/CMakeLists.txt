tilewright_test(codegen tilewright_jit)
target_compile_definitions(codegen_test PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/golden")
