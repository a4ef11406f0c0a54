# Each pass alone: this program in, that program out. Nothing here makes machine code.
tilewright_test(passes tilewright_jit)
# Headers are most of the cost of each file, so those that share them are compiled together.
set_target_properties(passes_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(loop_cleanup_test.cpp loop_shapes_test.cpp loop_shuffles_test.cpp
  loop_vectors_test.cpp PROPERTIES UNITY_GROUP loops)
set_source_files_properties(graph_loops_test.cpp graph_shapes_test.cpp graph_test.cpp
  remarks_test.cpp schedule_test.cpp
  PROPERTIES UNITY_GROUP graphs)
