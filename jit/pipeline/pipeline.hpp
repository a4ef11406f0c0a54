// From a lambda and its arguments to something that runs.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <tilewright/compiled.hpp>
#include <tilewright/detail/body.hpp>

#include "dsl/planner/plan.hpp"
#include "jit/kernel/signature.hpp"
#include "jit/lower/lower.hpp"
#include "jit/pipeline/code.hpp"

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
};

/// `call` is blamed for mistakes that no statement of the kernel made. Run it through `compiling`.
std::shared_ptr<const Variant> compile(const Definition& definition,
                                       std::span<const Passed> arguments, bool count_windows,
                                       Location call);

/// The name of the kernel's machine code, as gdb and perf show it.
std::string symbol_of(const Graph& graph);

}  // namespace tilewright::detail
