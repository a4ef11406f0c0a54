tilewright_test(math tilewright_jit)
