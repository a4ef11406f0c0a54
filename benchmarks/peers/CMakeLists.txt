# The C++ peers, one library each. This is a project of its own, so that neither their flags nor
# their dependencies reach Tilewright's build. A peer that is not found gets no target.
cmake_minimum_required(VERSION 3.22)
project(tilewright_peers LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(PEER_ARCH native CACHE STRING "The -march of the peers that are compiled here")
set(PEER_PREFIXES "" CACHE STRING "Where to look before the system's folders")
add_compile_options(-O3 -DNDEBUG -march=${PEER_ARCH})
find_package(OpenMP REQUIRED)

add_library(contender OBJECT ../contender/contender.cpp)
target_include_directories(contender PUBLIC ../contender)

function(peer name)
  add_library(${name} MODULE ${name}.cpp)
  target_link_libraries(${name} PRIVATE contender ${ARGN})
  file(APPEND ${PROJECT_BINARY_DIR}/found.txt "${name}\n")
endfunction()

# Looks afresh each time, since a peer may have been installed or removed.
function(installed_peer name header library)
  find_path(include_dir ${header} HINTS ${PEER_PREFIXES}
    PATH_SUFFIXES include openblas openblas-pthread NO_CACHE)
  find_library(library_file ${library} HINTS ${PEER_PREFIXES} PATH_SUFFIXES lib lib64 NO_CACHE)
  if(include_dir AND library_file)
    peer(${name} ${library_file})
    target_include_directories(${name} SYSTEM PRIVATE ${include_dir})
  endif()
endfunction()

file(WRITE ${PROJECT_BINARY_DIR}/found.txt "")
peer(plain OpenMP::OpenMP_CXX)
find_package(Eigen3 QUIET NO_MODULE)
if(Eigen3_FOUND)
  peer(eigen Eigen3::Eigen OpenMP::OpenMP_CXX)
endif()
installed_peer(openblas openblas_config.h openblas)
installed_peer(onednn dnnl.hpp dnnl)
installed_peer(halide Halide.h Halide)
if(TARGET halide)
  # Its kernels are compiled at run time, and its header is slow to optimise.
  target_compile_options(halide PRIVATE -O1)
endif()
