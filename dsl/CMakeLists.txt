tilewright_layer(dsl)
target_link_libraries(tilewright_dsl PUBLIC tilewright_runtime)

# The tracer's files are small and share their headers, so one unit compiles several times faster.
file(GLOB tracer_sources trace/*.cpp)
set_source_files_properties(${tracer_sources} PROPERTIES UNITY_GROUP tracer)
set_target_properties(tilewright_dsl PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
