tilewright_layer(jit)
add_library(tilewright::tilewright ALIAS tilewright_jit)
target_link_libraries(tilewright_jit PUBLIC tilewright_dsl PRIVATE LLVM nlohmann_json::nlohmann_json)

# Only llvm/ can see LLVM's headers.
file(GLOB_RECURSE llvm_sources CONFIGURE_DEPENDS llvm/*.cpp)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE llvm_includes)
set_source_files_properties(${llvm_sources} PROPERTIES COMPILE_OPTIONS "${llvm_includes}")
