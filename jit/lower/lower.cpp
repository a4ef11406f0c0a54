#include "jit/lower/lower.hpp"

#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"

namespace tilewright::detail {

std::shared_ptr<const Program> lower(const Graph& graph, const CodeOptions& options) {
  auto program = std::make_shared<Program>();
  program->graph = graph;
  program->options = options;

  remove_dead_values(program->graph);
  // Retiling recognises slices by their symbolic lengths, which specialising folds away.
  retile(*program);
  specialise(program->graph);
  merge_equal_values(program->graph);
  // Matmuls absorb the transposes that canonicalising makes explicit.
  canonicalise(program->graph);
  plan_matmuls(*program);
  if (options.machine.fma) fuse_multiply_adds(program->graph);
  choose_sinks(*program);
  schedule(*program);
  vectorise(*program);
  pace(*program);
  plan_stores(*program);
  // Only now is it known which parallel loops have nothing between them.
  form_grids(*program);
  assign_storage(*program);
  return program;
}

Footprint footprint_of(const Program& program) { return program.footprint; }

}  // namespace tilewright::detail
