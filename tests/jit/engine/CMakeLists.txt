find_package(TBB REQUIRED)

foreach(program sample hardship)
  add_executable(engine_${program} programs/${program}.cpp)
  tilewright_own_target(engine_${program})
  target_include_directories(engine_${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(engine_${program} PRIVATE -O0)
  target_link_libraries(engine_${program} PRIVATE tilewright_jit)
endforeach()

tilewright_test(engine tilewright_jit TBB::tbb)
add_dependencies(engine_test engine_sample engine_hardship)
target_compile_definitions(engine_test PRIVATE
  SAMPLE="$<TARGET_FILE:engine_sample>"
  HARDSHIP="$<TARGET_FILE:engine_hardship>"
  JIT_LIBRARY="$<TARGET_SONAME_FILE:tilewright_jit>"
  RUNTIME_FOLDER="$<TARGET_FILE_DIR:tilewright_runtime>"
  SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  LLVM_TOOLS="${LLVM_TOOLS_BINARY_DIR}"
  C_COMPILER="${CMAKE_C_COMPILER} ${CMAKE_C_FLAGS} ${CMAKE_EXE_LINKER_FLAGS}"
  CXX_COMPILER="${CMAKE_CXX_COMPILER}")
