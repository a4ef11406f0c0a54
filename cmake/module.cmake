# tilewright_add_module(NAME SOURCE...) builds kernel files ahead of time into NAME.so, which the
# `tilewright` command, Python's `load` and `tw::load_module` take in place of the source.
function(tilewright_add_module name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE tilewright::kernels)
  # Hidden names keep two versions of one file apart in a process.
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_VISIBILITY_PRESET hidden)
endfunction()
