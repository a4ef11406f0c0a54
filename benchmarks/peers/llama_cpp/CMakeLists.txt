# What the benchmarks build over llama.cpp's libraries. suite/setup.py builds those first.
cmake_minimum_required(VERSION 3.22)
project(tilewright_llama_cpp LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(LLAMA_SOURCE "" CACHE PATH "llama.cpp's source")
set(LLAMA_LIBRARIES "" CACHE PATH "The folder of its libraries")
add_compile_options(-O1)
include_directories(SYSTEM ${LLAMA_SOURCE}/include ${LLAMA_SOURCE}/ggml/include)
link_directories(${LLAMA_LIBRARIES})

add_library(ggml_peer MODULE ggml.cpp ../../contender/contender.cpp)
target_include_directories(ggml_peer PRIVATE ../../contender)
target_link_libraries(ggml_peer PRIVATE ggml-cpu ggml-base)

add_executable(llama_logits logits.cpp)
target_link_libraries(llama_logits PRIVATE llama ggml ggml-base)
