#include "jit/pipeline/pipeline.hpp"

#include <sched.h>

#include <algorithm>

#include "jit/cache/disk_cache.hpp"
#include "jit/cache/memory_cache.hpp"
#include "jit/debug/dump.hpp"
#include "jit/debug/gdb.hpp"
#include "jit/debug/perf.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/kernel/names.hpp"
#include "jit/llvm/backend/backend.hpp"
#include "jit/machine/detect.hpp"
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

Object generate(const Variant& variant, bool line_tables, Stopwatch& stopwatch) {
  const auto program = lower(variant.plan.graph, variant.code_options);
  stopwatch.lap("lower");
  Object object{symbol_of(variant.plan.graph), footprint_of(*program), {}};
  object.bytes =
      compile_object(*program, variant.code_options.machine, object.symbol, line_tables, stopwatch);
  stopwatch.lap("codegen");
  return object;
}

/// Such code holds one kernel's name and lines, so no cache may hand it to another.
void load_for_debugging(Variant& variant, Stopwatch& stopwatch) {
  const Object object = generate(variant, true, stopwatch);
  const auto code = std::make_shared<Code>(object);
  if (is_switched_on("TILEWRIGHT_GDB")) code->gdb = register_with_gdb(object, *code);
  if (is_switched_on("TILEWRIGHT_PERF")) register_with_perf(object, code);
  stopwatch.lap("link");
  variant.code = code;
  variant.source = CodeSource::compiler;
}

void load(Variant& variant, Stopwatch& stopwatch) {
  const Key key = key_of(variant.plan.graph, variant.code_options);
  variant.code = find_in_memory(key);
  std::optional<Object> object = variant.code ? std::nullopt : read_from_disk(key);
  stopwatch.lap("look up");
  variant.source = object ? CodeSource::disk : CodeSource::memory;
  if (variant.code) return;
  if (!object) {
    object = generate(variant, false, stopwatch);
    variant.source = CodeSource::compiler;
  }
  variant.code = share_in_memory(key, *object);
  stopwatch.lap("link");
  if (variant.source == CodeSource::compiler && write_to_disk(key, *object)) stopwatch.lap("save");
}

void make_code(const Definition& definition, Variant& variant, Stopwatch& stopwatch) {
  if (!definition.machine && !runs_here(definition.options.isa)) {
    generate(variant, false, stopwatch);  // It cannot run, but its errors and times are wanted.
    variant.source = CodeSource::compiler;
  } else if (is_switched_on("TILEWRIGHT_GDB") || is_switched_on("TILEWRIGHT_PERF")) {
    load_for_debugging(variant, stopwatch);
  } else {
    load(variant, stopwatch);
  }
}

}  // namespace

std::string symbol_of(const Graph& graph) { return "kernel_" + identifier_for(graph.name); }

std::shared_ptr<const Variant> compile(const Definition& definition,
                                       std::span<const Passed> arguments, bool count_windows,
                                       Location call) {
  const Options& options = definition.options;
  auto variant = std::make_shared<Variant>();
  Stopwatch stopwatch;
  variant->traced = trace(definition.body, definition.name, definition.where, facts_of(arguments));
  variant->signature = signature_of(variant->traced, arguments);
  stopwatch.lap("trace");
  // Before any cache, so that errors and warnings never depend on what was compiled earlier.
  variant->plan = plan(variant->traced, options.target, aliases_of(arguments), call);
  stopwatch.lap("plan");
  variant->threads = options.threads;
  variant->code_options = {definition.machine ? *definition.machine : machine_for(options.isa),
                           expected_workers(options.threads), count_windows};
  if (options.engine == Engine::jit || count_windows) make_code(definition, *variant, stopwatch);
  variant->passes = stopwatch.laps();
  dump_if_asked(*variant);
  return variant;
}

}  // namespace tilewright::detail
