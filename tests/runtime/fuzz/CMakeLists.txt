option(TILEWRIGHT_FUZZ "Link the libFuzzer targets, which needs Clang" OFF)

foreach(format IN ITEMS gguf npy npz safetensors)
  if(TILEWRIGHT_FUZZ)
    add_executable(${format}_fuzz ${format}.cpp)
    target_link_options(${format}_fuzz PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${format}_fuzz OBJECT ${format}.cpp)  # So that it keeps compiling.
  endif()
  tilewright_own_target(${format}_fuzz)
  target_include_directories(${format}_fuzz PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${format}_fuzz PRIVATE tilewright_runtime)
endforeach()
