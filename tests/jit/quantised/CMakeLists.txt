tilewright_test(quantised tilewright::kernels)
set_target_properties(quantised_test PROPERTIES UNITY_BUILD ON)
