tilewright_test(gpt2 tilewright_gpt2)
add_dependencies(gpt2_test tilewright-gpt2)
target_compile_definitions(gpt2_test PRIVATE GPT2_PROGRAM="$<TARGET_FILE:tilewright-gpt2>")
