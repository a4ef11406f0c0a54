// From a lambda and its arguments to something that runs.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tilewright/compiled.hpp>
#include <tilewright/detail/body.hpp>

#include "dsl/planner/plan.hpp"
#include "jit/kernel/code.hpp"
#include "jit/kernel/signature.hpp"
#include "jit/loops/compile.hpp"

namespace tilewright::detail {

/// What `tw::kernel` was given.
struct Definition {
  std::string name;
  Body body;
  Options options;
  Location where;
  std::optional<Machine> machine;  ///< Replaces the Isa's, and is taken to run here.
};

/// A kernel compiled for one signature. The plan, with its names and lines, is always its own.
struct Variant {
  Signature signature;
  Graph traced;
  Plan plan;
  CodeOptions code_options;
  int threads = 0;  ///< As in Options.
  std::shared_ptr<const Code>
      code;  ///< Null for the interpreter, and for an Isa that this CPU lacks.
  CodeSource source = CodeSource::none;
  std::vector<PassTime> passes;
  /// For calls with a paged tensor. It is compiled for the first, under the kernel's lock.
  mutable std::shared_ptr<const Code> paged_code;
  mutable std::atomic<bool> has_paged_code = false;
};

/// `call` is blamed for mistakes that no statement of the kernel made. Run it through `compiling`.
std::shared_ptr<const Variant> compile(const Definition& definition,
                                       std::span<const Passed> arguments, bool count_windows,
                                       Location call);

/// Sets the variant's `paged_code`. Run it through `compiling`.
void compile_for_paged_tensors(const Variant& variant);

/// The loops that the variant's `code` is made from.
loops::Program loops_of(const Variant& variant, const PassObserver& observer = {});

/// The name of the kernel's machine code, as gdb and perf show it.
std::string symbol_of(const Graph& graph);

}  // namespace tilewright::detail
