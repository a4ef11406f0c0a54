#include <tilewright/compiled.hpp>

#include "jit/kernel/compiling.hpp"
#include "jit/kernel/debug/dump.hpp"
#include "jit/kernel/inspect.hpp"
#include "jit/kernel/state.hpp"

namespace tilewright {

const std::string& Compiled::name() const { return variant_->traced.name; }

std::string Compiled::dump(Stage stage) const {
  return detail::compiling(name(), variant_->traced.where,
                           [&] { return detail::dump(*variant_, stage); });
}

std::string Compiled::dump_after(std::string_view pass, detail::Location where) const {
  return detail::compiling(name(), where,
                           [&] { return detail::dump_after(*variant_, pass, where); });
}

std::vector<Remark> Compiled::remarks() const {
  return detail::compiling(name(), variant_->traced.where, [&] {
    std::vector<Remark> remarks;
    for (const auto& [code, message, where] : detail::loops_of(*variant_).remarks)
      remarks.push_back({code, message, where.file, where.line});
    return remarks;
  });
}

std::vector<std::string> pass_names() {
  const std::vector<std::string_view> names = detail::all_passes();
  return {names.begin(), names.end()};
}

std::vector<Warning> Compiled::warnings() const {
  std::vector<Warning> warnings;
  warnings.reserve(variant_->plan.warnings.size());
  for (const auto& [code, message, where] : variant_->plan.warnings) {
    warnings.push_back({code, message, where.file, where.line});
  }
  return warnings;
}

const std::vector<PassTime>& Compiled::passes() const { return variant_->passes; }

double Compiled::compile_seconds() const {
  double total = 0;
  for (const PassTime& pass : passes()) total += pass.seconds;
  return total;
}

CodeSource Compiled::source() const { return variant_->source; }

const detail::Plan& detail::plan_of(const Compiled& compiled) {
  return KernelAccess::variant(compiled).plan;
}

std::string detail::bare_dump(const Compiled& compiled, Stage stage) {
  const Variant& variant = KernelAccess::variant(compiled);
  return compiling(compiled.name(), variant.traced.where,
                   [&] { return bare_dump(variant, stage); });
}

std::optional<detail::HotLoop> detail::hot_loop_of(const Compiled& compiled) {
  const Variant& variant = KernelAccess::variant(compiled);
  return compiling(compiled.name(), variant.traced.where,
                   [&] { return find_hot_loop(loops_of(variant)); });
}

const detail::Machine& detail::machine_of(const Compiled& compiled) {
  return KernelAccess::variant(compiled).code_options.machine;
}

}  // namespace tilewright
