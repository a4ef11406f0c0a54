set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_FOUND)
  message(STATUS "There is no MPI, so its example is left out; ./dev mpi installs Open MPI")
  return()
endif()

add_executable(heat_mpi heat_mpi.cpp)
tilewright_own_target(heat_mpi)
target_include_directories(heat_mpi PRIVATE ..)
target_compile_options(heat_mpi PRIVATE -Og)
target_link_libraries(heat_mpi PRIVATE tilewright::tilewright MPI::MPI_CXX)

# Three processes have a middle one, and no size here divides evenly.
foreach(processes 2 3)
  add_test(NAME mpi_${processes}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh $<TARGET_FILE:heat_mpi> 301 77 20)
  set_tests_properties(mpi_${processes} PROPERTIES
    ENVIRONMENT "PROCESSES=${processes};XDG_CACHE_HOME=${PROJECT_BINARY_DIR}/test-cache"
    PASS_REGULAR_EXPRESSION "${processes} processes agree exactly with one")
endforeach()
