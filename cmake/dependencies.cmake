# Finds what the build needs, and names all that is missing or too old in one message.

set(tilewright_missing "")

# Finds `package`, which Debian calls `debian`. Further arguments go to find_package.
macro(tilewright_require package least debian)
  # The version is compared here because some packages refuse a request for an older major one.
  find_package(${package} CONFIG QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    list(APPEND tilewright_missing "${package} ${least} or newer was not found (${debian})")
  elseif(${package}_VERSION VERSION_LESS ${least})
    list(APPEND tilewright_missing
      "${package} ${${package}_VERSION} in ${${package}_DIR} is older than ${least} (${debian})")
    unset(${package}_DIR CACHE)
  endif()
endmacro()

# The same for a library that has no CMake package.
macro(tilewright_require_header variable header debian)
  find_path(${variable} ${header})
  if(NOT ${variable})
    list(APPEND tilewright_missing "${header} was not found (${debian})")
  endif()
endmacro()

if((CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12) OR
   (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16))
  list(APPEND tilewright_missing
    "${CMAKE_CXX_COMPILER} is version ${CMAKE_CXX_COMPILER_VERSION}; GCC 12 or Clang 16 is the least")
endif()

# Debian's default LLVM is too old, so its versioned folders are searched first.
tilewright_require(LLVM 19 "llvm-22-dev or llvm-19-dev"
  HINTS /usr/lib/llvm-22 /usr/lib/llvm-19 /usr/lib/llvm-21 /usr/lib/llvm-20)
if(LLVM_FOUND AND NOT TARGET LLVM)
  list(APPEND tilewright_missing "the LLVM in ${LLVM_DIR} was built without its shared library")
endif()
# Tilewright derives from LLVM's classes, which without their type information fails only at load time.
if(LLVM_FOUND AND NOT LLVM_ENABLE_RTTI)
  list(APPEND tilewright_missing
    "the LLVM in ${LLVM_DIR} was built without LLVM_ENABLE_RTTI (llvm-22-dev or llvm-19-dev)")
endif()
tilewright_require(TBB 2021.5 libtbb-dev)
tilewright_require(fmt 9 libfmt-dev)
tilewright_require(nlohmann_json 3.10 nlohmann-json3-dev)
tilewright_require(CLI11 2.1 libcli11-dev)
tilewright_require_header(XXHASH_INCLUDE_DIR xxhash.h libxxhash-dev)
# Debian's CMake package for libzip fails unless libzip's programs are installed too.
tilewright_require_header(ZIP_INCLUDE_DIR zip.h libzip-dev)
if(PROJECT_IS_TOP_LEVEL AND NOT SKBUILD)
  tilewright_require(Eigen3 3.4 libeigen3-dev)
  tilewright_require_header(PCRE2_INCLUDE_DIR pcre2.h libpcre2-dev)
endif()
if(BUILD_TESTING)
  tilewright_require(Catch2 2.13 catch2)
  tilewright_require_header(DLPACK_INCLUDE_DIR dlpack/dlpack.h libdlpack-dev)
endif()

if(tilewright_missing)
  list(JOIN tilewright_missing "\n  " lines)
  message(FATAL_ERROR "Tilewright cannot be built:\n  ${lines}\n"
    "On Debian, ${PROJECT_SOURCE_DIR}/dev deps installs the packages named in brackets.")
endif()
message(STATUS "Tilewright uses LLVM ${LLVM_VERSION} from ${LLVM_DIR}")
