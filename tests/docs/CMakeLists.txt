find_program(PYTHON3 python3 REQUIRED)
add_test(NAME docs COMMAND ${PYTHON3} -B ${CMAKE_CURRENT_SOURCE_DIR}/check_docs.py
  ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/compile_commands.json)
