tilewright_test(tools tilewright_jit nlohmann_json::nlohmann_json)
target_compile_definitions(tools_test PRIVATE TOOLS_TEST_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
