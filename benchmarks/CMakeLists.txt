# Tilewright's side of the benchmarks. The peers are a project of their own, in peers/.
add_library(bench_tilewright MODULE
  contender/contender.cpp ours/first_kernels.cpp ours/image_kernels.cpp ours/language_kernels.cpp
  ours/quantised.cpp ours/tilewright.cpp ours/unseen_kernels.cpp)
tilewright_own_target(bench_tilewright)
target_include_directories(bench_tilewright PRIVATE contender)
target_compile_definitions(bench_tilewright PRIVATE TILEWRIGHT_BENCH_VERSION="${PROJECT_VERSION}")
target_link_libraries(bench_tilewright PRIVATE tilewright_gpt2)
set_target_properties(tilewright_gpt2 PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(bench_probe ours/probe.cpp)
tilewright_own_target(bench_probe)
target_link_libraries(bench_probe PRIVATE tilewright::kernels)

add_executable(bench_planning planning.cpp)
tilewright_own_target(bench_planning)
target_link_libraries(bench_planning PRIVATE tilewright_jit)

add_executable(bench_maths maths/main.cpp maths/peers.cpp)
tilewright_own_target(bench_maths)
target_link_libraries(bench_maths PRIVATE tilewright_jit ${CMAKE_DL_LIBS})

# Everyday kernels and their peers share one program, which is built for this CPU alone.
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND)
  file(GLOB kernels CONFIGURE_DEPENDS everyday/kernels*.cpp)
  file(GLOB peers CONFIGURE_DEPENDS everyday/peers*.cpp)
  add_executable(bench_everyday EXCLUDE_FROM_ALL everyday/main.cpp ${kernels} ${peers})
  tilewright_own_target(bench_everyday)
  target_link_libraries(bench_everyday PRIVATE tilewright::tilewright Eigen3::Eigen)
  # GCC 12 warns of its own AVX-512 intrinsics, wherever Eigen inlines them.
  set_source_files_properties(${peers} PROPERTIES COMPILE_OPTIONS
    "-O3;-march=native;-DNDEBUG;$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS -O0)
endif()
