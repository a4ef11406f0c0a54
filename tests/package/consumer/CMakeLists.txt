# A user's project. It sets no C++ standard and finds none of Tilewright's dependencies.
cmake_minimum_required(VERSION 3.22)
project(consumer CXX)
enable_testing()

if(TILEWRIGHT_URL)
  include(FetchContent)
  FetchContent_Declare(tilewright GIT_REPOSITORY ${TILEWRIGHT_URL} GIT_TAG ${TILEWRIGHT_COMMIT})
  FetchContent_MakeAvailable(tilewright)
  if(TARGET test_support OR CMAKE_BUILD_TYPE)
    message(FATAL_ERROR "Tilewright added its tests or set the build type")
  endif()
else()
  find_package(tilewright 0.1 REQUIRED)
endif()

add_executable(first-kernels first-kernels.cpp)
target_link_libraries(first-kernels PRIVATE tilewright::tilewright)

add_executable(runtime-only runtime_only.cpp)
target_link_libraries(runtime-only PRIVATE tilewright::runtime)

add_executable(own-program own_program.cpp)
target_link_libraries(own-program PRIVATE tilewright::kernels tilewright::main)

tilewright_add_module(negate negate.cpp)

add_test(NAME first-kernels COMMAND first-kernels)
add_test(NAME runtime-only COMMAND runtime-only)
add_test(NAME own-program COMMAND own-program bench my_softmax)
add_test(NAME module COMMAND own-program run $<TARGET_FILE:negate> 300 -o y.npy --check)

foreach(name IN ITEMS tilewright runtime kernels main)
  foreach(property IN ITEMS COMPILE_OPTIONS COMPILE_DEFINITIONS LINK_OPTIONS)
    get_target_property(flags tilewright::${name} INTERFACE_${property})
    if(flags)
      message(FATAL_ERROR "tilewright::${name} adds ${flags} to its users' targets")
    endif()
  endforeach()
endforeach()
