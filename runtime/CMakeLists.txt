tilewright_layer(runtime)
add_library(tilewright::runtime ALIAS tilewright_runtime)
target_link_libraries(tilewright_runtime PRIVATE TBB::tbb nlohmann_json::nlohmann_json)
set_source_files_properties(launch/team.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=thread)
