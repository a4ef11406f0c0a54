#include "jit/kernel/pipeline.hpp"

#include <sched.h>

#include <algorithm>

#include "jit/kernel/cache/disk_cache.hpp"
#include "jit/kernel/cache/memory_cache.hpp"
#include "jit/kernel/debug/dump.hpp"
#include "jit/kernel/debug/gdb.hpp"
#include "jit/kernel/debug/perf.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/kernel/machines.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "jit/schedule/strides.hpp"
#include "runtime/launch/cpu_quota.hpp"

namespace tilewright::detail {
namespace {

/// Not the caller's arena: the code outlives this call, and later ones may have more threads.
int expected_workers(int threads) {
  constexpr int most = 1024;
  if (threads > 0) return std::min(threads, most);
  cpu_set_t cpus;
  return std::min(sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : most,
                  cpu_quota());
}

Object generate(const Graph& graph, const CodeOptions& options, bool line_tables,
                Stopwatch& stopwatch) {
  const loops::Program program = compile_to_loops(graph, options);
  stopwatch.lap("lower");
  Object object{symbol_of(graph), program.footprint, {}};
  object.bytes = compile_object(program, options.machine, object.symbol, line_tables, stopwatch);
  stopwatch.lap("codegen");
  return object;
}

using Loaded = std::pair<std::shared_ptr<const Code>, CodeSource>;

/// Such code holds one kernel's name and lines, so no cache may hand it to another.
Loaded load_for_debugging(const Graph& graph, const CodeOptions& options, Stopwatch& stopwatch) {
  const Object object = generate(graph, options, true, stopwatch);
  const auto code = std::make_shared<Code>(object);
  if (is_switched_on("TILEWRIGHT_GDB")) code->gdb = register_with_gdb(object, *code);
  if (is_switched_on("TILEWRIGHT_PERF")) register_with_perf(object, code);
  stopwatch.lap("link");
  return {code, CodeSource::compiler};
}

Loaded load(const Graph& graph, const CodeOptions& options, Stopwatch& stopwatch) {
  if (is_switched_on("TILEWRIGHT_GDB") || is_switched_on("TILEWRIGHT_PERF"))
    return load_for_debugging(graph, options, stopwatch);
  const Key key = key_of(graph, options);
  std::shared_ptr<const Code> code = find_in_memory(key);
  std::optional<Object> object = code ? std::nullopt : read_from_disk(key);
  stopwatch.lap("look up");
  if (code) return {code, CodeSource::memory};
  const CodeSource source = object ? CodeSource::disk : CodeSource::compiler;
  if (!object) object = generate(graph, options, false, stopwatch);
  code = share_in_memory(key, *object);
  stopwatch.lap("link");
  if (source == CodeSource::compiler && write_to_disk(key, *object)) stopwatch.lap("save");
  return {code, source};
}

void make_code(const Definition& definition, Variant& variant, Stopwatch& stopwatch) {
  if (definition.machine || runs_here(definition.options.isa)) {
    std::tie(variant.code, variant.source) =
        load(variant.plan.graph, variant.code_options, stopwatch);
    return;
  }
  // It cannot run, but its errors and times are wanted.
  generate(variant.plan.graph, variant.code_options, false, stopwatch);
  variant.source = CodeSource::compiler;
}

}  // namespace

void compile_for_paged_tensors(const Variant& variant) {
  CodeOptions options = variant.code_options;
  options.paged = true;
  Stopwatch stopwatch;
  variant.paged_code = load(variant.plan.graph, options, stopwatch).first;
  variant.has_paged_code.store(true, std::memory_order_release);
}

loops::Program loops_of(const Variant& variant, const PassObserver& observer) {
  return compile_to_loops(variant.plan.graph, variant.code_options, observer);
}

std::string symbol_of(const Graph& graph) { return "kernel_" + identifier_for(graph.name); }

std::shared_ptr<const Variant> compile(const Definition& definition,
                                       std::span<const Passed> arguments, bool count_windows,
                                       Location call) {
  const Options& options = definition.options;
  auto variant = std::make_shared<Variant>();
  Stopwatch stopwatch;
  const std::vector<ArgumentFacts> facts = facts_of(arguments);
  variant->traced =
      trace(definition.body, definition.name, definition.where, facts, options.target);
  variant->signature = signature_of(variant->traced, arguments);
  stopwatch.lap("trace");
  // Before any cache, so that errors and warnings never depend on what was compiled earlier.
  variant->plan = plan(variant->traced, options.target, aliases_of(arguments), call);
  stopwatch.lap("plan");
  variant->threads = options.threads;
  variant->code_options = {definition.machine ? *definition.machine : machine_for(options.isa),
                           expected_workers(options.threads), count_windows};
  variant->code_options.verifies = is_switched_on("TILEWRIGHT_VERIFY");
  learn_row_lengths(variant->plan.graph, facts, variant->code_options);
  if (options.engine == Engine::jit || count_windows) make_code(definition, *variant, stopwatch);
  variant->passes = stopwatch.laps();
  dump_if_asked(*variant);
  return variant;
}

}  // namespace tilewright::detail
