tilewright_test(planner tilewright_jit)
target_compile_definitions(planner_test PRIVATE GOLDEN_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/golden")
