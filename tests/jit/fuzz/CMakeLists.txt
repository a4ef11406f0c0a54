file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kernel_fuzz ${sources})
tilewright_own_target(kernel_fuzz)
target_link_libraries(kernel_fuzz PRIVATE test_support tilewright_jit)

add_test(NAME random_kernels COMMAND kernel_fuzz 0 240)
add_test(NAME random_kernels_everywhere COMMAND kernel_fuzz 1000 12 --everywhere)
