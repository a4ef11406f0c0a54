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

# GPT-2: a library for tests and benchmarks, and the program.
find_library(PCRE2_LIBRARY pcre2-8 REQUIRED)
tilewright_folder_library(tilewright_gpt2 STATIC gpt2)
target_include_directories(tilewright_gpt2 PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(tilewright_gpt2 SYSTEM PRIVATE ${PCRE2_INCLUDE_DIR})
target_link_libraries(tilewright_gpt2
  PUBLIC tilewright::kernels PRIVATE nlohmann_json::nlohmann_json ${PCRE2_LIBRARY})
target_compile_options(tilewright_gpt2 PRIVATE $<$<CONFIG:Release>:-O1>)

add_executable(tilewright-gpt2 gpt2/main.cpp)
tilewright_own_target(tilewright-gpt2)
target_link_libraries(tilewright-gpt2 PRIVATE tilewright_gpt2 CLI11::CLI11 fmt::fmt)
target_compile_options(tilewright-gpt2 PRIVATE -O0)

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
    target_link_libraries(lesson_${name} PRIVATE tilewright::tilewright)
    add_dependencies(lessons lesson_${name})
    add_test(NAME lesson_${name} COMMAND lesson_${name})
    set_tests_properties(lesson_${name} PROPERTIES
      ENVIRONMENT "TILEWRIGHT_CACHE=off;TILEWRIGHT_VERIFY=1")
  endforeach()
endif()
