tilewright_test(runtime TBB::tbb)
target_include_directories(runtime_test SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_compile_definitions(runtime_test PRIVATE TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Catch2 is most of the cost of each file, so they are compiled together.
set_target_properties(runtime_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
