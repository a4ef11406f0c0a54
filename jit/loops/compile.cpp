#include "jit/loops/compile.hpp"

#include <array>

#include "dsl/graph/print.hpp"
#include "jit/loops/lower/lower.hpp"
#include "jit/loops/passes/passes.hpp"
#include "jit/rewrite/rewrites.hpp"
#include "jit/schedule/passes.hpp"

namespace tilewright::detail {
namespace {

template <class Level>
struct Pass {
  std::string_view name;
  void (*run)(Level&);
};

// Some decisions of the schedule are carried out on the graph, so the two take turns.
constexpr auto graph_passes = std::to_array<Pass<Schedule>>({
    {"batch-iterations", [](Schedule& schedule) { batch_iterations(schedule.graph); }},
    {"batched-products", [](Schedule& schedule) { expand_batched_products(schedule.graph); }},
    {"remove-dead-values", [](Schedule& schedule) { remove_dead_values(schedule.graph); }},
    {"unassemble", [](Schedule& schedule) { unassemble(schedule.graph); }},
    {"unroll-serial", unroll_serial_loops},
    {"large-tiles", cut_large_tiles},
    // Slices are known by their symbolic lengths, which specialising folds away.
    {"tile-sizes", choose_tile_sizes},
    {"specialise", [](Schedule& schedule) { specialise(schedule.graph); }},
    {"gather-in-place", [](Schedule& schedule) { gather_in_place(schedule.graph); }},
    {"positions",
     [](Schedule& schedule) {
       if (!schedule.options.paged) schedule.data_bounds = index_positions(schedule.graph);
     }},
    {"short-reductions", [](Schedule& schedule) { spell_out_reductions(schedule.graph); }},
    {"narrow", [](Schedule& schedule) { narrow_integers(schedule.graph); }},
    {"ranks", [](Schedule& schedule) { align_ranks(schedule.graph); }},
    {"simplify-graph", [](Schedule& schedule) { simplify(schedule.graph); }},
    {"channels", [](Schedule& schedule) { join_channels(schedule.graph); }},
    {"private-tables",
     [](Schedule& schedule) {
       if (schedule.options.threads > 1) privatise_tables(schedule.graph);
     }},
    {"multiply-adds",
     [](Schedule& schedule) {
       if (schedule.options.machine.fma) fuse_multiply_adds(schedule.graph);
     }},
    {"contractions", choose_contractions},
});

constexpr auto schedule_passes = std::to_array<Pass<Schedule>>({
    {"groups",
     [](Schedule& schedule) {
       choose_outputs(schedule);
       plan_stores(schedule);
       form_groups(schedule);
       plan_groups(schedule);
     }},
    // Only now is it known which parallel loops have nothing between them.
    {last_schedule_pass, form_grids},
});

constexpr std::string_view lowering = "lower";

constexpr auto loop_passes = std::to_array<Pass<loops::Program>>({
    // While each loop has one body, and before stages hide one another's invariants.
    {"hoist", loops::hoist_invariants},
    {"loop-checks", loops::hoist_checks},
    {"pipeline", loops::fuse_stages},
    {"cascade", loops::cascade_sums},
    {"compaction", loops::buffer_compaction},
    {"runs", loops::split_runs},
    {"borders", loops::split_borders},
    {"vectorise", loops::vectorise},
    {"unroll", loops::unroll},
    // Copies that load the same elements must be one before their shuffles are worked out.
    {"simplify", loops::simplify},
    {"shuffle-loads", loops::shuffle_loads},
    {"shuffle-stores", loops::shuffle_stores},
    {"reductions", loops::expand_reductions},
    {"gathers", loops::split_gathers},
    {"registers", loops::keep_in_registers},
    {"divisions", loops::multiply_by_reciprocals},
    {"cache-hints", loops::place_cache_hints},
    {"simplify-again", loops::simplify},
    {"remove-unused", loops::remove_unused},
    {"hoist-again", loops::hoist_invariants},
    {"checks", loops::merge_checks},
    {"order", loops::order_for_registers},
    {"allocate", loops::place_allocations},
});

}  // namespace

loops::Program compile_to_loops(const Graph& graph, const CodeOptions& options,
                                const PassObserver& observer) {
  const auto finished = [&](std::string_view pass, const auto& level, auto... strictness) {
    if (options.verifies) verify(level, strictness...);
    if (observer) observer(pass, [&] { return print(level); });
  };
  Schedule schedule;
  schedule.graph = graph;
  schedule.options = options;
  schedule.written_loops = static_cast<LoopId>(graph.loops.size());
  for (const auto& [name, run] : graph_passes) {
    run(schedule);
    finished(name, schedule.graph);
  }
  for (const auto& [name, run] : schedule_passes) {
    run(schedule);
    finished(name, schedule);
  }
  add_remarks(schedule);
  loops::Program program = loops::lower(schedule);
  finished(lowering, program, false);
  for (const auto& [name, run] : loop_passes) {
    run(program);
    finished(name, program, name == loop_passes.back().name);
  }
  return program;
}

std::vector<std::string_view> all_passes() {
  std::vector<std::string_view> names;
  names.reserve(graph_passes.size());
  for (const auto& pass : graph_passes) names.push_back(pass.name);
  for (const auto& pass : schedule_passes) names.push_back(pass.name);
  names.push_back(lowering);
  for (const auto& pass : loop_passes) names.push_back(pass.name);
  return names;
}

}  // namespace tilewright::detail
