# The `tilewright` program. Tests link its registry too.
tilewright_folder_library(tilewright_reference STATIC reference)
target_include_directories(tilewright_reference PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(tilewright_reference PUBLIC tilewright::runtime)
target_compile_options(tilewright_reference PRIVATE -O2)

tilewright_folder_library(tilewright_registry OBJECT program)
target_link_libraries(tilewright_registry PUBLIC tilewright::kernels tilewright_reference)
target_compile_options(tilewright_registry PRIVATE -O0)

add_executable(tilewright $<TARGET_OBJECTS:tilewright_registry>)
target_link_libraries(tilewright PRIVATE tilewright::main tilewright::kernels tilewright_reference)

# A wheel holds nothing more.
if(SKBUILD)
  return()
endif()

# What the language models share: the tokeniser, and the printing of text.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
tilewright_folder_library(tilewright_common STATIC common)
target_include_directories(tilewright_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tilewright_common SYSTEM PRIVATE ${PCRE2_INCLUDE_DIR})
target_link_libraries(tilewright_common PUBLIC tilewright::runtime PRIVATE fmt::fmt ${PCRE2_LIBRARY})
target_compile_options(tilewright_common PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(tilewright_common PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Each model is a library for tests and benchmarks, and a program.
foreach(model IN ITEMS gpt2 llama)
  tilewright_folder_library(tilewright_${model} STATIC ${model})
  target_link_libraries(tilewright_${model} PUBLIC tilewright::kernels tilewright_common)

  add_executable(tilewright-${model} ${model}/main.cpp)
  tilewright_own_target(tilewright-${model})
  target_link_libraries(tilewright-${model} PRIVATE tilewright_${model} CLI11::CLI11 fmt::fmt)
  target_compile_options(tilewright-${model} PRIVATE -O0)
endforeach()
target_link_libraries(tilewright_gpt2 PRIVATE nlohmann_json::nlohmann_json)
target_compile_options(tilewright_gpt2 PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(tilewright_llama PRIVATE fmt::fmt)
target_compile_options(tilewright_llama PRIVATE $<$<CONFIG:Release>:-Og>)

# The demo. It is built for this machine's CPU, and so only on request.
add_executable(tilewright-demo EXCLUDE_FROM_ALL demo/main.cpp demo/eigen_peer.cpp)
tilewright_own_target(tilewright-demo)
target_link_libraries(tilewright-demo PRIVATE tilewright::kernels Eigen3::Eigen fmt::fmt)
target_compile_definitions(tilewright-demo
  PRIVATE TILEWRIGHT_DEMO_FOLDER="${PROJECT_BINARY_DIR}/demo")
# GCC 12 warns of its own AVX-512 headers once Eigen inlines them.
set_source_files_properties(demo/eigen_peer.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-DNDEBUG;-w")

# The lessons check themselves, so each is a test.
if(BUILD_TESTING)
  file(GLOB lessons CONFIGURE_DEPENDS lessons/*.cpp)
  add_custom_target(lessons)
  add_subdirectory(mpi)
  foreach(name swish softmax heat)
    tilewright_add_module(${name}_module kernel_files/${name}.cpp)
    tilewright_own_target(${name}_module)
    target_compile_options(${name}_module PRIVATE -O0)
  endforeach()
  foreach(source IN LISTS lessons)
    cmake_path(GET source STEM name)
    add_executable(lesson_${name} ${source})
    tilewright_own_target(lesson_${name})
    target_link_libraries(lesson_${name} PRIVATE tilewright::tilewright tilewright::kernels)
    add_dependencies(lessons lesson_${name})
    add_test(NAME lesson_${name} COMMAND lesson_${name})
    set_tests_properties(lesson_${name} PROPERTIES
      ENVIRONMENT "TILEWRIGHT_CACHE=off;TILEWRIGHT_VERIFY=1")
  endforeach()
endif()
