add_library(lesson_python MODULE kernels.cpp)
tilewright_own_target(lesson_python)
target_include_directories(lesson_python SYSTEM PRIVATE ${DLPACK_INCLUDE_DIR})
target_link_libraries(lesson_python PRIVATE tilewright::tilewright)
