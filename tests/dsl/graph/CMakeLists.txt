tilewright_test(graph tilewright_dsl)
