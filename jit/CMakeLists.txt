tilewright_layer(jit)
add_library(tilewright::tilewright ALIAS tilewright_jit)
target_link_libraries(tilewright_jit PUBLIC tilewright_dsl PRIVATE LLVM nlohmann_json::nlohmann_json)

# Only llvm/ can see LLVM's headers.
file(GLOB_RECURSE llvm_sources CONFIGURE_DEPENDS llvm/*.cpp)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE llvm_includes)
set_source_files_properties(${llvm_sources} PROPERTIES COMPILE_OPTIONS "${llvm_includes}")

# The interpreter's loops over elements are too slow to test with unless they are optimised.
set_source_files_properties(
  interpreter/accesses.cpp interpreter/arithmetic.cpp interpreter/convert.cpp
  interpreter/indexing.cpp interpreter/memory.cpp interpreter/operations.cpp
  interpreter/races.cpp interpreter/value.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off")
