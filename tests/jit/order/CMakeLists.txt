tilewright_test(order tilewright_jit)
