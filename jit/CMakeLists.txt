tilewright_layer(jit EXCEPT "library|python")
add_library(tilewright::tilewright ALIAS tilewright_jit)
target_link_libraries(tilewright_jit PUBLIC tilewright_dsl PRIVATE LLVM nlohmann_json::nlohmann_json)

find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
target_include_directories(tilewright_jit SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(tilewright_jit PRIVATE ${XXHASH_LIBRARY} ${CMAKE_DL_LIBS})

set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_options(tilewright_jit PRIVATE LINKER:--version-script=${exports})
set_property(TARGET tilewright_jit APPEND PROPERTY LINK_DEPENDS ${exports})

# LLVM is given pointers to this library's functions, so dlclose must leave it in place.
target_link_options(tilewright_jit PRIVATE LINKER:-z,nodelete)

# The disk cache tells one build from another by these ids.
foreach(layer runtime dsl jit)
  target_link_options(tilewright_${layer} PRIVATE LINKER:--build-id)
endforeach()

# Each exported kernel's header holds a copy of export.h.
set(export_h ${PROJECT_SOURCE_DIR}/runtime/include/tilewright/export.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${export_h})
file(READ ${export_h} export_h_text)
file(CONFIGURE OUTPUT generated/export_h.inc CONTENT "R\"(@export_h_text@)\"\n" @ONLY)
set_source_files_properties(tools/export/c_header.cpp
  PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Only llvm/ can see LLVM's headers.
file(GLOB_RECURSE llvm_sources CONFIGURE_DEPENDS llvm/*.cpp)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE llvm_includes)
set_source_files_properties(${llvm_sources} PROPERTIES COMPILE_OPTIONS "${llvm_includes}")

# The interpreter's loops over elements are too slow to test with unless they are optimised.
set_source_files_properties(
  interpreter/accesses.cpp interpreter/arithmetic.cpp interpreter/convert.cpp
  interpreter/indexing.cpp interpreter/memory.cpp interpreter/operations.cpp
  interpreter/races.cpp interpreter/value.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=off" SKIP_PRECOMPILE_HEADERS ON)

# Every call goes through these.
set_source_files_properties(
  kernel/binding.cpp kernel/kernel.cpp kernel/signature.cpp kernel/state.cpp kernel/variants.cpp
  PROPERTIES COMPILE_OPTIONS "-fno-semantic-interposition;-fno-plt" SKIP_PRECOMPILE_HEADERS ON)

# A machine's limits do not depend on the build type.
set_source_files_properties(tools/measure/probes.cpp
  PROPERTIES COMPILE_OPTIONS "-O2;-ffp-contract=fast" SKIP_PRECOMPILE_HEADERS ON)

# The report carries its style sheet and script inside it.
file(READ tools/report/report.css report_css)
file(READ tools/report/report.js report_js)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS tools/report/report.css tools/report/report.js)
configure_file(tools/report/assets.hpp.in report/report_assets.hpp @ONLY)
set_source_files_properties(tools/report/page.cpp PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR}/report)

# The kernel library is written in the public language. Its C++ only traces, so optimising it hard
# would gain nothing.
tilewright_folder_library(tilewright_kernels SHARED library)
add_library(tilewright::kernels ALIAS tilewright_kernels)
target_include_directories(tilewright_kernels
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/library/include>)
target_link_libraries(tilewright_kernels PUBLIC tilewright::tilewright)
target_compile_options(tilewright_kernels PRIVATE $<$<CONFIG:Release>:-Og>)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT TILEWRIGHT_INSTALL)
  set_target_properties(tilewright_kernels PROPERTIES EXCLUDE_FROM_ALL ON)
endif()

# To build a kernel file, the library reads where the headers and libraries are from a list beside it.
set(module_paths "")
foreach(folder runtime dsl jit jit/library)
  string(APPEND module_paths "${PROJECT_SOURCE_DIR}/${folder}/include\n")
endforeach()
foreach(layer kernels jit dsl runtime)
  string(APPEND module_paths "$<TARGET_FILE:tilewright_${layer}>\n")
endforeach()
file(GENERATE OUTPUT $<TARGET_FILE_DIR:tilewright_jit>/tilewright/module-paths-1.txt
  CONTENT "${module_paths}")
set_source_files_properties(tools/module/image.cpp
  PROPERTIES COMPILE_DEFINITIONS TILEWRIGHT_PROJECT_VERSION="${PROJECT_VERSION}")

# These files are small and share their headers, so one unit compiles several times faster.
file(GLOB module_sources CONFIGURE_DEPENDS tools/module/*.cpp)
set_source_files_properties(${module_sources} PROPERTIES UNITY_GROUP module)
set_target_properties(tilewright_jit PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

# The `main` that gives a program which registers kernels every command.
find_package(CLI11 REQUIRED)
add_library(tilewright_main STATIC tools/driver/main.cpp)
add_library(tilewright::main ALIAS tilewright_main)
tilewright_own_target(tilewright_main)
set_target_properties(tilewright_main PROPERTIES POSITION_INDEPENDENT_CODE ON EXPORT_NAME main)
target_include_directories(tilewright_main PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_definitions(tilewright_main PRIVATE TILEWRIGHT_DRIVER_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilewright_main PUBLIC tilewright_jit PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
# Parsing takes no time, and optimising CLI11 takes a lot.
target_compile_options(tilewright_main PRIVATE -O0)

if(TILEWRIGHT_PYTHON)
  add_subdirectory(python)
endif()
