# Each of these needs a process that has not used oneTBB yet.
add_executable(runtime_shutdown main.cpp)
tilewright_own_target(runtime_shutdown)
target_include_directories(runtime_shutdown PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(runtime_shutdown PRIVATE tilewright_runtime TBB::tbb)
foreach(setting IN ITEMS plain control late_control arena_of_one arena_without_workers quota
                         early_fork)
  add_test(NAME shutdown_${setting} COMMAND runtime_shutdown ${setting})
endforeach()
