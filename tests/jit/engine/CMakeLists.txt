find_package(TBB REQUIRED)

add_executable(engine_sample programs/sample.cpp)
tilewright_own_target(engine_sample)
target_include_directories(engine_sample PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(engine_sample PRIVATE -O0)
target_link_libraries(engine_sample PRIVATE tilewright_jit)

tilewright_test(engine tilewright_jit TBB::tbb)
add_dependencies(engine_test engine_sample)
target_compile_definitions(engine_test PRIVATE
  SAMPLE="$<TARGET_FILE:engine_sample>"
  JIT_LIBRARY="$<TARGET_SONAME_FILE:tilewright_jit>"
  RUNTIME_FOLDER="$<TARGET_FILE_DIR:tilewright_runtime>"
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}"
  C_COMPILER="${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}"
  CXX_COMPILER="${CMAKE_CXX_COMPILER}")
